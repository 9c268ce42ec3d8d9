#include "transforms/rungs/tile.h"

#include "core/support/text.h"
#include "matchers/forwarding.h"
#include "rewriter/expressions/print.h"
#include "rewriter/kernel/gate.h"
#include "rewriter/source/lines.h"
#include "rewriter/source/names.h"
#include "rewriter/source/placeholders.h"
#include "transforms/cost.h"
#include "transforms/layout.h"
#include "transforms/resources.h"
#include "transforms/rungs/direct_to_lds.h"
#include "transforms/rungs/tdm.h"

#include <string.h>

enum { LINE_WIDTH = 96 };

bool can_align(const Variable *variable)
{
    return variable->storage == STORAGE_DYNAMIC_SHARED || variable->alignment >= RUN_BYTES ||
           span_editable(variable->declaration_span);
}

static const char *lambda_text(const Speller *speller, const char *result)
{
    const bool uses_row = text_names(result, speller->row), uses_column = text_names(result, speller->column);
    return string_format(speller->subject->arena, "[&](int%s%s, int%s%s) { return %s; }", uses_row ? " " : "",
                         uses_row ? speller->row : "", uses_column ? " " : "", uses_column ? speller->column : "",
                         result);
}

/* The conversion to the element's type is the header's to make. */
static const char *fill_text(Speller *speller, const Tile *tile)
{
    const Term *value = term_strip(tile->fill);
    if (value->kind == TERM_CAST && value->is_implicit)
        value = value->a;
    if (value->kind != TERM_INTEGER && value->kind != TERM_LITERAL)
        return spell_value(speller, tile->fill);
    /* A zero that is spelled with its type would be spelled differently in each instantiation. */
    const bool is_typed_zero = !value->value && (type_is_builtin(tile->copy->store->type) || value->is_implicit) &&
                               (!value->text || strchr(value->text, '('));
    return is_typed_zero ? "0" : spell_value(speller, value);
}

const char *tile_text(Speller *speller, const Tile *tile)
{
    Arena *arena = speller->subject->arena;
    const ConstantSet hint = tile->copy->tile->constants | tile->first->constants;
    Text text = {.arena = arena};
    text_addf(&text, "copylift::make_%stile<%s, %s", tile->alignment < RUN_BYTES ? "word_" : "",
              mark_number(arena, tile->rows, hint, false), mark_number(arena, tile->columns, hint, false));
    if (tile->pitch != tile->columns)
        text_addf(&text, ", %s", mark_number(arena, tile->pitch, hint, false));
    /* The first element and the fill are evaluated whatever the guard says, so they may not load. */
    speller->repeatable = (StmtList){0};
    const char *first = spell_value(speller, tile->first), *fill = tile->fill ? fill_text(speller, tile) : NULL;
    speller->repeatable = tile->loads;
    text_addf(&text, ">(%s,", first);
    const char *source = lambda_text(speller, spell_value(speller, tile->source));
    text_addf(&text, "%s%s)", tile->guard.count || marks_width(source) > LINE_WIDTH / 2 ? "\n\t\t" : " ", source);
    if (tile->swizzle.phases > 1)
        text_addf(&text, "\n\t\t.swizzled(copylift::xor_rows<%s, %s, %s>())",
                  mark_number(arena, tile->swizzle.unit, 0, false),
                  mark_number(arena, tile->swizzle.rows_in_phase, 0, false),
                  mark_number(arena, tile->swizzle.phases, 0, false));
    if (!tile->guard.count)
        return text_string(&text);
    text_addf(&text, "\n\t\t.only_where(%s", lambda_text(speller, spell_all(speller, tile->guard)));
    if (fill)
        text_addf(&text, ", %s", fill);
    text_add(&text, tile->has_run_gaps ? ").with_gaps()" : ")");
    return text_string(&text);
}

ConstantSet shape_hint(const Plan *plan, ConstantSet otherwise)
{
    ConstantSet launched = 0;
    VEC_FOR (launch, plan->subject->kernel->launches)
        launched |= launch.block_constants;
    return launched & plan->constants ? launched : otherwise;
}

const char *tile_block_text(const Plan *plan, const Tile *tile)
{
    const int64_t *size = plan->premises.shape.size;
    const ConstantSet hint = shape_hint(plan, tile->copy->tile->constants);
    Text text = {.arena = plan->arena};
    for (int d = 0; d < (size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1); d++)
        text_addf(&text, "%s%s", d ? ", " : "", mark_number(plan->arena, size[d], hint, false));
    return text_string(&text);
}

