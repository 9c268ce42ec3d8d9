// RUN: --promote
// EXECUTES: empty_batch async_16
// EXECUTES: temporaries async_16
// EXECUTES: two_strides async_16
// EXECUTES: countdown async_16
#include "harness.h"
#include <copylift/async.h>

// Idle threads would run the outer loop's header, and later read its counter.
__global__ void counter_read_by_idle(const float *in, float *out, int n)
{
    float sum = 0;
    int pass = 7;
    if (threadIdx.x < 20) {
        for (pass = 0; pass < 2; pass++)
            for (int k = 0; k < n; k++)
                sum += in[k];
    } else {
        sum = pass;
    }
    out[threadIdx.x] = sum;
}

// With no rows the outer bound wraps, but no thread gets that far.
__global__ void empty_batch(const float *in, float *out, int n, size_t rows)
{
    const bool active = !(threadIdx.x >= rows);
    auto weight = active ? static_cast<unsigned char>(out[threadIdx.x]) : static_cast<unsigned char>(0);
    if (active) {
        weight -= 100;
    }
    float sum = 0;
    for (size_t pass = 0; __syncthreads_or(active && pass < rows - 1); pass++) {
        // A block that passes this test reads from shared tiles, and skips the loop after it.
        int k_end = 0;
        if (blockDim.x == 32 && blockDim.y == 1 && blockDim.z == 1 && n >= 32 && __syncthreads_or(active)) {
            __shared__ __align__(16) float in_tile_stages[3][64];
            const int tx = threadIdx.x;
            k_end = n;
            copylift::pipeline<3> pipe;
            int k0_ahead = 0;
            auto prefetch = [&] {
                auto &k0 = k0_ahead;
                if (k0 < k_end) {
                    auto &in_tile = in_tile_stages[pipe.current_stage()];
                    const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                    if (!copylift::try_load_tiles<32>(
                            copylift::make_tile<1, 64>(&in_tile[0], [&](int, int c) { return &in[k0 + c]; })
                                .only_where([&](int, int c) { return c < length; }, 0.0f))) {
                        #pragma unroll 1
                        for (int e = tx; e < 64; e += 32)
                            in_tile[e] = e < length ? in[k0 + e] : 0.0f;
                    }
                    k0 += 64;
                }
                pipe.commit_stage();
            };
            pipe.start_prefetch(prefetch);
            for (int k0 = 0; k0 < k_end; k0 += 64) {
                const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                copylift::wait_groups<1>();
                __syncthreads();
                prefetch();
                auto &in_tile = in_tile_stages[pipe.current_stage()];
                if (active) {
                    for (int k = k0; k < k0 + length; k++)
                        sum += in_tile[k - k0] * weight;
                }
            }
        }
        if (active) {
            for (int k = k_end; k < n; k++)
                sum += in[k] * weight;
        }
    }
    if (!active) return;
    out[threadIdx.x] = sum;
}

struct Lengths {
    int of[2];
};

// Only the guard keeps the bound's index within the array.
__global__ void guarded_bound(const float *in, float *out, Lengths lengths, int which)
{
    float sum = 0;
    if (threadIdx.x < 20 && which < 2)
        for (int k = 0; k < lengths.of[which]; k++)
            sum += in[k];
    out[threadIdx.x] = sum;
}

struct Pair {
    float x, y;
    __device__ Pair &shift(float by)
    {
        x += by;
        return *this;
    }
};

template <class T> __device__ T at(const T *p, int i)
{
    return p[i];
}

