// AMD's copies and waits under short names. The host pass only has to parse them.
#include <hip/hip_runtime.h>

#ifdef BROKEN
constexpr bool broken = true;
#else
constexpr bool broken = false;
#endif

#define GLOBAL(T, p) ((__attribute__((address_space(1))) T *)(p))
#define LDS(T, p) ((__attribute__((address_space(3))) T *)(p))
#define LDS_ADDRESS(p) ((unsigned)(size_t)LDS(void, p))
typedef int int2v __attribute__((ext_vector_type(2)));
typedef int int4v __attribute__((ext_vector_type(4)));
typedef int int8v __attribute__((ext_vector_type(8)));

#ifdef __GFX9__
#define DMA(to, from, size) __builtin_amdgcn_global_load_lds(GLOBAL(void, from), LDS(void, to), size, 0, 0)
#define BUFFER_DMA(to, base, bytes, offset, scalar_offset, size) \
    __builtin_amdgcn_raw_ptr_buffer_load_lds(__builtin_amdgcn_make_buffer_rsrc(base, 0, bytes, 0x20000), LDS(void, to), size, offset, scalar_offset, 0, 0)
#define WAIT(n) __builtin_amdgcn_s_waitcnt(0x0F70 + ((n) & 15) + ((n) >> 4 << 14))
#define WAIT_FOR_LDS() __builtin_amdgcn_s_waitcnt(0xC07F)
#else
#define DMA(...) (void)0
#define BUFFER_DMA(...) (void)0
#define WAIT(n) (void)0
#define WAIT_FOR_LDS() (void)0
#endif

#ifdef __gfx1250__
#define ASYNC_LOAD(bits, T, to, from) __builtin_amdgcn_global_load_async_to_lds_b##bits(GLOBAL(T, from), LDS(T, to), 0, 0)
#define ASYNC_STORE(bits, T, to, from) __builtin_amdgcn_global_store_async_from_lds_b##bits(GLOBAL(T, to), LDS(T, from), 0, 0)
#define WAIT_ASYNC(n) __builtin_amdgcn_s_wait_asynccnt(n)
#define TENSOR(op, d) __builtin_amdgcn_tensor_##op((d).g0, (d).g1, (d).g2, (d).g3, 0)
#define TENSOR_2D(op, d) __builtin_amdgcn_tensor_##op##_d2((d).g0, (d).g1, 0)
#define WAIT_TENSOR(n) __builtin_amdgcn_s_wait_tensorcnt(n)
#else
#define ASYNC_LOAD(...) (void)0
#define ASYNC_STORE(...) (void)0
#define WAIT_ASYNC(n) (void)0
#define TENSOR(op, d) (void)0
#define TENSOR_2D(op, d) (void)0
#define WAIT_TENSOR(n) (void)0
#endif

struct Shape {
    int tile[5], left[5], stride[5]; // innermost first; stride[0] is not used
    int pad_interval, pad;           // in dwords
};

struct Descriptor {
    int4v g0;
    int8v g1;
    int4v g2, g3;
};

template <class T> __device__ Descriptor describe(const T *global, const T *shared, Shape s)
{
    const size_t address = (size_t)global;
    const unsigned *left = (const unsigned *)s.left;
    unsigned flags = __builtin_ctz(sizeof(T)) << 16;
    if (s.pad)
        flags |= 1u << 20 | (__builtin_ctz(s.pad_interval) - 1u) << 22 | (s.pad - 1u) << 25;
    return {{1, (int)LDS_ADDRESS(shared), (int)address, (int)(address >> 32 | 2u << 30)},
            {(int)flags, (int)(left[0] << 16), (int)(left[0] >> 16 | left[1] << 16), (int)(left[1] >> 16 | s.tile[0] << 16),
             s.tile[1] | s.tile[2] << 16, s.stride[1], s.stride[2] << 16, s.stride[2] >> 16},
            {s.left[2], s.left[3], s.stride[3], s.tile[3] << 16},
            {s.stride[4], (int)(left[4] << 16), (int)(left[4] >> 16 | s.tile[4] << 16), 0}};
}

inline int *counting(int count)
{
    int *numbers;
    hipMallocManaged(&numbers, count * sizeof(int));
    for (int i = 0; i < count; i++)
        numbers[i] = 0x01010101 * (i % 100 + 1) + i;
    return numbers;
}
