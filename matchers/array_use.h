/* How a kernel uses a shared array: whether only subscripts reach it, and which bytes each wave asks for at once. */
#pragma once

#include "analysis/values/enumerate.h"
#include "core/target/banks.h"
#include "matchers/match.h"

typedef struct {
    int32_t offsets[MAX_WAVE_LANES];
    int size;
    /* With its neighbours from other trips or statements it covers `vector_size` aligned bytes, which the compiler
     * may access at once. */
    enum { ALONE, LEADS_VECTOR, FOLLOWS_IN_VECTOR } merging;
    int vector_size;
    const Access *access;
    Shape shape;
    const Stmt *repeated_by; /* the innermost loop around it whose trips are known only at run time, or NULL */
} Request;

typedef struct {
    const Variable *array;
    const Type *element;
    int rank;
    int64_t last_extent;
    int64_t widest; /* bytes of one access: a power of two, unless it is one element */
    Accesses accesses;
    ConstantSet constants;
    VEC(Request) requests;
} ArrayUse;

/* Returns NULL if the elements may be moved about, else why not. It leaves `requests` empty. */
const Reason *match_array_use(const Subject *subject, const Variable *array, ArrayUse *use);
/* True if, in any block of this shape, no last subscript runs past the end of its row. */
bool stays_in_its_rows(const Subject *subject, Shape shape, const ArrayUse *use);
/* Adds to `requests`. It runs the accesses for a block of this shape, with two trips of each loop whose bound is not
 * known. */
const Reason *gather_requests(const Subject *subject, Shape shape, ArrayUse *use);
