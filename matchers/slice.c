#include "matchers/slice.h"

#include "analysis/values/effects.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

typedef struct {
    const Subject *subject;
    const Stmt *loop;
    Wanted wanted;
    EarlyReads *early_reads;
    Stmts body;
    Effects *effects; /* of each statement of the body */
    bool *is_in, *is_moved;
    VariableSet live_in; /* what the slice reads from earlier iterations */
} Slicer;

static const Reason *not_ahead(const Slicer *s, const Stmt *obstacle, const char *note)
{
    return refusal(s->subject->arena, REASON_ADDRESS_NOT_AHEAD, obstacle, note,
                   "not prefetched: it needs work that cannot run an iteration early");
}

static VariableSet new_set(const Slicer *s)
{
    return variable_set_new(s->subject->arena, s->subject->kernel);
}

bool declares_shared(const Subject *subject, const Stmt *stmt)
{
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->declaration == stmt && variable_is_shared(variable))
            return true;
    return false;
}

/* True if statement i declares a name that a later statement uses, among those that `among` marks as `mark`. */
static bool declares_for(const Slicer *s, size_t i, const bool *among, bool mark)
{
    for (size_t j = i + 1; j < s->body.count; j++) {
        if (among[j] != mark)
            continue;
        if (s->body.items[i]->declares_other)
            return true;
        VEC_FOR (variable, s->body.items[j]->mentions)
            if (variable->declaration == s->body.items[i] && !variable_is_shared(variable))
                return true;
    }
    return false;
}

bool breaks_out_of(const Subject *subject, const Stmt *stmt, const Stmt *loop)
{
    STMT_WALK (piece, subject->kernel, stmt)
        if (piece->kind == STMT_BREAK && piece->target == loop)
            return true;
    return false;
}

static Effects test_effects(const Slicer *s)
{
    const Stmt test = {.kind = STMT_IF, .head = s->loop->head, .condition = s->loop->condition};
    return effects_of(s->subject->arena, s->subject->facts, &test);
}

static void close_over_dependences(Slicer *s)
{
    const Effects step = effects_of(s->subject->arena, s->subject->facts, s->loop->step);
    s->live_in = test_effects(s).reads;
    for (bool grew = true; grew;) {
        const VariableSet live = new_set(s);
        variable_set_join(live, s->live_in);
        variable_set_remove(live, step.overwrites);
        variable_set_join(live, step.reads);
        for (size_t i = s->body.count; i-- > 0;) {
            s->is_in[i] |= variable_sets_meet(s->effects[i].writes, live) || declares_for(s, i, s->is_in, true);
            if (!s->is_in[i])
                continue;
            variable_set_remove(live, s->effects[i].overwrites);
            variable_set_join(live, s->effects[i].reads);
        }
        grew = variable_set_join(s->live_in, live);
    }
}

const Reason *early_read_refusal(const Subject *subject, EarlyRead early_read)
{
    return with_hint(refusal(subject->arena, REASON_SOURCE_MAY_BE_WRITTEN, early_read.write->stmt, "through this store",
                             "not prefetched: the loop may write '%s'",
                             name_of(early_read.read->roots.count ? early_read.read->roots.items[0] : NULL)),
                     no_alias_hint(subject, early_read.write->stmt, early_read.read));
}

static const Reason *check_read(const Slicer *s, const Access *read)
{
    const Subject *subject = s->subject;
    STMT_WALK (stmt, subject->kernel, s->loop) {
        VEC_FOR (write, facts_of(subject->facts, stmt)->accesses) {
            if (!write->writes)
                continue;
            if (may_alias_in_shared(read, write))
                return not_ahead(s, read->stmt, "this reads shared memory that the loop writes");
            if (!may_alias_in_global(&subject->aliasing, read, write))
                continue;
            if (!s->wanted.may_read_early || !are_through_two_arguments(subject->arena, read, write))
                return early_read_refusal(subject, (EarlyRead){read, write});
            VEC_PUSH(subject->arena, *s->early_reads, (EarlyRead){read, write});
        }
    }
    return NULL;
}

static const Reason *check_statement(const Slicer *s, const Stmt *stmt, bool may_stage)
{
    if (!stmt)
        return NULL;
    if (!is_contained_but_for_breaks(s->subject->facts, stmt, s->loop) || stmt->is_off ||
        (stmt->is_source && !span_editable(stmt->span)))
        return not_ahead(s, stmt, "this statement cannot be moved");
    STMT_WALK (piece, s->subject->kernel, stmt) {
        VEC_FOR (access, facts_of(s->subject->facts, piece)->accesses) {
            if (access->writes && access->spaces != SPACE_LOCAL && !(may_stage && access_shared_object(access)))
                return not_ahead(s, piece, "this store would run early");
            const Reason *reason = access->reads ? check_read(s, access) : NULL;
            if (reason)
                return reason;
        }
    }
    return NULL;
}

