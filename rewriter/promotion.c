#include "rewriter/promotion.h"

#include "analysis/values/scope.h"
#include "core/ir/identifiers.h"
#include "core/support/text.h"
#include "rewriter/code/expression.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/source/include_line.h"
#include "rewriter/source/names.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Promotion *p;
    Editor editor;
    Names names;
    Strings tiles;
    const char *active; /* true in the threads that reach the loop; NULL if all do */
    const char *counter, *start, *end, *strip, *tx, *ty, *element, *readers, *apart;
} Writer;

#define CODE(...) code_format(w->arena, __VA_ARGS__)
#define STRING(...) string_format(w->arena, __VA_ARGS__)

static Printer printer_at(const Writer *w, const char *position)
{
    return (Printer){.arena = w->arena, .row = w->start, .column = position, .kernel = w->p->subject->kernel};
}

static Span between(const SourceFile *file, unsigned begin, unsigned end)
{
    return (Span){file, begin, end, true};
}

/* `words` is a type as the source spells it. */
static const char *zero_of(const Writer *w, const char *words)
{
    if (string_equal(words, "float"))
        return "0.0f";
    if (string_equal(words, "double"))
        return "0.0";
    return strchr(words, ' ') || string_equal(words, "int") ? "0" : STRING("%s()", words);
}

/* ---- Guards ---- */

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

static void write_flag(Writer *w, const RouteStep *step)
{
    const Span whole = step->stmt->span, condition = step->condition;
    const char *outer = w->active ? STRING("%s && ", w->active) : "";
    const bool returns = step->kind == ROUTE_RETURN, encloses = returns || w->active;
    w->active = names_claim(&w->names, "active");
    editor_replace(&w->editor, between(whole.file, whole.begin, condition.begin),
                   CODE("const bool %n = %s%s", w->active, outer,
                        returns    ? "!("
                        : encloses ? "("
                                   : ""));
    const unsigned body = step->stmt->body->span.begin;
    const char *gap = span_text(w->arena, between(whole.file, condition.end + 1, body));
    const bool joins_body = !returns && step != w->p->guards.final_if && !gap[strspn(gap, " \t")];
    editor_put(&w->editor,
               between(whole.file, condition.end,
                       returns      ? whole.end
                       : joins_body ? body
                                    : condition.end + 1),
               CODE(joins_body ? "%s;\n" : "%s;", encloses ? ")" : ""), whole);
}

static void write_initialiser(Writer *w, const Stmt *declaration, Initialiser initialiser)
{
    const Variable *variable = initialiser.variable;
    const char *text =
        span_text(w->arena, between(declaration->span.file, declaration->span.begin, variable->name_span.begin));
    const char *spelling = variable->type->spelling;
    const bool is_spelled = !strchr(spelling, ' ') && (text_names(text, spelling) || text_names(text, "auto"));
    const char *zero = variable->type->kind == TYPE_POINTER ? "nullptr"
                       : is_spelled                         ? zero_of(w, spelling)
                                                            : STRING("decltype(%s)()", variable->name);
    editor_insert(&w->editor, initialiser.value.file, initialiser.value.begin, CODE("%n ? ", w->active));
    editor_insert(&w->editor, initialiser.value.file, initialiser.value.end, CODE(" : %s", zero));
}

/* Returns the flag of the early returns; NULL if there are none. */
static const char *open_guards(Writer *w)
{
    const RouteStep *steps = w->p->guards.steps.items;
    const size_t count = w->p->guards.steps.count;
    const Stmt *loop = w->p->counted.loop;
    const char *stays = NULL;
    for (size_t i = 0; i < count; i++) {
        const Stmt *first = steps[i].stmt;
        if (steps[i].kind <= ROUTE_IF)
            write_flag(w, &steps[i]);
        if (steps[i].kind == ROUTE_RETURN)
            stays = w->active;
        VEC_FOR (initialiser, steps[i].initialisers)
            write_initialiser(w, first, initialiser);
        if (steps[i].kind == ROUTE_STATEMENT) {
            while (i + 1 < count && steps[i + 1].kind == ROUTE_STATEMENT)
                i++;
            put_under(w, w->active, first, steps[i].stmt);
        }
        if (steps[i].kind != ROUTE_BLOCK)
            continue;
        /* What follows in this block is for the threads that entered it. The loop's own block is left to the caller. */
        const Stmt *holder = child_holding(first, loop);
        for (size_t child = 0; child + 1 < first->children.count && holder != loop; child++)
            if (first->children.items[child] == holder)
                put_under(w, w->active, first->children.items[child + 1], VEC_LAST(first->children));
    }
    return stays;
}

