// Distributes the chunks of several tiles, numbered end to end, round-robin: in each round every worker copies one
// chunk. A worker is a thread, or a whole wave for direct-to-LDS loads.
#pragma once

#include "base.h"

namespace copylift
{
namespace detail
{

template <class... Tiles> struct chunk_count {
    static constexpr int value = 0;
};

template <class Tile, class... Rest> struct chunk_count<Tile, Rest...> {
    static constexpr int value = Tile::chunks + chunk_count<Rest...>::value;
};

// Chunk `index` of the tiles laid end to end is known to be from `low` to `high`, which leaves most rounds with one
// tile and no branch.
template <class Tile> COPYLIFT_DEVICE bool is_in_tile(int low, int high, unsigned index)
{
    return low < Tile::chunks && (high <= Tile::chunks || index < static_cast<unsigned>(Tile::chunks));
}

// Its place in its own tile. With one value for all tiles, those of one width share the registers for a row and column.
COPYLIFT_DEVICE unsigned place_of(int, int, unsigned index)
{
    return index;
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE unsigned place_of(int low, int high, unsigned index, const Tile &, const Rest &...rest)
{
    return sizeof...(Rest) == 0 || is_in_tile<Tile>(low, high, index)
               ? index
               : detail::place_of(low - Tile::chunks, high - Tile::chunks, index - Tile::chunks, rest...);
}

COPYLIFT_DEVICE void copy_one_of(int, int, unsigned, unsigned)
{
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE void copy_one_of(int low, int high, unsigned index, unsigned place, const Tile &current,
                                 const Rest &...rest)
{
    if (is_in_tile<Tile>(low, high, index))
        current.copy_chunk(place);
    else if (high > Tile::chunks)
        detail::copy_one_of(low - Tile::chunks, high - Tile::chunks, index - Tile::chunks, place, rest...);
}

template <int Workers> COPYLIFT_DEVICE bool has_share(unsigned rank, int chunks_left)
{
    return chunks_left >= Workers || (chunks_left > 0 && static_cast<int>(rank) < chunks_left);
}

// The round that starts at chunk `low`, for a worker that has a share of it.
template <int Workers, class... Tiles> COPYLIFT_DEVICE void copy_share(int low, unsigned rank, const Tiles &...tiles)
{
    constexpr int total = chunk_count<Tiles...>::value;
    const int high = low + Workers < total ? low + Workers : total;
    detail::copy_one_of(low, high, low + rank, detail::place_of(low, high, low + rank, tiles...), tiles...);
}

template <int Workers, int First = 0, class... Tiles>
COPYLIFT_DEVICE void distribute_chunks(unsigned rank, const Tiles &...tiles)
{
    constexpr int total = chunk_count<Tiles...>::value;
    __builtin_assume(rank < Workers);
#pragma unroll
    for (int low = First; low < total; low += Workers)
        if (has_share<Workers>(rank, total - low))
            detail::copy_share<Workers>(low, rank, tiles...);
}

} // namespace detail
} // namespace copylift
