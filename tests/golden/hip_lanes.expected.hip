// Direct-to-LDS loads of elements as they stand, and what keeps a copy from them.
// RUN: --target gfx950,gfx942
#include "harness.h"
#include <copylift/async.h>

__global__ void gather(const float *table, const int *index, int count, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    __shared__ float line[200];
    // Masked lanes, a partial last wave, and a bound that only the run knows.
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 4 bytes at a time [async-
        copylift::copy_async_if(lifted, copylift::by_wave(), line[i], table[index[i]]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = line[(count - 1) * threadIdx.x / blockDim.x];
}

// EXECUTES: filled direct_4
// copylift: rung=element
__global__ void filled(const float *in, int count, int shift, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    HIP_DYNAMIC_SHARED(float, pool)
    float *line = pool + shift;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async_if(lifted, copylift::by_wave(), line[hipThreadIdx_x], &in[2 * hipThreadIdx_x],
        hipThreadIdx_x % 3 && (int)hipThreadIdx_x < count, -1.0f);
    copylift::wait_all();
    __syncthreads();
    out[hipThreadIdx_x] = line[hipBlockDim_x - 1 - hipThreadIdx_x];
}

// EXECUTES: three_stages direct_4
__global__ void three_stages(const float *table, const int *index, int trips, int count, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    __shared__ __align__(16) float always_stages[3][128], some_stages[3][128];
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto &always = always_stages[pipe.current_stage()], &some = some_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 3 stages [async-element]
            copylift::copy_async_if(lifted, copylift::by_wave(pipe), always[threadIdx.x],
                table[threadIdx.x * threadIdx.x % 61 + k]);
            // The second wave skips this load in some iterations, so it must not be counted.
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 3 stages [async-
            if ((int)threadIdx.x < count - 20 * k)
                copylift::copy_async_if(lifted, copylift::by_wave(pipe), some[threadIdx.x],
                    table[index[threadIdx.x] + k]);
            else
                some[threadIdx.x] = 0.0f;
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    // copylift: stages=3
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<1>(pipe);
        __syncthreads();
        prefetch();
        auto &always = always_stages[pipe.current_stage()], &some = some_stages[pipe.current_stage()];
        sum += always[127 - threadIdx.x] * some[threadIdx.x ^ 64];
    }
    out[threadIdx.x] = sum;
}

__global__ void refused(const float *in, int pitch, int first, float *out)
{
    __shared__ float turned_storage[16][16 + 2], shifted[256];
    const auto turned = copylift::padded_view<16, 2>(turned_storage);
    // CHECK: :[[@LINE+1]]:5: remark: no direct-to-LDS load: the lanes of a wave do not store to consecutive slots [lanes-not-contiguous]
    turned[threadIdx.x][threadIdx.y] = in[threadIdx.y * pitch + threadIdx.x];
    const int rank = threadIdx.y * 16 + threadIdx.x;
    if (rank >= first)
        // CHECK: :[[@LINE+1]]:9: remark: no direct-to-LDS load: the slot of a wave's first lane may lie before the array
        shifted[rank - first] = in[rank];
    __syncthreads();
    out[rank] = turned[threadIdx.y][threadIdx.x] + shifted[rank % 8];
}

// The proof holds for one size of wave only.
// copylift: rung=tile
__global__ void by_warp_size(const float *in, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::wave_size == 64;
    __shared__ __align__(16) float rows[2][72];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    if (!(proved && copylift::try_load_tiles<128>(
            copylift::make_tile<2, 64, 72>(&rows[0][0],
                [&](int r, int c) { return &in[unsigned(r * 64 + c)]; })))) {
        rows[threadIdx.x / warpSize % 2][threadIdx.x % warpSize] = in[threadIdx.x];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = rows[1 - threadIdx.x / 64][threadIdx.x % 32];
}

__global__ void bare_barrier(const float *in, int trips, float *out)
{
    __shared__ float line[128];
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: left alone: {{.*}}s_barrier' may be a barrier that does not wait for LDS reads
        line[__builtin_amdgcn_workitem_id_x()] = __builtin_nontemporal_load(&in[k * 128 + threadIdx.x]);
        __syncthreads();
        out[threadIdx.x] += line[127 - threadIdx.x];
        __builtin_amdgcn_s_barrier();
    }
}

int main()
{
    for (int count : {1, 97, 200})
        gather<<<1, 96>>>(numbers<float>(64), numbers<int>(count), count, numbers<float>(96));
    hipLaunchKernelGGL(filled, dim3(1), dim3(100), 103 * sizeof(float), 0, numbers<float>(140), 70, 3, numbers<float>(100));
    for (int trips : {0, 1, 2, 7})
        three_stages<<<1, 128>>>(numbers<float>(71), numbers<int>(128), trips, 120, numbers<float>(128));
    refused<<<1, dim3(16, 16)>>>(numbers<float>(16 * 17), 17, 5, numbers<float>(256));
    by_warp_size<<<1, 128>>>(numbers<float>(128), numbers<float>(128));
    return finish();
}
