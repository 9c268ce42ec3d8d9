/* Guards: the ifs, early returns and grid-stride loops that keep some threads of a block from a loop, and the
 * statements among them.
 *
 * The idle threads can be brought to the loop if each guard becomes a flag, and each statement on the way either tests
 * that flag or does no harm in them. */
#pragma once

#include "analysis/values/effects.h"
#include "matchers/match.h"

typedef enum {
    ROUTE_RETURN,      /* an `if` that ends in a return */
    ROUTE_IF,          /* an `if` with the loop in one of its branches */
    ROUTE_STRIDE,      /* a loop around it that some threads leave before others */
    ROUTE_LOOP,        /* one that idle threads can count through with the rest */
    ROUTE_BLOCK,       /* braces around the loop */
    ROUTE_HARMLESS,    /* a statement that idle threads may run */
    ROUTE_DECLARATION, /* a declaration whose initialisers they must skip */
    ROUTE_STATEMENT,   /* any other statement, which they must skip */
} RouteStepKind;

typedef struct {
    const Variable *variable;
    Span value;
    bool is_converted; /* from a class such as __half, which `?:` would not know to prefer the other way */
    bool is_deduced;   /* by `auto` */
} Initialiser;

typedef struct {
    RouteStepKind kind;
    const Stmt *stmt;
    Span condition;         /* of a guard, within its parentheses */
    bool is_negated;        /* the threads that meet the condition become idle */
    bool compares_integers; /* it is `a < b || c == d` or the like, in single tokens */
    bool has_fixed_count;   /* of a loop */
    /* What those that become idle run: the other branch, or a block that ends in the return. NULL if nothing. */
    const Stmt *aside;
    Span keyword; /* the `else` */
    VEC(Initialiser) initialisers;
} RouteStep;

static inline bool is_guard(const RouteStep *step)
{
    return step->kind <= ROUTE_STRIDE;
}

typedef struct {
    VEC(RouteStep) steps; /* from the last statement that all threads reach; empty if that is the loop */
    VariableSet partial;  /* those that idle threads will hold no meaningful value of */
    Terms conditions;     /* all hold in exactly the threads that reach the loop */
    /* An `if` that holds the loop directly and ends the kernel, and whose braces could be dropped; or NULL. */
    const RouteStep *final_if;
} Guards;

const Reason *match_guards(const Subject *subject, const Stmt *loop, Guards *guards);
