// The NVIDIA back end: cp.async (PTX ISA, "Data Movement and Conversion Instructions: cp.async").
#pragma once

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define COPYLIFT_HAS_ASYNC 1
#else
#define COPYLIFT_HAS_ASYNC 0
#endif

#define COPYLIFT_LDS_LOAD_BYTES 0
#define COPYLIFT_HAS_TDM 0

namespace copylift
{

constexpr int wave_size = 32;
constexpr int static_shared_limit = 48 * 1024;

namespace detail
{

COPYLIFT_DEVICE unsigned address_in_shared(const void *pointer)
{
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

COPYLIFT_DEVICE void *pointer_to_shared(unsigned shared_address)
{
    return __cvta_shared_to_generic(shared_address);
}

// Starts a copy of 4, 8 or 16 bytes between addresses aligned to that size. Unless `wanted`, it reads nothing and
// writes zeros. Only 16-byte copies may bypass L1.
template <int Bytes> COPYLIFT_DEVICE void start_copy_at(unsigned shared_address, const void *from, bool wanted = true)
{
#if COPYLIFT_HAS_ASYNC
    const unsigned long long global_address = __cvta_generic_to_global(from);
    const unsigned bytes = wanted ? Bytes : 0;
    if (Bytes == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address), "l"(global_address),
                     "r"(bytes)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address), "l"(global_address),
                     "n"(Bytes), "r"(bytes)
                     : "memory");
#else
    (void)shared_address, (void)from, (void)wanted;
#endif
}

template <int Bytes> COPYLIFT_DEVICE void start_copy(void *to, const void *from, bool wanted)
{
    start_copy_at<Bytes>(address_in_shared(to), from, wanted);
}

// The same value. What follows from it is computed where it is used, and not kept in registers through a loop.
COPYLIFT_DEVICE unsigned not_hoisted(unsigned value)
{
#if COPYLIFT_HAS_ASYNC
    asm volatile("" : "+r"(value));
#endif
    return value;
}

// From sm_90 on, the address of a shared array takes three instructions. nvcc repeats them at each use that no
// earlier one dominates.
COPYLIFT_DEVICE void compute_here(unsigned shared_address)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("" ::"r"(shared_address));
#endif
    (void)shared_address;
}

// The same address. The compiler would otherwise compute its low half for the test, and then all of it again.
COPYLIFT_DEVICE size_t computed_once(size_t address)
{
#if COPYLIFT_HAS_ASYNC
    asm("" : "+l"(address));
#endif
    return address;
}

COPYLIFT_DEVICE void commit_group()
{
#if COPYLIFT_HAS_ASYNC
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

COPYLIFT_DEVICE unsigned dynamic_shared_bytes()
{
    unsigned bytes = 0;
#ifdef __CUDA_ARCH__
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
#endif
    return bytes;
}

// Whether dynamic_shared_bytes() leaves out a part of a last 128 bytes.
COPYLIFT_DEVICE bool has_partial_line()
{
    return false;
}

// The hardware keeps track of groups, so it needs no count of the copies in them.
template <int Pending> COPYLIFT_DEVICE void wait_counted(int)
{
#if COPYLIFT_HAS_ASYNC
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

} // namespace detail

// Waits until at most the newest Pending groups of this thread's committed copies are in flight.
template <int Pending> COPYLIFT_DEVICE void wait_groups()
{
    detail::wait_counted<Pending>(0);
}

// Waits for all of this thread's copies, committed or not.
COPYLIFT_DEVICE void wait_all()
{
#if COPYLIFT_HAS_ASYNC
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

} // namespace copylift
