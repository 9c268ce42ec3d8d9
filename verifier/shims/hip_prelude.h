// Included ahead of every HIP file that the verifier compiles.
#pragma clang system_header

#include __COPYLIFT_HIP_HEADERS__

#ifdef __HIP_DEVICE_COMPILE__

// ---- The part of ROCm's device library that can be written in terms of the rest ----

#define COPYLIFT_DEFINE extern "C" __device__ inline

COPYLIFT_DEFINE size_t __ockl_get_global_size(unsigned axis)
{
    return __ockl_get_num_groups(axis) * __ockl_get_local_size(axis);
}
COPYLIFT_DEFINE size_t __ockl_get_global_id(unsigned axis)
{
    return __ockl_get_group_id(axis) * __ockl_get_local_size(axis) + __ockl_get_local_id(axis);
}
COPYLIFT_DEFINE unsigned __ockl_lane_u32()
{
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}
COPYLIFT_DEFINE unsigned __ockl_activelane_u32()
{
    const unsigned long long active = __builtin_amdgcn_ballot_w64(true);
    return __builtin_amdgcn_mbcnt_hi(unsigned(active >> 32), __builtin_amdgcn_mbcnt_lo(unsigned(active), 0));
}
COPYLIFT_DEFINE bool __ockl_wfany_i32(int vote)
{
    return __builtin_amdgcn_ballot_w64(vote) != 0;
}
COPYLIFT_DEFINE bool __ockl_wfall_i32(int vote)
{
    return __builtin_amdgcn_ballot_w64(!vote) == 0;
}
COPYLIFT_DEFINE unsigned __ockl_mul24_u32(unsigned a, unsigned b)
{
    return (a & 0xFFFFFF) * (b & 0xFFFFFF);
}
COPYLIFT_DEFINE int __ockl_mul24_i32(int a, int b)
{
    return int((long long)(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8));
}
COPYLIFT_DEFINE unsigned __ockl_mul_hi_u32(unsigned a, unsigned b)
{
    return unsigned((unsigned long long)a * b >> 32);
}
COPYLIFT_DEFINE int __ockl_mul_hi_i32(int a, int b)
{
    return int((long long)a * b >> 32);
}
COPYLIFT_DEFINE unsigned __ockl_sadd_u32(unsigned a, unsigned b, unsigned sum)
{
    return (a > b ? a - b : b - a) + sum;
}
COPYLIFT_DEFINE unsigned __ockl_clz_u32(unsigned x)
{
    return x ? __builtin_clz(x) : 32;
}
COPYLIFT_DEFINE uint64_t __ockl_clz_u64(uint64_t x)
{
    return x ? __builtin_clzll(x) : 64;
}
COPYLIFT_DEFINE void __ockl_atomic_add_noret_f32(float *to, float x)
{
    __atomic_fetch_add(to, x, __ATOMIC_RELAXED);
}

