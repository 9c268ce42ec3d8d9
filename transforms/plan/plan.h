/* A plan: what is done to each copy of one instantiation of a kernel, and what the output must test for that to be
 * right. The passes fill it in, and the rewriter prints it. Its terms are named: see naming.h. */
#pragma once

#include "analysis/sync/schedule.h"
#include "analysis/values/launches.h"
#include "matchers/array_use.h"
#include "matchers/load_slice/load_slice.h"
#include "matchers/tile_loop.h"
#include "matchers/tiles/tensor.h"
#include "transforms/plan/options.h"
#include "transforms/plan/prove.h"

/* ---- Inputs ---- */

typedef enum {
    BOUND_NONE,
    BOUND_LARGEST_BLOCK, /* __launch_bounds__(1024), which forbids no launch and keeps the compiler's heuristics */
    BOUND_REGISTERS,     /* __maxnreg__, with which the compiler spends registers freely up to the bound */
    BOUND_BLOCKS,        /* a second argument for the kernel's own __launch_bounds__ */
} BoundKind;

typedef struct {
    BoundKind kind;
    int threads, blocks; /* that are to fit on one SM */
} RegisterBound;

/* One instantiation, with what all of its plans have in common. */
typedef struct {
    Subject subject;
    Launches launches;
    Copies copies;
    RegisterBound bound;
    bool bound_varies;     /* between the instantiations */
    bool calls_may_differ; /* in any of them, so that `float` gets the text of a class with operators */
} Instance;

enum { LINE_BYTES = 128 }; /* of shared memory: one word in each bank */

/* Where the elements of a shared array go. It is cut into rows, which are padded or else swizzled. Where subscripts do
 * not reach it, its addresses are swizzled, and it has no rows. */
typedef struct {
    const ArrayUse *use;
    int64_t row, pad; /* elements */
    Swizzle swizzle;
    int first_bit, address_bits; /* of an address, that choose the order of the chunks in its line */
    Span last_extent;            /* in its declaration */
    bool needs_view;             /* false if a longer last extent is enough */
    int64_t conflicts_before, conflicts;
} Layout;

typedef VEC(Layout) Layouts;

/* Limits on one plan, with which the search makes instantiations agree. */
typedef struct {
    Shape shape; /* the likeliest block. A proof that needs it says so in the assumptions. */
    bool allows_tiles, allows_layouts, allows_alternation;
    const Reason *keeps_copies; /* if set, why no copy may change */
    int most_stages;
    bool allows_tensors;       /* TMA, TDM and data tiling */
    bool allows_small_tensors; /* the launch then tests the size */
    bool tests_arguments;      /* the gate tests every template argument, so that it can tell instantiations apart */
} Constraints;

/* ---- Pipelines ---- */

/* The prefetch may run ahead if the bytes that it reads through one parameter miss those written through another. */
typedef struct {
    const Variable *source, *target;
    const char *source_name, *target_name; /* the parameters, or the fields of them that hold the pointers */
    const Term *source_base, *target_base; /* in their place, for a test just before the loop: pointers, named there */
    Terms reads, writes;                   /* ranges of offsets; none if the driver is asked */
    bool counts_elements;                  /* and not bytes */
    bool may_step_back;                    /* a pointer may be the end of its allocation */
} AliasTest;

typedef VEC(AliasTest) AliasTests;

/* Of a counted loop, whose prefetch takes the counter as its argument. */
typedef struct {
    const Variable *variable; /* NULL for any other loop */
    Span type_span;           /* no file if it is declared before the loop */
    const Term *first, *next;
} Counter;

typedef struct {
    TileLoop match;
    Ring ring;
    Counter counter;
    /* Where a test fails at run time, the loop fills its first stage in place and waits for it. */
    bool needs_shape; /* the block has the assumed shape */
    AliasTests alias_tests;
    bool asks_driver; /* the launcher makes those tests, and not the kernel */
} Pipeline;

/* The register rung's prefetch. Its pipeline has no ring and no tiles. */
typedef struct {
    Pipeline pipeline;
    LoadSlice slice;
    AliasTests loop_tests;  /* made before the loop, where the top of the kernel knows too little */
    Assumptions assumed;    /* by the proofs that a loop which works in place has not yet written what it reads early */
    const Term *issue_test; /* where the prefetch stands in a short inner loop: that this is its last iteration */
} RegisterPrefetch;

