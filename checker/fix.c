#include "checker/fix.h"

#include "analysis/sync/queues.h"
#include "checker/describe.h"
#include "checker/handoffs.h"
#include "checker/split.h"
#include "checker/waits.h"

#include <stdlib.h>

/* In statements run by membar, for the search that goes beyond one pass. */
enum { MERGE_BUDGET = 4000000, SPLIT_COST = 2000, BRACES_COST = 1000, HELPER_COST = 100, BLOCK_COST = 50 };

typedef struct {
    const Stmt *stmt;
    bool is_after;
    bool is_inside; /* between the statement's reads and its store */
    AddedKind kind; /* a block or a warp barrier */
    Uses uses;
    int cost;
    bool is_chosen;
} Place;

typedef struct {
    Survey *survey;
    Checked *kernel;
    Findings findings;
    VEC(Place) places; /* the least wanted first */
    bool *is_open;     /* by finding: some way between its accesses has no barrier */
    bool *is_hopeless; /* by finding: no barrier helps */
    long work;
} Fixer;

/* ---- Places ---- */

static bool may_jump_out(const Kernel *kernel, const Stmt *root)
{
    STMT_WALK (stmt, kernel, root) {
        const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN;
        if ((jumps && !stmt_contains(root, stmt->target)) || (stmt->opaque && stmt->opaque->may_jump))
            return true;
    }
    return false;
}

/* Callers that we cannot see must bring the whole block already. */
static bool has_barrier_for_all(const Facts *facts, const Stmt *call)
{
    STMT_WALK (stmt, facts->kernel, call->body)
        if (is_block_barrier(stmt) && facts_of(facts, stmt)->path == facts_of(facts, call)->path)
            return true;
    return false;
}

/* True if the lanes of each warp reach the statement together, in each shape that the kernel is checked for. */
static bool whole_warps_reach(const Checked *kernel, const Stmt *stmt)
{
    for (const PathCondition *path = facts_of(kernel->in_any_build, stmt)->path; path; path = path->outer)
        VEC_FOR (shape, kernel->subject->shapes)
            if (path->condition->varies &&
                !warps_agree(shape, kernel->subject->facts->kernel->wave_lanes, path->condition))
                return false;
    return true;
}

/* Another file could call such a helper only with relocatable device code, and would then bring whole warps too, since
 * the helper's lanes depend on each other. */
static bool is_for_whole_warps(const Place *place, Use use)
{
    return place->kind == ADDED_WARP_BARRIER && !use.kernel->unit->is_included &&
           source_file_same(use.stmt->span.file, use.kernel->unit->main_file);
}

static bool all_threads_arrive(const Fixer *f, const Place *place)
{
    VEC_FOR (use, place->uses) {
        const Facts *facts = use.kernel->in_any_build;
        const bool arrive =
            place->kind == ADDED_BARRIER ? facts_all_reach(facts, use.stmt) : whole_warps_reach(use.kernel, use.stmt);
        if (!arrive || (place->is_after && may_jump_out(facts->kernel, use.stmt)) ||
            !(helper_is_private(use.kernel, use.stmt->call) || is_for_whole_warps(place, use) ||
              has_barrier_for_all(facts, use.stmt->call)))
            return false;
    }
    return uses_are_complete(f->survey, place->uses);
}

static bool may_deadlock(const Place *place)
{
    VEC_FOR (use, place->uses)
        if (handoff_spans(use.kernel->handoffs, use.stmt, place->is_after))
            return true;
    return false;
}

static AddedList *list_of(const Place *place, Use use)
{
    const Stmt *stmt = place->is_inside ? split_store(use.kernel->subject->facts, use.stmt) : use.stmt;
    Step *step = &use.kernel->schedule.steps[stmt->id];
    return place->is_after ? &step->after : &step->before;
}

static bool has_barrier(AddedList list)
{
    return added_find(list, ADDED_BARRIER) || added_find(list, ADDED_WARP_BARRIER);
}

static void offer_place(Fixer *f, const Stmt *stmt, bool is_after, AddedKind kind)
{
    VEC_FOR (known, f->places)
        if (!known.is_inside && known.is_after == is_after && known.kind == kind &&
            span_same(known.stmt->span, stmt->span))
            return;
    Place place = {.stmt = stmt, .is_after = is_after, .kind = kind, .uses = site_uses(f->survey, stmt)};
    const Step *step = &f->kernel->schedule.steps[stmt->id];
    const bool is_taken = lines_need_braces(stmt) ? step->before.count || step->after.count
                                                  : has_barrier(*list_of(&place, (Use){f->kernel, stmt}));
    if (is_taken || !all_threads_arrive(f, &place) || (kind == ADDED_BARRIER && may_deadlock(&place)))
        return;
    place.cost = (lines_need_braces(stmt) ? BRACES_COST : 0) + (stmt->call ? HELPER_COST : 0) +
                 (kind == ADDED_BARRIER ? BLOCK_COST : 0);
    for (const Stmt *loop = stmt_loop(stmt); loop; loop = stmt_loop(loop))
        place.cost++;
    VEC_PUSH(f->survey->arena, f->places, place);
}

