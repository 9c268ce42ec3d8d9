#include "checker/findings.h"

#include "analysis/sync/queues.h"
#include "checker/assumptions.h"
#include "checker/divergence.h"
#include "checker/origins.h"
#include "checker/witness.h"
#include "core/target/target.h"

#include <string.h>

enum { MAX_SHAPES = 4 };

typedef struct {
    Arena *arena, *scratch;
    CheckedKernel *subject;
    Oracle *oracles[MAX_SHAPES];
    Findings *ending_at; /* by the statement of the second access */
    bool tells_warps_apart;
} Search;

bool is_block_barrier(const Stmt *stmt)
{
    return stmt->kind == STMT_BARRIER && (stmt->sync.scope == BARRIER_BLOCK || stmt->sync.scope == BARRIER_GRID);
}

/* ---- Shapes ---- */

static void note_axes(const Term *term, bool *is_seen, Shape *flat)
{
    if (!term || is_seen[term->id])
        return;
    is_seen[term->id] = true;
    if (term->kind == TERM_BUILTIN && term->builtin <= BUILTIN_THREAD_Z)
        flat->size[term->builtin] = 0;
    const Term *operands[] = {term->a, term->b, term->c, term->next};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        note_axes(operands[i], is_seen, flat);
    VEC_FOR (input, term->inputs)
        note_axes(input, is_seen, flat);
}

/* 1 along each axis whose thread index decides no address, branch or stored value, even if the kernel reads it. */
static Shape unused_axes(Arena *scratch, const Facts *facts, Shape unread)
{
    Shape flat = {{1, 1, 1}};
    bool *is_seen = ARENA_ARRAY(scratch, bool, facts->pool->terms.count);
    VEC_FOR (stmt, facts->kernel->statements) {
        const StmtFacts *known = facts_of(facts, stmt);
        if (stmt->opaque && stmt->opaque->touches_anything)
            return unread;
        const Term *used[] = {known->address, known->source, known->condition,
                              stmt->kind == STMT_ASSIGN ? NULL : known->value};
        for (size_t i = 0; i < COUNT_OF(used); i++)
            note_axes(used[i], is_seen, &flat);
    }
    return flat;
}

/* What a launch leaves open is the user's --block, or else 1 along y or z if the kernel has no use for its index there.
 */
static Shape completed(const CheckedKernel *subject, Shape shape, Shape requested)
{
    const bool is_partial = !shape_is_known(shape);
    for (int axis = 0; axis < 3; axis++) {
        if (shape.size[axis] < 1 || shape.size[axis] > MAX_BLOCK_THREADS)
            shape.size[axis] = is_partial ? requested.size[axis] : 0;
        if (!shape.size[axis] && axis)
            shape.size[axis] = subject->launches.flat.size[axis];
    }
    return shape_threads(shape) <= MAX_BLOCK_THREADS ? shape : (Shape){0};
}

static Shape common_shape(Shapes shapes)
{
    Shape common = shapes.items[0];
    VEC_FOR (shape, shapes)
        for (int axis = 0; axis < 3; axis++)
            common.size[axis] = shape.size[axis] == common.size[axis] ? shape.size[axis] : 0;
    return common;
}

static void choose_shapes(Arena *arena, CheckedKernel *subject, Shape requested)
{
    VEC_FOR (launch, subject->facts->kernel->launches) {
        const Shape shape = completed(subject, (Shape){{launch.block[0], launch.block[1], launch.block[2]}}, requested);
        bool is_new = true;
        VEC_FOR (known, subject->shapes)
            is_new &= !shape_equal(known, shape);
        if (is_new)
            VEC_PUSH(arena, subject->shapes, shape);
    }
    if (!subject->shapes.count)
        VEC_PUSH(arena, subject->shapes, completed(subject, (Shape){0}, requested));
    if (subject->shapes.count > MAX_SHAPES) {
        subject->shapes.items[MAX_SHAPES - 1] = common_shape(subject->shapes);
        subject->shapes.count = MAX_SHAPES;
    }
}

static const Outcome *fixed_outcomes(Arena *arena, const Facts *facts, Shape shape)
{
    Outcome *outcomes = ARENA_ARRAY(arena, Outcome, facts->kernel->statements.count);
    VEC_FOR (stmt, facts->kernel->statements) {
        const Term *condition = facts_of(facts, stmt)->condition;
        Point point = {.shape = shape};
        int64_t holds;
        if (stmt->kind == STMT_LOOP)
            point_bind_iteration(facts, &point, stmt, 0, true);
        if (condition && point_evaluate(&point, condition, &holds))
            outcomes[stmt->id] = holds ? OUTCOME_TRUE : OUTCOME_FALSE;
    }
    return outcomes;
}

