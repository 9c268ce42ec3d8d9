// Loads that are no copies, or bad ones, run an iteration ahead into registers.
// RUN:
#include "harness.h"
#include <copylift/async.h>

#define VEC4(x) (*reinterpret_cast<float4 *>(&(x)))

static __global__ void scaled(const float *a, const float *b, float *out, int n, float alpha)
{
    __shared__ float as[32], bs[32];
    const int t = threadIdx.x;
    float sum = 0;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    copylift::prefetched<> next_b;
    copylift::prefetched<> next_b2;
    auto load_ahead = [&](int k) {
        if (k < n) {
            if (k + t < n)
                next_a.load(a[k + t]);
            if (k + t < n)
                next_b.load(b[k + t]);
            if (k + t < n)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
                next_b2.load(*(&b[k + t]));
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+2]]:9: remark: the copy to 'as' is now prefetched: register rung [register-prefetch]
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: the value is computed, not copied [not-a-copy]
        as[t] = k + t < n ? alpha * next_a.take(a[k + t]) + next_b.take(b[k + t]) : 0.0f;
        if (k + t < n)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
            bs[t] = (next_b2.take(*(&b[k + t])) - 0.3f) * alpha;
        else
            bs[t] = 0.0f;
        __syncthreads();
        load_ahead(k + 32);
        sum = sum * 0.5f + as[31 - t] * bs[t ^ 1];
        __syncthreads();
    }
    out[t] = sum;
}

