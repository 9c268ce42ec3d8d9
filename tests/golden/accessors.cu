// Copies whose load or store stands in an accessor, and bytes that change their type on the way.
// RUN:
#include "harness.h"

template <class T> class Walker {
    const T *data;
    int at, step;

    __device__ T advance(int by)
    {
        at += by;
        if (at >= 96)
            at -= 96;
        return data[at];
    }

  public:
    __device__ Walker(const T *first, int start) : data(first), at(start), step(32) {}
    __device__ T next() { return advance(step); }
    __device__ T here() const { return data[at]; }
    // A reference to this result would dangle.
    __device__ double widened() { at++; return data[at % 96]; }
};

struct Column {
    Walker<float> walker;
    int offset;
};

// copylift: rung=element
static __global__ void walks(const float *a, float *out)
{
    __shared__ float s[6 * 33];
    __shared__ double wide[32];
    Column column = {Walker<float>(a, threadIdx.x), int(threadIdx.x)};
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-{{.*}}]
    s[column.offset ^ 1] = column.walker.here();
    // CHECK: :[[@LINE+1]]:{{.*}}: remark: {{.*}} [async-{{.*}}]
    s[column.offset + 33] = s[column.offset + 66] = column.walker.next();
    for (int row = 3; row < 6; row++)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-{{.*}}]
        s[column.offset + 33 * row] = column.walker.next();
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [not-a-copy]
    wide[threadIdx.x] = column.walker.widened();
    __syncthreads();
    float sum = wide[31 - threadIdx.x];
    for (int row = 0; row < 6; row++)
        sum = 2 * sum + s[33 * row + 31 - threadIdx.x];
    out[threadIdx.x] = sum;
}

struct Counter {
    int at;
    __device__ float take(const float *from) { at += 32; return from[at]; }
};

static __global__ void left_side_reads_the_counter(const float *a, float *out)
{
    __shared__ float s[64];
    Counter counter = {int(threadIdx.x)};
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [side-effect]
    s[counter.at] = counter.take(a);
    __syncthreads();
    out[threadIdx.x] = s[63 - threadIdx.x];
}

__device__ float4 get4(const float *from) { return *reinterpret_cast<const float4 *>(from); }
__device__ void put4(float *to, float4 value) { *reinterpret_cast<float4 *>(to) = value; }
__device__ void put_and_count(float *to, float value, int &count) { *to = value; count++; }

static __global__ void setters(const float *a, float *out, int n)
{
    __shared__ __align__(16) float s[128];
    __shared__ float other[32];
    float sum = 0;
    int count = 0;
    for (int k = 0; k < n; k += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-{{.*}}]
        put4(&s[4 * threadIdx.x], get4(a + k + 4 * threadIdx.x));
        __syncthreads();
        sum += get4(&s[124 - 4 * threadIdx.x]).y;
        __syncthreads();
    }
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [side-effect]
    put_and_count(&other[threadIdx.x], a[threadIdx.x], count);
    __syncthreads();
    out[threadIdx.x] = sum + count + other[31 - threadIdx.x];
}

template <class T> struct alignas(16) Bundle {
    static constexpr int count = 16 / sizeof(T);
    T items[count];
    Bundle() = default;
    __device__ explicit Bundle(int4 bits) { memcpy(&items, &bits, sizeof bits); }
};

typedef float real;
typedef Bundle<real> Reals;

template <class T> __device__ Bundle<T> bundle_at(const T *first)
{
    return Bundle<T>(*reinterpret_cast<const int4 *>(first));
}

// The two halves meet unless n is a multiple of 4.
static __global__ void bundles(const real *a, const real *b, real *out, int n)
{
    extern __shared__ Reals both[];
    Reals *second = both + n / Reals::count;
    for (int i = threadIdx.x * Reals::count; i + Reals::count <= n + 3; i += 32 * Reals::count) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time [async-element]
        both[i / Reals::count] = bundle_at(a + i);
        second[i / Reals::count] = bundle_at(b + i);
    }
    __syncthreads();
    out[threadIdx.x] = both[31 - threadIdx.x].items[1] + second[threadIdx.x].items[2];
}

static __global__ void by_memcpy(const float *a, const char *bytes, float *out, int n)
{
    __shared__ float s[96], loose[32];
    float sum = 0;
    for (int k = 0; k < n; k += 96) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-{{.*}}]
        memcpy(&s[3 * threadIdx.x], a + k + 3 * threadIdx.x, 3 * sizeof(float));
        __syncthreads();
        sum += s[95 - threadIdx.x];
        __syncthreads();
    }
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [narrow-element]
    memcpy(&loose[threadIdx.x], bytes + 1 + threadIdx.x, 4);
    __syncthreads();
    out[threadIdx.x] = sum + __float_as_int(loose[31 - threadIdx.x]) % 7;
}

namespace plain {
template <int N> __device__ void fetch(float *to, const float *from) { to[N - 1 - threadIdx.x] = from[threadIdx.x]; }
}
namespace scaled {
template <int N> __device__ void fetch(float *to, const float *from) { to[threadIdx.x] = N * from[threadIdx.x]; }
}

// copylift: rung=element
template <int N> __global__ void namesakes(const float *a, float *out)
{
    __shared__ float s[N];
    plain::fetch<N>(s, a);
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x];
}

int main()
{
    walks<<<1, 32>>>(numbers<float>(96), numbers<float>(32));
    left_side_reads_the_counter<<<1, 32>>>(numbers<float>(64), numbers<float>(32));
    setters<<<1, 32>>>(numbers<float>(512), numbers<float>(32), 512);
    bundles<<<1, 32, 2 * 160 * sizeof(real)>>>(numbers<real>(160), numbers<real>(160), numbers<real>(32), 160);
    by_memcpy<<<1, 32>>>(numbers<float>(384), numbers<char>(40), numbers<float>(32), 384);
    namesakes<32><<<1, 32>>>(numbers<float>(32), numbers<float>(32));
    return finish();
}
