// The AMD back end (LLVM's AMDGPUUsage; the CDNA4 and CDNA5 ISA guides).
//
//   gfx90a, gfx942, gfx950   direct-to-LDS: lane i of a wave fills slot i from the address in M0. Counted by vmcnt.
//   gfx1250                  each lane names both addresses, counted by asynccnt; the Tensor Data Mover, by tensorcnt
//
// Direct-to-LDS loads are inline assembly. The compiler would wait for the builtin before any read of the same array,
// which ends the overlap, and would merge two of them in different branches into one with a single base.
#pragma once

#define COPYLIFT_LDS_LOAD_BYTES 0 // the widest, in bytes
#define COPYLIFT_HAS_ASYNC 0
#define COPYLIFT_HAS_TDM 0

#ifdef __HIP_DEVICE_COMPILE__
#if __has_builtin(__builtin_amdgcn_global_load_lds) && defined(__gfx950__)
#undef COPYLIFT_LDS_LOAD_BYTES
#define COPYLIFT_LDS_LOAD_BYTES 16
#elif __has_builtin(__builtin_amdgcn_global_load_lds) && (defined(__gfx942__) || defined(__gfx90a__))
#undef COPYLIFT_LDS_LOAD_BYTES
#define COPYLIFT_LDS_LOAD_BYTES 4
#elif __has_builtin(__builtin_amdgcn_global_load_async_to_lds_b32)
#undef COPYLIFT_HAS_ASYNC
#define COPYLIFT_HAS_ASYNC 1
#if __has_builtin(__builtin_amdgcn_tensor_load_to_lds)
#undef COPYLIFT_HAS_TDM
#define COPYLIFT_HAS_TDM 1
#endif
#endif
#endif

#define COPYLIFT_GLOBAL __attribute__((address_space(1)))
#define COPYLIFT_LDS __attribute__((address_space(3)))

