// Each of AMD's copies beside the plain code that it must equal. -DCOPIES selects the copies.
#include "amd.h"

#if defined(COPIES) && defined(__HIP_DEVICE_COMPILE__)
#define EITHER(plain, copy) copy
#else
#define EITHER(plain, copy) plain
#endif

// Blocks have 100 threads, so the last wave is partial.
#define START(T) \
    __shared__ __attribute__((aligned(16))) T s[512]; \
    const int t = threadIdx.y * 10 + threadIdx.x, first = t & ~63; \
    for (int i = t; i < 512; i += 100) s[i] = T(-1); \
    __syncthreads()
#define FINISH \
    WAIT(0); WAIT_ASYNC(0); WAIT_TENSOR(0); \
    __syncthreads(); \
    for (int i = t; i < 512; i += 100) out[i] = int(s[i] ^ (long long)s[i] >> 32)

#if defined(__gfx90a__)
#define LOAD_DWORD "global_load_dword %0, off lds"
#else
#define LOAD_DWORD "global_load_lds_dword %0, off"
#endif

enum { DWORD, GENERIC_WITH_OFFSET, BYTE, SHORT, BUFFER, SPELLED, SPELLED_M0, SPELLED_BUFFER, TWELVE, SIXTEEN, SPELLED_SIXTEEN, WIDE_BUFFER };

template <int form> __global__ void direct(int *in, int *out)
{
    START(int);
#ifdef __GFX9__
    const int from = t * 7 % 100;
    const int4v resource = {(int)(size_t)in, (int)((size_t)in >> 32), 202, 0x20000};
    const unsigned m0 = __builtin_amdgcn_readfirstlane(LDS_ADDRESS(&s[first]));
    if (t % 5 != 0) {
        if constexpr (form == DWORD)
            EITHER(s[t] = in[from], DMA(&s[first], &in[from], 4));
        if constexpr (form == GENERIC_WITH_OFFSET)
            EITHER(s[t + 2] = in[from + 2], __builtin_amdgcn_load_to_lds(&in[from], LDS(void, &s[first]), 4, 8, 0));
        if constexpr (form == BYTE)
            EITHER(s[t] = ((unsigned char *)in)[from], DMA(&s[first], (char *)in + from, 1));
        if constexpr (form == SHORT)
            EITHER(s[t] = ((unsigned short *)in)[from], DMA(&s[first], (short *)in + from, 2));
        if constexpr (form == BUFFER)
            EITHER(s[t] = from < 50 ? in[from + 4] : 0, BUFFER_DMA(&s[first], in, 202, from * 4, 16, 4));
        if constexpr (form == SPELLED)
            EITHER(s[t] = in[from], asm volatile("s_nop 0\n\t" LOAD_DWORD ::"v"(&in[from]), "{m0}"(m0) : "memory"));
        if constexpr (form == SPELLED_M0)
            EITHER(s[t] = in[from], asm volatile("s_mov_b32 m0, %1\n s_nop 0\n" LOAD_DWORD "\n s_waitcnt vmcnt(%2) lgkmcnt(0) ; done" ::"v"(&in[from]), "s"(m0), "n"(0)));
        if constexpr (form == SPELLED_BUFFER)
            EITHER(s[t] = from < 50 ? in[from] : 0, asm volatile("s_nop 4\n\tbuffer_load_dword %0, %1, 0 offen lds" ::"v"(from * 4), "s"(resource), "{m0}"(m0)));
#ifdef __gfx950__
        if constexpr (form == TWELVE)
            EITHER(__builtin_memcpy(&s[4 * t], &in[3 * from], 12), DMA(&s[4 * first], &in[3 * from], 12));
        if constexpr (form == SIXTEEN)
            EITHER(__builtin_memcpy(&s[4 * t], &in[4 * from], 16), DMA(&s[4 * first], &in[4 * from], 16));
        if constexpr (form == SPELLED_SIXTEEN)
            EITHER(__builtin_memcpy(&s[4 * t], &in[4 * from], 16), asm volatile("s_nop 0\n\tglobal_load_lds_dwordx4 %0, off" ::"v"(&in[4 * from]), "{m0}"(m0 + 12 * first)));
        if constexpr (form == WIDE_BUFFER)
            EITHER(for (int i = 0; i < 4; i++) s[4 * t + i] = 4 * t + i < 50 ? in[4 * t + i] : 0, BUFFER_DMA(&s[4 * first], in, 202, 16 * t, 0, 16));
#endif
    }
#endif
    FINISH;
}

