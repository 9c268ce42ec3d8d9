#include "matchers/promotion/loops.h"

#include "analysis/values/enumerate.h"
#include "analysis/values/scope.h"
#include "core/support/source_tokens.h"

enum { LONGEST_STEP = 64 };

bool is_wide_integer(const Type *type)
{
    return type->kind == TYPE_INTEGER && type->size >= 4 && type_is_builtin(type);
}

const Term *without_wide_casts(const Term *term)
{
    while (term->kind == TERM_NAMED ||
           (term->kind == TERM_CAST && is_wide_integer(term->type) && is_wide_integer(term->a->type)))
        term = term->a;
    return term;
}

bool mentions_any(const Expr *expr, VariableSet set)
{
    return expr && ((expr->variable && variable_set_has(set, expr->variable)) || mentions_any(expr->a, set) ||
                    mentions_any(expr->b, set) || mentions_any(expr->c, set));
}

Span span_of_tokens(const SourceFile *file, size_t first, size_t last)
{
    return (Span){file, file->tokens.items[first].begin, file->tokens.items[last].end, true};
}

/* ---- Counters ---- */

static const Term *counter_in(const Term *side, const Stmt *loop)
{
    while (side->kind == TERM_NAMED || (side->kind == TERM_CAST && side->type->size >= side->a->type->size))
        side = side->a;
    return side->kind == TERM_CARRIED && side->stmt == loop && side->step && side->variable && side->variable->name &&
                   is_wide_integer(side->type)
               ? side
               : NULL;
}

/* Of a signed sum with one operand that differs by thread: that operand. Else NULL. */
static const Term *varying_summand(const Term *term)
{
    term = term_strip(term);
    if (term->kind != TERM_BINARY || !term->type->is_signed || term->a->varies == term->b->varies)
        return NULL;
    return term->op == OP_ADD                      ? (term->a->varies ? term->a : term->b)
           : term->op == OP_SUB && term->a->varies ? term->a
                                                   : NULL;
}

/* What the term adds to `base`; NULL unless that is the same in all threads. */
static const Term *offset_from(TermPool *pool, const Term *term, const Term *base)
{
    if (term_equal(term, base))
        return term_integer(pool, term->type, 0);
    const Term *summand = varying_summand(term), *sum = term_strip(term);
    const Term *offset = summand ? offset_from(pool, summand, base) : NULL;
    if (!offset)
        return NULL;
    const Term *added = summand == sum->a ? sum->b : sum->a;
    if (!term_is_literal(offset, 0))
        return term_binary(pool, sum->op, offset, added);
    return sum->op == OP_ADD
               ? added
               : term_new(pool, (Term){.kind = TERM_UNARY, .type = sum->type, .op = OP_NEGATE, .a = added});
}

static bool split_base(TermPool *pool, CountedLoop *counted)
{
    if (!counted->counter->type->is_signed || counted->bound->type != counted->counter->type)
        return false;
    for (const Term *base = counted->first; base; base = varying_summand(base)) {
        const Term *bound = offset_from(pool, counted->bound, base);
        if (!bound)
            continue;
        counted->base = base;
        counted->first = offset_from(pool, counted->first, base);
        counted->bound = bound;
        return true;
    }
    return false;
}

bool match_counted_loop(const Subject *subject, const Stmt *loop, CountedLoop *counted)
{
    const StmtFacts *known = facts_of(subject->facts, loop);
    const Term *test = known->condition && loop->loop.kind <= LOOP_WHILE ? term_strip(known->condition) : NULL;
    if (!test || test->kind != TERM_BINARY || test->op < OP_LT || test->op > OP_NE || test->op == OP_EQ)
        return false;
    const Term *left = counter_in(test->a, loop), *counter = left ? left : counter_in(test->b, loop);
    const Term *bound = left ? test->b : test->a;
    int64_t step;
    if (!counter || bound->loops & known->loop || !is_wide_integer(bound->type) || !term_constant(counter->step, &step))
        return false;
    /* An unsigned counter goes down by adding a large number. */
    step = counter->type->size == 4 ? (int32_t)step : step;
    const bool goes_up = (test->op <= OP_LE) == (left != NULL);
    if (!step || step > LONGEST_STEP || step < -LONGEST_STEP ||
        (test->op == OP_NE ? step * step != 1 : goes_up != (step > 0)))
        return false;
    *counted = (CountedLoop){loop, counter, NULL, counter->a, bound, step, test->op == OP_LE || test->op == OP_GE};
    return counter->a->varies ? split_base(subject->facts->pool, counted) : !bound->varies;
}

bool counter_is_current(const Subject *subject, const CountedLoop *counted, const Stmt *at)
{
    const Variable *counter = counted->counter->variable;
    STMT_WALK (stmt, subject->kernel, counted->loop)
        if (stmt->variable == counter && stmt->id <= at->last_id && !stmt_contains(counted->loop->init, stmt))
            return false;
    return variable_is_visible(subject->facts, counter, at);
}

/* ---- The header ---- */

/* True if all that the statement does is to work out values, and to assign `counter`. */
static bool only_assigns(const Kernel *kernel, const Stmt *root, const Variable *counter)
{
    if (root)
        STMT_WALK (stmt, kernel, root)
            if (stmt->opaque || stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC || stmt->kind == STMT_BARRIER ||
                (stmt->variable && stmt->variable != counter && stmt->variable->name &&
                 !stmt_contains(root, stmt->variable->call)))
                return false;
    return true;
}

