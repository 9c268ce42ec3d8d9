/* The kernel IR: a structured tree of statements over expressions that have no effects.
 *
 * Every load, store, assignment and call is a statement of its own, in evaluation order. Each statement of the
 * source becomes one node marked `is_source`, with the pieces that it was lowered to beneath it:
 *
 *   s[w++] = ok ? g[i] : 0;      SIMPLE (is_source)
 *                                  IF ok { LOAD t0 = g[i]; ASSIGN t1 = t0 } else { ASSIGN t1 = 0 }
 *                                  ASSIGN t2 = w;  ASSIGN w = w + 1
 *                                  STORE s[t2] = t1
 *
 * Helpers and lambdas are inlined, with fresh variables for each call. What the frontend does not understand is
 * an OPAQUE statement, which errs towards more effects. Nothing is folded or pruned by the value of a named
 * constant: such values may differ when the output is compiled. */
#pragma once

#include "core/ir/user_hints.h"
#include "core/support/source.h"

#include <stdint.h>

typedef struct Expr Expr;
typedef struct Stmt Stmt;
typedef struct Variable Variable;
typedef struct Function Function;
typedef VEC(Stmt *) Stmts;
typedef VEC(Variable *) Variables;

/* ---- Types ---- */

typedef enum {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER, /* enumerations too */
    TYPE_FLOAT,
    TYPE_POINTER, /* and references to memory */
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_VECTOR, /* clang's ext_vector_type and GCC's vector_size */
    TYPE_OTHER,
} TypeKind;

/* Unqualified and canonical. Within a unit, equal types are the same pointer. */
typedef struct Type {
    TypeKind kind;
    const char *spelling;
    int64_t size, alignment; /* bytes; size 0 if incomplete */
    bool is_signed;
    bool copies_bitwise;        /* assignment copies the bytes: trivially copyable, or a vendor type such as __half2 */
    bool holds_pointer;         /* is a pointer, or has one inside */
    bool holds_plain_pointer;   /* a record with a pointer inside that is not __restrict__ */
    bool has_private_part;      /* a field or base, at any depth, that is private or that another member hides */
    bool is_constructed;        /* a class of the user's that is not plain data, as one with a constructor is not */
    bool has_operators;         /* an enumeration that some operator function takes */
    bool overloads_address;     /* unary & may call a function */
    const struct Type *element; /* of a pointer, array or vector */
} Type;

/* ---- Named constants ---- */

/* Bit i stands for Kernel.constants[i]. The top bit stands for any constant that has no entry. */
typedef uint64_t ConstantSet;
#define CONSTANT_UNNAMED ((ConstantSet)1 << 63)

/* Something fixed in this parse that another build may fix otherwise: an integer macro, a constant or enumerator
 * outside the function, a template parameter, or a typedef. Only those of editable files count. */
typedef struct {
    const char *name; /* as code in `scope` spells it, qualified if need be */
    const Type *type; /* what a type parameter or typedef stands for; NULL for a value */
    int64_t value;
    const Function *scope; /* whose template parameter it is; NULL if it is visible from `declared` onwards */
    Span declared;
    /* For a number that a function gives a name, as in `constexpr int TILE = 16;`: that statement. Else no file. */
    Span local_declaration;
    bool needs_parentheses; /* a macro such as `#define N 4 + 4` */
    bool is_enumeration;    /* a value of an enum class, which does not convert to an integer by itself */
    /* `name` is a preprocessor condition, false in this parse, under which hidden code is compiled. Only an #if at the
     * top of the kernel can test it. */
    bool is_build_condition;
    /* For a template parameter that stands for a class or a function: a name for it that the kernel can use, or NULL.
     */
    const char *argument_name;
    const Function *function; /* that function; `value` is then a negative number that tells it from others */
    /* For a helper's template parameter: the constants in its caller that can decide it. */
    ConstantSet decided_by;
} Constant;

/* ---- Variables ---- */

typedef enum {
    STORAGE_REGISTER, /* a local or parameter that is only read and assigned by name, whole or by field */
    STORAGE_LOCAL,    /* a local array, or a local whose address was taken */
    STORAGE_SHARED,
    STORAGE_DYNAMIC_SHARED, /* extern __shared__; all of these alias */
    STORAGE_GLOBAL,         /* __device__, __managed__, static locals */
    STORAGE_CONSTANT,
} Storage;

