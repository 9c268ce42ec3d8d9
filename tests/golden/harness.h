// Host support for the golden programs. `copylift verify` compares device memory, so they check nothing themselves.
#pragma once

#include <vector>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

// `count` seeded numbers from 0 to 63. They start `offset` elements into an allocation that ends where they do.
template <class T> T *numbers(size_t count, int offset = 0)
{
    static unsigned state = 1;
    std::vector<T> host(count + offset);
    for (T &number : host) {
        state = state * 1103515245u + 12345u;
        number = static_cast<T>(static_cast<float>(state >> 26));
    }
    T *device = nullptr;
    GPU(Malloc)(&device, host.size() * sizeof(T));
    GPU(Memcpy)(device, host.data(), host.size() * sizeof(T), GPU(MemcpyHostToDevice));
    return device + offset;
}

inline int finish()
{
    return GPU(DeviceSynchronize)() != GPU(Success);
}
