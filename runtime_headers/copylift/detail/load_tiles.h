// Copies of whole tiles by a whole block. The runs of all tiles in a call are dealt round the threads, or on AMD's
// gfx9 round the waves.
#pragma once

namespace copylift
{
namespace detail
{

template <class... Tiles> struct run_count {
    static constexpr int value = 0;
};

template <class Tile, class... Rest> struct run_count<Tile, Rest...> {
    static constexpr int value = Tile::runs + run_count<Rest...>::value;
};

// Copies run `index` of the tiles laid end to end. It is known to be from `low` to `high`, which leaves most
// rounds with one tile and no branch.
COPYLIFT_DEVICE void copy_one_of(int, int, unsigned)
{
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE void copy_one_of(int low, int high, unsigned index, const Tile &current, const Rest &...rest)
{
    if (low < Tile::runs && (high <= Tile::runs || index < static_cast<unsigned>(Tile::runs)))
        current.copy_run(index);
    else if (high > Tile::runs)
        copy_one_of(low - Tile::runs, high - Tile::runs, index - Tile::runs, rest...);
}

template <int Takers, class... Tiles> COPYLIFT_DEVICE void deal_runs(unsigned rank, const Tiles &...tiles)
{
    constexpr int total = run_count<Tiles...>::value;
    __builtin_assume(rank < Takers);
#pragma unroll
    for (int low = 0; low < total; low += Takers)
        if (low + Takers <= total || static_cast<int>(rank) < total - low)
            copy_one_of(low, low + Takers < total ? low + Takers : total, low + rank, tiles...);
}

template <class... Tiles> struct suit_waves : flag<COPYLIFT_WAVE_COPY != 0> {
};

template <class Tile, class... Rest>
struct suit_waves<Tile, Rest...>
    : flag<keeps_bytes<typename Tile::element_type, typename source_of<Tile>::type>::value &&
           suit_waves<Rest...>::value> {
};

template <int Threads, class... Tiles>
COPYLIFT_DEVICE void deal_tiles(flag<false>, unsigned rank, int *, const Tiles &...tiles)
{
    deal_runs<Threads>(rank, tiles...);
}

#if COPYLIFT_WAVE_COPY
// A last wave that is not full takes no share, unless it is the only one.
template <int Threads, class... Tiles>
COPYLIFT_DEVICE void deal_tiles(flag<true>, unsigned rank, int *issued, const Tiles &...tiles)
{
    constexpr int lanes = Threads < 64 ? Threads : 64, waves = Threads / lanes;
    const unsigned wave = __builtin_amdgcn_readfirstlane(rank / 64);
    if (Threads % lanes == 0 || wave < waves)
        deal_runs<waves>(wave, wave_tile<Tiles, lanes>{tiles, rank % 64, issued}...);
}
#endif

template <int Width, int Height, int Depth, class... Tiles>
COPYLIFT_DEVICE void start_tiles(int *issued, const Tiles &...tiles)
{
    deal_tiles<Width * Height * Depth>(flag<suit_waves<Tiles...>::value>(), thread_rank<Width, Height, Depth>(), issued,
                                       tiles...);
}

} // namespace detail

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
