/* Instrumentation: sends a device function's memory accesses, intrinsics and inline assembly to the machine.
 *
 * What the vendor does not model becomes a call that ends the run, so it matters only if it is executed. */
#pragma once

#include "verifier/jit/jit.h"

typedef struct {
    const char *text, *constraints;
    unsigned operand_count;
    const Operation *operation;
    const char *unknown;
} DecodedOperation;

/* One for each module. */
typedef struct {
    const Jit *jit;
    NativeFunctions library;
    VEC(DecodedOperation) decoded;
    uint32_t positions_used;
} Instrumenter;

/* Returns whether the function can order some threads and not others. */
bool instrument_function(Instrumenter *instrumenter, LLVMValueRef function);
