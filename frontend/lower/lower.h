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
typedef struct Binding {
    const void *declaration;
    const char *name;
    Place place;
    Variable *variable; /* what naming it mentions */
    bool is_destroyed;  /* a destructor runs when it leaves scope */
    const struct Binding *next;
} Binding;

typedef struct JumpTarget {
    Stmt *stmt;
    bool takes_continue;
    const Binding *bindings;
    const struct JumpTarget *outer;
} JumpTarget;

/* The kernel, or one inlined call. */
typedef struct Frame {
    const struct Frame *caller;
    const struct Frame *owner; /* whose template parameters are in scope: itself, unless it is a lambda */
    Stmt *call;
    CXCursor definition;
    const Function *function;
    const Binding *bindings, *outer_bindings;
    const JumpTarget *targets;
    const Place *self; /* *this */
    Place result;
    bool returns_reference;
    bool gives_register;      /* the reference that it returns is `result` itself, not what that points to */
    const Node *final_return; /* the body's last statement, if it is a return */
    bool has_early_return;
    ConstantSet decided_by;
    /* In the frame of a launch: the name that is written for each of the kernel's template arguments, or "". */
    Strings kernel_arguments;
} Frame;

struct Closure {
    const Frame *frame;
    const Binding *bindings;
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
    bool has_nested_tiles; /* a group other than the block has been partitioned */
    const char *other_builds_problem;
    Span other_builds_span;
    VEC(const Conditional *) lowered_conditionals;
    Conditionals varying; /* those that hide something from it and vary by architecture */
} Lowering;

/* A point in the current block. */
typedef struct {
    size_t index;
    unsigned clock;
} Mark;

/* ---- kernels.c ---- */

/* Starts a kernel. Its constants are also those of its launches, so the result is kept for them. */
Lowering *lower_kernel(Parser *parser, CXCursor definition);
void refuse(Lowering *l, int problem, Span span, const char *text);
/* Refuses the kernel once it is lowered, for a fault that leaves this parse intact. */
void refuse_for_other_builds(Lowering *l, Span span, const char *text);
void refuse_node(Lowering *l, Node *node, const char *text);
/* Refuses the kernel if the function has errors or text that the IR cannot show. */
void check_function(Lowering *l, Node *function);
/* Bounds the stack and the time. If it returns true, call `leave` afterwards. */
bool enter(Lowering *l, Node *node);
void leave(Lowering *l);

/* ---- build.c ---- */

Expr *expr_new(Lowering *l, ExprKind kind, const Type *type);
Expr *expr_integer(Lowering *l, const Type *type, int64_t value);
Expr *expr_literal(Lowering *l, const Type *type, bool is_zero);
/* All bits zero, of any type. */
Expr *expr_zero(Lowering *l, const Type *type);
bool expr_is_constant(const Expr *expr);
/* All bits are zero in every build. */
bool expr_is_zero(const Expr *expr);
Expr *expr_variable(Lowering *l, Variable *variable);
Expr *expr_builtin(Lowering *l, Builtin builtin);
/* A uint3 or dim3 of three builtins. */
Expr *expr_builtin_vector(Lowering *l, const Type *type, Builtin first);
Expr *expr_unary(Lowering *l, Operator op, Expr *a);
Expr *expr_binary(Lowering *l, Operator op, Expr *a, Expr *b);
Expr *expr_select(Lowering *l, Expr *condition, Expr *chosen, Expr *other);
Expr *expr_index(Lowering *l, Expr *pointer, Expr *index);
Expr *expr_insert(Lowering *l, Expr *record, int64_t offset, const char *path, Expr *value);
Expr *expr_pure(Lowering *l, const Type *type, Expr *const *operands, size_t count);
/* An implicit conversion, or `expr` itself. */
Expr *expr_convert(Lowering *l, Expr *expr, const Type *type);
/* The constants that the expression's type depends on. */
ConstantSet expr_type_constants(const Expr *expr);