namespace copylift
{

// 0 where a compiler flag decides it, which no macro shows.
#if defined(__GFX9__)
constexpr int wave_size = 64;
#elif defined(__gfx1250__)
constexpr int wave_size = 32;
#else
constexpr int wave_size = 0;
#endif

#if defined(__gfx1250__)
constexpr int static_shared_limit = 320 * 1024;
#elif defined(__gfx950__)
constexpr int static_shared_limit = 160 * 1024;
#else
constexpr int static_shared_limit = 64 * 1024;
#endif

namespace detail
{

template <int Count> struct int_vector {
    typedef int type __attribute__((ext_vector_type(Count)));
};

COPYLIFT_DEVICE unsigned address_in_shared(const void *pointer)
{
    return static_cast<unsigned>(reinterpret_cast<size_t>((const COPYLIFT_LDS void *)pointer));
}

COPYLIFT_DEVICE void *pointer_to_shared(unsigned shared_address)
{
    return (void *)(COPYLIFT_LDS void *)static_cast<size_t>(shared_address);
}

// The compiler does not know that copies and waits touch LDS, and would move accesses past them.
COPYLIFT_DEVICE void keep_order()
{
    asm volatile("" ::: "memory");
}

// The compiler pads no hazard inside assembly. A load needs one wait state after a scalar write of M0, and five after a
// vector write, which clang may use before version 22.
#if __clang_major__ >= 22
#define COPYLIFT_AFTER_M0 "s_nop 0\n\t"
#else
#define COPYLIFT_AFTER_M0 "s_nop 4\n\t"
#endif

#if COPYLIFT_LDS_LOAD_BYTES
// Each active lane copies Bytes to `wave_base` + Bytes * its place in the wave. All must pass the same base.
template <int Bytes> COPYLIFT_DEVICE void start_lds_load(unsigned wave_base, const void *from)
{
    const unsigned base = __builtin_amdgcn_readfirstlane(wave_base);
#ifdef __gfx90a__
    asm volatile(COPYLIFT_AFTER_M0 "global_load_dword %0, off lds" ::"v"(from), "{m0}"(base) : "memory");
#else
    if (Bytes == 16)
        asm volatile(COPYLIFT_AFTER_M0 "global_load_lds_dwordx4 %0, off" ::"v"(from), "{m0}"(base) : "memory");
    else
        asm volatile(COPYLIFT_AFTER_M0 "global_load_lds_dword %0, off" ::"v"(from), "{m0}"(base) : "memory");
#endif
}

COPYLIFT_DEVICE unsigned lane_in_wave()
{
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}
#endif

// Starts a copy of 4, 8 or 16 bytes between addresses aligned to that size. Unless `wanted`, it reads nothing and
// writes zeros.
template <int Bytes> COPYLIFT_DEVICE void start_copy(void *to, const void *from, bool wanted)
{
#if COPYLIFT_HAS_ASYNC
    typedef int_vector<2>::type Pair;
    typedef int_vector<4>::type Quad;
    keep_order();
    if (!wanted)
        __builtin_memset(__builtin_assume_aligned(to, Bytes), 0, Bytes);
    else if (Bytes == 16)
        __builtin_amdgcn_global_load_async_to_lds_b128((COPYLIFT_GLOBAL Quad *)from, (COPYLIFT_LDS Quad *)to, 0, 0);
    else if (Bytes == 8)
        __builtin_amdgcn_global_load_async_to_lds_b64((COPYLIFT_GLOBAL Pair *)from, (COPYLIFT_LDS Pair *)to, 0, 0);
    else
        __builtin_amdgcn_global_load_async_to_lds_b32((COPYLIFT_GLOBAL int *)from, (COPYLIFT_LDS int *)to, 0, 0);
#else
    (void)to, (void)from, (void)wanted;
#endif
}

template <int Bytes> COPYLIFT_DEVICE void start_copy_at(unsigned to, const void *from)
{
    detail::start_copy<Bytes>((void *)reinterpret_cast<COPYLIFT_LDS char *>(static_cast<size_t>(to)), from, true);
}

// Hints that only NVIDIA's compiler needs.
COPYLIFT_DEVICE unsigned not_hoisted(unsigned value)
{
    return value;
}

COPYLIFT_DEVICE void compute_here(unsigned)
{
}

COPYLIFT_DEVICE size_t computed_once(size_t address)
{
    return address;
}

// The counters know no groups.
COPYLIFT_DEVICE void commit_group()
{
}

COPYLIFT_DEVICE unsigned total_shared_bytes()
{
#ifdef __HIP_DEVICE_COMPILE__
    constexpr int group_segment_size = 7;
    return ((const __attribute__((address_space(4))) unsigned *)__builtin_amdgcn_dispatch_ptr())[group_segment_size];
#else
    return 0;
#endif
}

// The dispatch packet has the total, in which the static part may be padded. Stages are multiples of 128 bytes.
COPYLIFT_DEVICE unsigned dynamic_shared_bytes()
{
#ifdef __HIP_DEVICE_COMPILE__
    return (total_shared_bytes() - __builtin_amdgcn_groupstaticsize()) / 128 * 128;
#else
    return 0;
#endif
}

// Whether that leaves out a part of a last 128 bytes.
COPYLIFT_DEVICE bool has_partial_line()
{
    return total_shared_bytes() % 128 != 0;
}

#if COPYLIFT_HAS_TDM
// Tensor loads and stores share a counter, so different waves make them: a wait for one kind then spares the other.
// The first wave stores. The others load, if there are any.
COPYLIFT_DEVICE unsigned wave_in_block()
{
    return __builtin_amdgcn_readfirstlane((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) / 32);
}

COPYLIFT_DEVICE bool may_load_tensors()
{
    return wave_in_block() || blockDim.x * blockDim.y * blockDim.z <= 32;
}
#endif

// Waits until at most Count of the wave's operations remain, of the kind that completes in order.
template <int Count> COPYLIFT_DEVICE void wait_in_order()
{
#if COPYLIFT_LDS_LOAD_BYTES
    __builtin_amdgcn_s_waitcnt(0x0F70 | (Count & 15) | Count >> 4 << 14);
#elif COPYLIFT_HAS_TDM
    __builtin_amdgcn_s_wait_tensorcnt(Count);
#endif
}

COPYLIFT_DEVICE bool any_lane(bool holds)
{
#if COPYLIFT_LDS_LOAD_BYTES
    return __builtin_amdgcn_ballot_w64(holds);
#elif COPYLIFT_HAS_TDM
    return __builtin_amdgcn_ballot_w32(holds);
#else
    return holds;
#endif
}

// The count is part of the instruction, so this takes the largest one listed that some lane's `younger` allows. The
// compiler drops those that none can reach.
template <int Count> COPYLIFT_DEVICE void wait_at_most(int)
{
    wait_in_order<Count>();
}

template <int Count, int Next, int... Smaller> COPYLIFT_DEVICE void wait_at_most(int younger)
{
    if (any_lane(younger >= Count))
        wait_in_order<Count>();
    else
        wait_at_most<Next, Smaller...>(younger);
}

// Waits for all copies but the newest `younger`, which is at most the number that the wave has issued.
template <int Pending> COPYLIFT_DEVICE void wait_counted(int younger)
{
    keep_order();
#if COPYLIFT_HAS_ASYNC
    __builtin_amdgcn_s_wait_asynccnt(0); // these may complete in any order
#endif
#if COPYLIFT_HAS_TDM
    if (may_load_tensors())
        wait_at_most<4, 2, 1, 0>(younger);
#elif COPYLIFT_LDS_LOAD_BYTES
    wait_at_most<32, 16, 12, 8, 6, 4, 3, 2, 1, 0>(younger);
#endif
    keep_order();
    (void)younger;
}

} // namespace detail

// With no count of the copies in the newest groups, this waits for all. See the overload that takes a pipeline.
template <int Pending> COPYLIFT_DEVICE void wait_groups()
{
    detail::wait_counted<Pending>(0);
}

COPYLIFT_DEVICE void wait_all()
{
    detail::wait_counted<0>(0);
}

} // namespace copylift
