// expect: same; edit: run<float2>() => run<Handle>()
// The template gets another class of the same size, whose unary & is not the address of the element.
#include <cstdio>
struct Handle {
    float x, y;
    __device__ const Handle *operator&() const { return this + 1; }
};
template <class T> __global__ void k(const T *in, float *out, int n)
{
    __shared__ T s[32];
    float a = 0;
    for (int b = 0; b < n; b += 32) {
        s[threadIdx.x] = b + threadIdx.x < n ? in[b + threadIdx.x] : T();
        __syncthreads();
        a += s[31 - threadIdx.x].x;
        __syncthreads();
    }
    out[threadIdx.x] = a;
}
template <class T> bool run()
{
    T *in;
    float *out;
    cudaMallocManaged(&in, sizeof(T) * 256);
    cudaMallocManaged(&out, 4 * 32);
    for (int i = 0; i < 256; i++)
        in[i].x = in[i].y = i;
    k<T><<<1, 32>>>(in, out, 128);
    bool ok = cudaDeviceSynchronize() == cudaSuccess;
    for (int t = 0; t < 32; t++)
        ok &= out[t] == 4 * (31 - t) + 192;
    return ok;
}
int main()
{
    const bool ok = run<float2>();
    puts(ok ? "PASS" : "FAIL");
    return !ok;
}