Local *local_of(const Variable *variable);
Variable *variable_new(Lowering *l, const char *name, const Type *type);
Stmt *stmt_new(Lowering *l, StmtKind kind, Span span);
Stmt *emit(Lowering *l, StmtKind kind, Span span);
/* Sends pieces to `block` and returns the block that had them. */
Stmt *redirect(Lowering *l, Stmt *block);
Stmt *emit_assign(Lowering *l, Variable *variable, Expr *value, Span span);
Expr *emit_temporary(Lowering *l, Expr *value, Span span);
/* Gives a barrier, atomic or load a fresh variable for its result. */
Expr *result_of(Lowering *l, Stmt *stmt, const Type *type);
void emit_opaque(Lowering *l, const Opaque *opaque, Span span);
Mark mark_here(const Lowering *l);
/* The value that `expr` had at `mark`. Use later marks first. */
Expr *value_at(Lowering *l, Expr *expr, Mark mark);

/* ---- places.c ---- */

Place place_of_value(Expr *value);
Place place_of_register(Variable *variable);
Place place_in_memory(Expr *address);
Place place_unknown(Lowering *l, const Type *type);
Place place_void(Lowering *l);
Expr *place_read(Lowering *l, Place place);
/* Returns the assignment or store; NULL for a bit-field. */
Stmt *place_write(Lowering *l, Place place, Expr *value, Span span);
Expr *place_address(Lowering *l, Place place);
Place place_member(Lowering *l, Place record, const char *name, int64_t offset, const Type *type);
Place place_field(Lowering *l, Place record, CXCursor field);
Place place_as_base(Lowering *l, Place object, const Type *base);
Expr *place_decay(Lowering *l, Place array);
/* The same place, whatever is assigned afterwards. */
Place place_pinned(Lowering *l, Place place, Span span);
/* The limit that packed records and typedefs set on its alignment; 0 if there is none. */
int64_t place_alignment(Place place);
ConstantSet place_type_constants(Place place);
const Closure *place_closure(Place place);

/* ---- expressions.c ---- */

Place lower(Lowering *l, Node *node);
/* For an operand that is assigned, bound to a reference or has its address taken. */
Place lower_place(Lowering *l, Node *node);
Expr *lower_value(Lowering *l, Node *node);
Expr *lower_as(Lowering *l, Node *node, const Type *type);
void lower_effects(Lowering *l, Node *node);
/* Left to right, each with the value that it had then. */
Exprs lower_values(Lowering *l, Nodes nodes);
/* The object that a method or member is taken from; `node` is NULL for an implicit `this`. */
Place lower_object(Lowering *l, Node *node);

/* ---- operators.c ---- */

Place lower_unary(Lowering *l, Node *node);
Place lower_binary(Lowering *l, Node *node);
Place lower_compound_assignment(Lowering *l, Node *node);
Place lower_assignment(Lowering *l, Node *node, Node *target, Node *source);
Place lower_conditional(Lowering *l, Node *node, bool as_place);

/* ---- variables.c ---- */

void bind_name(Lowering *l, CXCursor declaration, Place place, Variable *variable);
const Binding *binding_of(const Lowering *l, CXCursor declaration);
const Binding *binding_named(const Lowering *l, const char *name);
Place lower_variable_use(Lowering *l, Node *node, CXCursor declaration);
/* A variable for a local or parameter, not yet bound or initialised. */
Variable *variable_declared_by(Lowering *l, Node *declaration);
/* Makes a reference stand for `place`; `variable` is used only if that is in memory. */
Place bind_reference(Lowering *l, Node *declaration, Place place, Span span);
void lower_declaration(Lowering *l, Node *declaration);
void mention(Lowering *l, Variable *variable);
void mention_all_in(Lowering *l, Node *node);
void mention_tokens(Lowering *l, File *file, unsigned begin, unsigned end);

/* ---- objects.c ---- */

void initialise(Lowering *l, Place object, Node *initializer);
/* A constructor or assignment that only copies the bytes. */
bool is_bitwise_copy(Lowering *l, const Call *call);
Place lower_temporary(Lowering *l, Node *node);
/* Runs the member initialisers of the constructor that the current frame inlines. */
void initialise_members(Lowering *l, Node *constructor);
bool needs_destruction(Lowering *l, const Type *type);
void destroy(Lowering *l, Place object, Span span);
/* Runs the destructors of what was declared since `outer`. */
void destroy_since(Lowering *l, const Binding *outer, Span span);

