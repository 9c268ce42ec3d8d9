// What the examples share on the host: seeded inputs, and a checksum of the result.
#pragma once

#include <cstdio>
#include <cuda_runtime.h>
#include <vector>

// `count` small whole numbers on the device, so that every sum of them is exact.
template <class T> T *device_numbers(size_t count, unsigned seed)
{
    std::vector<T> numbers(count);
    for (T &number : numbers) {
        seed = seed * 1103515245u + 12345u;
        number = static_cast<T>(static_cast<float>(seed >> 28));
    }
    T *device = nullptr;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, numbers.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

// Returns the program's exit status.
inline int print_checksum(const float *device, size_t count)
{
    std::vector<float> result(count);
    cudaMemcpy(result.data(), device, count * sizeof(float), cudaMemcpyDeviceToHost);
    const cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += result[i] * static_cast<double>(i % 7 + 1);
    std::printf("checksum %.1f\n", sum);
    return 0;
}