/* The text after the one `=` of `int k = first` or `k = first`. */
static bool find_first_value(const CountedLoop *counted, Span *value)
{
    const Span init = counted->loop->loop.init_span;
    const SourceFile *file = init.file;
    *value = (Span){0};
    SPAN_TOKENS (i, init) {
        if (source_token_in(file, i, value->file ? "= ," : ", ( { * &"))
            return false;
        if (source_token_in(file, i, "=") && source_token_in(file, i - 1, counted->counter->variable->name))
            *value = (Span){file, file->tokens.items[i + 1].begin, init.end, true};
    }
    return value->file;
}

bool match_loop_text(const Subject *subject, const CountedLoop *counted, LoopText *text)
{
    const Stmt *loop = counted->loop;
    const LoopDetails *parts = &loop->loop;
    const Variable *counter = counted->counter->variable;
    *text = (LoopText){0};
    if (!span_editable(loop->span) || !span_editable(loop->body->span) || !span_editable(parts->condition_span) ||
        !only_assigns(subject->kernel, loop->init, counter) || !only_assigns(subject->kernel, loop->head, NULL))
        return false;
    const SourceFile *file = loop->span.file;
    const size_t close = source_token_from(file, loop->body->span.begin) - 1;
    SPAN_TOKENS (i, loop->span)
        if (!text->pragmas.file && source_token_in(file, i, "for while") && !file->tokens.items[i].in_directive)
            text->pragmas = (Span){file, loop->span.begin, file->tokens.items[i].begin, true};
    if (!source_token_in(file, close, ")") || (parts->step_span.file && !span_editable(parts->step_span)))
        return false;
    text->rest = (Span){file, parts->step_span.file ? parts->step_span.begin : file->tokens.items[close].begin,
                        loop->span.end, true};
    if (!parts->init_span.file)
        return variable_is_visible(subject->facts, counter, loop);
    return span_editable(parts->init_span) && find_first_value(counted, &text->first_value);
}

/* ---- Obstacles ---- */

static bool leaves(const Stmt *stmt, const Stmt *loop)
{
    if (stmt->kind == STMT_CONTINUE)
        return !stmt_contains(loop, stmt->target);
    return (stmt->kind == STMT_BREAK || stmt->kind == STMT_RETURN) &&
           (stmt->target == loop || !stmt_contains(loop, stmt->target));
}

const Stmt *early_exit(const Kernel *kernel, const Stmt *loop)
{
    STMT_WALK (stmt, kernel, loop)
        if (leaves(stmt, loop) || (stmt->gives_result && !stmt->call))
            return stmt;
    return NULL;
}

static bool is_plain_call(const Stmt *stmt)
{
    const Opaque *opaque = stmt->opaque;
    return (opaque->kind == OPAQUE_CALL || opaque->kind == OPAQUE_TEXTURE) && !opaque->touches_anything &&
           !opaque->may_jump && !opaque->is_observable && !opaque->is_collective && !stmt->multiplies_matrices;
}

const Stmt *first_signal(const Subject *subject, unsigned last)
{
    for (unsigned id = 0; id <= last; id++) {
        const Stmt *stmt = subject->kernel->statements.items[id];
        bool signals = stmt->kind == STMT_BARRIER && stmt->sync.scope >= BARRIER_GRID;
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            signals |= access_may_learn(access);
        if (signals)
            return stmt;
    }
    return NULL;
}

const Reason *loop_obstacle(const Subject *subject, const Stmt *loop)
{
    const Kernel *kernel = subject->kernel;
    Arena *arena = subject->arena;
    const Stmt *jump = early_exit(kernel, loop);
    if (jump)
        return refusal(arena, REASON_LOOP_FORM, jump, "it leaves here",
                       "not promoted: a thread may leave the loop early, and what follows may not be valid memory");
    STMT_WALK (stmt, kernel, loop) {
        if (stmt_access(stmt)->is_volatile)
            return refusal(arena, REASON_VOLATILE, stmt, "here", "not promoted: the loop has a volatile access");
        if (stmt->kind == STMT_BARRIER || stmt->kind == STMT_ASYNC)
            return refusal(arena, REASON_LOOP_SYNCHRONISES, stmt, "here",
                           "not promoted: the loop has a barrier, a fence or an exchange between threads");
        if ((stmt->opaque && !is_plain_call(stmt)) || stmt->is_configured ||
            (stmt->kind == STMT_CALL && call_may_vary(kernel, stmt)))
            return refusal(
                arena, REASON_LOOP_SYNCHRONISES, stmt, "here",
                "not promoted: the loop has code that copylift cannot see, or that another build may change");
    }
    VEC_FOR (variable, kernel->variables)
        if (variable->storage > STORAGE_LOCAL && !variable->call && stmt_contains(loop, variable->declaration))
            return refusal(arena, REASON_UNSUPPORTED, variable->declaration, "here",
                           "not promoted: the loop declares a static variable");
    /* A thread that waits for another's signal would never get it, if that one now waits at a barrier. */
    const Stmt *outermost = loop;
    while (stmt_loop(outermost))
        outermost = stmt_loop(outermost);
    const Stmt *signal = first_signal(subject, outermost->last_id);
    return signal ? refusal(arena, REASON_LOOP_SYNCHRONISES, signal, "here",
                            "not promoted: threads may signal to each other before the loop ends")
                  : NULL;
}

const Stmt *writer_of(const Subject *subject, const Stmt *root, const Stmt *load)
{
    const Access *source = facts_of(subject->facts, load)->accesses.items[0];
    STMT_WALK (stmt, subject->kernel, root)
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            if (access->writes && may_alias_in_global(&subject->aliasing, access, source))
                return stmt;
    return NULL;
}
