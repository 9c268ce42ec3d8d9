/* The state that the two halves of instrumentation share while they work on one function. */
#pragma once

#include "verifier/jit/instrument.h"
#include "verifier/machine/sites.h"

typedef struct {
    Instrumenter *instrumenter;
    LLVMContextRef context;
    LLVMTargetDataRef layout;
    LLVMBuilderRef builder; /* positioned before the instruction being replaced */
    LLVMTypeRef word, pointer, nothing;
    LLVMValueRef scratch; /* stack space in which values are passed to the machine */
    uint64_t scratch_words;
    bool partial_sync, has_wave_operations;
} FunctionBuilder;

#define NATIVE(function) ((void (*)(void))(function))

static inline LLVMValueRef word_constant(const FunctionBuilder *function, uint64_t value)
{
    return LLVMConstInt(function->word, value, false);
}

static inline LLVMValueRef use_scratch(FunctionBuilder *function, uint64_t bytes)
{
    if (function->scratch_words < (bytes + 7) / 8)
        function->scratch_words = (bytes + 7) / 8;
    return function->scratch;
}

/* Adds a site for the instruction. A store inside copylift's own header becomes a SITE_FALLBACK_STORE. */
SiteId site_for_instruction(const Jit *jit, LLVMValueRef instruction, SiteKind kind);

/* Makes room, before a wave-wide operation, for its place in the order that lanes run in. */
void convergence_mark(FunctionBuilder *function);
/* Numbers those places, and makes lanes meet at the head of each loop that holds one. */
void convergence_number(FunctionBuilder *function, LLVMValueRef code);

/* Replaces inline assembly, a vendor's intrinsic, a trap or a call to a function that the module lacks. */
void lower_call(FunctionBuilder *function, LLVMValueRef call);
