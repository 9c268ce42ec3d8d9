/* Lowering: from a kernel's syntax tree to the IR.
 *
 * An expression is lowered to a Place, with its effects emitted as statements into the current block. libclang does
 * not say which expressions are lvalues, so a Place is read only when its consumer asks for a value.
 *
 * What cannot be modelled becomes an opaque statement, or refuses the kernel. After a refusal lowering goes on with
 * unknown values, and the result is thrown away. */
#pragma once

#include "frontend/parse/syntax.h"

typedef struct Closure Closure;
typedef VEC(Expr *) Exprs;

typedef struct {
    enum { PLACE_VALUE, PLACE_REGISTER, PLACE_MEMORY } kind;
    const Type *type;
    Expr *expr;         /* the value, or the address in memory */
    Variable *variable; /* a register, or its field `path` at `offset` */
    const char *path;
    int64_t offset;
    ConstantSet constants; /* those that `offset` depends on */
    int64_t alignment;     /* a limit from a packed record or a typedef; 0 if none */
    bool is_volatile, is_bit_field, is_vector_lane;
    Expr *known; /* what was just stored there */
    Node *node;  /* that names it */
} Place;

/* What lowering knows about a variable. Every Variable is the first member of one. */
typedef struct {
    Variable variable;
    const Closure *closure;      /* the lambda that it holds */
    unsigned assigned_at;        /* on the lowering's clock */
    ConstantSet value_constants; /* of a local constant's initialiser */
    bool is_const;
} Local;

/* The names in scope, innermost first. Leaving a scope only moves the head, so a lambda can keep the list. */
typedef struct NameBinding {
    const void *declaration;
    const char *name;
    Place place;
    Variable *variable; /* what naming it mentions */
    bool is_destroyed;  /* a destructor runs when it leaves scope */
    const struct NameBinding *next;
} NameBinding;

typedef struct JumpTarget {
    Stmt *stmt;
    bool takes_continue;
    const NameBinding *bindings;
    const struct JumpTarget *outer;
} JumpTarget;

/* The kernel, or one inlined call. */
typedef struct Frame {
    const struct Frame *caller;
    const struct Frame *owner; /* whose template parameters are in scope: itself, unless it is a lambda */
    Stmt *call;
    CXCursor definition;
    const Function *function;
    const NameBinding *bindings, *outer_bindings;
    const JumpTarget *targets;
    const Place *self; /* *this */
    Place result;
    bool returns_reference;
    bool gives_register;      /* the reference that it returns is `result` itself, not what that points to */
    const Node *final_return; /* the body's last statement, if it is a return */
    bool has_early_return;
    VEC(const Conditional *) lowered_conditionals;
    /* A helper may be lowered as it is built, with one opaque statement after the call for all other builds. */
    enum { OTHER_BUILDS_MODELLED, OTHER_BUILDS_ONLY_COMPUTE, OTHER_BUILDS_UNKNOWN } other_builds;
    ConstantSet decided_by;
    /* In the frame of a launch: the name that is written for each of the kernel's template arguments, or "". */
    Strings kernel_arguments;
} Frame;

struct Closure {
    const Frame *frame;
    const NameBinding *bindings;
    const Place *self;
    VEC(Place) captures;
    bool has_state; /* it is mutable and has copies of its own */
};

typedef struct {
    Parser *parser;
    Arena *arena;
    Kernel *kernel;
    CXCursor definition;
    Frame *frame;
    Stmt *block;        /* where pieces go */
    Stmts open;         /* the statements being lowered that collect mentions, outermost first */
    const Node *unused; /* the expression whose result is being discarded */
    unsigned clock, memory_written_at;
    unsigned depth, call_depth, work, statement_count;
    unsigned end_order; /* of the kernel's closing brace among the unit's macros */
    Table statics;      /* declaration to the Variable that all calls share */
    Table declaration_constants;
    unsigned foreign_depth; /* of declarations whose constants are being collected from outside */
    VEC(const Closure *) closures;
    VEC(const Type *) called_classes; /* those whose members were inlined */
    bool has_inlined;
    bool may_call_lambdas_unseen; /* from opaque code */
    bool has_nested_tiles;        /* a group other than the block has been partitioned */
    const char *other_builds_problem;
    Span other_builds_span;
    Conditionals varying; /* those that hide something from it and vary by architecture */
} Lowering;

/* A point in the current block. */
typedef struct {
    size_t index;
    unsigned clock;
} BlockPosition;
