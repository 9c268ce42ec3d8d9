// One tile loop, written with plain copies or, with ASYNC defined, with each of the toolkit's async copy interfaces.
// Each kernel then has an instantiation that leaves out or misplaces one step.
constexpr int tile = 64, trips = 5;

#define UNLESS_BROKEN(step) if (!Broken) step
#define KERNEL(name) template <bool Broken> __global__ void name(const int *in, int *out)
#define TILES __shared__ alignas(16) int s[2][tile]; const int t = threadIdx.x
#define USE(stage) out[t] = out[t] * 3 + s[stage][tile - 1 - t]

#ifndef ASYNC

#define PLAIN(name) KERNEL(name) { TILES; for (int k = 0; k < trips; k++) { s[0][t] = in[k * tile + t]; __syncthreads(); USE(0); __syncthreads(); } }
PLAIN(primitives) PLAIN(thread_pipeline) PLAIN(block_pipeline) PLAIN(block_pipeline_release) PLAIN(barrier) PLAIN(group)

#else

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;
#define START TILES; auto block = cg::this_thread_block()

KERNEL(primitives) { START;
    for (int k = 0; k < trips; k++) {
        __pipeline_memcpy_async(&s[0][t], &in[k * tile + t], sizeof(int));
        __pipeline_commit();
        UNLESS_BROKEN(__pipeline_wait_prior(0));
        block.sync(); USE(0); block.sync();
    }
}

KERNEL(thread_pipeline) { START;
    auto pipe = cuda::make_pipeline();
    for (int k = 0; k < trips; k++) {
        pipe.producer_acquire();
        cuda::memcpy_async(&s[0][t], &in[k * tile + t], sizeof(int), pipe);
        pipe.producer_commit();
        pipe.consumer_wait();
        UNLESS_BROKEN(block.sync());
        USE(0); block.sync();
        pipe.consumer_release();
    }
}

template <bool Waits, bool ReleasesLate> __device__ void two_stages(const int *in, int *out) { START;
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto pipe = cuda::make_pipeline(block, &state);
    for (int k = 0, fetched = 0; k < trips; k++) {
        for (; fetched < trips && fetched < k + 2; fetched++) {
            pipe.producer_acquire();
            cuda::memcpy_async(block, s[fetched % 2], in + fetched * tile, cuda::aligned_size_t<16>(sizeof s[0]), pipe);
            pipe.producer_commit();
        }
        if (!Waits) USE(k % 2);
        pipe.consumer_wait();
        if (!ReleasesLate) pipe.consumer_release();
        if (Waits) USE(k % 2);
        if (ReleasesLate) pipe.consumer_release();
    }
}

KERNEL(block_pipeline) { two_stages<!Broken, true>(in, out); }
KERNEL(block_pipeline_release) { two_stages<true, !Broken>(in, out); }

KERNEL(barrier) { START;
    __shared__ cuda::barrier<cuda::thread_scope_block> filled;
    if (t == 0) init(&filled, block.size());
    block.sync();
    for (int k = 0; k < trips; k++) {
        cuda::memcpy_async(block, s[0], in + k * tile, sizeof s[0], filled);
        UNLESS_BROKEN(filled.arrive_and_wait());
        block.sync(); USE(0); block.sync();
    }
}

KERNEL(group) { START;
    for (int k = 0; k < trips; k++) {
        cg::memcpy_async(block, s[0], in + k * tile, sizeof s[0]);
        cg::wait(block);
        USE(0);
        UNLESS_BROKEN(block.sync());
    }
}

#endif

int main()
{
    int values[tile * trips], *in, *out;
    for (int i = 0; i < tile * trips; i++) values[i] = i * i;
#define BOTH(name) name<false>, name<true>
    void (*const kernels[])(const int *, int *) = {BOTH(primitives), BOTH(thread_pipeline), BOTH(block_pipeline),
                                                   BOTH(block_pipeline_release), BOTH(barrier), BOTH(group)};
    for (auto kernel : kernels) {
        cudaMalloc(&in, sizeof values);
        cudaMalloc(&out, tile * sizeof(int));
        cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
        cudaMemset(out, 0, tile * sizeof(int));
        kernel<<<1, tile>>>(in, out);
    }
}
