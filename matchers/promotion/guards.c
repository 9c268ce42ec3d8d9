#include "matchers/promotion/guards.h"

#include "analysis/values/enumerate.h"
#include "analysis/values/scope.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "matchers/promotion/loops.h"

#include <string.h>

/* The statements that a thread starts on its way to `stmt`, and then `stmt`. */
static void add_route(Arena *arena, const Stmt *stmt, StmtList *route)
{
    if (stmt->parent) {
        add_route(arena, stmt->parent, route);
        VEC_FOR (sibling, stmt->parent->children)
            if (sibling->id < stmt->id)
                VEC_PUSH(arena, *route, sibling);
    }
    VEC_PUSH(arena, *route, stmt);
}

/* ---- Guards ---- */

static bool declares_in_head(const Subject *subject, const Stmt *guard)
{
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->name && !variable->call && guard->head &&
            (variable->declaration == guard || stmt_contains(guard->head, variable->declaration)))
            return true;
    return false;
}

static bool has_bare_comma(Span span)
{
    for (size_t i = source_token_from(span.file, span.begin); i < source_token_from(span.file, span.end); i++) {
        if (source_token_in(span.file, i, ", ;"))
            return true;
        if (source_token_in(span.file, i, "( ["))
            i = source_token_closing(span.file, i);
    }
    return false;
}

static bool read_condition(const Subject *subject, const Stmt *guard, Span *condition)
{
    const SourceFile *file = guard->span.file;
    const size_t keyword = source_token_from(file, guard->span.begin);
    if (guard->is_configured || !source_token_in(file, keyword, "if") || !source_token_in(file, keyword + 1, "(") ||
        (guard->head && !is_self_contained(subject->facts, guard->head)) || declares_in_head(subject, guard))
        return false;
    const size_t close = source_token_closing(file, keyword + 1);
    if (!source_token_in(file, close, ")"))
        return false;
    *condition = (Span){file, file->tokens.items[keyword + 1].end, file->tokens.items[close].begin, true};
    return !has_bare_comma(*condition);
}

/* How many comparisons of integers the condition joins with ||; 0 if it has anything else. */
static size_t count_comparisons(const Expr *condition)
{
    if (condition->kind != EXPR_BINARY || condition->op != OP_OR)
        return condition->kind == EXPR_BINARY && condition->op >= OP_LT && condition->op <= OP_NE &&
               condition->a->type->kind == TYPE_INTEGER;
    const size_t left = count_comparisons(condition->a), right = count_comparisons(condition->b);
    return left && right ? left + right : 0;
}

static bool has_head(const Stmt *stmt)
{
    return stmt->head && stmt->head->children.count;
}

static bool compares_integers(const Stmt *guard, Span condition)
{
    size_t count = 0;
    SPAN_TOKENS (i, condition) {
        const bool is_sign = source_token_in(condition.file, i, count % 4 == 3 ? "||" : "< <= > >= == !=");
        if (is_sign != count++ % 2)
            return false;
    }
    return !has_head(guard) && count + 1 == 4 * count_comparisons(guard->condition);
}

static bool only_returns(const Stmt *stmt)
{
    if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_SIMPLE)
        return stmt->children.count == 1 && only_returns(stmt->children.items[0]);
    return stmt->kind == STMT_RETURN && !stmt->target;
}

static bool ends_in_return(const Stmt *stmt)
{
    return only_returns(stmt) ||
           (stmt->kind == STMT_BLOCK && stmt->children.count && only_returns(VEC_LAST(stmt->children)));
}

/* ---- Statements among them ---- */

static bool may_divide_by_zero(const Expr *expr)
{
    if (!expr)
        return false;
    const Expr *divisor = expr->b;
    while (divisor && divisor->kind == EXPR_CAST)
        divisor = divisor->a;
    const bool divides = divisor && expr->kind == EXPR_BINARY && (expr->op == OP_DIV || expr->op == OP_REM) &&
                         expr->type->kind == TYPE_INTEGER && (divisor->kind != EXPR_INTEGER || !divisor->value);
    return divides || may_divide_by_zero(expr->a) || may_divide_by_zero(expr->b) || may_divide_by_zero(expr->c);
}