struct Variable {
    unsigned id;      /* index in Kernel.variables */
    const char *name; /* NULL for a temporary made by lowering */
    /* Of a variable outside any function: how other code names it, as in "ns::table". NULL if it cannot. */
    const char *qualified_name;
    const Type *type;
    /* A variable may be found to be STORAGE_LOCAL after it was assigned and read by name. Such assignments are
     * stores, and such reads are loads. All other storage is reached through EXPR_ADDRESS alone. */
    Storage storage;
    bool is_kernel_parameter;
    bool is_restrict; /* or a record whose pointers all are */
    /* A C++ reference to memory: `type` is a pointer, and the name in the source means the pointee. A reference
     * to a register has no variable; its uses are uses of that register. */
    bool is_reference;
    /* Some use would notice, or bypass, a reference of the same name that hid it: decltype(name), a qualified name,
     * or a lambda that does not capture by reference. */
    bool resists_rebinding;
    bool is_constexpr;     /* usable in a constant expression */
    int64_t alignment;     /* as declared, at least the type's */
    ConstantSet constants; /* those that the declared type depends on, extents and fields included */

    const Stmt *call;  /* the inlined call whose function declares it; NULL in the kernel and at namespace scope */
    Stmt *declaration; /* the source statement that declares it; NULL for parameters and at namespace scope */
    Span name_span;
    Span declaration_span; /* the whole declaration, from its first specifier to its semicolon */
    /* Of a shared array, outermost first: assignments of its extents as written. Empty if any is not written there. */
    VEC(const Stmt *) extents;
    Strings declaration_words; /* of a shared variable: the identifiers in that text, with macros expanded */
};

/* ---- Expressions ---- */

typedef enum {
    BUILTIN_THREAD_X,
    BUILTIN_THREAD_Y,
    BUILTIN_THREAD_Z,
    BUILTIN_BLOCK_DIM_X,
    BUILTIN_BLOCK_DIM_Y,
    BUILTIN_BLOCK_DIM_Z,
    BUILTIN_BLOCK_X,
    BUILTIN_BLOCK_Y,
    BUILTIN_BLOCK_Z,
    BUILTIN_GRID_DIM_X,
    BUILTIN_GRID_DIM_Y,
    BUILTIN_GRID_DIM_Z,
    BUILTIN_WARP_SIZE,
    BUILTIN_COUNT,
} Builtin;

typedef enum {
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_REM,
    OP_SHL,
    OP_SHR,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_MIN,
    OP_MAX,
    OP_LT,
    OP_LE,
    OP_GT,
    OP_GE,
    OP_EQ,
    OP_NE,
    OP_AND,
    OP_OR,
    OP_NEGATE,
    OP_BIT_NOT,
    OP_NOT,
} Operator;

/* a, b and c are the operands. C++'s implicit conversions are explicit casts, so the operands of arithmetic and of
 * comparisons have one type (shifts aside), and conditions are bool. */
typedef enum {
    EXPR_INTEGER,   /* `value`, in the range of its type; bool and the null pointer too */
    EXPR_LITERAL,   /* any other constant, such as 0.5f or make_float4(0, 0, 0, 0); `value` is 0 if all bits are 0 */
    EXPR_BUILTIN,   /* `builtin` */
    EXPR_VARIABLE,  /* the value of `variable` */
    EXPR_UNARY,     /* `op` a */
    EXPR_BINARY,    /* a `op` b; pointers only in comparisons */
    EXPR_SELECT,    /* a ? b : c */
    EXPR_CAST,      /* a as `type` */
    EXPR_ADDRESS,   /* &variable */
    EXPR_DECAY,     /* a points to an array; a pointer to its first element */
    EXPR_INDEX,     /* a + b, for a pointer a and an integer b of any type */
    EXPR_MEMBER,    /* &a->text, which lies `value` bytes in */
    EXPR_EXTRACT,   /* the field `text` (a path such as "pos.x") of the record a, `value` bytes in */
    EXPR_INSERT,    /* the record a, with b put `value` bytes in */
    EXPR_PURE,      /* an unmodelled function of a, b and c (each may be NULL), the same in every thread */
    EXPR_UNKNOWN,   /* any value, which may differ by thread and at each evaluation */
    EXPR_UNDEFINED, /* the value of an uninitialised variable */
} ExprKind;

