#include "transforms/draft.h"

#include "support/text.h"
#include "transforms/async_copy.h"
#include "transforms/engine.h"
#include "transforms/entry.h"
#include "transforms/gate.h"
#include "transforms/launcher.h"
#include "transforms/pipeline.h"
#include "transforms/prefetch.h"
#include "transforms/tile.h"
#include "transforms/transfer.h"

#include <string.h>

static void write_statement(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch);

static const Step *step_of(const Sheet *sheet, const Stmt *stmt)
{
    return &sheet->writer->plan->schedule.steps[stmt->id];
}

static void give_up(Writer *writer, const Stmt *within, const Reason *reason)
{
    Plan *plan = writer->plan;
    bool vetoed = false;
    for (int pass = 0; pass < 2 && !vetoed; pass++)
        for (size_t i = 0; i < plan->sites.count; i++)
            if (pass || !within || stmt_contains(within, plan->sites.items[i].copy->store))
                vetoed |= plan_veto(plan, &plan->sites.items[i], VETO_ASYNC, reason);
    writer->failed = true;
}

/* ---- The gate ---- */

static bool tests_shape(const Plan *plan)
{
    return !shape_equal(plan->premises.tested, (Shape){0});
}

/* The name of the condition for asynchronous copies; NULL if they need none and `is_needed` is false. */
static const char *gate_name(Sheet *sheet, bool is_needed)
{
    const Plan *plan = sheet->writer->plan;
    if (tests_shape(plan)) {
        sheet->uses_lifted = true;
        return sheet->writer->lifted;
    }
    sheet->uses_proved |= is_needed || plan->constants;
    return is_needed || plan->constants ? sheet->writer->proved : NULL;
}

const char *sheet_stages(Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    sheet->uses_stages |= plan->constants || plan_stages_by_entry(plan);
    return sheet->uses_stages ? sheet->writer->stages : string_format(plan->arena, "%d", plan->stages);
}

static const char *shape_test(const Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    const bool has_map = plan->map_count && !sheet->call;
    const int64_t *size = plan->premises.tested.size;
    Text text = {.arena = plan->arena};
    for (int d = 0; d < (size[2] != 1 || !size[0] || has_map ? 3 : size[1] != 1 ? 2 : 1); d++)
        text_addf(&text, "%s%s", d ? ", " : "",
                  size[d] ? mark_number(plan->arena, size[d], plan->constants, false) : "copylift::any_size");
    return string_format(plan->arena, "copylift::block_is(%s%s%s)", has_map ? sheet->writer->map_names[0] : "",
                         has_map ? ", " : "", text_string(&text));
}

/* A helper that cannot test the constants, or know the entry's stages, gets them as template arguments. */
static bool inherits_gate(const Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    return sheet->call && (!gate_is_visible(plan, sheet->function) || (sheet->uses_stages && plan_stages_by_entry(plan)));
}

static void declare_gate(Sheet *sheet, const Stmt *body, const char *entry_stages)
{
    const Writer *w = sheet->writer;
    const Plan *plan = w->plan;
    Text text = {.arena = plan->arena};
    if (sheet->uses_proved && !inherits_gate(sheet))
        text_addf(&text, "constexpr bool %s = %s;\n", w->proved, mark_text(plan->arena, MARK_GATE, 0, 0));
    if (sheet->uses_stages && !inherits_gate(sheet)) {
        const char *count = entry_stages ? entry_stages : string_format(plan->arena, "%d", plan->stages);
        if (plan->constants)
            text_addf(&text, "constexpr int %s = %s ? %s : 1;\n", w->stages, w->proved, count);
    }
    if (sheet->uses_lifted)
        text_addf(&text, "const bool %s = %s%s%s;\n", w->lifted, plan->constants ? w->proved : "",
                  plan->constants ? " && " : "", shape_test(sheet));
    if (plan->transfers.count && !sheet->call)
        text_addf(&text, "%s\n", engine_declaration(sheet, gate_name(sheet, true)));
    if (!text.length)
        return;
    const bool trusts_launches = plan->units.count && !tests_shape(plan);
    const char *comment =
        trusts_launches ? "// Copies are asynchronous where this holds. They rely on the block shape in load_tiles.\n"
                        : "// Copies are asynchronous where this holds, and plain otherwise.\n";
    text.bytes[text.length - 1] = '\0';
    Page front = sheet->page;
    front.edits = (Edits){0};
    lines_prepend(&front, body, string_format(plan->arena, "%s%s", comment, text.bytes));
    VEC_FOR (edit, sheet->page.edits)
        VEC_PUSH(plan->arena, front.edits, edit);
    sheet->page = front;
}

