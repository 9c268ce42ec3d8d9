#include "transforms/pipeline.h"

#include "analysis/values/addresses.h"
#include "analysis/values/effects.h"
#include "core/support/text.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/launcher/entry.h"
#include "rewriter/launcher/launcher.h"
#include "rewriter/source/lines.h"
#include "transforms/cost.h"
#include "transforms/layout.h"
#include "transforms/rungs/tile.h"

#include <string.h>

int64_t needed_alignment(const Plan *plan, const Variable *variable)
{
    const int64_t relied_on = address_use(plan->subject->facts, variable).alignment;
    int64_t needed = variable->alignment > relied_on ? variable->alignment : relied_on;
    VEC_FOR (stmt, plan->subject->kernel->statements)
        VEC_FOR (access, facts_of(plan->subject->facts, stmt)->accesses)
            if (access_may_touch(access, variable) && stmt->alignment > needed)
                needed = stmt->alignment;
    VEC_FOR (site, plan->sites)
        if (site.unit && site.copy->tile == variable && needed < site_tile(&site)->alignment)
            needed = site_tile(&site)->alignment;
    VEC_FOR (transfer, plan->transfers) {
        const int64_t period = tensor_swizzle_period(transfer.tile), own = period ? period : TENSOR_ALIGNMENT;
        if (!transfer.is_bulk && transfer.tile->copy->tile == variable && needed < own)
            needed = own;
    }
    return needed;
}

static bool macro_may_name(const Subject *subject, const char *text, const Variable *variable)
{
    const Names in_macros = names_in_macros(subject->arena, subject->unit);
    const char *end = text + strlen(text);
    for (size_t length; (length = next_identifier(&text, end)); text += length)
        if (unit_has_macro(subject->unit, string_slice(subject->arena, text, length)))
            return !names_is_free(&in_macros, variable->name);
    return false;
}

static bool reads_after_assigning(const Subject *subject, const Stmt *stmt, const Variable *variable)
{
    bool is_assigned = false;
    STMT_WALK (piece, subject->kernel, stmt) {
        if (is_assigned && variable_set_has(effects_of(subject->arena, subject->facts, piece).reads, variable))
            return true;
        is_assigned |= piece->variable == variable;
    }
    return false;
}

int64_t spilled_offset(const Plan *plan, const Variable *tile)
{
    int64_t offset = 0;
    VEC_FOR (pipeline, plan->pipelines) {
        VEC_FOR (earlier, pipeline->ring.tiles) {
            if (earlier == tile)
                return offset;
            offset += (stage_bytes(plan, earlier) + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
        }
    }
    return offset;
}

int64_t declaration_alignment(const Plan *plan, Span declaration, int64_t least)
{
    int64_t needed = 0;
    VEC_FOR (variable, plan->subject->kernel->variables) {
        if (variable->storage != STORAGE_SHARED || !span_same(variable->declaration_span, declaration))
            continue;
        const int64_t own = needed_alignment(plan, variable) > least ? needed_alignment(plan, variable) : least;
        needed = own > variable->alignment && own > needed ? own : needed;
    }
    return needed && needed < RUN_BYTES ? RUN_BYTES : needed;
}

/* The prefetch repeats the loop's first clause with its variables renamed, so that must spell them out. */
static bool can_repeat_init(const Subject *subject, const TileLoop *match)
{
    const Stmt *init = match->loop->init;
    if (!init)
        return true;
    const char *text = span_text(subject->arena, match->loop->init_span);
    VEC_FOR (variable, match->slice.ahead) {
        if (VEC_HAS(init->mentions, variable) && !text_names(text, variable->name))
            return false;
        if (reads_after_assigning(subject, init, variable) && macro_may_name(subject, text, variable))
            return false;
    }
    return true;
}

static bool has_namesake(const Kernel *kernel, const Variable *variable)
{
    VEC_FOR (other, kernel->variables)
        if (other != variable && other->name && other->call == variable->call &&
            string_equal(other->name, variable->name))
            return true;
    return false;
}

static const Reason *check_tile(const Plan *plan, const TileLoop *match, const Variable *tile)
{
    if (tile->storage == STORAGE_DYNAMIC_SHARED)
        return entry_check(plan);
    if (stage_bytes(plan, tile) % needed_alignment(plan, tile))
        return refusal(plan->arena, REASON_TILE_ESCAPES, NULL, NULL,
                       "not prefetched: a second stage of '%s' would be misaligned", tile->name);
    /* A declaration that leaves the loop takes its other names along. */
    VEC_FOR (other, plan->subject->kernel->variables)
        if (other->declaration == tile->declaration && stmt_contains(match->loop, other->declaration) &&
            !VEC_HAS(match->tiles, other) && has_namesake(plan->subject->kernel, other))
            return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                           "not prefetched: '%s' cannot be declared before the loop", other->name);
    return NULL;
}

