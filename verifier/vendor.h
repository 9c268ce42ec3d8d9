/* Vendor: all that the verifier knows about one make of GPU. The compiler driver, the JIT and the machine reach a
 * vendor's flags, instructions and host API only through this. */
#pragma once

#include "verifier/machine/grid.h"
#include "verifier/machine/numbers.h"
#include "verifier/verify.h"

/* A decoded intrinsic or piece of inline assembly. `operands` holds its results and then its arguments, each as raw
 * bits extended to 64; a wider vector takes several words. A vendor puts this first in a larger struct. */
typedef struct Operation Operation;
struct Operation {
    void (*run)(const Operation *operation, uint64_t *operands, uint64_t site);
    bool is_async_copy;
    /* Where its size is known without running it: that size, or else the operand that gives it, from 1. */
    unsigned copy_bytes, copy_bytes_operand;
    bool partial_sync; /* it can order some threads and not others */
    bool is_wave_wide; /* it calls waves_execute */
};

typedef struct {
    unsigned result_count, argument_count;
    const unsigned *bits; /* of each result, and then of each argument */
} Signature;

static inline bool signature_has_wide_result(Signature signature)
{
    return signature.result_count == 1 && signature.bits[0] > 64;
}

typedef struct {
    const char *name;
    void (*address)(void);
} NativeFunction;

#define NATIVE_FUNCTION(name, function) {name, (void (*)(void))(function)}

typedef VEC(NativeFunction) NativeFunctions;

typedef struct {
    const char *symbol;
    DeviceObject *object;
    NumberType unset_floats; /* their type, if it is a constant array of them with no initialiser */
} DeviceVariable;

/* The device side of one source file, compiled and placed in memory. */
typedef struct {
    VEC(DeviceKernel *) kernels;
    Strings left_out; /* the names of the kernels that were not loaded */
    VEC(DeviceVariable) variables;
} DeviceUnit;

/* What a vendor's host API needs from the process around it. */
typedef struct {
    const char *architecture;
    bool has_wide_waves;
    VEC(DeviceUnit) units; /* a unit's "binary" in the host code is its index here, in decimal */
    /* Called for every launch. `rejection` says why the device would refuse it, or is NULL. */
    void (*launch)(const GridLaunch *launch, const char *rejection);
} HostContext;

/* An extern __shared__ variable of a complete type is static shared memory to nvcc. clang refuses it, so it is
 * respelled as a device variable in this section. */
#define EXTERN_SHARED_SECTION "copylift.extern_shared"

typedef enum { PASS_DEVICE, PASS_HOST } CompilerPass;

typedef struct {
    const char *prelude; /* the header in verifier/shims that every source file is compiled with */
    unsigned kernel_calling_convention, shared_address_space, constant_address_space;
    const char *intrinsic_prefix;
    const char *bare_barrier; /* the intrinsic that __syncthreads puts between two fences, if it does */

    void (*add_compiler_arguments)(Arena *arena, const VerifyRequest *request, CompilerPass pass, Strings *arguments);
    /* For a C or C++ file that is compiled for the host alone. */
    void (*add_plain_arguments)(Arena *arena, const Toolchain *toolchain, Strings *arguments);

    /* Where compiled code can read the value of an intrinsic such as a thread index; else NULL. */
    const void *(*find_register)(const char *intrinsic);
    /* These return NULL for what is not modelled, and the second then names the instruction. */
    const Operation *(*decode_intrinsic)(const char *name, Signature signature);
    const Operation *(*decode_assembly)(const char *text, const char *constraints, unsigned operand_count,
                                        const char **unknown);
    /* The attribute of a kernel that holds its launch bounds, as a list whose product is the most threads. */
    const char *launch_bounds_attribute;
    /* The attribute of a parameter that all threads read in one place, instead of each from a copy of its own. May be
     * NULL. */
    const char *constant_parameter_attribute;

    void (*add_device_functions)(Arena *arena, NativeFunctions *functions);
    void (*add_host_functions)(Arena *arena, NativeFunctions *functions);
    /* Comes before any code is loaded. */
    void (*start)(const HostContext *context);
} Vendor;

extern const Vendor nvidia_vendor, amd_vendor;
