/* Brings idle threads to a promoted loop, and keeps them from everything else. */
#include "analysis/values/scope.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "rewriter/promotion/writer.h"

#include <string.h>

static Span between(const SourceFile *file, unsigned begin, unsigned end)
{
    return (Span){file, begin, end, true};
}

/* Quotes the span with the edits in it, and takes those out of the editor. */
static const Code *lift_out(Writer *w, Span span, Span home)
{
    const Code *code = editor_quote(&w->editor, span, home);
    size_t kept = 0;
    VEC_FOR (edit, w->editor.edits)
        if (!span_contains(span, edit.span))
            w->editor.edits.items[kept++] = edit;
    w->editor.edits.count = kept;
    return code;
}

/* Wraps whole statements in `if (flag) { ... }`. */
static void put_under(Writer *w, const char *flag, const Stmt *first, const Stmt *last)
{
    const Span span = span_with_comments(between(first->span.file, first->span.begin, last->span.end));
    const Code *body = lift_out(w, span, first->span);
    editor_replace(&w->editor, span, CODE("if (%n) {%i\n}", flag, CODE("\n%c", body)));
}

/* Moves the body of an `if` that has become a flag one level out, and drops its braces if it has any. */
static void unwrap(Writer *w, const RouteStep *guard)
{
    const Stmt *body = guard->stmt->body;
    const bool has_braces = body->kind == STMT_BLOCK;
    const SourceFile *file = body->span.file;
    const Span whole =
        between(file, guard->condition.end + 1, has_braces ? body->span.end : span_with_comments(body->span).end);
    Span inside = has_braces ? between(file, body->span.begin + 1, body->span.end - 1) : whole;
    while (has_braces && strchr(" \t\r\n", file->bytes[inside.end - 1]))
        inside.end--;
    const Code *code = lift_out(w, inside, has_braces ? body->children.items[0]->span : body->span);
    editor_put(&w->editor, whole, code, guard->stmt->span);
}

/* ---- Flags ---- */

/* `i >= n || j >= m` becomes `i < n && j < m`. */
static void negate_in_place(Writer *w, Span condition)
{
    static const char *const opposites[][2] = {{">=", "<"},  {">", "<="},  {"<=", ">"}, {"<", ">="},
                                               {"==", "!="}, {"!=", "=="}, {"||", "&&"}};
    SPAN_TOKENS (i, condition) {
        for (size_t j = 0; j < COUNT_OF(opposites); j++)
            if (source_token_in(condition.file, i, opposites[j][0]))
                editor_replace(&w->editor, source_token_span(condition.file, i), CODE("%s", opposites[j][1]));
    }
}

/* The branch that the threads which become idle take now tests the flag. */
static void write_aside(Writer *w, const RouteStep *step, const Code *test)
{
    const Stmt *guard = step->stmt;
    if (step->kind == ROUTE_RETURN) {
        editor_delete(&w->editor, VEC_LAST(step->aside->children)->span);
        return;
    }
    const SourceFile *file = guard->span.file;
    Span keyword = step->keyword;
    const bool follows_branch = source_line(file, guard->body->span.end) == source_line(file, keyword.begin);
    while (follows_branch && strchr(" \t", file->bytes[keyword.begin - 1]))
        keyword.begin--;
    while (step->is_negated && strchr(" \t", file->bytes[keyword.end]))
        keyword.end++;
    editor_put(&w->editor, keyword, CODE(follows_branch ? "\n%c" : "%c", step->is_negated ? NULL : test), guard->span);
}

static void write_flag(Writer *w, const RouteStep *step, bool is_final)
{
    const Span whole = step->stmt->span, condition = step->condition;
    const char *outer = w->active ? STRING("%s && ", w->active) : "";
    const bool flips = step->is_negated && step->compares_integers;
    const bool encloses = !flips && (step->is_negated || w->active);
    w->active = names_claim(&w->names, "active");
    editor_replace(&w->editor, between(whole.file, whole.begin, condition.begin),
                   CODE("const bool %n = %s%s", w->active, outer,
                        !encloses          ? ""
                        : step->is_negated ? "!("
                                           : "("));
    if (flips)
        negate_in_place(w, condition);
    const Code *end = CODE("%s;", encloses ? ")" : ""), *is_idle = CODE("if (%s!%n)", outer, w->active);
    const unsigned body = step->stmt->body->span.begin;
    const char *gap = span_text(w->arena, between(whole.file, condition.end + 1, body));
    Span rest = between(whole.file, condition.end, condition.end + 1);
    if (step->is_negated && step->aside) {
        end = CODE("%c\n%c", end, is_idle);
    } else if (step->is_negated) {
        rest.end = whole.end;
    } else if (!is_final && !gap[strspn(gap, " \t")]) {
        end = CODE("%c\n", end);
        rest.end = body;
    }
    editor_put(&w->editor, rest, end, whole);
    if (step->aside)
        write_aside(w, step, is_idle);
}