#define COPYLIFT_REAL(T, bits)                                                                                         \
    COPYLIFT_DEFINE T __ocml_rsqrt_f##bits(T x)                                                                        \
    {                                                                                                                  \
        return T(1 / __builtin_sqrt(x));                                                                               \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_rcbrt_f##bits(T x)                                                                        \
    {                                                                                                                  \
        return T(1 / __ocml_cbrt_f64(x));                                                                              \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_rhypot_f##bits(T x, T y)                                                                  \
    {                                                                                                                  \
        return T(1 / __ocml_hypot_f64(x, y));                                                                          \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_len3_f##bits(T x, T y, T z)                                                               \
    {                                                                                                                  \
        return T(__ocml_hypot_f64(__ocml_hypot_f64(x, y), z));                                                         \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_len4_f##bits(T x, T y, T z, T w)                                                          \
    {                                                                                                                  \
        return T(__ocml_hypot_f64(__ocml_hypot_f64(x, y), __ocml_hypot_f64(z, w)));                                    \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_rlen3_f##bits(T x, T y, T z)                                                              \
    {                                                                                                                  \
        return 1 / __ocml_len3_f##bits(x, y, z);                                                                       \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_rlen4_f##bits(T x, T y, T z, T w)                                                         \
    {                                                                                                                  \
        return 1 / __ocml_len4_f##bits(x, y, z, w);                                                                    \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_pown_f##bits(T x, int n)                                                                  \
    {                                                                                                                  \
        return T(__ocml_pow_f64(x, n));                                                                                \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_ncdf_f##bits(T x)                                                                         \
    {                                                                                                                  \
        return T(__ocml_erfc_f64(-x * 0.70710678118654752) / 2);                                                       \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_sinpi_f##bits(T x)                                                                        \
    {                                                                                                                  \
        return T(__ocml_sin_f64(x * 3.14159265358979324));                                                             \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_cospi_f##bits(T x)                                                                        \
    {                                                                                                                  \
        return T(__ocml_cos_f64(x * 3.14159265358979324));                                                             \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_sincos_f##bits(T x, __attribute__((opencl_private)) T *cosine)                            \
    {                                                                                                                  \
        *cosine = __ocml_cos_f##bits(x);                                                                               \
        return __ocml_sin_f##bits(x);                                                                                  \
    }                                                                                                                  \
    COPYLIFT_DEFINE T __ocml_sincospi_f##bits(T x, __attribute__((opencl_private)) T *cosine)                          \
    {                                                                                                                  \
        *cosine = __ocml_cospi_f##bits(x);                                                                             \
        return __ocml_sinpi_f##bits(x);                                                                                \
    }
COPYLIFT_REAL(float, 32)
COPYLIFT_REAL(double, 64)
#undef COPYLIFT_REAL

#define COPYLIFT_NATIVE(name)                                                                                          \
    COPYLIFT_DEFINE float __ocml_native_##name##_f32(float x)                                                          \
    {                                                                                                                  \
        return __ocml_##name##_f32(x);                                                                                 \
    }
COPYLIFT_NATIVE(sin)
COPYLIFT_NATIVE(cos)
COPYLIFT_NATIVE(exp)
COPYLIFT_NATIVE(exp10)
COPYLIFT_NATIVE(log)
COPYLIFT_NATIVE(log2)
COPYLIFT_NATIVE(log10)
COPYLIFT_NATIVE(sqrt)
#undef COPYLIFT_NATIVE

#define COPYLIFT_HALF(name)                                                                                            \
    COPYLIFT_DEFINE _Float16 __ocml_##name##_f16(_Float16 x)                                                           \
    {                                                                                                                  \
        return _Float16(__ocml_##name##_f32(x));                                                                       \
    }                                                                                                                  \
    COPYLIFT_DEFINE __2f16 __ocml_##name##_2f16(__2f16 x)                                                              \
    {                                                                                                                  \
        return __2f16{__ocml_##name##_f16(x.x), __ocml_##name##_f16(x.y)};                                             \
    }
COPYLIFT_HALF(ceil)
COPYLIFT_HALF(cos)
COPYLIFT_HALF(exp)
COPYLIFT_HALF(exp10)
COPYLIFT_HALF(exp2)
COPYLIFT_HALF(fabs)
COPYLIFT_HALF(floor)
COPYLIFT_HALF(log)
COPYLIFT_HALF(log10)
COPYLIFT_HALF(log2)
COPYLIFT_HALF(rint)
COPYLIFT_HALF(rsqrt)
COPYLIFT_HALF(sin)
COPYLIFT_HALF(sqrt)
COPYLIFT_HALF(trunc)
#undef COPYLIFT_HALF

COPYLIFT_DEFINE _Float16 __ocml_fma_f16(_Float16 a, _Float16 b, _Float16 c)
{
    return _Float16(double(a) * double(b) + double(c));
}
COPYLIFT_DEFINE __2f16 __ocml_fma_2f16(__2f16 a, __2f16 b, __2f16 c)
{
    return __2f16{__ocml_fma_f16(a.x, b.x, c.x), __ocml_fma_f16(a.y, b.y, c.y)};
}
COPYLIFT_DEFINE _Float16 __ocml_fmax_f16(_Float16 a, _Float16 b)
{
    return _Float16(__ocml_fmax_f32(a, b));
}
COPYLIFT_DEFINE _Float16 __ocml_fmin_f16(_Float16 a, _Float16 b)
{
    return _Float16(__ocml_fmin_f32(a, b));
}
COPYLIFT_DEFINE int __ocml_isnan_f16(_Float16 x)
{
    return __builtin_isnan(float(x));
}
COPYLIFT_DEFINE int __ocml_isinf_f16(_Float16 x)
{
    return __builtin_isinf(float(x));
}
COPYLIFT_DEFINE float __ockl_fdot2(__2f16 a, __2f16 b, float sum, bool clamps)
{
    sum += float(a.x) * float(b.x) + float(a.y) * float(b.y);
    return clamps ? __ocml_fmin_f32(__ocml_fmax_f32(sum, 0), 1) : sum;
}

#undef COPYLIFT_DEFINE

#else

// ---- The part of the stand-in runtime that depends on HIP's structs and enumerations, which change with its version
// ----

extern "C" {

int __copylift_memory_type(const void *pointer);
hipError_t __copylift_kernel_limits(const void *kernel, size_t *static_shared, int *dynamic_shared, int *threads);
const char *__copylift_describe_device(int *version, int *lanes, int *shared_bytes, int *threads_per_sm);

__attribute__((weak)) hipError_t hipGetDeviceProperties(hipDeviceProp_t *p, int device)
{
    *p = hipDeviceProp_t();
    int version, shared_bytes;
    size_t free_bytes;
    __builtin_strcpy(p->name, "copylift verify");
    __builtin_strcpy(p->gcnArchName, __copylift_describe_device(&version, &p->warpSize, &shared_bytes,
                                                                &p->maxThreadsPerMultiProcessor));
    (void)hipMemGetInfo(&free_bytes, &p->totalGlobalMem);
    for (int i = 0; i < 3; i++) {
        p->maxThreadsDim[i] = 1024;
        p->maxGridSize[i] = __INT_MAX__;
    }
    p->major = (version >> 12) * 10 + (version >> 8 & 15);
    p->minor = version >> 4 & 15;
    p->multiProcessorCount = 4; // few, so that grids sized by them stay small
    p->maxThreadsPerBlock = 1024;
    p->sharedMemPerBlock = p->maxSharedMemoryPerMultiProcessor = shared_bytes;
    p->regsPerBlock = 65536;
    p->totalConstMem = p->memPitch = __INT_MAX__;
    p->textureAlignment = 256;
    p->l2CacheSize = 4 << 20;
    p->memoryBusWidth = 384;
    p->clockRate = p->memoryClockRate = p->clockInstructionRate = 1000000;
    p->canMapHostMemory = p->concurrentKernels = p->managedMemory = p->concurrentManagedAccess = 1;
    return hipSetDevice(device);
}

__attribute__((weak)) hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device)
{
    hipDeviceProp_t p;
    const hipError_t error = hipGetDeviceProperties(&p, device);
#define COPYLIFT_ATTRIBUTE(name, member)                                                                               \
    if (attribute == hipDeviceAttribute##name)                                                                         \
    *value = int(p.member)
    *value = 0;
    COPYLIFT_ATTRIBUTE(WarpSize, warpSize);
    COPYLIFT_ATTRIBUTE(MaxThreadsPerBlock, maxThreadsPerBlock);
    COPYLIFT_ATTRIBUTE(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor);
    COPYLIFT_ATTRIBUTE(MaxBlockDimX, maxThreadsDim[0]);
    COPYLIFT_ATTRIBUTE(MaxBlockDimY, maxThreadsDim[1]);
    COPYLIFT_ATTRIBUTE(MaxBlockDimZ, maxThreadsDim[2]);
    COPYLIFT_ATTRIBUTE(MaxGridDimX, maxGridSize[0]);
    COPYLIFT_ATTRIBUTE(MaxGridDimY, maxGridSize[1]);
    COPYLIFT_ATTRIBUTE(MaxGridDimZ, maxGridSize[2]);
    COPYLIFT_ATTRIBUTE(MaxSharedMemoryPerBlock, sharedMemPerBlock);
    COPYLIFT_ATTRIBUTE(MaxSharedMemoryPerMultiprocessor, maxSharedMemoryPerMultiProcessor);
    COPYLIFT_ATTRIBUTE(MaxRegistersPerBlock, regsPerBlock);
    COPYLIFT_ATTRIBUTE(MultiprocessorCount, multiProcessorCount);
    COPYLIFT_ATTRIBUTE(ComputeCapabilityMajor, major);
    COPYLIFT_ATTRIBUTE(ComputeCapabilityMinor, minor);
    COPYLIFT_ATTRIBUTE(TotalConstantMemory, totalConstMem);
    COPYLIFT_ATTRIBUTE(L2CacheSize, l2CacheSize);
    COPYLIFT_ATTRIBUTE(ClockRate, clockRate);
    COPYLIFT_ATTRIBUTE(MemoryClockRate, memoryClockRate);
    COPYLIFT_ATTRIBUTE(MemoryBusWidth, memoryBusWidth);
    COPYLIFT_ATTRIBUTE(CanMapHostMemory, canMapHostMemory);
    COPYLIFT_ATTRIBUTE(ConcurrentKernels, concurrentKernels);
    COPYLIFT_ATTRIBUTE(ManagedMemory, managedMemory);
    COPYLIFT_ATTRIBUTE(ConcurrentManagedAccess, concurrentManagedAccess);
#undef COPYLIFT_ATTRIBUTE
    return error;
}

__attribute__((weak)) hipError_t hipFuncGetAttributes(hipFuncAttributes *a, const void *kernel)
{
    *a = hipFuncAttributes();
    a->numRegs = 32;
    return __copylift_kernel_limits(kernel, &a->sharedSizeBytes, &a->maxDynamicSharedSizeBytes, &a->maxThreadsPerBlock);
}

__attribute__((weak)) hipError_t hipPointerGetAttributes(hipPointerAttribute_t *a, const void *pointer)
{
    enum { unregistered, host, device, managed };
    const int kind = __copylift_memory_type(pointer);
    *a = hipPointerAttribute_t();
#if HIP_VERSION_MAJOR < 6
    a->memoryType = kind == host ? hipMemoryTypeHost : hipMemoryTypeDevice;
#else
    a->type = kind == host ? hipMemoryTypeHost : hipMemoryTypeDevice;
#endif
    a->isManaged = kind == managed;
    a->devicePointer = const_cast<void *>(pointer);
    a->hostPointer = kind == device ? 0 : a->devicePointer;
    return kind == unregistered ? hipErrorInvalidValue : hipSuccess;
}

__attribute__((weak)) hipError_t hipRuntimeGetVersion(int *version)
{
    *version = HIP_VERSION;
    return hipSuccess;
}

__attribute__((weak)) hipError_t hipDriverGetVersion(int *version)
{
    return hipRuntimeGetVersion(version);
}

__attribute__((weak)) hipError_t hipInit(unsigned)
{
    return hipSuccess;
}
}

#endif