static StmtList marked(const Slicer *s, const bool *marks)
{
    StmtList list = {0};
    for (size_t i = 0; i < s->body.count; i++)
        if (marks[i])
            VEC_PUSH(s->subject->arena, list, s->body.items[i]);
    return list;
}

static bool is_named_in_place(const Slicer *s, const Variable *variable)
{
    for (size_t i = 0; i < s->body.count; i++)
        if (!s->is_moved[i] && VEC_HAS(s->body.items[i]->mentions, variable))
            return true;
    return false;
}

static bool is_needed_in_place(const Slicer *s, size_t i)
{
    const Subject *subject = s->subject;
    if (breaks_out_of(subject, s->body.items[i], s->loop))
        return true;
    const VariableSet live = live_after(subject->arena, subject->facts, s->body.items[i], marked(s, s->is_moved));
    VEC_FOR (variable, subject->kernel->variables) {
        /* Local memory is always called live; who still names it is the better test. */
        const bool is_loop_local = variable->storage == STORAGE_LOCAL && is_declared_within(s->loop->body, variable);
        if (!variable->name || !variable_set_has(s->effects[i].writes, variable) ||
            VEC_HAS(s->wanted.staging_variables, variable))
            continue;
        /* The prefetch will work on a copy, which it takes again when an outer loop comes back. */
        const bool is_copied_again =
            stmt_loop(s->loop) && variable_set_has(s->live_in, variable) && is_named_in_place(s, variable);
        if (is_copied_again || (!is_loop_local && variable_set_has(live, variable)))
            return true;
        for (size_t j = 0; is_loop_local && j < s->body.count; j++)
            if (!s->is_moved[j] && variable_set_has(s->effects[j].reads, variable))
                return true;
    }
    return declares_for(s, i, s->is_moved, false);
}

static const Reason *choose_moved(Slicer *s)
{
    for (size_t i = 0; i < s->body.count; i++)
        s->is_moved[i] = s->is_in[i];
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = s->body.count; i-- > 0;) {
            if (!s->is_moved[i] || !is_needed_in_place(s, i))
                continue;
            if (VEC_HAS(s->wanted.statements, s->body.items[i]))
                return refusal(s->subject->arena, REASON_SIDE_EFFECT, s->body.items[i], "this statement",
                               "not prefetched: the copy also sets a variable that later code reads");
            s->is_moved[i] = false;
            changed = true;
        }
    }
    return NULL;
}

bool is_bound_outside(const Subject *subject, const Stmt *loop, const Variable *variable)
{
    VEC_FOR (stmt, subject->kernel->statements)
        if (stmt->declares_other && !stmt_contains(loop, stmt) && !stmt_contains(stmt, loop) &&
            VEC_HAS(stmt->mentions, variable))
            return true;
    return false;
}

static const Reason *sort_variables(const Slicer *s, Slice *slice)
{
    const Subject *subject = s->subject;
    const VariableSet started = effects_of(subject->arena, subject->facts, s->loop->init).writes;
    const Effects step = effects_of(subject->arena, subject->facts, s->loop->step);
    const Effects test = test_effects(s);
    const VariableSet written = new_set(s), header = test.reads;
    const VariableSet in_header[] = {started, step.writes, step.reads, test.writes};
    for (size_t i = 0; i < COUNT_OF(in_header); i++)
        variable_set_join(header, in_header[i]);
    variable_set_join(written, started);
    variable_set_join(written, step.writes);
    variable_set_join(written, test.writes);
    for (size_t i = 0; i < s->body.count; i++)
        if (s->is_in[i])
            variable_set_join(written, s->effects[i].writes);
    VEC_FOR (variable, subject->kernel->variables) {
        const bool is_inner = is_declared_within(s->loop, variable) &&
                              (variable->declaration != s->loop->init || variable->call != s->loop->call);
        if (!variable_set_has(written, variable) || is_inner || !variable->name ||
            VEC_HAS(s->wanted.staging_variables, variable))
            continue;
        if (variable->storage != STORAGE_REGISTER || variable->call != s->loop->call ||
            is_bound_outside(subject, s->loop, variable))
            return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched: '%s' changes in the loop and is known by other names", variable->name);
        if (!variable->type->copies_bitwise)
            return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched: '%s' changes in the loop, and copying it runs code", variable->name);
        if (!is_named_in_place(s, variable) && !variable_set_has(header, variable))
            continue;
        if (variable_set_has(s->live_in, variable) || variable_set_has(started, variable))
            VEC_PUSH(subject->arena, slice->ahead, variable);
        else
            VEC_PUSH(subject->arena, slice->scratch, variable);
    }
    return NULL;
}