/* ---- Copies ---- */

static const char *tile_type(const Writer *w, const StagedRead *staged)
{
    return staged->read.field ? STRING("decltype(%s->%s)", staged->read.array->name, staged->read.field)
                              : staged->element;
}

static const Code *write_copy(const Writer *w, const StagedRead *staged, const char *tile)
{
    const Promotion *p = w->p;
    const Sharing sharing = staged->read.sharing;
    const int columns = (int)p->grid.columns, rows = (int)p->grid.rows;
    const char *first = sharing == SHARED_BY_COLUMN             ? w->ty
                        : sharing == SHARED_BY_ROW || rows == 1 ? w->tx
                                                                : STRING("%s * %d + %s", w->ty, columns, w->tx);
    const int stride = sharing == SHARED_BY_ROW ? columns : sharing == SHARED_BY_COLUMN ? rows : rows * columns;
    const int extent = sharing == SHARED_BY_COLUMN ? (int)staged->rows : (int)staged->columns;
    const bool is_one_each = stride == extent && !strchr(first, ' ');
    const char *position = is_one_each ? first : w->element;
    const Printer printer = printer_at(w, position);
    Codes guard = {0};
    if (sharing == SHARED_WINDOW)
        VEC_PUSH(w->arena, guard,
                 w->readers ? CODE("%n < %n + %s - 1", position, w->readers, w->strip)
                            : CODE("%n < %d + %s - 1", position, columns, w->strip));
    if (sharing == SHARED_NEST)
        VEC_PUSH(w->arena, guard, CODE("%n < %s * int(%c)", position, w->strip, print_value(&printer, p->width)));
    if (sharing != SHARED_NEST && sharing != SHARED_WINDOW && p->width)
        VEC_PUSH(w->arena, guard, CODE("%n < %s", position, w->strip));
    VEC_FOR (condition, staged->guard)
        if (sharing == SHARED_WINDOW || !(p->votes & VOTE_ALL))
            VEC_PUSH(w->arena, guard, print_condition(&printer, condition));
    const Code *value = print_object(&printer, staged->source);
    if (guard.count)
        value = CODE("%c ? %c : %s", code_join(w->arena, guard, " && "), value, zero_of(w, tile_type(w, staged)));
    const Code *copy = sharing == SHARED_BY_ROW      ? CODE("%n[%n][%n] = %c;", tile, w->ty, position, value)
                       : sharing == SHARED_BY_COLUMN ? CODE("%n[%n][%n] = %c;", tile, position, w->tx, value)
                                                     : CODE("%n[%n] = %c;", tile, position, value);
    return is_one_each ? copy
                       : CODE("for (int %n = %s; %n < %d; %n += %d)\n\t%c", position, first, position, extent, position,
                              stride, copy);
}

/* ---- The compute ---- */

