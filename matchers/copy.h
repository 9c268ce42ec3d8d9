/* Copies: stores to shared memory whose value comes from global memory with its bits unchanged, and write-backs,
 * which go the other way. A store that only looks like one is listed with the reason why it is none. */
#pragma once

#include "matchers/double_buffer.h"

/* Where a stored value comes from. */
typedef struct Choice {
    enum { CHOICE_LOAD, CHOICE_SELECT, CHOICE_FILL } kind;
    const Term *term; /* the source address, the condition, or the fill value */
    const Stmt *load;
    const struct Choice *chosen, *other;
    const Operand *operand; /* its text, if the copy is COPY_AS_WRITTEN */
} Choice;

typedef enum {
    COPY_AS_WRITTEN,   /* the assignment spells out its loads */
    COPY_INDIRECT,     /* the value passes through temporaries or calls, so the source must be printed */
    COPY_IN_MACRO,     /* the assignment is in a macro or a setter, so the whole statement must be printed */
    COPY_BY_REFERENCE, /* the right side calls accessors, whose copies can return the source instead of its value */
    COPY_AT_LOAD,      /* it takes the place of the load that fills a register for it, ahead of the compute */
} CopyForm;

/* See read_back.h. */
typedef struct {
    const Variable *holder; /* NULL if there is none */
    const Stmt *place;      /* that the read precedes */
    const Term *address;    /* named there */
    Span type;              /* of the holder, if its declaration moves there too */
} ReadBack;

typedef struct {
    const Stmt *store;
    const Variable *tile;
    bool is_write_back;    /* from shared to global memory: `value` is one load of the tile */
    const Reason *refusal; /* if set, the rest is not */
    const Choice *value;
    StmtList loads;
    CopyForm form;
    /* If it is printed: its source statement, and those that only carry the value and go when it is rewritten. */
    const Stmt *statement;
    StmtList forwarders;
    Terms values;                /* what is stored; for a staging variable, what is put in it */
    Variables staging_variables; /* see register_staging.h */
    bool shares_declaration;     /* its temporary is declared with that of another copy */
    bool is_restated;            /* its source was loaded in another loop, or another iteration */
    bool is_loaded_ahead;        /* by the source itself: an iteration, or the compute, before it is stored */
    DoubleBuffer double_buffer;  /* of a COPY_AT_LOAD */
    ReadBack read_back;
    StmtList accessors;             /* the calls that only hand on the loaded value, outermost first */
    ConstantSet accessor_constants; /* those that could make one of them convert it */
    bool is_bytewise;               /* the bytes are unchanged but their type is not, or memcpy moves them */
    ConstantSet constants;          /* for other values of these, the original statement must run */
    bool keeps_load;                /* the original load stays, for its other uses or for the fallback */
    const Reason *drawback;         /* why the rewrite is sound but not worth making */
    /* A guarded source and its fill may be evaluated whatever the guard says. */
    bool can_speculate;
} Copy;

typedef VEC(Copy *) Copies;

/* Every store that stages global or texture data in shared memory, in order; those that are no copies say why. */
Copies match_copies(const Subject *subject);
/* Adds the stores to global memory whose value is an element of a shared array, as written. */
void match_write_backs(const Subject *subject, Copies *copies);
/* NULL if the statement is not the store of one of them. */
Copy *copy_at(Copies copies, const Stmt *store);