// One tile stays asynchronous, and the pointers move.
static __global__ void transposed(float *a, float *b, float *out, int n)
{
    __shared__ __align__(16) float as_stages[3][4][32];
    __shared__ __align__(16) float bs_stages[3][128];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &bs = bs_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
            copylift::copy_async(VEC4(bs[4 * t]), VEC4(b[4 * t]));
            b += 128;
            k += 128;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    auto a_ahead = a;
    auto load_ahead = [&](int k) {
        auto &a = a_ahead;
        if (k < n) {
            next_a.load(VEC4(a[4 * t]));
            a += 128;
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 128) {
        const float4 row = next_a.take(VEC4(a[4 * t]));
        auto &as = as_stages[pipe.free_stage()];
        // CHECK: :[[@LINE+2]]:9: remark: {{.*}} [register-prefetch]
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: one wide load would become several narrow copies
        as[0][t] = row.x;
        as[1][t] = row.y;
        as[2][t] = row.z;
        as[3][t] = row.w;
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &bs = bs_stages[pipe.current_stage()];
        load_ahead(k + 128);
        a += 128;
        sum = 2 * sum + as[t % 4][31 - t] * bs[127 - 3 * t];
    }
    out[t] = sum;
}

struct Narrow {
    unsigned short bits;
    Narrow() = default;
    explicit Narrow(float value) : bits(static_cast<unsigned short>(0x3f80 + value)) {}
    __device__ operator float() const { return __uint_as_float(static_cast<unsigned>(bits) << 16); }
};

// The conversion is a member, a barrier leads the iteration, and each thread counts from its own start.
template <class T> static __global__ void widened(const T *__restrict__ in, float *__restrict__ out, int steps)
{
    // Loads run ahead only where this holds.
    constexpr bool proved = copylift::gate<copylift::same_type<T, ::Narrow>()>::is_open;
    __shared__ float s[32];
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in(proved);
    auto load_ahead = [&](int at) {
        if (at < steps * 32 + threadIdx.x) {
            next_in.load(in[at]);
        }
    };
    if (proved) load_ahead(threadIdx.x);
    for (int at = threadIdx.x; at < steps * 32 + threadIdx.x; at += 32) {
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = float(next_in.take(in[at]));
        __syncthreads();
        if (proved) load_ahead(at + 32);
        out[at] = s[31 - threadIdx.x];
    }
}

// The second launch writes what the next iteration reads.
static __global__ void in_place(const int *in, int *out, int rows)
{
    const bool apart = copylift::elements_never_meet(
        in, copylift::as_unsigned(copylift::trips_over(rows, 1) * 32 + copylift::indices_below(blockDim.x)),
        out, copylift::as_unsigned(copylift::trips_over(rows, 1) * 32 + copylift::indices_below(blockDim.x)));
    __shared__ int s[32];
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in(apart);
    auto load_ahead = [&](int r) {
        if (r < rows) {
            next_in.load(in[r * 32 + threadIdx.x]);
        }
    };
    if (apart) load_ahead(0);
    for (int r = 0; r < rows; r++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = next_in.take(in[r * 32 + threadIdx.x]) % 7 + 1;
        __syncthreads();
        if (apart) load_ahead(r + 1);
        out[r * 32 + threadIdx.x] = s[31 - threadIdx.x] * 3;
        __syncthreads();
    }
}

// Inner loops share their counter with the compute. A smaller block makes more loads than there are registers for.
static __global__ void inner_loops(const short *in, const int *order, float *out, int n)
{
    __shared__ float s[128], gathered[2][64];
    float sum = 0;
    int i;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<2> next_in;
    copylift::prefetched<2, 1> next_in2;
    auto load_ahead = [&](int k) {
        decltype(i) i;
        if (k < n) {
            unsigned nth = 0;
            #pragma unroll
            for (i = threadIdx.x; next_in.has_room(nth) && (i < 128); i += blockDim.x, nth++)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
                if (k + i < n)
                    next_in.load(in[k + i], nth);
            for (int row = 0; row < 2; row++) {
                unsigned nth2 = 0;
                #pragma unroll
                for (int column = threadIdx.x; next_in2.has_room(0, nth2) && (column < 64); column += blockDim.x, nth2++) {
                    const int at = k + 64 * row + column;
                    if (at < n)
                        next_in2.load(in[order[at]], row, nth2);
                }
            }
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 128) {
        unsigned nth = 0;
        for (i = threadIdx.x; i < 128; i += blockDim.x, nth++)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
            s[i] = k + i < n ? next_in.take(in[k + i], nth) : -1;
        for (int row = 0; row < 2; row++) {
            unsigned nth2 = 0;
            for (int column = threadIdx.x; column < 64; column += blockDim.x, nth2++) {
                const int at = k + 64 * row + column;
                float value = 0, bias = row;
                if (at < n)
                    value = next_in2.take(in[order[at]], row, nth2);
                gathered[row][column] = value + bias;
            }
        }
        __syncthreads();
        load_ahead(k + 128);
        for (i = 0; i < 128; i += 9)
            sum += s[i] - gathered[i % 2][i / 2] / 16;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The pointer moves inside the load, the compute uses the value too, and the loop is a do.
static __device__ float stream(const float *p, int n)
{
    __shared__ float s[32];
    float sum = 0, own;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in;
    auto p_ahead = p;
    auto n_ahead = n;
    bool has_ended = false;
    auto load_ahead = [&] {
        auto &p = p_ahead;
        auto &n = n_ahead;
        if (!has_ended) {
            has_ended = true;
            do {
                next_in.load(*p++);
                has_ended = !(--n > 0);
            } while (false);
        }
    };
    load_ahead();
    do {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = 1 + (own = next_in.take(*p++));
        __syncthreads();
        load_ahead();
        sum = 2 * sum + own * s[31 - threadIdx.x];
        __syncthreads();
    } while (--n > 0);
    return sum + *p;
}

static __global__ void in_helper(const float *in, float *out, int n)
{
    out[threadIdx.x] = stream(in + threadIdx.x, n);
}

static __global__ void asked_for(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in;
    auto load_ahead = [&](int k) {
        if (k < n) {
            next_in.load(in[k + threadIdx.x]);
        }
    };
    load_ahead(0);
    // copylift: rung=register
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: the register rung was asked for
        s[threadIdx.x] = next_in.take(in[k + threadIdx.x]);
        __syncthreads();
        load_ahead(k + 32);
        sum = 2 * sum + s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The compute chooses the next address, so neither load is prefetched.
static __global__ void chased(const int *a, const int *b, int *out, int n)
{
    __shared__ int as[32], bs[32];
    int next = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched into registers: it needs shared memory that may not be written yet
        as[threadIdx.x] = a[next + threadIdx.x] + 1;
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: the loop would still wait for another tile's load
        bs[threadIdx.x] = b[32 * k + threadIdx.x];
        __syncthreads();
        next = (as[3] + bs[31 - threadIdx.x]) % 32;
        __syncthreads();
    }
    out[threadIdx.x] = next;
}

// Other threads write the source before the loop, and only the barrier in it orders that.
static __global__ void written_before(float *data, int n)
{
    __shared__ float s[32];
    float sum = 0;
    data[31 - threadIdx.x] = threadIdx.x;
    for (int k = 0; k < n; k += 32) {
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [source-may-be-written]
        s[threadIdx.x] = 2 * data[k + threadIdx.x];
        __syncthreads();
        sum += s[31 - threadIdx.x];
    }
    data[n + threadIdx.x] = sum;
}

// The prefetch repeats the branch that an instantiation discards, up to its semicolon.
template <bool Reversed> __global__ void either_way(const float *in, float *out, int n)
{
    // Loads run ahead only where this holds.
    constexpr bool proved = copylift::gate<Reversed == 1 || Reversed == 0>::is_open;
    __shared__ float s[32];
    float sum = 0;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in(proved);
    auto load_ahead = [&](int k) {
        if (k < n) {
            int at = k;
            if constexpr (Reversed)
                at += 31 - threadIdx.x;
            else
                at += threadIdx.x;
            next_in.load(in[at]);
        }
    };
    if (proved) load_ahead(0);
    for (int k = 0; k < n; k += 32) {
        int at = k;
        if constexpr (Reversed)
            at += 31 - threadIdx.x;
        else
            at += threadIdx.x;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}register rung
        s[threadIdx.x] = 2 * next_in.take(in[at]);
        __syncthreads();
        if (proved) load_ahead(k + 32);
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    either_way<true><<<1, 32>>>(numbers<float>(128), numbers<float>(32), 128);
    either_way<false><<<1, 32>>>(numbers<float>(128), numbers<float>(32), 128);
    for (int n : {0, 32, 205})
        scaled<<<1, 32>>>(numbers<float>(n), numbers<float>(n), numbers<float>(32), n, 0.7f);
    for (int n : {0, 128, 640})
        transposed<<<1, 32>>>(numbers<float>(n), numbers<float>(n), numbers<float>(32), n);
    widened<<<1, 32>>>(numbers<Narrow>(160), numbers<float>(160), 5);
    int *rows = numbers<int>(192);
    in_place<<<1, 32>>>(numbers<int>(160), numbers<int>(160), 5);
    in_place<<<1, 32>>>(rows, rows + 32, 5);
    inner_loops<<<1, 64>>>(numbers<short>(450), numbers<int>(450), numbers<float>(64), 450);
    volatile int few = 16;
    inner_loops<<<1, few>>>(numbers<short>(450), numbers<int>(450), numbers<float>(64), 450);
    for (int n : {1, 5})
        in_helper<<<1, 32>>>(numbers<float>(32 + n), numbers<float>(32), n);
    asked_for<<<1, 32>>>(numbers<float>(128), numbers<float>(32), 128);
    chased<<<1, 32>>>(numbers<int>(64), numbers<int>(160), numbers<int>(32), 5);
    written_before<<<1, 32>>>(numbers<float>(160), 128);
    return finish();
}