static void settle_uses(Sheet *sheet)
{
    sheet->uses_proved |= (sheet->uses_lifted || sheet->uses_stages) && sheet->writer->plan->constants;
}

/* ---- Calls ---- */

static const char *gate_list(const Sheet *callee, const char *proved_type, const char *stages_type)
{
    const Writer *w = callee->writer;
    const char *proved = callee->uses_proved ? string_format(w->plan->arena, "%s%s", proved_type, w->proved) : "";
    return callee->uses_stages
               ? string_format(w->plan->arena, "%s%s%s%s", proved, *proved ? ", " : "", stages_type, w->stages)
               : proved;
}

static void insert_at(Sheet *sheet, const SourceFile *file, unsigned offset, const char *text)
{
    VEC_PUSH(sheet->page.arena, sheet->page.edits, (Edit){{file, offset, offset, true}, text});
}

static void pass_gate(Sheet *caller, Sheet *callee)
{
    Arena *arena = caller->page.arena;
    const Function *function = callee->function;
    const Span name = callee->call->callee_span;
    const char *parameters = gate_list(callee, "bool ", "int "), *arguments = gate_list(callee, "", "");
    if (function->template_span.file)
        insert_at(callee, function->span.file, function->template_span.begin, string_format(arena, "%s, ", parameters));
    else
        insert_at(callee, function->span.file, function->span.begin,
                  string_format(arena, "template <%s> ", parameters));
    const char *after = name.file->bytes + name.end;
    after += strspn(after, " \t\r\n");
    if (*after == '<')
        insert_at(caller, name.file, (unsigned)(after + 1 - name.file->bytes),
                  string_format(arena, "%s%s", arguments, after[1 + strspn(after + 1, " ")] == '>' ? "" : ", "));
    else
        insert_at(caller, name.file, name.end, string_format(arena, "<%s>", arguments));
}