static const Code *write_read(const Writer *w, const StagedRead *staged, const char *tile, size_t load)
{
    const char *step = STRING("%s - %s", w->counter, w->start);
    switch (staged->read.sharing) {
    case SHARED_BY_ROW:
        return CODE("%n[%n][%s]", tile, w->ty, step);
    case SHARED_BY_COLUMN:
        return CODE("%n[%s][%n]", tile, step, w->tx);
    case SHARED_WINDOW:
        return staged->read.slides_back ? CODE("%n[%n + %d - (%s)]", tile, w->tx, w->p->strip - 1, step)
                                        : CODE("%n[%n + (%s)]", tile, w->tx, step);
    case SHARED_NEST: {
        const Term *width = staged->widths.items[load];
        const Printer printer = printer_at(w, NULL);
        return CODE(width->kind == TERM_NAMED ? "%n[(%s) * %c + %n]" : "%n[(%s) * (%c) + %n]", tile, step,
                    print_value(&printer, width), staged->read.inner.counter->variable->name);
    }
    default:
        return CODE("%n[%s]", tile, step);
    }
}

static size_t count_uses(const char *text, const char *name)
{
    size_t count = 0;
    for (const char *at = text; (at = text_find_name(text, at, name)); at += strlen(name))
        count++;
    return count;
}

/* Compilers would warn of an index that only the replaced reads used. */
static void keep_used(const Writer *w, Editor *body)
{
    const Stmt *loop = w->p->counted.loop;
    const char *before = span_text(w->arena, loop->body->span);
    VEC_FOR (variable, w->p->subject->kernel->variables) {
        const Stmt *declaration = variable->declaration;
        if (!variable->name || variable->call || !stmt_contains(loop->body, declaration) ||
            declaration->parent->kind != STMT_BLOCK || !span_editable(declaration->span))
            continue;
        size_t dropped = 0;
        VEC_FOR (staged, w->p->reads)
            VEC_FOR (load, staged.read.loads)
                dropped += count_uses(span_text(w->arena, load->span), variable->name);
        if (dropped && count_uses(before, variable->name) == dropped + 1)
            editor_insert(body, declaration->span.file, declaration->span.end, CODE(" (void)%n;", variable->name));
    }
}

static const char *counter_type(const Writer *w)
{
    const Variable *counter = w->p->counted.counter->variable;
    const Span init = w->p->counted.loop->loop.init_span;
    if (!span_contains(init, counter->name_span))
        return STRING("decltype(%s)", counter->name);
    const char *words = span_text(w->arena, between(init.file, init.begin, counter->name_span.begin));
    size_t length = strlen(words);
    while (length && strchr(" \t", words[length - 1]))
        length--;
    return text_names(words, "auto") || text_names(words, "register") ? counter->type->spelling
                                                                      : string_slice(w->arena, words, length);
}

static const Code *write_compute(const Writer *w)
{
    const Promotion *p = w->p;
    const Stmt *loop = p->counted.loop;
    Editor body = editor_like(&w->editor);
    for (size_t i = 0; i < p->reads.count; i++)
        for (size_t load = 0; load < p->reads.items[i].read.loads.count; load++)
            editor_replace(&body, p->reads.items[i].read.loads.items[load]->span,
                           write_read(w, &p->reads.items[i], w->tiles.items[i], load));
    keep_used(w, &body);
    const Span init = loop->loop.init_span, step = loop->loop.step_span;
    const Code *compute =
        CODE("for (%c%n; %n %s %n + %s; %c",
             quote(w->arena, between(init.file, init.begin, p->first_value.begin), loop->span), w->start, w->counter,
             p->counted.counter->type->is_signed ? "<" : "!=", w->start, w->strip,
             editor_quote(&body, between(step.file, step.begin, loop->span.end), loop->span));
    return w->active && !(p->votes & VOTE_ALL) ? CODE("if (%n) {%i\n}", w->active, CODE("\n%c", compute)) : compute;
}

/* ---- The strips ---- */

