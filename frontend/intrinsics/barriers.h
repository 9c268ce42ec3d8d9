/* Named barriers, mbarriers and bulk copies, in inline PTX and in the libraries that wrap it. */
#pragma once

#include "frontend/lower/lower.h"

/* One PTX instruction. Addresses are pointers, results are left out, and an operand that was not understood is NULL. */
typedef struct {
    const char *opcode;
    Exprs operands;
    bool repeats; /* the assembly around it loops until it succeeds */
    Span span;
} Ptx;

/* False for any other instruction. With `emits` false it only says whether it could. */
bool lower_barrier_instruction(Lowering *l, Ptx ptx, bool emits);
/* False, having emitted nothing, if it does not know the call. */
bool lower_barrier_library(Lowering *l, const Call *call, Place *result);
