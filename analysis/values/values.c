#include "analysis/values/values.h"

#include "analysis/values/fields.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LOOP_DEPTH = 62 };

/* One point of the walk. `values` is NULL where no thread arrives. */
typedef struct {
    /* By variable id, NULL before the first assignment. Then those of Walk.fields, NULL where they are not known. */
    const Term **values;
    const PathCondition *path;
} State;

/* A loop, region or call that the walk is inside, with the states that jumped to its end. */
typedef struct Frame {
    const Stmt *stmt;
    const PathCondition *entry;
    State left, continued;
    Terms exits; /* the conditions of the jumps that leave it */
    bool is_jumped_past;
    struct Frame *outer;
} Frame;

typedef struct {
    Facts *facts;
    TermPool *pool;
    Handed *handed;
    Fields fields;
    size_t variable_count, value_count;
    Frame *frame;
    unsigned depth;
    bool too_deep;
    /* A fence or a split barrier has come since the last block barrier. Threads may now take turns, so two that load
     * one address can find different values there with no race. */
    bool takes_turns;
} Walk;

static void walk(Walk *w, const Stmt *stmt, State *state);

static LoopSet open_loops(const Walk *w)
{
    return ((LoopSet)1 << w->depth) - 1;
}

static const Term *unknown(Walk *w, const Type *type, const Stmt *stmt)
{
    return term_new(w->pool,
                    (Term){.kind = TERM_UNKNOWN, .type = type, .stmt = stmt, .varies = true, .loops = open_loops(w)});
}

static Term *summary(Walk *w, const Type *type, const Stmt *stmt, Terms inputs)
{
    inputs.capacity = inputs.count; /* the caller's vector keeps its spare room to itself */
    return term_new(
        w->pool,
        (Term){.kind = TERM_SUMMARY, .type = type, .stmt = stmt, .inputs = inputs, .visible_loops = open_loops(w)});
}

/* ---- States ---- */

static State state_copy(const Walk *w, const State *state)
{
    State copy = {.path = state->path};
    if (state->values) {
        copy.values = (const Term **)malloc((w->value_count + 1) * sizeof(const Term *));
        if (!copy.values)
            abort();
        memcpy((void *)copy.values, (const void *)state->values, w->value_count * sizeof(const Term *));
    }
    return copy;
}

static void state_drop(State *state)
{
    free((void *)state->values);
    state->values = NULL;
}

static unsigned path_length(const PathCondition *path)
{
    return path ? path->length : 0;
}

static const PathCondition *path_and(Walk *w, const PathCondition *outer, const Term *condition, const Stmt *origin)
{
    PathCondition *path = ARENA_NEW(w->pool->arena, PathCondition);
    *path = (PathCondition){condition, origin, outer, path_length(outer) + 1};
    return path;
}

static const PathCondition *path_common(const PathCondition *a, const PathCondition *b)
{
    while (a != b) {
        if (path_length(a) > path_length(b))
            a = a->outer;
        else
            b = b->outer;
    }
    return a;
}

/* The conditions of `reach` that `base` lacks, as one. */
static const Term *path_beyond(Walk *w, const PathCondition *path, const PathCondition *base)
{
    const Term *all = NULL;
    for (base = path_common(path, base); path != base; path = path->outer)
        all = all ? term_binary(w->pool, OP_AND, path->condition, all) : path->condition;
    return all ? all : term_integer(w->pool, &condition_type, 1);
}

static const Term *choose(Walk *w, const Term *condition, const Term *chosen, const Term *other)
{
    if (!chosen || !other || chosen == other)
        return chosen ? chosen : other;
    if (chosen->type->kind == TYPE_BOOL && term_is_literal(other, 0))
        return term_binary(w->pool, OP_AND, condition, chosen);
    if (chosen->type->kind == TYPE_BOOL && term_is_literal(chosen, 1))
        return term_binary(w->pool, OP_OR, condition, other);
    return term_new(w->pool,
                    (Term){.kind = TERM_SELECT, .type = chosen->type, .a = condition, .b = chosen, .c = other});
}