static const Code *write_test(const Writer *w)
{
    const Promotion *p = w->p;
    const Printer printer = printer_at(w, w->strip);
    const int64_t *size = p->grid.shape.size;
    Codes tests = {0}, lines = {0};
    VEC_PUSH(w->arena, lines,
             CODE("blockDim.x == %d && blockDim.y == %d && blockDim.z == 1", (int)size[0], (int)size[1]));
    if (w->apart)
        VEC_PUSH(w->arena, tests, CODE("%n", w->apart));
    VEC_FOR (test, p->tests)
        VEC_PUSH(w->arena, tests, print_condition(&printer, test));
    if (w->readers)
        VEC_PUSH(w->arena, tests, CODE("%n > %d", w->readers, p->votes & VOTE_TWO ? 1 : 0));
    if (w->active && p->votes & VOTE_ALL)
        VEC_PUSH(w->arena, tests, CODE("__syncthreads_and(%n)", w->active));
    else if (w->active && p->votes & VOTE_PREFIX)
        VEC_PUSH(w->arena, tests, CODE("__syncthreads_and(%n == (%n < %n))", w->active, w->tx, w->readers));
    else if (w->active && !w->readers)
        VEC_PUSH(w->arena, tests, CODE("__syncthreads_or(%n)", w->active));
    VEC_PUSH(w->arena, lines, code_join(w->arena, tests, " && "));
    VEC_FOR (staged, p->reads) {
        Codes parts = {0};
        VEC_PUSH(w->arena, parts, w->active ? CODE("%n", w->active) : NULL);
        VEC_FOR (condition, staged.witness)
            VEC_PUSH(w->arena, parts, print_condition(&printer, condition));
        if (staged.witness.count)
            codes_add_once(w->arena, &lines, CODE("__syncthreads_or(%c)", code_join(w->arena, parts, " && ")));
    }
    return code_join(w->arena, lines, " &&\n\t");
}

static const Code *write_declarations(const Writer *w)
{
    const Promotion *p = w->p;
    const Code *code =
        CODE("// Whole strips of iterations read from shared tiles. The loop after them does the rest.\n");
    for (size_t i = 0; i < p->reads.count; i++) {
        const StagedRead *staged = &p->reads.items[i];
        const bool has_rows = staged->read.sharing == SHARED_BY_ROW || staged->read.sharing == SHARED_BY_COLUMN;
        code_add(w->arena, &code, "__shared__ %s %n%s[%d];\n", tile_type(w, staged), w->tiles.items[i],
                 has_rows ? STRING("[%d]", (int)staged->rows) : "", (int)staged->columns);
    }
    if (p->grid.is_split)
        code_add(w->arena, &code, "const int %n = threadIdx.x %s %d, %n = threadIdx.x / %d;\n", w->tx, "%",
                 (int)p->grid.columns, w->ty, (int)p->grid.columns);
    else
        code_add(w->arena, &code, "const int %n = threadIdx.x%s;\n", w->tx,
                 p->grid.rows > 1 ? STRING(", %s = threadIdx.y", w->ty) : "");
    if (p->width) {
        const Printer printer = printer_at(w, NULL);
        const Code *width = print_value(&printer, p->width);
        width = p->width->kind == TERM_NAMED ? width : CODE("(%c)", width);
        code_add(w->arena, &code, "const int %n = %c > %d && %c <= %d ? %d / %c : %d;\n", w->strip, width,
                 p->capacity / p->strip, width, p->capacity, p->capacity, width, p->strip);
    }
    if (w->readers)
        code_add(w->arena, &code, "const int %n = __syncthreads_count(%n);\n", w->readers, w->active);
    if (!w->active && p->follows_writes)
        code_add(w->arena, &code, "__syncthreads(); // the tiles must hold what this block has written\n");
    return code;
}

static const Code *write_strips(Writer *w)
{
    const Promotion *p = w->p;
    const Printer printer = printer_at(w, w->strip);
    const char *staged = names_claim(&w->names, "staged"), *type = counter_type(w);
    const char *hints = hints_text(w->arena, p->counted.loop->hints);
    const Code *first = print_value(&printer, p->first), *code = write_declarations(w), *body = NULL;
    code_add(w->arena, &code, "const bool %n = %c;\n", staged, write_test(w));
    code_add(w->arena, &code, "const %s %n = %n ? %c : %c;\n", type, w->end, staged, print_value(&printer, p->end),
             first);
    if (*hints)
        code_add(w->arena, &code, "// copylift: %s\n", hints);
    for (size_t i = 0; i < p->reads.count; i++)
        code_add(w->arena, &body, "\n%c", write_copy(w, &p->reads.items[i], w->tiles.items[i]));
    code_add(w->arena, &body, "\n__syncthreads();\n%c\n__syncthreads();", write_compute(w));
    return CODE("%cfor (%s %n = %c; %n < %n; %n += %s) {%i\n}", code, type, w->start, first, w->start, w->end, w->start,
                w->strip, body);
}

