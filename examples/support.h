// What the examples share on the host: seeded inputs, and a checksum of the result.
#pragma once

#include <cstdio>
#include <vector>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

// `count` small whole numbers on the device, so that every sum of them is exact.
template <class T> T *device_numbers(size_t count, unsigned seed)
{
    std::vector<T> numbers(count);
    for (T &number : numbers) {
        seed = seed * 1103515245u + 12345u;
        number = static_cast<T>(static_cast<float>(seed >> 28));
    }
    T *device = nullptr; // print_checksum reports any error
    (void)GPU(Malloc)(&device, count * sizeof(T));
    (void)GPU(Memcpy)(device, numbers.data(), count * sizeof(T), GPU(MemcpyHostToDevice));
    return device;
}

// Returns the program's exit status.
inline int print_checksum(const float *device, size_t count)
{
    std::vector<float> result(count);
    (void)GPU(Memcpy)(result.data(), device, count * sizeof(float), GPU(MemcpyDeviceToHost));
    const GPU(Error_t) error = GPU(GetLastError)();
    if (error != GPU(Success)) {
        std::fprintf(stderr, "%s\n", GPU(GetErrorString)(error));
        return 1;
    }
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += result[i] * static_cast<double>(i % 7 + 1);
    std::printf("checksum %.1f\n", sum);
    return 0;
}
