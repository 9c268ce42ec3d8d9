/* Facts: what each statement of a kernel computes, which threads reach it, and what memory it touches.
 *
 * One forward walk turns expressions into terms. Everything here holds for any block shape and any value of the
 * named constants; what needs their values is found by enumeration and has to be gated. */
#pragma once

#include "analysis/values/term.h"

typedef VEC(const Stmt *) StmtList;

/* The conditions under which a thread reaches a statement, innermost first. NULL always holds. Inside a loop they
 * speak of the current iteration, and hold the loop's own condition. */
typedef struct PathCondition {
    const Term *condition;
    const Stmt *origin; /* the if or loop that tests it; NULL where it stems from a jump */
    const struct PathCondition *outer;
    unsigned length;
} PathCondition;

typedef enum { SPACE_GLOBAL = 1, SPACE_SHARED = 2, SPACE_LOCAL = 4, SPACE_CONSTANT = 8 } Space;

typedef struct {
    const Stmt *stmt;
    const Term *address; /* NULL: anywhere within `roots` */
    int64_t size;        /* 0 if it is not known */
    bool reads, writes;
    bool is_atomic, is_volatile;
    Variables roots; /* objects and kernel parameters */
    bool any_global; /* also any global memory */
    unsigned spaces; /* Space bits */
} Access;

typedef VEC(const Access *) Accesses;

typedef struct {
    const PathCondition *path;
    bool is_reachable;
    const Term *condition, *address, *value, *source, *tracker; /* the statement's expressions */
    const Term *result;                                         /* of a load */
    bool loads_fixed;                                           /* it reads one of Facts.fixed */
    Accesses accesses;
    /* Loops */
    LoopSet loop;
    Terms carried;
    const Term *iteration; /* a carried count from 0, of no variable */
    bool has_jumps;        /* a break or continue of its own, or a jump past it */
} StmtFacts;

typedef struct {
    const Kernel *kernel;
    TermPool *pool;
    StmtFacts *statements; /* by id */
    Variables escaped;     /* objects and parameters whose address is stored, or seen by opaque code */
    Variables fixed;       /* kernel parameters in local memory that nothing writes, such as records with arrays */
    /* From an earlier walk: the carried values that each iteration sets back to what they were before the loop. */
    Terms restored;
    bool is_as_built;
    /* The output may test the constants that decide an `if constexpr`, and these are the ones that it must test. */
    bool may_test_branches;
    ConstantSet branch_constants;
} Facts;

/* NULL if loops are nested too deeply. */
const Facts *facts_gather(Arena *arena, const Kernel *kernel);
/* The same for this parse alone: what #if and `if constexpr` leave out is unreachable. */
const Facts *facts_gather_as_built(Arena *arena, const Kernel *kernel);

/* The same for a rewrite, which can rule out a discarded branch by testing the constants that decide it. */
const Facts *facts_gather_for_rewrite(Arena *arena, const Kernel *kernel);

/* True for a discarded branch whose effects on memory are left out. It runs only where the output's test of the
 * constants fails, and the output must then keep it in order with all other accesses. */
bool facts_rule_out(const Facts *facts, const Stmt *stmt);
const StmtFacts *facts_of(const Facts *facts, const Stmt *stmt);
/* True if all threads of a block reach the statement equally often, or none does. */
bool facts_all_reach(const Facts *facts, const Stmt *stmt);
/* True if a block barrier stands anywhere beneath the statement. */
bool holds_block_barrier(const Kernel *kernel, const Stmt *stmt);
/* The loop and all those around it. */
LoopSet facts_loops_outwards(const Facts *facts, const Stmt *loop);
/* The carried value, with a step, that the loop tests to be below a bound which stays as it is. NULL if none is. */
const Term *loop_counter(const Facts *facts, const Stmt *loop);
/* The named constants that decide where the access is, and who makes it. */
ConstantSet access_constants(const Facts *facts, const Access *access);
/* The one shared object that the access touches; NULL if it may touch anything else. */
const Variable *access_shared_object(const Access *access);