#define BY_LANE(bits, T) \
    __global__ void by_lane_##bits(int *in, int *out) \
    { \
        START(int); \
        T *own = (T *)s + t * 7 % 100; \
        if (t % 5) EITHER(*own = ((T *)in)[t], ASYNC_LOAD(bits, T, own, (T *)in + t)); \
        FINISH; \
        if (t % 3) EITHER(((T *)(out + 512))[t] = ((T *)s)[t], ASYNC_STORE(bits, T, (T *)(out + 512) + t, (T *)s + t)); \
        WAIT_ASYNC(0); \
    }
BY_LANE(8, char)
BY_LANE(32, int)
BY_LANE(64, int2v)
BY_LANE(128, int4v)

template <class T, class Visit> __device__ void for_each_element(Shape shape, Visit visit)
{
    int count = 1;
    for (int d = 0; d < 5 && shape.tile[d]; d++)
        count *= shape.tile[d];
    for (int i = threadIdx.y * 10 + threadIdx.x; i < count; i += 100) {
        int offset = 0;
        bool inside = true;
        for (int d = 0, rest = i; d < 5 && shape.tile[d]; rest /= shape.tile[d++]) {
            inside &= rest % shape.tile[d] < shape.left[d];
            offset += rest % shape.tile[d] * (d ? shape.stride[d] : 1);
        }
        visit(i + (shape.pad ? i * sizeof(T) / (4 * shape.pad_interval) * (4 * shape.pad) / sizeof(T) : 0), offset, inside);
    }
}

template <class T> __global__ void tensor(T *in, int *out, Shape shape)
{
    START(T);
    const bool issues = __builtin_amdgcn_readfirstlane(t / 32) == 3;
    T *back = (T *)(out + 512);
    EITHER(for_each_element<T>(shape, [&](int at, int offset, bool inside) { s[at] = inside ? in[offset] : 0; }),
           if (issues && shape.tile[2]) TENSOR(load_to_lds, describe(in, s, shape)); else if (issues) TENSOR_2D(load_to_lds, describe(in, s, shape)));
    FINISH;
    shape.pad = 0;
    EITHER(for_each_element<T>(shape, [&](int at, int offset, bool inside) { if (inside) back[offset] = s[at]; }),
           if (issues && shape.tile[2]) TENSOR(store_from_lds, describe(back, s, shape)); else if (issues) TENSOR_2D(store_from_lds, describe(back, s, shape)));
    WAIT_TENSOR(0);
}

int main()
{
    hipDeviceProp_t device;
    hipGetDeviceProperties(&device, 0);
    int *in = counting(80000), *out = counting(80512);
    const dim3 block(10, 10);
    if (device.warpSize == 64) {
        for (auto kernel : {direct<0>, direct<1>, direct<2>, direct<3>, direct<4>, direct<5>, direct<6>, direct<7>, direct<8>, direct<9>, direct<10>, direct<11>})
            kernel<<<1, block>>>(in, out);
        return hipGetLastError();
    }
    for (auto kernel : {by_lane_8, by_lane_32, by_lane_64, by_lane_128})
        kernel<<<1, block>>>(in, out);
    tensor<<<1, block>>>((char *)in + 1, out, Shape{{301}, {70000}});
    tensor<<<1, block>>>(in, out, Shape{{16, 9}, {13, 7}, {0, 21}, 16, 3});
    tensor<<<1, block>>>((short *)in, out, Shape{{24, 5}, {100, 70000}, {0, 101}, 8, 2});
    tensor<<<1, block>>>(in, out, Shape{{16, 9}, {0, 7}, {0, 21}});
    tensor<<<1, block>>>((short *)in, out, Shape{{5, 4, 3}, {4, 9, 2}, {0, 7, 70001}});
    tensor<<<1, block>>>((long long *)in, out, Shape{{5, 4, 3, 2}, {5, 3, 9, 1}, {0, 7, 31, 120}});
    tensor<<<1, block>>>(in, out, Shape{{4, 2, 3, 3, 5}, {3, 2, 2, 2, 4}, {0, 7, 15, 50, 210}, 32, 4});
    return hipGetLastError();
}
