#include "rewriter/kernel/tma.h"

#include "core/support/text.h"
#include "rewriter/kernel/tile.h"

void tma_claim_names(const Emitter *e)
{
    const Decisions *decided = &e->plan->decided;
    NewNames *names = e->names;
    names->tma = names_claim(&names->taken, "tma");
    names->maps = ARENA_ARRAY(e->arena, const char *, decided->maps.count + 1);
    names->operands = ARENA_ARRAY(e->arena, const char *, decided->maps.count + 1);
    for (size_t map = 0; map < decided->maps.count; map++) {
        const Term *base = decided->maps.items[map].base;
        while (base->kind == TERM_EXTRACT)
            base = base->a;
        names->maps[map] = names_claim(&names->taken, string_format(e->arena, "%s_map", base->variable->name));
        if (decided->packs)
            names->operands[map] =
                names_claim(&names->taken, string_format(e->arena, "%s_tiles", base->variable->name));
    }
}

const Code *tma_declaration(Emitter *e)
{
    const Plan *plan = e->plan;
    bool has_stages = false;
    VEC_FOR (mbarrier, plan->decided.schedule.mbarriers)
        has_stages |= mbarrier->ring != NULL;
    return CODE("auto %n = @make_engine<%c, %d, %c>(%c, %n);", e->names->tma,
                has_stages ? emit_stage_count(e) : CODE("0"), e->names->single_count,
                emit_shape(e, plan->constraints.shape, false),
                plan->decided.maps.count ? CODE("%n", e->names->maps[0]) : CODE("@bulk_only()"), emit_condition(e));
}

static const Code *map_and_coordinates(const Emitter *e, const TmaCopy *copy)
{
    const Code *code = CODE("%n", e->names->maps[copy->map]);
    VEC_FOR (coordinate, copy->coordinates)
        CODE_ADD(code, ", %c", emit_value(e, coordinate));
    return code;
}

static const Code *length_of(const Emitter *e, const TmaCopy *copy)
{
    return copy->length ? CODE(", %c", emit_value(e, copy->length)) : NULL;
}

static const Code *store(const Emitter *e, const NamedTile *tile)
{
    const TmaCopy *copy = plan_tma_copy(e->plan, tile->tile->copy);
    const Code *stored = CODE("@stored_tile<%c>(%c%s)", tile_sizes(e, tile), emit_value(e, tile->first),
                              copy->follows_global ? ", true" : "");
    return copy->is_bulk ? CODE("%n.@store_run(%c,\n\t%c%c);", e->names->tma, stored, emit_value(e, copy->first),
                                length_of(e, copy))
                         : CODE("%n.@store_tensor(%c,\n\t%c);", e->names->tma, stored, map_and_coordinates(e, copy));
}

static const Code *loaded(const Emitter *e, const NamedTile *tile)
{
    const TmaCopy *copy = plan_tma_copy(e->plan, tile->tile->copy);
    return copy->is_bulk ? CODE("@in_bulk(%c%c)", tile_description(e, tile), length_of(e, copy))
                         : CODE("@in_tensor(%c, %c)", tile_description(e, tile), map_and_coordinates(e, copy));
}

/* One arrival ends a stage's phase, so only the last call of a prefetch makes it. */
static bool is_followed_in_stage(const Plan *plan, const Site *site)
{
    VEC_FOR (copy, plan->decided.tma_copies)
        if (plan_site_at(plan, copy.tile->copy->store)->pipeline == site->pipeline &&
            copy.unit->statement->id > site->unit->statement->id)
            return true;
    return false;
}

const Code *tma_statement(Emitter *e, const TileGroup *group)
{
    const Site *last = plan_site_at(e->plan, VEC_LAST(group->tiles).tile->copy->store);
    if (last->copy->is_write_back)
        return store(e, &VEC_LAST(group->tiles));
    const Code *code = !last->pipeline                       ? CODE(".@load_single(%d", e->names->single_count++)
                       : is_followed_in_stage(e->plan, last) ? CODE(".@load_stage_part(%n", e->names->pipe)
                                                             : CODE(".@load_stage(%n", e->names->pipe);
    VEC_FOR (tile, group->tiles)
        CODE_ADD(code, ",\n\t%i", loaded(e, &tile));
    return CODE("%n%c);", e->names->tma, code);
}
