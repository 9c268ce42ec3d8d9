#include "matchers/load_slice.h"

#include "analysis/values/effects.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"

/* A backward liveness analysis, which keeps each statement that sets something live. What it keeps only grows. */
typedef struct {
    const Subject *subject;
    const Stmt *loop;
    LoadSlice *slice;
    VariableSet named, written; /* by the kept text */
    StmtList pieces;            /* that it runs */
    const Stmt *obstacle;
    bool has_grown;
} Slicer;

static VariableSet new_set(const Slicer *s)
{
    return variable_set_new(s->subject->arena, s->subject->kernel);
}

static VariableSet copy_of(const Slicer *s, VariableSet set)
{
    const VariableSet copy = new_set(s);
    variable_set_join(copy, set);
    return copy;
}

static Effects effects(const Slicer *s, const Stmt *stmt)
{
    return effects_of(s->subject->arena, s->subject->facts, stmt);
}

static Effects test_effects(const Slicer *s, const Stmt *stmt)
{
    return effects(s, &(Stmt){.kind = STMT_IF, .head = stmt->head, .condition = stmt->condition});
}

static bool holds_load(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (load, s->slice->loads)
        if (stmt && stmt_contains(stmt, load.stmt))
            return true;
    return false;
}

static void add_nested(Arena *arena, const Stmt *stmt, StmtList *list)
{
    if (stmt && stmt->kind == STMT_BLOCK && !stmt->is_source)
        VEC_FOR (child, stmt->children)
            add_nested(arena, child, list);
    else if (stmt)
        VEC_PUSH(arena, *list, stmt);
}

StmtList nested_statements(Arena *arena, const Stmt *stmt)
{
    StmtList list = {0};
    add_nested(arena, stmt->body, &list);
    add_nested(arena, stmt->otherwise, &list);
    VEC_FOR (child, stmt->children)
        add_nested(arena, child, &list);
    return list;
}

const Stmt *final_store(const Stmt *stmt)
{
    const Stmt *last = stmt->kind == STMT_SIMPLE && stmt->children.count ? VEC_LAST(stmt->children) : NULL;
    return last && last->kind == STMT_STORE && last->access.operand && span_editable(last->access.operand->span) ? last
                                                                                                                 : NULL;
}

/* ---- Keeping text ---- */

static void keep(Slicer *s, const Stmt *stmt, Keep how)
{
    s->has_grown |= s->slice->kept[stmt->id] != how;
    s->slice->kept[stmt->id] = how;
    if (!stmt->is_source || !span_editable(stmt->span) || stmt->is_off)
        s->obstacle = stmt;
}

static void keep_effects(Slicer *s, Effects kept, VariableSet live)
{
    variable_set_join(live, kept.reads);
    variable_set_join(s->written, kept.writes);
    s->has_grown |= variable_set_join(s->named, kept.reads);
    s->has_grown |= variable_set_join(s->named, kept.writes);
}

/* A name can be needed without being read, as in sizeof. */
static void keep_names(Slicer *s, const Stmt *stmt, Span span)
{
    VEC_FOR (variable, stmt->mentions) {
        if (!variable->name || variable_set_has(s->named, variable) ||
            !(span_same(span, stmt->span) || variable->is_constexpr || span_names(span, variable->name)))
            continue;
        variable_set_add(s->named, variable);
        s->has_grown = true;
    }
}

static void keep_piece(Slicer *s, const Stmt *piece)
{
    if (piece)
        VEC_ADD_ONCE(s->subject->arena, s->pieces, piece);
}

static void keep_part(Slicer *s, const Stmt *part, VariableSet live)
{
    const Effects own = effects(s, part);
    variable_set_remove(live, own.overwrites);
    keep_effects(s, own, live);
    keep_piece(s, part);
}

static bool declares_named(const Slicer *s, const Stmt *stmt)
{
    VEC_FOR (variable, s->subject->kernel->variables)
        if (variable->declaration == stmt && variable_set_has(s->named, variable))
            return true;
    return false;
}

/* ---- Part of a statement ---- */

