/* Writes a promoted loop's strips: the block's test, the tiles, their copies and the loop's body that reads them. */
#include "analysis/values/scope.h"
#include "core/ir/identifiers.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "rewriter/code/expression.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/promotion/writer.h"
#include "transforms/promotion/sizes.h"

#include <ctype.h>
#include <string.h>

enum { LINE_WIDTH = 100 };

const char *zero_of(const Writer *w, const char *words)
{
    if (string_equal(words, "float"))
        return "0.0f";
    if (string_equal(words, "double"))
        return "0.0";
    return (strchr(words, ' ') && !strchr(words, '<')) || string_equal(words, "int") ? "0" : STRING("%s()", words);
}

/* The names of one loop's staged form. */
typedef struct {
    Writer *w;
    const Promotion *p;
    const char *locals[LOCAL_COUNT];
    const char *counter, *end, *apart;
    Strings tiles, registers;
    Strings arrays; /* that are declared __shared__: the tiles, or their bytes */
} Strips;

/* ---- Terms ---- */

static const Term *with_names(const Strips *s, const Term *term)
{
    if (!term)
        return NULL;
    Term *copy = ARENA_NEW(s->w->arena, Term);
    *copy = *term;
    if (term->kind == TERM_TILE_COLUMN) {
        copy->kind = TERM_LITERAL;
        copy->text = s->locals[term->value];
    } else if (term->kind != TERM_NAMED) {
        copy->a = with_names(s, term->a);
        copy->b = with_names(s, term->b);
        copy->c = with_names(s, term->c);
    }
    return copy;
}

static const Code *printed(const Strips *s, const Code *print(const Printer *, const Term *), const Term *term)
{
    return print(&(Printer){.arena = s->w->arena, .kernel = s->p->subject->kernel}, with_names(s, term));
}

static const Code *value_of(const Strips *s, const Term *term)
{
    return printed(s, print_value, term);
}

/* As an operand of any operator. */
static const Code *operand_of(const Strips *s, const Term *term)
{
    const bool is_compound = term->kind == TERM_BINARY || term->kind == TERM_SELECT;
    return code_format(s->w->arena, is_compound ? "(%c)" : "%c", value_of(s, term));
}

static void add_conditions(const Strips *s, Terms conditions, Codes *parts)
{
    VEC_FOR (condition, conditions)
        codes_add_once(s->w->arena, parts, printed(s, print_condition, condition));
}

static const Code *element_of(const Strips *s, const char *tile, Terms subscripts)
{
    const Code *code = code_format(s->w->arena, "%n", tile);
    VEC_FOR (subscript, subscripts)
        code_add(s->w->arena, &code, "[%c]", value_of(s, subscript));
    return code;
}

/* ---- Copies ---- */

static const Code *write_copy(const Strips *s, const StagedRead *staged, const char *tile)
{
    const Writer *w = s->w;
    Codes guard = {0};
    add_conditions(s, staged->guard, &guard);
    const Code *target = element_of(s, tile, staged->target), *value = printed(s, print_object, staged->source);
    const Code *test = code_join(w->arena, guard, " && ");
    const bool is_long = guard.count && code_width(w->arena, CODE("%c = %c ? %c", target, test, value)) > LINE_WIDTH;
    if (guard.count)
        value = CODE(is_long ? "%c\n\t? %c : %s" : "%c ? %c : %s",
                     is_long ? CODE("%i", code_fill(w->arena, guard, " &&", LINE_WIDTH)) : test, value,
                     zero_of(w, staged->element));
    const Code *copy = CODE("%c = %c;", target, value);
    for (size_t i = staged->loops.count; i-- > 0;) {
        const CopyLoop *loop = &staged->loops.items[i];
        const char *name = s->locals[loop->variable];
        copy = CODE("for (int %n = %c; %n < %d; %n += %c)%i", name, value_of(s, loop->first), name, (int)loop->end,
                    name, value_of(s, loop->stride), CODE("\n%c", copy));
    }
    return copy;
}

/* ---- The compute ---- */