/* Joins two states that no thread is in at once, and consumes `other`. */
static void state_join(Walk *w, State *state, State *other)
{
    if (!other->values)
        return;
    if (!state->values) {
        *state = *other;
        other->values = NULL;
        return;
    }
    const Term *mine = path_beyond(w, state->path, other->path);
    const Term *theirs = path_beyond(w, other->path, state->path);
    for (size_t i = 0; i < w->value_count; i++) {
        const bool is_lost = i >= w->variable_count && (!state->values[i] || !other->values[i]);
        state->values[i] = is_lost ? NULL : choose(w, mine, state->values[i], other->values[i]);
    }
    const PathCondition *common = path_common(state->path, other->path);
    const bool complementary = term_equal(term_not(w->pool, mine), theirs);
    state->path = complementary ? common : path_and(w, common, term_binary(w->pool, OP_OR, mine, theirs), NULL);
    state_drop(other);
}

/* ---- Expressions ---- */

static bool has_known_value(const Walk *w, const Variable *variable)
{
    return variable->storage == STORAGE_REGISTER || VEC_HAS(w->facts->fixed, variable);
}

static const Term *read_variable(Walk *w, const Variable *variable, const Stmt *stmt, const State *state)
{
    if (!has_known_value(w, variable))
        return unknown(w, variable->type, stmt);
    const Term *value = state->values[variable->id];
    if (!value)
        value = term_new(w->pool, (Term){.kind = TERM_UNDEFINED, .type = variable->type, .varies = true});
    if (!variable->name)
        return value;
    return term_new(w->pool, (Term){.kind = TERM_NAMED,
                                    .type = variable->type,
                                    .a = value,
                                    .variable = variable,
                                    .stmt = stmt,
                                    .constants = variable->constants});
}

/* Looks through the insertions that built a record. NULL if they do not decide the field. */
static const Term *inserted_field(const Term *record, int64_t offset, const Type *type)
{
    for (record = term_strip(record); record->kind == TERM_INSERT; record = term_strip(record->a)) {
        const int64_t begin = record->value, end = begin + record->b->type->size;
        if (begin == offset && record->b->type == type)
            return record->b;
        if (begin <= offset && offset + type->size <= end)
            return inserted_field(record->b, offset - begin, type);
        if (begin < offset + type->size && offset < end)
            break;
    }
    return NULL;
}

/* A helper that gets a record by value can name its fields, but not what its caller made them of. */
static const Term *named_field(Walk *w, const Term *extract, const Term *field)
{
    const Term *record = extract->a;
    bool is_worth_naming = record->kind == TERM_NAMED && record->variable->call && !record->variable->declaration &&
                           !record->type->has_private_part && extract->text && *extract->text &&
                           (field->type->kind == TYPE_POINTER || field->type->kind == TYPE_INTEGER) &&
                           term_strip(field)->kind != TERM_LOAD && !field->has_unknown_root;
    VEC_FOR (root, field->roots)
        is_worth_naming &= !variable_is_shared(root);
    if (!is_worth_naming)
        return field;
    return term_new(w->pool, (Term){.kind = TERM_NAMED,
                                    .type = field->type,
                                    .a = field,
                                    .variable = record->variable,
                                    .text = extract->text,
                                    .stmt = record->stmt,
                                    .constants = extract->constants});
}

static const Term *evaluate(Walk *w, const Expr *expr, const Stmt *stmt, const State *state)
{
    static const TermKind kinds[] = {
        [EXPR_INTEGER] = TERM_INTEGER, [EXPR_LITERAL] = TERM_LITERAL, [EXPR_BUILTIN] = TERM_BUILTIN,
        [EXPR_UNARY] = TERM_UNARY,     [EXPR_BINARY] = TERM_BINARY,   [EXPR_SELECT] = TERM_SELECT,
        [EXPR_CAST] = TERM_CAST,       [EXPR_ADDRESS] = TERM_ADDRESS, [EXPR_DECAY] = TERM_DECAY,
        [EXPR_INDEX] = TERM_INDEX,     [EXPR_MEMBER] = TERM_MEMBER,   [EXPR_EXTRACT] = TERM_EXTRACT,
        [EXPR_INSERT] = TERM_INSERT,   [EXPR_PURE] = TERM_PURE,       [EXPR_UNDEFINED] = TERM_UNDEFINED,
    };
    if (!expr)
        return NULL;
    if (expr->kind == EXPR_VARIABLE)
        return read_variable(w, expr->variable, stmt, state);
    if (expr->kind == EXPR_UNKNOWN)
        return unknown(w, expr->type, stmt);
    Term term = {.kind = kinds[expr->kind],
                 .type = expr->type,
                 .op = expr->op,
                 .builtin = expr->builtin,
                 .value = expr->value,
                 .text = expr->text,
                 .call = expr->call,
                 .is_implicit = expr->is_implicit,
                 .keeps_bits = expr->keeps_bits,
                 .variable = expr->variable,
                 .constants = expr->constants};
    term.a = evaluate(w, expr->a, stmt, state);
    term.b = evaluate(w, expr->b, stmt, state);
    term.c = evaluate(w, expr->c, stmt, state);
    term.varies = expr->kind == EXPR_BUILTIN && expr->builtin <= BUILTIN_THREAD_Z;
    if (expr->kind == EXPR_ADDRESS) {
        term.constants |= expr->variable->constants;
        term.varies = expr->variable->storage == STORAGE_LOCAL && !has_known_value(w, expr->variable);
    }
    const Term *field = expr->kind == EXPR_EXTRACT ? inserted_field(term.a, term.value, term.type) : NULL;
    const size_t followed = field_index(w->fields, expr);
    if (!field && followed < w->fields.count)
        field = state->values[w->variable_count + followed];
    return field ? named_field(w, &term, field) : term_new(w->pool, term);
}