struct Expr {
    ExprKind kind;
    const Type *type;
    Expr *a, *b, *c;
    Operator op;
    Builtin builtin;
    Variable *variable;
    int64_t value;
    /* For constants: source text with this value and type, usable as an operand ("16u", "TILE", "sizeof(T)"), or
     * NULL. For a cast that the user wrote: the type as written, or NULL. */
    const char *text;
    const Stmt *call;      /* the inlined call in whose function `text` is valid; NULL for the kernel */
    bool is_implicit;      /* a cast that the user did not write, or a literal whose text is one: "((float)1)" */
    bool keeps_bits;       /* an EXPR_PURE that gives the bytes of `a` another type */
    ConstantSet constants; /* those that this node's own value, type or offset depends on */
};

/* ---- Statements ---- */

typedef enum {
    STMT_BLOCK,  /* `children`; a compound statement if is_source */
    STMT_SIMPLE, /* `children`: the pieces of an expression, declaration, jump or empty statement */
    STMT_IF,     /* `head`, then `body` if `condition` holds, else `otherwise` */
    STMT_LOOP,   /* `init`, then: `head`, leave unless `condition`, `body`, `step`. A do loop starts at `body`. */
    STMT_CALL,   /* `head` evaluates the arguments into the parameters, then `body` runs */
    STMT_REGION, /* `body`, which a break can leave: a switch, lowered to ifs, or `do { ... } while (0)` */
    STMT_ASSIGN, /* variable = value */
    STMT_LOAD,   /* variable = *address */
    STMT_STORE,  /* *address = value */
    STMT_ATOMIC, /* variable = an atomic update of *address with `value`; `variable` is NULL if it is unused */
    STMT_BARRIER,
    STMT_BREAK,    /* leaves `target`, a loop or region */
    STMT_CONTINUE, /* goes to the step of `target` */
    STMT_RETURN,   /* leaves `target`, a call; NULL ends the thread */
    STMT_TRAP,     /* a failed assertion or __trap(): the launch has no result */
    STMT_OPAQUE,
    STMT_ASYNC, /* an asynchronous operation that the source already has */
} StmtKind;

typedef enum { LOOP_FOR, LOOP_WHILE, LOOP_DO, LOOP_RANGE } LoopKind;

typedef enum {
    BARRIER_BLOCK,
    BARRIER_WARP, /* __syncwarp, or sync of a tiled or coalesced group: `lanes` neighbouring threads, 0 if unknown */
    BARRIER_EXCHANGE, /* a shuffle or vote: threads meet, but memory is not ordered */
    BARRIER_GRID,     /* a grid or cluster barrier, which is a block barrier too */
    BARRIER_FENCE,    /* __threadfence and its kin */
    /* A step of a named barrier, whose number is `value`, or of the mbarrier at `address`, with any parity in `value`.
     * `source` is how many threads it counts, where the step says so. */
    BARRIER_SPLIT,
} BarrierScope;

enum { MBARRIER_BYTES = 8 };
/* SPLIT_TRACKS: the phase ends only once the thread's earlier cp.async copies are complete. */
enum { SPLIT_INITIALISES = 1, SPLIT_ARRIVES = 2, SPLIT_WAITS = 4, SPLIT_POLLS = 8, SPLIT_TRACKS = 16 };

/* A thread's commit groups are counted apart for each kind of copy. */
typedef enum {
    GROUPS_ASYNC,  /* cp.async */
    GROUPS_BULK,   /* TMA stores */
    GROUPS_STAGES, /* TMA loads of the runtime header, whose mbarriers act as groups */
    GROUPS_NONE,   /* only its mbarrier tracks the copy */
} Groups;

typedef enum {
    ASYNC_COPY, /* `value` bytes from `source` to `address` */
    ASYNC_COMMIT,
    ASYNC_WAIT, /* until at most `value` committed groups are pending */
    ASYNC_WAIT_ALL,
    ASYNC_OTHER,
} AsyncKind;

