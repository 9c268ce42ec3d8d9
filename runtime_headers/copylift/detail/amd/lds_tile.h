// A tile as direct-to-LDS loads see it: one stretch of shared memory, padding included, cut into a slot for each lane.
//
//   slots   | 0 1 2 3 4 5 6 7 . | 9 10 11 ...         each lane computes the source of its slot
//   rows    | row 0         pad | row 1 ...           lanes on the padding sit out
#pragma once

#include "../common/tile.h"

#if COPYLIFT_LDS_LOAD_BYTES
namespace copylift
{
namespace detail
{

// One lane's 16 bytes of a wave's load.
struct wide_slot {
    unsigned wave_base; // in shared memory; the same for all lanes
    size_t from;
    bool is_inside;
    unsigned needs_fallback; // 0 unless the wave must copy words
};

template <class Tile, int Lanes> struct lds_tile {
    typedef typename Tile::element_type Element;
    static constexpr unsigned size = sizeof(Element);
    static constexpr unsigned row_bytes = Tile::column_count * size, pitch_bytes = Tile::row_pitch * size;
    static constexpr unsigned bytes = (Tile::row_count - 1) * pitch_bytes + row_bytes;
    static constexpr unsigned slot_bytes = Tile::alignment == 16 ? COPYLIFT_LDS_LOAD_BYTES : 4;
    static constexpr bool is_wide = slot_bytes == 16;
    // Here a chunk is what one wave copies at once.
    static constexpr int chunks = (bytes + Lanes * slot_bytes - 1) / (Lanes * slot_bytes);

    const Tile &whole;
    unsigned lane;
    int *issued;

    struct slot {
        int row;
        unsigned byte; // in the row as global memory has it
        bool is_inside;
        size_t from; // odd if the guard cuts the slot
    };

    template <unsigned Bytes> COPYLIFT_DEVICE slot locate(unsigned start) const
    {
        const unsigned base = detail::address_in_shared(whole.first);
        // A swizzle of addresses is its own inverse, so it also says whose bytes a slot holds.
        const unsigned at = Tile::swizzle::address(base + start + lane * Bytes) - base, kept = at % pitch_bytes;
        const int row = at / pitch_bytes;
        const bool is_inside = (bytes % (Lanes * slot_bytes) == 0 || at < bytes) && kept < row_bytes;
        const unsigned byte = Tile::swizzle::moved(row, kept / size) * size + kept % size;
        const bool is_whole = is_inside && whole.template wants_all<(Bytes + size - 1) / size>(row, byte / size);
        return {row, byte, is_inside,
                is_whole ? reinterpret_cast<size_t>(whole.source(row, byte / size)) + byte % size : 1};
    }

    // A word that is misaligned, filled or only partly wanted goes through registers.
    COPYLIFT_DEVICE void assemble_word(char *to, const slot &word) const
    {
        constexpr unsigned piece = alignof(Element) < 4 ? alignof(Element) : 4;
#pragma unroll
        for (unsigned done = 0; done < 4; done += piece) {
            const unsigned column = (word.byte + done) / size, within = (word.byte + done) % size;
            void *const part = __builtin_assume_aligned(to + done, piece);
            if (whole.guard(word.row, column))
                detail::copy_bytes<piece>(
                    part, __builtin_assume_aligned((const char *)whole.source(word.row, column) + within, piece));
            else
                fill_part<piece>(part, within, whole.fill, 0);
        }
    }

    template <unsigned Bytes, class Fill>
    static COPYLIFT_DEVICE auto fill_part(void *to, unsigned within, const Fill &fill, int)
        -> decltype(void(detail::converted<Element>(fill, 0)))
    {
        const Element value = detail::converted<Element>(fill, 0);
        // An index that is known only at run time would put the value in scratch memory.
#pragma unroll
        for (unsigned offset = 0; offset < size; offset += Bytes)
            if (offset == within)
                detail::copy_bytes<Bytes>(to, reinterpret_cast<const char *>(__builtin_addressof(value)) + offset);
    }

    template <unsigned Bytes> static COPYLIFT_DEVICE void fill_part(void *, unsigned, no_fill, int)
    {
    }

    template <unsigned Bytes, class Fill> static COPYLIFT_DEVICE void fill_part(void *, unsigned, const Fill &, long)
    {
    }

    COPYLIFT_DEVICE void copy_words(unsigned offset) const
    {
        const slot word = locate<4>(offset);
        // An element that is aligned to 4 bytes needs no test of its address.
        if (alignof(Element) >= 4 ? word.is_inside && whole.guard(word.row, word.byte / size) : word.from % 4 == 0) {
            start_lds_load<4>(detail::address_in_shared(whole.first) + offset,
                              reinterpret_cast<const void *>(word.from));
            // Counting the slow path too would hide the count's range from the compiler.
            if (!is_wide && issued)
                ++*issued;
        } else if (word.is_inside) {
            assemble_word((char *)whole.first + offset + lane * 4, word);
        }
    }

    COPYLIFT_DEVICE wide_slot locate_wide(unsigned index) const
    {
        if (!is_wide)
            return {0, 0, true, 1};
        const unsigned offset = index * Lanes * slot_bytes;
        const slot wide = locate<slot_bytes>(offset);
        return {detail::address_in_shared(whole.first) + offset, wide.from, wide.is_inside,
                wide.is_inside ? static_cast<unsigned>(wide.from) % 16 : 0};
    }

    // By words. Lanes cannot differ in the size of their slots, so 16 bytes are for the whole wave to decide on.
    COPYLIFT_DEVICE void copy_chunk(unsigned index) const
    {
#pragma unroll 1
        for (unsigned part = 0; part < slot_bytes / 4; part++)
            copy_words((index * slot_bytes + part * 4) * Lanes);
    }
};

} // namespace detail
} // namespace copylift
#endif
