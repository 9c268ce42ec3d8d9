#include "transforms/layouts/spelling.h"

#include "core/ir/identifiers.h"
#include "core/ir/surround.h"
#include "core/support/text.h"
#include "transforms/editable.h"

#include <string.h>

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
        if (stmt->kind == STMT_CALL && stmt->callee.function->span.file &&
            span_contains(kernel->function->body_span, stmt->callee.function->span) &&
            !captures_by_default(stmt->callee.function))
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

const Reason *layout_spelling_obstacle(const Plan *plan, const ArrayUse *use)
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
            (stmt->call || !span_editable(stmt->access.matrix->stride_span) || !span_editable(stmt->span)))
            return refusal(plan->arena, REASON_NOT_EDITABLE, stmt, "this one",
                           "'%s' keeps its layout: a leading dimension is in a helper or a macro", array->name);
    }
    return NULL;
}

Span last_extent_span(const ArrayUse *use)
{
    const Span name = use->array->name_span;
    Span extent = {0};
    count_subscripts(name.file, name.file->bytes + name.end, use->rank, &extent);
    return extent;
}
