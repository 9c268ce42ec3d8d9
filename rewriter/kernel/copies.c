/* Statements that are replaced whole: runs of tile units, and macros that copy. */
#include "rewriter/kernel/emitter.h"

#include "analysis/values/effects.h"
#include "core/support/text.h"
#include "rewriter/kernel/tma.h"
#include "rewriter/kernel/unroll.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/element.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tma.h"

#include <string.h>

bool plan_drops(const Plan *plan, const Stmt *stmt)
{
    VEC_FOR (site, plan->sites)
        if (site.rung == RUNG_ELEMENT && VEC_HAS(site.copy->carriers, stmt))
            return true;
    return false;
}

static bool is_printed_at(const Site *site, const Stmt *stmt)
{
    return site->rung == RUNG_ELEMENT && site->copy->form == COPY_IN_MACRO && site->copy->statement == stmt;
}

bool sheet_write_macro_copies(Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    int count = 0;
    /* A copy of bytes is printed for this build's types, so any other runs the original. */
    const char *fallback_gate = NULL;
    VEC_FOR (site, plan->sites)
        if (is_printed_at(&site, stmt) && site.copy->is_bytewise)
            fallback_gate = sheet_gate(sheet, !stmt_contains(stmt, site.copy->value->load));
    VEC_FOR (site, plan->sites)
        if (is_printed_at(&site, stmt))
            text_addf(&text, "%s%s;", count++ ? "\n" : "",
                      element_text(plan->subject, site.copy, fallback_gate ? NULL : sheet_gate(sheet, false),
                                   wave_tag_text(plan, &site, sheet->writer->pipe)));
    if (fallback_gate) {
        const char *copies = lines_indented(plan->arena, text.bytes);
        const char *original =
            lines_lift(plan->arena, span_text(plan->arena, stmt->span), lines_indentation(plan->arena, stmt->span));
        text = (Text){.arena = plan->arena};
        text_addf(&text, "if (%s) {\n\t%s\n} else {\n\t%s\n}", fallback_gate, copies,
                  lines_indented(plan->arena, original));
    }
    if (count)
        lines_replace(&sheet->page, stmt->span,
                      lines_need_braces(stmt) ? string_format(plan->arena, "{ %s }", text.bytes) : text.bytes);
    return count > 0;
}

const TileUnit *plan_unit_at(const Plan *plan, const Stmt *stmt)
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
    VEC_PUSH(plan->arena, units, plan_unit_at(plan, first));
    for (const Stmt *last = first, *next; (next = next_sibling(last)) && plan_unit_at(plan, next); last = next) {
        const Step *step = sheet_step(sheet, next);
        const Copy *mine = units.items[0]->tiles.items[0].copy, *theirs = plan_unit_at(plan, next)->tiles.items[0].copy;
        if (mine->is_write_back || theirs->is_write_back || !transfer_of(plan, mine) != !transfer_of(plan, theirs) ||
            (!transfer_of(plan, mine) &&
             plan_site_at(plan, mine->store)->rung != plan_site_at(plan, theirs->store)->rung))
            break;
        if (unit_has_strips(units.items[0]) != unit_has_strips(plan_unit_at(plan, next)))
            break;
        if (step->before.count || step->is_moved != sheet_step(sheet, first)->is_moved ||
            sheet_step(sheet, last)->prefetches)
            break;
        /* Each tile is spelled by itself, at the first unit. */
        TileUnits pair = {0};
        VEC_PUSH(plan->arena, pair, units.items[0]);
        VEC_PUSH(plan->arena, pair, plan_unit_at(plan, next));
        if (!tiles_text(plan, pair, NULL, "r", "c"))
            break;
        VEC_PUSH(plan->arena, units, VEC_LAST(pair));
    }
    return units;
}

const Stmt *sheet_last_of_run(const Sheet *sheet, const Stmt *stmt)
{
    if (!plan_unit_at(sheet->writer->plan, stmt))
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
            const char *text = element_text(sheet->writer->plan->subject, copy, sheet_gate(sheet, false), "");
            if (!text)
                return false;
            lines_replace(&page, copy->store->span, text);
        }
    }
    *edits = page.edits;
    return true;
}

