#include "rewriter/kernel/tile_group.h"

#include "rewriter/kernel/element.h"
#include "rewriter/kernel/tile.h"
#include "rewriter/kernel/tma.h"
#include "rewriter/kernel/unroll.h"

enum { TEST_WIDTH = 84 };

static const Site *first_site(const Emitter *e, const TileGroup *group)
{
    return plan_site_at(e->plan, group->tiles.items[0].tile->copy->store);
}

/* Unrolled, its loops would hold their addresses in registers all through the tile loop, though they seldom run. */
static const Code *fallback(Emitter *e, const TileGroup *group, Span span, Editor editor)
{
    VEC_FOR (unit, group->units)
        STMT_WALK (stmt, e->plan->subject->kernel, unit->statement)
            if (stmt->kind == STMT_LOOP && stmt->call == e->call && stmt_loop(unit->statement) &&
                !unit->tiles.items[0].copy->is_write_back)
                unroll_insert(&editor, stmt, CODE("1"));
    VEC_FOR (tile, group->tiles)
        if (group->falls_back_on_elements)
            editor_replace(&editor, tile.tile->copy->store->span,
                           element_copy(e, plan_site_at(e->plan, tile.tile->copy->store)));
    return editor_quote(&editor, span, span);
}

static const Code *block_sizes(const Emitter *e, const TileGroup *group)
{
    const Shape shape = e->plan->constraints.shape;
    if (!group->is_symbolic)
        return emit_shape(e, shape, false);
    Codes sizes = {0};
    for (int axis = 0; axis < 3; axis++)
        VEC_PUSH(e->arena, sizes,
                 group->block[axis] ? emit_value(e, group->block[axis])
                                    : code_number(e->arena, shape.size[axis], NUMBER_THREADS,
                                                  e->plan->instance->launches.block_constants));
    while (sizes.count > 1 && group->block[sizes.count - 1] && term_is_literal(group->block[sizes.count - 1], 1))
        sizes.count--;
    return code_join(e->arena, sizes, ", ");
}

/* "<X, Y>(tiles...)" */
static const Code *arguments(const Emitter *e, const TileGroup *group, bool are_boxes)
{
    const Site *site = first_site(e, group);
    Codes list = {0};
    if (site->pipeline && plan_counts_copies(e->plan, site->unit->statement))
        VEC_PUSH(e->arena, list, CODE("%n", e->names->pipe));
    VEC_FOR (tile, group->tiles)
        VEC_PUSH(e->arena, list, CODE("\n\t%i", (are_boxes ? box_description : tile_description)(e, &tile)));
    return CODE("<%c>(%c)", block_sizes(e, group), code_join(e->arena, list, ","));
}

static const Code *try_tiles(Emitter *e, const TileGroup *group, const Code *original)
{
    const Printer printer = emitter_printer(e);
    Codes tests = {0};
    if (emit_condition(e))
        VEC_PUSH(e->arena, tests, CODE("%n", emit_condition(e)));
    VEC_FOR (condition, group->conditions)
        codes_add_once(e->arena, &tests, print_condition(&printer, condition));
    VEC_PUSH(e->arena, tests, CODE("@try_load_tiles%c", arguments(e, group, false)));
    return CODE(tests.count > 1 ? "if (!(%i)) {\n\t%i\n}" : "if (!%i) {\n\t%i\n}",
                code_fill(e->arena, tests, " &&", TEST_WIDTH), original);
}

static const Code *strips(const Emitter *e, const TileGroup *group)
{
    Codes loads = {0};
    VEC_FOR (strip, group->tiles)
        VEC_PUSH(e->arena, loads, strip_load(e, &strip));
    return code_join(e->arena, loads, "\n");
}

void tile_group_replace(Emitter *e, const TileGroup *group, Editor in_fallback)
{
    const Stmt *first = group->units.items[0]->statement;
    Span span = first->span;
    span.end = span_with_comments(VEC_LAST(group->units)->statement->span).end;
    const Code *original = fallback(e, group, span, in_fallback),
               *test = CODE("%n", emit_condition(e) ? emit_condition(e) : "");
    const bool is_store = first_site(e, group)->copy->is_write_back;
    const Code *statement = NULL;
    switch (group->mechanism) {
    case BY_THREADS:
        replace_statement(e, first, span, try_tiles(e, group, original));
        return;
    case BY_STRIPS:
        statement = strips(e, group);
        break;
    case BY_TMA:
        statement = tma_statement(e, group);
        test = is_store || group->falls_back_on_elements ? CODE("%n.@is_on()", e->names->tma) : test;
        break;
    case BY_TDM:
        statement = CODE(is_store ? "@store_tensor%c;" : "@load_tensors%c;", arguments(e, group, true));
        test = is_store ? CODE("%c && @moves_tensors", test) : test;
        break;
    }
    replace_statement(e, first, span, CODE("if (%c) {\n\t%i\n} else {\n\t%i\n}", test, statement, original));
}