static const Code *write_site(const Strips *s, const ReadSite *site, const char *type, const char *tile,
                              Terms subscripts)
{
    const Writer *w = s->w;
    const Code *code = CODE("%s%c", site->is_pointer ? "&" : "", element_of(s, tile, subscripts));
    if (site->is_copy)
        code = CODE("static_cast<%s>(%c)", type, code);
    if (site->field)
        code = CODE("%c.%s", code, site->field);
    return site->advance.file ? CODE("(%c, %c)", quote(w->arena, site->advance, site->span), code) : code;
}

static void redirect(const Strips *s, const StagedRead *staged, const char *name, Editor *body)
{
    for (size_t i = 0; i < staged->read.sites.count; i++) {
        const ReadSite *site = &staged->read.sites.items[i];
        editor_replace(
            body, site->span,
            write_site(s, site, staged->element, name, staged->read.rank ? staged->subscripts.items[i] : (Terms){0}));
    }
}

static size_t count_uses(Span span, const char *name)
{
    size_t count = 0;
    SPAN_TOKENS (i, span)
        count += source_token_names(span.file, i, name);
    return count;
}

static bool uses_a_macro(const Subject *subject, Span span)
{
    SPAN_TOKENS (i, span)
        if (token_is_macro(subject->arena, subject->unit, span.file, i))
            return true;
    return false;
}

static bool only_names_a_value(const Subject *subject, const Variable *variable, const Editor *body)
{
    const Kernel *kernel = subject->kernel;
    VEC_FOR (edit, body->edits)
        if (span_contains(variable->declaration->span, edit.span))
            return false;
    VEC_FOR (other, kernel->variables)
        if (other != variable && other->declaration == variable->declaration && other->name)
            return false;
    STMT_WALK (piece, kernel, variable->declaration)
        if (piece != variable->declaration && (piece->kind != STMT_ASSIGN || piece->variable != variable))
            return false;
    /* A macro may name it too. */
    STMT_WALK (stmt, kernel, variable->declaration->parent)
        if (stmt != variable->declaration && stmt != variable->declaration->parent &&
            VEC_HAS(stmt->mentions, variable) && (!span_editable(stmt->span) || uses_a_macro(subject, stmt->span)))
            return false;
    return !variable->declaration->declares_other;
}

/* Takes out the indices that only the replaced reads used, of which compilers would warn. */
static void drop_unused(const Strips *s, Editor *body)
{
    const Writer *w = s->w;
    const Kernel *kernel = s->p->subject->kernel;
    const Stmt *loop = s->p->counted.loop;
    for (size_t i = kernel->variables.count; i-- > 0;) {
        const Variable *variable = kernel->variables.items[i];
        const Stmt *declaration = variable->declaration;
        if (!variable->name || variable->call || !stmt_contains(loop->body, declaration) ||
            declaration->parent->kind != STMT_BLOCK || !span_editable(declaration->span))
            continue;
        const Span scope = declaration->parent->span;
        size_t dropped = 0;
        bool is_added = false;
        VEC_FOR (edit, body->edits) {
            dropped += span_contains(scope, edit.span) ? count_uses(edit.span, variable->name) : 0;
            is_added |= code_names(edit.code, variable->name);
        }
        if (!dropped || is_added || count_uses(scope, variable->name) != dropped + 1)
            continue;
        if (only_names_a_value(s->p->subject, variable, body))
            editor_delete(body, declaration->span);
        else
            editor_insert(body, declaration->span.file, declaration->span.end, CODE(" (void)%n;", variable->name));
    }
}

static const char *counter_type(const Strips *s)
{
    const Writer *w = s->w;
    const Variable *counter = s->p->counted.counter->variable;
    const Span init = s->p->counted.loop->loop.init_span;
    if (!span_contains(init, counter->name_span))
        return type_constants(s->p->subject->kernel, counter->constants) ? STRING("decltype(%s)", counter->name)
                                                                         : counter->type->spelling;
    const SourceFile *file = init.file;
    const Span words = {file, init.begin, file->tokens.items[source_token_from(file, counter->name_span.begin) - 1].end,
                        true};
    return span_has_token(words, "auto register") ? counter->type->spelling : span_text(w->arena, words);
}

