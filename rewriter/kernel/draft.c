#include "rewriter/kernel/draft.h"

#include "core/support/text.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/kernel/emitter.h"
#include "rewriter/kernel/gate.h"
#include "rewriter/kernel/launch_bounds.h"
#include "rewriter/kernel/layout.h"
#include "rewriter/kernel/prefetch.h"
#include "rewriter/kernel/tma.h"
#include "rewriter/kernel/unroll.h"
#include "rewriter/launcher/entry.h"
#include "rewriter/launcher/launcher.h"
#include "transforms/cost.h"
#include "transforms/pipeline.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/element.h"

#include <string.h>

const Step *sheet_step(const Sheet *sheet, const Stmt *stmt)
{
    return &sheet->writer->plan->schedule.steps[stmt->id];
}

void writer_give_up(Writer *writer, const Stmt *within, const Reason *reason)
{
    Plan *plan = writer->plan;
    bool vetoed = false;
    for (int pass = 0; pass < 2 && !vetoed; pass++)
        for (size_t i = 0; i < plan->sites.count; i++)
            if (pass || !within || stmt_contains(within, plan->sites.items[i].copy->store))
                vetoed |= plan_veto(plan, &plan->sites.items[i], VETO_ASYNC, reason);
    /* With no copy left to give up, it is the layouts that cannot be written. */
    if (!vetoed)
        plan->layouts.count = 0;
    writer->failed = true;
}

void sheet_insert(Sheet *sheet, const SourceFile *file, unsigned offset, const char *text)
{
    VEC_PUSH(sheet->page.arena, sheet->page.edits, (Edit){{file, offset, offset, true}, text});
}

bool plan_can_edit(const Plan *plan, const Function *function)
{
    const SourceFile *only = plan->options->only_file;
    return span_editable(function->body_span) && (!only || source_file_same(only, function->span.file));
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
    return plan->subject->facts->branch_constants != 0;
}

static bool is_removed_barrier(const Sheet *sheet, const Stmt *stmt)
{
    const Stmt *loop = stmt_loop(stmt);
    if (!loop || stmt->parent != loop->body)
        return false;
    STMT_WALK (piece, sheet->writer->plan->subject->kernel, stmt)
        if (sheet_step(sheet, piece)->is_removed && stmt_loop(piece) == loop)
            return true;
    return false;
}

static void write_removed_barrier(Sheet *sheet, const Stmt *stmt)
{
    const Span commented = lines_with_comments(stmt->span);
    if (structure_may_differ(sheet->writer->plan)) {
        sheet->uses_proved = true;
        sheet_insert(sheet, stmt->span.file, stmt->span.begin,
                     string_format(sheet->page.arena, "if (!%s) ", sheet->writer->proved));
    } else if (span_same(commented, stmt->span) || !lines_is_alone(commented)) {
        lines_delete(&sheet->page, stmt->span);
    } else {
        lines_replace(&sheet->page, stmt->span,
                      sheet_step(sheet, stmt_loop(stmt))->starts ? "// (The barrier before the prefetch now does this.)"
                                                                 : "// (A barrier of the next trip now does this.)");
    }
}

/* ---- Statements ---- */

