/* Encoding: restates terms as arithmetic, for two threads that may be in different iterations.
 *
 * What is not modelled becomes an unknown, which two sides share only where it must have one value. Two things are
 * assumed: signed arithmetic does not overflow, and a counter does not wrap round past the bound that its loop
 * tests. A pointer is a number, and each shared object has a stretch of numbers to itself. */
#pragma once

#include "analysis/dependence/arithmetic.h"

typedef struct Execution Execution;

typedef struct {
    const void *key; /* a term, or a loop for its iteration */
    const Execution *side;
    Z3_ast value;
} Encoded;

/* One thread in one iteration of each loop around it. */
struct Execution {
    int thread; /* 0 or 1; sides with one number are one thread */
    /* It is in the iterations of `base`, except in the loops of `own_iterations`: those from some depth inwards. */
    const Execution *base;
    LoopSet own_iterations;
    LoopSet first_iterations; /* those of its own loops that it has just entered */
    /* If set, it is in the iteration of `loop` that follows that of `previous`, which is the same thread. */
    const Execution *previous;
    const Stmt *loop;
    Z3_ast iteration; /* or, if set, in this iteration of `loop` */
};

/* Zero-initialise for each problem, and set the first two. */
typedef struct {
    Arithmetic *math;
    Ranges *ranges;
    bool follows_conventions; /* see conventions.h */
    bool is_coarse; /* what picks a stage, such as `k % 3`, may pick any, and a permutation of the threads is any */
    bool blurs_swizzles, has_blurred; /* of `column ^ row`, only the high bits are known, and that it can be undone */
    VEC(Encoded) known;
    Z3_ast builtins[2][BUILTIN_COUNT];
} Encoder;

Z3_ast encode_number(Encoder *encoder, const Execution *side, const Term *term);
Z3_ast encode_truth(Encoder *encoder, const Execution *side, const Term *term);
/* True where the side reaches the statement. */
Z3_ast encode_path(Encoder *encoder, const Execution *side, const Stmt *stmt);
Z3_ast encode_builtin(Encoder *encoder, const Execution *side, Builtin builtin);
/* The thread's position in its block, x first. */
Z3_ast encode_rank(Encoder *encoder, const Execution *side);
/* How many iterations of the loop came before this one. */
Z3_ast encode_iteration(Encoder *encoder, const Execution *side, const Stmt *loop);
/* The same thread in this iteration of the loop, and in the first of those inside it. */
const Execution *side_in_iteration(Encoder *encoder, const Execution *side, const Stmt *loop, Z3_ast iteration);
/* The value behind any names and widening conversions. */
const Term *term_behind_casts(const Term *term);
/* The loops that repeat both statements. */
LoopSet loops_around_both(const Facts *facts, const Stmt *a, const Stmt *b);
/* The addresses of the bytes of a shared object. */
Range shared_object_addresses(const Variable *object);