/* Threads that are about to return may also assign variables that it does not declare. */
static bool is_harmless(const Subject *subject, const Stmt *declaration, VariableSet partial, bool will_return)
{
    if (variable_sets_meet(effects_of(subject->arena, subject->facts, declaration).reads, partial))
        return false;
    STMT_WALK (piece, subject->kernel, declaration) {
        if (piece->opaque || piece->kind == STMT_TRAP || (piece->kind == STMT_LOOP && piece->call) ||
            may_divide_by_zero(piece->value) || may_divide_by_zero(piece->condition) ||
            (piece->kind == STMT_CALL && call_may_vary(subject->kernel, piece)) ||
            (piece->kind == STMT_RETURN && !piece->target) || piece->kind == STMT_BREAK ||
            piece->kind == STMT_CONTINUE || piece->kind == STMT_BARRIER ||
            (piece->variable && !will_return && !is_declared_within(declaration, piece->variable)))
            return false;
        VEC_FOR (access, facts_of(subject->facts, piece)->accesses)
            if (access->spaces != SPACE_LOCAL || access->reads || access->roots.count != 1 ||
                !is_declared_within(declaration, access->roots.items[0]))
                return false;
    }
    return true;
}

static const Expr *first_value(const Kernel *kernel, const Variable *variable)
{
    STMT_WALK (piece, kernel, variable->declaration)
        if (piece->kind == STMT_ASSIGN && piece->variable == variable)
            return piece->value;
    return NULL;
}

/* In this instantiation or in another, since all must come to one text. */
static bool may_convert_a_class(const Kernel *kernel, const Variable *variable, const Expr *value)
{
    if (variable->type->kind == TYPE_FLOAT && type_constants(kernel, kernel->template_constants & ~variable->constants))
        return true;
    return type_is_builtin(variable->type) && (value->kind == EXPR_CAST || value->kind == EXPR_PURE) && value->a &&
           value->a->type->kind == TYPE_RECORD;
}

/* The text after each `=`. False unless each variable is a scalar or a record that has one, or nothing. */
static bool read_initialisers(const Subject *subject, Variables declared, RouteStep *step)
{
    const Span whole = step->stmt->span;
    const SourceFile *file = whole.file;
    const size_t semicolon = source_token_from(file, whole.end) - 1;
    if (!source_token_in(file, semicolon, ";") || span_has_token(whole, "#"))
        return false;
    for (size_t i = 0; i < declared.count; i++) {
        const Variable *variable = declared.items[i];
        if (!span_contains(whole, variable->name_span) || !variable->name_span.exact || variable->is_reference)
            return false;
        const size_t sign = source_token_from(file, variable->name_span.end);
        size_t end =
            i + 1 < declared.count ? source_token_from(file, declared.items[i + 1]->name_span.begin) : semicolon;
        while (i + 1 < declared.count && end > sign && !source_token_in(file, end, ","))
            end--;
        if (end == sign)
            continue;
        if (end < sign + 2 || !source_token_in(file, sign, "=") || source_token_in(file, sign + 1, "{"))
            return false;
        /* `?:` would deduce the type from its zero too, which no text can make follow another build's. */
        const bool is_deduced =
            span_has_token((Span){file, whole.begin, declared.items[0]->name_span.begin, true}, "auto");
        if (is_deduced && variable->type->kind != TYPE_POINTER && type_constants(subject->kernel, variable->constants))
            return false;
        const Expr *value = first_value(subject->kernel, variable);
        const bool converts =
            value && may_convert_a_class(subject->kernel, variable, value) && !source_token_in(file, end - 1, ")");
        if (!value || (value->kind != EXPR_INTEGER && value->kind != EXPR_LITERAL))
            VEC_PUSH(subject->arena, step->initialisers,
                     (Initialiser){variable, span_of_tokens(file, sign + 1, end - 1), converts, is_deduced});
    }
    return true;
}

static bool is_added_after(const Subject *subject, const Term *product, const Stmt *stmt)
{
    VEC_FOR (sum, subject->facts->pool->terms) {
        if (sum->kind != TERM_BINARY || (sum->op != OP_ADD && sum->op != OP_SUB))
            continue;
        for (int side = 0; side < 2; side++) {
            const Term *operand = side ? sum->a : sum->b;
            const bool is_read_within = operand->kind == TERM_NAMED && stmt_contains(stmt, operand->stmt);
            while (operand->kind == TERM_NAMED || operand->kind == TERM_UNARY)
                operand = operand->a;
            if (operand == product && !is_read_within)
                return true;
        }
    }
    return false;
}

