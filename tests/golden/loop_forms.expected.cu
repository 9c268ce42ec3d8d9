// Tile loops that do not end by a plain test at their top. No array is longer than what the original reads.
// RUN:
#include "harness.h"
#include <copylift/async.h>

static __global__ void counts_down(const float *a, float *out, int n)
{
    __shared__ __align__(16) float s_stages[3][32];
    float sum = 0;
    copylift::pipeline<3> pipe;
    auto n_ahead = n;
    bool has_ended = false;
    auto prefetch = [&] {
        auto &n = n_ahead;
        if (!has_ended) {
            has_ended = true;
            while (n--) {
                auto &s = s_stages[pipe.current_stage()];
                // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[32 * n + c]; }))) {
                    s[threadIdx.x] = a[32 * n + threadIdx.x];
                }
                has_ended = false;
                break;
            }
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    while (n--) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[31 - threadIdx.x];
    }
    out[threadIdx.x] = sum + n;
}

static __global__ void tests_last(const float *a, float *out, int n)
{
    __shared__ __align__(16) float s_stages[3][32];
    float sum = 0;
    int k = 0;
    copylift::pipeline<3> pipe;
    auto k_ahead = k;
    bool has_ended = false;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (!has_ended) {
            has_ended = true;
            do {
                auto &s = s_stages[pipe.current_stage()];
                // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[k + c]; }))) {
                    s[threadIdx.x] = a[k + threadIdx.x];
                }
                k += 32;
                has_ended = !(k < n);
            } while (false);
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    do {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[31 - threadIdx.x];
        k += 32;
    } while (k < n);
    out[threadIdx.x] = sum + k;
}

static __global__ void breaks(const float *a, const int *pages, float *out, int n)
{
    __shared__ __align__(16) float s_stages[3][32];
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    bool has_ended = false;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (!has_ended) {
            has_ended = true;
            while (true) {
                auto &s = s_stages[pipe.current_stage()];
                const int page = pages[k];
                if (page < 0)
                    break;
                // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[32 * page + c]; }))) {
                    s[threadIdx.x] = a[32 * page + threadIdx.x];
                }
                if (k + 1 == n)
                    break;
                k++;
                has_ended = false;
                break;
            }
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0;; k++) {
        const int page = pages[k];
        if (page < 0)
            break;
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[31 - threadIdx.x];
        if (k + 1 == n)
            break;
    }
    out[threadIdx.x] = sum;
}

static __global__ void breaks_on_a_result(const float *a, float *out, int n)
{
    __shared__ float s[32];
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [break-not-ahead]
        s[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        if (s[0] >= 0)
            break;
        __syncthreads();
    }
    out[threadIdx.x] = s[31 - threadIdx.x];
}

static __global__ void breaks_before_the_barrier(const float *a, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    int k_ahead = 0;
    bool has_ended = false;
    auto load_ahead = [&] {
        auto &k = k_ahead;
        if (!has_ended) {
            has_ended = true;
            while (true) {
                next_a.load(a[k + threadIdx.x]);
                if (k == n)
                    break;
                k += 32;
                has_ended = false;
                break;
            }
        }
    };
    load_ahead();
    for (int k = 0;; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: {{.*}} [loop-form]
        s[threadIdx.x] = next_a.take(a[k + threadIdx.x]);
        if (k == n)
            break;
        __syncthreads();
        load_ahead();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void two_ifs(const float *a, float *out, int n)
{
    __shared__ __align__(16) float s_stages[3][32];
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[k + c]; })
                        .only_where([&](int, unsigned c) { return k + c < n; }))) {
                if (k + threadIdx.x < n)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
                    s[threadIdx.x] = a[k + threadIdx.x];
            }
            if (k + threadIdx.x >= n)
                s[threadIdx.x] = 0;
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

int *pages(std::vector<int> list)
{
    int *device = nullptr;
    cudaMalloc(&device, list.size() * sizeof(int));
    cudaMemcpy(device, list.data(), list.size() * sizeof(int), cudaMemcpyHostToDevice);
    return device;
}

int main()
{
    for (int n : {0, 1, 5}) {
        counts_down<<<1, 32>>>(numbers<float>(32 * n), numbers<float>(32), n);
        tests_last<<<1, 32>>>(numbers<float>(n ? 32 * n : 32), numbers<float>(32), 32 * n);
        two_ifs<<<1, 32>>>(numbers<float>(25 * n), numbers<float>(32), 25 * n);
    }
    breaks<<<1, 32>>>(numbers<float>(96), pages({2, 0, 1, -1}), numbers<float>(32), 9);
    breaks<<<1, 32>>>(numbers<float>(96), pages({2, 0, 1}), numbers<float>(32), 3);
    breaks<<<1, 32>>>(nullptr, pages({-1}), numbers<float>(32), 3);
    breaks_on_a_result<<<1, 32>>>(numbers<float>(32), numbers<float>(32), 128);
    breaks_before_the_barrier<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 64);
    return finish();
}
