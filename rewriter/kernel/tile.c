#include "rewriter/kernel/tile.h"

#include "rewriter/kernel/address_swizzle.h"

enum { LINE_WIDTH = 108 };

static const Code *parameter(const Emitter *e, bool is_unsigned, const char *name, const Code *body)
{
    return code_names(body, name) ? CODE("%s %s", is_unsigned ? "unsigned" : "int", name) : CODE("int");
}

static const Code *lambda(const Emitter *e, const NamedTile *tile, const Code *result)
{
    const Code *row = tile->length ? NULL : CODE("%c, ", parameter(e, tile->is_unsigned[0], e->names->row, result));
    return CODE("[&](%c%c) { return %c; }", row, parameter(e, tile->is_unsigned[1], e->names->column, result), result);
}

static const Code *guard_lambda(const Emitter *e, const NamedTile *tile)
{
    const Printer printer = emitter_printer(e);
    Codes conditions = {0};
    VEC_FOR (condition, tile->guard)
        VEC_PUSH(e->arena, conditions, (tile->guard.count > 1 ? print_condition : print_value)(&printer, condition));
    return lambda(e, tile, code_join(e->arena, conditions, " && "));
}

static const Code *with_source(const Emitter *e, const NamedTile *tile, const Code *opening)
{
    const Code *source = lambda(e, tile, emit_value(e, tile->source));
    const bool fits = code_width(e->arena, opening) + code_width(e->arena, source) <= LINE_WIDTH;
    return CODE(fits ? "%c, %c" : "%c,\n\t%c", opening, source);
}

static const Code *size(const Emitter *e, const Term *named, int64_t value)
{
    return named ? emit_value(e, named) : emit_size(e, value);
}

const Code *tile_sizes(const Emitter *e, const NamedTile *tile)
{
    return CODE("%c, %c", size(e, tile->rows, tile->tile->rows), size(e, tile->columns, tile->tile->columns));
}

const Code *tile_description(const Emitter *e, const NamedTile *named)
{
    const Tile *tile = named->tile;
    const Code *pitch = named->has_pitch ? CODE(", %c", size(e, named->pitch, tile->pitch)) : NULL;
    const Code *maker = CODE(tile->alignment < CHUNK_BYTES ? "@make_word_tile" : "@make_tile");
    const Code *code =
        CODE("%c)", with_source(e, named,
                                CODE("%c<%c%c>(%c", maker, tile_sizes(e, named), pitch, emit_value(e, named->first))));
    if (tile->swizzle.phases > 1)
        CODE_ADD(code, "\n\t.@swizzled(@xor_rows<%c, %c, %c>())", emit_size(e, tile->swizzle.unit),
                 emit_size(e, tile->swizzle.rows_in_phase), emit_size(e, tile->swizzle.phases));
    if (swizzle_name(e, tile->copy->tile))
        CODE_ADD(code, "\n\t.@swizzled(%n())", swizzle_name(e, tile->copy->tile));
    if (named->guard.count)
        CODE_ADD(code, "\n\t.@only_where(%c%s%c)%c", guard_lambda(e, named), named->fill ? ", " : "",
                 emit_value(e, named->fill), named->has_gaps ? CODE(".@with_gaps()") : NULL);
    return code;
}

const Code *box_description(const Emitter *e, const NamedTile *named)
{
    NamedTile box = *named;
    box.has_gaps |= named->tile->has_box_gaps;
    const RowAxes axes = named->tile->axes;
    Codes steps = {0};
    for (int axis = 1; axis < axes.count; axis++)
        VEC_PUSH(e->arena, steps, emit_size(e, axes.steps[axis]));
    const Code *description = tile_description(e, &box);
    return steps.count ? CODE("@in_planes<%c>(%c)", code_join(e->arena, steps, ", "), description) : description;
}

const Code *strip_load(const Emitter *e, const NamedTile *strip)
{
    const Code *code =
        with_source(e, strip, CODE("@load_strip(%c, %c", emit_value(e, strip->first), emit_value(e, strip->length)));
    if (strip->guard.count)
        CODE_ADD(code, ",\n\t%c", guard_lambda(e, strip));
    if (strip->fill)
        CODE_ADD(code, ", %c", emit_value(e, strip->fill));
    return CODE("%c);", code);
}