/* The right side of an assignment as it was written, through parentheses and implicit conversions. */
typedef struct Operand {
    enum { OPERAND_LOAD, OPERAND_CHOICE, OPERAND_OTHER } kind;
    Span span;
    const Stmt *load; /* OPERAND_LOAD: an lvalue in memory, or __ldg and its kin */
    Span condition;   /* OPERAND_CHOICE: condition ? chosen : other */
    const struct Operand *chosen, *other;
} Operand;

/* What an opaque statement may do. It gives each variable of `clobbers` an unknown value. */
typedef struct {
    enum { OPAQUE_CALL, OPAQUE_ASSEMBLY, OPAQUE_HIDDEN, OPAQUE_DISCARDED, OPAQUE_TEXTURE } kind;
    const char *what;          /* for remarks: "call to 'f'" */
    VEC(Expr *) reads, writes; /* pointers: any byte of what they point into */
    VEC(Expr *) uses;          /* other values that it reads; pointers among them escape */
    Variables clobbers;
    bool touches_anything; /* all memory that it can name or that has escaped, and it may synchronise */
    bool copies_bytes;     /* a memcpy that could not be read as a load and a store */
    bool may_add_shared;   /* hidden code that may declare shared memory, or call a function that does */
    bool may_jump;         /* it may break, continue or return */
    /* Its order with other threads' such statements shows, though not in memory: printf, or reading a clock. */
    bool is_observable;
    /* A library's block- or warp-wide algorithm. Its threads wait for each other only inside the call. */
    bool is_collective;
    bool is_bare_barrier; /* AMD's s_barrier, which waits for no access to memory */
    bool only_computes;   /* its clobbers and its jumps are functions of `uses`, and it does nothing else */
} Opaque;

/* A lane's part in a warp's access to a matrix. ldmatrix and stmatrix give each lane the address of one row. For wmma
 * the lane's address is `(first + row * stride) + column`, from the call's pointer and leading dimension. */
typedef struct {
    int64_t rows, row_bytes;
    Span stride_span; /* no file if there is one row */
} Matrix;

typedef struct {
    const Type *type;  /* of the object accessed */
    int64_t alignment; /* that the access may assume; below the type's in a packed record */
    bool is_volatile;
    bool is_exchange;       /* an atomic that only stores its value */
    bool is_vector_lane;    /* of one of clang's own vectors, so C++ gives it no address */
    bool is_in_shared;      /* the instruction reaches only shared memory, whatever its address was made from */
    const Matrix *matrix;   /* NULL unless a matrix instruction makes it */
    Span pointer_span;      /* a load by __ldg or its kin: the argument */
    Span target_span;       /* a store by plain `=` whose result is unused: the left side */
    const Operand *operand; /* and the right side; NULL for any other store */
} AccessDetails;

/* The spans leave out the semicolons and have no file if the part is absent. */
typedef struct {
    LoopKind kind;
    Span init_span, condition_span, step_span;
} LoopDetails;

typedef struct {
    const Function *function;
    Span name_span;               /* the function's name in the call */
    Span chooser_span;            /* in its place, the kernel's template parameter that stands for the function */
    ConstantSet result_constants; /* those that its return type depends on */
} CalleeDetails;

typedef struct {
    /* Barriers. A counting barrier, shuffle or vote reads `value` and gives `variable` its result. A shuffle of
     * integers has the one that it passes on in `source`. */
    BarrierScope scope;
    int lanes;
    int lanes_as_built; /* of a tile whose size a named constant decides, so that `lanes` is 0 */
    int agreeing_lanes; /* of an exchange: each group of so many neighbours gets one result; 0 if not known */
    unsigned split;     /* SPLIT_ bits */

    /* Asynchronous operations */
    AsyncKind operation;
    Groups groups;
    const char *name;   /* as the source spells it: "consumer_wait", "cp.async.wait_group" */
    Expr *source_bytes; /* a copy reads only this many bytes and fills the rest with zeros; NULL if it reads all */
    /* A copy that a group of threads shares out, each passing the same operands. `scope` and `lanes` name the group. */
    bool is_collective;
    bool includes_barrier; /* a wait that ends with a barrier of `scope` and `lanes` */
    /* The cuda::pipeline or cuda::barrier that tracks it in place of the thread's commit groups: its address, or an
     * EXPR_UNKNOWN. NULL for any other operation. */
    Expr *tracker;
} SyncDetails;

