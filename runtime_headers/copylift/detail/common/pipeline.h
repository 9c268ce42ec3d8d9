// A ring of stages for a tile loop.
//
//   pipe.start_prefetch(prefetch);           Stages - 1 tiles are now in flight
//   for (...) {
//       wait_groups<Stages - 2>();
//       __syncthreads();            this iteration's tile is visible, and the last iteration's is dead
//       prefetch();                 fills tiles[pipe.current_stage()], then calls pipe.commit_stage()
//       ...                         reads tiles[pipe.current_stage()]
//   }
//
// A commit turns the ring, so one index is first the stage to fill and then the stage to read. With one stage the
// prefetch loads the current tile, and its commit is the loop's second barrier.
#pragma once

#include "element.h"

namespace copylift
{

// Stands for dynamic shared memory, where a tile's stages are asked for.
struct dynamic_tile {
    unsigned bytes; // of one stage; 0 if the stages share all that the launch passes
};

// Whether the launch passes at least this much dynamic shared memory.
COPYLIFT_DEVICE bool has_dynamic_bytes(unsigned bytes)
{
    return detail::dynamic_shared_bytes() >= bytes;
}

namespace detail
{

// Later uses of these addresses in shared memory then share one computation.
COPYLIFT_DEVICE void locate_here()
{
}

template <class... Rest> COPYLIFT_DEVICE void locate_here(const volatile void *first, Rest *...rest)
{
    compute_here(address_in_shared(const_cast<const void *>(first)));
    detail::locate_here(rest...);
}

// All threads of the block copy one stage over another.
template <class Word> COPYLIFT_DEVICE void copy_stage(const volatile void *first, unsigned bytes, int from, int to)
{
    char *const stages = static_cast<char *>(const_cast<void *>(first));
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    const unsigned rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    for (unsigned at = rank * sizeof(Word); at < bytes; at += threads * sizeof(Word))
        *reinterpret_cast<Word *>(stages + to * bytes + at) = *reinterpret_cast<Word *>(stages + from * bytes + at);
}

template <int Stages, class Tile> COPYLIFT_DEVICE int copy_between(int from, int to, Tile (&stages)[Stages])
{
    constexpr int word = sizeof(Tile) % 16 == 0 ? 16 : sizeof(Tile) % 4 == 0 ? 4 : 1;
    detail::copy_stage<raw_bytes<word, word>>(stages, sizeof(Tile), from, to);
    return 0;
}

template <int Stages> COPYLIFT_DEVICE int copy_between(int from, int to, dynamic_tile tile)
{
    extern __shared__ __align__(16) char copylift_dynamic_stages[];
    detail::copy_stage<raw_bytes<16, 16>>(copylift_dynamic_stages,
                                          tile.bytes ? tile.bytes : dynamic_shared_bytes() / Stages, from, to);
    return 0;
}

} // namespace detail

namespace detail
{

template <class Lambda, class Counter> __device__ Counter parameter_of(void (Lambda::*)(Counter) const);

// With one stage, each call loads the tile that the call before it named.
template <int Stages, class Load> class counted_prefetch
{
  public:
    typedef decltype(detail::parameter_of(&Load::operator())) Counter;

    COPYLIFT_DEVICE counted_prefetch(Load load_tiles, bool is_ahead)
        : load(load_tiles), runs_ahead(Stages > 1 && is_ahead)
    {
    }

    COPYLIFT_DEVICE void operator()(Counter next)
    {
        if (runs_ahead || has_started)
            load(runs_ahead ? next : named_before);
        else
            wait_all(); // earlier copies would otherwise have joined the first group
        named_before = next;
        has_started = true;
    }

  private:
    Load load;
    Counter named_before = Counter();
    bool runs_ahead, has_started = false;
};

__host__ __device__ constexpr size_t padded_total()
{
    return 0;
}

template <class... Sizes> __host__ __device__ constexpr size_t padded_total(size_t first, Sizes... rest)
{
    return (first + 15) / 16 * 16 + detail::padded_total(rest...);
}

__host__ __device__ constexpr bool are_multiples(size_t)
{
    return true;
}

template <class... Sizes> __host__ __device__ constexpr bool are_multiples(size_t unit, size_t first, Sizes... rest)
{
    return first % unit == 0 && detail::are_multiples(unit, rest...);
}

} // namespace detail

// Wanted, if static shared memory has room for so many stages of tiles of these sizes beside Other bytes, and each
// stage is aligned as the first is. Else 1.
template <int Wanted, size_t Alignment = 16, size_t Other = 0, class... Sizes>
__host__ __device__ constexpr int stages_that_fit(Sizes... sizes)
{
    return Wanted * detail::padded_total(sizes...) + Other <= static_shared_limit &&
                   detail::are_multiples(Alignment, sizes...)
               ? Wanted
               : 1;
}

template <int Stages> class pipeline
{
  public:
    // Unless `may_run_ahead`, which must be the same in all threads, it works as a pipeline of one stage.
    COPYLIFT_DEVICE explicit pipeline(bool may_run_ahead = true) : runs_ahead(Stages > 1 && may_run_ahead)
    {
    }

    // Naming the tiles is a hint, without which code for sm_90 computes their addresses again in each iteration.
    template <class Prefetch, class... Tiles> COPYLIFT_DEVICE void start_prefetch(Prefetch &prefetch, Tiles *...tiles)
    {
        detail::locate_here(tiles...);
        if (!is_running_ahead()) {
            wait_all(); // earlier copies would otherwise have joined the first group
        } else {
#pragma unroll
            for (int ahead = 1; ahead < Stages; ahead++)
                prefetch();
        }
    }

    // For a counted loop with two stages. Call the result with the counter's first value before the loop, and with its
    // next value in each iteration.
    template <class Load, class... Tiles>
    COPYLIFT_DEVICE detail::counted_prefetch<Stages, Load> prefetcher(Load load, Tiles *...tiles) const
    {
        static_assert(Stages <= 2, "copylift: with more stages, use start_prefetch");
        detail::locate_here(tiles...);
        return detail::counted_prefetch<Stages, Load>(load, runs_ahead);
    }

    // For tiles that code outside the loop uses too, through their first stage. Before the loop, every stage gets what
    // that holds. Both of these wait for all copies, and are barriers.
    template <class... Tiles> COPYLIFT_DEVICE void spread_first(Tiles &&...tiles)
    {
        wait_all();
        __syncthreads();
        if (!is_running_ahead())
            return;
        for (int stage = 1; stage < Stages; stage++)
            (void)pack{detail::copy_between<Stages>(0, stage, tiles)...};
        __syncthreads();
    }

    // After the loop, the first stage gets what the last iteration read.
    template <class... Tiles> COPYLIFT_DEVICE void gather_last(Tiles &&...tiles)
    {
        wait_all();
        __syncthreads();
        if (turn == 0)
            return;
        (void)pack{detail::copy_between<Stages>(turn, 0, tiles)...};
        __syncthreads();
    }

    COPYLIFT_DEVICE void commit_stage()
    {
        if (__builtin_expect(!is_running_ahead(), 0)) {
            wait_all();
            __syncthreads();
        } else {
            detail::commit_group();
            turn = next_stage();
            flight = flight + 2 >= Stages ? 0 : flight + 1;
        }
        commits++;
        has_committed = true;
#ifdef __HIP__
#pragma unroll
        for (int age = Stages - 1; age > 0; age--)
            issued[age] = issued[age - 1];
        issued[0] = 0;
#endif
    }

    // AMD counts instructions, not groups. A thread counts those that it took part in, which its wave has issued.
    COPYLIFT_DEVICE int *issue_count()
    {
#ifdef __HIP__
        return issued;
#else
        return nullptr;
#endif
    }

    template <int Groups> COPYLIFT_DEVICE int issued_in_newest() const
    {
        int sum = 0;
#ifdef __HIP__
#pragma unroll
        for (int age = 1; age <= Groups && age < Stages; age++)
            sum += issued[age];
#endif
        return sum;
    }

    COPYLIFT_DEVICE int next_stage() const
    {
        return Stages == 2 ? 1 - turn : turn + 1 == Stages ? 0 : turn + 1;
    }

    // Cycles through the Stages - 1 loads in flight. It names the oldest, and then the one that replaces it.
    COPYLIFT_DEVICE int flight_slot() const
    {
        return Stages > 2 ? flight : 0;
    }

    // In a prefetch: the iteration that it is for, counted from 0.
    COPYLIFT_DEVICE int prefetched_trip() const
    {
        return commits;
    }

    // In a prefetch: whether it follows another. With two stages that one's test held, since the loop is running.
    COPYLIFT_DEVICE bool follows_trip() const
    {
        static_assert(Stages <= 2, "copylift: with more stages, the loop's step belongs under its test");
        return has_committed;
    }

    COPYLIFT_DEVICE int current_stage() const
    {
        return turn;
    }

    // For a tile that an iteration stores before its prefetch and reads after it: a stage that nobody still reads. With
    // one stage this is a barrier.
    COPYLIFT_DEVICE int free_stage() const
    {
        if (__builtin_expect(!is_running_ahead(), 0))
            __syncthreads();
        return turn;
    }

    // Moves a pointer from the first stage to the current one. By default the stages share the dynamic shared memory.
    template <class Element>
    COPYLIFT_DEVICE Element *in_stage(Element *first, unsigned bytes = detail::dynamic_shared_bytes() / Stages) const
    {
        return (Element *)((const volatile char *)first + turn * bytes);
    }

    // The same for a shared address that an integer holds, as inline PTX takes it.
    template <class Integer, class = decltype(Integer() % 1)>
    COPYLIFT_DEVICE Integer in_stage(Integer first, unsigned bytes = detail::dynamic_shared_bytes() / Stages) const
    {
        return first + turn * bytes;
    }

    // The current stage of a tile whose first stage is static, and whose others lie `offset` bytes into each
    // `bytes` of dynamic shared memory. The launch passes spilled_bytes(Stages, bytes).
    template <class Tile> COPYLIFT_DEVICE Tile &spilled_stage(Tile (&first)[1], unsigned offset, unsigned bytes) const
    {
        extern __shared__ __align__(16) char copylift_spilled_stages[];
        const unsigned slack = 0u - detail::address_in_shared(copylift_spilled_stages);
        char *const spilled = copylift_spilled_stages + slack % 128 + (turn - 1) * bytes + offset;
        return *(Stages == 1 || turn == 0 ? first : reinterpret_cast<Tile *>(spilled));
    }

    // in_stage, for an address in such a tile.
    template <class Element, class Tile>
    COPYLIFT_DEVICE Element *in_spilled_stage(Element *inside, Tile (&first)[1], unsigned offset, unsigned bytes) const
    {
        const unsigned address = detail::address_in_shared((const void *)inside);
        return (Element *)detail::pointer_to_shared(in_spilled_stage(address, first, offset, bytes));
    }

    template <class Integer, class Tile, class = decltype(Integer() % 1)>
    COPYLIFT_DEVICE Integer in_spilled_stage(Integer inside, Tile (&first)[1], unsigned offset, unsigned bytes) const
    {
        const void *const current = (const void *)__builtin_addressof(spilled_stage(first, offset, bytes));
        return inside +
               static_cast<int>(detail::address_in_shared(current) - detail::address_in_shared((const void *)first));
    }

  private:
    typedef int pack[];

    // A function, so that `copylift check` can take the pipelined path for granted.
    COPYLIFT_DEVICE bool is_running_ahead() const
    {
        return runs_ahead;
    }

    int turn = 0, flight = 0, commits = 0;
    bool runs_ahead, has_committed = false;
#ifdef __HIP__
    int issued[Stages] = {}; // in the open group, and then in each older one
#endif
};

// wait_groups, in a kernel whose only groups are this pipeline's.
template <int Pending, int Stages> COPYLIFT_DEVICE void wait_groups(const pipeline<Stages> &pipe)
{
    detail::wait_counted<Pending>(pipe.template issued_in_newest<Pending>());
}

// The dynamic shared memory that a launch passes for several stages of `bytes` each. Each keeps the alignment and
// the banks of the first.
__host__ __device__ constexpr size_t staged_bytes(int stages, size_t bytes)
{
    return stages * ((bytes + 127) / 128 * 128);
}

// The same for all stages but the first, with room to align them to 128 bytes.
__host__ __device__ constexpr int spilled_bytes(int stages, int bytes)
{
    return (stages - 1) * bytes + 128;
}

} // namespace copylift
