/* Inner loops: those between a tile loop and one of its loads. Each of their iterations needs a register of its own. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/match.h"

enum { MOST_LOOPS_AROUND_LOAD = 2 };

typedef struct {
    const Stmt *loop;
    const Term *number; /* of its iteration, named; NULL if the loop is to be given a counter */
    int64_t count;      /* how many it is likely to make */
    ConstantSet constants;
    bool is_bounded; /* the compiler can see that it makes no more than a constant number */
} InnerLoop;

typedef VEC(InnerLoop) InnerLoops;

/* What the counts are estimated from. No proof rests on them. */
typedef struct {
    Shape shape;
    int64_t usual_count; /* of a loop that the threads share out, and whose bound is known only at run time */
} Estimate;

/* Outermost first. False if there are too many, or one cannot be counted. */
bool match_inner_loops(const Subject *subject, const Stmt *loop, const Stmt *load, Estimate estimate,
                       InnerLoops *loops);
/* The condition, named at `at`, that the loop is in its last iteration. NULL if there is no such formula. */
const Term *last_iteration_test(const Subject *subject, const Stmt *loop, const Stmt *at);
/* `stmt`, or the call that holds it, in the function that `call` runs. NULL if that holds neither. */
const Stmt *stmt_seen_from(const Stmt *call, const Stmt *stmt);