static const Code *plus_base(const Strips *s, const char *name)
{
    const Writer *w = s->w;
    return s->p->base ? CODE("%c + %n", operand_of(s, s->p->base), name) : CODE("%n", name);
}

static const Code *write_compute(const Strips *s)
{
    const Writer *w = s->w;
    const Promotion *p = s->p;
    const Stmt *loop = p->counted.loop;
    Editor body = editor_like(&w->editor);
    for (size_t i = 0; i < p->reads.count; i++)
        redirect(s, &p->reads.items[i], s->tiles.items[i], &body);
    for (size_t i = 0; i < p->kept.count; i++)
        redirect(s, &p->kept.items[i], s->registers.items[i], &body);
    drop_unused(s, &body);
    const Span init = loop->loop.init_span, first = p->text.first_value;
    const bool goes_up = p->counted.step > 0;
    const Code *start = plus_base(s, s->locals[LOCAL_START]);
    /* With != the compiler knows the count even where the counter may wrap. */
    const Code *compute =
        CODE("for (%c%c; %n %s %c %s %c;%s%c",
             first.file ? quote(w->arena, (Span){init.file, init.begin, first.begin, true}, loop->span)
                        : CODE("%n = ", s->counter),
             start, s->counter,
             !p->counted.counter->type->is_signed ? "!="
             : goes_up                            ? "<"
                                                  : ">",
             start, goes_up ? "+" : "-", value_of(s, p->is_ragged ? p->moved : p->advance),
             loop->loop.step_span.file ? " " : "", editor_quote(&body, p->text.rest, loop->span));
    /* Over a constant count, a bare `#pragma unroll` would unroll what the original left rolled. */
    if (p->is_ragged)
        compute = CODE("%c%c", quote(w->arena, p->text.pragmas, loop->span), compute);
    return w->active && p->vote != VOTE_ALL ? CODE("if (%n) {%i\n}", w->active, CODE("\n%c", compute)) : compute;
}

/* ---- The block's test ---- */

static bool counts_active(const Strips *s)
{
    return s->w->active && (s->p->vote == VOTE_CORNER || s->p->needs_two);
}

static const Code *write_shape_test(const Strips *s)
{
    const Writer *w = s->w;
    const ThreadGrid *grid = &s->p->grid;
    Codes tests = {0};
    for (int i = 0; i < COORDINATES; i++)
        if (!grid->is_open || grid->size[i] == 1)
            VEC_PUSH(w->arena, tests,
                     CODE("%s == %d", builtin_spelling(BUILTIN_BLOCK_DIM_X + i), (int)grid->shape.size[i]));
    if (grid->is_open && s->p->needs_two && !w->active)
        VEC_PUSH(w->arena, tests, CODE("blockDim.x > 1"));
    return code_join(w->arena, tests, " && ");
}

static void add_votes(const Strips *s, Codes *tests)
{
    const Writer *w = s->w;
    const Promotion *p = s->p;
    Codes corner = {0};
    for (int i = 0; i < COORDINATES && counts_active(s); i++) {
        if (!s->locals[LOCAL_ACTIVE + i])
            continue;
        if (!corner.count)
            VEC_PUSH(w->arena, *tests, CODE("%n > %d", s->locals[LOCAL_ACTIVE + i], p->needs_two ? 1 : 0));
        VEC_PUSH(w->arena, corner, CODE("%n < %n", s->locals[LOCAL_THREAD + i], s->locals[LOCAL_ACTIVE + i]));
    }
    bool has_witness = false;
    VEC_FOR (staged, p->reads)
        has_witness |= staged.witness.count > 0;
    if (w->active && p->vote == VOTE_ALL)
        VEC_PUSH(w->arena, *tests, CODE("__syncthreads_and(%n)", w->active));
    else if (p->vote == VOTE_CORNER)
        VEC_PUSH(w->arena, *tests,
                 CODE("__syncthreads_and(%n == (%c))", w->active, code_join(w->arena, corner, " && ")));
    else if (w->active && !corner.count && !has_witness)
        VEC_PUSH(w->arena, *tests, CODE("__syncthreads_or(%n)", w->active));
    VEC_FOR (staged, p->reads) {
        Codes parts = {0};
        VEC_PUSH(w->arena, parts, w->active ? CODE("%n", w->active) : NULL);
        add_conditions(s, staged.witness, &parts);
        if (staged.witness.count)
            codes_add_once(w->arena, tests, CODE("__syncthreads_or(%c)", code_join(w->arena, parts, " && ")));
    }
}