// What a helper or __ldg returns is a temporary, which the loop may change.
__global__ void temporaries(const float *in, const Pair *pairs, float *out, int n)
{
    float sum = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int k_end = 0;
    if (blockDim.x == 32 && blockDim.y == 1 && blockDim.z == 1 && n >= 32) {
        __shared__ __align__(16) float in_tile_stages[3][64];
        __shared__ __align__(16) Pair pairs_tile_stages[3][64];
        const int tx = threadIdx.x;
        float own_in = in[threadIdx.x];
        k_end = n;
        copylift::pipeline<3> pipe;
        int k0_ahead = 0;
        auto prefetch = [&] {
            auto &k0 = k0_ahead;
            if (k0 < k_end) {
                auto &in_tile = in_tile_stages[pipe.current_stage()];
                auto &pairs_tile = pairs_tile_stages[pipe.current_stage()];
                const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 64>(&in_tile[0], [&](int, int c) { return &in[k0 + c]; })
                            .only_where([&](int, int c) { return c < length; }, 0.0f),
                        copylift::make_tile<1, 64>(__builtin_addressof(pairs_tile[0]), [&](int, int c) { return __builtin_addressof(pairs[k0 + c]); })
                            .only_where([&](int, int c) { return c < length; }, Pair()))) {
                    #pragma unroll 1
                    for (int e = tx; e < 64; e += 32)
                        in_tile[e] = e < length ? in[k0 + e] : 0.0f;
                    #pragma unroll 1
                    for (int e = tx; e < 64; e += 32)
                        pairs_tile[e] = e < length ? pairs[k0 + e] : Pair();
                }
                k0 += 64;
            }
            pipe.commit_stage();
        };
        pipe.start_prefetch(prefetch);
        for (int k0 = 0; k0 < k_end; k0 += 64) {
            const int length = k_end - k0 < 64 ? k_end - k0 : 64;
            copylift::wait_groups<1>();
            __syncthreads();
            prefetch();
            auto &in_tile = in_tile_stages[pipe.current_stage()];
            auto &pairs_tile = pairs_tile_stages[pipe.current_stage()];
            for (int k = k0; k < k0 + length; k++) {
                auto &&own = static_cast<float>(own_in);
                own += in_tile[k - k0];
                sum += own + static_cast<Pair>(pairs_tile[k - k0]).shift(own).x;
            }
        }
    }
    for (int k = k_end; k < n; k++) {
        auto &&own = __ldg(in + threadIdx.x);
        own += at(in, k);
        sum += own + at(pairs, k).shift(own).x;
    }
    out[threadIdx.x] = sum;
}

#define WITH_NEXT(x) (x + (&x)[1])

// The next element may lie beyond the tile.
__global__ void macro_reads_next(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n - 1; k++)
        sum += threadIdx.x * WITH_NEXT(in[k]);
    out[threadIdx.x] = sum;
}

// Both outer loops get their closing brace at one place.
__global__ void two_strides(const float *in, float *out, int n)
{
    float sum = 0;
    for (int y = threadIdx.y; __syncthreads_or(y < 5); y += 4) {
        const bool active = y < 5; for (int x = threadIdx.x; __syncthreads_or(active && x < 9); x += 8) {
        const bool active2 = active && x < 9;
        // A block that passes this test reads from shared tiles, and skips the loop after it.
        int k_end = 0;
        if (blockDim.x == 8 && blockDim.y == 4 && blockDim.z == 1 && n >= 32 && __syncthreads_or(active2)) {
            __shared__ __align__(16) float in_tile_stages[3][64];
            const int tx = threadIdx.x, ty = threadIdx.y;
            k_end = n;
            copylift::pipeline<3> pipe;
            int k0_ahead = 0;
            auto prefetch = [&] {
                auto &k0 = k0_ahead;
                if (k0 < k_end) {
                    auto &in_tile = in_tile_stages[pipe.current_stage()];
                    const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                    if (!copylift::try_load_tiles<8, 4>(
                            copylift::make_tile<1, 64>(&in_tile[0], [&](int, int c) { return &in[k0 + c]; })
                                .only_where([&](int, int c) { return c < length; }, 0.0f))) {
                        #pragma unroll 1
                        for (int e = ty * 8 + tx; e < 64; e += 32)
                            in_tile[e] = e < length ? in[k0 + e] : 0.0f;
                    }
                    k0 += 64;
                }
                pipe.commit_stage();
            };
            pipe.start_prefetch(prefetch);
            for (int k0 = 0; k0 < k_end; k0 += 64) {
                const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                copylift::wait_groups<1>();
                __syncthreads();
                prefetch();
                auto &in_tile = in_tile_stages[pipe.current_stage()];
                if (active2) {
                    for (int k = k0; k < k0 + length; k++)
                        sum += in_tile[k - k0] * x + y;
                }
            }
        }
        if (active2) {
            for (int k = k_end; k < n; k++)
                sum += in[k] * x + y;
        }
    }
    }
    out[threadIdx.y * 8 + threadIdx.x] = sum;
}