/* ---- lambdas.c ---- */

Place lower_lambda(Lowering *l, Node *node);

/* ---- calls.c ---- */

Call call_with_defaults(Lowering *l, Node *node);
Place lower_call_expression(Lowering *l, Node *node);
/* `self` is the object that a constructor or destructor works on; NULL for any other call. */
Place inline_call(Lowering *l, const Call *call, const Place *self, Span span);
void lower_return(Lowering *l, Node *node);
/* A call that reaches only what its arguments point to or, with `touches_anything`, everything. */
Place lower_opaque_call(Lowering *l, const Call *call, const Place *self, bool touches_anything);
void opaque_add_closures(Lowering *l, Opaque *opaque);

/* ---- vendor.c, groups.c and assembly.c ---- */

bool is_vendor_function(Lowering *l, CXCursor function);
Place lower_vendor_call(Lowering *l, const Call *call, const Place *self);
Stmt *emit_barrier(Lowering *l, BarrierScope scope, int lanes, Span span);
/* A barrier that reads the call's arguments and gives its result. */
Place lower_barrier_call(Lowering *l, const Call *call, BarrierScope scope, int lanes);
Stmt *emit_async(Lowering *l, AsyncKind kind, const char *name, Span span);
/* Each returns false, having emitted nothing, if it does not know the call. */
bool lower_group_call(Lowering *l, const Call *call, const Place *self, Place *result);
bool lower_pipeline_call(Lowering *l, const Call *call, const Place *self, Place *result);
bool lower_amd_call(Lowering *l, const Call *call, Place *result);
/* A kernel with no asynchronous copy has nothing for s_waitcnt and its kin to complete. */
void drop_idle_amd_waits(Lowering *l);
bool lower_runtime_call(Lowering *l, const Call *call, Place *result);
void lower_assembly(Lowering *l, Node *node);

/* ---- matrix.c ---- */

/* The thread's place in its warp or wave. */
Expr *expr_lane(Lowering *l);
/* The condition that a thread is among the first lanes of its warp; NULL if all are. */
Expr *expr_lane_below(Lowering *l, int64_t lanes);
/* A load or store of aligned bytes whose value is not followed. `guard` may be NULL. */
Stmt *emit_raw_access(Lowering *l, StmtKind kind, Expr *address, int64_t bytes, Expr *guard, Span span);
/* False, having emitted nothing, unless the call is a load or store of a wmma fragment that it can model. */
bool lower_fragment_access(Lowering *l, const Call *call);

/* ---- constexpr_if.c ---- */

/* Gives a configured IF the condition of this parse, if the output can test the constants that decide it. */
void decide_constexpr_if(Lowering *l, Stmt *branch, ConstantSet constants);

/* ---- byte_copies.c ---- */

/* False, having emitted nothing, unless the call is a memcpy that it can model. */
bool lower_byte_copy(Lowering *l, const Call *call);

/* ---- statements.c ---- */

/* The body of the current frame's function. */
Stmt *lower_body(Lowering *l, Node *function);
/* Returns a source statement, which is in no block yet. */
Stmt *lower_statement(Lowering *l, Node *node);
/* Starts and ends collecting mentions for a statement. */
Stmt *open_statement(Lowering *l, StmtKind kind, Span span, bool is_source);
void close_statement(Lowering *l);

/* Lowers `count` nodes that end with a condition into the statement's `head`, and returns the condition. */
Expr *lower_head(Lowering *l, Stmt *stmt, Node *const *nodes, size_t count, const Type *type);

/* ---- switches.c ---- */

void lower_switch(Lowering *l, Stmt *region, Node *node);

/* ---- sequences.c ---- */

/* Lowers the statements that lie in [begin, end) of `file` into the current block, with the conditionals there. */
void lower_sequence(Lowering *l, Nodes statements, File *file, unsigned begin, unsigned end);