static bool can_edit(const Plan *plan, const Function *function)
{
    const SourceFile *only = plan->options->only_file;
    return span_editable(function->body_span) && (!only || source_file_same(only, function->span.file));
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
        give_up(sheet->writer, lambda->call,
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
        const Step *step = step_of(sheet, stmt);
        if (step->wait.kind != WAIT_NONE || step->store_wait || step->loads.count || step->starts || step->is_redealt)
            return true;
    }
    VEC_FOR (pipeline, plan->pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            if (tile->storage == STORAGE_SHARED && stmt_contains(root, tile->declaration))
                return true;
    return false;
}

static void finish_sheet(Sheet *sheet, const Stmt *body, const char *entry_stages)
{
    VEC_FOR (edit, sheet->lambda_edits)
        VEC_PUSH(sheet->page.arena, sheet->page.edits, edit);
    settle_uses(sheet);
    declare_gate(sheet, body, entry_stages);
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

static void write_call(Sheet *sheet, const Stmt *call)
{
    Writer *writer = sheet->writer;
    Arena *arena = sheet->page.arena;
    const Function *function = call->function;
    write_statement(sheet, call->head, NULL);
    if (!changes_within(sheet, call->body))
        return;
    if (!can_edit(writer->plan, function) || (!function->is_lambda && !can_redirect(writer->plan, call))) {
        give_up(writer, call,
                refusal(arena, REASON_NOT_EDITABLE, call, "called here",
                        "left alone: '%s' cannot be changed for this call", function->name));
        return;
    }
    Sheet callee = {.writer = writer, .call = call, .function = function, .page = page_new(arena, function)};
    write_statement(&callee, call->body, NULL);
    if (function->is_lambda) {
        write_lambda(sheet, &callee);
        return;
    }
    finish_sheet(&callee, call->body, NULL);
    const bool is_passed = inherits_gate(&callee) && (callee.uses_proved || callee.uses_stages);
    insert_at(sheet, call->callee_span.file, call->callee_span.end,
              mark_text(arena, MARK_SUFFIX, (int64_t)writer->drafts->drafts.count, 0));
    if (is_passed) {
        pass_gate(sheet, &callee);
        sheet->uses_proved |= callee.uses_proved;
        sheet->uses_stages |= callee.uses_stages;
    }
    VEC_PUSH(arena, writer->drafts->drafts, (Draft){function, call, callee.page.edits, is_passed});
}

/* ---- Copies ---- */

static bool is_carrier(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (site, plan->sites)
        if (site.rung == RUNG_ELEMENT && VEC_HAS(site.copy->carriers, stmt))
            return true;
    return false;
}

/* Replaces a macro's use by its copies. False if the statement is no such use. */
static bool write_macro_copies(Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    int count = 0;
    VEC_FOR (site, plan->sites)
        if (site.rung == RUNG_ELEMENT && site.copy->form == COPY_IN_MACRO && site.copy->statement == stmt)
            text_addf(&text, "%s%s;", count++ ? "\n" : "",
                      element_text(plan->subject, site.copy, gate_name(sheet, false)));
    if (count)
        lines_replace(&sheet->page, stmt->span,
                      lines_need_braces(stmt) ? string_format(plan->arena, "{ %s }", text.bytes) : text.bytes);
    return count > 0;
}

static const TileUnit *unit_at(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (unit, plan->units)
        if (unit->statement == stmt)
            return unit;
    return NULL;
}

static const Stmt *next_sibling(const Stmt *stmt)
{
    VEC_FOR (sibling, stmt->parent->children)
        if (sibling->id > stmt->id)
            return sibling;
    return NULL;
}

/* Neighbouring units share one call, so that their runs are dealt together. */
static TileUnits units_from(const Sheet *sheet, const Stmt *first)
{
    const Plan *plan = sheet->writer->plan;
    TileUnits units = {0};
    VEC_PUSH(plan->arena, units, unit_at(plan, first));
    for (const Stmt *last = first, *next; (next = next_sibling(last)) && unit_at(plan, next); last = next) {
        const Step *step = step_of(sheet, next);
        const Copy *mine = units.items[0]->tiles.items[0].copy, *theirs = unit_at(plan, next)->tiles.items[0].copy;
        if (mine->is_write_back || theirs->is_write_back || !transfer_of(plan, mine) != !transfer_of(plan, theirs))
            break;
        if (step->wait.kind != WAIT_NONE || step->store_wait || step->is_moved != step_of(sheet, first)->is_moved ||
            step_of(sheet, last)->prefetches)
            break;
        VEC_PUSH(plan->arena, units, unit_at(plan, next));
        if (!tiles_text(plan, units, "r", "c")) {
            units.count--;
            break;
        }
    }
    return units;
}

const Stmt *sheet_last_of_run(const Sheet *sheet, const Stmt *stmt)
{
    if (!unit_at(sheet->writer->plan, stmt))
        return stmt;
    const TileUnits units = units_from(sheet, stmt);
    return VEC_LAST(units)->statement;
}

/* Elements of 16 bytes gain nothing from being redealt, so where the engine is off each thread copies its own. That
 * is sound wherever a redealt copy is. Returns false, with no edits, for any other units. */
static bool copy_own_elements(Sheet *sheet, TileUnits units, Edits *edits)
{
    Page page = sheet->page;
    page.edits = (Edits){0};
    VEC_FOR (unit, units) {
        VEC_FOR (tile, unit->tiles) {
            const Copy *copy = tile.copy;
            if (copy->is_write_back || copy->store->type->alignment < RUN_BYTES || copy->form != COPY_AS_WRITTEN ||
                copy->store->call != sheet->call)
                return false;
            const char *text = element_text(sheet->writer->plan->subject, copy, gate_name(sheet, false));
            if (!text)
                return false;
            lines_replace(&page, copy->store->span, text);
        }
    }
    *edits = page.edits;
    return true;
}

static void write_tiles(Sheet *sheet, const Stmt *first)
{
    const Writer *w = sheet->writer;
    Arena *arena = w->plan->arena;
    const TileUnits units = units_from(sheet, first);
    Span span = first->span;
    span.end = lines_with_comments(VEC_LAST(units)->statement->span).end;
    Edits own = {0};
    const bool copies_own = copy_own_elements(sheet, units, &own);
    const char *original = lines_lift(arena, edits_apply(arena, &own, span, NULL), lines_indentation(arena, span));
    const Copy *copy = units.items[0]->tiles.items[0].copy;
    const char *gate = gate_name(sheet, true);
    const char *call =
        transfer_of(w->plan, copy) ? engine_call_text(sheet, units) : tiles_text(w->plan, units, w->row, w->column);
    const char *text =
        string_format(arena, "if (%s) {\n\t%s\n} else {\n\t%s\n}",
                      copy->is_write_back || copies_own ? string_format(arena, "%s.is_on()", w->engine) : gate,
                      lines_indented(arena, call), lines_indented(arena, original));
    lines_replace(&sheet->page, span, lines_need_braces(first) ? string_format(arena, "{ %s }", text) : text);
}

/* ---- Barriers ---- */

/* Another instantiation may call other helpers or take other branches, which the barrier may have to order. */
static bool structure_may_differ(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && plan->constants &&
            (kernel->template_constants || stmt->function->template_span.file))
            return true;
    return false;
}

static bool is_removed_barrier(const Sheet *sheet, const Stmt *stmt)
{
    const Stmt *loop = stmt_loop(stmt);
    if (!loop || stmt->parent != loop->body)
        return false;
    STMT_WALK (piece, sheet->writer->plan->subject->kernel, stmt)
        if (step_of(sheet, piece)->is_removed && stmt_loop(piece) == loop)
            return true;
    return false;
}

static void write_removed_barrier(Sheet *sheet, const Stmt *stmt)
{
    const Span commented = lines_with_comments(stmt->span);
    if (structure_may_differ(sheet->writer->plan)) {
        sheet->uses_proved = true;
        insert_at(sheet, stmt->span.file, stmt->span.begin,
                  string_format(sheet->page.arena, "if (!%s) ", sheet->writer->proved));
    } else if (span_same(commented, stmt->span) || !lines_is_alone(commented)) {
        lines_delete(&sheet->page, stmt->span);
    } else {
        lines_replace(&sheet->page, stmt->span, step_of(sheet, stmt_loop(stmt))->starts ? "// (The barrier before the prefetch now does this.)" : "// (A barrier of the next trip now does this.)");
    }
}

/* ---- Statements ---- */

static void write_parts(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch)
{
    const Plan *plan = sheet->writer->plan;
    const Site *site = stmt->kind == STMT_STORE ? plan_site_at(plan, stmt) : NULL;
    if (site && site->rung == RUNG_ELEMENT && site->copy->form != COPY_IN_MACRO)
        lines_replace(&sheet->page, stmt->span, element_text(plan->subject, site->copy, gate_name(sheet, false)));
    if (stmt->kind == STMT_CALL) {
        write_call(sheet, stmt);
        return;
    }
    const Stmt *parts[] = {stmt->init, stmt->head, stmt->body, stmt->otherwise, stmt->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        write_statement(sheet, parts[i], prefetch);
    const Stmt *done = NULL;
    VEC_FOR (child, stmt->children) {
        if (done && child->id <= done->id)
            continue;
        done = sheet_last_of_run(sheet, child);
        write_statement(sheet, child, prefetch);
    }
}

/* The statement's own text, without what is put around it. */
static void write_text(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch)
{
    const Plan *plan = sheet->writer->plan;
    if (unit_at(plan, stmt))
        write_tiles(sheet, stmt);
    else if (is_carrier(plan, stmt) && lines_need_braces(stmt))
        lines_replace(&sheet->page, stmt->span, "{}");
    else if (is_carrier(plan, stmt))
        lines_delete(&sheet->page, stmt->span);
    else if (stmt->parent && is_removed_barrier(sheet, stmt))
        write_removed_barrier(sheet, stmt);
    else if (!write_macro_copies(sheet, stmt))
        write_parts(sheet, stmt, prefetch);
    prefetch_write_declaration(sheet, stmt);
}

Span sheet_extent(const Sheet *sheet, const Stmt *stmt)
{
    Span span = lines_with_comments(stmt->span);
    span.end = lines_with_comments(sheet_last_of_run(sheet, stmt)->span).end;
    return span;
}

const char *sheet_quote(Sheet *sheet, const Stmt *stmt)
{
    Arena *arena = sheet->page.arena;
    if (is_carrier(sheet->writer->plan, stmt))
        return "";
    const Edits before = sheet->page.edits;
    sheet->page.edits = (Edits){0};
    write_text(sheet, stmt, NULL);
    const char *text = edits_apply(arena, &sheet->page.edits, sheet_extent(sheet, stmt), NULL);
    sheet->page.edits = before;
    if (!text)
        give_up(sheet->writer, stmt,
                refusal(arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: its edits would overlap"));
    return lines_lift(arena, text ? text : "", lines_indentation(arena, stmt->span));
}

static void add_line(Text *text, const char *line)
{
    if (line)
        text_addf(text, "%s%s", text->length ? "\n" : "", line);
}

static void write_statement(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch)
{
    if (!stmt)
        return;
    Arena *arena = sheet->page.arena;
    const Stmt *last = sheet_last_of_run(sheet, stmt);
    const Step *step = step_of(sheet, stmt);
    Text before = {.arena = arena}, after = {.arena = arena};
    if (step->wait.kind != WAIT_NONE)
        add_line(&before, step->wait.kind == WAIT_ALL
                              ? "copylift::wait_all();"
                              : string_format(arena, "copylift::wait_groups<%d>();", step->wait.pending));
    add_line(&before, step->wait.kind != WAIT_NONE ? engine_wait_text(sheet, stmt) : NULL);
    if (step->store_wait)
        add_line(&before, step->store_wait == STORES_READ ? "copylift::wait_stores_read();"
                                                          : "copylift::wait_stores_written();");
    add_line(&before, step->barrier_before ? "__syncthreads();" : NULL);
    if (step->starts) {
        prefetch = prefetch_write(sheet, step->starts);
        add_line(&before, prefetch->before_loop);
    }
    add_line(&after, step_of(sheet, last)->prefetches ? prefetch->in_loop : NULL);
    add_line(&after, step->barrier_after ? "__syncthreads();" : NULL);
    add_line(&after, step->starts ? prefetch->after_loop : prefetch_alias_text(sheet, stmt));

    const bool adds_braces = (before.length || after.length) && lines_need_braces(stmt);
    if (before.length || adds_braces)
        lines_insert_before(&sheet->page, stmt, before.bytes, adds_braces);
    if (!step->is_moved && !prefetch_hoists(sheet, stmt))
        write_text(sheet, stmt, prefetch);
    else if (after.length)
        lines_delete(&sheet->page, sheet_extent(sheet, stmt));
    else
        lines_delete_paragraph(&sheet->page, sheet_extent(sheet, stmt));
    if (after.length || adds_braces)
        lines_insert_after(&sheet->page, last, after.bytes, adds_braces);
}

/* ---- The kernel ---- */

/* Alignment harms no caller, so it is added where the declaration stands. Moving arrays also ends any luck that
 * aligned another for its vector accesses. */
static void align_declarations(Writer *writer)
{
    const Plan *plan = writer->plan;
    VEC_FOR (variable, plan->subject->kernel->variables) {
        const int64_t alignment =
            variable->storage == STORAGE_SHARED ? declaration_alignment(plan, variable->declaration_span, 0) : 0;
        if (alignment && span_editable(variable->declaration_span) && !prefetch_declares(plan, variable->declaration))
            VEC_PUSH(plan->arena, writer->drafts->elsewhere,
                     lines_aligned(plan->arena, variable->declaration_span, alignment));
    }
}

static void name_coordinates(Writer *writer)
{
    static const char *const pairs[][2] = {{"r", "c"}, {"row", "col"}, {"i", "j"}, {"tile_row", "tile_col"}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(pairs) &&
           !(names_is_free(&writer->names, pairs[i][0]) && names_is_free(&writer->names, pairs[i][1])))
        i++;
    writer->row = names_claim(&writer->names, pairs[i][0]);
    writer->column = names_claim(&writer->names, pairs[i][1]);
}

static const char *clashing_macro(const Unit *unit)
{
    static const char *const spelled[] = {
        "copylift",      "copy_async", "copy_async_if", "same_type",       "block_is",       "any_size",
        "load_tiles",    "make_tile",  "only_where",    "pipeline",        "start_prefetch", "commit_stage",
        "current_stage", "in_stage",   "staged_bytes",  "wait_all",        "wait_groups",    "make_engine",
        "bulk_only",     "no_map",     "load_stage",    "load_stage_part", "load_single",    "wait_stage",
        "wait_singles",  "in_tensor",  "in_bulk",       "is_on",           "stored_tile",    "store_tensor",
        "store_run",     "tensor_map", "launch_config", "describe_tensor", "spilled_stage", "spilled_bytes", "allow_shared", "launch_kernel"};
    for (size_t i = 0; i < COUNT_OF(spelled); i++)
        if (unit_has_macro(unit, spelled[i]))
            return spelled[i];
    return NULL;
}

static void write_final_waits(Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    add_line(&text, plan->schedule.waits_at_end ? "copylift::wait_all();" : NULL);
    add_line(&text, plan->schedule.waits_at_end ? engine_wait_text(sheet, NULL) : NULL);
    add_line(&text, plan->schedule.waits_for_stores_at_end ? "copylift::wait_stores_read();" : NULL);
    if (text.length)
        lines_append(&sheet->page, plan->subject->kernel->body, text.bytes);
}

bool drafts_write(Plan *plan, Drafts *drafts)
{
    const Kernel *kernel = plan->subject->kernel;
    *drafts = (Drafts){0};
    Writer writer = {.plan = plan,
                     .drafts = drafts,
                     .names = names_for_kernel(plan->arena, plan->subject->unit, kernel),
                     .stage_names = ARENA_ARRAY(plan->arena, const char *, kernel->variables.count)};
    const Reason *reason = gate_settle(plan);
    if (clashing_macro(plan->subject->unit))
        reason = refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: a macro hides the runtime's '%s'",
                         clashing_macro(plan->subject->unit));
    if (!can_edit(plan, kernel->function))
        reason = refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                         "left alone: the kernel's text is in a macro, or in a file that this output leaves out");
    if (reason) {
        give_up(&writer, NULL, reason);
        return false;
    }
    writer.proved = names_claim(&writer.names, "proved");
    writer.lifted = names_claim(&writer.names, "lifted");
    writer.stages = names_claim(&writer.names, "stages");
    name_coordinates(&writer);
    if (plan->transfers.count)
        engine_claim_names(&writer);

    Sheet sheet = {.writer = &writer, .function = kernel->function, .page = page_new(plan->arena, kernel->function)};
    write_statement(&sheet, kernel->body, NULL);
    write_final_waits(&sheet);
    const char *entry_stages = !plan_stages_by_entry(plan) ? NULL
                               : plan->constants    ? names_claim(&writer.names, "launched_stages")
                                                    : writer.stages;
    finish_sheet(&sheet, kernel->body, entry_stages);
    if (plan->dynamic_limit)
        entry_write(plan, &sheet.page, entry_stages, &drafts->elsewhere);
    if (plan->map_count || plan->spilled_stage_bytes)
        launcher_write(&sheet, entry_stages);
    align_declarations(&writer);
    VEC_PUSH(plan->arena, drafts->drafts, (Draft){.function = kernel->function, .edits = sheet.page.edits});
    return !writer.failed;
}
