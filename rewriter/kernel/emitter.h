/* What the files that print a kernel have in common. */
#pragma once

#include "rewriter/code/expression.h"
#include "rewriter/source/edit_template.h"
#include "rewriter/source/names.h"
#include "transforms/plan/plan.h"

typedef struct {
    Span loop;
    const char *name;
} NamedLoop;

/* The names that the rewrite adds to a kernel and its helpers. */
typedef struct {
    Names taken;
    const char *proved, *lifted, *apart, *stages, *row, *column, *source;
    const char **storage;    /* by variable id: the array that holds a tile's stages, or its new layout */
    const char **swizzles;   /* by variable id: the swizzle of its addresses */
    const char *pipe;        /* of the pipeline being printed */
    const char **holders;    /* by statement id: the registers that hold what a load reads */
    const Code **load_calls; /* by statement id: the call after it that fills such registers */
    /* By position: a helper's parameters for them, and their types. All its calls then ask for the same copy of it. */
    Strings holder_parameters, holder_types;
    VEC(NamedLoop) counters; /* that are added to loops, one for each loop's text */
    const char *tma, **maps, **operands;
    int single_count; /* the TMA loads outside pipelines, so far */
} NewNames;

/* Prints one function in one call. */
typedef struct {
    Arena *arena;
    const Plan *plan;
    NewNames *names;
    EditTemplates *templates;
    const Stmt *call; /* NULL for the kernel */
    const Function *function;
    Editor editor;
    CodeEdits lambda_edits; /* made where the lambdas stand, not where they are called */
    bool uses_proved, uses_lifted, uses_stages, uses_apart;
    /* Of a helper: what its copy takes besides, and what the call passes for that. */
    Codes type_parameters, parameters, arguments;
    HelperRole role;
} Emitter;

/* In a function that has an Emitter called `e`. */
#define CODE(...) code_format(e->arena, __VA_ARGS__)
#define CODE_ADD(code, ...) code_add(e->arena, &(code), __VA_ARGS__)

Emitter emitter_for_call(const Emitter *caller, const Stmt *call);
Printer emitter_printer(const Emitter *e);
const Code *emit_value(const Emitter *e, const Term *term);
/* A template argument. */
const Code *emit_size(const Emitter *e, int64_t value);
/* "X, Y", or with `all_axes` "X, Y, Z": the block shape that the proofs were made for. */
const Code *emit_shape(const Emitter *e, Shape shape, bool all_axes);
/* The name of the condition for asynchronous copies; NULL if they need none. */
const char *emit_condition(Emitter *e);
const Code *emit_stage_count(Emitter *e);
/* `value` where the gate is open, and else `otherwise`. */
const Code *emit_gated(Emitter *e, const Code *value, int otherwise, bool is_operand);
/* Fills an empty `name` with a free one, made of the variable's and the suffix. */
const char *claim_once(const Emitter *e, const char **name, const Variable *variable, const char *suffix);
/* A name for the variable's new storage, the same each time. */
const char *storage_name(const Emitter *e, const Variable *variable, const char *suffix);
/* Replaces a statement by several. */
void replace_statement(Emitter *e, const Stmt *stmt, Span span, const Code *code);
/* A helper that cannot test the constants, or know the entry's stages, gets them as template arguments. */
bool inherits_gate(const Emitter *e);
