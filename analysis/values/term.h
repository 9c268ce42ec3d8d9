/* Terms: the values that a kernel computes, as a graph with no assignments left in it.
 *
 * A term says how a value is made from thread indices, parameters, loads and the iterations of the enclosing loops.
 * It keeps the shape and names of the source, so it can be printed again. Unfolded into a tree it has at most
 * TERM_SIZE_LIMIT nodes, not counting what lies behind CARRIED, SUMMARY and LOAD, so plain recursion is safe. */
#pragma once

#include "core/ir/ir.h"

enum { TERM_SIZE_LIMIT = 600 };

typedef enum {
    /* As the expressions of the same names. */
    TERM_INTEGER,
    TERM_LITERAL,
    TERM_BUILTIN,
    TERM_UNARY,
    TERM_BINARY,
    TERM_SELECT,
    TERM_CAST,
    TERM_ADDRESS,
    TERM_DECAY,
    TERM_INDEX,
    TERM_MEMBER,
    TERM_EXTRACT,
    TERM_INSERT,
    TERM_PURE,
    TERM_UNKNOWN,
    TERM_UNDEFINED,

    TERM_PARAMETER, /* what the launch passed for `variable` */
    TERM_NAMED,     /* a, as `stmt` read it from `variable`, or from its field `text` */
    TERM_LOAD,      /* what `stmt` loaded from address a */
    TERM_CARRIED,   /* `variable` at the start of an iteration of loop `stmt`: a at first, then `next` of the iteration
                       before */
    TERM_SUMMARY,   /* an unmodelled function of `inputs`, such as a variable after its loop */
    TERM_TILE_ROW,  /* coordinates in a tile; only in terms restated by the tile matcher */
    TERM_TILE_COLUMN,
} TermKind;

typedef struct Term Term;
typedef VEC(const Term *) Terms;

/* Bit d stands for the enclosing loop at depth d. */
typedef uint64_t LoopSet;

struct Term {
    TermKind kind;
    unsigned id; /* index in TermPool.terms */
    unsigned size;
    const Type *type;
    const Term *a, *b, *c;
    Operator op;
    Builtin builtin;
    int64_t value;
    const char *text;
    const Stmt *call; /* where `text` is valid */
    bool is_implicit, keeps_bits;
    const Variable *variable;
    const Stmt *stmt;
    const Term *next;
    /* CARRIED: what each iteration adds (elements, for a pointer), if that is the same in every iteration. Else NULL.
     */
    const Term *step;
    Terms inputs;

    /* These hold for every value of the named constants. */
    bool varies;           /* may differ between the threads of a block */
    LoopSet loops;         /* may differ between iterations of these loops */
    LoopSet visible_loops; /* those that enclose the place where it is made */
    ConstantSet constants;
    Variables roots; /* objects and kernel parameters that it may point into */
    bool has_unknown_root;
};

typedef struct {
    Arena *arena;
    VEC(Term *) terms;
} TermPool;

extern const Type condition_type, type_int;

/* Adds a copy of `model`, with the properties that its operands have so far. */
Term *term_new(TermPool *pool, Term model);
const Term *term_integer(TermPool *pool, const Type *type, int64_t value);
const Term *term_binary(TermPool *pool, Operator op, const Term *a, const Term *b);
const Term *term_not(TermPool *pool, const Term *condition);
const Term *term_cast(TermPool *pool, const Type *type, const Term *a);
/* The same operation on other operands. NULL if one that it needs is NULL. */
const Term *term_with_operands(TermPool *pool, const Term *term, const Term *a, const Term *b, const Term *c);
/* Gives what stands for a term after a substitution, or NULL if nothing can. */
typedef const Term *Substitution(const void *context, const Term *term);
/* The same operation on what `substitute` makes of each operand. NULL if it fails for one. */
const Term *term_substitute(TermPool *pool, const Term *term, Substitution *substitute, const void *context);
/* Propagates the properties around loops, to a fixpoint. */
void term_pool_settle(TermPool *pool);

/* The value behind any names. */
const Term *term_strip(const Term *term);
/* True if the two have one value whenever one thread computes them in the same iterations. */
bool term_equal(const Term *a, const Term *b);

/* Pairs of loops that are taken to be in the same iteration. */
typedef struct Twins {
    const Stmt *first, *second;
    const struct Twins *outer;
} Twins;

/* The same, where `a` is in the first loop of each pair and `b` in the second. */
bool term_equal_in_twins(const Term *a, const Term *b, const Twins *twins);
/* True for a literal with this value, which no named constant decides. */
bool term_is_literal(const Term *term, int64_t value);
/* Splits a condition into conditions that all hold exactly when it does. */
void term_conjuncts(TermPool *pool, const Term *condition, Terms *conjuncts);
