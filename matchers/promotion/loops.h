/* Loops that promotion can work with: their counters, and what keeps a loop from being strip-mined. */
#pragma once

#include "analysis/values/effects.h"
#include "matchers/match.h"

/* A loop whose counter moves by a constant from `first` to `bound`, with as many iterations in every thread. */
typedef struct {
    const Stmt *loop;
    const Term *counter; /* carried */
    /* In `for (j = i - r; j <= i + r; j++)` this is `i`, and `first` and `bound` count from it. Otherwise NULL. */
    const Term *base;
    const Term *first, *bound; /* the same in all threads */
    int64_t step;
    bool is_inclusive; /* the counter may equal `bound` */
} CountedLoop;

/* The parts of a loop's header that strip-mining quotes or replaces. */
typedef struct {
    Span pragmas;     /* and attributes, up to the keyword */
    Span first_value; /* no file if the counter gets its first value before the loop */
    Span rest;        /* from the step, or the closing parenthesis, to the loop's end */
} LoopText;

bool is_wide_integer(const Type *type);
/* The term without its names and its conversions between integers of 32 bits and more. */
const Term *without_wide_casts(const Term *term);
Span span_of_tokens(const SourceFile *file, size_t first, size_t last);
/* True if the expression, which may be NULL, reads a variable of the set. */
bool mentions_any(const Expr *expr, VariableSet set);

/* False if the loop has another form. Jumps out of it are not looked at. */
bool match_counted_loop(const Subject *subject, const Stmt *loop, CountedLoop *counted);
/* False unless the header sets nothing but the counter, in text that can be edited. */
bool match_loop_text(const Subject *subject, const CountedLoop *counted, LoopText *text);
/* True if, throughout the source statement `at`, the counter's name gives the value that its iteration began with. */
bool counter_is_current(const Subject *subject, const CountedLoop *counted, const Stmt *at);
/* A jump that ends the loop before its test does; NULL if there is none. */
const Stmt *early_exit(const Kernel *kernel, const Stmt *loop);
/* Why the loop's reads cannot be made early, or its iterations be parted by barriers. NULL if they can. */
const Reason *loop_obstacle(const Subject *subject, const Stmt *loop);
/* A statement with an id up to `last` at which a thread may wait for another's signal; NULL if there is none. */
const Stmt *first_signal(const Subject *subject, unsigned last);
/* A statement beneath `root` that may write what the load reads; NULL if there is none. */
const Stmt *writer_of(const Subject *subject, const Stmt *root, const Stmt *load);