static void write_parts(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch)
{
    const Plan *plan = sheet->writer->plan;
    const Site *site = stmt->kind == STMT_STORE ? plan_site_at(plan, stmt) : NULL;
    if (site && site->rung == RUNG_ELEMENT && site->copy->form == COPY_BY_REFERENCE)
        sheet_write_accessor_copy(sheet, site);
    else if (site && site->rung == RUNG_ELEMENT && site->copy->form != COPY_IN_MACRO)
        lines_replace(&sheet->page, stmt->span,
                      element_text(plan->subject, site->copy, sheet_gate(sheet, false),
                                   wave_tag_text(plan, site, sheet->writer->pipe)));
    if (stmt->kind == STMT_LOOP && cost_keeps_loop_rolled(plan, stmt))
        unroll_write(&sheet->page, stmt, "copylift::unrolled_copies");
    if (stmt->kind == STMT_CALL) {
        sheet_write_call(sheet, stmt);
        return;
    }
    const Stmt *parts[] = {stmt->init, stmt->head, stmt->body, stmt->otherwise, stmt->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sheet_write_statement(sheet, parts[i], prefetch);
    const Stmt *done = NULL;
    VEC_FOR (child, stmt->children) {
        if (done && child->id <= done->id)
            continue;
        done = sheet_last_of_run(sheet, child);
        sheet_write_statement(sheet, child, prefetch);
    }
}

/* The statement's own text, without what is put around it. */
static void write_text(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch)
{
    const Plan *plan = sheet->writer->plan;
    if (plan_unit_at(plan, stmt))
        sheet_write_tiles(sheet, stmt);
    else if (plan_drops(plan, stmt) && lines_need_braces(stmt))
        lines_replace(&sheet->page, stmt->span, "{}");
    else if (plan_drops(plan, stmt))
        lines_delete(&sheet->page, stmt->span);
    else if (stmt->parent && is_removed_barrier(sheet, stmt))
        write_removed_barrier(sheet, stmt);
    else if (!sheet_write_macro_copies(sheet, stmt))
        write_parts(sheet, stmt, prefetch);
    prefetch_write_declaration(sheet, stmt);
    view_write_declaration(sheet, stmt);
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
    if (plan_drops(sheet->writer->plan, stmt))
        return "";
    const Edits before = sheet->page.edits;
    sheet->page.edits = (Edits){0};
    write_text(sheet, stmt, NULL);
    const char *text = edits_apply(arena, &sheet->page.edits, sheet_extent(sheet, stmt), NULL);
    sheet->page.edits = before;
    if (!text)
        writer_give_up(sheet->writer, stmt,
                       refusal(arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: its edits would overlap"));
    return lines_lift(arena, text ? text : "", lines_indentation(arena, stmt->span));
}

static void add_line(Text *text, const char *line)
{
    if (line)
        text_addf(text, "%s%s", text->length ? "\n" : "", line);
}

static const char *added_text(const Sheet *sheet, const Stmt *neighbour, Added added)
{
    const Writer *writer = sheet->writer;
    Arena *arena = sheet->page.arena;
    switch (added.kind) {
    case ADDED_WAIT_COPIES:
        if (added.pending == NOTHING_PENDING)
            return "copylift::wait_all();";
        return string_format(arena, "copylift::wait_groups<%d>(%s);", added.pending,
                             wave_is_counted(writer->plan, neighbour) ? writer->pipe : "");
    case ADDED_WAIT_STAGE:
        return string_format(arena, "%s.wait_stage(%s);", writer->engine, writer->pipe);
    case ADDED_WAIT_MBARRIERS:
        return string_format(arena, "%s.wait_singles();", writer->engine);
    case ADDED_WAIT_STORES:
        if (targets_have(writer->plan->options, VENDOR_AMD))
            return "copylift::wait_tensor_stores();";
        return added.pending == STORES_READ ? "copylift::wait_stores_read();" : "copylift::wait_stores_written();";
    case ADDED_PROXY_FENCE:
        return "copylift::fence_for_stores();";
    case ADDED_WARP_BARRIER:
        return "__syncwarp();";
    default:
        return "__syncthreads();";
    }
}

static void add_statements(Text *text, const Sheet *sheet, const Stmt *neighbour, AddedList list)
{
    VEC_FOR (added, list)
        add_line(text, added_text(sheet, neighbour, added));
}

void sheet_write_statement(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch)
{
    if (!stmt)
        return;
    Arena *arena = sheet->page.arena;
    const Stmt *last = sheet_last_of_run(sheet, stmt);
    const Step *step = sheet_step(sheet, stmt);
    Text before = {.arena = arena}, after = {.arena = arena};
    add_statements(&before, sheet, stmt, step->before);
    if (step->starts) {
        prefetch = prefetch_write(sheet, step->starts);
        add_line(&before, prefetch->before_loop);
    }
    add_line(&after, sheet_step(sheet, last)->prefetches ? prefetch->in_loop : NULL);
    add_statements(&after, sheet, stmt, step->after);
    add_line(&after, step->starts ? prefetch->after_loop : prefetch_alias_text(sheet, stmt));
    add_line(&after, view_declarations_text(sheet, stmt));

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

static void announce_functions(Writer *writer)
{
    const Kernel *kernel = writer->plan->subject->kernel;
    const Span own = kernel->function->span;
    VEC_FOR (constant, kernel->constants)
        if (constant.function && source_file_same(constant.function->span.file, own.file) &&
            constant.function->span.begin > own.begin)
            VEC_PUSH(writer->plan->arena, writer->drafts->announcements,
                     (Announcement){constant.function, kernel->function});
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
        "copylift",       "copy_async",         "copy_async_if",   "same_type",
        "same_function",  "block_is",           "any_size",        "load_tiles",
        "load_strip",     "make_tile",          "only_where",      "with_gaps",
        "pipeline",       "start_prefetch",     "commit_stage",    "follows_trip",
        "current_stage",  "in_stage",           "staged_bytes",    "wait_all",
        "wait_groups",    "make_engine",        "bulk_only",       "no_map",
        "load_stage",     "load_stage_part",    "load_single",     "wait_stage",
        "wait_singles",   "fence_for_stores",   "in_tensor",       "in_bulk",
        "is_on",          "stored_tile",        "store_tensor",    "store_run",
        "tensor_map",     "launch_config",      "describe_tensor", "spilled_stage",
        "spilled_bytes",  "allow_shared",       "launch_kernel",   "by_wave",
        "make_word_tile", "packed_map",         "packed_operand",  "pack_operands",
        "is_positive",    "tile_map",           "padded_view",     "swizzled_view",
        "swizzled",       "xor_rows",           "load_tensors",    "in_planes",
        "moves_tensors",  "wait_tensor_stores", "wave_size",       "static_shared_limit",
        "bytes_at",       "without_volatile",   "spread_first",    "gather_last",
        "dynamic_tile",   "are_apart",          "never_meet",      "as_signed",
        "as_unsigned",    "kept_below",         "kept_from",       "either_may_be_an_end",
        "unrolled_copies"};
    for (size_t i = 0; i < COUNT_OF(spelled); i++)
        if (unit_has_macro(unit, spelled[i]))
            return spelled[i];
    return NULL;
}

static void write_final_waits(Sheet *sheet)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    add_statements(&text, sheet, plan->subject->kernel->body, plan->schedule.at_end);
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
    plan->constants |= alias_check_constants(plan, plan_bypasses(plan, false)) | bounds_constants(plan);
    const Reason *reason = gate_settle(plan);
    if (clashing_macro(plan->subject->unit))
        reason = refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: a macro hides the runtime's '%s'",
                         clashing_macro(plan->subject->unit));
    if (!plan_can_edit(plan, kernel->function) || (*bounds_text(plan) && !span_editable(kernel->function->name_span)))
        reason = refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                         "left alone: the kernel's text is in a macro, or in a file that this output leaves out");
    if (reason) {
        writer_give_up(&writer, NULL, reason);
        return false;
    }
    writer.proved = names_claim(&writer.names, "proved");
    writer.lifted = names_claim(&writer.names, "lifted");
    writer.apart = names_claim(&writer.names, "apart");
    writer.stages = names_claim(&writer.names, "stages");
    name_coordinates(&writer);
    if (plan->transfers.count)
        engine_claim_names(&writer);

    Sheet sheet = {.writer = &writer, .function = kernel->function, .page = page_new(plan->arena, kernel->function)};
    sheet_write_statement(&sheet, kernel->body, NULL);
    write_final_waits(&sheet);
    const char *entry_stages = !plan_stages_by_entry(plan) ? NULL
                               : plan->constants           ? names_claim(&writer.names, "launched_stages")
                                                           : writer.stages;
    sheet_finish(&sheet, kernel->body, entry_stages);
    if (plan->dynamic_limit && !plan_has_launcher(plan))
        entry_write(plan, &sheet.page, entry_stages, &drafts->elsewhere);
    if (plan_has_launcher(plan))
        launcher_write(&sheet, entry_stages);
    bounds_write(plan, &sheet.page);
    align_declarations(&writer);
    announce_functions(&writer);
    VEC_PUSH(plan->arena, drafts->drafts, (Draft){.function = kernel->function, .edits = sheet.page.edits});
    return !writer.failed;
}