static void assign_fields(Walk *w, const Variable *variable, const Term *record, const Stmt *stmt, State *state)
{
    for (size_t i = 0; i < w->fields.count; i++) {
        const Field *field = &w->fields.items[i];
        if (field->variable != variable || !field_is_changed(field, stmt))
            continue;
        /* A record that has grown too large is a summary of what it would have been. */
        const Term *built = record->kind == TERM_SUMMARY && !record->stmt ? record->inputs.items[0] : record;
        state->values[w->variable_count + i] =
            record->kind == TERM_UNDEFINED
                ? term_new(w->pool, (Term){.kind = TERM_UNDEFINED, .type = field->type, .varies = true})
                : inserted_field(built, field->offset, field->type);
    }
}

static void assign(Walk *w, const Variable *variable, const Term *value, const Stmt *stmt, State *state)
{
    if (!variable)
        return;
    if (variable->type->kind == TYPE_RECORD)
        assign_fields(w, variable, value, stmt, state);
    if (has_known_value(w, variable))
        state->values[variable->id] = value;
    else
        VEC_PUSH(w->pool->arena, w->handed[stmt->id].escapes, value);
}

/* ---- Jumps ---- */

static void frame_open(Walk *w, Frame *frame, const Stmt *stmt, const State *state)
{
    *frame = (Frame){.stmt = stmt, .entry = state->path, .outer = w->frame};
    w->frame = frame;
}

/* A value of the iteration that a jump leaves. All that stays known is what it may point into. */
static const Term *left_behind(Walk *w, const Term *value, const Stmt *target)
{
    Terms inputs = {0};
    VEC_PUSH(w->pool->arena, inputs, value);
    VEC_PUSH(w->pool->arena, inputs, unknown(w, &condition_type, target));
    return summary(w, value->type, target, inputs);
}

/* Takes the threads in `state` to the end of `target`, or out of the kernel. */
static void jump(Walk *w, StmtKind kind, const Stmt *target, State *state)
{
    Frame *frame = w->frame;
    bool leaves_a_loop = false;
    for (; frame; frame = frame->outer) {
        w->facts->statements[frame->stmt->id].has_jumps = true;
        if (frame->stmt == target && kind == STMT_CONTINUE)
            break;
        const Term *condition = path_beyond(w, state->path, frame->entry);
        VEC_PUSH(w->pool->arena, frame->exits, condition);
        if (frame->stmt == target)
            break;
        frame->is_jumped_past = true;
        leaves_a_loop |= frame->stmt->kind == STMT_LOOP;
    }
    if (!frame) {
        state_drop(state);
        return;
    }
    if (leaves_a_loop) {
        /* Outside the loop nothing may speak of its iterations. */
        const unsigned depth = w->depth;
        for (const Frame *inner = w->frame; inner != frame; inner = inner->outer)
            w->depth -= inner->stmt->kind == STMT_LOOP;
        Terms inputs = frame->exits;
        if (kind == STMT_CONTINUE)
            inputs = w->frame->exits;
        state->path = path_and(w, frame->entry, summary(w, &condition_type, target, inputs), NULL);
        for (size_t i = 0; i < w->value_count; i++)
            if (state->values[i] && state->values[i]->loops & ~open_loops(w))
                state->values[i] = left_behind(w, state->values[i], target);
        w->depth = depth;
    }
    state_join(w, kind == STMT_CONTINUE ? &frame->continued : &frame->left, state);
}

