#include "transforms/rungs/tile_layout.h"

const int64_t *layouts_longest_rows(const Plan *plan)
{
    int64_t *rows = ARENA_ARRAY(plan->arena, int64_t, plan->subject->kernel->variables.count);
    VEC_FOR (site, plan->sites) {
        const Layout *layout = plan_layout_of(plan, site.copy->tile);
        if (layout && !site.copy->refusal)
            rows[site.copy->tile->id] = layout->row * layout->use->element->size / site.copy->store->access.type->size;
    }
    return rows;
}

bool layout_has_declared_rows(const Layout *layout)
{
    return layout->use->rank > 1 && layout->row == layout->use->last_extent;
}

int64_t layout_piece_bytes(const Layout *layout)
{
    return (layout->pad ? layout->pad : layout->swizzle.unit) * layout->use->element->size;
}

/* Direct-to-LDS loads fill a tile's bytes in order, so a swizzle of addresses must not move a chunk out of them. */
static bool is_whole_lines(const Tile *tile)
{
    const int64_t bytes = ((tile->rows - 1) * tile->pitch + tile->columns) * tile->copy->store->access.type->size;
    return !tile->length && tile->swizzle.phases <= 1 && !tile->picks_buffer && tile->offset % LINE_BYTES == 0 &&
           bytes % LINE_BYTES == 0;
}

/* A tile's elements may be vectors of the array's. */
bool layout_move_tile(const Layout *layout, Tile *tile)
{
    if (layout->address_bits)
        return is_whole_lines(tile);
    /* The tile's first address would be printed as a cast of the view. */
    if (is_flat_copy(layout->use, tile->copy))
        return false;
    const int64_t size = tile->copy->store->access.type->size, piece = layout_piece_bytes(layout);
    const int64_t row_bytes = layout->row * layout->use->element->size,
                  period = layout->swizzle.rows_in_phase * layout->swizzle.phases * row_bytes;
    if (tile->length || tile->swizzle.phases > 1 || piece % size || piece % WORD_BYTES || row_bytes % WORD_BYTES ||
        tile->offset % row_bytes + tile->columns * size > row_bytes ||
        (tile->rows > 1 && tile->pitch * size != row_bytes))
        return false;
    if (piece % CHUNK_BYTES || row_bytes % CHUNK_BYTES)
        tile->alignment = WORD_BYTES;
    if (layout->pad) {
        tile->pitch += tile->rows > 1 ? piece / size : 0;
        tile->offset += tile->offset / row_bytes * piece;
        return !tile->picks_buffer || layout_has_declared_rows(layout);
    }
    tile->swizzle = (Swizzle){piece / size, layout->swizzle.rows_in_phase, layout->swizzle.phases};
    return tile->columns * size == row_bytes && tile->offset % period == 0 && !tile->picks_buffer;
}

const Reason *layouts_apply(const Plan *plan, TileUnit *unit)
{
    for (size_t i = 0; i < unit->tiles.count; i++) {
        const Layout *layout = plan_layout_of(plan, unit->tiles.items[i].copy->tile);
        if (layout && !layout_move_tile(layout, &unit->tiles.items[i]))
            return refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL,
                           "not copied 16 bytes at a time: its rows are not those of the new layout");
    }
    return NULL;
}