/* A product that a flag selects can no longer be fused with a later sum, which would round it twice. */
static bool leaves_a_product(const Subject *subject, const Stmt *stmt)
{
    STMT_WALK (piece, subject->kernel, stmt) {
        const Term *value = facts_of(subject->facts, piece)->value;
        if (piece->kind != STMT_ASSIGN || !value || !piece->variable->name || piece->variable->call ||
            (piece->variable->declaration != stmt && is_declared_within(stmt, piece->variable)) ||
            stmt_loop(piece) != stmt_loop(stmt))
            continue;
        while (value->kind == TERM_NAMED || value->kind == TERM_UNARY)
            value = value->a;
        if (value->kind == TERM_BINARY && value->op == OP_MUL && value->type->kind == TYPE_FLOAT &&
            is_added_after(subject, value, stmt))
            return true;
    }
    return false;
}

static bool can_skip(const Subject *subject, const Stmt *stmt)
{
    STMT_WALK (piece, subject->kernel, stmt) {
        const bool jumps = piece->kind == STMT_BREAK || piece->kind == STMT_CONTINUE || piece->kind == STMT_RETURN;
        if ((jumps && !stmt_contains(stmt, piece->target)) || piece->kind == STMT_BARRIER || piece->is_configured ||
            (piece->opaque && (piece->opaque->may_jump || piece->opaque->is_collective)))
            return false;
    }
    return !leaves_a_product(subject, stmt);
}

static bool read_statement(const Subject *subject, const Guards *guards, RouteStep *step)
{
    const Stmt *stmt = step->stmt;
    Variables declared = {0};
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->declaration == stmt && variable->name && stmt->kind == STMT_SIMPLE)
            VEC_PUSH(subject->arena, declared, variable);
    const bool declares = declared.count || (stmt->kind == STMT_SIMPLE && stmt->declares_other);
    /* Idle threads would run its destructor. */
    VEC_FOR (variable, declared) {
        const Type *type = variable->type;
        while (type->kind == TYPE_ARRAY)
            type = type->element;
        if (!type->copies_bitwise)
            return false;
    }
    bool will_return = true;
    VEC_FOR (earlier, guards->steps)
        will_return &= earlier.kind == ROUTE_RETURN || earlier.kind > ROUTE_LOOP;
    if (stmt->kind == STMT_SIMPLE && is_harmless(subject, stmt, guards->partial, will_return)) {
        step->kind = ROUTE_HARMLESS;
        return true;
    }
    step->kind = declares ? ROUTE_DECLARATION : ROUTE_STATEMENT;
    variable_set_join(guards->partial, effects_of(subject->arena, subject->facts, stmt).writes);
    return can_skip(subject, stmt) &&
           (!declares || (!stmt->declares_other && read_initialisers(subject, declared, step)));
}

/* ---- The route ---- */

static void mark_partial(const Subject *subject, const Guards *guards, const Stmt *stmt)
{
    variable_set_join(guards->partial, effects_of(subject->arena, subject->facts, stmt).writes);
}

static bool read_return(const Subject *subject, const Guards *guards, RouteStep *step)
{
    const Stmt *body = step->stmt->body;
    step->kind = ROUTE_RETURN;
    step->is_negated = true;
    /* One flag cannot tell those that go on after an `if` from those that return. */
    if (guards->steps.count && step->stmt->parent != guards->steps.items[0].stmt->parent)
        return false;
    if (only_returns(body))
        return true;
    step->aside = body;
    mark_partial(subject, guards, body);
    for (size_t i = 0; i + 1 < body->children.count; i++)
        if (!can_skip(subject, body->children.items[i]))
            return false;
    return span_editable(body->span) && span_editable(VEC_LAST(body->children)->span) &&
           !span_same(body->span, VEC_LAST(body->children)->span);
}

static bool read_if(const Subject *subject, const Stmt *loop, const Guards *guards, RouteStep *step)
{
    const Stmt *guard = step->stmt;
    step->kind = ROUTE_IF;
    if (!guard->otherwise)
        return true;
    step->is_negated = stmt_contains(guard->otherwise, loop);
    step->aside = step->is_negated ? guard->body : guard->otherwise;
    if (step->is_negated)
        mark_partial(subject, guards, step->aside);
    const SourceFile *file = guard->span.file;
    const size_t keyword = source_token_from(file, guard->body->span.end);
    if (!span_editable(guard->body->span) || !span_editable(guard->otherwise->span) ||
        !source_token_in(file, keyword, "else"))
        return false;
    step->keyword = source_token_span(file, keyword);
    /* The branches now run one after the other, so neither may wait for the other. */
    return can_skip(subject, step->aside) && !first_signal(subject, guard->last_id);
}