/* Refuses the kernel if the function, now lowered, has a conditional that no sequence took. */
void check_conditionals(Lowering *l, Node *function);

/* ---- hidden.c ---- */

/* What text that was not compiled may do in the current scope. `kind` is that of an Opaque. */
Opaque *opaque_of_text(Lowering *l, Tokens text, int kind, Span span);
/* Whether the text declares a register of this name and type, wherever it declares the name. */
bool hidden_text_declares_alike(Lowering *l, const Tokens *hidden, const Binding *binding);
/* An IF that the build decides. */
void configure(Lowering *l, Stmt *branch, Stmt *active, const Opaque *other);
bool has_other_macro_definitions(Lowering *l, File *file, Span span);
/* Adds to `block` what the other definitions of the macros in `span` may do to its pieces and to `result`. */
void add_other_macro_definitions(Lowering *l, Stmt *block, File *file, Span span, Variable *result);
/* The same for the inlined call that has just been emitted. */
void add_other_function_definitions(Lowering *l, const Frame *frame, const Binding *parameters);

/* ---- constants.c, template_constants.c and macro_constants.c ---- */

/* The constant that a whole object-like macro stands for; NULL if the node is not one. */
Expr *lower_macro_constant(Lowering *l, Node *node);
/* HIP's warpSize, which the target decides. */
Expr *lower_wave_size(Lowering *l);
/* A literal, a template parameter, sizeof, or a name from outside the function; NULL if it has no value. */
Expr *lower_constant(Lowering *l, Node *node);
ConstantSet constants_in(Lowering *l, Node *node);
/* Those in the type that a declaration or a cast spells. */
ConstantSet constants_in_type(Lowering *l, Node *node);
/* Those in the type that stands before a function's name. */
ConstantSet constants_of_result(Lowering *l, Node *function);
ConstantSet constants_of_layout(Lowering *l, const Type *type);
/* Lists all of the current frame's template parameters. */
ConstantSet constants_of_template(Lowering *l);
bool comes_from_users_macro(Lowering *l, Node *node);

/* ---- folding.c ---- */

/* The value of a constexpr variable whose initialiser is too long to inline; NULL for any other. */
Expr *fold_long_constant(Lowering *l, Node *initializer);

/* ---- architectures.c and instances.c ---- */

/* These take note of the conditionals around a hidden definition, or inside a function, that the kernel uses. */
void architectures_note_around(Lowering *l, Span span);
void architectures_note_inside(Lowering *l, Span span);
/* Has those varied, if the lowered kernel could gain by it. */
void architectures_consider(Lowering *l);
/* Fills `probes` for a template with no instantiation. */
void instances_choose_probes(Lowering *l, Node *pattern);
/* Marks a lowered kernel that exists only because the request asked for it. */
void instances_mark(Lowering *l);

/* ---- directives.c ---- */

/* Reports the `// copylift:` comments that are not understood. */
void directives_check(Parser *parser, ParseResult *result);
/* Reads those that stand right before `begin`, or among the pragmas from there to `end`. */
void directives_before(Parser *parser, File *file, unsigned begin, unsigned end, bool *is_off, Steering *steering);

/* ---- references.c and launches.c ---- */

/* Where hidden code has the name, itself or through a macro; NULL if nowhere. */
const Spans *hidden_places(const Parser *parser, const char *name);
/* Fills the parser's `hidden_names`. */
void references_note_hidden_names(Parser *parser);
/* Fills every function's references and every kernel's launches, from the unit's declarations. */
void references_find(Parser *parser, Cursors declarations, Lowering *const *kernels, size_t kernel_count);
bool node_is_in_template(const Node *node);

/* ---- declared.c ---- */

const char *kernel_symbol(Parser *parser, CXCursor function);
void declared_kernels_find(Parser *parser, Cursors declarations);
/* Takes in a place where the kernel is named: a launch, a harmless use, or one that may hide launches. */
void launches_add_use(Lowering *l, Node *reference);
/* Sets what the lowered kernel takes or sees of its own resources beyond what its statements show. */
void resources_find(Lowering *l);