/* Another build may give the counter a type in which a strip's end wraps, or in which the last strip cannot go below
 * zero. */
static void add_counter_tests(const Strips *s, Codes *tests)
{
    const Writer *w = s->w;
    const Term *counter = s->p->counted.counter;
    if (!type_constants(s->p->subject->kernel, counter->variable->constants))
        return;
    const char *type = counter_type(s);
    VEC_PUSH(w->arena, *tests, CODE("sizeof(%s) >= sizeof(int)", type));
    if (counter->type->is_signed && s->p->counted.step < 0)
        VEC_PUSH(w->arena, *tests, CODE("(%s)-1 < (%s)1", type, type));
}

static const Code *write_test(const Strips *s)
{
    const Writer *w = s->w;
    Codes tests = {0};
    const Code *shape = write_shape_test(s);
    if (shape)
        VEC_PUSH(w->arena, tests, shape);
    if (s->apart)
        VEC_PUSH(w->arena, tests, CODE("%n", s->apart));
    add_counter_tests(s, &tests);
    add_conditions(s, s->p->tests, &tests);
    add_votes(s, &tests);
    return tests.count ? CODE("%i", code_fill(w->arena, tests, " &&", LINE_WIDTH)) : CODE("true");
}

/* ---- Declarations ---- */

static const Code *write_coordinates(const Strips *s)
{
    const Writer *w = s->w;
    const ThreadGrid *grid = &s->p->grid;
    Codes parts = {0};
    for (int i = 0; i < COORDINATES; i++) {
        if (grid->size[i] == 1 || s->p->coordinates[i])
            continue;
        VEC_PUSH(w->arena, parts,
                 grid->is_split
                     ? CODE("%n = threadIdx.x %s %d", s->locals[LOCAL_THREAD + i], i ? "/" : "%", (int)grid->size[0])
                     : CODE("%n = %s", s->locals[LOCAL_THREAD + i], builtin_spelling(BUILTIN_THREAD_X + i)));
    }
    return parts.count ? CODE("const int %c;\n", code_join(w->arena, parts, ", ")) : NULL;
}

/* Along each coordinate, among the threads whose others are zero. */
static const Code *write_counts(const Strips *s)
{
    const Writer *w = s->w;
    const Code *code = NULL;
    for (int i = 0; i < COORDINATES; i++) {
        const Code *test = CODE("%n", w->active);
        for (int other = 0; other < COORDINATES; other++)
            if (other != i && s->p->grid.size[other] > 1)
                code_add(w->arena, &test, " && %n == 0", s->locals[LOCAL_THREAD + other]);
        if (s->locals[LOCAL_ACTIVE + i])
            code_add(w->arena, &code, "const int %n = __syncthreads_count(%c);\n", s->locals[LOCAL_ACTIVE + i], test);
    }
    return code;
}

/* Shared memory cannot be constructed, so a class with a constructor gets bare bytes. */
static const Code *write_tile(const Writer *w, const StagedRead *staged, const char *tile, const char *bytes)
{
    const char *type = staged->element;
    const Code *rows = NULL;
    for (size_t i = 1; i < staged->dimensions.count; i++)
        code_add(w->arena, &rows, "[%d]", (int)staged->dimensions.items[i]);
    if (!staged->read.type->is_constructed)
        return CODE("__shared__ %s %n[%d]%c;", type, tile, (int)staged->dimensions.items[0], rows);
    return CODE(
        "__shared__ __align__(%d) unsigned char %n[%d * sizeof(%s)];\nauto *%n = reinterpret_cast<%s %s%c>(%n);",
        (int)(staged->read.type->alignment > CHUNK_BYTES ? staged->read.type->alignment : CHUNK_BYTES), bytes,
        (int)(staged_bytes(staged) / staged->read.type->size), type, tile, type, rows ? "(*)" : "*", rows, bytes);
}

