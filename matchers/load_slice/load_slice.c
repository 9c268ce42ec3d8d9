#include "matchers/load_slice/load_slice.h"

#include "analysis/values/scope.h"
#include "matchers/load_slice/early_reads.h"
#include "matchers/load_slice/slicer.h"

static const Reason *not_ahead(const Slicer *s, const Stmt *obstacle, const char *note)
{
    return refusal(s->subject->arena, REASON_ADDRESS_NOT_AHEAD, obstacle, note,
                   "not prefetched into registers: it needs work that cannot run an iteration early");
}

static const Reason *check_accesses(const Slicer *s, const Stmt *root, TileLoop *match)
{
    STMT_WALK (piece, s->subject->kernel, root) {
        VEC_FOR (access, facts_of(s->subject->facts, piece)->accesses) {
            if (access->writes && access->spaces != SPACE_LOCAL)
                return not_ahead(s, piece, "this store would run twice");
            const Reason *reason = access->reads ? check_early_read(s->subject, access, match) : NULL;
            if (reason)
                return reason;
            VEC_FOR (object, access->roots)
                if (variable_is_shared(object))
                    VEC_ADD_ONCE(s->subject->arena, s->slice->shared, object);
        }
    }
    return NULL;
}

static const Reason *check_pieces(const Slicer *s, TileLoop *match)
{
    const Reason *reason = s->obstacle ? not_ahead(s, s->obstacle, "this statement cannot be repeated") : NULL;
    VEC_FOR (root, s->pieces) {
        if (!reason && !is_contained_but_for_jumps(s->subject->facts, root, s->loop))
            reason = not_ahead(s, root, "this cannot be repeated");
        reason = reason ? reason : check_accesses(s, root, match);
    }
    /* What a call reads of the object that it is handed is read early too. */
    VEC_FOR (load, s->slice->loads)
        if (!reason)
            reason =
                check_accesses(s, load.stmt->kind == STMT_LOAD ? load.stmt : load.stmt->parent->parent->body, match);
    return reason;
}

static const Reason *gather_names(const Slicer *s)
{
    VEC_FOR (variable, s->subject->kernel->variables) {
        if (!variable_set_has(s->named, variable))
            continue;
        /* An `extern __shared__` array may be declared again in each of several loops. */
        const bool is_out_of_scope =
            VEC_HAS(s->loop->mentions, variable) && !variable_is_visible(s->subject->facts, variable, s->loop);
        if (variable_is_shared(variable) && (is_out_of_scope || stmt_contains(s->loop, variable->declaration)))
            return refusal(s->subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched into registers: '%s' is declared in the loop", name_of(variable));
        VEC_PUSH(s->subject->arena, s->slice->named, variable);
    }
    return NULL;
}

/* The loop goes on setting its own variables, so the copy needs its own of each that it sets. */
static const Reason *sort_variables(const Slicer *s, VariableSet live_in, Slice *slice)
{
    const Subject *subject = s->subject;
    VEC_FOR (variable, subject->kernel->variables) {
        const bool is_inner = is_declared_within(s->loop, variable) &&
                              (variable->declaration != s->loop->init || variable->call != s->loop->call);
        if (!variable_set_has(s->written, variable) || is_inner || !variable->name)
            continue;
        if (variable->storage != STORAGE_REGISTER || variable->call != s->loop->call ||
            !variable->type->copies_bitwise || is_bound_outside(subject, s->loop, variable))
            return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched into registers: '%s' changes in the loop, and cannot be copied",
                           variable->name);
        if (variable_set_has(live_in, variable))
            VEC_PUSH(subject->arena, slice->ahead, variable);
        else
            VEC_PUSH(subject->arena, slice->scratch, variable);
    }
    return NULL;
}

static void slice_to_fixpoint(Slicer *s, VariableSet live)
{
    while (s->has_grown) {
        s->has_grown = false;
        s->pieces.count = 0;
        slice_iterations(s, s->loop, live);
        keep_header_names(s, s->loop);
    }
    keep_part(s, s->loop->init, slicer_set(s));
    variable_set_join(live, slicer_effects(s, s->loop->init).writes);
}

static const Reason *slice_without(const Subject *subject, StmtList ignored, TileLoop *match, LoadSlice *slice)
{
    const Stmt *loop = match->loop;
    const size_t count = subject->kernel->statements.count;
    *slice = (LoadSlice){.loads = slice->loads,
                         .kept = ARENA_ARRAY(subject->arena, Keep, count),
                         .guards = ARENA_ARRAY(subject->arena, const Term *, count)};
    Slicer s = {subject, match, loop, slice, ignored, .has_grown = true};
    s.after = ARENA_ARRAY(subject->arena, VariableSet, count);
    s.at_step = ARENA_ARRAY(subject->arena, VariableSet, count);
    s.named = slicer_set(&s);
    s.written = slicer_set(&s);
    if (shadows_step(subject, loop))
        return not_ahead(&s, shadows_step(subject, loop), "this hides a name of the loop's step");
    const VariableSet live = slicer_set(&s);
    slice_to_fixpoint(&s, live);
    match->slice = (Slice){.has_jumps = s.has_jumps, .skips = s.skips};
    const StmtList body = nested_statements(subject->arena, loop->body->kind == STMT_BLOCK ? loop->body : loop);
    VEC_FOR (stmt, body)
        if (slice->kept[stmt->id])
            VEC_PUSH(subject->arena, match->slice.statements, stmt);
    STMT_WALK (inner, subject->kernel, loop->body)
        if (inner->kind == STMT_LOOP && slice->kept[inner->id] == KEEP_HEADER && !VEC_HAS(s.whole_loops, inner))
            VEC_PUSH(subject->arena, slice->cut_short, inner);
    const Reason *reason = check_pieces(&s, match);
    reason = reason ? reason : gather_names(&s);
    return reason ? reason : sort_variables(&s, live, &match->slice);
}

/* The breaks and returns that end the loop, but for one. */
static StmtList exits_except(const Subject *subject, const Stmt *loop, const Stmt *kept)
{
    StmtList exits = {0};
    STMT_WALK (piece, subject->kernel, loop->body)
        if (piece != kept && piece->kind != STMT_CONTINUE && is_jump_out_of(loop->body, piece))
            VEC_PUSH(subject->arena, exits, piece);
    return exits;
}

const Reason *match_load_slice(const Subject *subject, TileLoop *match, LoadSlice *slice)
{
    const Reason *reason = slice_without(subject, (StmtList){0}, match, slice);
    const StmtList exits = exits_except(subject, match->loop, NULL);
    if (!reason || !exits.count)
        return reason;
    /* Each exit that can be decided early still is, since it may be what keeps the addresses valid. */
    StmtList late = {0};
    VEC_FOR (exit, exits)
        if (slice_without(subject, exits_except(subject, match->loop, exit), match, slice))
            VEC_PUSH(subject->arena, late, exit);
    const Reason *other = slice_without(subject, late, match, slice);
    if (other || match->may_overrun || !late.count)
        return other;
    return refusal(subject->arena, REASON_BREAK_NOT_AHEAD, late.items[0], "this exit",
                   "not prefetched: it would read a tile that the loop may never come to");
}