static void offer_split(Fixer *f, const Stmt *stmt, AddedKind kind)
{
    Place place = {.stmt = stmt, .is_inside = true, .kind = kind, .uses = site_uses(f->survey, stmt)};
    VEC_FOR (known, f->places)
        if (known.is_inside && known.kind == kind && span_same(known.stmt->span, stmt->span))
            return;
    VEC_FOR (use, place.uses)
        if (!split_store(use.kernel->subject->facts, use.stmt) || has_barrier(*list_of(&place, use)))
            return;
    place.cost = SPLIT_COST + (kind == ADDED_BARRIER ? BLOCK_COST : 0);
    if (all_threads_arrive(f, &place) && !(kind == ADDED_BARRIER && may_deadlock(&place)))
        VEC_PUSH(f->survey->arena, f->places, place);
}

static bool races_within(const Fixer *f, const Stmt *stmt)
{
    VEC_FOR (finding, f->findings)
        if (finding->first && !finding->first->writes && finding->first->stmt->parent == stmt &&
            finding->second->stmt->parent == stmt)
            return true;
    return false;
}

static unsigned position(const Place *place)
{
    return place->is_after ? 2 * place->stmt->last_id + 1 : 2 * place->stmt->id;
}

static int place_compare(const void *left, const void *right)
{
    const Place *a = left, *b = right;
    if (a->cost != b->cost)
        return b->cost - a->cost;
    return position(a) != position(b) ? (int)position(a) - (int)position(b) : (int)b->stmt->id - (int)a->stmt->id;
}

static void gather_places(Fixer *f)
{
    const Facts *facts = f->kernel->subject->facts;
    /* Not every release of HIP has __syncwarp. */
    bool wants_warp_barrier = false;
    VEC_FOR (finding, f->findings)
        wants_warp_barrier |= finding->is_within_warp && !f->kernel->unit->is_hip;
    VEC_FOR (stmt, facts->kernel->statements) {
        if (stmt->kind == STMT_BLOCK || !facts_of(facts, stmt)->is_reachable || !site_is_editable(f->survey, stmt))
            continue;
        if (races_within(f, stmt))
            offer_split(f, stmt, ADDED_BARRIER);
        if (races_within(f, stmt) && wants_warp_barrier)
            offer_split(f, stmt, ADDED_WARP_BARRIER);
        const bool is_last = !stmt->parent->children.count || VEC_LAST(stmt->parent->children) == stmt;
        for (int is_after = 0; is_after <= is_last; is_after++) {
            if (facts_all_reach(facts, stmt))
                offer_place(f, stmt, is_after, ADDED_BARRIER);
            if (wants_warp_barrier)
                offer_place(f, stmt, is_after, ADDED_WARP_BARRIER);
        }
    }
    if (f->places.count)
        qsort(f->places.items, f->places.count, sizeof(Place), place_compare);
}

static void choose(Place *place, bool is_chosen)
{
    place->is_chosen = is_chosen;
    VEC_FOR (use, place->uses) {
        added_drop(list_of(place, use), place->kind);
        if (is_chosen)
            added_put(use.kernel->schedule.arena, list_of(place, use), (Added){.kind = place->kind});
    }
}

/* ---- The search ---- */

static void note_open(void *context, const Hazard *hazard)
{
    Fixer *f = context;
    const Findings *findings = &f->findings;
    for (size_t i = 0; i < findings->count; i++)
        f->is_open[i] = f->is_open[i] || finding_covers(findings->items[i], hazard);
}

/* Threads that make one write side by side, or that part at a barrier, cannot be helped by another. */
static bool is_beyond_barriers(const Finding *finding)
{
    VEC_FOR (trace, finding->traces)
        if (finding->first == finding->second && !trace.earlier_iteration)
            return true;
    return finding->barrier != NULL;
}

/* True if the barriers chosen so far close all that can be closed. */
static bool suffices(Fixer *f)
{
    const CheckedKernel *subject = f->kernel->subject;
    for (size_t i = 0; i < f->findings.count; i++)
        f->is_open[i] = is_beyond_barriers(f->findings.items[i]);
    membar_analyse_races(subject->facts, &(Aliasing){.kernel = subject->facts->kernel}, &f->kernel->schedule,
                         subject->scope, note_open, f);
    f->work += (long)subject->facts->kernel->statements.count;
    for (size_t i = 0; i < f->findings.count; i++)
        if (f->is_open[i] && !f->is_hopeless[i])
            return false;
    return true;
}

static void drop_needless(Fixer *f)
{
    for (size_t i = 0; i < f->places.count; i++) {
        choose(&f->places.items[i], false);
        choose(&f->places.items[i], !suffices(f));
    }
}

