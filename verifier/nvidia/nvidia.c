/* The NVIDIA vendor: how clang compiles CUDA for the verifier, and where the rest of the model is. */
#include "verifier/nvidia/nvidia.h"

#include "core/support/text.h"
#include "verifier/nvidia/ptx.h"

#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>

static void add_compiler_arguments(Arena *arena, const VerifyRequest *request, CompilerPass pass, Strings *arguments)
{
    toolchain_add_arguments(arena, &request->toolchain, arguments);
    VEC_PUSH(arena, *arguments, string_format(arena, "--cuda-gpu-arch=%s", request->architecture));
    VEC_PUSH(arena, *arguments, pass == PASS_HOST ? "--cuda-host-only" : "--cuda-device-only");
    VEC_PUSH(arena, *arguments, "--offloadlib"); /* libdevice, which a mere parse leaves out */
    if (!request->is_for_nvcc)
        return;
    char *suffix;
    const long version = strtol(request->architecture + strlen("sm_"), &suffix, 10);
    VEC_PUSH(arena, *arguments, string_format(arena, "-isystem%s/nvcc", toolchain_data_dir(arena, "verifier/shims")));
    VEC_PUSH(arena, *arguments, string_format(arena, "-D__nvcc___CUDA_ARCH_LIST__=%ld0", version));
    if (pass == PASS_DEVICE && *suffix)
        VEC_PUSH(arena, *arguments, string_format(arena, "-D__nvcc___CUDA_ARCH_FAMILY_SPECIFIC__=%ld0", version));
    if (pass == PASS_DEVICE && *suffix == 'a')
        VEC_PUSH(arena, *arguments, string_format(arena, "-D__nvcc___CUDA_ARCH_SPECIFIC__=%ld0", version));
}

static void add_plain_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments)
{
    VEC_PUSH(arena, *arguments, string_format(arena, "-isystem%s/include", toolchain->cuda_root));
    VEC_PUSH(arena, *arguments, string_format(arena, "-isystem%s/include/cccl", toolchain->cuda_root));
}

static const void *find_register(const char *intrinsic)
{
    static const char prefix[] = "llvm.nvvm.read.ptx.sreg.";
    return string_starts_with(intrinsic, prefix) ? ptx_plain_register(intrinsic + strlen(prefix)) : NULL;
}

static const Operation *decode_intrinsic(const char *name, Signature signature)
{
    const unsigned count = signature.result_count + signature.argument_count;
    const Operation *matrix = cuda_decode_matrix_intrinsic(name + strlen(nvidia_vendor.intrinsic_prefix), count);
    if (matrix || signature_has_wide_result(signature))
        return matrix;
    const char *unknown;
    const char *text = ptx_for_intrinsic(&machine_arena, name, signature.result_count, signature.argument_count);
    return text ? ptx_decode(text, count, &unknown) : NULL;
}

static const Operation *decode_assembly(const char *text, const char *constraints, unsigned operand_count,
                                        const char **unknown)
{
    (void)constraints;
    return ptx_decode(text, operand_count, unknown);
}

static void add_host_functions(Arena *arena, NativeFunctions *functions)
{
    runtime_add_device_api(arena, functions);
    runtime_add_memory_api(arena, functions);
    runtime_add_launch_api(arena, functions);
    cuda_add_attribute_api(arena, functions);
    cuda_add_driver_api(arena, functions);
    cuda_add_texture_api(arena, functions);
    cuda_add_library_api(arena, functions);
}

static void start(const HostContext *context)
{
    runtime_context = context;
    runtime_device = cuda_describe_device(context->architecture);
}

const Vendor nvidia_vendor = {
    .prelude = "cuda_prelude.h",
    .kernel_calling_convention = LLVMPTXKernelCallConv,
    .shared_address_space = 3,
    .constant_address_space = 4,
    .intrinsic_prefix = "llvm.nvvm.",
    .add_compiler_arguments = add_compiler_arguments,
    .add_plain_arguments = add_plain_arguments,
    .find_register = find_register,
    .decode_intrinsic = decode_intrinsic,
    .decode_assembly = decode_assembly,
    .launch_bounds_attribute = "nvvm.maxntid",
    .constant_parameter_attribute = "nvvm.grid_constant",
    .add_device_functions = cuda_add_device_library,
    .add_host_functions = add_host_functions,
    .start = start,
};