/* What the runtime header needs to work out, for any constants, whether the stages fit. */
typedef struct {
    Terms sizes; /* bytes, of one stage of each tile; none if they always fit */
    const Term *other_bytes;
    int64_t alignment; /* that each size must be a multiple of */
} StageFit;

/* ---- Copies ---- */

/* The parts of an element copy that cannot be quoted from the source. */
typedef struct {
    const Term *target; /* its address; NULL if it is quoted */
    const Choice *value;
    Terms conditions; /* of ifs that go with the replaced text, innermost first */
} NamedCopy;

/* A choice that a pass has found unsound or unprofitable for a copy. */
typedef enum {
    REJECT_ASYNC,
    REJECT_TILE,
    REJECT_PREFETCH,
    REJECT_TENSOR,
    REJECT_DIRECT_TO_LDS,
    REJECT_REGISTERS,
    REJECTION_COUNT
} Rejection;

typedef struct {
    const Copy *copy;

    /* Kept when the passes start again. */
    const Reason *rejections[REJECTION_COUNT];
    TileUnit *matched;
    const NamedCopy *named;
    bool knows_lanes, has_contiguous_lanes;
    Assumptions lanes_assume;

    Rung rung;
    const TileUnit *unit;     /* on the tile and tensor rungs */
    const Pipeline *pipeline; /* if it is prefetched */
    Copies neighbours;        /* on the element rung: all that the first of them makes in one call */
} Site;

typedef struct {
    const Tile *tile;
    const Term *first, *source, *fill, *length;
    Terms guard;
    const Term *rows, *columns, *pitch; /* NULL where the tile's own number is printed */
    bool has_pitch, has_gaps;
    bool is_unsigned[2]; /* the row, and the column; else they are ints */
} NamedTile;

/* Neighbouring units that one call copies, so that their chunks are distributed together. */
typedef struct {
    VEC(const TileUnit *) units;
    VEC(NamedTile) tiles;
    enum { BY_THREADS, BY_STRIPS, BY_TMA, BY_TDM } mechanism;
    bool falls_back_on_elements; /* with TMA off each thread copies its own 16 bytes, asynchronously */
    /* If it holds for any constants: the block's size, NULL along an axis where any will do, and tests of the sizes. */
    bool is_symbolic;
    const Term *block[3];
    Terms conditions;
} TileGroup;

/* A tile that TMA moves, by a descriptor or as one bulk copy. */
typedef struct {
    const TileUnit *unit;
    const Tile *tile;
    bool is_bulk;
    const Term *first, *length; /* of a bulk copy: see match_bulk */
    Tensor tensor;
    int map; /* the index of its descriptor; -1 for a bulk copy */
    Terms coordinates;
    bool follows_global;      /* the kernel's own accesses to the same global bytes may come first */
    const Reason *not_packed; /* under data tiling, why its operand cannot be packed */
} TmaCopy;

/* A descriptor, as the host works it out. The terms are ranges over the launch. */
typedef struct {
    const Tile *tile; /* of its first user */
    Tensor tensor;
    const Term *base, *offset;
    struct {
        const Term *stride, *extent;
        Terms starts; /* of all boxes of all its users */
    } axes[MAX_RANK];
} TensorMap;

/* ---- The whole ---- */

typedef struct {
    VEC(const TileUnit *) units;
    VEC(TileGroup) groups;
    StmtList rolled_loops; /* of element copies, which the compiler is told not to unroll */
    StmtList unrolled_loops;

    VEC(const RegisterPrefetch *) register_prefetches;

    VEC(Pipeline *) pipelines;
    int stages; /* of every pipeline */
    StageFit fit;
    bool passes_static_limit; /* the stages take more than 48 KiB, which only some targets have */
    int64_t dynamic_limit;    /* the most dynamic bytes that a staged launch may pass; 0 if no tile is dynamic */
    /* If not 0, stages after the first would pass 48 KiB, and each takes this many dynamic bytes of a second entry. */
    int64_t spilled_stage_bytes;
    int64_t in_place_stage_bytes; /* if not 0, stages of this size share what the launch already passes */
    bool asks_for_shared;         /* dynamic stages pass 48 KiB, so a launcher must ask the device for the room */

    VEC(TmaCopy) tma_copies;
    VEC(TensorMap) maps;
    bool describes, packs;   /* the launch makes the maps descriptors, or packed operands, or whichever it can */
    int64_t tma_room;        /* the dynamic bytes that a launch with descriptors may pass */
    int64_t least_tma_bytes; /* if not 0, a launch with a smaller tile takes the original entry */
    Terms packing_tests;     /* on the host: each loop around a packed load runs */
    Algebra algebra;         /* that the tensors are written in */

    Schedule schedule;
    int barriers_inserted, barriers_removed;
    bool keeps_barriers_behind_gate; /* a removed barrier may have other work in another instantiation */
    const Term *block_threads;       /* if set, the register bound is for this many, whatever the constants */
} Decisions;

