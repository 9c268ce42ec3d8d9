// Block-stride copies whose length is known only at run time, at every alignment of either side.
// RUN:
#include "harness.h"
#include <copylift/async.h>

__global__ void __launch_bounds__(1024) plain(const float *in, int n, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    extern __shared__ float s[];
    if (lifted) {
        copylift::load_strip(&s[0], n, [&](int c) { return &in[blockIdx.x * n + c]; });
    } else {
        for (int i = threadIdx.x; i < n; i += blockDim.x)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time [async-tile]
            s[i] = in[blockIdx.x * n + i];
    }
    copylift::wait_all();
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[blockIdx.x * n + i] = s[n - 1 - i];
}

// The second array starts wherever the first ends.
__global__ void __launch_bounds__(1024) carved(const char *a, const char *b, unsigned n, char *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    extern __shared__ char bytes[];
    char *first = bytes, *second = bytes + n;
    if (lifted) {
        copylift::load_strip(&first[0], n, [&](unsigned c) { return &a[c]; });
        copylift::load_strip(&second[0], n, [&](unsigned c) { return &b[c]; });
    } else {
        for (unsigned i = threadIdx.x; i < n; i += blockDim.x) {
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            first[i] = a[i];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            second[i] = b[i];
        }
    }
    copylift::wait_all();
    __syncthreads();
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = first[n - 1 - i] ^ second[i];
}

__global__ void __launch_bounds__(1024) between(const double *in, int begin, int end, double *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    extern __shared__ double wide[];
    if (lifted) {
        copylift::load_strip(&wide[0], (long long)end - begin, [&](int c) { return &in[begin + c]; });
    } else {
        for (int i = begin + threadIdx.x; i < end; i += blockDim.x)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            wide[i - begin] = in[i];
    }
    copylift::wait_all();
    __syncthreads();
    if (int(threadIdx.x) < end - begin)
        out[threadIdx.x] = wide[end - begin - 1 - threadIdx.x];
}

template <int stages>
__device__ __forceinline__ void chunks_body(const float *__restrict__ in, int total, int chunk, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(8, 4);
    extern __shared__ float s[];
    const int rank = threadIdx.y * 8 + threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const s_first = s;
    auto prefetch = pipe.prefetcher([&](int base) {
        if (base < total) {
            auto *const s = pipe.in_stage(s_first);
            if (lifted) {
                copylift::load_strip(&s[0], chunk, [&](int c) { return &in[base + c]; },
                    [&](int c) { return base + c < total; }, -1.0f);
            } else {
                #pragma unroll 1
                for (int i = rank; i < chunk; i += 32)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-tile]
                    s[i] = base + i < total ? in[base + i] : -1.0f;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int base = 0; base < total; base += chunk) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(base + chunk);
        auto *const s = pipe.in_stage(s_first);
        for (int i = 0; i < chunk; i++)
            sum += s[i] * (i + rank);
    }
    out[rank] = sum;
}

__global__ void chunks(const float *__restrict__ in, int total, int chunk, float *__restrict__ out)
{ chunks_body<1>(in, total, chunk, out); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
__global__ void chunks_staged(const float *__restrict__ in, int total, int chunk, float *__restrict__ out)
{ chunks_body<2>(in, total, chunk, out); }

// Each thread reads back what it copied, with no barrier.
__global__ void __launch_bounds__(1024) own(const float *__restrict__ in, int n, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    extern __shared__ float s[];
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async_if(lifted, s[i], in[i]);
    copylift::wait_all();
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = s[i];
}

// Its threads leave out every other stretch.
__global__ void __launch_bounds__(1024) sparse(const float *__restrict__ in, int n, float *__restrict__ out)
{
    extern __shared__ float s[];
    for (int i = threadIdx.x; i < n; i += 2 * blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(s[i], in[i]);
    copylift::wait_all();
    __syncthreads();
    if (int(threadIdx.x) < n)
        out[threadIdx.x] = s[0];
}

// The first slot is skipped, and may lie anywhere.
__global__ void __launch_bounds__(1024) window(const float *in, unsigned low, unsigned n, float *out)
{
    extern __shared__ float s[];
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x)
        if (i >= low)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-element]
            copylift::copy_async(s[i - low], in[i]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x / 2];
}

// A negative `begin` wraps before it is widened, so the first threads make no iteration.
__global__ void __launch_bounds__(1024) widened(const float *in, int begin, int end, float *out)
{
    extern __shared__ float s[];
    for (long i = begin + threadIdx.x; i < end; i += blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(s[i + 3], in[i + 3]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[3];
}

__global__ void __launch_bounds__(1024) compared_unsigned(const float *in, int begin, long end, float *out)
{
    extern __shared__ float s[];
    for (int i = begin + threadIdx.x; unsigned(i) < end; i += blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(s[i + 3], in[i + 3]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[3];
}

// Only the guard keeps the divisor from being zero.
__global__ void __launch_bounds__(1024) divided(const float *in, int n, int parts, float *out)
{
    extern __shared__ float s[];
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        parts ? copylift::copy_async(s[i], in[n / parts + i])
            : (void)(s[i] = 0.0f);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x / 2];
}

// Another build may round the fill, so the gate names its type.
typedef float padding;

__global__ void __launch_bounds__(1024) padded(const float *in, int n, int kept, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    extern __shared__ float s[];
    if (lifted) {
        copylift::load_strip(&s[0], n, [&](int c) { return &in[c]; },
            [&](int c) { return c < kept; }, (padding)2.5f);
    } else {
        for (int i = threadIdx.x; i < n; i += blockDim.x)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            s[i] = i < kept ? in[i] : padding(2.5f);
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x / 2];
}

int main()
{
    for (int n : {0, 3, 64, 301}) {
        for (int offset : {0, 1}) {
            const int threads = 32 + 8 * offset;
            plain<<<2, threads, n * 4>>>(numbers<float>(2 * n + 1, offset), n, numbers<float>(2 * n + 1));
            carved<<<1, threads, 2 * n>>>(numbers<char>(n + 1, offset), numbers<char>(n + 1, n), n, numbers<char>(n + 1));
            between<<<1, threads, n * 8>>>(numbers<double>(n + 3) + 3, offset - 3, n - 3, numbers<double>(40));
            if (copylift::staged_bytes(2, 200 * 4) <= 4096)
                chunks_staged<<<1, dim3(8, 4), copylift::staged_bytes(2, 200 * 4)>>>(numbers<float>(n + 1, offset), n, 48 + offset, numbers<float>(32));
            else
                chunks<<<1, dim3(8, 4), 200 * 4>>>(numbers<float>(n + 1, offset), n, 48 + offset, numbers<float>(32));
        }
        own<<<1, 32 + n % 2, n * 4>>>(numbers<float>(n + 1), n, numbers<float>(n + 1));
        sparse<<<1, 32 + n % 2, n * 4>>>(numbers<float>(n + 1), n, numbers<float>(40));
    }
    for (int threads : {32, 40}) {
        window<<<1, threads, 400>>>(numbers<float>(90), 2, 90, numbers<float>(40));
        widened<<<1, threads, 400>>>(numbers<float>(93), -3, 90, numbers<float>(40));
        compared_unsigned<<<1, threads, 400>>>(numbers<float>(93), -3, 90, numbers<float>(40));
        divided<<<1, threads, 400>>>(numbers<float>(180), 90, threads - 32, numbers<float>(40));
        padded<<<1, threads, 400>>>(numbers<float>(90), 90, 7, numbers<float>(40));
    }
    return finish();
}
