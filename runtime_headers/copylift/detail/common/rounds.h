// The runs of several tiles, laid end to end and dealt in rounds: one run to each taker, which is a thread or a wave.
#pragma once

#include "base.h"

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

// Run `index` of the tiles laid end to end is known to be from `low` to `high`, which leaves most rounds with one tile
// and no branch.
template <class Tile> COPYLIFT_DEVICE bool is_in_tile(int low, int high, unsigned index)
{
    return low < Tile::runs && (high <= Tile::runs || index < static_cast<unsigned>(Tile::runs));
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
               : place_of(low - Tile::runs, high - Tile::runs, index - Tile::runs, rest...);
}

COPYLIFT_DEVICE void copy_one_of(int, int, unsigned, unsigned)
{
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE void copy_one_of(int low, int high, unsigned index, unsigned place, const Tile &current,
                                 const Rest &...rest)
{
    if (is_in_tile<Tile>(low, high, index))
        current.copy_run(place);
    else if (high > Tile::runs)
        copy_one_of(low - Tile::runs, high - Tile::runs, index - Tile::runs, place, rest...);
}

template <int Takers> COPYLIFT_DEVICE bool has_share(unsigned rank, int runs_left)
{
    return runs_left >= Takers || (runs_left > 0 && static_cast<int>(rank) < runs_left);
}

// The round that starts at run `low`, for a taker who has a share of it.
template <int Takers, class... Tiles> COPYLIFT_DEVICE void copy_share(int low, unsigned rank, const Tiles &...tiles)
{
    constexpr int total = run_count<Tiles...>::value;
    const int high = low + Takers < total ? low + Takers : total;
    copy_one_of(low, high, low + rank, place_of(low, high, low + rank, tiles...), tiles...);
}

template <int Takers, int First = 0, class... Tiles>
COPYLIFT_DEVICE void deal_runs(unsigned rank, const Tiles &...tiles)
{
    constexpr int total = run_count<Tiles...>::value;
    __builtin_assume(rank < Takers);
#pragma unroll
    for (int low = First; low < total; low += Takers)
        if (has_share<Takers>(rank, total - low))
            copy_share<Takers>(low, rank, tiles...);
}

} // namespace detail
} // namespace copylift