/* ---- Conflicts ---- */

OverlapQuery hazard_query(const Hazard *hazard)
{
    const Trace *trace = &hazard->earlier;
    return (OverlapQuery){.first = trace->event->access,
                          .second = hazard->later->access,
                          .threads = trace->in_flight ? THREADS_ANY : THREADS_DIFFERENT,
                          .earlier_iteration = trace->earlier_iteration,
                          .apart_lanes = trace->in_flight ? 0 : trace->synced_lanes};
}

bool is_plain_write(const Access *access)
{
    return access->writes && !access->reads && access->address && access->stmt->kind != STMT_BARRIER;
}

static bool depends_on_arguments(const Access *access)
{
    return access->address && origin_find(access->address, TERM_PARAMETER);
}

/* Where the two may be one thread, only a query that says so knows that they then agree on every value. */
static bool never_overlaps(Oracle *oracle, OverlapQuery query)
{
    if (oracle_overlap(oracle, query) == OVERLAP_NEVER)
        return true;
    OverlapQuery same = query, different = query;
    same.threads = THREADS_SAME;
    different.threads = THREADS_DIFFERENT;
    return query.threads == THREADS_ANY && query.second->writes && oracle_overlap(oracle, same) == OVERLAP_NEVER &&
           oracle_overlap(oracle, different) == OVERLAP_NEVER;
}

/* Queries on the addresses alone go first. Footprints may answer them, and the solver is not led astray by counts. */
static bool is_ruled_out(Oracle *oracle, Shape shape, OverlapQuery query, const Trace *trace)
{
    query.is_coarse = query.follows_conventions = true;
    if (oracle_overlap(oracle, query) == OVERLAP_NEVER)
        return true;
    query.is_coarse = false;
    OverlapQuery full = query;
    const bool is_async = trace->event->is_async;
    full.is_unseparated = !is_async;
    /* A cuda::pipeline's waits are counted instead, so one query serves however many commits have followed. */
    const bool counts_waits = trace->in_flight && is_pipeline_operation(query.first->stmt);
    full.counts_commits = is_async && !counts_waits && trace->commits < MEMBAR_MAX_COMMITS;
    full.commits = full.counts_commits ? trace->commits : 0;
    full.is_in_flight = trace->in_flight;
    full.is_unordered = true;
    full.outlasts_arrival = trace->in_flight || trace->passed_arrival;
    full.subscripts_fit =
        !shape_is_known(shape) || depends_on_arguments(query.first) || depends_on_arguments(query.second);
    full.values_differ = is_plain_write(query.first) && is_plain_write(query.second) &&
                         query.first->stmt->kind == query.second->stmt->kind && query.first->size == query.second->size;
    query.distance = full.distance = query.earlier_iteration ? DISTANCE_NEXT : DISTANCE_ANY;
    if (oracle_overlap(oracle, query) != OVERLAP_NEVER && !never_overlaps(oracle, full))
        return false;
    full.distance = DISTANCE_FARTHER;
    return !query.earlier_iteration || oracle_overlap(oracle, full) == OVERLAP_NEVER;
}

static bool may_happen(const Search *search, OverlapQuery query, const Trace *trace)
{
    for (size_t i = 0; i < search->subject->shapes.count; i++)
        if (!is_ruled_out(search->oracles[i], search->subject->shapes.items[i], query, trace))
            return true;
    return false;
}

HazardKind conflict_kind(const Access *first, const Access *second)
{
    if (!first->writes)
        return KIND_WRITE_AFTER_READ;
    return second->reads ? KIND_READ_AFTER_WRITE : KIND_WRITE_AFTER_WRITE;
}

static HazardKind kind_of(const Hazard *hazard)
{
    const Trace *trace = &hazard->earlier;
    if (trace->in_flight && trace->event != hazard->later)
        return trace->passed_wait && trace->commits ? KIND_WAIT_COUNT : KIND_MISSING_WAIT;
    if (trace->crossed && !trace->in_flight && !hazard->later->access->writes)
        return KIND_WAIT_AFTER_BARRIER;
    return conflict_kind(trace->event->access, hazard->later->access);
}