static void claim_names(Writer *w)
{
    const Promotion *p = w->p;
    w->counter = p->counted.counter->variable->name;
    w->start = names_claim(&w->names, STRING("%s0", w->counter));
    w->end = names_claim(&w->names, STRING("%s_end", w->counter));
    w->strip = p->width ? names_claim(&w->names, "strip") : STRING("%d", p->strip);
    w->tx = names_claim(&w->names, "tx");
    w->ty = names_claim(&w->names, "ty");
    w->apart = p->alias_tests.count ? names_claim(&w->names, "apart") : NULL;
    w->element = names_claim(&w->names, "e");
    if (w->active && p->votes & (VOTE_TWO | VOTE_PREFIX))
        w->readers = names_claim(&w->names, "active_threads");
    VEC_FOR (staged, p->reads) {
        const char *field = staged.read.field, *dot = field ? strrchr(field, '.') : NULL;
        const char *wanted = STRING("%s_%s", staged.read.array->name, dot ? dot + 1 : field ? field : "tile");
        VEC_PUSH(w->arena, w->tiles, names_claim(&w->names, wanted));
    }
}

/* All instantiations must agree on the text, so no number needs to wait for the others. */
static const char *print_with_numbers(const Writer *w, const Code *code)
{
    const Codes leaves = code_leaves(w->arena, code);
    for (size_t i = 0; i < leaves.count; i++)
        if (leaves.items[i]->kind == CODE_NUMBER)
            leaves.items[i] = CODE("%s", STRING("%lld", (long long)leaves.items[i]->value));
    return code_print(w->arena, code_join(w->arena, leaves, ""));
}

static void write_alias_check(Writer *w)
{
    const Kernel *kernel = w->p->subject->kernel;
    const Code *check = print_alias_check(kernel, &w->names, w->p->alias_tests, w->apart);
    const Stmt *leading = last_leading_constant(kernel);
    if (check && leading)
        editor_prepend_after(&w->editor, kernel->body, leading->span, check);
    else if (check)
        editor_prepend(&w->editor, kernel->body, check);
}

/* Puts the strips before the loop, and keeps idle threads from the loop and from what follows it. */
static void write_loop(Writer *w, const char *stays)
{
    const Guards *guards = &w->p->guards;
    const Stmt *loop = w->p->counted.loop;
    const Code *strips = write_strips(w);
    editor_replace(&w->editor, w->p->first_value, CODE("%n", w->end));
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
    if (guard->kind == ROUTE_IF &&
        source_line(loop->span.file, guard->condition.end) < source_line(loop->span.file, loop->span.begin))
        unwrap(w, guard);
    if (stays)
        editor_insert_after(&w->editor, outermost, CODE("if (!%n) return;", stays), false);
}

Edits promotion_write(Arena *arena, const Promotion *promotion, Strings *tiles)
{
    const Subject *subject = promotion->subject;
    Writer w = {.arena = arena,
                .p = promotion,
                .editor = editor_new(arena, subject->kernel->function),
                .names = names_for_kernel(arena, subject->unit, subject->kernel)};
    const char *stays = open_guards(&w);
    claim_names(&w);
    write_loop(&w, stays);
    write_alias_check(&w);
    Edits edits = {0};
    add_include_lines(arena, w.editor.edits, (SourceFiles){0}, &edits);
    VEC_FOR (edit, w.editor.edits)
        VEC_PUSH(arena, edits, (Edit){edit.span, print_with_numbers(&w, edit.code)});
    strings_append(arena, tiles, w.tiles);
    return edits;
}
