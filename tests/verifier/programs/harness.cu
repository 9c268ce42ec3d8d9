// Textures, and the library calls that harnesses make. Prints the lines that fail.
#include <cstdio>
#include <cublas_v2.h>
#include <curand.h>

static int failures;
#define HOST(condition) do { if (!(condition)) failures++, printf("line %d fails\n", __LINE__); } while (0)

__global__ void fetch(cudaTextureObject_t line, cudaTextureObject_t plane, cudaTextureObject_t bytes, float *out)
{
    out[0] = tex1Dfetch<float2>(line, 1).y;
    out[1] = tex1Dfetch<float2>(line, 3).x; // past the end
    out[2] = tex2D<float>(plane, 1.5f, 1.5f);
    out[3] = tex2D<float>(plane, 1.0f, 1.0f); // between four texels
    out[4] = tex2D<float>(plane, 9.0f, -3.0f);
    out[5] = tex3D<float>(bytes, 1.25f, 0.75f, 0.75f); // wraps
}

int main()
{
    float *values, *out;
    cudaMallocManaged(&values, 6 * sizeof(float));
    cudaMallocManaged(&out, 1000 * sizeof(float));
    for (int i = 0; i < 6; i++) values[i] = i + 1;

    cudaTextureObject_t line, plane, bytes;
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    cudaTextureDesc sampler = {};
    resource.res.linear = {values, cudaCreateChannelDesc<float2>(), 6 * sizeof(float)};
    HOST(cudaCreateTextureObject(&line, &resource, &sampler, 0) == cudaSuccess);

    resource.resType = cudaResourceTypeArray;
    const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>(), chars = cudaCreateChannelDesc<unsigned char>();
    cudaMallocArray(&resource.res.array.array, &floats, 3, 2);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, values, 12, 12, 2, cudaMemcpyDefault);
    sampler.filterMode = cudaFilterModeLinear;
    sampler.addressMode[0] = sampler.addressMode[1] = cudaAddressModeClamp;
    cudaCreateTextureObject(&plane, &resource, &sampler, 0);

    unsigned char cube[8] = {0, 1, 2, 3, 4, 5, 255, 7};
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(2, 2, 2);
    cudaMalloc3DArray(&resource.res.array.array, &chars, copy.extent);
    copy.srcPtr = make_cudaPitchedPtr(cube, 2, 2, 2);
    copy.dstArray = resource.res.array.array;
    HOST(cudaMemcpy3D(&copy) == cudaSuccess);
    sampler = {};
    sampler.normalizedCoords = 1;
    sampler.readMode = cudaReadModeNormalizedFloat;
    cudaCreateTextureObject(&bytes, &resource, &sampler, 0);

    fetch<<<1, 1>>>(line, plane, bytes, out);
    cudaDeviceSynchronize();
    HOST(out[0] == 4 && out[1] == 0 && out[2] == 5 && out[3] == 3 && out[4] == 3 && out[5] == 1);

    cublasHandle_t blas;
    const float one = 1, two = 2;
    HOST(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS && cublasSetStream(blas, 0) == CUBLAS_STATUS_SUCCESS);
    cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 3, &one, values, 3, values, 3, &two, out, 2);
    cudaDeviceSynchronize();
    HOST(out[0] == 14 + 8 && out[1] == 32 && out[3] == 77 + 6);
    cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_T, 1, 2, 2, &two, values, CUDA_R_32F, 1, values, CUDA_R_32F, 3, &one, out,
                 CUDA_R_32F, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    cudaDeviceSynchronize();
    HOST(out[0] == 2 * 9 + 22 && out[1] == 2 * 12 + 32);
    HOST(cublasSscal(blas, 2, &two, out, 1) == CUBLAS_STATUS_SUCCESS);

    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    HOST(curandGenerateNormal(generator, out, 1000, 10, 1) == CURAND_STATUS_SUCCESS);
    cudaDeviceSynchronize();
    float sum = 0;
    for (int i = 0; i < 1000; i++) sum += out[i];
    HOST(sum > 9800 && sum < 10200 && out[0] != out[1]);
    fetch<<<1, 1>>>(line, plane, bytes, out);
    return failures;
}