/* A call or a region: every thread that does not jump past it comes out at its end. */
static void walk_scope(Walk *w, const Stmt *stmt, State *state)
{
    Frame frame;
    walk(w, stmt->head, state);
    frame_open(w, &frame, stmt, state);
    walk(w, stmt->body, state);
    w->frame = frame.outer;
    state_join(w, &frame.left, state);
    *state = frame.left;
    if (!frame.is_jumped_past)
        state->path = frame.entry;
}

static void walk_if(Walk *w, const Stmt *stmt, State *state)
{
    walk(w, stmt->head, state);
    if (!state->values)
        return;
    if (stmt->is_settled || (stmt->is_configured && w->facts->is_as_built)) {
        w->facts->statements[stmt->id].condition = term_integer(w->pool, &condition_type, 1);
        walk(w, stmt->body, state);
        return;
    }
    const Term *condition = evaluate(w, stmt->condition, stmt, state);
    w->facts->statements[stmt->id].condition = condition;
    State other = state_copy(w, state);
    state->path = path_and(w, state->path, condition, stmt);
    other.path = path_and(w, other.path, term_not(w->pool, condition), stmt);
    walk(w, stmt->body, state);
    walk(w, stmt->otherwise, &other);
    state_join(w, state, &other);
}

/* ---- Loops ---- */

typedef VEC(Term *) Placeholders;

static void carry(Walk *w, const Stmt *loop, const Variable *variable, State *state, Placeholders *carried)
{
    const Term *first = variable ? state->values[variable->id] : NULL;
    if (!first || (first->kind == TERM_CARRIED && first->stmt == loop))
        return;
    VEC_FOR (restored, w->facts->restored)
        if (restored->stmt == loop && restored->variable == variable)
            return;
    Term *term = term_new(w->pool, (Term){.kind = TERM_CARRIED,
                                          .type = variable->type,
                                          .a = first,
                                          .variable = variable,
                                          .stmt = loop,
                                          .visible_loops = open_loops(w),
                                          .loops = w->facts->statements[loop->id].loop});
    state->values[variable->id] = term;
    VEC_PUSH(w->pool->arena, *carried, term);
}

static Placeholders carry_assigned(Walk *w, const Stmt *loop, State *state)
{
    Placeholders carried = {0};
    STMT_WALK (stmt, w->facts->kernel, loop) {
        if (stmt_contains(loop->init, stmt))
            continue;
        carry(w, loop, stmt->variable, state, &carried);
        for (size_t i = 0; i < w->fields.count; i++)
            if (field_is_changed(&w->fields.items[i], stmt))
                state->values[w->variable_count + i] = NULL;
        if (stmt->opaque)
            VEC_FOR (variable, stmt->opaque->clobbers)
                carry(w, loop, variable, state, &carried);
    }
    return carried;
}

/* Returns the state of the threads that fail the test. */
static State walk_test(Walk *w, Frame *frame, State *state)
{
    const Stmt *loop = frame->stmt;
    walk(w, loop->head, state);
    if (!state->values || !loop->condition)
        return (State){0};
    const Term *condition = evaluate(w, loop->condition, loop, state);
    w->facts->statements[loop->id].condition = condition;
    VEC_PUSH(w->pool->arena, frame->exits, condition);
    State finished = state_copy(w, state);
    finished.path = path_and(w, state->path, term_not(w->pool, condition), loop);
    state->path = path_and(w, state->path, condition, loop);
    return finished;
}

/* After the loop, what it assigned is some function of its last values and of why it ended. */
static void leave_loop(Walk *w, Frame *frame, const State *before, State *state)
{
    *state = frame->left;
    if (!state->values)
        return;
    for (size_t i = 0; i < w->value_count; i++) {
        const Term *value = state->values[i];
        if (!value || value == before->values[i])
            continue;
        Terms inputs = frame->exits;
        inputs.capacity = inputs.count;
        VEC_PUSH(w->pool->arena, inputs, value);
        state->values[i] = summary(w, value->type, frame->stmt, inputs);
    }
    state->path = frame->entry;
    if (frame->is_jumped_past)
        state->path = path_and(w, frame->entry, summary(w, &condition_type, frame->stmt, frame->exits), NULL);
}

