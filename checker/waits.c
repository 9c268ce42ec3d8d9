#include "checker/waits.h"

#include "analysis/sync/queues.h"
#include "checker/describe.h"
#include "core/support/text.h"

typedef struct {
    const Stmt *place, *copy;
} Mend;

typedef VEC(Mend) Mends;

/* For a thread's own cuda::pipeline, if it is a variable that the statement can name. */
static const char *pipeline_wait(Arena *arena, const Facts *facts, const Stmt *copy, const Stmt *place, int pending)
{
    const Term *tracker = term_strip(facts_of(facts, copy)->tracker);
    const Variable *pipeline = tracker->kind == TERM_ADDRESS ? tracker->variable : NULL;
    if (!is_pipeline_operation(copy) || !is_tracked_per_thread(copy) || pending == NOTHING_PENDING || !pipeline ||
        !pipeline->name || !pipeline->declaration || pipeline->call != place->call ||
        pipeline->declaration->id > place->id || !stmt_contains(pipeline->declaration->parent, place))
        return NULL;
    return string_format(arena, "cuda::pipeline_consumer_wait_prior<%d>(%s);", pending, pipeline->name);
}

/* The whole block must come to it. */
static const char *block_wait(Arena *arena, const Facts *facts, const Stmt *copy, const Stmt *place, int pending)
{
    if (copy->sync.scope != BARRIER_BLOCK || !facts_all_reach(facts, place) || place->call)
        return NULL;
    return string_format(arena, "cooperative_groups::%s(cooperative_groups::this_thread_block());",
                         pending > 0 ? string_format(arena, "wait_prior<%d>", pending) : "wait");
}

/* A wait in the interface that the copy is written in. NULL for one that has no wait by count. */
static const char *wait_text(Arena *arena, const Facts *facts, const Stmt *copy, const Stmt *place, int pending)
{
    const Kernel *kernel = facts->kernel;
    const bool is_all = pending == NOTHING_PENDING;
    if (copy->kind != STMT_ASYNC || copy->sync.groups != GROUPS_ASYNC)
        return NULL;
    if (copy->sync.tracker)
        return pipeline_wait(arena, facts, copy, place, pending);
    if (is_async_named(copy, "memcpy_async"))
        return block_wait(arena, facts, copy, place, pending);
    if (kernel->uses_copylift)
        return is_all ? "copylift::wait_all();" : string_format(arena, "copylift::wait_groups<%d>();", pending);
    if (is_async_named(copy, "__pipeline_memcpy_async"))
        return string_format(arena, "%s__pipeline_wait_prior(%d);", is_all ? "__pipeline_commit();\n" : "",
                             is_all ? 0 : pending);
    if (!is_async_named(copy, "cp.async"))
        return NULL;
    return string_format(arena, "asm volatile(\"cp.async.%s;\" ::: \"memory\");",
                         is_all ? "wait_all" : string_format(arena, "wait_group %d", pending));
}

/* The outermost statement around `target` that the copy is not in, if an edit there suits every use of its text. */
static const Stmt *place_for(const Survey *survey, const Stmt *copy, const Stmt *target)
{
    const Stmt *place = NULL;
    for (const Stmt *stmt = target; stmt && !stmt_contains(stmt, copy); stmt = stmt->parent)
        if (stmt->kind != STMT_BLOCK && site_is_editable(survey, stmt) && !lines_need_braces(stmt))
            place = stmt;
    return place;
}

/* A copy from before a loop may need only a count inside it, which keeps the loop's own copies in flight. */
static const Stmt *place_in_loop(const Survey *survey, const Stmt *target)
{
    const Stmt *loop = stmt_loop(target), *place = NULL;
    for (const Stmt *stmt = target; loop && stmt != loop; stmt = stmt->parent)
        if (stmt->kind != STMT_BLOCK && site_is_editable(survey, stmt) && !lines_need_braces(stmt))
            place = stmt;
    return place;
}

static bool has_async(const Kernel *kernel, const Stmt *root)
{
    if (root)
        STMT_WALK (stmt, kernel, root)
            if (stmt->kind == STMT_ASYNC)
                return true;
    return false;
}

