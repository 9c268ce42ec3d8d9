/* Calls of helpers and lambdas whose text changes. */
#include "rewriter/kernel/emitter.h"

#include "core/support/text.h"
#include "matchers/accessors.h"
#include "rewriter/kernel/gate.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/element.h"

#include <string.h>

static const char *gate_list(const Sheet *callee, const char *proved_type, const char *stages_type)
{
    const Writer *w = callee->writer;
    const char *proved = callee->uses_proved ? string_format(w->plan->arena, "%s%s", proved_type, w->proved) : "";
    return callee->uses_stages
               ? string_format(w->plan->arena, "%s%s%s%s", proved, *proved ? ", " : "", stages_type, w->stages)
               : proved;
}

/* A member of a class that depends on a template argument is taken for a template only if the call says so. */
static bool names_member(Span name)
{
    const char *end = name.file->bytes + name.begin;
    return name.begin >= 3 && (end[-1] == '.' || !strncmp(end - 2, "->", 2) || !strncmp(end - 3, ">::", 3));
}

static void receive_gate(Sheet *callee)
{
    Arena *arena = callee->page.arena;
    const Function *function = callee->function;
    const char *parameters = gate_list(callee, "bool ", "int ");
    if (function->template_span.file)
        sheet_insert(callee, function->span.file, function->template_span.begin,
                     string_format(arena, "%s, ", parameters));
    else
        sheet_insert(callee, function->span.file, function->span.begin,
                     string_format(arena, "template <%s> ", parameters));
}

static void pass_gate(Sheet *caller, const Sheet *callee)
{
    Arena *arena = caller->page.arena;
    const Span name = callee->call->callee_span;
    const char *arguments = gate_list(callee, "", ""), *after = name.file->bytes + name.end;
    after += strspn(after, " \t\r\n");
    if (*after != '<' && names_member(name))
        sheet_insert(caller, name.file, name.begin, "template ");
    if (*after == '<')
        sheet_insert(caller, name.file, (unsigned)(after + 1 - name.file->bytes),
                     string_format(arena, "%s%s", arguments, after[1 + strspn(after + 1, " ")] == '>' ? "" : ", "));
    else
        sheet_insert(caller, name.file, name.end, string_format(arena, "<%s>", arguments));
}

/* The name of the function behind a call through a template parameter. NULL for any other call. */
static const char *chosen_name(const Kernel *kernel, const Stmt *call)
{
    VEC_FOR (constant, kernel->constants)
        if (constant.function == call->function && span_editable(call->chooser_span))
            return constant.argument_name;
    return NULL;
}

/* The gate tests the parameter, so where it is closed the call must stay as it is. */
static void choose_by_gate(Sheet *caller, const Sheet *callee, const char *suffix, bool is_passed)
{
    Arena *arena = caller->page.arena;
    const Span chooser = callee->call->chooser_span;
    caller->uses_proved = true;
    sheet_insert(caller, chooser.file, chooser.begin,
                 string_format(arena, "(%s ? %s%s%s : ", caller->writer->proved,
                               chosen_name(caller->writer->plan->subject->kernel, callee->call), suffix,
                               is_passed ? string_format(arena, "<%s>", gate_list(callee, "", "")) : ""));
    sheet_insert(caller, chooser.file, chooser.end, ")");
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
        if (step->before.count || step->loads.count || step->starts || step->is_redealt)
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
    const bool can_name = chosen_name(plan->subject->kernel, call) ||
                          (span_editable(call->callee_span) && !is_defined_later && !call->chooser_span.file);
    return function->can_be_copied && can_name && span_editable(function->span) && span_editable(function->name_span) &&
           !call_may_vary(plan->subject->kernel, call) && !keeps_state_between_calls(plan->subject->kernel, call);
}