// Another build may change these, so no tile or flag may rest on what they are here.
typedef float real;
typedef int counter;

__device__ real converted(const float *p, int i)
{
    return p[i];
}

__global__ void converts(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += converted(in, k) / 3 + reinterpret_cast<const real *>(in + 1)[k];
    out[threadIdx.x] = sum;
}

__global__ void deduces(const float *in, const real *weights, float *out, int n)
{
    if (threadIdx.x >= 20)
        return;
    auto weight = weights[threadIdx.x];
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[k] * (weight / 3);
    out[threadIdx.x] = sum;
}

__global__ void countdown(const float *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_type<counter, int>()>::is_open;
    constexpr int stages = proved ? 3 : 1;
    const counter t = threadIdx.x;
    const bool active = !(t >= 20);
    float sum = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    counter k_end = n;
    if (blockDim.x == 32 && blockDim.y == 1 && blockDim.z == 1 && sizeof(counter) >= sizeof(int) &&
        (counter)-1 < (counter)1 && n >= 32 && __syncthreads_or(active)) {
        __shared__ __align__(16) float in_tile_stages[stages][64];
        const int tx = threadIdx.x;
        k_end = 0;
        copylift::pipeline<stages> pipe;
        counter k0_ahead = n;
        auto prefetch = [&] {
            auto &k0 = k0_ahead;
            if (k0 > k_end) {
                auto &in_tile = in_tile_stages[pipe.current_stage()];
                const int length = k0 - k_end < 64 ? k0 - k_end : 64;
                if (!(proved && copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 64>(&in_tile[0], [&](int, int c) { return &in[k0 - (length - 1 - c) - 1]; })
                            .only_where([&](int, int c) { return c < length; }, 0.0f)))) {
                    #pragma unroll 1
                    for (int e = tx; e < 64; e += 32)
                        in_tile[e] = e < length ? in[k0 - (length - 1 - e) - 1] : 0.0f;
                }
                k0 -= 64;
            }
            pipe.commit_stage();
        };
        pipe.start_prefetch(prefetch);
        for (counter k0 = n; k0 > k_end; k0 -= 64) {
            const int length = k0 - k_end < 64 ? k0 - k_end : 64;
            copylift::wait_groups<1>();
            __syncthreads();
            prefetch();
            auto &in_tile = in_tile_stages[pipe.current_stage()];
            if (active) {
                for (counter k = k0; k > k0 - length; k--)
                    sum += in_tile[length - 1 - (k0 - k)] * threadIdx.x;
            }
        }
    }
    if (!active) return;
    for (counter k = k_end; k > 0; k--)
        sum += in[k - 1] * threadIdx.x;
    out[threadIdx.x] = sum;
}

int main()
{
    const int n = 70;
    counter_read_by_idle<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
    empty_batch<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n, 0);
    empty_batch<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n, 3);
    guarded_bound<<<1, 32>>>(numbers<float>(n), numbers<float>(32), Lengths{{n, n}}, 100000000);
    temporaries<<<1, 32>>>(numbers<float>(n), reinterpret_cast<Pair *>(numbers<float>(2 * n)), numbers<float>(32), n);
    macro_reads_next<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
    two_strides<<<1, dim3(8, 4)>>>(numbers<float>(n), numbers<float>(32), n);
    converts<<<1, 32>>>(numbers<float>(n + 1), numbers<float>(32), n);
    deduces<<<1, 32>>>(numbers<float>(n), numbers<float>(20), numbers<float>(20), n);
    countdown<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
    return finish();
}
