#include "rewriter/kernel/layout.h"

#include "core/support/source_tokens.h"

const Code *layout_binding(Emitter *e, const Variable *array, const Code *storage)
{
    const Layout *layout = plan_layout_of(e->plan, array);
    if (!layout || !layout->needs_view)
        return CODE("auto &%n = %c;", array->name, storage);
    const bool is_declared = layout->row == layout->use->last_extent;
    const Code *row = code_number(e->arena, layout->row, NUMBER_SIZE, is_declared ? array->constants : 0);
    if (layout->pad)
        return CODE("const auto %n = @padded_view<%c, %c>(%c);", array->name, row,
                    emit_gated(e, emit_size(e, layout->pad), 0, false), storage);
    return CODE("const auto %n = @swizzled_view<%c, %c, %c, %c>(%c);", array->name, row,
                emit_size(e, layout->swizzle.unit), emit_size(e, layout->swizzle.rows_in_phase),
                emit_gated(e, emit_size(e, layout->swizzle.phases), 1, false), storage);
}

static bool needs_own_storage(const Plan *plan, const Layout *layout, const Stmt *stmt)
{
    return layout->use->array->declaration == stmt && layout->needs_view && !plan_pipeline_of(plan, layout->use->array);
}

static void add_to(Emitter *e, Span number, int64_t added)
{
    /* A macro may stand for anything, such as `1 << 5`. */
    bool binds_loosely = span_has_token(number, "<< >> < > <= >= == != & | ^ && || ? = ,");
    VEC_FOR (constant, e->plan->subject->kernel->constants)
        binds_loosely |= constant.needs_parentheses && span_names(number, constant.name);
    editor_replace(&e->editor, number,
                   CODE(binds_loosely ? "(%c) + %c" : "%c + %c", quote(e->arena, number, number),
                        emit_gated(e, emit_size(e, added), 0, true)));
}

/* One call of wmma makes several accesses, of which the first stands for all. */
static void lengthen_stride(Emitter *e, const Layout *layout, const Stmt *stmt)
{
    VEC_FOR (found, layout->use->accesses) {
        const int64_t stride = leading_dimension(layout->use, found.access);
        if (!stride || stmt_access(found.access->stmt)->matrix != stmt_access(stmt)->matrix)
            continue;
        if (found.access->stmt == stmt)
            add_to(e, stmt->access.matrix->stride_span, stride / layout->row * layout->pad);
        return;
    }
}

void layout_edit_declaration(Emitter *e, const Stmt *stmt)
{
    VEC_FOR (layout, e->plan->layouts) {
        const Variable *array = layout.use->array;
        if (array->declaration == stmt && layout.pad)
            add_to(e, layout.last_extent, layout.use->last_extent / layout.row * layout.pad);
        if (stmt_access(stmt)->matrix)
            lengthen_stride(e, &layout, stmt);
        if (needs_own_storage(e->plan, &layout, stmt))
            editor_replace(&e->editor, array->name_span, CODE("%n", storage_name(e, array, "storage")));
    }
}

const Code *layout_views(Emitter *e, const Stmt *stmt)
{
    Codes lines = {0};
    VEC_FOR (layout, e->plan->layouts)
        if (needs_own_storage(e->plan, &layout, stmt))
            VEC_PUSH(e->arena, lines,
                     layout_binding(e, layout.use->array, CODE("%n", storage_name(e, layout.use->array, "storage"))));
    return code_join(e->arena, lines, "\n");
}