static bool is_in_text(const Slicer *s, const Stmt *piece, Spans text)
{
    while (piece->call != s->loop->call)
        piece = piece->call;
    VEC_FOR (span, text)
        if (span_contains(span, piece->span))
            return true;
    return false;
}

/* The variables of the source that a piece sets, where the text that sets them is left out. */
static VariableSet lost_writes(const Slicer *s, const Stmt *root, Spans text)
{
    const VariableSet lost = new_set(s);
    STMT_WALK (piece, s->subject->kernel, root) {
        if ((!piece->variable && piece->kind != STMT_STORE && !piece->opaque) || is_in_text(s, piece, text))
            continue;
        const VariableSet writes = effects(s, piece).writes;
        VEC_FOR (variable, s->subject->kernel->variables)
            if (variable->name && variable_set_has(writes, variable) && !stmt_contains(root, variable->call))
                variable_set_add(lost, variable);
    }
    return lost;
}

/* Keeps only `text` of the statement, whose pieces give `wanted` their values. False if the rest is needed too. */
static bool keep_text(Slicer *s, const Stmt *stmt, Spans text, VariableSet wanted, VariableSet live)
{
    const VariableSet lost = lost_writes(s, stmt, text), reads = copy_of(s, wanted);
    StmtList children = {0};
    for (size_t i = stmt->children.count; i-- > 0;) {
        const Stmt *child = stmt->children.items[i];
        const Effects own = effects(s, child);
        if (!holds_load(s, child) && !is_in_text(s, child, text) && !variable_sets_meet(own.writes, reads))
            continue;
        variable_set_join(reads, own.reads);
        VEC_PUSH(s->subject->arena, children, child);
    }
    if (variable_sets_meet(lost, live) || variable_sets_meet(lost, reads))
        return false;
    Effects kept = {.reads = new_set(s), .writes = new_set(s)};
    VEC_FOR (child, children) {
        variable_set_join(kept.writes, effects(s, child).writes);
        STMT_WALK (piece, s->subject->kernel, child)
            if (piece->call == s->loop->call && piece->kind != STMT_BLOCK &&
                (is_in_text(s, piece, text) || (!piece->span.file && piece->kind != STMT_IF)))
                keep_piece(s, piece);
    }
    variable_set_remove(kept.writes, lost);
    VEC_FOR (variable, s->subject->kernel->variables)
        if (variable_set_has(reads, variable) && (variable->name || !variable_set_has(kept.writes, variable)))
            variable_set_add(kept.reads, variable);
    keep_effects(s, kept, live);
    VEC_FOR (span, text)
        keep_names(s, stmt, span);
    return true;
}

/* False if the load's guard within its statement cannot be written apart from it. */
static bool name_guard(const Slicer *s, const Stmt *stmt, const Stmt *load)
{
    const Facts *facts = s->subject->facts;
    const Scope scope = scope_at(s->subject, stmt);
    const Term *guard = NULL;
    for (const Stmt *around = load->parent; around != stmt; around = around->parent)
        if (around->kind == STMT_IF && around->is_configured)
            return false;
    for (const PathCondition *path = facts_of(facts, load)->path; path != facts_of(facts, stmt)->path;
         path = path->outer) {
        if (!path || !path->origin || path->origin->kind != STMT_IF)
            return false;
        guard = guard ? term_binary(facts->pool, OP_AND, path->condition, guard) : path->condition;
    }
    /* A call that was inlined into the guard may be another in another build. */
    for (unsigned id = stmt->id; guard && id < load->id; id++) {
        const Stmt *piece = s->subject->kernel->statements.items[id];
        if ((piece->kind == STMT_CALL && !stmt_contains(piece, load) &&
             !span_contains(load->object_span, piece->span)) ||
            (piece->kind == STMT_ASSIGN && piece->variable->name && piece->variable->call == stmt->call))
            return false;
    }
    s->slice->guards[load->id] = guard ? name_at(&scope, guard) : NULL;
    return !guard || s->slice->guards[load->id];
}

