/* Counts: how often a thread has run a statement, as arithmetic.
 *
 * Commit groups and the phases of a barrier are numbered by such counts. A count is exact where each guard holds for
 * one stretch of iterations, as a comparison of counters does. Any other count is an unknown. */
#pragma once

#include "analysis/dependence/encode.h"

typedef struct {
    const Stmt *stmt;
    /* An if around it that picks a thread to act for others. All of them count as running it. May be NULL. */
    const Stmt *elector;
} Counted;

/* How often the side has run the statement when it comes to `place`, since `scope` began. `scope` holds both. */
Z3_ast count_before(Encoder *encoder, const Execution *side, Counted counted, const Stmt *place, const Stmt *scope);
/* How many iterations a run of the loop has, for a thread that comes to it. NULL if that is not known. */
Z3_ast count_iterations(Encoder *encoder, const Execution *side, const Stmt *loop);
/* The same, but NULL unless each iteration of the loop around it runs it, for as many. */
Z3_ast count_iterations_of_each_run(Encoder *encoder, const Execution *side, const Stmt *loop);
/* In how many of the loop's first `limit` iterations the condition holds. NULL if that is not known. */
Z3_ast count_iterations_where(Encoder *encoder, const Execution *side, const Stmt *loop, const Term *condition,
                              Z3_ast limit);
/* True where the side passes all those guards of the statement that no loop changes. */
Z3_ast count_includes(Encoder *encoder, const Execution *side, Counted counted);
/* Statements of one iteration run in the order of their ids, except for the test of a do loop. */
bool runs_in_id_order(const Stmt *stmt);
