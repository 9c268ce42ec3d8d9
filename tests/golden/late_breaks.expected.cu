// Loops with atomics to another array, and breaks that the compute decides.
// RUN:

#include <copylift/async.h>
__global__ void counts(const int *__restrict__ in, int *__restrict__ bins, int n)
{
    __shared__ __align__(16) int s_stages[2][128];
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int b) {
        if (b < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}}2 stages
            if (!copylift::try_load_tiles<128>(
                    copylift::make_tile<1, 128>(&s[0], [&](int, unsigned c) { return &in[b + c]; }))) {
                s[threadIdx.x] = in[b + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int b = 0; b < n; b += 128) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(b + 128);
        auto &s = s_stages[pipe.current_stage()];
        atomicAdd(&bins[s[127 - threadIdx.x] & 15], 1);
    }
}

// The old value could tell the block that another has written the source.
__global__ void learns(const int *__restrict__ in, int *__restrict__ bins, int n)
{
    __shared__ int s[128];
    int sum = 0;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in;
    auto load_ahead = [&](int b) {
        if (b < n) {
            next_in.load(in[b + threadIdx.x]);
        }
    };
    load_ahead(0);
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}[loop-synchronises]
        s[threadIdx.x] = next_in.take(in[b + threadIdx.x]);
        __syncthreads();
        load_ahead(b + 128);
        sum += atomicAdd(&bins[threadIdx.x], s[127 - threadIdx.x]);
        __syncthreads();
    }
    bins[128 + threadIdx.x] = sum;
}

__global__ void unpromised(const int *__restrict__ in, int *__restrict__ out, int n)
{
    __shared__ int s[128];
    int rounds = 0;
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}[break-not-ahead]
        s[threadIdx.x] = in[b + threadIdx.x];
        __syncthreads();
        rounds += 1 + (s[127 - threadIdx.x] & 1);
        if (__syncthreads_and(rounds > 2))
            break;
    }
    out[threadIdx.x] = rounds;
}

// The first break bounds the addresses, so the prefetch keeps it. The next pass starts with a tile still in flight.
__global__ void promised(const int *__restrict__ in, int *__restrict__ out, int n)
{
    __shared__ __align__(16) int s_stages[2][128];
    int sum = 0;
    for (int pass = 1; pass < 7; pass += 2) {
        int rounds = 0;
        copylift::wait_all();
        __syncthreads();
        copylift::pipeline<2> pipe;
        int b_ahead = 0;
        bool has_ended = false;
        auto prefetch = [&] {
            auto &b = b_ahead;
            if (!has_ended) {
                has_ended = true;
                while (true) {
                    auto &s = s_stages[pipe.current_stage()];
                    if (b >= n)
                        break;
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}}2 stages
                    if (!copylift::try_load_tiles<128>(
                            copylift::make_tile<1, 128>(&s[0], [&](int, unsigned c) { return &in[b + c]; }))) {
                        s[threadIdx.x] = in[b + threadIdx.x];
                    }
                    b += 128;
                    has_ended = false;
                    break;
                }
            }
            pipe.commit_stage();
        };
        pipe.start_prefetch(prefetch);
        // copylift: in-bounds
        for (int b = 0;; b += 128) {
            if (b >= n)
                break;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch();
            auto &s = s_stages[pipe.current_stage()];
            sum += s[127 - threadIdx.x];
            rounds += 1 + (s[threadIdx.x ^ 1] & 1);
            if (__syncthreads_and(rounds > pass))
                break;
        }
    }
    out[threadIdx.x] = sum;
    copylift::wait_all();
}

int main()
{
    int *in, *out;
    cudaMallocManaged(&in, 512 * sizeof(int));
    cudaMallocManaged(&out, 256 * sizeof(int));
    for (int i = 0; i < 512; i++)
        in[i] = i * 7 % 23, out[i / 2] = 0;
    counts<<<1, 128>>>(in, out, 512);
    learns<<<1, 128>>>(in, out, 512);
    unpromised<<<1, 128>>>(in, out, 512);
    promised<<<1, 128>>>(in, out, 512);
    return cudaDeviceSynchronize();
}
