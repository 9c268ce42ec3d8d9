// Text that is printed or moved must name what the original named.
// RUN: --all -- -Werror=all-warnings
#include "harness.h"

__constant__ int offset = 0;
constexpr int SKIP = 4;

namespace lower
{
__constant__ int offset = 8;
constexpr int SKIP = 12;
} // namespace lower

struct Table {
    static constexpr int SKIP = 16;
};

// EXECUTES: qualified async_16
__global__ void qualified(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    float sum = offset;
    for (int b = 0; b < n; b += 128) {
        s[t] = in[lower::offset + Table::SKIP + b + t];
        __syncthreads();
        sum += s[127 - t];
        __syncthreads();
    }
    out[t] = sum;
}

__device__ int skipped(int i)
{
    return i + SKIP + offset;
}

// The helper means the outer names, which the kernel's namespace hides.
namespace lower
{
__global__ void inner(const float *in, float *out)
{
    __shared__ float s[128];
    s[threadIdx.x] = in[skipped(threadIdx.x)];
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x] + offset + SKIP;
}
} // namespace lower

// So do a template parameter and a parameter.
template <int SKIP> __global__ void hidden_by_parameters(const float *in, float *out, int offset)
{
    __shared__ float s[128];
    s[threadIdx.x] = in[skipped(threadIdx.x)];
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x] + offset + SKIP;
}

// Names that mean one thing inside the loop of copies, and another where it stands.
__global__ void inner_scope(const float *in, float *out)
{
    __shared__ float s[256];
    typedef char Word;
    for (int i = threadIdx.x; i < 256; i += 64) {
        using lower::SKIP;
        typedef double Word;
        s[i] = in[SKIP + sizeof(Word) + i];
    }
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x] + sizeof(Word);
}

// A lambda sees the kernel's `offset`.
__global__ void in_lambda(const float *in, float *out, int offset)
{
    __shared__ float s[128];
    auto load = [&] { s[threadIdx.x] = in[skipped(threadIdx.x)]; };
    load();
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x] + offset;
}

struct Base {
    int first;
    __device__ int at(int i) const { return first + i; }
};

struct Hiding : Base {
    int first;
};

__global__ void hidden_field(const float *in, float *out, int n, Hiding view)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    float sum = view.first;
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}2 stages{{.*}}
        s[t] = in[view.at(b + t)];
        __syncthreads();
        sum += s[127 - t];
        __syncthreads();
    }
    out[t] = sum;
}

struct Tag {
    float tag;
};

struct Pair {
    float x, y;
};

struct Tagged : Tag, Pair {
};

__device__ Pair second_pair(const Pair *pairs)
{
    return pairs[1];
}

// A pointer to a base steps by the base's size.
__global__ void through_base(const Tagged *in, float *out)
{
    __shared__ Pair s[32];
    s[threadIdx.x] = second_pair(&in[threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x].x;
}

struct Proxy {
    float x, y;
    __device__ const Proxy *operator&() const { return this + 1; }
};

__global__ void address_operator(const Proxy *in, float *out, int n)
{
    __shared__ Proxy s[128], guarded[128];
    const int t = threadIdx.x;
    s[t] = in[t];
    guarded[t] = t < n ? in[t ^ 1] : Proxy();
    __syncthreads();
    out[t] = s[127 - t].x + guarded[127 - t].y;
}

enum Shift { BY_FOUR = 4 };

__device__ int operator+(Shift, int)
{
    return 0;
}

__device__ float shifted(const float *in, int by, int i)
{
    return in[by + i];
}

__global__ void enumeration(const float *in, float *out, Shift shift)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    s[t] = shifted(in, shift, t ^ 1);
    __syncthreads();
    out[t] = s[31 - t];
}

struct Scaled {
    float value;
    Scaled() = default;
    __device__ Scaled(float plain) : value(plain) {}
    __device__ explicit Scaled(int eighths) : value(eighths / 8.f) {}
};

__global__ void explicit_constructor(const Scaled *in, float *out, int n)
{
    __shared__ Scaled s[32];
    const int t = threadIdx.x;
    s[t] = t < n ? in[t] : 4;
    __syncthreads();
    out[t] = s[31 - t].value;
}

__global__ void decltype_of_counter(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    float sum = 0;
    for (int b = 0; b < n; b += 128) {
        decltype(b) i = b;
        i += t ^ 1;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}2 stages{{.*}}
        s[t] = in[i];
        __syncthreads();
        sum += s[127 - t];
        __syncthreads();
    }
    out[t] = sum;
}