static const Code *write_kept(const Strips *s, const StagedRead *kept, const char *name)
{
    const Writer *w = s->w;
    const char *element = s->locals[LOCAL_ELEMENT];
    const Code *value = printed(s, print_object, kept->source);
    if (w->active && s->p->vote != VOTE_ALL)
        value = CODE("%n ? %c : %s", w->active, value, zero_of(w, kept->element));
    if (!kept->row_length)
        return CODE("%s %n = %c;", kept->element, name, value);
    return CODE("%s %n[%c];\nfor (int %n = 0; %n < %c; %n++)\n\t%n[%n] = %c;", kept->element, name,
                value_of(s, kept->row_length), element, element, operand_of(s, kept->row_length), element, name,
                element, value);
}

static const Code *write_tiles(const Strips *s)
{
    const Writer *w = s->w;
    const Promotion *p = s->p;
    const Code *code = NULL;
    for (size_t i = 0; i < p->reads.count; i++)
        code_add(w->arena, &code, "%c\n", write_tile(w, &p->reads.items[i], s->tiles.items[i], s->arrays.items[i]));
    if (p->vote != VOTE_CORNER)
        code_add(w->arena, &code, "%c", write_coordinates(s));
    for (size_t i = 0; i < p->kept.count; i++)
        code_add(w->arena, &code, "%c\n", write_kept(s, &p->kept.items[i], s->registers.items[i]));
    if (p->width)
        code_add(w->arena, &code, "const int %n = %c > %d ? %d / %c : %d;\n", s->locals[LOCAL_STRIP],
                 value_of(s, p->width), p->capacity / p->strip, p->capacity, operand_of(s, p->width), p->strip);
    if (!w->active && p->follows_writes)
        code_add(w->arena, &code, "__syncthreads(); // the tiles must hold what this block has written\n");
    return code;
}

static const char *shared_name(Writer *w, Local local, const char *wanted)
{
    if (!w->shared_names[local])
        w->shared_names[local] = names_claim(&w->names, wanted);
    return w->shared_names[local];
}

static const char *tile_name(Writer *w, const SharedRead *read, bool is_kept)
{
    const char *array = read->field ? STRING("%s_%s", read->array, read->field) : read->array;
    char *name = string_copy(w->arena, STRING(is_kept ? "own_%s" : read->field ? "%s" : "%s_tile", array));
    for (char *c = name; *c; c++)
        *c = *c == '.' ? '_' : *c;
    return names_claim(&w->names, name);
}

static void claim_names(Strips *s)
{
    static const char *const wanted[LOCAL_COUNT] = {
        NULL,          NULL,           "strip", "length", "e", "r", "c", "tx", "ty", "tz", "active_columns",
        "active_rows", "active_planes"};
    Writer *w = s->w;
    const Promotion *p = s->p;
    s->counter = p->counted.counter->variable->name;
    if (!w->counter || !string_equal(w->counter, s->counter))
        w->shared_names[LOCAL_START] = NULL;
    w->counter = s->counter;
    s->locals[LOCAL_START] = shared_name(
        w, LOCAL_START,
        STRING(isdigit((unsigned char)s->counter[strlen(s->counter) - 1]) ? "%s_start" : "%s0", s->counter));
    s->end = s->locals[LOCAL_END] = names_claim(&w->names, STRING("%s_end", s->counter));
    s->apart = p->alias_tests.count ? names_claim(&w->names, "apart") : NULL;
    for (Local local = LOCAL_STRIP; local < LOCAL_THREAD; local++)
        s->locals[local] = shared_name(w, local, wanted[local]);
    for (int i = 0; i < COORDINATES; i++) {
        const Local local = LOCAL_THREAD + i;
        /* The vote needs them outside the strips' scope. */
        s->locals[local] = p->coordinates[i]        ? p->coordinates[i]
                           : p->vote == VOTE_CORNER ? names_claim(&w->names, wanted[local])
                                                    : shared_name(w, local, wanted[local]);
        const bool is_line = p->grid.size[1] * p->grid.size[2] == 1;
        if (counts_active(s) && p->grid.size[i] > 1)
            s->locals[LOCAL_ACTIVE + i] = names_claim(&w->names, is_line ? "active_threads" : wanted[LOCAL_ACTIVE + i]);
    }
    VEC_FOR (staged, p->reads) {
        const char *tile = tile_name(w, &staged.read, false);
        VEC_PUSH(w->arena, s->tiles, tile);
        VEC_PUSH(w->arena, s->arrays,
                 staged.read.type->is_constructed ? names_claim(&w->names, STRING("%s_bytes", tile)) : tile);
    }
    VEC_FOR (kept, p->kept)
        VEC_PUSH(w->arena, s->registers, tile_name(w, &kept.read, true));
    strings_append(w->arena, w->tiles, s->arrays);
}

