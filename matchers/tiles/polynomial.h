/* Polynomials in exact integers, over terms that are not taken apart: their atoms.
 *
 * In `sum_of`, conversions between types of 32 bits and more are ignored, so a polynomial equals its term only where
 * nothing wraps. Whoever relies on one must test that. Named constants are folded. */
#pragma once

#include "analysis/values/enumerate.h"

typedef enum {
    ATOM_HOST,    /* fixed by the launch: a parameter, a size of the grid or block, or a function of those */
    ATOM_MOVING,  /* differs by block or by iteration */
    ATOM_IN_TILE, /* a coordinate within the tile */
} AtomKind;

typedef struct {
    int64_t scale;
    Terms atoms; /* in order of kind, then of first appearance */
} Product;

typedef VEC(Product) Sum;

typedef struct {
    Arena *arena;
    /* Only for sum_of and sum_of_offset. Without them the caller picks the atoms, and their kinds do not count. */
    const Facts *facts;
    Shape shape; /* fully known */
    Terms atoms; /* one term for each value */
    bool failed;
} Algebra;

/* Of an integer. On anything that is not understood, such as a load, it sets `failed`. */
Sum sum_of(Algebra *algebra, const Term *term);
/* The byte offset of a pointer from *base, which is a kernel parameter or a field of one. */
Sum sum_of_offset(Algebra *algebra, const Term *pointer, const Term **base);
Sum sum_of_atom(Algebra *algebra, const Term *term);
Sum sum_constant(Algebra *algebra, int64_t value);
/* a + scale * b */
Sum sum_add(Algebra *algebra, Sum a, int64_t scale, Sum b);
Sum sum_multiply(Algebra *algebra, Sum a, Sum b);
bool sum_equal(Algebra *algebra, Sum a, Sum b);
bool sum_is_constant(Sum sum, int64_t *value);
/* Sets *quotient to the one product for which a = quotient * b, if there is one. */
bool sum_divide(Algebra *algebra, Sum a, Sum b, Sum *quotient);

bool same_atoms(Terms a, Terms b);
AtomKind atom_kind(const Term *atom);
/* The products whose highest kind of atom is `kind`. A constant counts as ATOM_HOST. */
Sum sum_part(Algebra *algebra, Sum sum, AtomKind kind);
/* The product's atoms that are not ATOM_HOST, with scale 1. */
Sum product_variable(Algebra *algebra, Product product);
/* The sum of host values that multiplies `variable`, a result of product_variable. */
Sum sum_coefficient(Algebra *algebra, Sum sum, Sum variable);
