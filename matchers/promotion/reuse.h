/* Reuse: the global reads of a loop that several threads of a block make, and the box of elements that each covers.
 *
 * An address depends on some of the thread's coordinates and on some loops. Each of those is an axis of the box, and a
 * coordinate and a loop that count only by their sum are one axis, a sliding window:
 *
 *   w[k]   k          A[row * K + k]   y, k          image[(y + i) * w + x + j]   y + i, x + j
 *
 * Threads that differ only in other coordinates, or along a window, share elements. */
#pragma once

#include "matchers/promotion/indexing.h"

enum { MOST_AXES = 4, NO_INDEX = -1 };

typedef struct {
    int coordinate, level; /* of the thread and of a loop in the nest; one of them may be NO_INDEX */
    bool is_reversed;      /* later iterations come first along it */
} BoxAxis;

/* Text of the kernel that can name the tile in place of global memory. */
typedef struct {
    Span span;
    const Stmt *at;    /* the source statement that holds it */
    StmtList loads;    /* those that then read the tile */
    bool is_pointer;   /* it gives the element's address */
    bool is_row;       /* and that is the first along the last axis */
    bool is_copy;      /* it gives a temporary, which the tile's element must not stand in for */
    int lane;          /* see `lanes` */
    const char *field; /* follows the element; NULL if nothing does */
    Span advance;      /* the `p++` of `*p++`, which must still be run; else no file */
} ReadSite;

/* A load that reads from the box. */
typedef struct {
    const Stmt *load;
    const Term *address; /* of the element that it reads, or reads a part of */
    int lane;
} BoxLoad;

typedef struct {
    Nest nest;
    const char *array;         /* the name that a user knows it by */
    const Variable *parameter; /* the pointer parameter that it goes through, if any */
    const Term *address;
    const Type *type;
    const char *field;       /* of an element that is a record; NULL if all of it is staged */
    BoxAxis axes[MOST_AXES]; /* the last is contiguous in memory, if any is */
    int rank;                /* 0 if each thread reads one address throughout the loop */
    /* So many neighbouring elements are read at each place along the last axis, as by p[3 * k], ..., p[3 * k + 2]. */
    int lanes;
    /* The conditions that it is read under, within the loop. */
    Terms by_position; /* functions of the place in the box */
    Terms by_thread;   /* monotonic in each loop, and of coordinates that the box does not have */
    bool skips_itself; /* `k != i`, so it takes two threads, or at rank 0 two iterations, to read every element */
    VEC(BoxLoad) loads;
    VEC(ReadSite) sites;
} SharedRead;

typedef VEC(SharedRead) SharedReads;

/* All of them have sites. */
SharedReads match_shared_reads(const Subject *subject, const CountedLoop *counted, ThreadGrid *grid);
Indices indices_of_axis(BoxAxis axis);
Indices indices_of_box(const SharedRead *read);
bool is_window(BoxAxis axis);
/* Its rank is not 0. */
BoxAxis last_axis(const SharedRead *read);
/* True if it has an inner loop for an axis, and no coordinate. Its axes are then in the order of the loops. */
bool is_block_nest(const SharedRead *read);