static bool keep_loads(Slicer *s, const Stmt *stmt, VariableSet live)
{
    Spans text = {0};
    VEC_FOR (load, s->slice->loads) {
        if (!stmt_contains(stmt, load.stmt))
            continue;
        if (!name_guard(s, stmt, load.stmt))
            return false;
        VEC_PUSH(s->subject->arena, text, load.stmt->object_span);
    }
    /* Loads that are set down one after another would take their side effects out of order, or out of a guard. */
    const VariableSet all_writes = lost_writes(s, stmt, (Spans){0});
    variable_set_remove(all_writes, lost_writes(s, stmt, text));
    return text.count && (text.count == 1 || !variable_sets_meet(all_writes, all_writes)) &&
           keep_text(s, stmt, text, new_set(s), live);
}

static bool keep_value(Slicer *s, const Stmt *stmt, VariableSet live)
{
    const Stmt *store = final_store(stmt);
    if (!store)
        return false;
    Span value = store->access.operand->span;
    VEC_FOR (load, s->slice->loads)
        if (stmt_contains(stmt, load.stmt) && !span_contains(value, load.stmt->object_span))
            return false;
    const VariableSet wanted = effects(s, &(Stmt){.kind = STMT_IF, .condition = store->value}).reads;
    return keep_text(s, stmt, (Spans){&value, 1, 1}, wanted, live);
}

/* ---- Statements ---- */

static bool slice_statement(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept);

static bool slice_leaf(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept)
{
    const Keep before = s->slice->kept[stmt->id];
    const bool declares = declares_named(s, stmt) || (stmt->declares_other && precedes_kept);
    if (!before && !declares && !holds_load(s, stmt) && !variable_sets_meet(effects(s, stmt).writes, live))
        return false;
    const bool may_cut = !declares && stmt->kind == STMT_SIMPLE && holds_load(s, stmt);
    if (may_cut && before <= KEEP_LOADS && keep_loads(s, stmt, live)) {
        keep(s, stmt, KEEP_LOADS);
    } else if (may_cut && before <= KEEP_VALUE && keep_value(s, stmt, live)) {
        keep(s, stmt, KEEP_VALUE);
    } else {
        keep(s, stmt, KEEP_WHOLE);
        keep_part(s, stmt, live);
        keep_names(s, stmt, stmt->span);
    }
    return true;
}

static bool slice_list(Slicer *s, const Stmt *part, VariableSet live)
{
    StmtList list = {0};
    if (part && part->kind == STMT_BLOCK)
        list = nested_statements(s->subject->arena, part);
    else
        add_nested(s->subject->arena, part, &list);
    bool is_kept = false;
    for (size_t i = list.count; i-- > 0;)
        is_kept |= slice_statement(s, list.items[i], live, is_kept);
    return is_kept;
}

static bool slice_part(Slicer *s, const Stmt *part, VariableSet live)
{
    return part && part->is_source ? slice_statement(s, part, live, false) : slice_list(s, part, live);
}

static void keep_test(Slicer *s, const Stmt *stmt, VariableSet live)
{
    keep_effects(s, test_effects(s, stmt), live);
    keep_piece(s, stmt->head);
}

static void keep_header_names(Slicer *s, const Stmt *stmt)
{
    keep_names(s, stmt, (Span){stmt->span.file, stmt->span.begin, stmt->body->span.begin, true});
    if (stmt->kind == STMT_LOOP && stmt->loop.kind == LOOP_DO)
        keep_names(s, stmt, stmt->loop.condition_span);
}

static bool slice_if(Slicer *s, const Stmt *stmt, VariableSet live)
{
    const VariableSet other = copy_of(s, live);
    const bool keeps_body = slice_part(s, stmt->body, live), keeps_other = slice_part(s, stmt->otherwise, other);
    variable_set_join(live, other);
    if (!keeps_body && !keeps_other && !holds_load(s, stmt->head) &&
        !variable_sets_meet(test_effects(s, stmt).writes, live))
        return false;
    keep_test(s, stmt, live);
    return true;
}