/* True for `i < n`, where `i` differs by thread and each iteration adds the same to it in all of them. */
static bool is_stride_test(const Subject *subject, const Stmt *loop)
{
    const Term *counter = loop_counter(subject->facts, loop);
    return counter && is_wide_integer(counter->type) && !counter->step->varies &&
           !term_strip(facts_of(subject->facts, loop)->condition)->b->varies;
}

/* The index of a thread, give or take what is the same in all. */
static bool is_thread_index(const Term *term)
{
    term = without_wide_casts(term);
    if (term->kind == TERM_BINARY && term->op == OP_ADD && term->a->varies != term->b->varies)
        return is_thread_index(term->a->varies ? term->a : term->b);
    return term->kind == TERM_BUILTIN;
}

/* What threads may still read once they have left the loop, or have been turned away by a guard before it. */
static VariableSet live_in_idle_threads(const Subject *subject, const Guards *guards, const Stmt *loop)
{
    const VariableSet live = live_after(subject->arena, subject->facts, loop, (StmtList){0});
    VEC_FOR (step, guards->steps) {
        if (step.kind != ROUTE_IF && step.kind != ROUTE_STRIDE)
            continue;
        variable_set_join(live, live_after(subject->arena, subject->facts, step.stmt, (StmtList){0}));
        variable_set_join(live, effects_of(subject->arena, subject->facts, step.aside).reads);
    }
    return live;
}

/* Idle threads run the whole header. In a grid-stride loop their counters then pass the bound by one more step at most,
 * since those of a block start close together. */
static bool can_share_header(const Subject *subject, const Guards *guards, const Stmt *loop, bool strides)
{
    CountedLoop counted;
    const Term *counter = strides ? loop_counter(subject->facts, loop) : NULL;
    if (strides ? loop->step && !is_thread_index(counter->a)
                : !match_counted_loop(subject, loop, &counted) || !loop->step ||
                      term_strip(facts_of(subject->facts, loop)->condition)->op == OP_NE)
        return false;
    const Variable *variable = strides ? counter->variable : counted.counter->variable;
    const VariableSet live = live_in_idle_threads(subject, guards, loop);
    const Stmt *const parts[] = {loop->init, loop->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i])
            continue;
        if (!is_harmless(subject, parts[i], guards->partial, true))
            return false;
        STMT_WALK (piece, subject->kernel, parts[i])
            if (piece->variable && !is_declared_within(loop, piece->variable) &&
                variable_set_has(live, piece->variable))
                return false;
    }
    return strides || !(variable_set_has(guards->partial, variable) || mentions_any(loop->condition, guards->partial));
}

static bool read_outer_loop(const Subject *subject, const Guards *guards, RouteStep *step)
{
    const Stmt *loop = step->stmt;
    const Term *test = facts_of(subject->facts, loop)->condition;
    if (!test || loop->loop.kind > LOOP_WHILE || has_head(loop) || early_exit(subject->kernel, loop) ||
        !span_editable(loop->loop.condition_span) || !span_editable(loop->body->span))
        return false;
    step->kind = test->varies ? ROUTE_STRIDE : ROUTE_LOOP;
    step->condition = loop->loop.condition_span;
    CountedLoop counted;
    int64_t value;
    step->has_fixed_count = match_counted_loop(subject, loop, &counted) && term_constant(counted.first, &value) &&
                            term_constant(counted.bound, &value);
    /* What one iteration leaves to the next, idle threads have not worked out. */
    const VariableSet written = effects_of(subject->arena, subject->facts, loop->body).writes;
    VEC_FOR (variable, subject->kernel->variables)
        if (variable_set_has(written, variable) && !is_declared_within(loop->body, variable))
            variable_set_add(guards->partial, variable);
    return (!test->varies || is_stride_test(subject, loop)) && !has_bare_comma(step->condition) &&
           can_share_header(subject, guards, loop, test->varies);
}

