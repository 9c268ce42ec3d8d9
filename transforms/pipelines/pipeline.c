#include "transforms/pipelines/pipeline.h"

#include "analysis/values/effects.h"
#include "core/ir/identifiers.h"
#include "core/ir/surround.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "transforms/cost/cost.h"
#include "transforms/cost/stages.h"
#include "transforms/pipelines/alias_check.h"
#include "transforms/pipelines/counter.h"
#include "transforms/plan/entry.h"
#include "transforms/plan/gate.h"
#include "transforms/plan/hints.h"

static bool macro_may_name(const Subject *subject, Span text, const Variable *variable)
{
    bool has_macro = false;
    SPAN_TOKENS (i, text)
        has_macro |= token_is_macro(subject->arena, subject->unit, text.file, i);
    for (size_t i = 0; i < subject->unit->files.count && has_macro; i++) {
        const Spans definitions = macro_definitions(subject->arena, subject->unit->files.items[i]);
        VEC_FOR (definition, definitions)
            if (span_names(definition, variable->name))
                return true;
    }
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

/* The prefetch repeats the loop's first clause with its variables renamed, so that must spell them out. */
static bool can_repeat_init(const Subject *subject, const TileLoop *match)
{
    const Stmt *init = match->loop->init;
    if (!init)
        return true;
    if (init->declares_other)
        return false;
    const Span text = match->loop->loop.init_span;
    VEC_FOR (variable, match->slice.ahead) {
        if (VEC_HAS(init->mentions, variable) && !span_names(text, variable->name))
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
        return NULL;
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

const Reason *pipeline_check_text(const Plan *plan, const TileLoop *match)
{
    const Stmt *loop = match->loop;
    if (!lines_can_surround(loop) || !lines_can_surround(match->issued_after) || !can_repeat_init(plan->subject, match))
        return refusal(plan->arena, REASON_NOT_EDITABLE, loop, "this loop",
                       "not prefetched: the loop's text cannot be rearranged");
    return NULL;
}

static const Reason *check_match(const Plan *plan, const TileLoop *match)
{
    const Stmt *loop = match->loop;
    if (pipeline_check_text(plan, match))
        return pipeline_check_text(plan, match);
    if (may_call_unseen_code(plan, match))
        return refusal(plan->arena, REASON_ADDRESS_NOT_AHEAD, NULL, NULL,
                       "not prefetched: it calls code that a template argument chooses");
    VEC_FOR (other, plan->decided.pipelines)
        if (stmt_contains(loop, other->ring.loop))
            return refusal(plan->arena, REASON_LOOP_FORM, other->ring.loop, "this one",
                           "not prefetched: an inner loop has the pipeline");
    const Reason *reason = cost_check_stage_copies(plan, match);
    ConstantSet sizes = 0;
    static_shared_bytes(plan->subject->kernel, &sizes);
    if (plan->subject->kernel->is_probe && (match->constants || (sizes && loop->call)))
        reason = refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                         "not prefetched: the template's arguments are not known");
    VEC_FOR (tile, match->tiles)
        reason = reason ? reason : check_tile(plan, match, tile);
    return reason;
}

/* The launcher lets in no dynamic shared memory beside static stages. */
static bool can_ask_driver(const Plan *plan, Copies copies)
{
    VEC_FOR (variable, plan->subject->kernel->variables)
        VEC_FOR (copy, copies)
            if (variable->storage == STORAGE_DYNAMIC_SHARED && copy->tile->storage == STORAGE_SHARED)
                return false;
    return plan->options->queries_allocations && targets_all_have(plan->options, HAS_CUDA_HOST_API) &&
           !launcher_check(plan, "");
}

/* TMA or TDM would need fences around the copies between stages. */
static void reject_tensors(Plan *plan)
{
    for (size_t i = 0; i < plan->sites.count && plan->constraints.allows_tensors; i++)
        if (!plan->sites.items[i].rejections[REJECT_TENSOR])
            plan->sites.items[i].rejections[REJECT_TENSOR] =
                with_hint(refusal(plan->arena, REASON_TILE_KEEPS_STATE, NULL, NULL,
                                  "not on the tensor rung: a tile of this kernel is copied between its stages"),
                          "");
}

static bool wants_prefetch(const Plan *plan, const Site *site, const Stmt *loop)
{
    return site->rung != RUNG_NONE && !site->copy->is_write_back && !site->rejections[REJECT_PREFETCH] &&
           tile_loop_around(plan->subject, site->copy) == loop;
}

bool pipeline_may_overrun(const Plan *plan, const Stmt *loop)
{
    return plan->options->assume_in_bounds || hints_at(plan->options, plan->subject->kernel, loop).is_in_bounds;
}

/* Tries to prove the loop with reads that pass its writes, and then without those that no test can cover. */
static bool match_in_shape(Plan *plan, Copies copies, const Reason **reasons, Shape shape, Pipeline *pipeline)
{
    const Stmt *loop = tile_loop_around(plan->subject, copies.items[0]);
    pipeline->match = (TileLoop){
        .loop = loop, .shape = shape, .may_read_early = true, .may_overrun = pipeline_may_overrun(plan, loop)};
    if (!match_tile_loop(plan->subject, copies, reasons, &pipeline->match))
        return false;
    const EarlyReads early_reads = pipeline->match.slice.early_reads;
    ConstantSet constants = 0;
    pipeline->alias_tests = loop->call ? (AliasTests){0} : alias_tests_in_kernel(plan, early_reads, &constants);
    pipeline->asks_driver = early_reads.count && (!pipeline->alias_tests.count || gate_check(plan, constants));
    if (!pipeline->asks_driver) {
        pipeline->match.constants |= constants;
        return true;
    }
    pipeline->alias_tests = alias_tests_by_driver(plan, early_reads);
    if (can_ask_driver(plan, copies))
        return true;
    *pipeline = (Pipeline){.match = {.loop = loop, .shape = shape}};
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
    if (shape_equal(plan->constraints.shape, (Shape){0}) || !keeps_state(copies, reasons))
        return is_matched;
    const size_t tiles = is_matched ? pipeline->match.tiles.count : 0;
    const bool is_matched_in_shape = match_in_shape(plan, copies, reasons, plan->constraints.shape, pipeline);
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
        plan_site_at(plan, copies.items[i]->store)->rejections[REJECT_PREFETCH] = reasons[i] ? reasons[i] : common;
    if (!is_matched || common)
        return;
    const TileLoop *match = &pipeline->match;
    pipeline->ring = (Ring){.loop = loop,
                            .prefetch = match->slice.statements,
                            .tiles = match->tiles,
                            .issued_after = match->issued_after,
                            .has_live_in = match->live_in.count,
                            .has_live_out = match->live_out.count,
                            .overruns = match->slice.late_break != NULL};
    VEC_PUSH(plan->arena, plan->decided.pipelines, pipeline);
    for (size_t i = 0; i < plan->sites.count; i++)
        if (VEC_HAS(match->slice.moved, child_holding(loop->body, plan->sites.items[i].copy->store)))
            plan->sites.items[i].pipeline = pipeline;
}

static void drop_last_pipeline(Plan *plan, const Reason *reason)
{
    const Pipeline *last = VEC_LAST(plan->decided.pipelines);
    plan->decided.pipelines.count--;
    plan_reject_pipeline(plan, &last->ring, reason);
    for (size_t i = 0; i < plan->sites.count; i++)
        if (plan->sites.items[i].pipeline == last)
            plan->sites.items[i].pipeline = NULL;
}

PassResult pipelines_choose(Plan *plan)
{
    /* Inner loops first. */
    const Stmts statements = plan->subject->kernel->statements;
    for (size_t i = statements.count; i-- > 0;)
        if (statements.items[i]->kind == STMT_LOOP)
            choose_for_loop(plan, statements.items[i]);
    for (const Reason *reason; plan->decided.pipelines.count && (reason = cost_choose_stages(plan));)
        drop_last_pipeline(plan, reason);
    if (!plan->decided.pipelines.count)
        plan->decided.dynamic_limit = 0;
    VEC_FOR (pipeline, plan->decided.pipelines) {
        if (pipeline->ring.has_live_in || pipeline->ring.has_live_out)
            reject_tensors(plan);
        plan->assumed.constants |= pipeline->match.constants;
        if (pipeline->needs_shape)
            plan_assume(plan, (Assumptions){.shape = pipeline->match.shape});
        pipeline->counter = plan->decided.stages == 2 ? counter_of(plan, &pipeline->match) : (Counter){0};
        pipeline->ring.stages = plan->decided.stages;
        plan->decided.schedule.steps[pipeline->ring.loop->id].starts = &pipeline->ring;
        plan->decided.schedule.steps[pipeline->ring.issued_after->id].prefetches = &pipeline->ring;
        VEC_FOR (stmt, pipeline->match.slice.moved)
            plan->decided.schedule.steps[stmt->id].is_moved = true;
    }
    return PASS_DONE;
}

/* The read needs the stage, and the prefetch cannot have the value. */
static bool can_read_back(const Site *site)
{
    const Copy *copy = site->copy;
    if (!site->pipeline || site->pipeline->ring.issued_after->last_id + 1 != copy->read_back.place->id)
        return false;
    VEC_FOR (stmt, site->pipeline->match.slice.statements)
        if (stmt->id > copy->statement->id && VEC_HAS(stmt->mentions, copy->read_back.holder))
            return false;
    return true;
}

PassResult pipelines_reject_late_copies(Plan *plan)
{
    bool is_rejected = false;
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->rung != RUNG_NONE && site->copy->read_back.holder && !can_read_back(site))
            is_rejected |= plan_reject(plan, site, REJECT_ASYNC,
                                       refusal(plan->arena, REASON_VALUE_REUSED, NULL, NULL,
                                               "left alone: '%s' has another use", site->copy->read_back.holder->name));
        if (site->rung != RUNG_NONE && site->copy->is_loaded_ahead && !site->pipeline)
            is_rejected |= plan_reject(
                plan, site, REJECT_ASYNC,
                with_hint(refusal(plan->arena, REASON_PREFETCHED_BY_HAND, NULL, NULL,
                                  "left alone: it is prefetched through a register, and would no longer be"),
                          ""));
    }
    return is_rejected ? PASS_REJECTED : PASS_DONE;
}
