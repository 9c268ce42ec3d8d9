#include "transforms/layouts/spelling.h"

#include "core/ir/identifiers.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "transforms/plan/editable.h"

/* Passes over up to `rank` subscripts from the token at *at, and returns how many there are. */
static int skip_subscripts(const SourceFile *file, size_t *at, int rank)
{
    int count = 0;
    for (; count < rank && source_token_in(file, *at, "["); count++)
        *at = source_token_closing(file, *at) + 1;
    return count;
}

static bool is_cast_whole(const ArrayUse *use, const SourceFile *file, size_t name)
{
    VEC_FOR (flat, use->flat_accesses)
        if (flat.bare_name.file == file && flat.bare_name.begin == file->tokens.items[name].begin)
            return true;
    return false;
}

/* `sizeof(tile)` and `tile[row]` make no access, and would change. An addition may stand for the last subscript. */
static bool is_always_subscripted(const ArrayUse *use, Span text)
{
    SPAN_TOKENS (i, text) {
        if (!source_token_in(text.file, i, use->array->name) || source_token_in(text.file, i - 1, ". ->"))
            continue;
        if (is_cast_whole(use, text.file, i))
            continue;
        size_t after = i + 1;
        const int count = skip_subscripts(text.file, &after, use->rank);
        if (count < use->rank && !(count == use->rank - 1 && source_token_in(text.file, after, "+")))
            return false;
    }
    return true;
}

/* In `#define MAX(a, b)`, `a` is no array. */
static bool has_parameter(Span definition, const char *name)
{
    const SourceFile *file = definition.file;
    const size_t open = source_token_from(file, definition.begin) + 2;
    if (!source_token_in(file, open, "(") || file->tokens.items[open].begin != file->tokens.items[open - 1].end)
        return false;
    for (size_t i = open, close = source_token_closing(file, open); i < close; i++)
        if (source_token_in(file, i, name))
            return true;
    return false;
}

static bool macros_subscript_it(const Plan *plan, const ArrayUse *use)
{
    VEC_FOR (file, plan->subject->unit->files) {
        const Spans bodies = macro_definitions(plan->arena, file);
        VEC_FOR (body, bodies)
            if (!is_always_subscripted(use, body) && !has_parameter(body, use->array->name))
                return false;
    }
    return true;
}

static bool captures_by_default(const Function *function)
{
    const Span span = function->span;
    return function->captures_by_reference ||
           (function->is_lambda && source_token_in(span.file, source_token_from(span.file, span.begin) + 1, "="));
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
static bool is_named_in_its_declaration(const Variable *array)
{
    const Span rest = {array->name_span.file, array->name_span.end, array->declaration_span.end, false};
    return span_has_token(rest, array->name);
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
        !macros_subscript_it(plan, use) || has_function_without_captures(kernel) || is_named_in_its_declaration(array))
        return refusal(
            plan->arena, REASON_TILE_ESCAPES, NULL, NULL,
            "'%s' keeps its layout: it is named without all of its subscripts, or in a lambda or local class",
            array->name);
    VEC_FOR (found, use->accesses) {
        const Stmt *stmt = found.access->stmt;
        if (leading_dimension(use, found.access) &&
            (uneditable_call(plan, stmt) || !span_editable(stmt->access.matrix->stride_span) ||
             !span_editable(stmt->span)))
            return refusal(
                plan->arena, REASON_NOT_EDITABLE, stmt, "this one",
                "'%s' keeps its layout: a leading dimension is in a macro, or in a helper that cannot be changed",
                array->name);
    }
    return NULL;
}

Span last_extent_span(const ArrayUse *use)
{
    const SourceFile *file = use->array->name_span.file;
    size_t at = source_token_from(file, use->array->name_span.end);
    if (skip_subscripts(file, &at, use->rank - 1) < use->rank - 1 || !source_token_in(file, at, "["))
        return (Span){0};
    return (Span){file, file->tokens.items[at].end, file->tokens.items[source_token_closing(file, at)].begin, true};
}
