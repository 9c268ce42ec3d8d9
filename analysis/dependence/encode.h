/* Encoding: restates terms as arithmetic, for two threads that may be in different iterations.
 *
 * What is not modelled becomes an unknown, which two sides share only where it must have one value. Two things are
 * assumed: signed arithmetic does not overflow, and a counter does not wrap round past the bound that its loop
 * tests. A pointer is a number, and each shared object has a stretch of numbers to itself. */
#pragma once

#include "analysis/dependence/arithmetic.h"

typedef struct Side Side;

typedef struct {
    const void *key; /* a term, or a loop for its iteration */
    const Side *side;
    Z3_ast value;
} Encoded;

/* One thread in one iteration of each loop around it. */
struct Side {
    int thread; /* 0 or 1; sides with one number are one thread */
    /* It is in the iterations of `base`, except in the loops of `own_trips`: those from some depth inwards. */
    const Side *base;
    LoopSet own_iterations;
    LoopSet first_iterations; /* those of its own loops that it has just entered */
    /* If set, it is in the iteration of `loop` that follows that of `previous`, which is the same thread. */
    const Side *previous;
    const Stmt *loop;
    Z3_ast iteration; /* or, if set, in this iteration of `loop` */
};

/* Zero-initialise for each problem, and set the first two. */
typedef struct {
    Arithmetic *math;
    Ranges *ranges;
    VEC(Encoded) known;
    Z3_ast builtins[2][BUILTIN_COUNT];
} Encoder;

Z3_ast encode_number(Encoder *encoder, const Side *side, const Term *term);
Z3_ast encode_truth(Encoder *encoder, const Side *side, const Term *term);
/* True where the side reaches the statement. */
Z3_ast encode_path(Encoder *encoder, const Side *side, const Stmt *stmt);
Z3_ast encode_builtin(Encoder *encoder, const Side *side, Builtin builtin);
/* The thread's position in its block, x first. */
Z3_ast encode_rank(Encoder *encoder, const Side *side);
/* How many iterations of the loop came before this one. */
Z3_ast encode_iteration(Encoder *encoder, const Side *side, const Stmt *loop);
/* The loops that repeat both statements. */
LoopSet loops_around_both(const Facts *facts, const Stmt *a, const Stmt *b);
/* The addresses of the bytes of a shared object. */
Range shared_object_addresses(const Variable *object);