struct Stmt {
    StmtKind kind;
    unsigned id;      /* preorder index */
    unsigned last_id; /* the largest id beneath it */
    Stmt *parent;
    const Stmt *call; /* the inlined call whose function holds this text; NULL in the kernel */
    /* A source statement's span runs from its attributes or #pragma to its semicolon or brace. A piece has the
     * span of its expression: for a load the lvalue, for a store the whole assignment, for a call the call. */
    Span span;
    bool is_source;
    bool is_configured; /* an IF made for #if or `if constexpr`: the build decides, so there is no text for it */
    bool is_settled;    /* such an IF that takes `body` on every architecture that this parse stands for */

    /* Its parts and operands. Each is NULL or empty where the kind has none, so a walk need not ask for the kind. */
    Stmts children;
    Stmt *init, *head, *body, *otherwise, *step;
    Expr *condition;
    Variable *variable;
    Expr *address, *value, *source;
    Stmt *target;
    const Opaque *opaque;
    bool multiplies_matrices; /* an opaque statement or an exchange that runs on matrix cores */

    /* Source statements */
    Variables mentions;  /* named in its text or its macros, nested statements and called lambdas included */
    bool declares_other; /* declares a type, an alias, a lambda or a reference to a register */
    bool gives_result;   /* a return with a value; one that ends its function holds no STMT_RETURN */
    Strings other_names; /* the names that it declares and that are no Variable; "" for a using-directive */
    bool is_off;         /* `// copylift: off` stands before it */
    UserHints hints;     /* from the `// copylift:` comments before it */

    /* The lvalue that a load reads whole, or whose address an assignment passes to a call as `this` or by reference.
     * No file if a reference could not be bound to it. */
    Span object_span;
    const Type *object_type;
    /* The argument that an assignment passes by value, or the operand that is the whole address of an access in inline
     * assembly. It may leave out casts. No file if an edit of that text would change anything else. */
    Span value_span;

    /* Only the member for the statement's kind may be read. Where that is not known, use stmt_access or stmt_sync. */
    union {
        AccessDetails access; /* STMT_LOAD, STMT_STORE and STMT_ATOMIC */
        LoopDetails loop;     /* STMT_LOOP */
        CalleeDetails callee; /* STMT_CALL */
        SyncDetails sync;     /* STMT_BARRIER and STMT_ASYNC */
    };
};

/* ---- Functions, kernels and launches ---- */

/* A function's text. All instantiations of a template share one. */
struct Function {
    const char *name; /* unqualified, without template arguments */
    Span span;        /* the definition, from `template`, `extern "C"` or its first specifier to its last brace */
    Span name_span, body_span;
    Span template_span;   /* between the angle brackets of its template header; no file if it has none */
    Span parameters_span; /* between its parentheses */
    Strings parameter_names, template_parameter_names; /* "" for an unnamed one, "xs..." for a pack */
    Strings queried_names; /* the operands of its decltypes that are one word, "auto" included */
    enum { MACROS_KEPT, MACROS_ADDED, MACROS_CHANGED } macros; /* by the directives in its body, in any build */
    bool is_lambda;
    bool captures_by_reference; /* a lambda whose default capture is & */
    bool has_internal_linkage;
    bool is_inline; /* or a template: each unit that uses it has its own definition, and the linker keeps any one */
    bool bounds_registers; /* by __launch_bounds__ or its kin, on any declaration and in any build */
    Span lone_bound_end;   /* empty, after the only argument of a __launch_bounds__ before its name; else no file */
    bool has_attributes_elsewhere; /* another declaration says how it is compiled or launched */
    /* It has an ordinary name, and a renamed copy may stand right after it: it is not an operator, constructor,
     * specialisation or out-of-line member, and no `extern "C" {}` surrounds it. */
    bool can_be_copied;
    bool has_namesake; /* an overload, a specialisation, or a member of another class */
    /* A namesake in another namespace than this one, which a call that is qualified with it cannot mean. */
    const char *distant_from;
    VEC(Span) references; /* every place in the unit that names it, declarations aside */
};