/* Other threads need the wait before the last barrier that the copy passed. Returns false if that is nothing new. */
static bool add_wait(Survey *survey, Checked *kernel, const Finding *finding, const Trace *trace, Mends *mends)
{
    const Kernel *code = kernel->subject->facts->kernel;
    const Stmt *copy = finding->first->stmt, *target = trace->crossed ? trace->crossed : finding->second->stmt;
    const Added wait = {ADDED_WAIT_COPIES, (trace->crossed ? trace->commits_at_crossing : trace->commits) - 1};
    const Stmt *place = place_for(survey, copy, target);
    if (has_async(code, place) && has_async(code, stmt_loop(target)))
        place = place_in_loop(survey, target);
    if (!place || !wait_text(survey->arena, kernel->subject->facts, copy, place, wait.pending) ||
        added_covers(kernel->schedule.steps[place->id].before, wait))
        return false;
    const Uses uses = site_uses(survey, place);
    VEC_FOR (use, uses)
        if (!added_covers(use.kernel->schedule.steps[use.stmt->id].before, wait))
            added_put(survey->arena, &use.kernel->schedule.steps[use.stmt->id].before, wait);
    VEC_FOR (known, *mends)
        if (span_same(known.place->span, place->span))
            return true;
    VEC_PUSH(survey->arena, *mends, (Mend){place, copy});
    return true;
}

/* The statement before `place`, if it is only a wait by count that the new one outdoes. Else NULL. */
static const Stmt *weaker_wait_before(const Survey *survey, const Facts *facts, const Stmt *place, int pending)
{
    const Stmt *previous = NULL;
    VEC_FOR (sibling, place->parent->children)
        previous = sibling->id < place->id ? sibling : previous;
    if (!previous || previous->kind != STMT_SIMPLE || !site_is_editable(survey, previous))
        return NULL;
    bool waits = false;
    STMT_WALK (stmt, facts->kernel, previous) {
        const StmtFacts *known = facts_of(facts, stmt);
        if (stmt->kind == STMT_ASYNC && stmt->sync.operation == ASYNC_WAIT && stmt->sync.groups == GROUPS_ASYNC &&
            !stmt->sync.includes_barrier && !stmt->sync.tracker && wait_effect(facts, stmt).pending > pending)
            waits = true;
        else if (stmt->kind >= STMT_LOAD || known->condition ||
                 (stmt->variable && stmt->variable->name && stmt->variable->call == place->call))
            return NULL;
    }
    return waits && site_uses(survey, previous).count == 1 ? previous : NULL;
}

static void write_wait(Survey *survey, const Checked *kernel, Mend mend)
{
    const Facts *facts = kernel->subject->facts;
    const int pending = added_find(kernel->schedule.steps[mend.place->id].before, ADDED_WAIT_COPIES)->pending;
    const Code *text = code_format(survey->arena, wait_text(survey->arena, facts, mend.copy, mend.place, pending));
    const Stmt *old = weaker_wait_before(survey, facts, mend.place, pending);
    Editor editor = editor_new(survey->arena, stmt_function(facts->kernel, mend.place));
    if (old)
        editor_replace(&editor, old->span, text);
    else
        editor_insert_before(&editor, mend.place, text, false);
    survey_add_edits(survey, &editor);
    describe_note(survey->arena, kernel->report, KIND_WAIT_INSERTED, old ? old->span : mend.place->span,
                  old ? "this wait is replaced by one that leaves fewer groups in flight"
                      : "a wait goes before this statement");
}

Findings waits_mend(Survey *survey, Checked *kernel)
{
    Findings findings = kernel->subject->findings;
    Mends mends = {0};
    /* An earlier kernel may have put waits in code that this one shares. */
    bool is_stale = false;
    VEC_FOR (stmt, kernel->subject->facts->kernel->statements)
        is_stale |= findings.count && added_find(kernel->schedule.steps[stmt->id].before, ADDED_WAIT_COPIES);
    do {
        findings = is_stale ? findings_after(survey->arena, kernel->subject, &kernel->schedule) : findings;
        is_stale = false;
        /* Reads first: the wait that one needs usually comes before the next copy to its slot as well. */
        for (int writes = 0; writes < 2; writes++)
            VEC_FOR (finding, findings)
                VEC_FOR (trace, finding->traces)
                    is_stale = is_stale || (trace.in_flight && finding->second->writes == writes &&
                                            add_wait(survey, kernel, finding, &trace, &mends));
    } while (is_stale);
    VEC_FOR (mend, mends)
        write_wait(survey, kernel, mend);
    return findings;
}
