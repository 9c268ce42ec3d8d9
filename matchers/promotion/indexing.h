/* Indexing: how an address or a condition depends on a thread's place in its block, and on the loops around it. */
#pragma once

#include "matchers/promotion/loops.h"
#include "matchers/tiles/polynomial.h"

enum { COORDINATES = 3, DEEPEST_NEST = 3 };

/* The block by coordinates: those of threadIdx, or threadIdx.x % and / a constant width. */
typedef struct {
    Shape shape;
    int64_t size[COORDINATES];
    bool is_split;
    /* No one shape is known. Sizes other than 1 are then only typical ones, and the kernel reads blockDim. */
    bool is_open;
    Terms assumed; /* conditions on the named constants that the above rests on */
} ThreadGrid;

/* A set of indices: the thread's coordinates, and the loops of a nest from the outermost in. */
typedef unsigned Indices;
enum { ALL_COORDINATES = 7, ALL_LEVELS = 7 << COORDINATES, BY_OTHER = 1 << (COORDINATES + DEEPEST_NEST) };

static inline Indices by_thread(int coordinate)
{
    return 1U << coordinate;
}

static inline Indices by_loop(int level)
{
    return 1U << (COORDINATES + level);
}

/* The loop that is to be strip-mined, and those inside it that hold some statement. */
typedef struct {
    const Subject *subject;
    ThreadGrid *grid;
    Algebra *algebra;
    CountedLoop loops[DEEPEST_NEST];
    int depth;
} Nest;

ThreadGrid match_thread_grid(const Subject *subject, const Stmt *loop, Shape shape);
/* The coordinate that the term is; -1 if it is none. */
int coordinate_of(const ThreadGrid *grid, const Term *term);
/* True if a template's other instantiations may give the term another value or type. */
bool differs_by_instantiation(const Kernel *kernel, ConstantSet constants);
/* Adds `constant == its value in this parse` to the grid's assumptions, if a build can change it. */
void assume_value(const Subject *subject, ThreadGrid *grid, const Term *constant);

/* Adds the loops between the nest's one and `stmt`. False unless each counts up by one, between bounds that the others
 * do not change, and always runs to its end. */
bool nest_extend(Nest *nest, const Stmt *stmt);
/* The level of the loop in the nest; -1 if it has none. */
int nest_level(const Nest *nest, const Stmt *loop);
/* What an iteration adds to a carried value, also through the nest's next loop, as to the `at` of `mask[at++]`. That
 * loop is taken to have iterations. NULL if it is not the same each time. */
const Term *step_in_nest(const Nest *nest, const Term *carried);
bool changes_in_nest(const Nest *nest, const Term *term);
/* Adds to the grid's assumptions. */
Indices indices_of(const Nest *nest, const Term *term);
/* In elements if it is a pointer, and with the nest's loops counted in iterations from 0. */
Sum polynomial_of(const Nest *nest, const Term *term);
/* What the term grows by when one index grows by one. False if it is not linear in that index. */
bool stride_along(const Nest *nest, const Term *term, Indices index, Sum *stride);
/* The same for the left side of a comparison, less the right. */
bool stride_of_test(const Nest *nest, const Term *test, Indices index, Sum *stride);
/* The stride, where it is a number; else 0. */
int64_t constant_stride(const Nest *nest, const Term *term, Indices index);

/* The sum `thread + iteration`, or the difference. */
typedef struct {
    Indices thread, loop;
    bool goes_back;
} Slide;

/* True if the term depends on the two indices only through that sum. */
bool slides(const Nest *nest, const Term *term, Slide slide);
/* True for `a < b` and its kin between signed integers that are linear in these indices, and so monotonic in each. */
bool is_linear_test(const Nest *nest, const Term *term, Indices indices);