/* Another instantiation could call other code there, which the prefetch would run early or twice. */
static bool may_call_unseen_code(const Plan *plan, const TileLoop *match)
{
    const Kernel *kernel = plan->subject->kernel;
    if (!kernel->template_constants)
        return false;
    STMT_WALK (stmt, kernel, match->loop) {
        const Stmt *top = child_holding(match->loop->body, stmt);
        const bool is_in_slice = !top || VEC_HAS(match->slice.statements, top);
        /* With one stage, the copies sink below these statements. */
        const bool is_passed =
            !is_in_slice && top->id < match->issued_after->id && top->id > match->slice.statements.items[0]->id;
        if (stmt->kind == STMT_CALL &&
            (is_passed || (kernel->has_class_argument && (is_in_slice || top->id <= match->issued_after->id))))
            return true;
    }
    return false;
}

static const Reason *check_match(const Plan *plan, const TileLoop *match)
{
    const Stmt *loop = match->loop;
    if (!lines_can_surround(loop) || !lines_can_surround(match->issued_after) || !can_repeat_init(plan->subject, match))
        return refusal(plan->arena, REASON_NOT_EDITABLE, loop, "this loop",
                       "not prefetched: the loop's text cannot be rearranged");
    if (may_call_unseen_code(plan, match))
        return refusal(plan->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                       "not prefetched: it calls code that a template argument chooses");
    VEC_FOR (other, plan->pipelines)
        if (stmt_contains(loop, other->ring.loop))
            return refusal(plan->arena, REASON_LOOP_FORM, other->ring.loop, "this one",
                           "not prefetched: an inner loop has the pipeline");
    const Reason *reason = cost_check_stage_copies(plan, match);
    VEC_FOR (tile, match->tiles)
        reason = reason ? reason : check_tile(plan, match, tile);
    return reason;
}

bool pipeline_shares_tile(const Plan *plan, const Pipeline *pipeline)
{
    VEC_FOR (other, plan->pipelines)
        VEC_FOR (tile, other->ring.tiles)
            if (other != pipeline && VEC_HAS(pipeline->ring.tiles, tile))
                return true;
    return false;
}

/* The launcher lets in no dynamic shared memory beside static stages. */
static bool can_ask_driver(const Plan *plan, Copies copies)
{
    VEC_FOR (variable, plan->subject->kernel->variables)
        VEC_FOR (copy, copies)
            if (variable->storage == STORAGE_DYNAMIC_SHARED && copy->tile->storage == STORAGE_SHARED)
                return false;
    return plan->options->queries_allocations && !targets_have(plan->options, VENDOR_AMD) && !launcher_check(plan, "");
}

/* A copy engine would need fences around the copies between stages. */
static void keep_engines_out(Plan *plan)
{
    for (size_t i = 0; i < plan->sites.count && plan->premises.allows_transfers; i++)
        if (!plan->sites.items[i].vetoes[VETO_TENSOR])
            plan->sites.items[i].vetoes[VETO_TENSOR] =
                refusal(plan->arena, REASON_TILE_KEEPS_STATE, NULL, NULL,
                        "not moved by the copy engine: a tile of this kernel is copied between its stages");
}

static bool wants_prefetch(const Plan *plan, const Site *site, const Stmt *loop)
{
    return site->rung != RUNG_NONE && !site->copy->is_write_back && !site->vetoes[VETO_PREFETCH] &&
           tile_loop_around(plan->subject, site->copy) == loop;
}

/* Tries to prove the loop with reads that pass its writes, and then without those that no test can cover. */
static bool match_in_shape(Plan *plan, Copies copies, const Reason **reasons, Shape shape, Pipeline *pipeline)
{
    const Stmt *loop = tile_loop_around(plan->subject, copies.items[0]);
    pipeline->match = (TileLoop){.loop = loop, .shape = shape, .may_bypass = true};
    if (!match_tile_loop(plan->subject, copies, reasons, &pipeline->match))
        return false;
    const Bypasses bypasses = pipeline->match.slice.bypasses;
    pipeline->asks_driver = bypasses.count && (loop->call || !alias_check_is_possible(plan, bypasses));
    if (!pipeline->asks_driver || can_ask_driver(plan, copies))
        return true;
    pipeline->asks_driver = false;
    pipeline->match = (TileLoop){.loop = loop, .shape = shape};
    return match_tile_loop(plan->subject, copies, reasons, &pipeline->match);
}