static const Term *count_iterations(Walk *w, const Stmt *loop)
{
    Term *iteration = term_new(w->pool, (Term){.kind = TERM_CARRIED,
                                               .type = &type_int,
                                               .a = term_integer(w->pool, &type_int, 0),
                                               .stmt = loop,
                                               .visible_loops = open_loops(w),
                                               .loops = w->facts->statements[loop->id].loop});
    iteration->next = term_binary(w->pool, OP_ADD, iteration, term_integer(w->pool, &type_int, 1));
    return iteration;
}

static bool may_end_early(const Walk *w, const Stmt *loop)
{
    STMT_WALK (stmt, w->facts->kernel, loop) {
        const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_RETURN || stmt->kind == STMT_CONTINUE;
        const bool stays = stmt_contains(loop, stmt->target) && (stmt->target != loop || stmt->kind == STMT_CONTINUE);
        const bool is_left_out = w->facts->is_as_built && stmt->parent->is_configured && stmt != stmt->parent->body;
        const bool ends_in_call =
            stmt->opaque && stmt->opaque->only_computes && stmt->call && stmt_contains(loop, stmt->call);
        if ((jumps && !stays) || (stmt->opaque && stmt->opaque->may_jump && !is_left_out && !ends_in_call))
            return true;
    }
    return loop->loop.kind == LOOP_DO;
}

static void walk_loop(Walk *w, const Stmt *loop, State *state)
{
    walk(w, loop->init, state);
    w->too_deep |= w->depth == MAX_LOOP_DEPTH;
    if (!state->values || w->too_deep)
        return;
    StmtFacts *facts = &w->facts->statements[loop->id];
    State before = state_copy(w, state);
    Frame frame;
    frame_open(w, &frame, loop, state);
    facts->loop = (LoopSet)1 << w->depth++;
    facts->iteration = count_iterations(w, loop);
    const Placeholders carried = carry_assigned(w, loop, state);
    /* A thread is in this iteration only if it left in no earlier one. */
    Term *stayed = may_end_early(w, loop) ? summary(w, &condition_type, loop, (Terms){0}) : NULL;
    if (stayed) {
        stayed->loops = facts->loop;
        state->path = path_and(w, state->path, stayed, NULL);
    }

    State finished = loop->loop.kind == LOOP_DO ? (State){0} : walk_test(w, &frame, state);
    const PathCondition *in_body = state->path;
    const size_t exits_before_body = frame.exits.count;
    walk(w, loop->body, state);
    state_join(w, state, &frame.continued);
    if (frame.exits.count == exits_before_body)
        state->path = in_body;
    walk(w, loop->step, state);
    if (loop->loop.kind == LOOP_DO)
        finished = walk_test(w, &frame, state);

    VEC_FOR (term, carried) {
        term->next = state->values ? state->values[term->variable->id] : term;
        VEC_PUSH(w->pool->arena, facts->carried, term);
    }
    if (stayed)
        stayed->inputs = frame.exits;
    state_drop(state);
    state_join(w, &frame.left, &finished);
    w->frame = frame.outer;
    w->depth--;
    leave_loop(w, &frame, &before, state);
    state_drop(&before);
}

/* What `next` adds to `carried`: sets *step, or leaves it NULL if it adds nothing. */
static bool added_step(TermPool *pool, const Term *carried, const Term *next, const Term **step)
{
    next = term_strip(next);
    if (next == carried)
        return true;
    const bool is_integer = next->type->kind == TYPE_INTEGER;
    if (next->kind == TERM_CAST && is_integer && next->a->type->kind == TYPE_INTEGER &&
        next->type->size >= carried->type->size && next->a->type->size >= carried->type->size)
        return carried->type->size >= 4 && added_step(pool, carried, next->a, step);
    const bool adds = next->kind == TERM_BINARY && is_integer && (next->op == OP_ADD || next->op == OP_SUB);
    if (!adds && next->kind != TERM_INDEX)
        return false;
    const Term *amount = next->b;
    if (!added_step(pool, carried, next->a, step)) {
        *step = NULL;
        amount = next->a;
        if (!adds || next->op != OP_ADD || !added_step(pool, carried, next->b, step))
            return false;
    }
    if (adds)
        amount = term_cast(pool, carried->type, amount);
    if (adds && next->op == OP_SUB)
        amount = term_new(pool, (Term){.kind = TERM_UNARY, .type = amount->type, .op = OP_NEGATE, .a = amount});
    if (*step && (*step)->type != amount->type)
        return false;
    *step = *step ? term_binary(pool, OP_ADD, *step, amount) : amount;
    return true;
}

