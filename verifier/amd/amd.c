/* The AMD vendor: how clang compiles HIP for the verifier, what the device is, and where the rest of the model is. */
#include "verifier/amd/amd.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "core/target/target.h"

#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>

static const char intrinsic_prefix[] = "llvm.amdgcn.";

static void add_compiler_arguments(Arena *arena, const VerifyRequest *request, CompilerPass pass, Strings *arguments)
{
    toolchain_add_hip_arguments(arena, &request->toolchain, arguments);
    if (request->has_wide_waves) {
        VEC_PUSH(arena, *arguments, "-mwavefrontsize64");
        VEC_PUSH(arena, *arguments, "-D__COPYLIFT_WIDE_WAVES__");
    }
    VEC_PUSH(arena, *arguments, string_format(arena, "--offload-arch=%s", request->architecture));
    VEC_PUSH(arena, *arguments, pass == PASS_HOST ? "--cuda-host-only" : "--cuda-device-only");
    if (pass == PASS_DEVICE)
        VEC_PUSH(arena, *arguments, "--no-gpu-bundle-output");
    /* The prelude comes before every other forced include, and needs this one. */
    VEC_PUSH(arena, *arguments,
             string_format(arena, "-D__COPYLIFT_HIP_HEADERS__=\"%s/hip/compatibility.h\"",
                           toolchain_data_dir(arena, "frontend/declarations")));
}

static void add_plain_arguments(Arena *arena, const Toolchain *toolchain, Strings *arguments)
{
    VEC_PUSH(arena, *arguments, "-D__HIP_PLATFORM_AMD__");
    VEC_PUSH(arena, *arguments, string_format(arena, "-idirafter%s/include", toolchain->hip_root));
}

static const void *find_register(const char *intrinsic)
{
    static const struct {
        const char *name;
        const uint32_t *value;
    } registers[] = {
        {"workitem.id.x", &running.thread_index.x},        {"workitem.id.y", &running.thread_index.y},
        {"workitem.id.z", &running.thread_index.z},        {"workgroup.id.x", &running.block_index.x},
        {"workgroup.id.y", &running.block_index.y},        {"workgroup.id.z", &running.block_index.z},
        {"groupstaticsize", &running.static_shared_bytes}, {"wavefrontsize", &wave_lanes},
    };
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        if (string_equal(intrinsic + strlen(intrinsic_prefix), registers[i].name))
            return registers[i].value;
    return NULL;
}

const AmdInstruction *amd_find_instruction(const char *name)
{
    const AmdInstructions tables[] = {amd_lane_instructions, amd_wave_instructions, amd_copy_instructions,
                                      amd_tensor_instructions};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (size_t i = 0; i < tables[table].count; i++) {
            const AmdInstruction *row = &tables[table].rows[i];
            if (string_ends_with(row->name, ".") ? string_starts_with(name, row->name) : string_equal(name, row->name))
                return row;
        }
    }
    return NULL;
}

void amd_run_instruction(const AmdInstruction *instruction, uint64_t *operands, SiteId site)
{
    if (instruction->by_wave)
        waves_execute(instruction->by_wave, instruction, operands, site);
    else
        instruction->by_lane(instruction, operands, site);
}

void amd_add_traits(Operation *operation, const AmdInstruction *instruction)
{
    operation->is_async_copy |= (instruction->traits & AMD_COPIES) != 0;
    operation->partial_sync |= (instruction->traits & AMD_PARTIAL_SYNC) != 0;
    operation->is_wave_wide |= instruction->by_wave != NULL;
}

typedef struct {
    Operation operation;
    const AmdInstruction *instruction;
} Intrinsic;

static void run_intrinsic(const Operation *operation, uint64_t *operands, uint64_t site)
{
    amd_run_instruction(((const Intrinsic *)operation)->instruction, operands, (SiteId)site);
}

static const Operation *decode_intrinsic(const char *name, Signature signature)
{
    const Operation *product = amd_decode_matrix_product(name + strlen(intrinsic_prefix), signature);
    if (product || signature_has_wide_result(signature))
        return product;
    const AmdInstruction *instruction = amd_find_instruction(name + strlen(intrinsic_prefix));
    if (!instruction)
        return NULL;
    Intrinsic *intrinsic = ARENA_NEW(&machine_arena, Intrinsic);
    *intrinsic = (Intrinsic){{.run = run_intrinsic}, instruction};
    amd_add_traits(&intrinsic->operation, instruction);
    return &intrinsic->operation;
}

/* For the prelude, which knows how this version of HIP numbers attributes. */
static const char *describe_device(int *version, int *lanes, int *shared_bytes, int *threads_per_sm)
{
    *version = runtime_device.version;
    *lanes = runtime_device.wave_lanes;
    *shared_bytes = runtime_device.most_shared_bytes;
    *threads_per_sm = runtime_device.threads_per_sm;
    return runtime_context->architecture;
}

static void add_host_functions(Arena *arena, NativeFunctions *functions)
{
    runtime_add_device_api(arena, functions);
    runtime_add_memory_api(arena, functions);
    runtime_add_launch_api(arena, functions);
    VEC_PUSH(arena, *functions, (NativeFunction)NATIVE_FUNCTION("__copylift_describe_device", describe_device));
}

static void start(const HostContext *context)
{
    const int version = (int)strtol(context->architecture + strlen("gfx"), NULL, 16);
    const Target *target = target_find(context->architecture);
    const int shared_bytes = target ? target->static_shared_limit : 64 << 10;
    wave_lanes = version < 0x1000 || context->has_wide_waves ? 64 : 32;
    runtime_context = context;
    runtime_device = (RuntimeDevice){
        .prefix = "hip",
        .out_of_memory_name = "ErrorOutOfMemory",
        .version = version,
        .wave_lanes = (int)wave_lanes,
        .default_shared_bytes = shared_bytes,
        .most_shared_bytes = shared_bytes,
        .threads_per_sm = 2048,
        .blocks_per_sm = 32,
        .largest_grid = {INT32_MAX, INT32_MAX, INT32_MAX},
        .largest_block = {MAX_THREADS, MAX_THREADS, MAX_THREADS},
    };
}

const Vendor amd_vendor = {
    .prelude = "hip_prelude.h",
    .kernel_calling_convention = LLVMAMDGPUKERNELCallConv,
    .shared_address_space = 3,
    .constant_address_space = 4,
    .intrinsic_prefix = intrinsic_prefix,
    .bare_barrier = "llvm.amdgcn.s.barrier",
    .add_compiler_arguments = add_compiler_arguments,
    .add_plain_arguments = add_plain_arguments,
    .find_register = find_register,
    .decode_intrinsic = decode_intrinsic,
    .decode_assembly = amd_decode_assembly,
    .launch_bounds_attribute = "amdgpu-flat-work-group-size",
    .add_device_functions = amd_add_device_library,
    .add_host_functions = add_host_functions,
    .start = start,
};
