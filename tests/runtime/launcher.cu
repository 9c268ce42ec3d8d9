// The launcher's host code against a runtime that misbehaves as real ones do. usage: launcher SCENARIO
// The mock encoder has <cuda.h>'s own types, so it also checks the header's copy of the driver's ABI.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cassert>
#include <string>

#ifdef PRETENDED_VERSION
#undef CUDART_VERSION
#define CUDART_VERSION PRETENDED_VERSION
#endif
#include <copylift/tensor.h>

static cudaError_t last_error;
static bool driver_is_old, attribute_is_refused;
static int generation = 9, dynamic_limit = 48 * 1024 - 1000;
static CUtensorMapDataType encoded_type;
static CUtensorMapSwizzle encoded_swizzle;

static CUresult encode(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *, const cuuint64_t *,
                       const cuuint64_t *strides, const cuuint32_t *, const cuuint32_t *steps,
                       CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill)
{
    static_assert(sizeof(copylift::tensor_map<8>) == sizeof(CUtensorMap), "");
    assert(reinterpret_cast<size_t>(map) % 64 == 0 && rank == 2 && strides[0] == 4096 && steps[1] == 1);
    assert(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && promotion == CU_TENSOR_MAP_L2_PROMOTION_NONE &&
           fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    encoded_type = type;
    encoded_swizzle = swizzle;
    return CUDA_SUCCESS;
}

cudaError_t cudaPeekAtLastError()
{
    return last_error;
}

cudaError_t cudaGetLastError()
{
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int)
{
    *value = attribute == cudaDevAttrComputeCapabilityMajor ? generation : 100000;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long,
                                    cudaDriverEntryPointQueryResult *)
{
    if (driver_is_old)
        return last_error = cudaErrorInvalidValue;
    *function = std::string(name) == "cuTensorMapEncodeTiled" ? (void *)encode : nullptr;
    return cudaSuccess;
}

#if CUDA_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult *found)
{
    return cudaGetDriverEntryPoint(name, function, flags, found);
}
#endif

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *)
{
    attributes->sharedSizeBytes = 1000;
    attributes->maxDynamicSharedSizeBytes = dynamic_limit;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *, cudaFuncAttribute, int value)
{
    if (attribute_is_refused || value + 1000 > 100000)
        return last_error = cudaErrorInvalidValue;
    dynamic_limit = value;
    return cudaSuccess;
}

// `rows` rows of `row_bytes`, 4,096 bytes apart, all of which the kernel reads.
template <int Inner = 32>
static bool describes(int rows = 64, int row_bytes = 4096, int element = 4,
                      copylift::tensor_use use = copylift::for_loads, size_t base = 4096)
{
    using copylift::axis;
    using copylift::range;
    copylift::tensor_map<Inner, 1> map;
    return map.describe_tensor(use, reinterpret_cast<void *>(base), 0,
                               axis(element, range(0, row_bytes / element - Inner)).ending_at(4096 / element),
                               axis(4096, range(0, rows - 1)));
}

static void kernel()
{
}

int main(int, char **arguments)
{
    const std::string scenario = arguments[1];
    if (scenario == "old-driver") {
        driver_is_old = attribute_is_refused = true;
        assert(!describes() && !copylift::are_apart(&generation, &last_error));
        assert(!copylift::allow_shared(kernel, 0, 60000) && last_error == cudaSuccess);
    } else if (scenario == "pending-error") {
        driver_is_old = attribute_is_refused = true;
        last_error = cudaErrorMemoryAllocation;
        assert(!describes() && !copylift::are_apart(&generation, &last_error));
        assert(!copylift::allow_shared(kernel, 0, 60000) && cudaGetLastError() == cudaErrorMemoryAllocation);
        driver_is_old = false;
        assert(describes());
    } else if (scenario == "shared-limit") {
        assert(copylift::allow_shared(kernel, 0, 60000) && dynamic_limit == 99000);
        assert(copylift::allow_shared(kernel, 0, 100) && dynamic_limit == 99000);
        assert(copylift::allow_shared(kernel, 0, 99000) && !copylift::allow_shared(kernel, 0, 99001));
        assert(!copylift::allow_shared(kernel, 0, size_t(1) << 32) && last_error == cudaSuccess);
    } else if (scenario == "small-tensor") {
        assert(describes(32, 512));
        generation = 10;
        assert(describes(32, 4096) && describes(33, 512) && !describes(32, 512) && !describes(31, 4096));
    } else {
        assert(scenario == "encoding");
        const copylift::tensor_use swizzled = copylift::for_swizzled_loads;
        assert(describes() && encoded_type == CU_TENSOR_MAP_DATA_TYPE_UINT32);
        assert(encoded_swizzle == CU_TENSOR_MAP_SWIZZLE_NONE);
        assert(describes(64, 4096, 1, swizzled) && encoded_type == CU_TENSOR_MAP_DATA_TYPE_UINT8);
        assert(encoded_swizzle == CU_TENSOR_MAP_SWIZZLE_32B);
        assert(describes(64, 4096, 2, swizzled) && encoded_type == CU_TENSOR_MAP_DATA_TYPE_UINT16);
        assert(encoded_swizzle == CU_TENSOR_MAP_SWIZZLE_64B);
        assert(describes<16>(64, 4096, 8, swizzled) && encoded_type == CU_TENSOR_MAP_DATA_TYPE_UINT64);
        assert(encoded_swizzle == CU_TENSOR_MAP_SWIZZLE_128B);
        assert(describes(64, 4096, 4, copylift::for_loads, 4112) && !describes(64, 4096, 4, swizzled, 4112));
    }
}