/* `live` comes in as what the code after the loop needs, and leaves as what its first test does. */
static void slice_iterations(Slicer *s, const Stmt *loop, VariableSet live)
{
    keep_test(s, loop, live);
    for (bool grew = true; grew;) {
        const VariableSet inner = copy_of(s, live);
        keep_part(s, loop->step, inner);
        slice_part(s, loop->body, inner);
        grew = variable_set_join(live, inner);
    }
}

static bool slice_loop(Slicer *s, const Stmt *loop, VariableSet live)
{
    if (!s->slice->kept[loop->id] && !holds_load(s, loop) && !variable_sets_meet(effects(s, loop).writes, live))
        return false;
    slice_iterations(s, loop, live);
    keep_part(s, loop->init, live);
    return true;
}

/* True if any of the statements in it can be left out of its text. */
static bool can_prune(const Slicer *s, const Stmt *stmt)
{
    const bool is_loop = stmt->kind == STMT_LOOP && stmt->loop.kind != LOOP_RANGE && stmt->loop.kind != LOOP_DO &&
                         !facts_of(s->subject->facts, stmt)->has_jumps;
    if ((!is_loop && stmt->kind != STMT_IF && stmt->kind != STMT_BLOCK) || stmt->is_configured || !stmt->is_source)
        return false;
    const StmtList nested = nested_statements(s->subject->arena, stmt);
    VEC_FOR (inner, nested)
        if (!lines_can_surround(inner))
            return false;
    return stmt->kind == STMT_BLOCK || stmt->body->span.file;
}

static bool slice_statement(Slicer *s, const Stmt *stmt, VariableSet live, bool precedes_kept)
{
    if (stmt != s->loop->body && !can_prune(s, stmt))
        return slice_leaf(s, stmt, live, precedes_kept);
    const bool is_kept = stmt->kind == STMT_IF     ? slice_if(s, stmt, live)
                         : stmt->kind == STMT_LOOP ? slice_loop(s, stmt, live)
                                                   : slice_list(s, stmt, live);
    if (is_kept)
        keep(s, stmt, KEEP_HEADER);
    if (is_kept && stmt->kind != STMT_BLOCK)
        keep_header_names(s, stmt);
    return is_kept;
}

/* ---- Whether it may run early ---- */

static const Reason *not_ahead(const Slicer *s, const Stmt *obstacle, const char *note)
{
    return refusal(s->subject->arena, REASON_ADDRESS_NOT_AHEAD, obstacle, note,
                   "not prefetched into registers: it needs work that cannot run an iteration early");
}

static const Reason *check_pieces(Slicer *s)
{
    VEC_FOR (root, s->pieces) {
        if (!is_contained_but_for_breaks(s->subject->facts, root, s->loop))
            return not_ahead(s, root, "this cannot be repeated");
        STMT_WALK (piece, s->subject->kernel, root) {
            VEC_FOR (access, facts_of(s->subject->facts, piece)->accesses) {
                if (access->spaces & SPACE_SHARED || (access->writes && access->spaces != SPACE_LOCAL))
                    return not_ahead(s, piece, access->writes ? "this store would run twice" : "this reads a tile");
                if (access->spaces & SPACE_GLOBAL)
                    VEC_ADD_ONCE(s->subject->arena, s->slice->reads, piece);
            }
        }
    }
    /* What a call reads of the object that it is handed is read early too. */
    VEC_FOR (load, s->slice->loads)
        STMT_WALK (piece, s->subject->kernel,
                   load.stmt->kind == STMT_LOAD ? load.stmt : load.stmt->parent->parent->body)
            VEC_FOR (access, facts_of(s->subject->facts, piece)->accesses)
                if (access->spaces & SPACE_GLOBAL)
                    VEC_ADD_ONCE(s->subject->arena, s->slice->reads, piece);
    return s->obstacle ? not_ahead(s, s->obstacle, "this statement cannot be repeated") : NULL;
}

