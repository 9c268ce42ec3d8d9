// What a prefetch must not run early or twice, and helpers that cannot be copied for it.
// RUN: --layout keep
#include "harness.h"

__device__ float use(const float *s, float sum)
{
    __syncthreads();
    sum = sum / 2 + s[31 - threadIdx.x];
    __syncthreads();
    return sum;
}

// The first iteration reads the thread's own entry, and its barrier publishes the others.
static __global__ void published_in_loop(const short *in, int *own, float *out, int n)
{
    __shared__ int table[32];
    __shared__ float s[32];
    const int t = threadIdx.x;
    own[t] = table[t] = 31 - t;
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [address-not-ahead]
        s[t] = in[k * 32 + table[(t + k) % 32]];
        sum = use(s, sum + s[t]);
    }
    own[32 + t] = t;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [source-may-be-written]
        s[t] = own[32 + (t + k) % 32];
        sum = use(s, sum + s[t]);
    }
    table[t] = t;
    for (int k = 0; k < n; k++) {
        const int is_wanted = k ? table[k] : 0;
        __syncthreads();
        if (!is_wanted)
            continue;
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [address-not-ahead]
        s[t] = in[k * 32 + t];
        sum = use(s, sum);
    }
    out[t] = sum;
}

struct Cursor {
    int at;

    __device__ float walk(const float *in, int n)
    {
        __shared__ float s[32];
        float sum = 0;
        for (int k = 0; k < n; k++) {
            // CHECK: :[[@LINE+1]]:13: remark: not prefetched{{.*}}'temporary object' changes
            s[threadIdx.x] = in[k * 32 + at];
            at ^= 1;
            sum = use(s, sum) + at;
        }
        return sum;
    }
};

// State that has no name of its own.
static __global__ void unnamed_state(const float *in, float *out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = Cursor{t}.walk(in, n);
    auto next = [at = t]() mutable { return at ^= 1; };
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}}'mutable capture' changes
        s[t] = 2 * in[k * 32 + next()];
        sum = use(s, sum);
    }
    out[t] = sum + next();
}

// A second copy of the arithmetic might be fused otherwise.
static __global__ void rounded(const short *in, float *out, int n, float a, float b)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [break-not-ahead]
        s[threadIdx.x] = in[k * 32 + threadIdx.x];
        sum = use(s, sum);
        if (a * k + b > 3)
            break;
    }
    for (int k = 0, at = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}}floating-point arithmetic
        s[threadIdx.x] = in[at + threadIdx.x];
        sum = use(s, sum);
        at += int(a * k + b);
    }
    out[threadIdx.x] = sum;
}

struct Table {
    int *__restrict__ other;
    int values[256];
};
__device__ Table table;

// The __restrict__ field says nothing about the object that holds it.
static __global__ void in_global_record(int *to, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [source-may-be-written]
        s[threadIdx.x] = table.values[k * 32 + threadIdx.x];
        to[k * 32 + 32 + threadIdx.x] = k + threadIdx.x;
        sum = use(s, sum);
    }
    out[threadIdx.x] = sum;
}

struct View {
    int *__restrict__ data;
};

// Another argument of the same size may have a plain pointer, so the kernel tests the two.
template <class T> __global__ void any_view(T in, T to, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = in.data[k * 32 + threadIdx.x];
        __syncthreads();
        sum = sum / 2 + s[31 - threadIdx.x];
        to.data[k * 32 + threadIdx.x] = k;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__device__ float with_default(const short *from, int i = 0);
__device__ float with_default(const short *from, int i) { return from[i]; }
extern "C" __device__ float with_c_linkage(const short *from) { return *from; }
namespace library
{
__device__ float imported(const short *from) { return *from; }
}
using library::imported;
class Private
{
    short first;
    friend __device__ float befriended(const Private *from);
};
__device__ float befriended(const Private *from) { return from->first; }
template <class T> struct Base {
    static __device__ float inherited(const T *from) { return *from; }
};
template <class T> struct Derived : Base<T> {
    using Base<T>::inherited;
    static __device__ float outer(const T *from) { return inherited(from); }
};
template <int N> struct Loader {
    static __device__ float specialised(const short *from) { return from[N]; }
};
template <> struct Loader<1> {
    static __device__ float specialised(const short *from) { return -*from; }
};

static __global__ void helpers(const short *in, float *out, int n)
{
    struct Local {
        __device__ float get(const short *from) const { return *from; }
    } local;
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'with_default' cannot be
        s[t] = with_default(in + k + t);
        sum = use(s, sum);
    }
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'with_c_linkage' cannot be
        s[t] = with_c_linkage(in + k + t);
        sum = use(s, sum);
    }
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'imported' cannot be
        s[t] = imported(in + k + t);
        sum = use(s, sum);
    }
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'get' cannot be
        s[t] = local.get(in + k + t);
        sum = use(s, sum);
    }
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'befriended' cannot be
        s[t] = befriended(reinterpret_cast<const Private *>(in) + k + t);
        sum = use(s, sum);
    }
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'inherited' cannot be
        s[t] = Derived<short>::outer(in + k + t);
        sum = use(s, sum);
    }
    out[t] = sum;
}

