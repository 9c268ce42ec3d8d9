/* Calls of helpers and lambdas whose text changes. */
#include "transforms/sheet.h"

#include "support/text.h"
#include "transforms/gate.h"

#include <string.h>

static const char *gate_list(const Sheet *callee, const char *proved_type, const char *stages_type)
{
    const Writer *w = callee->writer;
    const char *proved = callee->uses_proved ? string_format(w->plan->arena, "%s%s", proved_type, w->proved) : "";
    return callee->uses_stages
               ? string_format(w->plan->arena, "%s%s%s%s", proved, *proved ? ", " : "", stages_type, w->stages)
               : proved;
}

static void pass_gate(Sheet *caller, Sheet *callee)
{
    Arena *arena = caller->page.arena;
    const Function *function = callee->function;
    const Span name = callee->call->callee_span;
    const char *parameters = gate_list(callee, "bool ", "int "), *arguments = gate_list(callee, "", "");
    if (function->template_span.file)
        sheet_insert(callee, function->span.file, function->template_span.begin,
                     string_format(arena, "%s, ", parameters));
    else
        sheet_insert(callee, function->span.file, function->span.begin,
                     string_format(arena, "template <%s> ", parameters));
    const char *after = name.file->bytes + name.end;
    after += strspn(after, " \t\r\n");
    if (*after == '<')
        sheet_insert(caller, name.file, (unsigned)(after + 1 - name.file->bytes),
                     string_format(arena, "%s%s", arguments, after[1 + strspn(after + 1, " ")] == '>' ? "" : ", "));
    else
        sheet_insert(caller, name.file, name.end, string_format(arena, "<%s>", arguments));
}

/* A lambda is edited where it stands, so every call of it must want the same. */
static bool is_called_once(const Kernel *kernel, const Stmt *call)
{
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && stmt != call && span_same(stmt->function->span, call->function->span))
            return false;
    return true;
}

static void write_lambda(Sheet *sheet, Sheet *lambda)
{
    if (!is_called_once(sheet->writer->plan->subject->kernel, lambda->call) ||
        !span_contains(sheet->function->span, lambda->function->span) ||
        !string_starts_with(lambda->function->span.file->bytes + lambda->function->span.begin, "[&]")) {
        writer_give_up(sheet->writer, lambda->call,
                       refusal(sheet->page.arena, REASON_NOT_EDITABLE, lambda->call, "called here",
                               "left alone: the lambda that holds it cannot be changed for this call"));
        return;
    }
    sheet->uses_proved |= lambda->uses_proved;
    sheet->uses_lifted |= lambda->uses_lifted;
    sheet->uses_stages |= lambda->uses_stages;
    VEC_FOR (edit, lambda->page.edits)
        VEC_PUSH(sheet->page.arena, sheet->lambda_edits, edit);
}

static bool changes_within(const Sheet *sheet, const Stmt *root)
{
    const Plan *plan = sheet->writer->plan;
    STMT_WALK (stmt, plan->subject->kernel, root) {
        const Step *step = sheet_step(sheet, stmt);
        if (step->wait.kind != WAIT_NONE || step->store_wait || step->loads.count || step->starts || step->is_redealt)
            return true;
    }
    VEC_FOR (pipeline, plan->pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            if (tile->storage == STORAGE_SHARED && stmt_contains(root, tile->declaration))
                return true;
    return false;
}

/* A copy of a function has variables of its own, so none that lives on may be shared with another call. */
static bool keeps_state_between_calls(const Kernel *kernel, const Stmt *call)
{
    VEC_FOR (variable, kernel->variables)
        if (span_contains(call->function->span, variable->name_span) &&
            (variable->storage == STORAGE_GLOBAL ||
             (variable->storage == STORAGE_SHARED && !is_called_once(kernel, call))))
            return true;
    return false;
}

static bool can_redirect(const Plan *plan, const Stmt *call)
{
    const Function *function = call->function;
    const bool is_defined_later =
        source_file_same(function->span.file, call->span.file) && function->span.begin > call->span.begin;
    return function->can_be_copied && span_editable(call->callee_span) && span_editable(function->span) &&
           span_editable(function->name_span) && !is_defined_later && !call_may_vary(plan->subject->kernel, call) &&
           !keeps_state_between_calls(plan->subject->kernel, call);
}

void sheet_write_call(Sheet *sheet, const Stmt *call)
{
    Writer *writer = sheet->writer;
    Arena *arena = sheet->page.arena;
    const Function *function = call->function;
    sheet_write_statement(sheet, call->head, NULL);
    if (!changes_within(sheet, call->body))
        return;
    if (!plan_can_edit(writer->plan, function) || (!function->is_lambda && !can_redirect(writer->plan, call))) {
        writer_give_up(writer, call,
                       refusal(arena, REASON_NOT_EDITABLE, call, "called here",
                               "left alone: '%s' cannot be changed for this call", function->name));
        return;
    }
    Sheet callee = {.writer = writer, .call = call, .function = function, .page = page_new(arena, function)};
    sheet_write_statement(&callee, call->body, NULL);
    if (function->is_lambda) {
        write_lambda(sheet, &callee);
        return;
    }
    sheet_finish(&callee, call->body, NULL);
    const bool is_passed = sheet_inherits_gate(&callee) && (callee.uses_proved || callee.uses_stages);
    sheet_insert(sheet, call->callee_span.file, call->callee_span.end,
                 mark_text(arena, MARK_SUFFIX, (int64_t)writer->drafts->drafts.count, 0));
    if (is_passed) {
        pass_gate(sheet, &callee);
        sheet->uses_proved |= callee.uses_proved;
        sheet->uses_stages |= callee.uses_stages;
    }
    VEC_PUSH(arena, writer->drafts->drafts, (Draft){function, call, callee.page.edits, is_passed});
}