static bool keeps_state(Copies copies, const Reason **reasons)
{
    for (size_t i = 0; i < copies.count; i++)
        if (reasons[i] && reasons[i]->code == REASON_TILE_KEEPS_STATE)
            return true;
    return false;
}

/* Only the proof that a partly filled tile is read no further than it was filled can use the block's shape. */
static bool match_pipeline(Plan *plan, Copies copies, const Reason **reasons, Pipeline *pipeline)
{
    const bool is_matched = match_in_shape(plan, copies, reasons, (Shape){0}, pipeline);
    if (!plan_tests_shape(plan) || !keeps_state(copies, reasons))
        return is_matched;
    const size_t tiles = is_matched ? pipeline->match.tiles.count : 0;
    const bool is_matched_in_shape = match_in_shape(plan, copies, reasons, plan->premises.shape, pipeline);
    pipeline->needs_shape = is_matched_in_shape && pipeline->match.tiles.count > tiles;
    return pipeline->needs_shape || (is_matched && match_in_shape(plan, copies, reasons, (Shape){0}, pipeline));
}

static void choose_for_loop(Plan *plan, const Stmt *loop)
{
    Copies copies = {0};
    for (size_t i = 0; i < plan->sites.count; i++)
        if (wants_prefetch(plan, &plan->sites.items[i], loop))
            VEC_PUSH(plan->arena, copies, (Copy *)plan->sites.items[i].copy);
    if (!copies.count)
        return;
    const Reason **reasons = ARENA_ARRAY(plan->arena, const Reason *, copies.count);
    Pipeline *pipeline = ARENA_NEW(plan->arena, Pipeline);
    const Reason *common = cost_check_loop(plan, loop);
    const bool is_matched = !common && match_pipeline(plan, copies, reasons, pipeline);
    common = is_matched ? check_match(plan, &pipeline->match) : common;
    for (size_t i = 0; i < copies.count; i++)
        plan_site_at(plan, copies.items[i]->store)->vetoes[VETO_PREFETCH] = reasons[i] ? reasons[i] : common;
    if (!is_matched || common)
        return;
    const TileLoop *match = &pipeline->match;
    pipeline->ring = (Ring){.loop = loop,
                            .prefetch = match->slice.statements,
                            .tiles = match->tiles,
                            .issued_after = match->issued_after,
                            .inherits = match->inherited.count,
                            .bequeaths = match->bequeathed.count};
    VEC_PUSH(plan->arena, plan->pipelines, pipeline);
    plan->constants |= match->constants;
    for (size_t i = 0; i < plan->sites.count; i++)
        if (VEC_HAS(match->slice.moved, child_holding(loop->body, plan->sites.items[i].copy->store)))
            plan->sites.items[i].pipeline = pipeline;
}

static void drop_last_pipeline(Plan *plan, const Reason *reason)
{
    const Pipeline *last = VEC_LAST(plan->pipelines);
    plan->pipelines.count--;
    plan_veto_pipeline(plan, &last->ring, reason);
    for (size_t i = 0; i < plan->sites.count; i++)
        if (plan->sites.items[i].pipeline == last)
            plan->sites.items[i].pipeline = NULL;
}

void choose_pipelines(Plan *plan)
{
    /* Inner loops first. */
    const Stmts statements = plan->subject->kernel->statements;
    for (size_t i = statements.count; i-- > 0;)
        if (statements.items[i]->kind == STMT_LOOP)
            choose_for_loop(plan, statements.items[i]);
    const ConstantSet without_stages = plan->constants;
    for (const Reason *reason; plan->pipelines.count && (reason = cost_choose_stages(plan));
         plan->constants = without_stages)
        drop_last_pipeline(plan, reason);
    if (!plan->pipelines.count)
        plan->dynamic_limit = 0;
    VEC_FOR (pipeline, plan->pipelines) {
        if (pipeline->ring.inherits || pipeline->ring.bequeaths)
            keep_engines_out(plan);
        pipeline->ring.stages = plan->stages;
        plan->schedule.steps[pipeline->ring.loop->id].starts = &pipeline->ring;
        plan->schedule.steps[pipeline->ring.issued_after->id].prefetches = &pipeline->ring;
        VEC_FOR (stmt, pipeline->match.slice.moved)
            plan->schedule.steps[stmt->id].is_moved = true;
    }
}

bool pipeline_veto_late_copies(Plan *plan)
{
    bool vetoed = false;
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->rung != RUNG_NONE && site->copy->is_loaded_ahead && !site->pipeline)
            vetoed |= plan_veto(plan, site, VETO_ASYNC,
                                refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                                        "left alone: it is prefetched through a register, and would no longer be"));
    }
    return vetoed;
}
