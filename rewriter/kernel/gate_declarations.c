/* The declarations at the top of a function: its gate, its stage count and its engine. */
#include "rewriter/kernel/emitter.h"

#include "core/support/text.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/kernel/gate.h"
#include "rewriter/kernel/tma.h"
#include "transforms/rungs/tile.h"

#include <string.h>

const char *sheet_gate(Sheet *sheet, bool is_needed)
{
    const Plan *plan = sheet->writer->plan;
    if (plan_tests_shape(plan) || plan->provisos.count) {
        sheet->uses_lifted = true;
        return sheet->writer->lifted;
    }
    sheet->uses_proved |= is_needed || plan->constants;
    return is_needed || plan->constants ? sheet->writer->proved : NULL;
}

const char *sheet_stages(Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    sheet->uses_stages |= plan->constants || plan->large_static_bytes || plan_stages_by_entry(plan);
    return sheet->uses_stages ? sheet->writer->stages : string_format(plan->arena, "%d", plan->stages);
}

static const char *shape_test(const Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    const bool has_map = plan->map_count && !sheet->call;
    const int64_t *size = plan->premises.shape.size;
    Text text = {.arena = plan->arena};
    for (int d = 0; d < (size[2] != 1 || !size[0] || has_map ? 3 : size[1] != 1 ? 2 : 1); d++)
        text_addf(&text, "%s%s", d ? ", " : "",
                  size[d] ? mark_number(plan->arena, size[d], shape_hint(plan, plan->constants), false)
                          : "copylift::any_size");
    return string_format(plan->arena, "copylift::block_is(%s%s%s)", has_map ? sheet->writer->map_names[0] : "",
                         has_map ? ", " : "", text_string(&text));
}

static const char *proviso_test(const Plan *plan, Proviso proviso)
{
    const char *name = proviso.parameter->variable->name;
    const long long number = proviso.number;
    if (proviso.kind == PROVISO_MULTIPLE)
        return string_format(plan->arena, "%s %% %s == 0", name,
                             mark_number(plan->arena, number, plan->constants, true));
    if (proviso.kind == PROVISO_AT_MOST)
        return string_format(plan->arena, "%s <= %lld", name, number);
    const bool is_signed = proviso.parameter->type->is_signed;
    if (proviso.kind == PROVISO_SPANS_GRID)
        return string_format(plan->arena, "%s >= %s * gridDim.x * blockDim.x", name, is_signed ? "1LL" : "1ULL");
    return string_format(plan->arena, "%s >= %s%s%s", name, proviso.widths > 1 ? "2 * " : "",
                         is_signed ? "int(blockDim.x)" : "blockDim.x",
                         number ? string_format(plan->arena, " + %lld", number) : "");
}

static const char *run_time_test(const Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    text_add(&text, plan->constants ? sheet->writer->proved : "");
    if (plan_tests_shape(plan))
        text_addf(&text, "%s%s", text.length ? " && " : "", shape_test(sheet));
    VEC_FOR (proviso, plan->provisos)
        text_addf(&text, "%s%s", text.length ? " && " : "", proviso_test(plan, proviso));
    return text_string(&text);
}

bool sheet_inherits_gate(const Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    return sheet->call &&
           (!gate_is_visible(plan, sheet->function) || (sheet->uses_stages && plan_stages_by_entry(plan)));
}

static const char *stages_test(const Writer *w)
{
    const Plan *plan = w->plan;
    if (!plan->large_static_bytes)
        return w->proved;
    return string_format(plan->arena, "%s%s%s <= copylift::static_shared_limit", plan->constants ? w->proved : "",
                         plan->constants ? " && " : "", mark_number(plan->arena, plan->large_static_bytes, 0, true));
}

static const char *gate_comment(const Plan *plan)
{
    return plan_score(plan) == LAYOUT_SCORE * (int)plan->layouts.count
               ? "// The shared layout changes only where this holds.\n"
               : "// Copies are asynchronous where this holds, and plain otherwise.\n";
}

static void declare_gate(Sheet *sheet, const Stmt *body, const char *entry_stages)
{
    const Writer *w = sheet->writer;
    const Plan *plan = w->plan;
    Text text = {.arena = plan->arena};
    if (sheet->uses_proved && !sheet_inherits_gate(sheet))
        text_addf(&text, "constexpr bool %s = %s;\n", w->proved, mark_text(plan->arena, MARK_GATE, 0, 0));
    if (sheet->uses_stages && !sheet_inherits_gate(sheet)) {
        const char *count = entry_stages ? entry_stages : string_format(plan->arena, "%d", plan->stages);
        if (plan->constants || plan->large_static_bytes)
            text_addf(&text, "constexpr int %s = %s ? %s : 1;\n", w->stages, stages_test(w), count);
    }
    if (sheet->uses_lifted)
        text_addf(&text, "const bool %s = %s;\n", w->lifted, run_time_test(sheet));
    const char *comment = text.length ? gate_comment(plan) : "";
    if (!sheet->call && plan_bypasses(plan, false).count)
        text_add(&text, alias_check_declarations(sheet->writer));
    if (plan->transfers.count && !sheet->call)
        text_addf(&text, "%s\n",
                  engine_declaration(sheet, sheet_gate(sheet, false) ? sheet_gate(sheet, false) : "true"));
    if (!text.length)
        return;
    const char *lines = string_format(plan->arena, "%s%s", comment, text_string(&text));
    Page front = sheet->page;
    front.edits = (Edits){0};
    lines_prepend(&front, body, string_slice(plan->arena, lines, strlen(lines) - 1));
    VEC_FOR (edit, sheet->page.edits)
        VEC_PUSH(plan->arena, front.edits, edit);
    sheet->page = front;
}

static void settle_uses(Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    if (plan->transfers.count && !sheet->call)
        sheet_gate(sheet, false);
    sheet->uses_proved |= (sheet->uses_lifted || sheet->uses_stages) && plan->constants;
}

void sheet_finish(Sheet *sheet, const Stmt *body, const char *entry_stages)
{
    VEC_FOR (edit, sheet->lambda_edits)
        VEC_PUSH(sheet->page.arena, sheet->page.edits, edit);
    settle_uses(sheet);
    declare_gate(sheet, body, entry_stages);
}
