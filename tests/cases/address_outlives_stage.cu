// expect: same
// An address in a tile that is kept past its iteration, in whatever form, must not be that of a stage.
#include <cstdint>
#include "check.h"

__global__ void pointer_after(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    const float *best = s;
    for (int b = 0; b < n; b += 128) {
        s[t] = in[b + t];
        __syncthreads();
        if (s[127 - t] == 255 - t)
            best = &s[127 - t];
        __syncthreads();
    }
    out[t] = best - s;
}

__global__ void integer_after(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    double best = 0;
    for (int b = 0; b < n; b += 128) {
        s[t] = in[b + t];
        __syncthreads();
        if (s[127 - t] == 255 - t)
            best = (uintptr_t)&s[127 - t] & 0xffffff;
        __syncthreads();
    }
    out[t] = (best - ((uintptr_t)s & 0xffffff)) / 4;
}

struct Handle {
    uintptr_t address;
    int unused;
};

__device__ Handle handle_of(const float *p) { return {(uintptr_t)p, 0}; }

__global__ void record_before(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    Handle mine = handle_of(s);
    for (int i = 0; i < n / 512; i++)
        mine = handle_of(&s[127 - t]);
    float found = 0;
    for (int b = 0; b < n; b += 128) {
        s[t] = in[b + t];
        __syncthreads();
        if (*(const float *)mine.address == 255 - t)
            found = 127 - t;
        __syncthreads();
    }
    out[t] = found;
}

__device__ const float *search(const float *s, float wanted)
{
    for (int j = 0; j < 128; j++)
        if (s[j] == wanted)
            return &s[j];
    return nullptr;
}

__global__ void found_by_helper(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    const float *best = nullptr;
    for (int b = 0; b < n; b += 128) {
        s[t] = in[b + t];
        __syncthreads();
        if (b == 128)
            best = search(s, 255 - t);
        __syncthreads();
    }
    out[t] = *best - (n - 128);
}

__device__ const float *last_of(const float *s, int t)
{
    for (const float *p = s;; p++)
        if (p - s == 127 - t)
            return p;
}

// The only read of the tile goes through a pointer that left a loop by a return.
__global__ void read_through_result(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    s[t] = in[t];
    __syncthreads();
    out[t] = *last_of(s, t);
}

// An offset is the same in every stage.
__global__ void offset_after(const float *in, float *out, int n)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    int best = 0;
    for (int b = 0; b < n; b += 128) {
        s[t] = in[b + t];
        __syncthreads();
        const float *mine = &s[127 - t];
        if (*mine == 255 - t)
            best = mine - s;
        __syncthreads();
    }
    out[t] = best;
}

int main()
{
    const int n = 9 * 128;
    vector<float> in(n), wanted(128);
    for (int i = 0; i < n; i++)
        in[i] = i, wanted[i % 128] = 127 - i % 128;
    float *d_in = upload(in), *d_out;
    pointer_after<<<1, 128>>>(d_in, d_out = upload(vector<float>(128)), n);
    verify("pointer", d_out, wanted);
    integer_after<<<1, 128>>>(d_in, d_out = upload(vector<float>(128)), n);
    verify("integer", d_out, wanted);
    record_before<<<1, 128>>>(d_in, d_out = upload(vector<float>(128)), n);
    verify("record", d_out, wanted);
    found_by_helper<<<1, 128>>>(d_in, d_out = upload(vector<float>(128)), n);
    verify("helper", d_out, wanted);
    read_through_result<<<1, 128>>>(d_in, d_out = upload(vector<float>(128)), n);
    verify("result", d_out, wanted);
    offset_after<<<1, 128>>>(d_in, d_out = upload(vector<float>(128)), n);
    verify("offset", d_out, wanted);
    return finish();
}
