/* How a kernel uses a shared array: whether only subscripts reach it, and which bytes each wave asks for at once. */
#pragma once

#include "analysis/values/ranges.h"
#include "core/target/banks.h"
#include "matchers/address_sites.h"
#include "matchers/copy.h"

typedef struct {
    int32_t offsets[MAX_WAVE_LANES];
    int size;
    /* With its neighbours from other iterations or statements it covers `vector_size` aligned bytes, which the compiler
     * may access at once. */
    enum { ALONE, LEADS_VECTOR, FOLLOWS_IN_VECTOR } merging;
    int vector_size;
    const Access *access;
    Shape shape;
    const Stmt *repeated_by; /* the innermost loop around it whose iterations are known only at run time, or NULL */
} Request;

/* An access whose address is that of an element, `&array[i][column]` or `array[i] + column`, and then some bytes. */
typedef struct {
    const Access *access;
    const Term *column;
    Range bytes;    /* the first and the last that it may touch in a row, from that element */
    bool needs_row; /* they may be more than the element, or than one aligned vector */
} ElementAccess;

/* An access that counts from the array's first byte in another type, as `((float4 *)tile)[i]` does. */
typedef struct {
    AddressSite site;
    Span bare_name; /* the array's name in it, unless that has subscripts */
} FlatAccess;

typedef struct {
    const Variable *array;
    const Type *element;
    int rank;
    int64_t last_extent;
    int64_t widest; /* bytes of one access: a power of two, unless it is one element */
    VEC(ElementAccess) accesses;
    VEC(FlatAccess) flat_accesses;
    ConstantSet constants;
    Ranges *ranges; /* for any block shape */
    VEC(Request) requests;
    /* Which kinds of layout it may take; the planner fills these in. */
    bool has_rows;
    AddressSites sites;
} ArrayUse;

/* Returns NULL if the elements may be moved about, else why not. It leaves `requests` empty. */
const Reason *match_array_use(const Subject *subject, const Variable *array, ArrayUse *use);
/* True if the copy stores or loads by one of the flat accesses. */
bool is_flat_copy(const ArrayUse *use, const Copy *copy);
/* True if, in a block of any shape, no access runs past the end of the row that its subscripts select. */
bool stays_in_its_rows(const ArrayUse *use);
/* True if all accesses stay right when only the element that they name is found in rows of this many elements, and
 * these are `is_contiguous` or else reordered. The leading dimensions of wmma's accesses are then whole rows. */
bool allows_rows_of(const ArrayUse *use, int64_t row, bool is_contiguous);
/* The leading dimension of an access by wmma, in the array's elements; 0 for any other access. */
int64_t leading_dimension(const ArrayUse *use, const Access *access);
/* Adds to `requests`. It runs the accesses for a block of this shape, with two iterations of each loop whose bound is
 * not known. */
const Reason *gather_requests(const Subject *subject, Shape shape, ArrayUse *use);
