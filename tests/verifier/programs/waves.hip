// What HIP's device functions and runtime must give, on waves of either size. A failed assertion is a fault.
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>

#include <cassert>
#include <cstring>

typedef unsigned long long Mask;
constexpr int THREADS = 100;

// The lanes of the caller's wave for whose threads the test holds.
template <class Test> __device__ Mask lanes_where(Test test)
{
    Mask lanes = 0;
    for (int lane = 0, first = threadIdx.x / warpSize * warpSize; lane < warpSize && first + lane < THREADS; lane++)
        lanes |= Mask(test(first + lane)) << lane;
    return lanes;
}
#define ACTIVE_ARE(test) assert(__ballot(1) == lanes_where([&](int u) { return test; }))

__global__ void lanes_meet_again()
{
    const int t = threadIdx.x;
    ACTIVE_ARE(true);
    if (t % 7 == 0)
        return;
    if (t % 2) {
        ACTIVE_ARE(u % 7 && u % 2);
        assert(__builtin_amdgcn_readfirstlane(t) == t / warpSize * warpSize + __builtin_ctzll(__ballot(1)));
    } else if (t % 3) {
        ACTIVE_ARE(u % 7 && u % 2 == 0 && u % 3);
    }
    // Lanes that skip the rest of a trip must not run ahead into the next.
    for (int trip = 0; trip < t % 5; trip++) {
        ACTIVE_ARE(u % 7 && trip < u % 5);
        if ((t + trip) % 3 == 0)
            continue;
        for (int inner = 0; inner < t % 4; inner++)
            ACTIVE_ARE(u % 7 && trip < u % 5 && (u + trip) % 3 && inner < u % 4);
    }
    if (t % 2)
        goto written_later;
joined:
    ACTIVE_ARE(u % 7 != 0);
    return;
written_later:
    ACTIVE_ARE(u % 7 && u % 2);
    goto joined;
}

__global__ void exchanges(int lanes)
{
    __shared__ int s[128];
    const int t = threadIdx.x, lane = t % lanes, first = t - lane;
    assert(warpSize == lanes && __lane_id() == lane && __builtin_amdgcn_wavefrontsize() == lanes);
    assert(__shfl(t, 5) == first + 5 && __shfl_xor(double(t), lanes / 2) == (t ^ lanes / 2));
    assert(__shfl_up(t, 3, 16) == (t % 16 < 3 ? t : t - 3) && __shfl_down(t, 1) == (lane == lanes - 1 ? t : t + 1));
    assert(__any(lane == 9) && !__all(lane != 9) && __all(t < 128));
    assert(__builtin_amdgcn_readlane(t, 17) == first + 17);
    assert(__builtin_amdgcn_ds_permute((lane + 1) * 4, t) == first + (lane + lanes - 1) % lanes);
    assert(__builtin_amdgcn_ds_swizzle(t, 0x1F | 6 << 10) == (t ^ 6) && __builtin_amdgcn_ds_swizzle(t, 0x801B) == (t ^ 3));
    assert(__builtin_amdgcn_update_dpp(-1, t, 0x112, 15, 15, false) == (t % 16 < 2 ? -1 : t - 2));
    assert(__builtin_amdgcn_update_dpp(-1, t, 0x140, 15, 1, true) == (t % 16 < 4 ? t ^ 15 : -1));
    if (t % 2)
        assert(__builtin_amdgcn_ds_bpermute((lane ^ 1) * 4, t) == 0 && __ockl_activelane_u32() == lane / 2);
    s[t] = t;
    __builtin_amdgcn_wave_barrier();
    assert(s[t ^ 1] == (t ^ 1));
    assert(__syncthreads_count(t % 4 == 0) == 32 && __syncthreads_or(t == 77) && !__syncthreads_and(t != 77));
}

struct Parameters {
    char tag;
    double weights[9];
    int *total;
};
__constant__ float scale;
__device__ int arrivals;
__managed__ int managed;

__global__ void library(Parameters p, float2 x)
{
    HIP_DYNAMIC_SHARED(int, dynamic)
    __shared__ int fixed[10];
    assert(gridDim.x == 2 && gridDim.y == 3 && blockDim.x == 4 && blockDim.z == 5 && hipBlockDim_y == 1);
    assert(((const unsigned *)__builtin_amdgcn_dispatch_ptr())[7] == 64 && __builtin_amdgcn_groupstaticsize() == 40);
#ifdef __HIP_DEVICE_COMPILE__
    assert(__builtin_amdgcn_is_shared(fixed) && __builtin_amdgcn_is_shared(dynamic) && !__builtin_amdgcn_is_shared(p.total));
#endif
    assert(p.tag == 'p' && p.weights[threadIdx.x] == threadIdx.x && scale == 2);
    float sine, cosine;
    sincosf(x.x, &sine, &cosine);
    assert(fabsf(sine - 0.479426f) < 1e-5f && fabsf(cosine - 0.877583f) < 1e-5f && fabs(tanh(0.5) - 0.462117) < 1e-5);
    assert(rsqrtf(x.y) == 0.5f && powf(x.y, 1.5f) == 8 && fabsf(__expf(1) - 2.718282f) < 1e-5f && __mul24(-3, 5) == -15);
    const __half h = __float2half(x.y);
    assert(__half2float(__hfma(h, h, hsqrt(h))) == 18 && __high2float(__hmul2(__half2half2(h), __half2half2(h))) == 16);
    assert(__builtin_amdgcn_perm(0x44332211, 0x88776655, 0x0C0D0400) == 0x00FF1155 && __builtin_amdgcn_sbfe(0xF0, 4, 4) == -1);
    atomicAdd(p.total, 1);
    atomicMax(&managed, blockIdx.y);
    if (atomicAdd(&arrivals, 1) == 0)
        printf("%s %d %.1f %lld %c\n", "printed", -4, float(x.x), 1LL << 40, p.tag);
}

int main()
{
    int lanes = 0, total = 0, arrived = 0;
    hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0);
    printf("waves of %d\n", lanes);
    lanes_meet_again<<<1, THREADS>>>();
    void *arguments[] = {&lanes};
    assert(hipLaunchKernel((const void *)exchanges, 1, 128, arguments, 0, 0) == hipSuccess);

    hipStream_t stream;
    hipEvent_t event;
    hipStreamCreate(&stream), hipEventCreate(&event);
    Parameters p = {'p', {0, 1, 2, 3}};
    const float two = 2;
    hipMalloc(&p.total, sizeof(int));
    hipMemsetAsync(p.total, 0, sizeof(int), stream);
    hipMemcpyToSymbol(HIP_SYMBOL(scale), &two, sizeof two);
    hipLaunchKernelGGL(library, dim3(2, 3), dim3(4, 1, 5), 24, stream, p, make_float2(0.5f, 4));
    hipEventRecord(event, stream), hipEventSynchronize(event);
    hipMemcpy(&total, p.total, sizeof total, hipMemcpyDeviceToHost);
    hipMemcpyFromSymbol(&arrived, HIP_SYMBOL(arrivals), sizeof arrived);
    assert(total == 120 && arrived == 120 && managed == 2 && hipGetLastError() == hipSuccess);
    assert(!strcmp(hipGetErrorName(hipSetDevice(1)), "hipErrorInvalidDevice"));
}
