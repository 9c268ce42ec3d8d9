/* What a kernel takes and reads, for launching it without its host code. The types come from the debug information. */
#pragma once

#include "verifier/jit/jit.h"
#include "verifier/machine/numbers.h"

typedef enum { PARAMETER_INTEGER, PARAMETER_FLAG, PARAMETER_FLOAT, PARAMETER_POINTER } ParameterKind;

/* A scalar in the elements of a buffer. */
typedef struct {
    uint32_t offset;
    NumberType type;
    int pointer; /* the Parameter that gives its value, if it is a pointer; else negative */
} Member;

/* A scalar parameter, a scalar in a struct that is one, or a pointer in the elements of another Parameter. The small
 * variables that the kernel reads and that only host code sets count as further parameters. */
typedef struct {
    ParameterKind kind;
    NumberType type;
    int position; /* in the kernel's own list; negative for a pointer in a buffer, and in a variable */
    uint32_t offset;
    const char *variable; /* the symbol of the one that it is in, or NULL */
    const char *array;    /* the name of the member array that it is in, or "" */
    int inner_size;       /* for a tensor accessor's stride, the size of the next dimension; else negative */
    bool is_unit_stride;  /* its last stride */

    /* Of a pointer. */
    uint32_t element_bytes;
    VEC(Member) members;
    bool is_restrict, holds_integers;
} Parameter;

struct KernelInterface {
    VEC(Parameter) parameters;
    size_t first_variable;                /* among the parameters */
    VEC(uint32_t) sizes;                  /* of the kernel's own parameters */
    bool reads_thread[3], reads_block[3]; /* which indices */
    VEC(int64_t) constants;               /* small ones that it compares with or multiplies by */
};

/* Comes after inlining and before instrumentation. */
const KernelInterface *interface_of_kernel(const Jit *jit, LLVMValueRef kernel);
