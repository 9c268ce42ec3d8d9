// What a launcher needs on the host, tensor maps aside.
//
// A runtime call that fails replaces the thread's last error, which the program may read after the launch. So a
// launcher makes no optional call while an error is pending, and clears the error of one that fails. Either way it
// then launches the original kernel.
#pragma once

#include "base.h"

#ifndef COPYLIFT_DEVICE_ONLY
#ifdef __HIP__
#define COPYLIFT_API(name) hip##name
#define COPYLIFT_SHARED_OPT_IN hipDeviceAttributeMaxSharedMemoryPerBlock
#else
#define COPYLIFT_API(name) cuda##name
#define COPYLIFT_SHARED_OPT_IN cudaDevAttrMaxSharedMemoryPerBlockOptin
#endif

namespace copylift
{

// What stood between <<< and >>>.
struct launch_config {
    dim3 grid_size, block_size;
    size_t shared_size;
    COPYLIFT_API(Stream_t) in_stream;

    launch_config(dim3 grid, dim3 block, size_t bytes = 0, COPYLIFT_API(Stream_t) stream = 0)
        : grid_size(grid), block_size(block), shared_size(bytes), in_stream(stream)
    {
    }

    // A size of any_size matches any.
    bool block_is(unsigned width, unsigned height = 1, unsigned depth = 1) const
    {
        return (!width || block_size.x == width) && (!height || block_size.y == height) &&
               (!depth || block_size.z == depth);
    }

    launch_config with_shared(size_t bytes) const
    {
        return launch_config(grid_size, block_size, bytes, in_stream);
    }

    template <class... Parameters, class... Arguments>
    void run(void (*kernel)(Parameters...), Arguments &...arguments) const
    {
        kernel<<<grid_size, block_size, shared_size, in_stream>>>(arguments...);
    }
};

namespace detail
{

inline bool is_error_pending()
{
    return COPYLIFT_API(PeekAtLastError)() != COPYLIFT_API(Success);
}

// Takes the status of a call that was made with no error pending.
inline bool succeeds(COPYLIFT_API(Error_t) status)
{
    if (status != COPYLIFT_API(Success))
        (void)COPYLIFT_API(GetLastError)();
    return status == COPYLIFT_API(Success);
}

// 0 if the device cannot be asked.
inline int device_attribute(decltype(COPYLIFT_SHARED_OPT_IN) attribute)
{
    int device = 0, value = 0;
    const bool is_known = !is_error_pending() && succeeds(COPYLIFT_API(GetDevice)(&device)) &&
                          succeeds(COPYLIFT_API(DeviceGetAttribute)(&value, attribute, device));
    return is_known ? value : 0;
}

// Found through the runtime, so that no program has to link with the driver. No error may be pending.
//
// Null if there is none, and on CUDA 12 also if the driver is older than the runtime. The versioned call would serve
// there, but a program that names it does not load with a libcudart.so.12 from before 12.5.
inline void *driver_function(const char *name)
{
#if !defined(__HIP__) && CUDART_VERSION >= 12000
    void *function = nullptr;
    cudaDriverEntryPointQueryResult found;
#if CUDART_VERSION >= 13000
    const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, &found);
#else
    const cudaError_t status = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, &found);
#endif
    return succeeds(status) ? function : nullptr;
#else
    (void)name;
    return nullptr;
#endif
}

// The allocation around an address, or for mapped memory the whole range that was reserved.
struct allocation {
    unsigned long long begin = 0;
    size_t size = 0;

    explicit allocation(const volatile void *pointer)
    {
        if (is_error_pending())
            return;
        constexpr int range_start = 11, range_size = 12; // of CUpointer_attribute
        typedef int (*query)(void *, int, unsigned long long);
        static const query ask = reinterpret_cast<query>(driver_function("cuPointerGetAttribute"));
        const unsigned long long address = reinterpret_cast<unsigned long long>(pointer);
        if (!ask || ask(&begin, range_start, address) != 0 || ask(&size, range_size, address) != 0)
            size = 0;
    }

    bool ends_at(const volatile void *pointer) const
    {
        return begin + size == reinterpret_cast<unsigned long long>(pointer);
    }
};

template <class... Pending> struct unpacker {
    template <class Launcher, class... Done>
    static void call(Launcher launcher, const launch_config &config, void **, Done &...done)
    {
        launcher(config, done...);
    }
};

template <class Next, class... Pending> struct unpacker<Next, Pending...> {
    template <class Launcher, class... Done>
    static void call(Launcher launcher, const launch_config &config, void **arguments, Done &...done)
    {
        unpacker<Pending...>::call(launcher, config, arguments + 1, done..., *static_cast<Next *>(*arguments));
    }
};

} // namespace detail

// Lets the kernel be launched with this much dynamic shared memory beside its static, if the device has the room.
//
// The limit belongs to the kernel, and other host threads may be about to launch it. So it is only ever set to one
// value, the most that the device allows.
template <class Kernel> bool allow_shared(Kernel *kernel, size_t static_bytes, size_t bytes)
{
    const void *const function = (const void *)kernel;
    const size_t room = static_cast<size_t>(detail::device_attribute(COPYLIFT_SHARED_OPT_IN));
    COPYLIFT_API(FuncAttributes) compiled;
    if (room == 0 || static_bytes + bytes > room ||
        !detail::succeeds(COPYLIFT_API(FuncGetAttributes)(&compiled, function)) ||
        compiled.sharedSizeBytes + bytes > room)
        return false;
    return bytes <= static_cast<size_t>(compiled.maxDynamicSharedSizeBytes) ||
           detail::succeeds(COPYLIFT_API(FuncSetAttribute)(function,
                                                           COPYLIFT_API(FuncAttributeMaxDynamicSharedMemorySize),
                                                           static_cast<int>(room - compiled.sharedSizeBytes)));
}

enum pointer_use { neither_is_an_end, either_may_be_an_end };

// Whether the driver knows both pointers, and has them in different allocations. A kernel that steps backwards may have
// been passed the end of one allocation, which can also be the start of the next.
inline bool are_apart(const volatile void *first, const volatile void *second, pointer_use use = neither_is_an_end)
{
    const detail::allocation one(first), other(second);
    return one.size && other.size && one.begin != other.begin &&
           (use == neither_is_an_end || !(one.ends_at(second) || other.ends_at(first)));
}

// cudaLaunchKernel or hipLaunchKernel, by way of the kernel's launcher.
template <class... Parameters, class Kernel>
COPYLIFT_API(Error_t)
launch_kernel(void (*launcher)(launch_config, Parameters...), Kernel kernel, dim3 grid, dim3 block, void **arguments,
              size_t bytes = 0, COPYLIFT_API(Stream_t) stream = 0)
{
    // An error from before would be taken for this launch's.
    if (detail::is_error_pending())
        return COPYLIFT_API(LaunchKernel)((const void *)kernel, grid, block, arguments, bytes, stream);
    detail::unpacker<Parameters...>::call(launcher, launch_config(grid, block, bytes, stream), arguments);
    return COPYLIFT_API(PeekAtLastError)();
}

} // namespace copylift
#endif
