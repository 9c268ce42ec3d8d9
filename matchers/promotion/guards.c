#include "matchers/promotion/guards.h"

#include "analysis/values/scope.h"
#include "core/ir/surround.h"
#include "core/support/text.h"

#include <ctype.h>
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

static unsigned skip_spaces(const SourceFile *file, unsigned at)
{
    while (isspace((unsigned char)file->bytes[at]))
        at++;
    return at;
}

static Span trimmed(Span span)
{
    span.begin = skip_spaces(span.file, span.begin);
    while (span.end > span.begin && isspace((unsigned char)span.file->bytes[span.end - 1]))
        span.end--;
    return span;
}

/* True if each bracket and comma in the text is a token. */
static bool is_bare_code(Arena *arena, Span span)
{
    const char *text = span_text(arena, span);
    return !strpbrk(text, "\"'#;\\") && !strstr(text, "//") && !strstr(text, "/*");
}

/* ---- Guards ---- */

static bool read_condition(const Subject *subject, const Stmt *guard, Span *condition)
{
    const SourceFile *file = guard->span.file;
    if (guard->kind != STMT_IF || guard->otherwise || guard->is_configured ||
        !string_starts_with(file->bytes + guard->span.begin, "if") ||
        (guard->head && !is_self_contained(subject->facts, guard->head)))
        return false;
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->name && !variable->call && guard->head &&
            (variable->declaration == guard || stmt_contains(guard->head, variable->declaration)))
            return false;
    const unsigned open = skip_spaces(file, guard->span.begin + 2);
    unsigned close = open;
    for (int depth = 0; close < guard->body->span.begin; close++) {
        const char c = file->bytes[close];
        depth += (c == '(') - (c == ')');
        if (!depth || (depth == 1 && c == ','))
            break;
    }
    *condition = (Span){file, open + 1, close, true};
    return file->bytes[open] == '(' && file->bytes[close] == ')' && is_bare_code(subject->arena, *condition);
}

static bool only_returns(const Stmt *stmt)
{
    if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_SIMPLE)
        return stmt->children.count == 1 && only_returns(stmt->children.items[0]);
    return stmt->kind == STMT_RETURN && !stmt->target;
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

/* The text after each `=`. False unless each variable is a scalar or a record that has one, or nothing. */
static bool read_initialisers(const Subject *subject, Variables declared, RouteStep *step)
{
    const Span whole = step->stmt->span;
    const char *bytes = whole.file->bytes;
    if (bytes[whole.end - 1] != ';' ||
        !is_bare_code(subject->arena, (Span){whole.file, whole.begin, whole.end - 1, true}))
        return false;
    for (size_t i = 0; i < declared.count; i++) {
        const Variable *variable = declared.items[i];
        if (!span_contains(whole, variable->name_span) || !variable->name_span.exact || variable->is_reference)
            return false;
        const unsigned sign = skip_spaces(whole.file, variable->name_span.end);
        unsigned end = i + 1 < declared.count ? declared.items[i + 1]->name_span.begin : whole.end - 1;
        while (i + 1 < declared.count && end > sign && bytes[end] != ',')
            end--;
        if (end == sign)
            continue;
        const Span value = trimmed((Span){whole.file, sign + 1, end, true});
        if (end < sign || bytes[sign] != '=' || bytes[value.begin] == '{')
            return false;
        VEC_PUSH(subject->arena, step->initialisers, (Initialiser){variable, value});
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
        will_return &= earlier.kind != ROUTE_IF;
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

static bool read_step(const Subject *subject, const Stmt *loop, const Guards *guards, RouteStep *step)
{
    const Stmt *stmt = step->stmt;
    if (!stmt->is_source || !span_editable(stmt->span) || !stmt->parent->is_source)
        return false;
    if (stmt->kind == STMT_BLOCK && stmt_contains(stmt, loop)) {
        step->kind = ROUTE_BLOCK;
        return true;
    }
    if (stmt->parent->kind != STMT_BLOCK)
        return false;
    const bool encloses = stmt_contains(stmt, loop);
    if (!encloses && (stmt->kind != STMT_IF || !only_returns(stmt->body)))
        return read_statement(subject, guards, step);
    step->kind = encloses ? ROUTE_IF : ROUTE_RETURN;
    if (stmt->head)
        variable_set_join(guards->partial, effects_of(subject->arena, subject->facts, stmt->head).writes);
    /* One flag cannot tell those that go on after an `if` from those that return. */
    if (!encloses && guards->steps.count && stmt->parent != guards->steps.items[0].stmt->parent)
        return false;
    return read_condition(subject, stmt, &step->condition);
}

/* Directives other than #pragma may hide braces, or guards that this build does not have. */
static bool has_directive(Span span)
{
    for (unsigned at = span.begin; at < span.end; at++)
        if (span.file->bytes[at] == '#' &&
            !string_starts_with(span.file->bytes + skip_spaces(span.file, at + 1), "pragma") &&
            skip_spaces(span.file, source_line_start(span.file, at)) == at)
            return true;
    return false;
}

static bool is_final_if(const Subject *subject, const RouteStep *step, const Stmt *loop)
{
    const Stmt *body = subject->kernel->body, *block = loop->parent;
    if (step->kind != ROUTE_IF || step->stmt != VEC_LAST(body->children) || step->stmt->body != block ||
        skip_spaces(block->span.file, step->condition.end + 1) != block->span.begin ||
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
        if (!read_step(subject, loop, guards, &step) || (i == first && step.kind > ROUTE_IF))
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
    const PathCondition *base = facts_of(facts, entry)->path;
    for (const PathCondition *path = facts_of(facts, loop)->path; path && path != base; path = path->outer)
        term_conjuncts(facts->pool, path->condition, &guards->conditions);
    return NULL;
}
