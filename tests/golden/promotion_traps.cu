// RUN: --promote
// EXECUTES: empty_batch async_16
// EXECUTES: temporaries async_16
// EXECUTES: two_strides async_16
// EXECUTES: countdown async_16
#include "harness.h"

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
    if (threadIdx.x >= rows)
        return;
    auto weight = static_cast<unsigned char>(out[threadIdx.x]);
    weight -= 100;
    float sum = 0;
    for (size_t pass = 0; pass < rows - 1; pass++)
        for (int k = 0; k < n; k++)
            sum += in[k] * weight;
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
    for (int k = 0; k < n; k++) {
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
    for (int y = threadIdx.y; y < 5; y += 4) for (int x = threadIdx.x; x < 9; x += 8)
        for (int k = 0; k < n; k++)
            sum += in[k] * x + y;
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
    const counter t = threadIdx.x;
    if (t >= 20)
        return;
    float sum = 0;
    for (counter k = n; k > 0; k--)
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
