// Near misses. With the cost model on, none of these becomes asynchronous, and each says why.
// RUN: --layout keep
__constant__ float table[64];

__global__ void values(const float *a, const int *whole, const volatile float *flags, const short *narrow, float *out)
{
    __shared__ float s[7][64];
    __shared__ short odd[64];
    const int t = threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [not-a-copy]
    s[0][t] = 2 * a[t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}'int' is converted to 'float' [not-a-copy]
    s[1][t] = whole[t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [volatile]
    s[2][t] = flags[t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [source-not-global]
    s[3][t] = table[t];
    const float kept = a[t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [value-reused]
    s[4][t] = kept;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [narrow-element]
    odd[t] = narrow[2 * t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [many-writers]
    s[5][t / 2] = a[t / 2];
    __syncwarp();
    out[t] = s[5][t / 2];
    // CHECK: :[[@LINE+2]]:5: remark: {{.*}} [turned-off]
    // copylift: off
    s[6][t] = a[t];
    __syncthreads();
    out[t] = s[t % 7][63 - t] + odd[t ^ 1] + kept;
}

__global__ void may_alias(const float *in, float *out, int n)
{
    __shared__ float s[64];
    for (int k = 0; k < n; k += 64) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: the loop may write 'in' [source-may-be-written]
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        out[int(s[0]) + threadIdx.x] = s[63 - threadIdx.x];
        __syncthreads();
    }
}

__global__ void hidden_store(float *data, float *out, int n)
{
    __shared__ float s[64];
    float sum = 0;
#undef FEED_BACK // the condition below now means something else than it does where a gate would stand
    for (int k = 0; k < n; k += 64) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [loop-synchronises]
        s[threadIdx.x] = data[k + threadIdx.x];
        __syncthreads();
#ifdef FEED_BACK
        data[k + 64 + threadIdx.x] = sum;
#endif
        sum += s[63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void keeps_old(const float *in, float *out, int n)
{
    __shared__ float s[64];
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        if (k + threadIdx.x < n)
            // CHECK: :[[@LINE+1]]:13: remark: not asynchronous: {{.*}} [tile-keeps-state]
            s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        sum += s[63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void linked(const int *pages, float *out, int n)
{
    __shared__ int s[64];
    int page = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [address-not-ahead]
        s[threadIdx.x] = pages[page * 64 + threadIdx.x];
        __syncthreads();
        page = s[63];
        __syncthreads();
    }
    out[threadIdx.x] = page;
}

__global__ void stops_early(const int *in, float *out)
{
    __shared__ int s[64];
    for (int k = 0; k < 1000; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [break-not-ahead]
        s[threadIdx.x] = in[k * 64 + threadIdx.x];
        __syncthreads();
        if (s[63] < 0)
            break;
        __syncthreads();
    }
    out[threadIdx.x] = 1;
}

__global__ void __launch_bounds__(64) costs_blocks(const float4 *in, float *out, int n)
{
    __shared__ float4 s[64 * 20];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: {{.*}} resident blocks {{.*}} [no-gain]
        s[threadIdx.x * 20] = in[k * 64 + threadIdx.x];
        __syncthreads();
        sum += s[(63 - threadIdx.x) * 20].x;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Only one instantiation is launched in place, but both run one text.
template <int Step> static __global__ void clears(const float *in, float *cleared, float *out, int n)
{
    __shared__ float s[Step];
    float sum = 0;
    for (int k = 0; k < n; k += Step) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: the loop may write 'in' [source-may-be-written]
        s[threadIdx.x] = in[k + threadIdx.x];
        cleared[k + threadIdx.x] = 0;
        __syncthreads();
        sum += s[Step - 1 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

void clear_twice()
{
    float *a, *b, *out;
    cudaMalloc(&a, 4096);
    cudaMalloc(&b, 4096);
    cudaMalloc(&out, 512);
    clears<128><<<1, 128>>>(a, b, out, 512);
    clears<64><<<1, 64>>>(a, a, out, 512);
}

// CHECK: :[[@LINE+1]]:47: remark: {{.*}} [not-instantiated]
template <class T, int... Ns> __global__ void unused(const T *in, T *out)
{
    __shared__ T s[64];
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = s[63 - threadIdx.x];
}

__global__ void staged_in_registers(const float *in, float *out)
{
    __shared__ float s[128];
    float held[2];
    for (int i = 0; i < 2; i++)
        held[1 - i] = in[i * 64 + threadIdx.x];
    for (int i = 0; i < 2; i++)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} local array 'held' [value-reused]
        s[i * 64 + threadIdx.x] = held[i];
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x];
}

#ifdef __clang__
typedef float Quad __attribute__((ext_vector_type(4)));

__global__ void vector_lanes(const float *in, const Quad *quads, float *out)
{
    __shared__ Quad wide[64];
    __shared__ float s[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} has no address [narrow-element]
    wide[threadIdx.x].y = in[threadIdx.x];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} has no address [narrow-element]
    s[threadIdx.x] = quads[threadIdx.x][2];
    __syncthreads();
    out[threadIdx.x] = wide[63 - threadIdx.x][1] + s[63 - threadIdx.x];
}
#endif

__global__ void long_memcpy(const float *in, float *out, int n)
{
    __shared__ float s[256];
    if (threadIdx.x == 0)
        // CHECK: :[[@LINE+1]]:9: remark: left alone: a memcpy {{.*}} [unsupported]
        memcpy(s, in, n * sizeof(float));
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x];
}
