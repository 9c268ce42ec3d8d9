// Values that wait in registers become asynchronous copies: in double buffers, and where the compute also uses them.
// RUN: --layout keep
// EXECUTES: through_arrays async_4
#include "harness.h"
#include <copylift/async.h>

constexpr int LOADS = 2;

static __global__ void through_arrays(const float *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<LOADS == 2>::is_open;
    const bool lifted = proved && copylift::block_is(32);
    __shared__ float s[2][LOADS][32];
    const int t = threadIdx.x;
    for (int i = 0; i < LOADS; i++)
        s[0][i][t] = 1;
    __syncthreads();
    float sum = 0, next[LOADS];
    int buffer = 0;
    for (int k = 0; k < n; k += 32 * LOADS) {
        if (k + 7 < n)
            for (int i = 0; i < LOADS; i++)
                { if (lifted) copylift::copy_async(s[1 - buffer][i][t], &in[k + 32 * i + t], k + 32 * i + t < n, 0.0f);
                else next[i] = k + 32 * i + t < n ? in[k + 32 * i + t] : 0.0f; }
        sum = 2 * sum + s[buffer][0][31 - t] * s[buffer][1][t ^ 1];
        if (k + 7 < n)
            for (int j = 0; j < LOADS; j++)
                // CHECK: :[[@LINE+1]]:17: remark: {{.*}} 2 stages [async-element]
                { if (!lifted) s[1 - buffer][j][t] = next[j]; }
        copylift::wait_all();
        __syncthreads();
        buffer = 1 - buffer;
    }
    out[t] = sum;
}

static __global__ void through_variable(const int *in, int *out, int n)
{
    __shared__ int s[2][32];
    s[0][threadIdx.x] = 3;
    __syncthreads();
    int sum = 0;
    for (int k = 1; k < n; k++) {
        copylift::copy_async(s[k & 1][threadIdx.x], in[k * 32 + threadIdx.x]);
        sum = 2 * sum + s[(k - 1) & 1][31 - threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-element]
        copylift::wait_all();
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The compute still reads the thread's own slot of the buffer that is about to be filled.
static __global__ void slot_in_use(const int *in, int *out, int n)
{
    __shared__ int s[2][32];
    s[0][threadIdx.x] = s[1][threadIdx.x] = 3;
    __syncthreads();
    int sum = 0;
    for (int k = 1; k < n; k++) {
        const int next = in[k * 32 + threadIdx.x];
        sum = 2 * sum + s[(k - 1) & 1][31 - threadIdx.x] - s[k & 1][threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: left alone: {{.*}} [prefetched-by-hand]
        s[k & 1][threadIdx.x] = next;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void read_back(const int *a, const int *b, int *out, int n)
{
    __shared__ __align__(16) int as_stages[3][32], bs_stages[3][32];
    int sum = 0, own = -1;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
            const int slot = 31 - threadIdx.x;
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(as[slot], a[k * 32 + threadIdx.x]);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(bs[threadIdx.x], b[k * 32 + threadIdx.x]);
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
        own = as[int(31 - threadIdx.x)];
        const int other = bs[threadIdx.x];
        sum = 2 * sum + (as[threadIdx.x] < own) + bs[threadIdx.x ^ 1] * other;
    }
    out[threadIdx.x] = sum + own;
}

// The next address needs the value, which a prefetch by DMA would not have.
static __global__ void chases(const int *in, int *out, int n)
{
    __shared__ int s[32];
    int sum = 0, own = 0, at = threadIdx.x;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in;
    auto own_ahead = own;
    auto at_ahead = at;
    auto load_ahead = [&](int k) {
        auto &own = own_ahead;
        auto &at = at_ahead;
        if (k < n) {
            (void)(own = next_in.load(in[at]));
            at = own;
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = own = next_in.take(in[at]);
        __syncthreads();
        load_ahead(k + 1);
        sum = 2 * sum + s[31 - threadIdx.x];
        at = own;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Only a block that loses no thread can hand its 2-byte elements to others.
static __global__ void early_return(const short *in, int *out, int width, int rows)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::all_below(copylift::as_signed(copylift::range(blockIdx.x) * 64 + copylift::indices_below(blockDim.x)), width);
    __shared__ __align__(16) short s_stages[2][64];
    const int x = blockIdx.x * 64 + threadIdx.x;
    if (x >= width)
        return;
    int sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int row) {
        if (row < rows) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!(lifted && copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&s[0],
                        [&](int, unsigned c) { return &in[row * 256 + int(blockIdx.x * 64 + c)]; })))) {
                s[threadIdx.x] = in[row * 256 + x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int row = 0; row < rows; row++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(row + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[threadIdx.x / 2];
    }
    out[x] = sum;
}

int main()
{
    for (int n : {0, 70, 300})
        through_arrays<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
    for (int n : {0, 6}) {
        through_variable<<<1, 32>>>(numbers<int>(32 * n), numbers<int>(32), n);
        slot_in_use<<<1, 32>>>(numbers<int>(32 * n), numbers<int>(32), n);
        read_back<<<1, 32>>>(numbers<int>(32 * n), numbers<int>(32 * n), numbers<int>(32), n);
        chases<<<1, 32>>>(numbers<int>(64), numbers<int>(32), n);
    }
    for (int width : {3, 128, 191})
        early_return<<<(width + 63) / 64, 64>>>(numbers<short>(768 + width), numbers<int>(width), width, 4);
    return finish();
}
