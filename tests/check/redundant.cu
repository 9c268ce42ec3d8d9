// Barriers that order nothing, and barriers that only seem to.
__global__ void twice(const float *in, float *out)
{
    __shared__ float s[128];
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads(); // note redundant-barrier
    __syncthreads();
    out[threadIdx.x] = s[127 - threadIdx.x];
}

__global__ void own_element(const float *__restrict__ in, float *__restrict__ out)
{
    __shared__ float s[128];
    const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    s[t] = in[t];
    __syncthreads(); // note redundant-barrier
    out[t] = s[t];
}

// The output may be the input.
__global__ void orders_global_memory(const float *in, float *out)
{
    const float value = in[127 - threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = value;
}

__global__ void needed_in_another_build(const float *__restrict__ in, float *__restrict__ out)
{
    __shared__ float s[128];
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
#ifdef MIRROR
    out[threadIdx.x] = s[127 - threadIdx.x];
#else
    out[threadIdx.x] = s[threadIdx.x];
#endif
}

__device__ float publish(float *s, float value, int reader)
{
    s[threadIdx.x] = value;
    __syncthreads();
    return s[reader];
}

__global__ void needed_by_one_caller(float *__restrict__ out)
{
    __shared__ float a[128], b[128];
    const float mine = publish(a, 1, threadIdx.x);
    out[threadIdx.x] = mine + publish(b, 2, 0);
}

int main(int count, char **)
{
    float *f = nullptr;
    twice<<<1, 128>>>(f, f);
    own_element<<<1, 128>>>(f, f + count);
    orders_global_memory<<<1, 128>>>(f, f);
    needed_in_another_build<<<1, 128>>>(f, f + count);
    needed_by_one_caller<<<1, 128>>>(f);
}
