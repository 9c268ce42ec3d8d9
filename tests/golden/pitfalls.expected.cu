// Copies that look simpler than they are.
// RUN: --all
#include "harness.h"
#include <copylift/async.h>

// The stride is a size of the grid, not a constant.
__global__ void interleaved(const float *in, float *out)
{
    __shared__ float s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(s[threadIdx.x], in[threadIdx.x * gridDim.x + blockIdx.x]);
    copylift::wait_all();
    __syncthreads();
    out[blockIdx.x * 32 + threadIdx.x] = s[31 - threadIdx.x];
}

__device__ float fetch(const float *in, int index)
{
    return in[index];
}

__global__ void entangled(const float *in, const int *indices, float *out)
{
    __shared__ float guarded[32], first[32], second[32], clamped[32], gathered[32];
    __shared__ int kept[32];
    const int t = threadIdx.x;
    int j = 0;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    if ((j = indices[t]) >= 8)
        copylift::copy_async(guarded[t], in[j]);
    else
        guarded[t] = 0;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(second[t], in[2 * t]);
    copylift::copy_async(first[t], in[2 * t]);
    const float value = in[2 * t + 1];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} depends on the value [not-a-copy]
    clamped[t] = value > 8 ? value : 0;
    const int index = indices[31 - t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(kept[t], indices[31 - t]);
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(gathered[t], in[index]);
    copylift::wait_all();
    __syncthreads();
    out[t] = guarded[t ^ 1] + first[t ^ 2] + second[t ^ 3] + clamped[t ^ 4] + gathered[t ^ 5] + kept[t ^ 6];
}

__global__ void unpacked(const float4 *in, float *out, int n)
{
    __shared__ float s[2][32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(s[0][threadIdx.x], &in[threadIdx.x].x, threadIdx.x < n, 0);
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(s[1][threadIdx.x], &in[threadIdx.x].w, threadIdx.x < n, 0);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[0][31 - threadIdx.x] - s[1][threadIdx.x ^ 1];
}

// A stage's offset would make a null pointer look valid.
__global__ void maybe_null(const float *in, float *out, int n)
{
    __shared__ __align__(16) float s[32];
    const float *mine = threadIdx.x < 16 ? &s[31 - threadIdx.x] : nullptr;
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: 'mine' {{.*}} [tile-escapes]
        if (!copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[k * 32 + c]; }))) {
            s[threadIdx.x] = in[k * 32 + threadIdx.x];
        }
        copylift::wait_all();
        __syncthreads();
        if (mine)
            sum += *mine;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

class View
{
  public:
    View(const float *data, int pitch) : data(data), pitch(pitch) {}
    __device__ const float &operator()(int row, int column) const { return data[row * pitch + column]; }

  private:
    const float *data;
    int pitch;
};

struct Shaped {
    const float *data;
    int sizes[2];
};

// New text cannot name private fields. A parameter with an array in it is still the same in all threads.
__global__ void records(View view, Shaped shaped, float *out)
{
    __shared__ __align__(16) float a_stages[3][32], b_stages[3][32];
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < shaped.sizes[0]) {
            auto &a = a_stages[pipe.current_stage()], &b = b_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
            copylift::copy_async(a[threadIdx.x], view(k, threadIdx.x));
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&b[0], [&](int, unsigned c) { return &shaped.data[k * shaped.sizes[1] + c]; }))) {
                b[threadIdx.x] = shaped.data[k * shaped.sizes[1] + threadIdx.x];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < shaped.sizes[0]; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &a = a_stages[pipe.current_stage()], &b = b_stages[pipe.current_stage()];
        sum += a[31 - threadIdx.x] * b[threadIdx.x ^ 1];
    }
    out[threadIdx.x] = sum;
}

__global__ void declared_in_loop(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++) {
        __shared__ float squares[32];
        __shared__ __align__(16) float plain[32];
        auto square = [&] { squares[threadIdx.x] = sum * sum; };
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: 'squares' is declared in the loop
        if (!copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&plain[0], [&](int, unsigned c) { return &in[k * 32 + c]; }))) {
            plain[threadIdx.x] = in[k * 32 + threadIdx.x];
        }
        square();
        copylift::wait_all();
        __syncthreads();
        sum += plain[31 - threadIdx.x] + squares[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// It has two buffers of its own, and picks one at run time.
__global__ void own_buffers(const float *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32);
    __shared__ __align__(16) float s[2][32];
    float sum = 0;
    if (!(lifted && copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&s[0][0], [&](int, unsigned c) { return &in[c]; })))) {
        s[0][threadIdx.x] = in[threadIdx.x];
    }
    copylift::wait_all();
    __syncthreads();
    for (int k = 0; k < n; k++) {
        if (!(lifted && copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&s[(k + 1) & 1][0], [&](int, unsigned c) { return &in[(k + 1) * 32 + c]; })
                    .only_where([&](int, int) { return k + 1 < n; })))) {
            if (k + 1 < n)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
                s[(k + 1) & 1][threadIdx.x] = in[(k + 1) * 32 + threadIdx.x];
        }
        sum += s[k & 1][31 - threadIdx.x];
        copylift::wait_all();
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__device__ float stage_and_return(float *s, const float *in)
{
    // CHECK: :[[@LINE+1]]:12: remark: left alone: {{.*}} [side-effect]
    return s[threadIdx.x] = in[threadIdx.x];
}

__global__ void returned(const float *in, float *out)
{
    __shared__ float s[32];
    const float mine = stage_and_return(s, in);
    __syncthreads();
    out[threadIdx.x] = mine - s[31 - threadIdx.x];
}

extern __shared__ float pool[];

__device__ float first_in_pool()
{
    float value;
    memcpy(&value, pool, sizeof value);
    return value;
}

// No declaration in the loop can redirect the helper to a stage.
__global__ void named_in_helper(const float *in, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [tile-escapes]
        if (!copylift::try_load_tiles<32>(
                copylift::make_tile<1, 32>(&pool[0], [&](int, unsigned c) { return &in[k * 32 + c]; }))) {
            pool[threadIdx.x] = in[k * 32 + threadIdx.x];
        }
        copylift::wait_all();
        __syncthreads();
        sum += first_in_pool();
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    returned<<<1, 32>>>(numbers<float>(32), numbers<float>(32));
    named_in_helper<<<1, 32, 128>>>(numbers<float>(96), numbers<float>(32), 3);
    own_buffers<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    interleaved<<<2, 32>>>(numbers<float>(64), numbers<float>(64));
    entangled<<<1, 32>>>(numbers<float>(64), numbers<int>(32), numbers<float>(32));
    unpacked<<<1, 32>>>(reinterpret_cast<float4 *>(numbers<float>(80)), numbers<float>(32), 20);
    maybe_null<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    records<<<1, 32>>>(View(numbers<float>(96), 32), Shaped{numbers<float>(98), {3, 33}}, numbers<float>(32));
    declared_in_loop<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    return finish();
}
