/* What the parts of the AMD vendor share. Instructions are known by their intrinsics; inline assembly is translated to
 * the same rows. The sources are LLVM's AMDGPUUsage and AMD's CDNA4 and CDNA5 ISA guides. */
#pragma once

#include "verifier/machine/waves.h"
#include "verifier/runtime/runtime.h"

typedef struct AmdInstruction AmdInstruction;

enum { AMD_COPIES = 1, AMD_PARTIAL_SYNC = 2 };

/* Operands are the intrinsic's result, if it has one, and then its arguments. */
struct AmdInstruction {
    const char *name; /* after "llvm.amdgcn."; a final dot stands for the types of an overloaded one */
    /* One of these is set. The second is given this row as its instruction. */
    void (*by_lane)(const AmdInstruction *instruction, uint64_t *operands, SiteId site);
    WaveAction *by_wave;
    int variant;
    unsigned traits;
};

typedef struct {
    const AmdInstruction *rows;
    size_t count;
} AmdInstructions;

extern const AmdInstructions amd_lane_instructions, amd_wave_instructions, amd_copy_instructions,
    amd_tensor_instructions;

/* NULL if it is not modelled. */
const AmdInstruction *amd_find_instruction(const char *name);
void amd_run_instruction(const AmdInstruction *instruction, uint64_t *operands, SiteId site);
/* Makes the operation's flags cover the instruction. */
void amd_add_traits(Operation *operation, const AmdInstruction *instruction);

/* NULL unless the name is that of an MFMA or WMMA instruction that is modelled. */
const Operation *amd_decode_matrix_product(const char *name, Signature signature);
const Operation *amd_decode_assembly(const char *text, const char *constraints, unsigned operand_count,
                                     const char **unknown);

/* The generation: 9 for gfx90a, 12 for gfx1250. */
static inline int amd_generation(void)
{
    return runtime_device.version >> 8 > 9 ? (runtime_device.version >> 8) - 6 : 9;
}

/* The operands of the wave's first active lane, from which the hardware takes a scalar. */
static inline const uint64_t *amd_scalars(const Wave *wave)
{
    return wave->operands[__builtin_ctzll(wave->active)];
}

/* A buffer resource is 128 bits, which compiled code holds as the address of this. */
uint64_t amd_buffer_handle(uint64_t base, uint64_t stride, uint64_t bytes);

/* The immediate of s_waitcnt that waits for these counts. A negative one is not waited for. */
uint64_t amd_encode_wait(int64_t vector_memory, int64_t shared_memory);

void amd_add_device_library(Arena *arena, NativeFunctions *functions);
