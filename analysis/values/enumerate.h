/* Enumeration: runs the integer part of a kernel for every thread of a known block shape.
 *
 * Named constants take the values of this parse, so a proof made here needs a gate on those of its terms. */
#pragma once

#include "analysis/values/facts.h"

/* Threads in x, y and z; 0 where that is not known. */
typedef struct {
    int64_t size[3];
} Shape;

bool shape_is_known(Shape shape);
int64_t shape_threads(Shape shape);

/* One operation other than && and ||, on a first operand of `type`. False if it has no defined result. */
bool integer_apply(Operator op, const Type *type, int64_t a, int64_t b, uint64_t *result);
int64_t integer_wrap(const Type *type, uint64_t bits);

typedef struct {
    const Term *carried;
    int64_t value;
} Binding;

/* One thread in one iteration of some loops. */
typedef struct {
    Shape shape;
    bool has_thread;
    int64_t thread[3];
    VEC(Binding) bindings;
} Point;

/* The thread with this position in its block, x first. The shape is fully known. */
Point point_of_rank(Shape shape, int64_t rank);
/* False if the value depends on something that the point does not fix. A pointer gives its byte offset from the
 * start of its object, and has no value if it stems from a parameter. */
bool point_evaluate(const Point *point, const Term *term, int64_t *value);
/* Replaces the loop's bindings, which start at `base`, by those of its first or its next iteration. */
void point_bind_iteration(const Facts *facts, Point *point, const Stmt *loop, size_t base, bool is_first);
/* The value of a term that depends on named constants at most. If there is none, `value` is left as it was. */
bool term_constant(const Term *term, int64_t *value);

typedef enum { VISIT_GO_ON, VISIT_LEAVE_LOOP, VISIT_FAIL } Visit;
typedef Visit Visitor(void *context, const Point *point);

/* Visits each point at which `stmt` may run during one execution of `scope`, which contains it. The loops from
 * `scope` inwards are stepped through, and conditions inside `scope` that have no value count as true. A loop with
 * such a condition ends when the visitor says VISIT_LEAVE_LOOP. False if the visitor fails or the budget runs out. */
bool enumerate_points(const Facts *facts, Shape shape, const Stmt *scope, const Stmt *stmt, Visitor *visit,
                      void *context);
