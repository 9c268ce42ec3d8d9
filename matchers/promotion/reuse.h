/* Reuse: the global reads of a counted loop that several threads of a block make, in every iteration. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/match.h"

/* `for (k = first; k < bound; k++)`, or with <=, whose iterations are the same for the whole block. */
typedef struct {
    const Stmt *loop;
    const Term *counter; /* carried; its `a` is the first value */
    const Term *test;    /* the comparison; its `b` is the bound */
} CountedLoop;

/* The block as rows and columns of threads: threadIdx.y and threadIdx.x, or threadIdx.x / and % `columns`. */
typedef struct {
    Shape shape;
    int64_t rows, columns;
    bool is_split;
    Terms assumed; /* conditions on the named constants that split it */
} ThreadGrid;

enum { BY_ROW = 1, BY_COLUMN = 2, BY_OTHER = 4 };

typedef enum {
    SHARED_BY_BLOCK,  /* w[k] */
    SHARED_BY_ROW,    /* A[row * K + k] */
    SHARED_BY_COLUMN, /* B[k * N + col] */
    SHARED_WINDOW,    /* x[i + k] or x[i - k], or any function of that sum, such as a clamp */
    SHARED_NEST,      /* c[k * dim + d], by the whole block, in an inner loop over d */
} Sharing;

typedef struct {
    Sharing sharing;
    const Variable *array; /* a pointer parameter */
    const Term *address;
    const char *field; /* of an element that is a record; NULL if all of it is read */
    StmtList loads;
    /* Those of a window, or of a read by the block, within an iteration: tests such as `i + k < n`. */
    Terms conditions;
    bool slides_back;   /* a window at i - k */
    bool skips_itself;  /* under `if (k != i)`, so it takes two threads to read every element */
    CountedLoop inner;  /* of a nest; it counts from 0 with < */
    bool is_contiguous; /* a nest's rows follow each other in memory */
} SharedRead;

typedef VEC(SharedRead) SharedReads;

/* False if the loop has another form. Jumps out of it are not looked at. */
bool match_counted_loop(const Subject *subject, const Stmt *loop, CountedLoop *counted);
ThreadGrid match_thread_grid(const Subject *subject, const Stmt *loop, Shape shape);
/* The coordinates that the term varies by, as BY_ bits. Adds to `assumed`. */
unsigned thread_dependence(const Subject *subject, ThreadGrid *grid, const Term *term);
/* Only reads whose text stands in the kernel itself, and can be replaced. */
SharedReads match_shared_reads(const Subject *subject, const CountedLoop *counted, ThreadGrid *grid);
/* Why the loop's reads cannot be made early, or its iterations be parted by barriers. NULL if they can. */
const Reason *loop_obstacle(const Subject *subject, const Stmt *loop);
/* A statement beneath `root` that may write what the read reads; NULL if there is none. */
const Stmt *writer_of(const Subject *subject, const Stmt *root, const SharedRead *read);
