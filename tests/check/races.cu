// Races across loops, branches, jumps, helpers and views of dynamic shared memory.
#define N 128

__global__ void no_barrier(const float *in, float *out)
{
    __shared__ float s[N];
    s[threadIdx.x] = in[threadIdx.x];
    out[threadIdx.x] = s[N - 1 - threadIdx.x]; // definite read-after-write
}

__global__ void back_edge(const float *in, float *out, int n)
{
    __shared__ float s[N];
    float sum = 0;
    for (int base = 0; base < n; base += N) {
        s[threadIdx.x] = in[base + threadIdx.x]; // definite write-after-read
        __syncthreads();
        for (int i = 0; i < N; i++)
            sum += s[i];
    }
    out[threadIdx.x] = sum;
}

__global__ void two_writers(const float *in, float *out)
{
    __shared__ float s[N];
    s[threadIdx.x % 64] = in[threadIdx.x]; // definite write-after-write
    __syncthreads();
    out[threadIdx.x] = s[0];
}

__global__ void opposite_arms(const float *in, float *out)
{
    __shared__ float s[N];
    if (threadIdx.x < 64)
        s[threadIdx.x] = in[threadIdx.x];
    else
        out[threadIdx.x] = s[threadIdx.x - 64]; // definite read-after-write
}

__global__ void writer_returns(const float *in, float *out)
{
    __shared__ float total;
    if (threadIdx.x == 0) {
        total = in[0];
        return;
    }
    out[threadIdx.x] = total; // definite read-after-write
}

__global__ void break_skips_barrier(const float *in, float *out, int n)
{
    __shared__ float s[N];
    for (int i = 0;; i++) {
        s[threadIdx.x] = in[i * N + threadIdx.x];
        if (i == 2)
            break;
        __syncthreads();
    }
    out[threadIdx.x] = s[threadIdx.x ^ 64]; // definite read-after-write
}

__global__ void continue_skips_barrier(const float *in, float *out)
{
    __shared__ float s[N];
    for (int i = 0; i < 4; i++) {
        s[threadIdx.x] = in[i * N + threadIdx.x]; // definite write-after-read
        __syncthreads();
        out[i * N + threadIdx.x] = s[threadIdx.x ^ 64];
        if (i & 1)
            continue;
        __syncthreads();
    }
}

struct Board {
    float *slots;
    __device__ void post(float value) { slots[threadIdx.x] = value; }
    __device__ float first() const { return slots[0]; } // definite read-after-write
};

__global__ void through_methods(const float *in, float *out)
{
    __shared__ float s[N];
    Board board{s};
    board.post(in[threadIdx.x]);
    out[threadIdx.x] = board.first();
}

__global__ void two_views(const int *in, float *out)
{
    extern __shared__ int words[];
    extern __shared__ double wide[];
    words[threadIdx.x] = in[threadIdx.x];
    out[threadIdx.x] = wide[threadIdx.x]; // definite read-after-write
}

__global__ void carved(const float *in, float *out, int chunk)
{
    extern __shared__ float pool[];
    float *second = pool + chunk;
    for (int i = threadIdx.x; i < chunk; i += blockDim.x) {
        pool[i] = in[i];
        second[i] = in[chunk + i];
    }
    out[threadIdx.x] = second[0]; // definite read-after-write
}

__global__ void atomic_and_plain(const int *in, int *out)
{
    __shared__ int count;
    if (threadIdx.x == 0)
        count = 0;
    atomicAdd(&count, in[threadIdx.x]); // definite read-after-write
    __syncthreads();
    out[threadIdx.x] = count;
}

__global__ void scatter(const int *where, float *out)
{
    __shared__ float s[N];
    s[where[threadIdx.x]] = threadIdx.x; // possible write-after-write
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x];
}

