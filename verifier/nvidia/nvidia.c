/* The NVIDIA vendor: how clang compiles CUDA for the verifier, and where the rest of the model is. */
#include "verifier/nvidia/nvidia.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/nvidia/ptx.h"

#include <llvm-c/Core.h>
#include <string.h>

static void add_words(Arena *arena, Strings *arguments, const char *first, const char *second)
{
    VEC_PUSH(arena, *arguments, "-Xclang");
    VEC_PUSH(arena, *arguments, first);
    VEC_PUSH(arena, *arguments, "-Xclang");
    VEC_PUSH(arena, *arguments, second);
}

static void add_compiler_arguments(Arena *arena, const VerifyRequest *request, CompilerPass pass, Strings *arguments)
{
    toolchain_add_arguments(arena, &request->toolchain, arguments);
    VEC_PUSH(arena, *arguments, string_format(arena, "--cuda-gpu-arch=%s", request->architecture));
    VEC_PUSH(arena, *arguments, pass == PASS_HOST ? "--cuda-host-only" : "--cuda-device-only");
    VEC_PUSH(arena, *arguments, "--offloadlib"); /* libdevice, which a mere parse leaves out */
}

static void add_plain_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments)
{
    VEC_PUSH(arena, *arguments, string_format(arena, "-isystem%s/include", toolchain->cuda_root));
    VEC_PUSH(arena, *arguments, string_format(arena, "-isystem%s/include/cccl", toolchain->cuda_root));
}

/* clang refuses a __shared__ cuda::barrier, or anything that holds one, because it has a destructor. nvcc accepts it
 * and never runs the destructor, so compile against a copy of the header in which it is an ordinary method. */
static bool work_around_errors(Arena *arena, const char *toolkit, const char *errors, const char *scratch_directory,
                               Strings *arguments)
{
    static const char *const headers[] = {"include/cccl/cuda/__barrier/barrier_block_scope.h",
                                          "include/cuda/__barrier/barrier_block_scope.h",
                                          "include/cuda/std/detail/libcxx/include/__cuda/barrier.h"};
    static const char destructor[] = "~barrier()";
    if (!strstr(errors, "initialization is not supported for __shared__ variables"))
        return false;
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        const char *header = path_join(arena, toolkit, headers[i]), *text = file_read(arena, header, NULL);
        const char *at = text ? strstr(text, destructor) : NULL;
        if (!at)
            continue;
        const char *copy = path_join(arena, scratch_directory, "barrier.h");
        const char *changed =
            string_format(arena, "%.*svoid __destroy()%s", (int)(at - text), text, at + strlen(destructor));
        add_words(arena, arguments, "-remap-file", string_format(arena, "%s;%s", header, copy));
        return file_write(copy, changed, strlen(changed));
    }
    return false;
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
    .work_around_errors = work_around_errors,
    .find_register = find_register,
    .decode_intrinsic = decode_intrinsic,
    .decode_assembly = decode_assembly,
    .launch_bounds_attribute = "nvvm.maxntid",
    .constant_parameter_attribute = "nvvm.grid_constant",
    .add_device_functions = cuda_add_device_library,
    .add_host_functions = add_host_functions,
    .start = start,
};
