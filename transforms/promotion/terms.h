/* A promoted loop's values, restated for another iteration or another thread, before the loop. */
#pragma once

#include "transforms/promotion/staged.h"

/* An iteration of a nest, in some thread. */
typedef struct {
    const Promotion *promotion;
    const Nest *nest;
    const Term *start;                    /* the outer counter, less any base; NULL if no loop's values are asked for */
    const Term *iterations[DEEPEST_NEST]; /* from `start`, and from an inner loop's first; NULL for 0 */
    const Term *thread[COORDINATES];      /* NULL for the thread's own */
    bool is_in_test;                      /* the value is needed before the block has passed its test */
} Instant;

const Term *local_term(const Promotion *p, Local local);
const Term *number_term(const Promotion *p, int64_t value);
/* `a op b` in the type of `a`, without what adds zero or multiplies by one. NULL if either is. */
const Term *combined(const Promotion *p, const Term *a, Operator op, const Term *b);
const Term *as_int(const Promotion *p, const Term *term);
/* The term as it is at that instant, in values that idle threads have too. NULL if there are none. */
const Term *restated(const Instant *at, const Term *term);
/* In names that hold just before the statement. NULL if there are none, or the term is NULL. */
const Term *named_before(const Promotion *p, const Stmt *stmt, const Term *term);
/* A term that no loop of the nest changes, restated and named before the loop. */
const Term *invariant(const Promotion *p, const Term *term);

/* How far the counter moves in all; the loop's iterations, if its step is 1. */
const Term *distance_of(const Promotion *p, const CountedLoop *counted);
/* Adds what shows that the distance is at least `least`, and did not wrap. */
void add_distance_tests(const Promotion *p, const CountedLoop *counted, const Term *least, Terms *tests);
/* A short last strip moves the counter past its bound. Adds that it cannot wrap, unless that takes 2^31 iterations. */
void add_room_test(const Promotion *p, Terms *tests);
/* The loop's iterations in this parse; 0 if they are not constant. */
int64_t iterations_of(const Promotion *p, const CountedLoop *counted);
