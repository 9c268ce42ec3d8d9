// One small tile loop, with a helper and a guard. tests/scripts/dumps.py compares each --dump stage with its file here.
constexpr int TILE = 128;

__device__ int position(int k)
{
    return k + threadIdx.x;
}

__global__ void sum_tiles(const float *__restrict__ in, float *out, int n)
{
    __shared__ float tile[TILE];
    float sum = 0;
    for (int k = 0; k < n; k += TILE) {
        const int i = position(k);
        tile[threadIdx.x] = i < n ? in[i] : 0;
        __syncthreads();
        for (int j = 0; j < TILE; j++)
            sum += tile[j];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