typedef struct {
    Span span;        /* the launch expression */
    Span statement;   /* the statement, if it is this launch alone; else no file */
    bool in_braces;   /* that statement's parent is a compound statement */
    Span callee_span; /* the kernel's name, without qualifiers or template arguments */
    /* A launch by cudaLaunchKernel: that function's name, and the kernel with its qualifiers and template arguments. */
    Span api_span, reference_span;
    /* A launch by hipLaunchKernelGGL: its arguments from the grid to the stream. `reference_span` is its first. */
    Span configuration_span;
    /* A launch through a variable or a helper: the operand that holds the kernel's address. `reference_span` is where
     * that was taken. For a helper, `span`, `statement` and `shared_span` are those of its call. */
    Span pointer_span;
    bool sets_shared_limit;     /* that helper makes the size the kernel's limit on dynamic shared memory */
    const char *shared_type;    /* of that helper's parameter for the size; NULL if it is size_t */
    Span open_span, close_span; /* its `<<<` and its `>>>(`; no file if a macro has them */
    /* The declaration that the launch sees, from the name to the semicolon, and the inside of its parentheses. No file
     * if it is a definition, or has more after them. */
    Span prototype, prototype_parameters;
    bool is_remote;       /* in a unit that only declares the kernel */
    Span shared_span;     /* the dynamic shared size; no file if it is absent */
    bool shared_is_pure;  /* evaluating it twice is harmless */
    int64_t shared_bytes; /* -1 if it is not constant */
    int64_t block[3];     /* 0 where it is not constant */
    ConstantSet block_constants, shared_constants;
    /* A function call in its place could mean something else, since `<<<...>>>` is evaluated before the arguments. */
    bool depends_on_order;
    VEC(int64_t) arguments; /* negative where one is no constant integer */
} Launch;

/* A kernel, or one instantiation of a kernel template. */
typedef struct Kernel {
    const char *name;   /* with template arguments */
    const char *scope;  /* its namespaces: "::" or "::a::b::" */
    const char *symbol; /* the same in every unit that declares it */
    const Function *function;
    Stmt *body;       /* NULL if `problem` is set */
    Stmts statements; /* by id */
    Variables variables;
    Variables parameters;
    VEC(Constant) constants;
    ConstantSet template_constants; /* those of its own parameters that may decide more than a number */
    /* Those are only types, and choose no overload, specialisation or branch as long as they are arithmetic. */
    bool only_computes_numbers;

    /* A template that is never instantiated is analysed through probes, whose arguments are guesses. */
    Strings probes;                  /* of KERNEL_NOT_INSTANTIATED: the instantiations worth trying */
    bool is_probe;                   /* it is one of those; `name` has no arguments */
    ConstantSet arbitrary_constants; /* of a probe: those that had one value only, on which no proof should rest */

    /* The kernel once for each way in which its conditionals on __CUDA_ARCH__ go, with those settled; NULL where it
     * could not be read. Empty if it has no such conditionals. */
    VEC(struct Kernel *) by_architecture;

    enum {
        KERNEL_OK,
        KERNEL_HAS_ERRORS, /* clang reported an error in it or in something that it uses */
        KERNEL_NOT_INSTANTIATED,
        KERNEL_UNSUPPORTED, /* goto, or #if around less than whole statements */
        KERNEL_TOO_LARGE,
    } problem;
    const char *problem_text;
    Span problem_span;
    /* If the problem is only with what #if leaves out: the body in this parse. It is no ground for an edit. */
    Stmt *body_as_built;

    bool uses_copylift;      /* it calls the runtime header, so it is a rewrite's output */
    bool has_class_argument; /* a template argument is a class of the user's, whose members it calls */
    bool is_off;
    UserHints hints;
    int wave_lanes;      /* in this parse; another build of HIP may have the other size */
    int64_t max_threads; /* from __launch_bounds__; 0 if none */

    /* Those that this run can see. There may always be others, so they choose a plan and prove nothing. */
    VEC(Launch) launches;
    bool opts_into_shared; /* the host raises its limit on dynamic shared memory */
    /* The host uses its address for more than that and a launch: it may set attributes, or size a grid by occupancy. */
    bool is_observed;
    bool may_get_bytes_by_pointer;  /* some launch through a function pointer passes dynamic bytes */
    bool reads_own_name;            /* by __func__ or its kin */
    bool reads_shared_size;         /* by %dynamic_smem_size or %total_smem_size */
    int64_t library_shared_bytes;   /* static shared memory of the functions that were not inlined */
    bool library_shared_is_unknown; /* one of them has no definition here, or takes dynamic shared memory */
} Kernel;

