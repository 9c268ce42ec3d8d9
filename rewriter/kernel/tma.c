#include "rewriter/kernel/tma.h"

#include "core/support/text.h"
#include "rewriter/expressions/coordinates.h"
#include "rewriter/expressions/print.h"
#include "rewriter/source/placeholders.h"
#include "transforms/rungs/tma.h"

void engine_claim_names(Writer *writer)
{
    const Plan *plan = writer->plan;
    writer->engine = names_claim(&writer->names, "engine");
    writer->map_names = ARENA_ARRAY(plan->arena, const char *, plan->map_count + 1);
    writer->operand_names = ARENA_ARRAY(plan->arena, const char *, plan->map_count + 1);
    VEC_FOR (transfer, plan->transfers) {
        if (transfer.is_bulk || writer->map_names[transfer.map])
            continue;
        const Term *base = transfer.tensor.base;
        while (base->kind == TERM_EXTRACT)
            base = term_strip(base->a);
        writer->map_names[transfer.map] =
            names_claim(&writer->names, string_format(plan->arena, "%s_map", base->variable->name));
        if (plan->packs)
            writer->operand_names[transfer.map] =
                names_claim(&writer->names, string_format(plan->arena, "%s_tiles", base->variable->name));
    }
}

const char *engine_declaration(Sheet *sheet, const char *gate)
{
    const Writer *writer = sheet->writer;
    const Plan *plan = writer->plan;
    bool has_stages = false;
    VEC_FOR (mbarrier, plan->schedule.mbarriers)
        has_stages |= mbarrier->ring != NULL;
    const char *stages = has_stages ? sheet_stages(sheet) : "0";
    return string_format(plan->arena, "auto %s = copylift::make_engine<%s, %d, %s>(%s, %s);", writer->engine, stages,
                         writer->single_count, tile_block_text(plan, plan->transfers.items[0].tile),
                         plan->map_count ? writer->map_names[0] : "copylift::bulk_only()", gate);
}

static const char *store_text(const Writer *writer, const Transfer *transfer)
{
    Plan *plan = writer->plan;
    const Tile *tile = transfer->tile;
    const ConstantSet hint = tile->copy->tile->constants;
    Speller speller = {
        .subject = plan->subject, .at = transfer->unit->statement, .row = writer->row, .column = writer->column};
    const char *stored = string_format(plan->arena, "copylift::stored_tile<%s, %s>(%s%s)",
                                       mark_number(plan->arena, tile->rows, hint, false),
                                       mark_number(plan->arena, tile->columns, hint, false),
                                       spell_value(&speller, tile->first), transfer->follows_global ? ", true" : "");
    if (transfer->is_bulk)
        return string_format(plan->arena, "%s.store_run(%s,\n\t%s%s%s);", writer->engine, stored,
                             spell_value(&speller, transfer->first), transfer->length ? ", " : "",
                             transfer->length ? spell_value(&speller, transfer->length) : "");
    return string_format(plan->arena, "%s.store_tensor(%s,\n\t%s, %s);", writer->engine, stored,
                         writer->map_names[transfer->map],
                         coordinates_text(plan, plan_site_at(plan, tile->copy->store), &transfer->tensor, ""));
}

static const char *load_text(const Writer *writer, const Transfer *transfer, const Stmt *at)
{
    Plan *plan = writer->plan;
    Speller speller = {.subject = plan->subject, .at = at, .row = writer->row, .column = writer->column};
    const char *tile = tile_text(&speller, transfer->tile);
    if (!transfer->is_bulk)
        return string_format(
            plan->arena, "copylift::in_tensor(%s,\n\t\t%s, %s)", tile, writer->map_names[transfer->map],
            coordinates_text(plan, plan_site_at(plan, transfer->tile->copy->store), &transfer->tensor, writer->pipe));
    speller.at = transfer->unit->statement;
    return transfer->length ? string_format(plan->arena, "copylift::in_bulk(%s,\n\t\t%s)", tile,
                                            spell_value(&speller, transfer->length))
                            : string_format(plan->arena, "copylift::in_bulk(%s)", tile);
}

/* One arrival ends a stage's phase, so only the last call of a prefetch makes it. */
static bool is_followed_in_stage(const Plan *plan, const Site *site)
{
    VEC_FOR (transfer, plan->transfers)
        if (plan_site_at(plan, transfer.tile->copy->store)->pipeline == site->pipeline &&
            transfer.unit->statement->id > site->unit->statement->id)
            return true;
    return false;
}

const char *engine_call_text(Sheet *sheet, TileUnits units)
{
    Writer *writer = sheet->writer;
    const Plan *plan = writer->plan;
    const Site *last = plan_site_at(plan, VEC_LAST(units)->tiles.items[0].copy->store);
    if (last->copy->is_write_back)
        return store_text(writer, transfer_of(plan, last->copy));
    Text text = {.arena = plan->arena};
    if (last->pipeline)
        text_addf(&text, "%s.load_stage%s(%s", writer->engine, is_followed_in_stage(plan, last) ? "_part" : "",
                  writer->pipe);
    else
        text_addf(&text, "%s.load_single(%d", writer->engine, writer->single_count++);
    VEC_FOR (unit, units)
        VEC_FOR (tile, unit->tiles)
            text_addf(&text, ",\n\t%s", load_text(writer, transfer_of(plan, tile.copy), units.items[0]->statement));
    text_add(&text, ");");
    return text_string(&text);
}
