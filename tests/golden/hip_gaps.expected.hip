// An unsigned guard can hold, fail and hold again inside a few elements: when its bound is a small negative number.
// RUN: --target gfx1250,gfx950
#include "harness.h"
#include <copylift/async.h>

__global__ void window(const float *__restrict__ in, int first, int length, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32, 8);
    __shared__ __align__(16) float s_stages[2][8][32];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 4) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
            if (lifted) {
                copylift::load_tensors<32, 8>(
                    copylift::make_tile<8, 32>(&s[0][0], [&](int r, int c) { return &in[k * 256 + r * 32 + c]; })
                        .only_where([&](int, int c) { return (unsigned)(c - first) < (unsigned)length; }, 0.0f).with_gaps());
            } else {
                s[y][x] = unsigned(x - first) < unsigned(length) ? in[k * 256 + y * 32 + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[7 - y][31 - x];
    }
    out[y * 32 + x] = sum;
}

__global__ void bytes(const char *__restrict__ in, unsigned first, unsigned length, char *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(256);
    __shared__ __align__(16) char s_stages[2][256];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 4) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
            if (lifted) {
                copylift::load_tensors<256>(
                    copylift::make_tile<1, 256>(&s[0], [&](int, unsigned c) { return &in[k * 256 + c]; })
                        .only_where([&](int, unsigned c) { return first + c < length; }, 0).with_gaps());
            } else {
                s[threadIdx.x] = first + threadIdx.x < length ? in[k * 256 + threadIdx.x] : 0;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[255 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

// Its chunks start on multiples of 4, so none holds a wrap.
// copylift: rung=tensor
__global__ void aligned(const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(256);
    __shared__ __align__(16) float s[256];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    if (lifted) {
        copylift::load_tensors<256>(
            copylift::make_tile<1, 256>(&s[0], [&](int, unsigned c) { return &in[c]; })
                .only_where([&](int, unsigned c) { return c - 4 * skipped < length; }, 0.0f).with_gaps());
    } else {
        s[threadIdx.x] = threadIdx.x - 4 * skipped < length ? in[threadIdx.x] : 0.0f;
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x];
}

int main()
{
    for (int length : {-1, -2, -5, 20})
        for (int first : {2, 3, 7}) {
            window<<<1, dim3(32, 8)>>>(numbers<float>(1024), first, length, numbers<float>(256));
            bytes<<<1, 256>>>(numbers<char>(1024), -first, length, numbers<char>(256));
            aligned<<<1, 256>>>(numbers<float>(256), first, length, numbers<float>(256));
        }
    return finish();
}