/* The first iteration's loads move to before the loop, and so above any barrier that leads its body. */
static bool passes_barrier(const Slicer *s, const Stmt *read)
{
    const unsigned last = stmt_contains(s->loop->body, read) ? child_holding(s->loop->body, read)->last_id
                          : stmt_contains(s->loop->step, read) || s->loop->loop.kind == LOOP_DO ? s->loop->last_id
                                                                                                : 0;
    STMT_WALK (stmt, s->subject->kernel, s->loop)
        if (stmt->id <= last && (stmt->kind == STMT_BARRIER || (stmt->opaque && !stmt->opaque->only_computes)))
            return true;
    return false;
}

static const Reason *check_read(const Slicer *s, const Access *read, TileLoop *match)
{
    const Subject *subject = s->subject;
    const Stmt *outermost = s->loop;
    while (stmt_loop(outermost))
        outermost = stmt_loop(outermost);
    const bool is_passing = passes_barrier(s, read->stmt);
    for (unsigned id = is_passing ? 0 : s->loop->id; id <= (is_passing ? outermost : s->loop)->last_id; id++) {
        const Stmt *stmt = subject->kernel->statements.items[id];
        const bool fences = stmt->kind == STMT_BARRIER && stmt->sync.scope >= BARRIER_GRID;
        if (fences)
            return not_ahead(s, stmt, "the source may be published through this");
        VEC_FOR (write, facts_of(subject->facts, stmt)->accesses) {
            if (access_may_learn(write) && write->spaces & SPACE_GLOBAL)
                return not_ahead(s, stmt, "the source may be published through this");
            if (!write->writes || !may_alias_in_global(&subject->aliasing, read, write))
                continue;
            if (!match->may_read_early || !are_through_two_parameters(read, write))
                return early_read_refusal(subject, (EarlyRead){read, write});
            VEC_PUSH(subject->arena, match->slice.early_reads, (EarlyRead){read, write});
        }
    }
    return NULL;
}

/* The loop goes on setting its own variables, so the copy needs its own of each that it sets. */
static const Reason *sort_variables(const Slicer *s, VariableSet live_in, Slice *slice)
{
    const Subject *subject = s->subject;
    VEC_FOR (variable, subject->kernel->variables) {
        if (variable_set_has(s->named, variable) && variable_is_shared(variable))
            return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                           "not prefetched into registers: its address or guard names '%s'", name_of(variable));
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

const Reason *match_load_slice(const Subject *subject, TileLoop *match, LoadSlice *slice)
{
    const Stmt *loop = match->loop;
    slice->kept = ARENA_ARRAY(subject->arena, Keep, subject->kernel->statements.count);
    slice->guards = ARENA_ARRAY(subject->arena, const Term *, subject->kernel->statements.count);
    Slicer s = {.subject = subject, .loop = loop, .slice = slice, .has_grown = true};
    s.named = new_set(&s);
    s.written = new_set(&s);
    if (facts_of(subject->facts, loop)->has_jumps)
        return refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                       "not prefetched into registers: an iteration may end early");
    if (shadows_step(subject, loop))
        return not_ahead(&s, shadows_step(subject, loop), "this hides a name of the loop's step");
    const VariableSet live = new_set(&s);
    while (s.has_grown) {
        s.has_grown = false;
        s.pieces.count = 0;
        slice_iterations(&s, loop, live);
        keep_header_names(&s, loop);
    }
    keep_part(&s, loop->init, new_set(&s));
    variable_set_join(live, effects(&s, loop->init).writes);
    VEC_FOR (stmt, loop->body->children) {
        if (slice->kept[stmt->id])
            VEC_PUSH(subject->arena, match->slice.statements, stmt);
        else if (!stmt->is_source && (holds_load(&s, stmt) || variable_sets_meet(effects(&s, stmt).writes, s.named)))
            s.obstacle = stmt;
    }
    const Reason *reason = check_pieces(&s);
    VEC_FOR (stmt, slice->reads)
        VEC_FOR (read, facts_of(subject->facts, stmt)->accesses)
            reason = reason ? reason : check_read(&s, read, match);
    return reason ? reason : sort_variables(&s, live, &match->slice);
}
