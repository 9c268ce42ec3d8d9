// Copies of whole tiles by a whole block. The 16-byte chunks of all tiles in a call are distributed over its threads,
// or on AMD's gfx9 over its waves, whatever mapping the original kernel used.
#pragma once

#include "pipeline.h"
#include "rounds.h"
#include "tile.h"

#ifdef __HIP__
#include "../amd/lds_rounds.h"
#endif

namespace copylift
{
namespace detail
{

// Each batch is one more level of templates, and a closed gate lets any size through.
constexpr int most_batched_rounds = 64;

// The leading rounds in which all threads copy 16 bytes of one tile.
template <int Threads, class... Tiles> struct even_rounds {
    static constexpr int value = 0;
};

template <int Threads, class Tile, class... Rest> struct even_rounds<Threads, Tile, Rest...> {
    static constexpr int value =
        Tile::alignment != 16 || !Tile::copies_chunks
            ? 0
            : Tile::chunks / Threads + (Tile::chunks % Threads ? 0 : even_rounds<Threads, Rest...>::value);
};

// Whether all that those rounds leave is part of a round, in a last tile with no guard. Threads with no share of it
// lose less by locating a chunk than by a branch around that, so it may join a batch.
template <int Threads, class... Tiles> struct has_plain_tail : flag<false> {
};

template <int Threads, class Tile, class... Rest>
struct has_plain_tail<Threads, Tile, Rest...>
    : flag<Tile::alignment == 16 && Tile::copies_chunks &&
           (Tile::chunks % Threads ? sizeof...(Rest) == 0 && Tile::is_unguarded
                                   : has_plain_tail<Threads, Rest...>::value)> {
};

// A thread's chunk in the batched round that starts at chunk `low`. A thread with no share gets another's.
template <int Threads> COPYLIFT_DEVICE whole_chunk locate_in_round(int, unsigned)
{
    return {0, 0, 0};
}

template <int Threads, class Tile, class... Rest>
COPYLIFT_DEVICE whole_chunk locate_in_round(int low, unsigned rank, const Tile &current, const Rest &...rest)
{
    const int left = Tile::chunks - low;
    return left > 0 ? current.locate(left < Threads ? rank % left : rank, low)
                    : detail::locate_in_round<Threads>(low - Tile::chunks, rank, rest...);
}

COPYLIFT_DEVICE void copy_in_round(int, unsigned)
{
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE void copy_in_round(int low, unsigned rank, const Tile &current, const Rest &...rest)
{
    if (low < Tile::chunks)
        current.copy_chunk(rank, low, true);
    else
        detail::copy_in_round(low - Tile::chunks, rank, rest...);
}

COPYLIFT_DEVICE void *slot_in_round(int, unsigned)
{
    return nullptr;
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE void *slot_in_round(int low, unsigned rank, const Tile &current, const Rest &...rest)
{
    return low < Tile::chunks ? current.slot_of(low + rank) : detail::slot_in_round(low - Tile::chunks, rank, rest...);
}

// The bytes that may be read at once from any source of these tiles, if that is too few for an asynchronous copy and
// no tile has a guard. Else 0.
template <class... Tiles> struct narrow_unit {
    static constexpr int value = 2;
};

template <class Tile, class... Rest> struct narrow_unit<Tile, Rest...> {
    static constexpr int own =
        Tile::is_unguarded && alignof(typename Tile::From) < 4 ? alignof(typename Tile::From) : 0;
    static constexpr int value = own < narrow_unit<Rest...>::value ? own : narrow_unit<Rest...>::value;
};

// A misaligned batch of narrow elements. One short loop serves all of its chunks, so it adds little to the kernel's
// main loop, and their loads are in flight together.
template <int Threads, int First, int Count, class... Tiles>
COPYLIFT_DEVICE void copy_narrow_batch(const whole_chunk (&chunks)[Count], unsigned rank, const Tiles &...tiles)
{
    constexpr int total = chunk_count<Tiles...>::value, unit = narrow_unit<Tiles...>::value == 2 ? 2 : 1;
    typedef raw_bytes<unit, unit> Unit;
#pragma unroll 1
    for (int offset = 0; offset < 16; offset += unit) {
        Unit values[Count];
#pragma unroll
        for (int round = 0; round < Count; round++)
            values[round] = *reinterpret_cast<const Unit *>(chunks[round].from + offset);
#pragma unroll
        for (int round = 0; round < Count; round++)
            if (has_share<Threads>(rank, total - (First + round) * Threads))
                static_cast<Unit *>(detail::slot_in_round((First + round) * Threads, rank, tiles...))[offset / unit] =
                    values[round];
    }
}

// Several rounds share one test of their sources, and their copies then go out back to back.
template <int Threads, int First, int Count, class... Tiles>
COPYLIFT_DEVICE void copy_batch(unsigned rank, const Tiles &...tiles)
{
    constexpr int total = chunk_count<Tiles...>::value;
    whole_chunk chunks[Count];
    unsigned any_fallback = 0;
#pragma unroll
    for (int round = 0; round < Count; round++) {
        chunks[round] = detail::locate_in_round<Threads>((First + round) * Threads, rank, tiles...);
        any_fallback |= chunks[round].needs_fallback;
    }
    if (__builtin_expect(!any_fallback, 1)) {
#pragma unroll
        for (int round = 0; round < Count; round++)
            if (has_share<Threads>(rank, total - (First + round) * Threads))
                start_copy_at<16>(chunks[round].to, reinterpret_cast<const void *>(chunks[round].from));
    } else if (narrow_unit<Tiles...>::value) {
        detail::copy_narrow_batch<Threads, First>(chunks, rank, tiles...);
    } else {
#pragma unroll
        for (int round = 0; round < Count; round++)
            if (has_share<Threads>(rank, total - (First + round) * Threads))
                detail::copy_in_round((First + round) * Threads, rank, tiles...);
    }
}

template <int Threads, class... Tiles> struct batched_rounds {
    static constexpr int value = even_rounds<Threads, Tiles...>::value + has_plain_tail<Threads, Tiles...>::value;
};

template <int Threads, int First, class... Tiles>
COPYLIFT_DEVICE void copy_batches(flag<false>, unsigned rank, const Tiles &...tiles)
{
    detail::distribute_chunks<Threads, First * Threads>(rank, tiles...);
}

// A batch holds its addresses in registers, so it is short. The flag says that two such rounds or more are left.
template <int Threads, int First, class... Tiles>
COPYLIFT_DEVICE void copy_batches(flag<true>, unsigned rank, const Tiles &...tiles)
{
    constexpr int left = batched_rounds<Threads, Tiles...>::value - First, count = left < 4 ? left : 4;
    __builtin_assume(rank < Threads);
    detail::copy_batch<Threads, First, count>(rank, tiles...);
    detail::copy_batches<Threads, First + count>(flag<(left - count > 1)>(), rank, tiles...);
}

template <class... Tiles> struct are_lds_loads : flag<COPYLIFT_LDS_LOAD_BYTES != 0> {
};

template <class Tile, class... Rest>
struct are_lds_loads<Tile, Rest...>
    : flag<keeps_bytes<typename Tile::element_type, typename source_of<Tile>::type>::value &&
           are_lds_loads<Rest...>::value> {
};

template <int Threads, class... Tiles>
COPYLIFT_DEVICE void distribute_tiles(flag<false>, unsigned rank, int *, const Tiles &...tiles)
{
    constexpr int rounds = batched_rounds<Threads, Tiles...>::value;
    detail::copy_batches<Threads, 0>(flag<(rounds > 1 && rounds <= most_batched_rounds)>(), rank, tiles...);
}

template <int Width, int Height, int Depth, class... Tiles>
COPYLIFT_DEVICE void start_tiles(int *issued, const Tiles &...tiles)
{
    detail::distribute_tiles<Width * Height * Depth>(flag<are_lds_loads<Tiles...>::value>(),
                                                     thread_rank<Width, Height, Depth>(), issued, tiles...);
}

template <class... Tiles> struct are_whole_chunks : flag<true> {
};

template <class Tile, class... Rest>
struct are_whole_chunks<Tile, Rest...>
    : flag<Tile::is_wide && (Tile::row_count > 0) && (Tile::column_count > 0) &&
           Tile::column_count <= Tile::row_pitch && are_whole_chunks<Rest...>::value> {
};

template <int Width, int Height, int Depth, class... Tiles>
COPYLIFT_DEVICE bool try_tiles(flag<false>, int *, const Tiles &...)
{
    return false;
}

template <int Width, int Height, int Depth, class... Tiles>
COPYLIFT_DEVICE bool try_tiles(flag<true>, int *issued, const Tiles &...tiles)
{
    if (__builtin_expect(!block_is(Width, Height, Depth), 0))
        return false;
    detail::start_tiles<Width, Height, Depth>(issued, tiles...);
    return true;
}

template <long long Width, long long Height, long long Depth, class... Tiles>
using can_try =
    flag<(Width > 0 && Height > 0 && Depth > 0 && Width * Height * Depth <= 1024 && are_whole_chunks<Tiles...>::value)>;

} // namespace detail

// Starts the copies and returns true if the block has exactly this shape and each row is whole chunks. Otherwise it
// does nothing. Every thread of the block must make the call, with the same tiles.
template <int Width, int Height = 1, int Depth = 1, class... Tiles>
COPYLIFT_DEVICE bool try_load_tiles(const Tiles &...tiles)
{
    return detail::try_tiles<Width, Height, Depth>(detail::can_try<Width, Height, Depth, Tiles...>(), nullptr,
                                                   tiles...);
}

// The same, and counts them for the pipeline's waits.
template <int Width, int Height = 1, int Depth = 1, int Stages, class... Tiles>
COPYLIFT_DEVICE bool try_load_tiles(pipeline<Stages> &pipe, const Tiles &...tiles)
{
    return detail::try_tiles<Width, Height, Depth>(detail::can_try<Width, Height, Depth, Tiles...>(),
                                                   pipe.issue_count(), tiles...);
}

// Starts the copies. Every thread of a block of exactly this shape must make the call, with the same tiles.
template <int Width, int Height = 1, int Depth = 1, class... Tiles>
COPYLIFT_DEVICE void load_tiles(const Tiles &...tiles)
{
    detail::start_tiles<Width, Height, Depth>(nullptr, tiles...);
}

// The same, and counts them for the pipeline's waits.
template <int Width, int Height = 1, int Depth = 1, int Stages, class... Tiles>
COPYLIFT_DEVICE void load_tiles(pipeline<Stages> &pipe, const Tiles &...tiles)
{
    detail::start_tiles<Width, Height, Depth>(pipe.issue_count(), tiles...);
}

} // namespace copylift
