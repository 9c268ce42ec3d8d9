/* The machine of a trial run: each thread's variables, and the values of expressions.
 *
 * Integers and pointers are computed, and each value says how far it can be trusted. The contents of global and
 * shared memory are not modelled. */
#pragma once

#include "analysis/values/enumerate.h"

/* From worst to best. A result has the worst grade of its operands. */
typedef enum {
    GRADE_UNKNOWN, /* not modelled: it may be fixed, at a value that we cannot tell */
    GRADE_DATA,    /* comes from the input, and may be anything */
    GRADE_GUESSED, /* follows from the values that the trial gave to arguments */
    GRADE_EXACT,
} Grade;

typedef struct {
    union {
        int64_t bits;               /* for a pointer, the offset in its object */
        const struct Field *fields; /* of a record or array; those not listed have the value's own grade */
    };
    uint32_t object; /* what it points into: a variable's id plus one, or 0 */
    Grade grade;
} Value;

/* The launch that a trial makes up. */
typedef struct {
    Shape shape;
    int64_t size;         /* for the integer arguments, and integers that the whole block loads */
    int slope;            /* later ones get larger (1), smaller (-1) or equal (0) values */
    unsigned flags;       /* bit i is the value of the i-th argument that is only tested for equality */
    bool inner_block;     /* a block with neighbours on all sides, rather than the only one */
    const Launch *launch; /* whose constant arguments replace the guesses; may be NULL */
} Guess;

typedef struct {
    Arena *arena;
    const Facts *facts;
    Guess guess;
    int threads;
    Value **lanes; /* by variable id, then thread; NULL until it is assigned */
    long steps;
} Machine;

Machine machine_new(Arena *arena, const Facts *facts, Guess guess);
Value machine_evaluate(Machine *machine, const Expr *expr, int thread);
Value *machine_variable(Machine *machine, const Variable *variable, int thread);
/* The variable that a pointer points into; NULL if that is not known. */
const Variable *machine_object(const Machine *machine, Value pointer);
Value machine_load(Machine *machine, const Stmt *load, int thread);
/* Only a store to the thread's own local memory has an effect. */
void machine_store(Machine *machine, const Stmt *store, int thread);