bool finding_covers(const Finding *finding, const Hazard *hazard)
{
    const Trace *way = &hazard->earlier;
    if (hazard->kind != HAZARD_SHARED || finding->first != way->event->access ||
        finding->second != hazard->later->access)
        return false;
    VEC_FOR (trace, finding->traces)
        if (trace.earlier_iteration == way->earlier_iteration && trace.in_flight == way->in_flight &&
            trace.commits == way->commits && trace.passed_arrival == way->passed_arrival &&
            (trace.synced_lanes == way->synced_lanes ||
             (trace.synced_lanes < way->synced_lanes && !finding->is_within_warp)))
            return true;
    return false;
}

static Finding *finding_of(Search *search, const Hazard *hazard)
{
    const Access *first = hazard->earlier.event->access, *second = hazard->later->access;
    Findings *known = &search->ending_at[second->stmt->id];
    VEC_FOR (finding, *known)
        if (finding->first == first && finding->second == second)
            return finding;
    Finding *finding = ARENA_NEW(search->arena, Finding);
    *finding = (Finding){.kind = kind_of(hazard), .first = first, .second = second, .is_within_warp = true};
    VEC_PUSH(search->arena, search->subject->findings, finding);
    VEC_PUSH(search->scratch, *known, finding);
    return finding;
}

/* Only cooperative groups' own code touches the memory that it is lent for tiles larger than a warp. */
static bool is_library_scratch(const Access *access)
{
    VEC_FOR (root, access->roots)
        if (variable_is_shared(root) && !strstr(root->type->spelling, "::block_tile_memory<"))
            return false;
    return true;
}

/* Such as by each thread of a block's first column. */
static bool initialise_alike(const Facts *facts, const Stmt *first, const Stmt *second)
{
    return first == second && stmt_sync(first)->split == SPLIT_INITIALISES && facts_of(facts, first)->source &&
           !facts_of(facts, first)->source->varies && !facts_of(facts, first)->source->loops;
}

static bool is_harmless(const Facts *facts, const Access *first, const Access *second)
{
    const Stmt *exchange = first->is_atomic ? first->stmt : second->stmt;
    const Access *other = first->is_atomic ? second : first;
    int64_t stored, exchanged;
    const bool set_one_value = exchange->kind == STMT_ATOMIC && exchange->access.is_exchange && !exchange->variable &&
                               other->stmt->kind == STMT_STORE && other->stmt->access.type == exchange->access.type &&
                               term_constant(facts_of(facts, other->stmt)->value, &stored) &&
                               term_constant(facts_of(facts, exchange)->value, &exchanged) && stored == exchanged;
    return (first->is_atomic && second->is_atomic) || set_one_value || is_library_scratch(first) ||
           initialise_alike(facts, first->stmt, second->stmt);
}

/* Its box may be larger than the part that is followed, and so concern other warps too. */
static bool is_tma_copy(const Stmt *stmt)
{
    return stmt->kind == STMT_ASYNC && stmt->sync.groups != GROUPS_ASYNC;
}

static void consider(void *context, const Hazard *hazard)
{
    Search *search = context;
    if (hazard->kind != HAZARD_SHARED)
        return;
    OverlapQuery query = hazard_query(hazard);
    if (is_harmless(search->subject->facts, query.first, query.second) || !may_happen(search, query, &hazard->earlier))
        return;
    Finding *finding = finding_of(search, hazard);
    query.apart_lanes = search->subject->facts->kernel->wave_lanes;
    finding->is_within_warp = search->tells_warps_apart && finding->is_within_warp &&
                              !hazard->earlier.event->is_async && !is_tma_copy(query.second->stmt) &&
                              !may_happen(search, query, &hazard->earlier);
    Trace trace = hazard->earlier;
    trace.event = NULL;
    VEC_PUSH(search->arena, finding->traces, trace);
}

/* Membar pairs an access with those before it, which leaves the threads that make one write side by side. Library
 * calls that a group makes together are trusted to share out their own work. */
static void consider_own_writes(Search *search)
{
    const Facts *facts = search->subject->facts;
    VEC_FOR (stmt, facts->kernel->statements) {
        VEC_FOR (access, facts_of(facts, stmt)->accesses) {
            const Event event = {.access = access, .stmt = stmt};
            if (access->writes && access->spaces & SPACE_SHARED && stmt->kind != STMT_OPAQUE &&
                !stmt_sync(stmt)->is_collective)
                consider(search, &(Hazard){.kind = HAZARD_SHARED, .earlier.event = &event, .later = &event});
        }
    }
}