/* The kernels were read for some values of pinned macros. A file that is edited must not compile with others. */
typedef struct {
    const SourceFile *file;
    const char *condition; /* for an #if at the file's end: a macro has another value */
} Guard;

/* A translation unit. It holds nothing of libclang's. */
typedef struct {
    const SourceFile *main_file;
    VEC(SourceFile *) files; /* the editable ones, in order of first inclusion */
    VEC(Kernel *) kernels;   /* those defined in editable files, in source order */
    Strings macro_names;     /* every macro defined anywhere, hidden code and the command line included; sorted */
    /* Those that it only declares. Each has a plain `name`, a `symbol`, and what the host does with it. */
    VEC(Kernel *) declared_kernels;
    VEC(Guard) guards;
    bool is_hip;
    bool has_main;
    bool is_included;                  /* the main file is a header, or another file includes it */
    bool kernel_pointers_are_restrict; /* nvcc's -restrict */
} Unit;

typedef VEC(const Unit *) Units;

/* ---- Queries ---- */

/* Sets `id`, `last_id` and `parent` throughout the body, and fills `statements`. */
void kernel_number(Arena *arena, Kernel *kernel);

/* Loops over `root` and every statement beneath it, in preorder. The order within a node is init, head, body,
 * otherwise, step, children. */
#define STMT_WALK(name, kernel, root)                                                                                  \
    for (Stmt * name, **name##_at = (kernel)->statements.items + (root)->id;                                           \
         name##_at <= (kernel)->statements.items + (root)->last_id && ((name) = *name##_at, true); name##_at++)

/* For a statement of any kind: its details, or zeros if it has no such member. */
const AccessDetails *stmt_access(const Stmt *stmt);
const SyncDetails *stmt_sync(const Stmt *stmt);
/* True if `inner` is `outer` or lies beneath it. */
bool stmt_contains(const Stmt *outer, const Stmt *inner);
/* The nearest source statement at or above `stmt`. */
Stmt *stmt_source(const Stmt *stmt);
/* The nearest loop that repeats `stmt`; a loop does not repeat its own `init`. NULL if there is none. */
Stmt *stmt_loop(const Stmt *stmt);
/* The function whose text holds `stmt`. */
const Function *stmt_function(const Kernel *kernel, const Stmt *stmt);

/* True if the text of this call may mean another function in another instantiation or build. */
bool call_may_vary(const Kernel *kernel, const Stmt *call);

/* Those of the set that stand for types. */
ConstantSet type_constants(const Kernel *kernel, ConstantSet set);
/* Those that are declared in a function. */
ConstantSet local_constants(const Kernel *kernel);
/* Those of them that are integers in this parse. */
ConstantSet integer_type_constants(const Kernel *kernel, ConstantSet set);
/* The types, less the template parameters of helpers, which are taken to follow their arguments. */
ConstantSet free_type_constants(const Kernel *kernel, ConstantSet set);

/* Those that are preprocessor conditions. */
ConstantSet build_conditions(const Kernel *kernel);

/* True if something at or beneath the statement runs on matrix cores. */
bool uses_matrix_cores(const Kernel *kernel, const Stmt *root);
/* True for an `if constexpr` or an #if that goes this way wherever the output's test of its constants holds. */
bool is_testable_branch(const Stmt *stmt);

/* True for an arithmetic type, whose spelling means the same everywhere. */
bool type_is_builtin(const Type *type);
bool variable_is_shared(const Variable *variable);
const char *builtin_spelling(Builtin builtin);
const char *operator_spelling(Operator op);
