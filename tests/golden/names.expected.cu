// Text that is printed or moved must name what the original named.
// RUN: --all -- -Werror=all-warnings
#include "harness.h"
#include <copylift/async.h>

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
    __shared__ __align__(16) float s_stages[2][128];
    const int t = threadIdx.x;
    float sum = offset;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int b) {
        if (b < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<128>(
                    copylift::make_tile<1, 128>(&s[0], [&](int, int c) { return &in[lower::offset + Table::SKIP + b + c]; }))) {
                s[t] = in[lower::offset + Table::SKIP + b + t];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int b = 0; b < n; b += 128) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(b + 128);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[127 - t];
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
    __shared__ __align__(16) float s[128];
    if (!copylift::try_load_tiles<128>(
            copylift::make_tile<1, 128>(&s[0], [&](int, int c) { return &in[c + ::SKIP + ::offset]; }))) {
        s[threadIdx.x] = in[skipped(threadIdx.x)];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x] + offset + SKIP;
}
} // namespace lower

// So do a template parameter and a parameter.
template <int SKIP> __global__ void hidden_by_parameters(const float *in, float *out, int offset)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<SKIP == 8>::is_open;
    __shared__ __align__(16) float s[128];
    if (!(proved && copylift::try_load_tiles<128>(
            copylift::make_tile<1, 128>(&s[0], [&](int, int c) { return &in[c + ::SKIP + ::offset]; })))) {
        s[threadIdx.x] = in[skipped(threadIdx.x)];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x] + offset + SKIP;
}

// Names that mean one thing inside the loop of copies, and another where it stands.
__global__ void inner_scope(const float *in, float *out)
{
    __shared__ __align__(16) float s[256];
    typedef char Word;
    if (!copylift::try_load_tiles<64>(
            copylift::make_tile<1, 256>(&s[0],
                [&](int, int c) { return &in[lower::SKIP + (unsigned long)8 + c]; }))) {
        for (int i = threadIdx.x; i < 256; i += 64) {
            using lower::SKIP;
            typedef double Word;
            s[i] = in[SKIP + sizeof(Word) + i];
        }
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x] + sizeof(Word);
}

// A lambda sees the kernel's `offset`.
__global__ void in_lambda(const float *in, float *out, int offset)
{
    __shared__ __align__(16) float s[128];
    auto load = [&] { s[threadIdx.x] = in[skipped(threadIdx.x)]; };
    if (!copylift::try_load_tiles<128>(
            copylift::make_tile<1, 128>(&s[0], [&](int, int c) { return &in[c + ::SKIP + ::offset]; }))) {
        load();
    }
    copylift::wait_all();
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
    __shared__ __align__(16) float s_stages[2][128];
    const int t = threadIdx.x;
    float sum = view.first;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int b) {
        if (b < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}}2 stages{{.*}}
            copylift::copy_async(s[t], in[view.at(b + t)]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int b = 0; b < n; b += 128) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(b + 128);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[127 - t];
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

// second_pair, with asynchronous copies that its callers may have to wait for.
__device__ Pair const &second_pair_async(const Pair *pairs)
{
    return pairs[1];
}

// A pointer to a base steps by the base's size.
__global__ void through_base(const Tagged *in, float *out)
{
    __shared__ Pair s[32];
    copylift::copy_async(s[threadIdx.x], second_pair_async(&in[threadIdx.x]));
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x].x;
}

struct Proxy {
    float x, y;
    __device__ const Proxy *operator&() const { return this + 1; }
};

__global__ void address_operator(const Proxy *in, float *out, int n)
{
    __shared__ __align__(16) Proxy s[128], guarded[128];
    const int t = threadIdx.x;
    if (!copylift::try_load_tiles<128>(
            copylift::make_tile<1, 128>(__builtin_addressof(s[0]), [&](int, int c) { return __builtin_addressof(in[c]); }))) {
        s[t] = in[t];
    }
    copylift::copy_async(guarded[t], __builtin_addressof(in[t ^ 1]), t < n, Proxy());
    copylift::wait_all();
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
    copylift::copy_async(s[t], in[int(shift) + (t ^ 1)]);
    copylift::wait_all();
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
    copylift::copy_async(s[t], &in[t], t < n, 4);
    copylift::wait_all();
    __syncthreads();
    out[t] = s[31 - t].value;
}

__global__ void decltype_of_counter(const float *in, float *out, int n)
{
    __shared__ __align__(16) float s_stages[2][128];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int b) {
        if (b < n) {
            auto &s = s_stages[pipe.current_stage()];
            decltype(b) i = b;
            i += t ^ 1;
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}}2 stages{{.*}}
            copylift::copy_async(s[t], in[i]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int b = 0; b < n; b += 128) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(b + 128);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[127 - t];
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
    __shared__ __align__(16) float s[128];
    float sum = 0;
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        if (!copylift::try_load_tiles<128>(
                copylift::make_tile<1, 128>(&s[0], [&](int, unsigned c) { return &in[b + c]; }))) {
            s[threadIdx.x] = in[b + threadIdx.x];
        }
        copylift::wait_all();
        __syncthreads();
        sum += s[Extent<decltype(s)>::value - 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The lambda would copy a reference's array, before the tile has arrived.
__global__ void captured_by_copy(const float *in, float *out, int n)
{
    __shared__ __align__(16) float s[32];
    float sum = 0;
    for (int b = 0; b < n; b += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        if (!copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[b + c]; }))) {
            s[threadIdx.x] = in[b + threadIdx.x];
        }
        auto read = [=](int i) { return s[i]; };
        copylift::wait_all();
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
        if (!copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&lower::pool[0], [&](int, unsigned c) { return &in[b + c]; }))) {
            lower::pool[threadIdx.x] = in[b + threadIdx.x];
        }
        copylift::wait_all();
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
        __shared__ __align__(16) Real s[128];
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        if (!copylift::try_load_tiles<128>(
                copylift::make_tile<1, 128>(&s[0], [&](int, int c) { return &in[b + c]; }))) {
            s[t] = in[b + t];
        }
        copylift::wait_all();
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
        __shared__ __align__(16) float s[32], scale[1];
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        if (!copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[b + c]; }))) {
            s[t] = in[b + t];
        }
        if (t == 0)
            scale[0] = b;
        copylift::wait_all();
        __syncthreads();
        sum += s[31 - t] * scale[0];
        __syncthreads();
    }
    out[t] = sum * scale[0];
}

static __device__ float fetch [[maybe_unused]](const float *in, int i)
{
    return in[i];
}

// Warnings are errors here, and the copies no longer need `fetch`, `get` and `x`.
__global__ void left_unused(const float *in, float *out)
{
    __shared__ float a[32], b[32], c[32];
    const int t = threadIdx.x;
    [[maybe_unused]] auto get = [&](int i) { return in[i]; };
    float x [[maybe_unused]], y;
    copylift::copy_async(a[t], in[t ^ 1]);
    copylift::copy_async(b[t], in[t ^ 2]);
    copylift::copy_async(c[t], in[t ^ 3]);
    copylift::wait_all();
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