/* ---- The search ---- */

Oracle *findings_oracle(Arena *arena, const CheckedKernel *subject, Shape shape)
{
    Oracle *oracle = oracle_new(arena, subject->facts, assumed_shape(subject, shape));
    VEC_FOR (precondition, subject->assumed.preconditions)
        oracle_assume(oracle, precondition);
    return oracle;
}

static Search search_begin(Arena *arena, Arena *scratch, const Facts *facts, Shape requested)
{
    CheckedKernel *subject = ARENA_NEW(arena, CheckedKernel);
    *subject = (CheckedKernel){.facts = facts, .launches = launches_of_kernel(arena, facts, requested)};
    subject->launches.flat = unused_axes(scratch, facts, subject->launches.flat);
    choose_shapes(arena, subject, requested);
    subject->scope = (RaceScope){fixed_outcomes(arena, facts, common_shape(subject->shapes)), true};
    Search search = {.arena = arena, .scratch = scratch, .subject = subject};
    for (size_t i = 0; i < subject->shapes.count; i++)
        search.oracles[i] = findings_oracle(scratch, subject, subject->shapes.items[i]);
    return search;
}

/* Replaces the subject's findings with the hazards that the oracles do not rule out. */
static void find_possible(Search *search, bool uses_solver, const Schedule *edits)
{
    CheckedKernel *subject = search->subject;
    const Kernel *kernel = subject->facts->kernel;
    subject->findings = (Findings){0};
    search->ending_at = ARENA_ARRAY(search->scratch, Findings, kernel->statements.count);
    for (size_t i = 0; i < subject->shapes.count; i++)
        oracle_use_solver(search->oracles[i], uses_solver);
    const Schedule as_written = schedule_empty(search->scratch, kernel);
    divergence_find(search->arena, subject, search->oracles);
    membar_analyse_races(subject->facts, &(Aliasing){.kernel = kernel}, edits ? edits : &as_written, subject->scope,
                         consider, search);
    consider_own_writes(search);
    for (size_t i = 0; i < subject->shapes.count; i++)
        oracle_release(search->oracles[i]);
    VEC_FOR (finding, subject->findings)
        if (finding->is_within_warp)
            finding->kind = KIND_WARP_SYNCHRONOUS;
}

CheckedKernel *findings_gather(Arena *arena, const Facts *facts, Shape requested)
{
    Arena scratch = {0};
    Search search = search_begin(arena, &scratch, facts, requested);
    search.tells_warps_apart = true;
    find_possible(&search, true, NULL);
    arena_release(&scratch);
    assumptions_find(arena, search.subject);
    if (search.subject->findings.count)
        witness_search(arena, search.subject);
    return search.subject;
}

Findings findings_after(Arena *arena, const CheckedKernel *subject, const Schedule *edits)
{
    Arena scratch = {0};
    CheckedKernel edited = *subject;
    Search search = {.arena = arena, .scratch = &scratch, .subject = &edited, .tells_warps_apart = true};
    for (size_t i = 0; i < subject->shapes.count; i++)
        search.oracles[i] = findings_oracle(&scratch, subject, subject->shapes.items[i]);
    find_possible(&search, true, edits);
    arena_release(&scratch);
    VEC_FOR (finding, edited.findings)
        VEC_FOR (old, subject->findings)
            finding->is_definite |= old->is_definite && old->first == finding->first &&
                                    old->second == finding->second && old->barrier == finding->barrier;
    return edited.findings;
}

bool findings_have_definite(Findings findings)
{
    VEC_FOR (finding, findings)
        if (finding->is_definite)
            return true;
    return false;
}

/* A definite hazard needs a witness, and trials cost far less than the solver. So they go first. */
bool findings_may_be_definite(const Facts *facts, Shape requested)
{
    Arena arena = {0};
    Search search = search_begin(&arena, &arena, facts, requested);
    CheckedKernel *subject = search.subject;
    find_possible(&search, false, NULL);
    const size_t tried = subject->findings.count;
    if (tried && !witness_search(&arena, subject) && !findings_have_definite(subject->findings)) {
        find_possible(&search, true, NULL);
        /* If the solver cleared none, the trials would go as before. */
        if (subject->findings.count && subject->findings.count < tried)
            witness_search(&arena, subject);
    }
    const bool may_be = findings_have_definite(subject->findings);
    arena_release(&arena);
    return may_be;
}