static void find_steps(Walk *w)
{
    VEC_FOR (term, w->pool->terms) {
        const Term *step = NULL;
        if (term->kind == TERM_CARRIED && term->next && added_step(w->pool, term, term->next, &step) && step &&
            !(step->loops & w->facts->statements[term->stmt->id].loop))
            term->step = step;
    }
}

/* ---- Statements ---- */

static void hand_over(Walk *w, const Stmt *stmt, const State *state, const Expr *expr, Terms *terms)
{
    const Term *term = evaluate(w, expr, stmt, state);
    VEC_PUSH(w->pool->arena, *terms, term);
}

/* Hidden code may leave for the end of anything around it within its own function. */
static void jump_anywhere(Walk *w, const Stmt *stmt, const Terms *inputs, State *state)
{
    for (const Frame *frame = w->frame;; frame = frame->outer) {
        const bool is_loop = frame && frame->stmt->kind == STMT_LOOP;
        for (int continues = 0; continues <= is_loop; continues++) {
            const Term *leaves =
                inputs ? summary(w, &condition_type, stmt, *inputs) : unknown(w, &condition_type, stmt);
            State leaving = state_copy(w, state);
            leaving.path = path_and(w, state->path, leaves, NULL);
            state->path = path_and(w, state->path, term_not(w->pool, leaves), NULL);
            jump(w, continues ? STMT_CONTINUE : STMT_BREAK, frame ? frame->stmt : NULL, &leaving);
        }
        if (!frame || frame->stmt->kind == STMT_CALL)
            return;
    }
}

/* A discarded branch that only computes, or that the output rules out. Its results still tell whether threads agree. */
static void walk_discarded(Walk *w, const Stmt *stmt, State *state)
{
    const bool is_ruled_out = !stmt->opaque->only_computes;
    bool is_tested = is_ruled_out;
    Terms inputs = {0};
    VEC_FOR (expr, stmt->opaque->uses) {
        const Term *value = evaluate(w, expr, stmt, state);
        is_tested |= value->roots.count > 0;
        if (!is_ruled_out)
            VEC_PUSH(w->pool->arena, inputs, value);
        else if (value->roots.count == 1 && value->roots.items[0]->storage == STORAGE_LOCAL)
            VEC_PUSH(w->pool->arena, w->handed[stmt->id].writes, value);
    }
    if (is_tested)
        w->facts->branch_constants |= stmt->parent->condition->constants;
    if (is_ruled_out)
        VEC_PUSH(w->pool->arena, inputs,
                 term_new(w->pool, (Term){.kind = TERM_UNDEFINED, .type = &type_int, .varies = true}));
    VEC_FOR (variable, stmt->opaque->clobbers)
        assign(w, variable, summary(w, variable->type, stmt, inputs), stmt, state);
    if (stmt->opaque->may_jump)
        jump_anywhere(w, stmt, &inputs, state);
}

static void walk_opaque(Walk *w, const Stmt *stmt, State *state)
{
    if (facts_rule_out(w->facts, stmt) || (stmt->opaque->only_computes && is_testable_branch(stmt->parent))) {
        walk_discarded(w, stmt, state);
        return;
    }
    Handed *handed = &w->handed[stmt->id];
    VEC_FOR (expr, stmt->opaque->reads)
        hand_over(w, stmt, state, expr, &handed->reads);
    VEC_FOR (expr, stmt->opaque->writes)
        hand_over(w, stmt, state, expr, &handed->writes);
    VEC_FOR (expr, stmt->opaque->uses)
        hand_over(w, stmt, state, expr, &handed->escapes);
    VEC_FOR (variable, stmt->opaque->clobbers)
        assign(w, variable, unknown(w, variable->type, stmt), stmt, state);
    if (stmt->variable)
        assign(w, stmt->variable, unknown(w, stmt->variable->type, stmt), stmt, state);
    if (stmt->opaque->may_jump)
        jump_anywhere(w, stmt, NULL, state);
}

