// Ways of filling a tile that hide a plain copy: neighbours, temporaries, local arrays and buffers of the author's own.
// RUN:
#include "harness.h"
#include <copylift/async.h>

#define VEC4(x) (*reinterpret_cast<float4 *>(&(x)))

// The launches are aligned and not, and one has elements of 2 bytes.
template <class T> static __global__ void records(const T *__restrict__ in, float *__restrict__ out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_type<T, float>() ||
        copylift::same_type<T, short>()>::is_open;
    constexpr int stages = proved ? 2 : 1;
    __shared__ __align__(16) T s_stages[stages][32 * 8 + (proved ? (sizeof(T) == 4 ? 32 : 8) : 0)];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int first) {
        if (first < n) {
            const auto s = copylift::padded_view<(sizeof(T) == 4 ? 32 : 64), proved ? sizeof(T) : 0>(s_stages[pipe.current_stage()]);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} element rung, 16 bytes at a time, {{.}} stages
            copylift::copy_neighbours_if(proved,
                s[8 * t + 0], in[(first + t) * 4 + 0],
                s[8 * t + 1], in[(first + t) * 4 + 1],
                s[8 * t + 2], in[(first + t) * 4 + 2],
                s[8 * t + 3], in[(first + t) * 4 + 3]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int first = 0; first < n; first += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(first + 32);
        const auto s = copylift::padded_view<(sizeof(T) == 4 ? 32 : 64), proved ? sizeof(T) : 0>(s_stages[pipe.current_stage()]);
        sum = 2 * sum + s[8 * (31 - t) + t % 4];
    }
    out[t] = sum;
}

// They look adjacent, and are not where the index wraps round.
static __global__ void wrapping(const float *in, float *out, int n)
{
    __shared__ __align__(16) float s_stages[3][64];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            const int at = 7 * k + 8 * t + 1;
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} element rung, 8 bytes at a time, {{.}} stages
            copylift::copy_neighbours(
                s[2 * t], in[(unsigned char)at],
                s[2 * t + 1], in[(unsigned char)(at + 1)]);
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[63 - 2 * t] - s[2 * (t ^ 1)];
    }
    out[t] = sum;
}

static __global__ void one_declaration(const float *a, const float *b, float *out, int n)
{
    __shared__ __align__(16) float as_stages[3][32], bs_stages[3][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(as[t], &a[k + t], k + t < n, 0);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(bs[t], &b[k + t + 1], k + t + 1 < n, float(-1));
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
        sum = 2 * sum + as[31 - t] * bs[t ^ 1];
    }
    out[t] = sum;
}

// The halves change places. In the second loop one is changed on the way, so neither is a copy.
static __global__ void through_local(float *in, float *out, int n)
{
    __shared__ __align__(16) float s_stages[2][256], changed[128];
    __align__(16) float pack [[maybe_unused]][8], other[4];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(VEC4(s[8 * t]), *(float4 *)&in[k + 128 + 4 * t]);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(VEC4(s[8 * t + 4]), *(float4 *)&in[k + 4 * t]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 256) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 256);
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[255 - 7 * t];
    }
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in;
    auto load_ahead = [&](int at) {
        if (at < n) {
            next_in.load(VEC4(in[at + 4 * t]));
        }
    };
    load_ahead(0);
    for (int at = 0; at < n; at += 128) {
        VEC4(other[0]) = next_in.take(VEC4(in[at + 4 * t]));
        other[1] = 5;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        VEC4(changed[4 * t]) = VEC4(other[0]);
        __syncthreads();
        load_ahead(at + 128);
        sum = 2 * sum + changed[127 - 3 * t];
        __syncthreads();
    }
    out[t] = sum;
}

static __global__ void two_buffers(const float *in, float *out, int tiles)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32);
    __shared__ __align__(16) float s[2][32];
    const int t = threadIdx.x;
    float sum = 0;
    s[0][t] = in[t];
    __syncthreads();
    for (int k = 1; k < tiles; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: the copy to 's' is now asynchronous
        if (!(lifted && copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&s[k & 1][0], [&](int, int c) { return &in[32 * k + c]; })))) {
            s[k & 1][t] = in[32 * k + t];
        }
        sum = 2 * sum + s[(k - 1) & 1][31 - t];
        copylift::wait_all();
        __syncthreads();
    }
    out[t] = sum + s[(tiles - 1) & 1][t ^ 1];
}

// The load is already in flight during the compute. A copy in the store's place would not be.
static __global__ void through_register(const float *in, float *out, int tiles, int n)
{
    __shared__ float s[2][2][32];
    const int t = threadIdx.x;
    float sum = 0;
    s[0][0][t] = s[0][1][t] = t;
    __syncthreads();
    for (int k = 1; k < tiles; k++) {
        const float x = in[64 * k + t], y = in[64 * k + 32 + t];
        sum = 2 * sum + s[(k - 1) & 1][t % 2][31 - t];
        if (t < n) {
            // CHECK: :[[@LINE+1]]:13: remark: left alone: {{.*}} [prefetched-by-hand]
            s[k & 1][0][t] = x;
            s[k & 1][1][t] = y;
        }
        __syncthreads();
    }
    out[t] = sum;
}

int main()
{
    for (int offset : {0, 1}) {
        records<<<1, 32>>>(numbers<float>(512, offset), numbers<float>(32), 128);
        records<<<1, 32>>>(numbers<short>(512, offset), numbers<float>(32), 128);
    }
    wrapping<<<1, 32>>>(numbers<float>(256, 1), numbers<float>(32), 9);
    one_declaration<<<1, 32>>>(numbers<float>(141), numbers<float>(141), numbers<float>(32), 141);
    through_local<<<1, 32>>>(numbers<float>(1024), numbers<float>(32), 1024);
    for (int tiles : {1, 6})
        two_buffers<<<1, 32>>>(numbers<float>(32 * tiles), numbers<float>(32), tiles);
    through_register<<<1, 32>>>(numbers<float>(320), numbers<float>(32), 5, 32);
    return finish();
}