template <class T> struct Extent {
    static constexpr int value = 1;
};

template <class T, int N> struct Extent<T[N]> {
    static constexpr int value = N;
};

__global__ void decltype_of_tile(const float *in, float *out, int n)
{
    __shared__ float s[128];
    float sum = 0;
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        s[threadIdx.x] = in[b + threadIdx.x];
        __syncthreads();
        sum += s[Extent<decltype(s)>::value - 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The lambda would copy a reference's array, before the tile has arrived.
__global__ void captured_by_copy(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int b = 0; b < n; b += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        s[threadIdx.x] = in[b + threadIdx.x];
        auto read = [=](int i) { return s[i]; };
        __syncthreads();
        sum += read(31 - threadIdx.x);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

namespace lower
{
extern __shared__ float pool[];
}

__global__ void qualified_tile(const float *in, float *out, int n)
{
    float sum = 0;
    for (int b = 0; b < n; b += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        lower::pool[threadIdx.x] = in[b + threadIdx.x];
        __syncthreads();
        sum += lower::pool[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

using Real = int;

// Before the loop, Real is another type.
__global__ void tile_of_local_type(const float *in, float *out, int n)
{
    const int t = threadIdx.x;
    float sum = 0;
    for (int b = 0; b < n; b += 128) {
        using Real = float;
        __shared__ Real s[128];
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        s[t] = in[b + t];
        __syncthreads();
        sum += s[127 - t] / 2;
        __syncthreads();
    }
    out[t] = sum;
}

// Moved out with the tile, `scale` would hide the outer one from the last line.
__constant__ float scale[1] = {3};

__global__ void tile_with_neighbour(const float *in, float *out, int n)
{
    const int t = threadIdx.x;
    float sum = 0;
    for (int b = 0; b < n; b += 32) {
        __shared__ float s[32], scale[1];
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        s[t] = in[b + t];
        if (t == 0)
            scale[0] = b;
        __syncthreads();
        sum += s[31 - t] * scale[0];
        __syncthreads();
    }
    out[t] = sum * scale[0];
}

static __device__ float fetch(const float *in, int i)
{
    return in[i];
}

// Warnings are errors here, and the copies no longer need `fetch`, `get` and `x`.
__global__ void left_unused(const float *in, float *out)
{
    __shared__ float a[32], b[32], c[32];
    const int t = threadIdx.x;
    auto get = [&](int i) { return in[i]; };
    float x, y;
    a[t] = fetch(in, t ^ 1);
    b[t] = get(t ^ 2);
    x = in[t ^ 3];
    c[t] = x;
    __syncthreads();
    y = a[31 - t] + b[31 - t];
    out[t] = y * c[31 - t];
}

template <class T> const T *records(size_t count)
{
    return reinterpret_cast<const T *>(numbers<float>(count * sizeof(T) / sizeof(float)));
}

int main()
{
    const float *in = numbers<float>(512);
    Hiding view;
    view.Base::first = 4, view.first = 40;
    qualified<<<1, 128>>>(in, numbers<float>(128), 384);
    lower::inner<<<1, 128>>>(in, numbers<float>(128));
    hidden_by_parameters<8><<<1, 128>>>(in, numbers<float>(128), 20);
    inner_scope<<<1, 64>>>(in, numbers<float>(64));
    in_lambda<<<1, 128>>>(in, numbers<float>(128), 20);
    hidden_field<<<1, 128>>>(in, numbers<float>(128), 384, view);
    through_base<<<1, 32>>>(records<Tagged>(34), numbers<float>(32));
    address_operator<<<1, 128>>>(records<Proxy>(130), numbers<float>(128), 100);
    enumeration<<<1, 32>>>(in, numbers<float>(32), BY_FOUR);
    explicit_constructor<<<1, 32>>>(records<Scaled>(32), numbers<float>(32), 20);
    decltype_of_counter<<<1, 128>>>(in, numbers<float>(128), 384);
    decltype_of_tile<<<1, 128>>>(in, numbers<float>(128), 384);
    captured_by_copy<<<1, 32>>>(in, numbers<float>(32), 96);
    qualified_tile<<<1, 32, 128>>>(in, numbers<float>(32), 96);
    tile_of_local_type<<<1, 128>>>(in, numbers<float>(128), 384);
    tile_with_neighbour<<<1, 32>>>(in, numbers<float>(32), 96);
    left_unused<<<1, 32>>>(in, numbers<float>(32));
    return finish();
}
