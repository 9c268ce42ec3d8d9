// Rounds of direct-to-LDS loads. A wave locates its chunks of a few rounds, in whichever tiles, and then makes one test
// of them all.
#pragma once

#include "../common/rounds.h"
#include "lds_tile.h"

#if COPYLIFT_LDS_LOAD_BYTES
namespace copylift
{
namespace detail
{

template <class... Tiles> struct wide_count {
    static constexpr int value = 0;
};

template <class Tile, class... Rest> struct wide_count<Tile, Rest...> {
    static constexpr int value = Tile::is_wide + wide_count<Rest...>::value;
};

COPYLIFT_DEVICE wide_slot locate_one_of(int, int, unsigned)
{
    return {0, 0, false, 0};
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE wide_slot locate_one_of(int low, int high, unsigned index, const Tile &current, const Rest &...rest)
{
    return sizeof...(Rest) == 0 || is_in_tile<Tile>(low, high, index)
               ? current.locate_wide(index)
               : detail::locate_one_of(low - Tile::chunks, high - Tile::chunks, index - Tile::chunks, rest...);
}

// Count rounds from chunk `first`; the wave has a share of the first. Starts nothing unless all fit 16-byte slots.
template <int Waves, int Count, class... Tiles>
COPYLIFT_DEVICE bool try_wide_rounds(int first, unsigned wave, int *issued, const Tiles &...tiles)
{
    constexpr int total = chunk_count<Tiles...>::value;
    wide_slot slots[Count];
    unsigned any_fallback = 0;
#pragma unroll
    for (int round = 0; round < Count; round++) {
        const int low = first + round * Waves, high = low + Waves < total ? low + Waves : total;
        if (round == 0 || has_share<Waves>(wave, total - low)) {
            slots[round] = detail::locate_one_of(low, high, low + wave, tiles...);
            any_fallback |= slots[round].needs_fallback;
        }
    }
    if (__builtin_expect(any_lane(any_fallback), 0))
        return false;
#pragma unroll
    for (int round = 0; round < Count; round++) {
        if ((round == 0 || has_share<Waves>(wave, total - first - round * Waves)) && slots[round].is_inside) {
            start_lds_load<16>(slots[round].wave_base, reinterpret_cast<const void *>(slots[round].from));
            if (issued)
                ++*issued;
        }
    }
    return true;
}

template <int Waves, class... Tiles>
COPYLIFT_DEVICE void distribute_to_waves(unsigned wave, int *issued, const Tiles &...tiles)
{
    constexpr int total = chunk_count<Tiles...>::value, wide = wide_count<Tiles...>::value;
    constexpr int batch = wide == sizeof...(Tiles) ? 4 : 1;
    __builtin_assume(wave < Waves);
#pragma unroll
    for (int first = 0; first < total; first += batch * Waves) {
        if (!has_share<Waves>(wave, total - first) ||
            (wide != 0 && detail::try_wide_rounds<Waves, batch>(first, wave, issued, tiles...)))
            continue;
        // One misaligned tile should not slow the others.
        const bool is_batch = batch > 1 && first + Waves < total;
#pragma unroll
        for (int low = first; low < first + batch * Waves; low += Waves)
            if (has_share<Waves>(wave, total - low) &&
                !(is_batch && detail::try_wide_rounds<Waves, 1>(low, wave, issued, tiles...)))
                detail::copy_share<Waves>(low, wave, tiles...);
    }
}

// A last wave that is not full takes no share, unless it is the only one.
template <int Threads, class... Tiles>
COPYLIFT_DEVICE void distribute_tiles(flag<true>, unsigned rank, int *issued, const Tiles &...tiles)
{
    constexpr int lanes = Threads < 64 ? Threads : 64, waves = Threads / lanes;
    const unsigned wave = __builtin_amdgcn_readfirstlane(rank / 64);
    if (Threads % lanes == 0 || wave < waves)
        detail::distribute_to_waves<waves>(wave, issued, lds_tile<Tiles, lanes>{tiles, rank % 64, issued}...);
}

} // namespace detail
} // namespace copylift
#endif