static const char *box_text(Speller *speller, const Tile *tile)
{
    Text text = {.arena = speller->subject->arena};
    Tile box = *tile;
    box.has_run_gaps |= tile->has_box_gaps;
    if (tile->axes.count < 2)
        return tile_text(speller, &box);
    for (int axis = 1; axis < tile->axes.count; axis++)
        text_addf(&text, "%s%s", axis > 1 ? ", " : "",
                  mark_number(text.arena, tile->axes.steps[axis], tile->copy->tile->constants, false));
    return string_format(text.arena, "copylift::in_planes<%s>(%s)", text.bytes, tile_text(speller, &box));
}

static const char *strip_lambda(const Speller *speller, const char *result)
{
    const bool uses_column = text_names(result, speller->column);
    return string_format(speller->subject->arena, "[&](int%s%s) { return %s; }", uses_column ? " " : "",
                         uses_column ? speller->column : "", result);
}

static const char *strip_text(Speller *speller, const Tile *strip)
{
    Text text = {.arena = speller->subject->arena};
    text_addf(&text, "copylift::load_strip(%s, ", spell_value(speller, strip->first));
    text_addf(&text, "%s,", spell_value(speller, strip->length));
    const char *source = strip_lambda(speller, spell_value(speller, strip->source));
    text_addf(&text, "%s%s", strip->guard.count || marks_width(source) > LINE_WIDTH / 2 ? "\n\t" : " ", source);
    if (strip->guard.count)
        text_addf(&text, ",\n\t%s", strip_lambda(speller, spell_all(speller, strip->guard)));
    if (strip->fill)
        text_addf(&text, ", %s", fill_text(speller, strip));
    text_add(&text, ");");
    return text_string(&text);
}

bool unit_has_strips(const TileUnit *unit)
{
    return unit->tiles.items[0].length;
}

static const char *strips_text(Speller *speller, TileUnits units)
{
    Text text = {.arena = speller->subject->arena};
    VEC_FOR (unit, units)
        for (size_t i = 0; i < unit->tiles.count; i++)
            text_addf(&text, "%s%s", text.length ? "\n" : "", strip_text(speller, &unit->tiles.items[i]));
    return speller->failed ? NULL : text_string(&text);
}

const char *tiles_text(const Plan *plan, TileUnits units, const char *pipe, const char *row, const char *column)
{
    Speller speller = {.subject = plan->subject, .at = units.items[0]->statement, .row = row, .column = column};
    if (unit_has_strips(units.items[0]))
        return strips_text(&speller, units);
    const Tile *first = &units.items[0]->tiles.items[0];
    const bool is_box = plan_site_at(plan, first->copy->store)->rung == RUNG_TENSOR;
    Text text = {.arena = plan->arena};
    text_addf(&text, "copylift::%s<%s>(%s",
              first->copy->is_write_back ? "store_tensor"
              : is_box                   ? "load_tensors"
                                         : "load_tiles",
              tile_block_text(plan, first), pipe ? pipe : "");
    const char *separator = pipe ? "," : "";
    VEC_FOR (unit, units) {
        for (size_t i = 0; i < unit->tiles.count; i++) {
            text_addf(&text, "%s\n\t%s", separator, (is_box ? box_text : tile_text)(&speller, &unit->tiles.items[i]));
            separator = ",";
        }
    }
    text_add(&text, ");");
    return speller.failed ? NULL : text_string(&text);
}

/* An unseen instantiation could pass the gate with other addresses, from a class's constants or from a call. */
static bool may_rest_on_untested_class(const Plan *plan, const TileUnit *unit)
{
    const Kernel *kernel = plan->subject->kernel;
    if (!gate_may_miss_class(kernel))
        return false;
    VEC_FOR (tile, unit->tiles)
        for (size_t i = 0; i < kernel->constants.count; i++)
            if (tile.constants >> i & 1 && kernel->constants.items[i].type &&
                kernel->constants.items[i].type->kind == TYPE_RECORD)
                return true;
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_CALL && stmt->id <= unit->statement->last_id)
            return true;
    return false;
}

