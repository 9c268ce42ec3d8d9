// An instantiation that is left alone costs the others nothing.
#include <cuda_pipeline.h>

template <bool ByHand> __device__ void fetch(float &to, const float &from)
{
    if constexpr (ByHand) {
        __pipeline_memcpy_async(&to, &from, 4);
        __pipeline_commit();
        __pipeline_wait_prior(0);
    }
}

// CHECK-DAG: :[[@LINE+1]]:40: remark: {{.*}} [already-async]
template <bool ByHand> __global__ void sum(const float *__restrict__ in, int n, float *out)
{
    __shared__ float line[64], extra[64];
    const int t = threadIdx.x;
    float total = 0;
    extra[t] = 0;
    fetch<ByHand>(extra[t], in[t]);
    for (int k = 0; k < n; k += 64) {
        // CHECK-DAG: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[t] = in[k + t];
        __syncthreads();
        total += line[63 - t] + extra[63 - t];
        __syncthreads();
    }
    out[t] = total;
}

int main()
{
    float *in, *out;
    cudaMallocManaged(&in, 320 * sizeof(float));
    cudaMallocManaged(&out, 128 * sizeof(float));
    for (int i = 0; i < 320; i++)
        in[i] = i % 7;
    sum<false><<<1, 64>>>(in, 320, out);
    sum<true><<<1, 64>>>(in, 320, out + 64);
    return cudaDeviceSynchronize();
}
