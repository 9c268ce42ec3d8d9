/* Restating: rewrites a term of a copy so that it speaks of a tile's row and column, not of threads and iterations.
 *
 * Whatever the block can evaluate is tabulated over the tile and replaced by the linear function that fits. The
 * rest keeps its shape and types, so any thread gets the very value that the element's own thread computed. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/match.h"

enum { MAX_ROW_AXES = 4 };

/* Rows may come in planes, and those in volumes. One step along axis i passes steps[i] rows, from steps[0] = 1 to
 * steps[count], which is all of them. */
typedef struct {
    int count;
    int64_t steps[MAX_ROW_AXES + 1];
} RowAxes;

typedef struct {
    const Subject *subject;
    const Stmt *unit;    /* the statement that the tile replaces */
    const Point *points; /* who copies each element, row by row */
    int64_t rows, columns;
    RowAxes axes;
    StmtList loads; /* gathered: those that the restated terms repeat */
} Grid;

/* The signed type that is wide enough for any difference of pointers or indices. */
extern const Type offset_type;

/* NULL if the term is no function of row and column that can be written down. */
const Term *restate(Grid *grid, const Term *term);
/* The term for the first element, with numbers for what differs between elements. */
const Term *restate_origin(Grid *grid, const Term *address);
/* True if the term is the same for every element. */
bool is_steady(const Grid *grid, const Term *term);

bool has_column(const Term *term);
/* How much a restated term grows with each column, in bytes for a pointer. False if it is not linear. */
bool column_stride(const Term *term, int64_t *stride);
/* True if a restated condition holds between any two columns where it holds. */
bool is_convex_in_columns(const Term *condition);