static bool replace_by_one(Fixer *f, Place *a, Place *b)
{
    choose(a, false);
    choose(b, false);
    for (size_t i = f->places.count; i-- > 0 && f->work < MERGE_BUDGET;) {
        Place *place = &f->places.items[i];
        /* One barrier in a deeper loop would run more often than the two. */
        if (place->is_chosen || place->cost > (a->cost > b->cost ? a->cost : b->cost))
            continue;
        choose(place, true);
        if (suffices(f))
            return true;
        choose(place, false);
    }
    choose(a, true);
    choose(b, true);
    return false;
}

static void merge_pairs(Fixer *f)
{
    f->work = 0;
    Place *places = f->places.items;
    for (bool has_merged = true; has_merged;) {
        has_merged = false;
        for (size_t i = 0; i < f->places.count; i++)
            for (size_t j = 0; j < i && places[i].is_chosen; j++)
                has_merged |= places[j].is_chosen && replace_by_one(f, &places[i], &places[j]);
    }
}

/* ---- Edits ---- */

/* A block barrier does a warp barrier's work too. NULL if the list has neither. */
static const Code *barrier_code(Arena *arena, AddedList list)
{
    return code_format(arena, added_find(list, ADDED_BARRIER) ? "__syncthreads();"
                              : has_barrier(list)             ? "__syncwarp();"
                                                              : "");
}

static void write_place(Fixer *f, const Place *place)
{
    if (place->is_inside) {
        split_write(f->survey, f->kernel, place->stmt,
                    barrier_code(f->survey->arena, *list_of(place, (Use){f->kernel, place->stmt})));
        return;
    }
    const Step *step = &f->kernel->schedule.steps[place->stmt->id];
    const bool adds_braces = lines_need_braces(place->stmt);
    Editor editor = editor_new(f->survey->arena, stmt_function(f->kernel->subject->facts->kernel, place->stmt));
    if (adds_braces && place->is_after && has_barrier(step->before))
        return;
    if (adds_braces || !place->is_after)
        editor_insert_before(&editor, place->stmt, barrier_code(editor.arena, step->before), adds_braces);
    if (adds_braces || place->is_after)
        editor_insert_after(&editor, place->stmt, barrier_code(editor.arena, step->after), adds_braces);
    survey_add_edits(f->survey, &editor);
}

static void report_place(const Fixer *f, const Place *place)
{
    const Checked *counted = NULL;
    VEC_FOR (use, place->uses) {
        use.kernel->report->barriers_inserted += use.kernel != counted;
        counted = use.kernel;
    }
    describe_note(f->survey->arena, f->kernel->report, KIND_BARRIER_INSERTED, place->stmt->span,
                  place->is_inside  ? "a barrier goes between this statement's reads and its store"
                  : place->is_after ? "a barrier goes after this statement"
                                    : "a barrier goes before this statement");
}

static const char *why_hopeless(const Fixer *f, const Finding *finding)
{
    if (finding->barrier)
        return "not fixed: the barrier has to be moved to where all threads arrive";
    if (is_beyond_barriers(finding))
        return "not fixed: threads make this write side by side, so no barrier can come between";
    VEC_FOR (trace, finding->traces)
        if (trace.in_flight)
            return "not fixed: the copy needs a wait of a kind, or in a place, that cannot be written here";
    if (stmt_source(finding->first->stmt) == stmt_source(finding->second->stmt))
        return "not fixed: both accesses are in one statement, which has to be split";
    if (f->survey->only_file && !source_file_same(f->survey->only_file, finding_span(finding).file))
        return "not fixed: the output holds the main file alone; use -i, --out-dir or --diff";
    if (handoff_spans(f->kernel->handoffs, finding->second->stmt, false))
        return "not fixed: threads may already wait for each other here, and a barrier could deadlock them";
    return "not fixed: no place between the two accesses is reached by all threads, in every use of its code";
}

Findings fix_kernel(Survey *survey, Checked *kernel)
{
    const Findings findings = waits_mend(survey, kernel);
    Findings left = {0};
    if (!findings.count)
        return left;
    Fixer f = {.survey = survey,
               .kernel = kernel,
               .findings = findings,
               .is_open = ARENA_ARRAY(survey->arena, bool, findings.count),
               .is_hopeless = ARENA_ARRAY(survey->arena, bool, findings.count)};
    gather_places(&f);
    for (size_t i = 0; i < f.places.count; i++)
        choose(&f.places.items[i], true);
    suffices(&f);
    for (size_t i = 0; i < findings.count; i++) {
        f.is_hopeless[i] = f.is_open[i];
        if (!f.is_hopeless[i])
            continue;
        VEC_PUSH(survey->arena, left, findings.items[i]);
        describe_note(survey->arena, kernel->report, KIND_NO_PLACE, finding_span(findings.items[i]),
                      why_hopeless(&f, findings.items[i]));
    }
    drop_needless(&f);
    merge_pairs(&f);
    VEC_FOR (place, f.places) {
        if (place.is_chosen) {
            write_place(&f, &place);
            report_place(&f, &place);
        }
    }
    return left;
}
