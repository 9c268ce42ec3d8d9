/* Arithmetic: one Z3 problem at a time over the mathematical integers.
 *
 * Z3 is given linear arithmetic alone. Products and quotients of unknowns are uninterpreted functions with a few
 * true lemmas, so "impossible" is a proof and "possible" may be spurious. Work is limited by a count of steps,
 * which makes the answers the same on every run. */
#pragma once

#include "analysis/values/ranges.h"

#include <z3.h>

typedef struct {
    Z3_ast left, right, value;
} Operation;

typedef struct {
    Z3_ast value;
    Range range;
    bool is_power_of_two; /* whenever it is positive */
} Factor;

/* Zero-initialise, and set `arena`. */
typedef struct {
    Arena *arena;
    bool is_patient; /* its budget is larger, as suits a check, which asks about every pair of accesses */
    Z3_context z3;
    Z3_solver solver;
    Z3_sort integer;
    VEC(Operation) products;
    VEC(Operation) quotients; /* by constants: `value` is `left` / `right` */
    VEC(Factor) factors;
    bool tries_twice; /* at this problem, the second time with another engine and more lemmas on remainders */
    bool gave_up;     /* on the last problem */
    uint64_t steps;   /* that all problems so far have taken */
} Arithmetic;

/* False if earlier problems have used up the budget. */
bool arithmetic_begin(Arithmetic *math);
/* Ends the problem. True if what was assumed is proved contradictory. */
bool arithmetic_refute(Arithmetic *math);
void arithmetic_release(Arithmetic *math);

void math_assume(Arithmetic *math, Z3_ast truth);
Z3_ast math_constant(Arithmetic *math, Wide value);
Z3_ast math_unknown(Arithmetic *math, Range range);
/* An uninterpreted function of one or two operands. `b` may be NULL. */
Z3_ast math_apply(Arithmetic *math, const char *name, Z3_ast a, Z3_ast b);

Z3_ast math_add(Arithmetic *math, Z3_ast a, Z3_ast b);
Z3_ast math_subtract(Arithmetic *math, Z3_ast a, Z3_ast b);
Z3_ast math_scale(Arithmetic *math, Z3_ast a, Wide factor);
Z3_ast math_multiply(Arithmetic *math, Z3_ast a, Z3_ast b);
/* Says what is known of a value that may be a factor of products. */
void math_note_factor(Arithmetic *math, Z3_ast value, Range range, bool is_power_of_two);
/* Rounds towards zero, as C does. */
Z3_ast math_divide(Arithmetic *math, Z3_ast a, Z3_ast b, bool may_be_negative);
/* States that the quotients by this constant so far are ordered as their dividends are. The solver then compares them,
 * where it would otherwise try value after value to see that `a % n == b % n` keeps a and b apart. */
void math_order_quotients(Arithmetic *math, Wide divisor);
/* Rounds down. */
Z3_ast math_shift_right(Arithmetic *math, Z3_ast a, int bits);
Z3_ast math_power_of_two(Arithmetic *math, Z3_ast exponent);
/* The bitwise and of two's complement numbers that lie in the given ranges. */
Z3_ast math_bit_and(Arithmetic *math, Z3_ast a, Range a_range, Z3_ast b, Range b_range);
/* `a`, which lies in `range`, wrapped into `target`. */
Z3_ast math_wrap(Arithmetic *math, Z3_ast a, Range range, Range target);

Z3_ast math_compare(Arithmetic *math, Z3_ast a, Operator op, Z3_ast b);
Z3_ast math_compare_to(Arithmetic *math, Z3_ast a, Operator op, Wide b);
Z3_ast math_within(Arithmetic *math, Z3_ast a, Range range);
Z3_ast math_and(Arithmetic *math, Z3_ast a, Z3_ast b);
Z3_ast math_or(Arithmetic *math, Z3_ast a, Z3_ast b);
