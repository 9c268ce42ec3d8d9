// A block's TMA copies (sm_90 and later): one elected thread issues, and every thread waits on an mbarrier.
//
//   issuer:   barrier -- proxy fence -- expect bytes, arrive -- copy ...
//   all:      ... wait for the stage's phase -- barrier -- read
//
// Each stage in flight has an mbarrier, as has each load outside a pipeline. An iteration waits on one, passes the
// barrier, and gives it to the next load, so two stages need only one. Every load is waited for exactly once, so a bit
// for each mbarrier tracks its phase over the kernel's whole life.
#pragma once

#include "../common/load_tiles.h"
#include "tma_instructions.h"

namespace copylift
{

// Stands for a tensor map in the entry point that has none.
struct no_map {
};

// Stands for the tensor maps of a kernel that makes only bulk copies, which need none.
struct bulk_only {
};

namespace detail
{

template <int Rows, int Columns, class Element> struct dense_tile {
    const Element *first;
    bool follows_global;
};

// Cuts a tile into the map's boxes, which follow one another in shared memory.
template <int Rows, int Columns, class Element, class Map, int Rank, class Copy>
COPYLIFT_DEVICE void for_each_box(const Element *first, const Map &, const int (&origin)[Rank], Copy copy)
{
    constexpr int unit = sizeof(Element) < 8 ? sizeof(Element) : 8, width = Columns * sizeof(Element) / unit;
#pragma unroll
    for (int done = 0; done < Rows * width; done += Map::volume) {
        int at[Rank];
#pragma unroll
        for (int index = 0; index < Rank; index++)
            at[index] = origin[index] + (index == 0 ? done % width : index == 1 ? done / width : 0);
        copy(detail::address_in_shared(first) + done * unit, at);
    }
}

template <class Tile, class Map, int Rank> struct tensor_tile {
    static_assert(Map::rank == Rank, "copylift: a tensor copy takes one coordinate for each dimension of its map");

    Tile whole;
    const Map &map;
    int origin[Rank];

    COPYLIFT_DEVICE unsigned bulk_bytes() const
    {
        return Tile::chunks * 16;
    }

    COPYLIFT_DEVICE void issue(unsigned barrier) const
    {
        detail::for_each_box<Tile::row_count, Tile::column_count>(
            whole.first, map, origin,
            [&](unsigned to, const int (&at)[Rank]) { tensor_load(to, &map.encoded, at, barrier); });
    }

    template <int Threads> COPYLIFT_DEVICE void copy_rest(unsigned) const
    {
    }
};

template <class Tile, int Rank> struct tensor_tile<Tile, no_map, Rank> {
    Tile whole;
    const no_map &map;
    int origin[Rank];
};

// The whole 16-byte chunks of an aligned row go in one bulk copy. Threads copy or fill the others.
template <class Tile> struct bulk_tile {
    Tile whole;
    long long length;

    COPYLIFT_DEVICE unsigned bulk_bytes() const
    {
        const long long chunks = length / Tile::chunk_elements;
        if (chunks <= 0 || (alignof(typename Tile::From) < 16 && reinterpret_cast<size_t>(whole.source(0, 0)) % 16))
            return 0;
        return 16 * static_cast<unsigned>(chunks < Tile::chunks ? chunks : Tile::chunks);
    }

    COPYLIFT_DEVICE void issue(unsigned barrier) const
    {
        if (bulk_bytes())
            bulk_load(detail::address_in_shared(whole.first), whole.source(0, 0), bulk_bytes(), barrier);
    }

    template <int Threads> COPYLIFT_DEVICE void copy_rest(unsigned rank) const
    {
        __builtin_assume(rank < Threads);
#pragma unroll 1
        for (unsigned index = bulk_bytes() / 16 + rank; index < Tile::chunks; index += Threads)
            whole.copy_chunk(index);
    }
};

// A pipeline of one stage waits inside its commit, which knows of no mbarrier.
template <class Map, int Stages> struct uses_tma : flag<COPYLIFT_HAS_TMA && !same<Map, no_map>::value && Stages != 1> {
};

template <class... Values> COPYLIFT_DEVICE void in_any_order(const Values &...)
{
}

template <bool On, int Stages, int Singles, int Width, int Height, int Depth> class block_tma
{
  public:
    COPYLIFT_DEVICE explicit block_tma(bool proved) : is_active(On && proved)
    {
        if (!is_active)
            return;
        // The last warp issues, since the first gets the most of any other copies.
        may_issue = threads % 32 ? rank() == 0 : is_in_warp(rank(), threads / 32 - 1);
        if (mbarriers == 0)
            return;
        compute_here(barrier(0));
        as_issuer([] {
#pragma unroll
            for (int index = 0; index < mbarriers; index++)
                barrier_init(barrier(index));
            fence_shared();
        });
        __syncthreads();
    }

    // Stores may use TMA only if it is on. Loads then fall back on load_tiles.
    COPYLIFT_DEVICE bool is_on() const
    {
        return is_active;
    }

    // Starts the tiles of the pipeline's next stage. A stage takes any number of parts, and then one load_stage.
    template <class Pipeline, class... Tiles>
    COPYLIFT_DEVICE void load_stage(const Pipeline &pipe, const Tiles &...tiles)
    {
        load(flag<On>(), pipe.flight_slot(), true, tiles...);
    }

    template <class Pipeline, class... Tiles>
    COPYLIFT_DEVICE void load_stage_part(const Pipeline &pipe, const Tiles &...tiles)
    {
        load(flag<On>(), pipe.flight_slot(), false, tiles...);
    }

    // Waits for the stage that the pipeline's next commit will turn to. A block barrier must follow, before the
    // next load.
    template <class Pipeline> COPYLIFT_DEVICE void wait_stage(const Pipeline &pipe)
    {
        if (is_active)
            wait_phase(pipe.flight_slot());
    }

    // Starts tiles outside a pipeline. Each call in the source has a slot of its own.
    template <class... Tiles> COPYLIFT_DEVICE void load_single(int slot, const Tiles &...tiles)
    {
        load(flag<On>(), in_flight + slot, true, tiles...);
        pending |= 1u << slot;
    }

    COPYLIFT_DEVICE void wait_singles()
    {
#pragma unroll
        for (int slot = 0; slot < Singles; slot++)
            if (is_active && pending >> slot & 1)
                wait_phase(in_flight + slot);
        pending = 0;
    }

    // Starts a store of the dense tile at `first`. Whatever lies beyond the tensor's extents is left as it is.
    template <int Rows, int Columns, class Element, class Map, class... Coordinates>
    COPYLIFT_DEVICE void store_tensor(dense_tile<Rows, Columns, Element> tile, const Map &map,
                                      Coordinates... coordinates)
    {
        static_assert(Map::rank == sizeof...(Coordinates),
                      "copylift: a tensor copy takes one coordinate for each dimension of its map");
        const int origin[] = {static_cast<int>(coordinates)...};
        as_issuer([&] {
            fence_store(tile.follows_global);
            detail::for_each_box<Rows, Columns>(
                tile.first, map, origin,
                [&](unsigned from, const int (&at)[Map::rank]) { tensor_store(&map.encoded, at, from); });
            bulk_commit();
        });
    }

    template <int Rows, int Columns, class Element, class... Coordinates>
    COPYLIFT_DEVICE void store_tensor(dense_tile<Rows, Columns, Element>, const no_map &, Coordinates...)
    {
    }

    // Starts a store of the first `length` elements of a row. Threads store what is misaligned or left over.
    template <int Columns, class Element, class To>
    COPYLIFT_DEVICE void store_run(dense_tile<1, Columns, Element> tile, To *to, long long length = Columns)
    {
        const unsigned count = length < 0 ? 0 : length < Columns ? static_cast<unsigned>(length) : Columns;
        const unsigned bytes =
            reinterpret_cast<size_t>(to) % 16 ? 0 : count * static_cast<unsigned>(sizeof(Element)) / 16 * 16;
        if (bytes)
            as_issuer([&] {
                fence_store(tile.follows_global);
                bulk_store(to, detail::address_in_shared(tile.first), bytes);
                bulk_commit();
            });
        for (unsigned index = bytes / sizeof(Element) + rank(); index < count; index += threads)
            to[index] = tile.first[index];
    }

  private:
    static constexpr int threads = Width * Height * Depth;
    static constexpr int in_flight = Stages > 1 ? Stages - 1 : 0, mbarriers = in_flight + Singles;
    bool is_active, may_issue = false;
    unsigned phases = 0, pending = 0;

    static COPYLIFT_DEVICE unsigned rank()
    {
        return thread_rank<Width, Height, Depth>();
    }

    static COPYLIFT_DEVICE unsigned barrier(int index)
    {
        __shared__ unsigned long long barriers[mbarriers ? mbarriers : 1];
        return address_in_shared(barriers + index);
    }

    // Only with the election right at the branch does the compiler see that one lane runs it.
    template <class Action> COPYLIFT_DEVICE void as_issuer(Action action) const
    {
        if (may_issue)
            if (threads % 32 || elect_one())
                action();
    }

    static COPYLIFT_DEVICE void fence_store(bool follows_global)
    {
        fence_shared();
        if (follows_global)
            fence_global();
    }

    COPYLIFT_DEVICE void wait_phase(int index)
    {
        barrier_wait(barrier(index), mbarriers == 1 ? phases : phases >> index & 1);
        phases ^= 1u << index;
    }

    template <class... Tiles> COPYLIFT_DEVICE void load(flag<true>, int index, bool is_last, const Tiles &...tiles)
    {
        // The whole warp makes the fence. What follows the election is then predicated, and needs no branch.
        if (may_issue)
            fence_shared();
        as_issuer([&] {
            unsigned bytes = 0;
            const unsigned each[] = {tiles.bulk_bytes()...};
            for (unsigned part : each)
                bytes += part;
            barrier_expect(barrier(index), bytes, is_last);
            in_any_order((tiles.issue(barrier(index)), 0)...);
        });
        in_any_order((tiles.template copy_rest<threads>(rank()), 0)...);
    }

    template <class... Tiles> COPYLIFT_DEVICE void load(flag<false>, int, bool, const Tiles &...tiles)
    {
        copylift::load_tiles<Width, Height, Depth>(tiles.whole...);
    }
};

} // namespace detail

// Call it at the top of a kernel, from all threads: it may hold a barrier. It is off where `proved` is false, and
// where `any_map`, one of the kernel's tensor maps, is a no_map.
template <int Stages, int Singles, int Width, int Height = 1, int Depth = 1, class Map>
COPYLIFT_DEVICE detail::block_tma<detail::uses_tma<Map, Stages>::value, Stages, Singles, Width, Height, Depth>
make_engine(const Map &any_map, bool proved)
{
    (void)any_map;
    return detail::block_tma<detail::uses_tma<Map, Stages>::value, Stages, Singles, Width, Height, Depth>(proved);
}

// The tile is the box of the map's tensor that starts at these coordinates, innermost first.
template <class Tile, class Map, class... Coordinates>
COPYLIFT_DEVICE detail::tensor_tile<Tile, Map, sizeof...(Coordinates)> in_tensor(const Tile &whole, const Map &map,
                                                                                 Coordinates... coordinates)
{
    return {whole, map, {static_cast<int>(coordinates)...}};
}

// The tile is one row, whose guard holds for its first `length` elements.
template <class Tile>
COPYLIFT_DEVICE detail::bulk_tile<Tile> in_bulk(const Tile &whole, long long length = Tile::column_count)
{
    return {whole, length};
}

// A dense tile to store. `follows_global` says that the kernel has touched its destination before.
template <int Rows, int Columns, class Element>
COPYLIFT_DEVICE detail::dense_tile<Rows, Columns, Element> stored_tile(const Element *first,
                                                                       bool follows_global = false)
{
    return {first, follows_global};
}

// The launch of an entry point with tensor maps has already tested its shape.
template <class Map> COPYLIFT_DEVICE bool block_is(const Map &, unsigned width, unsigned height, unsigned depth)
{
    return !detail::same<Map, no_map>::value || block_is(width, height, depth);
}

} // namespace copylift
