// expect: same
// A value that was loaded before a store to its source must not be loaded again after it.
#include "check.h"

__global__ void staged(float *g, float *out, int n)
{
    __shared__ float s[64];
    const int t = threadIdx.x;
    float next = g[t], sum = 0;
    for (int b = 0; b < n; b += 64) {
        s[t] = next;
        __syncthreads();
        next = g[b + 64 + t];
        sum += s[63 - t];
        __syncthreads();
        g[b + 64 + t] = 0;
    }
    out[t] = sum;
}

__global__ void gathered(int *index, const float *__restrict__ g, float *__restrict__ out)
{
    __shared__ float s[64];
    const int t = threadIdx.x, row = index[t / 16];
    __syncthreads();
    if (t < 4)
        index[t] = 0;
    __syncthreads();
    s[t] = g[row * 16 + t % 16];
    __syncthreads();
    out[t] = s[63 - t];
}

int main()
{
    const vector<float> g = ints<float>(256, 3);
    vector<float> sums(64, 0), rows(64);
    for (int i = 0; i < 192; i++)
        sums[63 - i % 64] += g[i];
    for (int t = 0; t < 64; t++)
        rows[63 - t] = g[(t / 16 + 5) * 16 + t % 16];
    float *d_out = upload(sums);
    staged<<<1, 64>>>(upload(g), d_out, 192);
    verify("staged", d_out, sums);
    gathered<<<1, 64>>>(upload(vector<int>{5, 6, 7, 8}), upload(g), d_out);
    verify("gathered", d_out, rows);
    return finish();
}
