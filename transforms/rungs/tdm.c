#include "transforms/rungs/tdm.h"

#include "matchers/tiles/box.h"
#include "transforms/plan/hints.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tma.h"

enum { LONGEST_AXIS = 65535, MOST_WORDS_BETWEEN_PADS = 256, MOST_PAD_WORDS = 128 };

/* A pad of one word, or after two, would be encoded as zero, which may mean none. */
bool tdm_can_pad(const Tile *tile)
{
    const int64_t size = tile->copy->store->access.type->size;
    const int64_t row = tile->columns * size / WORD_BYTES, pad = (tile->pitch - tile->columns) * size / WORD_BYTES;
    return !pad ||
           (row >= 4 && row <= MOST_WORDS_BETWEEN_PADS && !(row & (row - 1)) && pad >= 2 && pad <= MOST_PAD_WORDS);
}

static const char *check_tile(const Plan *plan, const Tile *tile)
{
    const Copy *copy = tile->copy;
    if (tile->length)
        return "its length is known only at run time";
    if (tile->swizzle.phases > 1)
        return "it is swizzled";
    if (!copy->is_write_back && !tdm_can_pad(tile))
        return "a descriptor pads only rows of a power of two of words, from 4 to 256, and by at least two";
    if (tile->pitch * copy->store->access.type->size / copy->store->access.type->alignment > LONGEST_AXIS)
        return "its rows are too long";
    if (copy_follows_global(plan->subject, copy))
        return copy->is_write_back ? "the kernel may have touched its destination"
                                   : "the kernel may have written its source";
    if (copy->is_write_back && copy->value->term->type->element->size != copy->store->access.type->size)
        return "its element types differ";
    return match_box(tile);
}

static const Reason *check_unit(const Plan *plan, const TileUnit *unit)
{
    VEC_FOR (tile, unit->tiles) {
        const Site *site = plan_site_at(plan, tile.copy->store);
        const char *why = check_tile(plan, &tile);
        if (site->rejections[REJECT_TENSOR])
            return site->rejections[REJECT_TENSOR];
        if (why)
            return refusal(plan->arena, REASON_NOT_A_TENSOR, NULL, NULL, "not on the tensor rung: %s", why);
        if (tile.copy->is_write_back && !plan->options->all && requested_rung(plan, site) != RUNG_TENSOR &&
            tile.rows * tile.columns * tile.copy->store->access.type->size < PAYING_TENSOR_BYTES)
            return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "not on the tensor rung: the tile is under 2 KiB");
    }
    return NULL;
}

PassResult tdm_choose(Plan *plan)
{
    bool is_stale = false;
    for (size_t i = 0;
         i < plan->decided.units.count && plan->constraints.allows_tensors && targets_have(plan->options, HAS_TDM);
         i++) {
        const TileUnit *unit = plan->decided.units.items[i];
        const Reason *reason = check_unit(plan, unit);
        if (reason)
            is_stale |= unit_reject_tensor(plan, unit, reason);
        else
            VEC_FOR (tile, unit->tiles)
                plan_site_at(plan, tile.copy->store)->rung = RUNG_TENSOR;
    }
    return is_stale ? PASS_REJECTED : PASS_DONE;
}