static const Reason *check_unit(const Plan *plan, const TileUnit *unit)
{
    if (may_rest_on_untested_class(plan, unit))
        return refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                       "not copied 16 bytes at a time: a class that the kernel cannot name may decide the addresses");
    VEC_FOR (tile, unit->tiles) {
        const Site *site = plan_site_at(plan, tile.copy->store);
        if (site->vetoes[VETO_TILE] || site->vetoes[VETO_ASYNC] || site->unit)
            return refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL,
                           "not copied 16 bytes at a time: it shares its statement with a copy that is not");
        if (!can_align(tile.copy->tile) || !resources_allow_alignment(plan, tile.copy->tile))
            return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                           "not copied 16 bytes at a time: the declaration of '%s' cannot be aligned",
                           name_of(tile.copy->tile));
    }
    const TileUnits alone = {&unit, 1, 1};
    if (!lines_can_surround(unit->statement) || !tiles_text(plan, alone, NULL, "r", "c"))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                       "not copied 16 bytes at a time: its addresses cannot be written for another thread");
    return NULL;
}

static void take_unit(Plan *plan, const TileUnit *unit)
{
    VEC_PUSH(plan->arena, plan->units, unit);
    plan->schedule.steps[unit->statement->id].is_redealt = true;
    VEC_FOR (tile, unit->tiles) {
        Site *site = plan_site_at(plan, tile.copy->store);
        site->rung = RUNG_TILE;
        site->unit = unit;
        plan->constants |= tile.constants | tile.copy->constants | types_of_casts(plan->subject->kernel, tile.copy);
        plan->schedule.steps[tile.copy->store->id].is_write_back = tile.copy->is_write_back;
        plan->schedule.steps[tile.copy->store->id].loads = tile.copy->loads;
        /* A load from before the unit is made again in it, by another thread. */
        StmtList *loads = &plan->schedule.steps[tile.copy->store->id].loads;
        loads->capacity = loads->count;
        VEC_FOR (load, tile.loads)
            if (!stmt_contains(unit->statement, load))
                VEC_ADD_ONCE(plan->arena, *loads, load);
    }
}

const Tile *site_tile(const Site *site)
{
    const Tile *tile = site->unit->tiles.items;
    while (tile->copy != site->copy)
        tile++;
    return tile;
}

/* Whether some target could not copy the element asynchronously in its own thread. */
static bool needs_redealing(Plan *plan, Site *site)
{
    return !site->copy->is_write_back && (site->copy->store->type->alignment < WORD_BYTES || wave_obstacle(plan, site));
}

static bool gains_by_redealing(Plan *plan, Site *site, int64_t alignment)
{
    return needs_redealing(plan, site) || (!site->copy->is_write_back && site->copy->store->type->size < alignment);
}

bool unit_gains_by_redealing(Plan *plan, const TileUnit *unit)
{
    VEC_FOR (tile, unit->tiles)
        if (gains_by_redealing(plan, plan_site_at(plan, tile.copy->store), tile.alignment))
            return true;
    return false;
}

/* A static array is better served by a guessed shape, which makes it a tile of constant size. */
static bool allows_strip(const Plan *plan, const Site *site)
{
    return !targets_copy_by(plan->options, COPY_BY_WAVE) &&
           (shape_is_known(plan->premises.shape) || site->copy->tile->storage == STORAGE_DYNAMIC_SHARED ||
            !plan->instance->launches.guesses.count);
}

static const Reason *match_in_layouts(const Plan *plan, const Site *site, int64_t least_alignment, TileUnit *unit)
{
    const TileDemands demands = {plan->premises.shape, least_alignment, allows_strip(plan, site),
                                 layouts_longest_rows(plan)};
    const Reason *reason = match_tile_unit(plan->subject, plan->instance->copies, site->copy, demands, unit);
    return reason ? reason : layouts_apply(plan, unit);
}

void choose_tiles(Plan *plan)
{
    for (size_t i = 0; i < plan->sites.count && plan->premises.allows_tiles; i++) {
        Site *site = &plan->sites.items[i];
        const bool may_use_engine = plan->premises.allows_transfers && !site->vetoes[VETO_TENSOR];
        if (site->unit || site->vetoes[VETO_ASYNC] || site->vetoes[VETO_TILE] ||
            !(may_use_engine || gains_by_redealing(plan, site, RUN_BYTES)))
            continue;
        const bool takes_words = needs_redealing(plan, site) || (may_use_engine && options_have_mover(plan->options));
        TileUnit *unit = site->matched ? site->matched : ARENA_NEW(plan->arena, TileUnit);
        const Reason *reason =
            site->matched ? NULL : match_in_layouts(plan, site, takes_words ? WORD_BYTES : RUN_BYTES, unit);
        site->vetoes[VETO_TILE] = reason ? reason : check_unit(plan, unit);
        if (site->vetoes[VETO_TILE])
            continue;
        site->matched = unit;
        if (may_use_engine || unit_gains_by_redealing(plan, unit))
            take_unit(plan, unit);
    }
}