static const Term *result_of(Walk *w, const Stmt *stmt, const StmtFacts *facts)
{
    if (stmt->kind == STMT_ASSIGN)
        return facts->value;
    if (stmt->kind == STMT_LOAD)
        return term_new(w->pool, (Term){.kind = TERM_LOAD,
                                        .type = stmt->variable->type,
                                        .a = facts->address,
                                        .stmt = stmt,
                                        .varies = stmt->access.is_volatile || (w->takes_turns && !facts->loads_fixed),
                                        .loops = facts->loads_fixed ? 0 : open_loops(w)});
    if (stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK) {
        /* A counting barrier gives every thread the same answer. */
        Term *count = summary(w, stmt->variable->type, stmt, (Terms){0});
        count->loops = open_loops(w);
        return count;
    }
    return unknown(w, stmt->variable->type, stmt);
}

static bool points_into_fixed(const Walk *w, const Term *address)
{
    while (address->kind == TERM_NAMED || address->kind == TERM_INDEX || address->kind == TERM_MEMBER ||
           address->kind == TERM_DECAY || address->kind == TERM_CAST)
        address = address->a;
    return address->kind == TERM_ADDRESS && VEC_HAS(w->facts->fixed, address->variable);
}

static void walk_operation(Walk *w, const Stmt *stmt, State *state)
{
    StmtFacts *facts = &w->facts->statements[stmt->id];
    facts->address = evaluate(w, stmt->address, stmt, state);
    facts->value = evaluate(w, stmt->value, stmt, state);
    facts->source = evaluate(w, stmt->source, stmt, state);
    if (stmt->kind == STMT_BARRIER && stmt->sync.scope != BARRIER_WARP && stmt->sync.scope != BARRIER_EXCHANGE)
        w->takes_turns = stmt->sync.scope == BARRIER_FENCE || stmt->sync.scope == BARRIER_SPLIT;
    facts->tracker = evaluate(w, stmt_sync(stmt)->tracker, stmt, state);
    facts->loads_fixed = stmt->kind == STMT_LOAD && points_into_fixed(w, facts->address);
    if (facts->value && stmt->kind != STMT_ASSIGN)
        VEC_PUSH(w->pool->arena, w->handed[stmt->id].escapes, facts->value);
    if (stmt->variable) {
        facts->result = result_of(w, stmt, facts);
        assign(w, stmt->variable, facts->result, stmt, state);
    }
}

static void walk(Walk *w, const Stmt *stmt, State *state)
{
    if (!stmt || !state->values)
        return;
    w->facts->statements[stmt->id].path = state->path;
    w->facts->statements[stmt->id].is_reachable = true;
    switch (stmt->kind) {
    case STMT_BLOCK:
    case STMT_SIMPLE:
        VEC_FOR (child, stmt->children)
            walk(w, child, state);
        break;
    case STMT_IF:
        walk_if(w, stmt, state);
        break;
    case STMT_LOOP:
        walk_loop(w, stmt, state);
        break;
    case STMT_CALL:
    case STMT_REGION:
        walk_scope(w, stmt, state);
        break;
    case STMT_BREAK:
    case STMT_CONTINUE:
    case STMT_RETURN:
        jump(w, stmt->kind, stmt->target, state);
        break;
    case STMT_OPAQUE:
        walk_opaque(w, stmt, state);
        break;
    case STMT_TRAP: /* the launch has no result, so nothing needs to know who trapped */
        break;
    default:
        walk_operation(w, stmt, state);
        break;
    }
}

bool values_walk(Facts *facts, Handed *handed)
{
    const Kernel *kernel = facts->kernel;
    Walk w = {.facts = facts, .pool = facts->pool, .handed = handed, .variable_count = kernel->variables.count};
    w.fields = fields_read(w.pool->arena, kernel);
    w.value_count = w.variable_count + w.fields.count;
    const State empty = {.values = ARENA_ARRAY(w.pool->arena, const Term *, w.value_count + 1)};
    State state = state_copy(&w, &empty);
    VEC_FOR (parameter, kernel->parameters) {
        const Term *passed =
            term_new(w.pool, (Term){.kind = TERM_PARAMETER, .type = parameter->type, .variable = parameter});
        assign(&w, parameter, passed, kernel->body, &state);
    }
    walk(&w, kernel->body, &state);
    state_drop(&state);
    term_pool_settle(w.pool);
    find_steps(&w);
    return !w.too_deep;
}