static bool read_step(const Subject *subject, const Stmt *loop, const Guards *guards, RouteStep *step)
{
    const Stmt *stmt = step->stmt;
    if (!stmt->is_source || !span_editable(stmt->span) || !stmt->parent->is_source)
        return false;
    const bool encloses = stmt_contains(stmt, loop);
    if (stmt->kind == STMT_BLOCK && encloses) {
        step->kind = ROUTE_BLOCK;
        return true;
    }
    /* Once its parent is a flag, a statement with no braces around it can have neighbours. */
    if (stmt->parent->kind != STMT_BLOCK && !guards->steps.count && stmt->kind != STMT_LOOP)
        return false;
    if (encloses && stmt->kind == STMT_LOOP)
        return read_outer_loop(subject, guards, step);
    if (stmt->kind != STMT_IF || (!encloses && (stmt->otherwise || !ends_in_return(stmt->body))))
        return !encloses && read_statement(subject, guards, step);
    mark_partial(subject, guards, stmt->head);
    if (!read_condition(subject, stmt, &step->condition))
        return false;
    /* Another build may make them floats, whose comparisons have no opposites. */
    const Term *test = facts_of(subject->facts, stmt)->condition;
    step->compares_integers =
        test && !type_constants(subject->kernel, test->constants) && compares_integers(stmt, step->condition);
    return encloses ? read_if(subject, loop, guards, step) : read_return(subject, guards, step);
}

/* Directives other than #pragma may hide braces, or guards that this build does not have. */
static bool has_directive(Span span)
{
    SPAN_TOKENS (i, span)
        if (span.file->tokens.items[i].starts_directive && !source_directive_in(span.file, i, "pragma"))
            return true;
    return false;
}

static bool has_comment_between(unsigned offset, const Stmt *block)
{
    return memchr(block->span.file->bytes + offset, '/', block->span.begin - offset);
}

static bool is_final_if(const Subject *subject, const RouteStep *step, const Stmt *loop)
{
    const Stmt *body = subject->kernel->body, *block = loop->parent;
    if (step->kind != ROUTE_IF || step->aside || step->stmt != VEC_LAST(body->children) || step->stmt->body != block ||
        has_comment_between(step->condition.end + 1, block) ||
        source_line(block->span.file, block->span.end) == source_line(body->span.file, body->span.end))
        return false;
    VEC_FOR (child, block->children)
        if (child->declares_other)
            return false;
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->name && variable->declaration && variable->declaration->parent == block &&
            name_is_hidden(subject->facts, variable->name, step->stmt))
            return false;
    return true;
}

static void add_path_conditions(const Facts *facts, const PathCondition *base, const PathCondition *path,
                                Terms *conditions)
{
    if (!path || path == base)
        return;
    add_path_conditions(facts, base, path->outer, conditions);
    term_conjuncts(facts->pool, path->condition, conditions);
}

const Reason *match_guards(const Subject *subject, const Stmt *loop, Guards *guards)
{
    const Facts *facts = subject->facts;
    *guards = (Guards){.partial = variable_set_new(subject->arena, subject->kernel)};
    StmtList route = {0};
    add_route(subject->arena, loop, &route);
    size_t first = route.count - 1;
    while (first && !facts_all_reach(facts, route.items[first]))
        first--;
    const Stmt *entry = route.items[first];
    for (size_t i = first; i + 1 < route.count; i++) {
        RouteStep step = {.stmt = route.items[i]};
        if (!read_step(subject, loop, guards, &step) || (i == first && !is_guard(&step)))
            return refusal(subject->arena, REASON_NOT_ALL_THREADS, step.stmt, "they cannot be brought past this",
                           "not promoted: some threads of the block would miss the barriers");
        VEC_PUSH(subject->arena, guards->steps, step);
    }
    const Stmt *last = child_holding(entry->parent, loop);
    const bool has_room = loop->parent->is_source && lines_can_surround(loop);
    if (!has_room || !span_editable(loop->span) || !source_file_same(entry->span.file, loop->span.file) ||
        has_directive((Span){loop->span.file, entry->span.begin, last->span.end, true}))
        return refusal(subject->arena, REASON_NOT_EDITABLE, loop, "here",
                       "not promoted: the loop or a guard of it is in a macro, or has an #if or a #define");
    for (size_t i = 0; i < guards->steps.count; i++)
        if (is_final_if(subject, &guards->steps.items[i], loop))
            guards->final_if = &guards->steps.items[i];
    add_path_conditions(facts, facts_of(facts, entry)->path, facts_of(facts, loop)->path, &guards->conditions);
    return NULL;
}