static void write_alias_check(const Strips *s)
{
    Writer *w = s->w;
    const Kernel *kernel = s->p->subject->kernel;
    const Code *check = print_alias_check(kernel, &w->names, s->p->alias_tests, s->apart);
    const Stmt *leading = last_leading_constant(kernel);
    if (check && leading)
        editor_prepend_after(&w->editor, kernel->body, leading->span, check);
    else if (check)
        editor_prepend(&w->editor, kernel->body, check);
}

/* ---- The strips ---- */

static const Code *write_strip_loop(const Strips *s)
{
    const Writer *w = s->w;
    const Promotion *p = s->p;
    UserHints asked = p->counted.loop->hints;
    asked.promoted = NULL;
    const char *start = s->locals[LOCAL_START], *hints = hints_text(w->arena, asked);
    const Code *advance = value_of(s, p->advance), *body = NULL;
    const Code *left = value_of(s, p->left),
               *strip = p->width ? CODE("%n", s->locals[LOCAL_STRIP]) : CODE("%d", p->strip);
    if (p->is_ragged)
        body = CODE("\nconst int %n = %c < %c ? %c : %c;", s->locals[LOCAL_LENGTH], left, strip, left, strip);
    for (size_t i = 0; i < p->reads.count; i++)
        code_add(w->arena, &body, "\n%c", write_copy(s, &p->reads.items[i], s->tiles.items[i]));
    code_add(w->arena, &body, "\n__syncthreads();\n%c\n__syncthreads();", write_compute(s));
    const bool goes_up = p->counted.step > 0;
    return CODE("%cfor (%s %n = %c; %n %s %n; %n %s %c) {%i\n}", *hints ? CODE("// copylift: %s\n", hints) : NULL,
                counter_type(s), start, value_of(s, p->first), start, goes_up ? "<" : ">", s->end, start,
                goes_up ? "+=" : "-=", advance, body);
}

const Code *write_strips(Writer *w, const Promotion *p)
{
    Strips strips = {.w = w, .p = p}, *s = &strips;
    claim_names(s);
    write_alias_check(s);
    const bool edits_header = p->text.first_value.file;
    const Code *code =
        CODE("// %s\n", p->is_ragged
                            ? "A block that passes this test reads from shared tiles, and skips the loop after it."
                            : "Whole strips of iterations read from shared tiles. The loop after them does the rest.");
    if (p->vote == VOTE_CORNER)
        code_add(w->arena, &code, "%c", write_coordinates(s));
    if (counts_active(s))
        code_add(w->arena, &code, "%c", write_counts(s));
    if (edits_header) {
        code_add(w->arena, &code, "%s %n = %c;\n", counter_type(s), s->end, value_of(s, p->first));
        editor_replace(&w->editor, p->text.first_value, plus_base(s, s->end));
    }
    const Code *staged =
        CODE("\n%c%s%n = %c;\n%c", write_tiles(s), edits_header ? "" : STRING("const %s ", counter_type(s)), s->end,
             value_of(s, p->end), write_strip_loop(s));
    return CODE("%cif (%c) {%i\n}", code, write_test(s), staged);
}