typedef struct {
    Arena *arena;
    const RewriteOptions *options;
    const Instance *instance;
    const Subject *subject;
    Constraints constraints;
    Layouts layouts; /* chosen from an earlier plan that had none */
    Prover *prover;

    VEC(Site) sites;
    Decisions decided;
    Assumptions assumed;
    LayoutReports kept_layouts;
} Plan;

typedef VEC(const Plan *) Plans;

typedef enum {
    PASS_DONE,
    PASS_REJECTED, /* it recorded a new rejection that undoes an earlier pass's choice, so all start again */
} PassResult;

/* Records a rejection, also on the copies that cannot be rewritten without this one. Returns false if it was known. */
bool plan_reject(Plan *plan, Site *site, Rejection rejection, const Reason *reason);
void plan_reject_pipeline(Plan *plan, const Ring *ring, const Reason *reason);
/* Leaves alone the copies beneath `within`; failing that all copies, and failing that the layouts. It may be NULL. */
PassResult plan_give_up(Plan *plan, const Stmt *within, const Reason *reason);
void plan_assume(Plan *plan, Assumptions more);

/* ---- Queries ---- */

const Step *plan_step(const Plan *plan, const Stmt *stmt);
/* The site whose copy, or whose tile unit, holds the statement. These return NULL if there is none. */
Site *plan_site_at(const Plan *plan, const Stmt *stmt);
const TileGroup *plan_group_at(const Plan *plan, const Stmt *first);
const TmaCopy *plan_tma_copy(const Plan *plan, const Copy *copy);
/* The pipeline that gives a static array stages. */
const Pipeline *plan_pipeline_of(const Plan *plan, const Variable *tile);
const RegisterPrefetch *plan_register_prefetch(const Plan *plan, const Stmt *loop);
/* The loads at or beneath `stmt` that a loop around it prefetches into registers. */
TileLoads plan_register_loads(const Plan *plan, const Stmt *stmt);
const Layout *plan_layout_of(const Plan *plan, const Variable *array);
/* True if a whole stage of the object is copied to another, before or after its loop. */
bool plan_copies_stages(const Plan *plan, const Variable *object);
/* The tile of a site that has a unit. */
const Tile *site_tile(const Site *site);
/* True if the statement only forwards a value that an asynchronous copy now moves. */
bool plan_drops(const Plan *plan, const Stmt *stmt);
/* True if the statement is printed anew for element copies: a macro's use, a setter's call, or either end of a
 * COPY_AT_LOAD. */
bool plan_replaces(const Plan *plan, const Stmt *stmt);
bool site_replaces(const Site *site, const Stmt *stmt);
/* True if it changes an address or a leading dimension beneath `root`. */
bool layout_edits_within(const Layout *layout, const Stmt *root);
/* True if it changes a copy, a wait or a stage beneath `root`. */
bool plan_copies_within(const Plan *plan, const Stmt *root);
/* True if the text of the called function changes. */
bool plan_changes_call(const Plan *plan, const Stmt *call);
/* True if the pipeline has to count the instructions that the statement issues or waits for. */
bool plan_counts_copies(const Plan *plan, const Stmt *stmt);
/* True if the output tests constants when it is compiled. */
bool plan_has_gate(const Plan *plan);
bool plan_tests_at_run_time(const Plan *plan);
/* False if a helper may have to repeat those tests, where it cannot name the kernel's parameters. */
bool plan_can_test_parameters(const Plan *plan);
/* True if the original entry runs one stage, and a second entry runs the plan's. */
bool plan_stages_by_entry(const Plan *plan);
/* True if launches go through a host function that picks the entry. */
bool plan_has_launcher(const Plan *plan);
/* Larger is better, and 0 changes nothing. */
int plan_score(const Plan *plan);
