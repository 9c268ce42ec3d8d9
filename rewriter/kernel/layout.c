#include "rewriter/kernel/layout.h"

#include "core/support/text.h"
#include "rewriter/kernel/prefetch.h"
#include "rewriter/source/placeholders.h"
#include "transforms/layout.h"

#include <string.h>

/* ---- What the text allows ---- */

/* Passes over up to `rank` subscripts. Returns how many there are, and sets *last to the inside of the last. */
static int count_subscripts(const SourceFile *file, const char *at, int rank, Span *last)
{
    int count = 0;
    for (; count < rank && *(at += strspn(at, " \t\r\n\\")) == '['; count++) {
        const char *open = at++;
        for (int depth = 1; depth; at++) {
            if (!*at)
                return count;
            depth += (*at == '[') - (*at == ']');
        }
        *last = (Span){file, (unsigned)(open + 1 - file->bytes), (unsigned)(at - 1 - file->bytes), true};
    }
    return count;
}

static bool is_word(const char *at, size_t length, const char *name)
{
    return length == strlen(name) && !strncmp(at, name, length);
}

static bool names_a_field(const SourceFile *file, const char *at)
{
    return at - file->bytes > 2 && (at[-1] == '.' || (at[-1] == '>' && at[-2] == '-' && at[-3] != '-'));
}

/* The name is followed by all of its subscripts, or by an addition in place of the last. */
static bool names_an_element(const ArrayUse *use, const SourceFile *file, const char *after)
{
    Span last = {0};
    const int count = count_subscripts(file, after, use->rank, &last);
    after = count ? file->bytes + last.end + 1 : after;
    return count == use->rank || (count == use->rank - 1 && after[strspn(after, " \t\r\n")] == '+');
}

/* `sizeof(tile)` and `tile[row]` make no access, and would change. */
static bool is_always_subscripted(const ArrayUse *use, Span text)
{
    const char *at = text.file->bytes + text.begin, *end = text.file->bytes + text.end;
    for (size_t length; (length = next_identifier(&at, end)); at += length)
        if (is_word(at, length, use->array->name) && !names_a_field(text.file, at) &&
            !names_an_element(use, text.file, at + length))
            return false;
    return true;
}

/* In `#define MAX(a, b)`, `a` is no array. */
static bool has_parameter(Arena *arena, Span definition, const char *name)
{
    const char *at = definition.file->bytes + definition.begin + strlen("define");
    const char *end = definition.file->bytes + definition.end;
    const size_t length = next_identifier(&at, end);
    at += length;
    return *at == '(' && text_names(string_slice(arena, at, strcspn(at, ")")), name);
}

static bool macros_subscript_it(const Plan *plan, const ArrayUse *use)
{
    VEC_FOR (file, plan->subject->unit->files) {
        const Spans bodies = macro_definitions(plan->arena, file);
        VEC_FOR (body, bodies)
            if (!is_always_subscripted(use, body) && !has_parameter(plan->arena, body, use->array->name))
                return false;
    }
    return true;
}

static bool captures_by_default(const Function *function)
{
    const char *at = function->span.file->bytes + function->span.begin + 1;
    at += strspn(at, " \t");
    return function->is_lambda && (*at == '=' || (*at == '&' && strchr(",]", at[1 + strspn(at + 1, " \t")])));
}

/* An array has static storage. A view is a local, which a lambda has to capture and a local class cannot name. */
static bool has_function_without_captures(const Kernel *kernel)
{
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && stmt->function->span.file &&
            span_contains(kernel->function->body_span, stmt->function->span) && !captures_by_default(stmt->function))
            return true;
    return false;
}

/* The view comes after the whole declaration. */
static bool is_named_in_its_declaration(Arena *arena, const Variable *array)
{
    Span rest = array->declaration_span;
    rest.begin = array->name_span.end;
    const char *at = span_text(arena, rest), *end = at + strlen(at);
    for (size_t length; (length = next_identifier(&at, end)); at += length)
        if (is_word(at, length, array->name))
            return true;
    return false;
}

const Reason *view_obstacle(const Plan *plan, const ArrayUse *use)
{
    const Variable *array = use->array;
    const Kernel *kernel = plan->subject->kernel;
    if (!array->declaration || array->call || !span_editable(array->name_span) ||
        !span_editable(array->declaration_span) || !lines_can_surround(array->declaration) ||
        lines_need_braces(array->declaration) || !plan_can_edit(plan, kernel->function))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                       "'%s' keeps its layout: it is not declared in the kernel's own text", array->name);
    if (array->resists_rebinding || !is_always_subscripted(use, kernel->function->body_span) ||
        !macros_subscript_it(plan, use) || has_function_without_captures(kernel) ||
        is_named_in_its_declaration(plan->arena, array))
        return refusal(
            plan->arena, REASON_TILE_ESCAPES, NULL, NULL,
            "'%s' keeps its layout: it is named without all of its subscripts, or in a lambda or local class",
            array->name);
    VEC_FOR (found, use->accesses) {
        const Stmt *stmt = found.access->stmt;
        if (leading_dimension(use, found.access) &&
            (stmt->call || !span_editable(stmt->matrix->stride_span) || !span_editable(stmt->span)))
            return refusal(plan->arena, REASON_NOT_EDITABLE, stmt, "this one",
                           "'%s' keeps its layout: a leading dimension is in a helper or a macro", array->name);
    }
    return NULL;
}

