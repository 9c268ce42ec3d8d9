/* Encoding: restates terms as arithmetic, for two threads that may be in different trips.
 *
 * What is not modelled becomes an unknown, which two sides share only where it must have one value. Two things are
 * assumed: signed arithmetic does not overflow, and a counter does not wrap round past the bound that its loop
 * tests. A pointer is a number, and each shared object has a stretch of numbers to itself. */
#pragma once

#include "analysis/arithmetic.h"

typedef struct Side Side;

typedef struct {
    const void *key; /* a term, or a loop for its trip */
    const Side *side;
    Z3_ast value;
} Encoded;

/* One thread in one trip of each loop around it. */
struct Side {
    int thread; /* 0 or 1; sides with one number are one thread */
    /* The loops in whose trips it may differ from a side that has none here. */
    LoopSet own_trips;
    /* If set, it is in the trip of `loop` that follows that of `previous`, which is the same thread. */
    const Side *previous;
    const Stmt *loop;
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
Z3_ast encode_builtin(Encoder *encoder, const Side *side, Builtin builtin);
/* The thread's position in its block, x first. */
Z3_ast encode_rank(Encoder *encoder, const Side *side);
/* How many trips of the loop came before this one. */
Z3_ast encode_trip(Encoder *encoder, const Side *side, const Stmt *loop);
/* The addresses of the bytes of a shared object. */
Range shared_object_addresses(const Variable *object);
