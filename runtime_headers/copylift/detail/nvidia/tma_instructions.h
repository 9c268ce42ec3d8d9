// The instructions of sm_90 and later: mbarriers, and cp.async.bulk with and without a tensor map (PTX ISA 8.0).
#pragma once

#include "../common/base.h"

// The newest PTX that the build can use, as a CUDA version. Clang before 20 stops short of PTX 8.6, and also ignores
// __grid_constant__: it would copy tensor maps to the stack, where TMA cannot read them.
#if defined(__NVCC__) || defined(__CUDACC_RTC__)
#define COPYLIFT_CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#elif defined(CUDART_VERSION) && defined(__clang__) && __clang_major__ >= 20
#define COPYLIFT_CUDA_VERSION CUDART_VERSION
#else
#define COPYLIFT_CUDA_VERSION 0
#endif

// COPYLIFT_GRID_CONSTANT marks a kernel's tensor maps. Only TMA needs the attribute, and below sm_70 it is an error.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && COPYLIFT_CUDA_VERSION >= 12000
#define COPYLIFT_HAS_TMA 1
#define COPYLIFT_BULK_ASM(...) asm volatile(__VA_ARGS__ : "memory")
#define COPYLIFT_GRID_CONSTANT __grid_constant__
#else
#define COPYLIFT_HAS_TMA 0
#define COPYLIFT_BULK_ASM(...)
#define COPYLIFT_GRID_CONSTANT
#endif

// On sm_120 the cluster spelling takes a slow path. The other needs PTX 8.6.
#if COPYLIFT_CUDA_VERSION >= 12080
#define COPYLIFT_BULK_TARGET ".shared::cta"
#else
#define COPYLIFT_BULK_TARGET ".shared::cluster"
#endif

namespace copylift
{
namespace detail
{

// True in one lane of a full warp, always the same. A saved result would cost a loop around each copy.
COPYLIFT_DEVICE bool elect_one()
{
    unsigned won = 0;
    COPYLIFT_BULK_ASM("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(won) :);
    return won != 0;
}

// The shuffle tells the compiler that all lanes agree.
COPYLIFT_DEVICE bool is_in_warp(unsigned rank, unsigned warp)
{
#if COPYLIFT_HAS_TMA
    return __shfl_sync(0xffffffffu, rank / 32, 0) == warp;
#else
    return rank / 32 == warp;
#endif
}

// Orders ordinary accesses, this thread's and those before a barrier that it has passed, before its bulk copies.
COPYLIFT_DEVICE void fence_shared()
{
    COPYLIFT_BULK_ASM("fence.proxy.async.shared::cta;" ::);
}

COPYLIFT_DEVICE void fence_global()
{
    COPYLIFT_BULK_ASM("fence.proxy.async.global;" ::);
}

COPYLIFT_DEVICE void barrier_init(unsigned barrier)
{
    (void)barrier;
    COPYLIFT_BULK_ASM("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier));
}

// The phase ends when the one arrival has come and all expected bytes have.
COPYLIFT_DEVICE void barrier_expect(unsigned barrier, unsigned bytes, bool arrives)
{
    (void)barrier, (void)bytes;
    if (arrives) {
        COPYLIFT_BULK_ASM("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes));
    } else {
        COPYLIFT_BULK_ASM("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes));
    }
}

COPYLIFT_DEVICE void barrier_wait(unsigned barrier, unsigned parity)
{
    (void)barrier, (void)parity;
    unsigned done = 1;
    do {
        COPYLIFT_BULK_ASM(
            "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" : "=r"(
                done) : "r"(barrier),
            "r"(parity));
    } while (!done);
}

// Addresses and sizes are multiples of 16.
COPYLIFT_DEVICE void bulk_load(unsigned to, const void *from, unsigned bytes, unsigned barrier)
{
    (void)to, (void)from, (void)bytes, (void)barrier;
    COPYLIFT_BULK_ASM("cp.async.bulk" COPYLIFT_BULK_TARGET
                      ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                      "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(barrier));
}

COPYLIFT_DEVICE void bulk_store(void *to, unsigned from, unsigned bytes)
{
    (void)to, (void)from, (void)bytes;
    COPYLIFT_BULK_ASM("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(__cvta_generic_to_global(to)),
                      "r"(from), "r"(bytes));
}

COPYLIFT_DEVICE void bulk_commit()
{
    COPYLIFT_BULK_ASM("cp.async.bulk.commit_group;" ::);
}

// Coordinates count elements, innermost first. The shared address is a multiple of 128.
#define COPYLIFT_TENSOR_COPIES(RANK, LIST, ...)                                                                        \
    COPYLIFT_DEVICE void tensor_load(unsigned to, const void *map, const int (&at)[RANK], unsigned barrier)            \
    {                                                                                                                  \
        (void)to, (void)map, (void)at, (void)barrier;                                                                  \
        COPYLIFT_BULK_ASM("cp.async.bulk.tensor." #RANK "d" COPYLIFT_BULK_TARGET                                       \
                          ".global.tile.mbarrier::complete_tx::bytes [%0], [%1, {" LIST "}], [%2];" ::"r"(to),         \
                          "l"(map), "r"(barrier), __VA_ARGS__);                                                        \
    }                                                                                                                  \
    COPYLIFT_DEVICE void tensor_store(const void *map, const int (&at)[RANK], unsigned from)                           \
    {                                                                                                                  \
        (void)map, (void)at, (void)from;                                                                               \
        COPYLIFT_BULK_ASM("cp.async.bulk.tensor." #RANK "d.global.shared::cta.tile.bulk_group [%1, {" LIST             \
                          "}], [%0];" ::"r"(from),                                                                     \
                          "l"(map), "n"(0), __VA_ARGS__);                                                              \
    }

COPYLIFT_TENSOR_COPIES(1, "%3", "r"(at[0]))
COPYLIFT_TENSOR_COPIES(2, "%3, %4", "r"(at[0]), "r"(at[1]))
COPYLIFT_TENSOR_COPIES(3, "%3, %4, %5", "r"(at[0]), "r"(at[1]), "r"(at[2]))
COPYLIFT_TENSOR_COPIES(4, "%3, %4, %5, %6", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]))
COPYLIFT_TENSOR_COPIES(5, "%3, %4, %5, %6, %7", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]))

} // namespace detail

// Every thread that wrote a tile calls this, and then passes the barrier after which the tile's TMA store starts.
COPYLIFT_DEVICE void fence_for_stores()
{
    detail::fence_shared();
}

// Waits until this thread's stores have read their tiles, which may then be written again.
COPYLIFT_DEVICE void wait_stores_read()
{
    COPYLIFT_BULK_ASM("cp.async.bulk.wait_group.read 0;" ::);
}

// Waits until they have also been written to global memory.
COPYLIFT_DEVICE void wait_stores_written()
{
    COPYLIFT_BULK_ASM("cp.async.bulk.wait_group 0;" ::);
}

} // namespace copylift