/* ---- Writing ---- */

/* Behind a closed gate the layout is the old one. */
static const char *gated_number(Sheet *sheet, int64_t value, int otherwise, bool is_operand)
{
    const Plan *plan = sheet->writer->plan;
    const char *number = mark_number(plan->arena, value, 0, false);
    if (!plan->constants)
        return number;
    sheet->uses_proved = true;
    return string_format(plan->arena, is_operand ? "(%s ? %s : %d)" : "%s ? %s : %d", sheet->writer->proved, number,
                         otherwise);
}

const char *view_binding_text(Sheet *sheet, const Variable *array, const char *storage)
{
    Arena *arena = sheet->page.arena;
    const Layout *layout = layout_of(sheet->writer->plan, array);
    if (!layout || !layout->needs_view)
        return string_format(arena, "auto &%s = %s;", array->name, storage);
    const char *row = mark_number(arena, layout->row, array->constants, false);
    if (layout->pad)
        return string_format(arena, "const auto %s = copylift::padded_view<%s, %s>(%s);", array->name, row,
                             gated_number(sheet, layout->pad, 0, false), storage);
    return string_format(arena, "const auto %s = copylift::swizzled_view<%s, %s, %s, %s>(%s);", array->name, row,
                         mark_number(arena, layout->swizzle.unit, 0, false),
                         mark_number(arena, layout->swizzle.rows_in_phase, 0, false),
                         gated_number(sheet, layout->swizzle.phases, 1, false), storage);
}

static bool needs_own_storage(const Plan *plan, const Layout *layout, const Stmt *stmt)
{
    return layout->use->array->declaration == stmt && layout->needs_view && !prefetch_stages(plan, layout->use->array);
}

static const char *storage_name(Writer *writer, const Variable *array)
{
    if (!writer->stage_names[array->id])
        writer->stage_names[array->id] =
            names_claim(&writer->names, string_format(writer->plan->arena, "%s_storage", array->name));
    return writer->stage_names[array->id];
}

static void add_to(Sheet *sheet, Span number, int64_t added)
{
    const char *text = span_text(sheet->page.arena, number);
    /* A macro may stand for anything, such as `1 << 5`. */
    bool binds_loosely = strpbrk(text, "<>&|^?=,") != NULL;
    VEC_FOR (constant, sheet->writer->plan->subject->kernel->constants)
        binds_loosely |= constant.needs_parentheses && text_names(text, constant.name);
    lines_replace(&sheet->page, number,
                  string_format(sheet->page.arena, binds_loosely ? "(%s) + %s" : "%s + %s", text,
                                gated_number(sheet, added, 0, true)));
}

static void lengthen(Sheet *sheet, const Layout *layout)
{
    const ArrayUse *use = layout->use;
    const Span name = use->array->name_span;
    Span extent = {0};
    count_subscripts(name.file, name.file->bytes + name.end, use->rank, &extent);
    add_to(sheet, extent, use->last_extent / layout->row * layout->pad);
}

/* One call of wmma makes several accesses, of which the first stands for all. */
static void lengthen_stride(Sheet *sheet, const Layout *layout, const Stmt *stmt)
{
    VEC_FOR (found, layout->use->accesses) {
        const int64_t stride = leading_dimension(layout->use, found.access);
        if (!stride || found.access->stmt->matrix != stmt->matrix)
            continue;
        if (found.access->stmt == stmt)
            add_to(sheet, stmt->matrix->stride_span, stride / layout->row * layout->pad);
        return;
    }
}

void view_write_declaration(Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    VEC_FOR (layout, plan->layouts) {
        if (layout.use->array->declaration == stmt && layout.pad)
            lengthen(sheet, &layout);
        if (stmt->matrix)
            lengthen_stride(sheet, &layout, stmt);
        if (needs_own_storage(plan, &layout, stmt))
            lines_replace(&sheet->page, layout.use->array->name_span, storage_name(sheet->writer, layout.use->array));
    }
}

const char *view_declarations_text(Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    VEC_FOR (layout, plan->layouts)
        if (needs_own_storage(plan, &layout, stmt))
            text_addf(&text, "%s%s", text.length ? "\n" : "",
                      view_binding_text(sheet, layout.use->array, storage_name(sheet->writer, layout.use->array)));
    return text.bytes;
}
