#pragma once

#define COPYLIFT_API(name) cuda##name
#define COPYLIFT_PROPERTIES cudaDeviceProp
#include "host_api.h"

enum cudaDeviceAttr { cudaDevAttrComputeCapabilityMajor = 75, cudaDevAttrMaxSharedMemoryPerBlockOptin = 97 };
enum cudaDriverEntryPointQueryResult { cudaDriverEntryPointSuccess };
enum { cudaEnableDefault };

extern "C" {
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
cudaError_t cudaGetDriverEntryPoint(const char *, void **, unsigned long long flags, cudaDriverEntryPointQueryResult *);
cudaError_t cudaGetDriverEntryPointByVersion(const char *, void **, unsigned version, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult *);
}