/* In the prefetch the loop's step, or the test of a do loop, follows the body's declarations, in their scope. */
const Stmt *shadows_step(const Subject *subject, const Stmt *loop)
{
    const Span after = loop->loop.kind == LOOP_DO ? loop->loop.condition_span : loop->loop.step_span;
    const Stmt *last = loop->loop.kind == LOOP_DO ? loop : loop->step;
    VEC_FOR (variable, subject->kernel->variables)
        if (after.file && last && variable->name && variable->declaration &&
            variable->declaration->parent == loop->body)
            VEC_FOR (used, last->mentions)
                if (used != variable && used->name && string_equal(used->name, variable->name) &&
                    !is_declared_within(loop->body, used))
                    return variable->declaration;
    /* Constants and types are no variables. */
    VEC_FOR (stmt, loop->body->children) {
        VEC_FOR (name, stmt->other_names)
            if (span_names(after, name))
                return stmt;
        VEC_FOR (variable, subject->kernel->variables)
            if (variable->declaration == stmt && variable->name && span_names(after, variable->name))
                return stmt;
    }
    return NULL;
}

/* `breaks` are the statements of the body that end the prefetch as they end the loop. */
static const Reason *slice_with(const Subject *subject, const Stmt *loop, Wanted wanted, StmtList breaks, Slice *slice)
{
    const size_t count = loop->body->children.count;
    EarlyReads early_reads = {0};
    Slicer s = {.subject = subject,
                .loop = loop,
                .wanted = wanted,
                .early_reads = &early_reads,
                .body = loop->body->children,
                .effects = ARENA_ARRAY(subject->arena, Effects, count),
                .is_in = ARENA_ARRAY(subject->arena, bool, count),
                .is_moved = ARENA_ARRAY(subject->arena, bool, count)};
    for (size_t i = 0; i < count; i++) {
        s.effects[i] = effects_of(subject->arena, subject->facts, s.body.items[i]);
        s.is_in[i] = VEC_HAS(wanted.statements, s.body.items[i]) || VEC_HAS(breaks, s.body.items[i]);
    }
    close_over_dependences(&s);
    const Stmt *header[] = {loop->init, loop->head, loop->step};
    const Reason *reason = shadows_step(subject, loop)
                               ? not_ahead(&s, shadows_step(subject, loop), "this hides a name of the loop's step")
                               : NULL;
    for (size_t i = 0; i < COUNT_OF(header) && !reason; i++)
        reason = check_statement(&s, header[i], false);
    for (size_t i = 0; i < count && !reason; i++)
        if (s.is_in[i])
            reason = check_statement(&s, s.body.items[i], VEC_HAS(wanted.statements, s.body.items[i]));
    reason = reason ? reason : choose_moved(&s);
    *slice = (Slice){.statements = marked(&s, s.is_in),
                     .moved = marked(&s, s.is_moved),
                     .early_reads = early_reads,
                     .has_jumps = facts_of(subject->facts, loop)->has_jumps};
    return reason ? reason : sort_variables(&s, slice);
}

static bool may_trap(const Subject *subject, StmtList statements)
{
    VEC_FOR (root, statements)
        STMT_WALK (stmt, subject->kernel, root)
            if (stmt->kind == STMT_TRAP)
                return true;
    return false;
}

const Reason *match_slice(const Subject *subject, const Stmt *loop, Wanted wanted, Slice *slice)
{
    StmtList breaks = {0}, early = {0};
    VEC_FOR (stmt, loop->body->children)
        if (breaks_out_of(subject, stmt, loop))
            VEC_PUSH(subject->arena, breaks, stmt);
    const Reason *reason = slice_with(subject, loop, wanted, breaks, slice);
    if (!reason || !breaks.count)
        return reason;
    /* Each break that can be decided early still is, since it may be what keeps the addresses valid. */
    const Stmt *late = NULL;
    VEC_FOR (stmt, breaks) {
        if (!slice_with(subject, loop, (Wanted){.may_read_early = wanted.may_read_early}, (StmtList){&stmt, 1, 1},
                        slice))
            VEC_PUSH(subject->arena, early, stmt);
        else if (!late)
            late = stmt;
    }
    if (!late)
        return reason;
    const Reason *other = slice_with(subject, loop, wanted, early, slice);
    if (other || may_trap(subject, slice->statements))
        return other ? other : reason;
    slice->late_break = late;
    return NULL;
}