/* The loop goes on as long as any active thread's would: where all are idle, a bound such as `n - 1u` may have wrapped.
 * Its body is given braces if it has none. */
static void open_outer_loop(Writer *w, const RouteStep *step)
{
    const Stmt *loop = step->stmt;
    const Span condition = step->condition;
    const Code *flag = NULL;
    const Code *test = quote(w->arena, condition, loop->span);
    test = w->active ? CODE("%n && %c", w->active, test) : test;
    if (step->kind == ROUTE_STRIDE || !step->has_fixed_count)
        editor_replace(&w->editor, condition, CODE("__syncthreads_or(%c)", test));
    if (step->kind == ROUTE_STRIDE) {
        w->active = names_claim(&w->names, "active");
        flag = CODE("const bool %n = %c;", w->active, test);
    }
    const SourceFile *file = loop->span.file;
    const unsigned header_end = file->tokens.items[source_token_from(file, loop->body->span.begin) - 1].end;
    if (loop->body->kind != STMT_BLOCK)
        editor_put(&w->editor, span_at(file, header_end), CODE(" {%i", flag ? CODE("\n%c", flag) : NULL), loop->span);
    else if (flag)
        editor_prepend(&w->editor, loop->body, flag);
}

static void close_outer_loop(Writer *w, const Stmt *loop)
{
    if (loop->body->kind != STMT_BLOCK)
        editor_put(&w->editor, span_at(loop->span.file, span_with_comments(loop->body->span).end), CODE("\n}"),
                   loop->span);
}

/* ---- Statements ---- */

/* A name for the variable's type: the declaration's own, if that is one word, so that all instantiations agree. */
static const char *type_name(const Writer *w, const Variable *variable)
{
    const SourceFile *file = variable->declaration->span.file;
    size_t word = source_token_from(file, variable->declaration->span.begin);
    word += source_token_in(file, word, "const");
    const bool is_one_word = source_token_is_word(file, word) &&
                             !source_token_in(file, word, "auto register volatile") &&
                             source_token_is_word(file, word + 1) && source_token_in(file, word + 2, "= , ; [");
    if (is_one_word)
        return span_text(w->arena, source_token_span(file, word));
    const bool is_deduced = source_token_in(file, word, "auto");
    return (is_deduced || (type_is_builtin(variable->type) && !variable->constants)) &&
                   !strchr(variable->type->spelling, ' ')
               ? variable->type->spelling
               : NULL;
}

static void write_initialiser(Writer *w, Initialiser initialiser)
{
    const Variable *variable = initialiser.variable;
    const char *own = type_name(w, variable), *type = own ? own : STRING("decltype(%s)", variable->name);
    const char *zero = variable->type->kind == TYPE_POINTER ? "nullptr"
                       : !own && initialiser.is_deduced && type_is_builtin(variable->type)
                           ? STRING("static_cast<%s>(0)", variable->type->spelling)
                       : !own && type_is_builtin(variable->type) ? "0"
                                                                 : zero_of(w, type);
    /* A class may have no default constructor for the device, or one with effects. */
    if (variable->type->is_constructed && own) {
        const char *bytes = names_claim(&w->names, STRING("idle_%s", variable->name));
        editor_insert_before(&w->editor, variable->declaration,
                             CODE("alignas(%s) const unsigned char %n[sizeof(%s)] = {};", own, bytes, own), false);
        zero = STRING("%s(*reinterpret_cast<const %s *>(%s))", own, own, bytes);
    }
    const Span value = initialiser.value;
    editor_insert(&w->editor, value.file, value.begin,
                  CODE("%n ? %s", w->active, initialiser.is_converted ? STRING("%s(", type) : ""));
    editor_insert(&w->editor, value.file, value.end, CODE("%s : %s", initialiser.is_converted ? ")" : "", zero));
}

