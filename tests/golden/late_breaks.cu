// Loops with atomics to another array, and breaks that the compute decides.
// RUN:

__global__ void counts(const int *__restrict__ in, int *__restrict__ bins, int n)
{
    __shared__ int s[128];
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}2 stages
        s[threadIdx.x] = in[b + threadIdx.x];
        __syncthreads();
        atomicAdd(&bins[s[127 - threadIdx.x] & 15], 1);
        __syncthreads();
    }
}

// The old value could tell the block that another has written the source.
__global__ void learns(const int *__restrict__ in, int *__restrict__ bins, int n)
{
    __shared__ int s[128];
    int sum = 0;
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}[loop-synchronises]
        s[threadIdx.x] = in[b + threadIdx.x];
        __syncthreads();
        sum += atomicAdd(&bins[threadIdx.x], s[127 - threadIdx.x]);
        __syncthreads();
    }
    bins[128 + threadIdx.x] = sum;
}

__global__ void unpromised(const int *__restrict__ in, int *__restrict__ out, int n)
{
    __shared__ int s[128];
    int rounds = 0;
    for (int b = 0; b < n; b += 128) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}}[break-not-ahead]
        s[threadIdx.x] = in[b + threadIdx.x];
        __syncthreads();
        rounds += 1 + (s[127 - threadIdx.x] & 1);
        if (__syncthreads_and(rounds > 2))
            break;
    }
    out[threadIdx.x] = rounds;
}

// The first break bounds the addresses, so the prefetch keeps it. The next pass starts with a tile still in flight.
__global__ void promised(const int *__restrict__ in, int *__restrict__ out, int n)
{
    __shared__ int s[128];
    int sum = 0;
    for (int pass = 1; pass < 7; pass += 2) {
        int rounds = 0;
        // copylift: in-bounds
        for (int b = 0;; b += 128) {
            if (b >= n)
                break;
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}}2 stages
            s[threadIdx.x] = in[b + threadIdx.x];
            __syncthreads();
            sum += s[127 - threadIdx.x];
            rounds += 1 + (s[threadIdx.x ^ 1] & 1);
            if (__syncthreads_and(rounds > pass))
                break;
        }
    }
    out[threadIdx.x] = sum;
}

int main()
{
    int *in, *out;
    cudaMallocManaged(&in, 512 * sizeof(int));
    cudaMallocManaged(&out, 256 * sizeof(int));
    for (int i = 0; i < 512; i++)
        in[i] = i * 7 % 23, out[i / 2] = 0;
    counts<<<1, 128>>>(in, out, 512);
    learns<<<1, 128>>>(in, out, 512);
    unpromised<<<1, 128>>>(in, out, 512);
    promised<<<1, 128>>>(in, out, 512);
    return cudaDeviceSynchronize();
}
