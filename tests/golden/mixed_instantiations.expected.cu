// An instantiation that is left alone costs the others nothing.
#include <cuda_pipeline.h>
#include <copylift/async.h>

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
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = ByHand == 0;
    constexpr int stages = proved ? 2 : 1;
    __shared__ __align__(16) float line_stages[stages][64], extra[64];
    const int t = threadIdx.x;
    float total = 0;
    extra[t] = 0;
    fetch<ByHand>(extra[t], in[t]);
    __syncthreads();
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK-DAG: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!(proved && copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&line[0], [&](int, int c) { return &in[k + c]; })))) {
                line[t] = in[k + t];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 64) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto &line = line_stages[pipe.current_stage()];
        total += line[63 - t] + extra[63 - t];
        if (!proved) __syncthreads();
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