static __global__ void chosen_by_constant(const short *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}'specialised' cannot be
        s[threadIdx.x] = Loader<0>::specialised(in + k + threadIdx.x);
        sum = use(s, sum);
    }
    out[threadIdx.x] = sum;
}

struct Offset {
    int at;
    __device__ explicit Offset(int first) : at(first) {}
};

// The prefetch needs `wide`, which only its guard names, and an Offset, which has no default constructor.
static __global__ void declarations(const short *in, float *out, int n)
{
    __shared__ float s[32];
    Offset offset(0);
    float sum = 0;
    for (int k = 0; k < n; k++) {
        const double wide = k;
        offset = Offset(k * 32);
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = threadIdx.x < 3 * sizeof(wide) ? in[offset.at + threadIdx.x] : 0;
        sum = use(s, sum) + wide;
    }
    out[threadIdx.x] = sum;
}

#define IS_INSIDE(i) ((i) < n)

static __global__ void guard_in_macro(const short *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = IS_INSIDE(k + threadIdx.x) ? in[k + threadIdx.x] : 0;
        sum = use(s, sum);
    }
    out[threadIdx.x] = sum;
}

constexpr int FIRST = 0, STEP = 32;

static __global__ void loop_headers(const short *in, float *out, int n)
{
    __shared__ float s[32];
    int at = threadIdx.x;
    float sum = 0;
    // With another FIRST the inner loop would never come to the prefetch, which `scale` would need.
    for (int k = 0; k < n; k += 32) {
        const float scale = in[k];
        for (int half = FIRST; half < 2; half++) {
            // CHECK: :[[@LINE+1]]:13: remark: not prefetched{{.*}}no one place
            s[threadIdx.x] = scale * in[k + half];
            sum = use(s, sum);
        }
        sum += scale;
    }
    for (int k = 0, &other = at; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [not-editable]
        s[threadIdx.x] = in[k + at];
        sum = use(s, sum);
        other ^= 1;
    }
    for (int k = 0, j = 0; k < n; k += STEP, j++) {
        enum { STEP = 2 };
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched{{.*}} [address-not-ahead]
        s[threadIdx.x] = in[j * STEP + threadIdx.x];
        sum = use(s, sum);
    }
    out[threadIdx.x] = sum;
}

typedef int Index;

// A narrower Index would mean another slot, and another register.
static __global__ void typed_slot(const float *in, float *out, int n)
{
    __shared__ float s[288];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        const Index slot = threadIdx.x + 256;
        const float own = in[k + threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[slot] = own;
        __syncthreads();
        sum = sum / 2 + s[slot ^ 1] + own;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void typed_register(const float *in, float *out, int n)
{
    __shared__ float s[2][2][32];
    float sum = 0, next[2];
    for (int k = 0; k < n; k++) {
        for (int i = 0; i < 2; i++)
            next[i] = in[k * 64 + i * 32 + threadIdx.x];
        if (k)
            sum = sum / 2 + s[k & 1][1][31 - threadIdx.x];
        for (int i = 0; i < 2; i++) {
            const Index j = i;
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-element]
            s[(k + 1) & 1][i][threadIdx.x] = next[j];
        }
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    Table *symbol;
    cudaGetSymbolAddress((void **)&symbol, table);
    published_in_loop<<<1, 32>>>(numbers<short>(160), numbers<int>(64), numbers<float>(32), 5);
    unnamed_state<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 5);
    rounded<<<1, 32>>>(numbers<short>(160), numbers<float>(32), 5, 1, 0.5f);
    in_global_record<<<1, 32>>>(symbol->values, numbers<float>(32), 5);
    any_view<View><<<1, 32>>>({numbers<int>(160)}, {numbers<int>(160)}, numbers<float>(32), 5);
    helpers<<<1, 32>>>(numbers<short>(160), numbers<float>(32), 160);
    chosen_by_constant<<<1, 32>>>(numbers<short>(160), numbers<float>(32), 160);
    declarations<<<1, 32>>>(numbers<short>(160), numbers<float>(32), 5);
    guard_in_macro<<<1, 32>>>(numbers<short>(150), numbers<float>(32), 150);
    loop_headers<<<1, 32>>>(numbers<short>(160), numbers<float>(32), 160);
    typed_slot<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 160);
    typed_register<<<1, 32>>>(numbers<float>(320), numbers<float>(32), 5);
    return finish();
}
