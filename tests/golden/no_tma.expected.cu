// Tiles that TMA must leave to the threads.
// RUN: --target sm_90
#include "harness.h"
#include <copylift/async.h>

// The rows are not 128 bytes apart, and several are in flight at once.
__global__ void chosen_row(const float *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32);
    __shared__ __align__(16) float s[4][36];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} chosen at run time [not-a-tensor]
        if (!(lifted && copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&s[k][0], [&](int, unsigned c) { return &in[k * 32 + c]; })))) {
            s[k][threadIdx.x] = in[k * 32 + threadIdx.x];
        }
        sum += k;
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[n - 1][31 - threadIdx.x] + sum;
}

struct Matrix {
    const float *data;
    int pitch;
};

struct Sized : Matrix {
    int tiles;
};

// The launch has no name for a base class of its argument.
__global__ void sliced(Sized sized, float *out)
{
    __shared__ __align__(16) float s_stages[3][4][8];
    const Matrix matrix = sized;
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < sized.tiles) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<4 * 8>(
                    copylift::make_tile<4, 8>(&s[0][0],
                        [&](int r, int c) { return &matrix.data[r * matrix.pitch + k * 8 + c]; }))) {
                s[t / 8][t % 8] = matrix.data[t / 8 * matrix.pitch + k * 8 + t % 8];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch, s_stages);
    for (int k = 0; k < sized.tiles; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[t % 4][t / 4];
    }
    out[t] = sum;
}

int main()
{
    chosen_row<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    sliced<<<1, 32>>>(Sized{{numbers<float>(120), 32}, 3}, numbers<float>(32));
    return finish();
}