static const Promotion *promotion_of(Promotions loops, const Stmt *stmt)
{
    VEC_FOR (p, loops)
        if (p->counted.loop == stmt)
            return p;
    return NULL;
}

/* Puts the statements from this step on under the flag, up to the next promoted loop. Returns the last one's step. */
static const RouteStep *write_statements(Writer *w, Promotions loops, const RouteStep *first, const RouteStep *end)
{
    const Promotion *p = promotion_of(loops, first->stmt);
    const Code *strips = p ? write_strips(w, p) : NULL;
    const RouteStep *last = first;
    while (last + 1 != end && last[1].kind == ROUTE_STATEMENT && !promotion_of(loops, last[1].stmt))
        last++;
    put_under(w, w->active, first->stmt, last->stmt);
    editor_insert_before(&w->editor, first->stmt, strips, false);
    return last;
}

/* What follows in this block is for the threads that entered it. The loop's own block is left to the caller. */
static void write_block(Writer *w, const Stmt *block, const Stmt *loop)
{
    const Stmt *holder = child_holding(block, loop);
    for (size_t i = 0; i + 1 < block->children.count && holder != loop; i++)
        if (block->children.items[i] == holder)
            put_under(w, w->active, block->children.items[i + 1], VEC_LAST(block->children));
}

/* Returns the flag of the early returns; NULL if there are none. */
static const char *write_steps(Writer *w, Promotions loops)
{
    const Promotion *p = VEC_LAST(loops);
    const RouteStep *const end = p->guards.steps.items + p->guards.steps.count;
    const char *stays = NULL;
    for (const RouteStep *step = p->guards.steps.items; step != end; step++) {
        if (step->kind <= ROUTE_IF)
            write_flag(w, step, step == p->guards.final_if);
        else if (step->kind <= ROUTE_LOOP)
            open_outer_loop(w, step);
        else if (step->kind == ROUTE_BLOCK)
            write_block(w, step->stmt, p->counted.loop);
        else if (step->kind == ROUTE_STATEMENT)
            step = write_statements(w, loops, step, end);
        VEC_FOR (initialiser, step->initialisers)
            write_initialiser(w, initialiser);
        stays = step->kind == ROUTE_RETURN ? w->active : stays;
    }
    return stays;
}

void write_route(Writer *w, Promotions loops)
{
    const char *stays = write_steps(w, loops);
    const Guards *guards = &VEC_LAST(loops)->guards;
    const Stmt *loop = VEC_LAST(loops)->counted.loop;
    const Code *strips = write_strips(w, VEC_LAST(loops));
    const Stmt *outermost = w->active ? child_holding(guards->steps.items[0].stmt->parent, loop) : loop;
    if (outermost == loop || guards->final_if) {
        const bool needs_braces = !w->active && lines_need_braces(loop);
        editor_insert_before(&w->editor, loop, w->active ? CODE("%c\nif (!%n) return;", strips, w->active) : strips,
                             needs_braces);
        editor_insert_after(&w->editor, loop, NULL, needs_braces);
        if (guards->final_if)
            unwrap(w, guards->final_if);
        return;
    }
    put_under(w, w->active, loop, loop->parent->kind == STMT_BLOCK ? VEC_LAST(loop->parent->children) : loop);
    editor_insert_before(&w->editor, loop, strips, false);
    const RouteStep *guard = &VEC_LAST(guards->steps);
    if (guard->kind == ROUTE_IF && !guard->aside &&
        source_line(loop->span.file, guard->condition.end) < source_line(loop->span.file, loop->span.begin))
        unwrap(w, guard);
    for (size_t i = guards->steps.count; i-- > 0;)
        if (guards->steps.items[i].stmt->kind == STMT_LOOP && stmt_contains(guards->steps.items[i].stmt, loop))
            close_outer_loop(w, guards->steps.items[i].stmt);
    if (stays)
        editor_insert_after(&w->editor, outermost, CODE("if (!%n) return;", stays), false);
}