void sheet_write_call(Sheet *sheet, const Stmt *call)
{
    Writer *writer = sheet->writer;
    Arena *arena = sheet->page.arena;
    const Function *function = call->function;
    sheet_write_statement(sheet, call->head, NULL);
    const bool gives_source = sheet_step(sheet, call)->gives_source;
    if (!gives_source && !changes_within(sheet, call->body))
        return;
    if (!plan_can_edit(writer->plan, function) || (gives_source && call->chooser_span.file) ||
        (!function->is_lambda && !can_redirect(writer->plan, call))) {
        writer_give_up(writer, call,
                       refusal(arena, REASON_NOT_EDITABLE, call, "called here",
                               "left alone: '%s' cannot be changed for this call", function->name));
        return;
    }
    Sheet callee = {.writer = writer, .call = call, .function = function, .page = page_new(arena, function)};
    if (gives_source)
        sheet_insert(&callee, function->span.file, function->name_span.begin, "const &");
    sheet_write_statement(&callee, call->body, NULL);
    if (function->is_lambda) {
        write_lambda(sheet, &callee);
        return;
    }
    sheet_finish(&callee, call->body, NULL);
    const bool is_passed = sheet_inherits_gate(&callee) && (callee.uses_proved || callee.uses_stages);
    const bool is_chosen = call->chooser_span.file;
    const char *suffix = mark_text(arena, MARK_SUFFIX, (int64_t)writer->drafts->drafts.count, 0);
    if (is_chosen)
        choose_by_gate(sheet, &callee, suffix, is_passed);
    else
        sheet_insert(sheet, call->callee_span.file, call->callee_span.end, suffix);
    if (is_passed && !is_chosen)
        pass_gate(sheet, &callee);
    if (is_passed) {
        receive_gate(&callee);
        sheet->uses_proved |= callee.uses_proved;
        sheet->uses_stages |= callee.uses_stages;
    }
    VEC_PUSH(arena, writer->drafts->drafts,
             (Draft){function, call, callee.page.edits, is_passed || gives_source || is_chosen});
}

static const char *accessor_call_text(Sheet *sheet, const Site *site)
{
    const Plan *plan = sheet->writer->plan;
    const Span target = chain_target(plan->subject, site->copy->accessors.items[0], site->copy->store);
    const char *text = lines_lift(plan->arena, span_text(plan->arena, target), lines_indentation(plan->arena, target));
    const char *gate = site->copy->constants ? NULL : sheet_gate(sheet, false);
    return string_format(plan->arena, "%s%s, ",
                         element_call(plan->arena, gate, wave_tag_text(plan, site, sheet->writer->pipe)),
                         element_target(plan->arena, site->copy, text));
}

/* The call keeps its place, since it has edits of its own. */
void sheet_write_accessor_copy(Sheet *sheet, const Site *site)
{
    Writer *writer = sheet->writer;
    Arena *arena = writer->plan->arena;
    const Stmt *call = site->copy->accessors.items[0], *statement = site->copy->statement;
    const StmtList stores = stores_of_chain(writer->plan->subject, call);
    if (site->copy->store != VEC_LAST(stores))
        return;
    const char *indentation = lines_indentation(arena, statement->span);
    const bool has_fallback = site->copy->constants, has_braces = has_fallback || stores.count > 1;
    const bool may_dangle = has_fallback && lines_need_braces(statement);
    Text before = {.arena = arena}, after = {.arena = arena};
    if (has_fallback)
        text_addf(&before, "%sif (%s) ", may_dangle ? "{ " : "", sheet_gate(sheet, true));
    text_add(&before, has_braces ? "{\n\t" : "");
    if (stores.count == 1) {
        text_add(&before, accessor_call_text(sheet, site));
        text_add(&after, ")");
    } else {
        writer->source = writer->source ? writer->source : names_claim(&writer->names, "source");
        text_addf(&before, "const auto &%s = ", writer->source);
        VEC_FOR (store, stores)
            text_addf(&after, ";\n\t%s%s)", accessor_call_text(sheet, plan_site_at(writer->plan, store)),
                      writer->source);
    }
    text_add(&after, has_braces ? ";\n}" : ";");
    if (has_fallback)
        text_addf(&after, " else {\n\t%s\n}%s",
                  lines_indented(arena, lines_lift(arena, span_text(arena, statement->span), indentation)),
                  may_dangle ? " }" : "");
    VEC_PUSH(arena, sheet->page.edits,
             (Edit){{call->span.file, statement->span.begin, call->span.begin, true},
                    lines_format(&sheet->page, text_string(&before), indentation)});
    VEC_PUSH(arena, sheet->page.edits,
             (Edit){{call->span.file, call->span.end, statement->span.end, true},
                    lines_format(&sheet->page, text_string(&after), indentation)});
}