/* True if a statement that keeps its text reads the variable. */
static bool is_read_elsewhere(const Plan *plan, const Variable *variable)
{
    const Subject *subject = plan->subject;
    VEC_FOR (stmt, subject->kernel->statements) {
        if (stmt->kind != STMT_SIMPLE || !stmt->is_source || !VEC_HAS(stmt->mentions, variable) ||
            stmt == variable->declaration || plan_drops(plan, stmt))
            continue;
        bool is_rewritten = false;
        STMT_WALK (piece, subject->kernel, stmt)
            is_rewritten |= plan_site_at(plan, piece) != NULL;
        const Effects effects = effects_of(subject->arena, subject->facts, stmt);
        if (!is_rewritten && variable_set_has(effects.reads, variable) && !variable_set_has(effects.writes, variable))
            return true;
    }
    return false;
}

/* Whether deleting the unit's own text could leave something unused, which compilers warn of. */
static bool may_orphan(const Plan *plan, const TileUnit *unit, const char *call)
{
    const Pipeline *pipeline = plan_site_at(plan, unit->tiles.items[0].copy->store)->pipeline;
    STMT_WALK (stmt, plan->subject->kernel, unit->statement)
        if (stmt->kind == STMT_CALL)
            return true;
    VEC_FOR (variable, unit->statement->mentions) {
        if (is_declared_within(unit->statement, variable) || text_names(call, variable->name))
            continue;
        const bool is_repeated = pipeline && (is_declared_within(pipeline->ring.loop, variable) ||
                                              VEC_HAS(pipeline->match.slice.ahead, variable) ||
                                              VEC_HAS(pipeline->match.slice.scratch, variable));
        if (is_repeated || !is_read_elsewhere(plan, variable))
            return true;
    }
    return false;
}

/* Under no gate the original would be dead code. It stays if anything else would go with it. */
static bool keeps_original(Sheet *sheet, TileUnits units, const char *original, const char *call)
{
    bool keeps = sheet_gate(sheet, false) || strstr(original, "//") || strstr(original, "/*");
    VEC_FOR (unit, units)
        keeps = keeps || may_orphan(sheet->writer->plan, unit, call);
    return keeps;
}

void sheet_write_tiles(Sheet *sheet, const Stmt *first)
{
    const Writer *w = sheet->writer;
    Arena *arena = w->plan->arena;
    const TileUnits units = units_from(sheet, first);
    Span span = first->span;
    span.end = lines_with_comments(VEC_LAST(units)->statement->span).end;
    Edits own = {0};
    const Copy *copy = units.items[0]->tiles.items[0].copy;
    const bool has_engine = transfer_of(w->plan, copy);
    const bool copies_own = has_engine && copy_own_elements(sheet, units, &own);
    Page fallback = sheet->page;
    fallback.edits = own;
    VEC_FOR (unit, units)
        STMT_WALK (stmt, w->plan->subject->kernel, unit->statement)
            if (stmt->kind == STMT_LOOP && stmt->call == first->call && stmt_loop(first) && !copy->is_write_back)
                unroll_write(&fallback, stmt, "1");
    const char *original =
        lines_lift(arena, edits_apply(arena, &fallback.edits, span, NULL), lines_indentation(arena, span));
    const char *pipe = plan_site_at(w->plan, copy->store)->pipeline && wave_is_counted(w->plan, first) ? w->pipe : NULL;
    const char *text =
        has_engine ? engine_call_text(sheet, units) : tiles_text(w->plan, units, pipe, w->row, w->column);
    const char *gate = NULL;
    if (has_engine && (copy->is_write_back || copies_own))
        gate = string_format(arena, "%s.is_on()", w->engine);
    else if (copy->is_write_back && sheet_gate(sheet, false))
        gate = string_format(arena, "%s && copylift::moves_tensors", sheet_gate(sheet, false));
    else if (copy->is_write_back)
        gate = "copylift::moves_tensors";
    else if (keeps_original(sheet, units, original, text))
        gate = sheet_gate(sheet, true);
    if (gate)
        text = string_format(arena, "if (%s) {\n\t%s\n} else {\n\t%s\n}", gate, lines_indented(arena, text),
                             lines_indented(arena, original));
    lines_replace(&sheet->page, span, lines_need_braces(first) ? string_format(arena, "{ %s }", text) : text);
}
