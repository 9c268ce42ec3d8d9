// Named barriers, mbarriers and flags: each used rightly, and then with its usual bug.
#include <cstdint>

#define N 64

__device__ void sync(int id, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory"); }
__device__ void arrive(int id, int threads) { asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory"); }

__global__ void one_role(const float *in, float *out)
{
    __shared__ float s[N];
    if (threadIdx.x < N) {
        s[threadIdx.x] = in[threadIdx.x];
        sync(1, N);
        out[threadIdx.x] = s[N - 1 - threadIdx.x];
    }
}

__global__ void counts_too_few(const float *in, float *out)
{
    __shared__ float s[N];
    if (threadIdx.x < N) {
        s[threadIdx.x] = in[threadIdx.x];
        sync(1, 32);
        out[threadIdx.x] = s[N - 1 - threadIdx.x]; // possible read-after-write
    }
}

__global__ void one_for_each_group(const float *in, float *out)
{
    __shared__ float s[2 * N];
    s[threadIdx.x] = in[threadIdx.x];
    sync(1 + threadIdx.x / N, N);
    out[threadIdx.x] = s[threadIdx.x ^ 32];
    out[2 * N + threadIdx.x] = s[threadIdx.x ^ N]; // possible read-after-write
}

__global__ void two_buffers(const float *in, float *out, int n)
{
    enum { FULL = 1, EMPTY = 3 };
    __shared__ float s[2][N];
    if (threadIdx.x < N) {
        for (int k = 0; k < n; k++) {
            sync(FULL + k % 2, 2 * N);
            out[k * N + threadIdx.x] = s[k % 2][N - 1 - threadIdx.x];
            arrive(EMPTY + k % 2, 2 * N);
        }
    } else {
        for (int k = 0; k < n; k++) {
            if (k >= 2)
                sync(EMPTY + k % 2, 2 * N);
            s[k % 2][threadIdx.x - N] = in[k * N + threadIdx.x];
            arrive(FULL + k % 2, 2 * N);
        }
    }
}

__global__ void released_too_early(const float *in, float *out, int n)
{
    __shared__ float s[N];
    for (int k = 0; k < n; k++) {
        if (threadIdx.x >= N) {
            if (k >= 1)
                sync(2, 2 * N);
            s[threadIdx.x - N] = in[k * N + threadIdx.x]; // possible write-after-read
            arrive(1, 2 * N);
        } else {
            sync(1, 2 * N);
            arrive(2, 2 * N);
            out[k * N + threadIdx.x] = s[threadIdx.x];
        }
    }
}

__global__ void fenced_flag(const float *in, float *out)
{
    __shared__ float s[32];
    __shared__ volatile int flag;
    if (threadIdx.x == 0)
        flag = 0;
    __syncthreads();
    if (threadIdx.x >= 32) {
        while (!flag) {
        }
        __threadfence_block();
        out[threadIdx.x] = s[threadIdx.x % 32];
    } else {
        s[threadIdx.x] = in[threadIdx.x];
        __threadfence_block();
        __syncwarp();
        if (threadIdx.x == 0)
            flag = 1;
    }
}

__global__ void flag_speaks_for_one_lane(const float *in, float *out)
{
    __shared__ float s[32];
    __shared__ volatile int flag;
    if (threadIdx.x == 0)
        flag = 0;
    __syncthreads();
    if (threadIdx.x < 32) {
        s[threadIdx.x] = in[threadIdx.x];
        __threadfence_block();
        if (threadIdx.x == 0)
            flag = 1;
    } else {
        while (!flag) {
        }
        __threadfence_block();
        out[threadIdx.x] = s[threadIdx.x % 32]; // possible read-after-write
    }
}

__device__ unsigned address(const void *p) { return __cvta_generic_to_shared(p); }

__device__ void init(uint64_t *b, int count)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address(b)), "r"(count));
}

__device__ void arrive(uint64_t *b) { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address(b))); }

__device__ void wait(uint64_t *b, int parity)
{
    asm volatile("{\n.reg .pred p;\nAGAIN:\nmbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
                 "@p bra DONE;\nbra AGAIN;\nDONE:\n}" ::"r"(address(b)),
                 "r"(parity));
}

#define LOAD(to, from, b)                                                                                              \
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 256;" ::"r"(address(b)));                         \
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];" ::"r"(     \
                     address(to)),                                                                                     \
                 "l"(from), "r"(address(b)))

// The last warp loads, and each of the first two frees a stage through one lane.
__global__ void ring(const float *in, float *out, int n)
{
    __shared__ float s[3][N];
    __shared__ uint64_t full[3], empty[3];
    if (threadIdx.x == 0) {
        for (int i = 0; i < 3; i++) {
            init(&full[i], 1);
            init(&empty[i], 2);
        }
    }
    __syncthreads();
    if (threadIdx.x == N) {
        for (int k = 0; k < n; k++) {
            wait(&empty[k % 3], (k / 3 & 1) ^ 1);
            LOAD(s[k % 3], &in[k * N], &full[k % 3]);
        }
    } else if (threadIdx.x < N) {
        for (int k = 0; k < n; k++) {
            wait(&full[k % 3], k / 3 & 1);
            out[k * N + threadIdx.x] = s[k % 3][N - 1 - threadIdx.x];
            __syncwarp();
            if (threadIdx.x % 32 == 0)
                arrive(&empty[k % 3]);
        }
    }
}

__global__ void prefetches(const float *in, float *out, int n)
{
    __shared__ float s[2][N];
    __shared__ uint64_t full[2];
    if (threadIdx.x == 0) {
        init(&full[0], 1);
        init(&full[1], 1);
        LOAD(s[0], in, &full[0]);
    }
    __syncthreads();
    for (int k = 0; k < n; k++) {
        if (threadIdx.x == 0 && k + 1 < n) {
            LOAD(s[(k + 1) % 2], &in[(k + 1) * N], &full[(k + 1) % 2]);
        }
        wait(&full[k % 2], k / 2 & 1);
        out[k * N + threadIdx.x] = s[k % 2][threadIdx.x % N];
        __syncthreads();
    }
}

__global__ void parity_never_turns(const float *in, float *out, int n)
{
    __shared__ float s[N];
    __shared__ uint64_t full;
    if (threadIdx.x == 0)
        init(&full, 1);
    __syncthreads();
    for (int k = 0; k < n; k++) {
        if (threadIdx.x == 0) {
            LOAD(s, &in[k * N], &full); // possible write-after-write
        }
        wait(&full, 0);
        out[k * N + threadIdx.x] = s[threadIdx.x % N]; // possible missing-wait
        __syncthreads();
    }
}

__global__ void used_before_init(const float *in, float *out)
{
    __shared__ float s[N];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) {
        init(&full, 1);
        LOAD(s, in, &full);
    }
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0; @!p bra AGAIN; }" ::"r"(address(&full))); // possible read-after-write
    out[threadIdx.x] = s[threadIdx.x];
}

void launch(float *f, int n)
{
    one_role<<<1, 2 * N>>>(f, f);
    counts_too_few<<<1, 2 * N>>>(f, f);
    one_for_each_group<<<1, 2 * N>>>(f, f);
    two_buffers<<<1, 2 * N>>>(f, f, n);
    released_too_early<<<1, 2 * N>>>(f, f, n);
    fenced_flag<<<1, N>>>(f, f);
    flag_speaks_for_one_lane<<<1, N>>>(f, f);
    ring<<<1, N + 32>>>(f, f, n);
    prefetches<<<1, N>>>(f, f, n);
    parity_never_turns<<<1, N>>>(f, f, n);
    used_before_init<<<1, N>>>(f, f);
}