// Right whenever width is at least the block's, which the source does not say.
__global__ void unstated_precondition(const float *in, float *out, int width) // note assumed-launch
{
    extern __shared__ float rows[];
    rows[threadIdx.x] = in[threadIdx.x];
    rows[width + threadIdx.x] = in[N + threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = rows[0];
}

// Nothing is assumed that a launch contradicts.
__global__ void broken_precondition(const float *in, float *out, int width)
{
    extern __shared__ float rows[];
    rows[threadIdx.x] = in[threadIdx.x];
    rows[width + threadIdx.x] = in[N + threadIdx.x]; // possible write-after-write
    __syncthreads();
    out[threadIdx.x] = rows[0];
}

// Nor does a missing barrier become a condition on the arguments.
__global__ void shifts_by_argument(const float *in, float *out, int shift)
{
    extern __shared__ float rows[];
    rows[threadIdx.x] = in[threadIdx.x];
    out[threadIdx.x] = rows[threadIdx.x + shift]; // possible read-after-write
}

// The same, where no made-up pitch is large enough.
__global__ void unstated_pitch(const float *in, float *out, int pitch, int width)
{
    extern __shared__ float rows[];
    for (int i = threadIdx.x; i < 64 * width; i += blockDim.x)
        rows[i] = in[i];
    rows[pitch + threadIdx.x + 1] = 1; // possible write-after-write
    __syncthreads();
    out[threadIdx.x] = rows[0];
}

// Only one thread holds the key, but that is a fact about the data.
__global__ void one_match(const int *keys, int *out, int key)
{
    __shared__ int found;
    if (keys[threadIdx.x] == key)
        found = threadIdx.x; // possible write-after-write
    __syncthreads();
    out[threadIdx.x] = found;
}

void launch(float *f, int *i)
{
    no_barrier<<<1, N>>>(f, f);
    back_edge<<<1, N>>>(f, f, 512);
    two_writers<<<1, N>>>(f, f);
    opposite_arms<<<1, N>>>(f, f);
    break_skips_barrier<<<1, N>>>(f, f, 4);
    continue_skips_barrier<<<1, N>>>(f, f);
    through_methods<<<1, N>>>(f, f);
    two_views<<<1, N, 1024>>>(i, f);
    unstated_precondition<<<1, N, 4096>>>(f, f, N);
    broken_precondition<<<1, N, 4096>>>(f, f, N / 2);
    shifts_by_argument<<<1, N, 4096>>>(f, f, (int)*f);
}

// Only a `rows` of 16 or more, which the tile cannot take, lets the read run on into the second plane.
__global__ void __launch_bounds__(256) next_plane(float *out, int rows)
{
    __shared__ float s[2][16][16];
    const int x = threadIdx.x, y = threadIdx.y;
    s[0][y][x] = x;
    __syncthreads();
    const float below = y < rows ? s[0][y + 1][x] : 0;
    s[1][y][x] = below; // possible write-after-read
    __syncthreads();
    out[y * 16 + x] = s[1][x][y];
}

void launch_next_plane(float *out, int rows)
{
    next_plane<<<1, dim3(16, 16)>>>(out, rows);
}

__global__ void stored_by_all(float *out, int pitch)
{
    __shared__ int first;
    first = blockIdx.x * pitch;
    out[first + threadIdx.x] = 1; // possible read-after-write
}

// The two loads differ, since a store lies between them.
__global__ void reloaded(int *g)
{
    __shared__ int s;
    const int t = threadIdx.x, before = g[0];
    __syncthreads();
    if (t == 0)
        g[0] = before + 1;
    __syncthreads();
    const int after = g[0];
    if (t == 0)
        s = before;
    if (t == 32)
        s = after; // definite write-after-write
    __syncthreads();
    g[1 + t] = s;
}

void launch_reloaded(int *g)
{
    reloaded<<<1, 64>>>(g);
}

// The array's reuse races with its filling only if the loop does not run.
__global__ void reused_after_loop(const float *in, float *out, int count)
{
    __shared__ float s[64];
    float sum = 0;
    s[threadIdx.x] = in[threadIdx.x];
    for (int k = 0; k < count - 255; k += 256) {
        __syncthreads();
        sum += s[threadIdx.x ^ 1];
        __syncthreads();
    }
    s[63 - threadIdx.x] = sum; // possible write-after-write
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x];
}

void launch_reused(float *f, int count)
{
    reused_after_loop<<<1, 64>>>(f, f, count);
}
