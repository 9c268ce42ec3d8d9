// What a launcher needs on the host, descriptors aside.
#pragma once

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
};

namespace detail
{

// 0 if there is no device to ask.
inline int device_attribute(decltype(COPYLIFT_SHARED_OPT_IN) attribute)
{
    int device = 0, value = 0;
    const bool is_known = COPYLIFT_API(GetDevice)(&device) == COPYLIFT_API(Success) &&
                          COPYLIFT_API(DeviceGetAttribute)(&value, attribute, device) == COPYLIFT_API(Success);
    return is_known ? value : 0;
}

// Found through the runtime, so that no program has to link with the driver. Null if it has none.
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
    return status == cudaSuccess ? function : nullptr;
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
template <class Kernel> bool allow_shared(Kernel *kernel, int static_bytes, int bytes)
{
    return static_bytes + bytes <= detail::device_attribute(COPYLIFT_SHARED_OPT_IN) &&
           COPYLIFT_API(FuncSetAttribute)((const void *)kernel, COPYLIFT_API(FuncAttributeMaxDynamicSharedMemorySize),
                                          bytes) == COPYLIFT_API(Success);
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
    if (COPYLIFT_API(PeekAtLastError)() != COPYLIFT_API(Success))
        return COPYLIFT_API(LaunchKernel)((const void *)kernel, grid, block, arguments, bytes, stream);
    detail::unpacker<Parameters...>::call(launcher, launch_config(grid, block, bytes, stream), arguments);
    return COPYLIFT_API(PeekAtLastError)();
}

} // namespace copylift
