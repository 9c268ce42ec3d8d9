#include "rewriter/kernel/stages.h"

#include "core/support/text.h"
#include "rewriter/kernel/layout.h"
#include "transforms/cost/stages.h"

static const char *stages_name(const Emitter *e, const Variable *tile)
{
    return storage_name(e, tile, "stages");
}

/* ---- Declarations ---- */

static Variables staged_by(const Plan *plan, const Stmt *stmt)
{
    Variables tiles = {0};
    VEC_FOR (pipeline, plan->decided.pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            if (stmt && tile->storage == STORAGE_SHARED && tile->declaration == stmt)
                VEC_ADD_ONCE(plan->arena, tiles, tile);
    return tiles;
}

bool stages_are_declared_by(const Plan *plan, const Stmt *stmt)
{
    return staged_by(plan, stmt).count > 0;
}

bool stages_are_hoisted(const Plan *plan, const Stmt *stmt)
{
    const Variables tiles = staged_by(plan, stmt);
    return tiles.count && stmt_contains(plan_pipeline_of(plan, tiles.items[0])->ring.loop, stmt);
}

void stages_edit_declaration(Emitter *e, const Stmt *stmt)
{
    const Variables tiles = staged_by(e->plan, stmt);
    VEC_FOR (tile, tiles)
        editor_replace(&e->editor, tile->name_span,
                       CODE("%n[%c]", stages_name(e, tile),
                            e->plan->decided.spilled_stage_bytes ? CODE("1") : emit_stage_count(e)));
    /* A stage is picked at run time, so the compiler can widen reads only if it is told the alignment. */
    const int64_t alignment =
        tiles.count ? declaration_alignment(e->plan, tiles.items[0]->declaration_span, CHUNK_BYTES) : 0;
    if (alignment)
        editor_align(&e->editor, stmt->span, alignment);
}

static bool is_named_before(const Subject *subject, const Stmt *loop, const Variable *tile)
{
    if (is_named_only_after(subject, loop, tile))
        return false;
    VEC_FOR (stmt, subject->kernel->statements)
        if (stmt->is_source && stmt != tile->declaration && VEC_HAS(stmt->mentions, tile) &&
            !stmt_contains(loop, stmt) && (!stmt_contains(stmt, loop) || stmt->kind == STMT_SIMPLE))
            return true;
    return false;
}

const Code *stages_first_references(Emitter *e, const Stmt *stmt)
{
    Codes lines = {0};
    const Variables tiles = staged_by(e->plan, stmt);
    VEC_FOR (tile, tiles)
        if (is_named_before(e->plan->subject, plan_pipeline_of(e->plan, tile)->ring.loop, tile))
            VEC_PUSH(e->arena, lines, layout_binding(e, tile, CODE("%n[0]", stages_name(e, tile))));
    return code_join(e->arena, lines, "\n");
}

const Code *stages_alternating_references(Emitter *e, const Stmt *stmt)
{
    Codes lines = {0};
    VEC_FOR (pipeline, e->plan->decided.pipelines)
        VEC_FOR (tile, pipeline->ring.alternating)
            if (first_to_name(pipeline->ring.loop, tile) == stmt)
                VEC_PUSH(e->arena, lines,
                         layout_binding(e, tile, CODE("%n[%n.@free_stage()]", stages_name(e, tile), e->names->pipe)));
    return code_join(e->arena, lines, "\n");
}

/* NULL unless the stages are in place. */
static const Code *in_place_bytes(const Emitter *e)
{
    const int64_t bytes = e->plan->decided.in_place_stage_bytes;
    return bytes ? emit_size(e, bytes) : NULL;
}

const Code *stages_room_test(Emitter *e)
{
    if (!in_place_bytes(e))
        return NULL;
    const Shape shape = e->plan->constraints.shape;
    const Code *has_shape =
        shape_equal(shape, (Shape){0}) ? NULL : CODE("@block_is(%c) && ", emit_shape(e, shape, false));
    return CODE("%c@has_dynamic_bytes(%c * %c)", has_shape, emit_stage_count(e), in_place_bytes(e));
}

const Code *stages_listed(const Emitter *e, Variables tiles)
{
    Codes list = {0};
    VEC_FOR (tile, tiles)
        codes_add_once(e->arena, &list,
                       tile->storage == STORAGE_SHARED ? CODE("%n", stages_name(e, tile))
                                                       : CODE("@dynamic_tile{%c}", in_place_bytes(e)));
    return code_join(e->arena, list, ", ");
}

/* ---- Handles ---- */

Handles handles_new(const Emitter *e, const TileLoop *match)
{
    return (Handles){.match = match, .first_names = ARENA_ARRAY(e->arena, const char *, match->handles.count + 1)};
}

/* Where the stages of a static tile are, if all but the first are in dynamic shared memory. */
static const Code *spilled_places(const Emitter *e, const Variable *array)
{
    return CODE("%n, %c, %c", stages_name(e, array),
                code_number(e->arena, spilled_offset(e->plan, array), NUMBER_INT, 0),
                code_number(e->arena, e->plan->decided.spilled_stage_bytes, NUMBER_INT, 0));
}

static const Code *current_stage(const Emitter *e, const Variable *array)
{
    if (!e->plan->decided.spilled_stage_bytes)
        return CODE("%n[%n.@current_stage()]", stages_name(e, array), e->names->pipe);
    return CODE("%n.@spilled_stage(%c)", e->names->pipe, spilled_places(e, array));
}

static const Code *bind_address(Emitter *e, Handles *handles, size_t index)
{
    const Variable *handle = handles->match->handles.items[index];
    const char *declared = handle->type->kind == TYPE_INTEGER ? "const auto" : "auto *const";
    const char **first = &handles->first_names[index];
    if (!*first) {
        const Printer printer = emitter_printer(e);
        const Code *name = CODE("%n", handle->name);
        *first = names_claim(&e->names->taken, string_format(e->arena, "%s_first", handle->name));
        CODE_ADD(handles->setup, "%s %n = %c;\n", declared, *first,
                 handle->is_reference ? print_address(&printer, handle->type->element, name) : name);
    }
    const Variable *tile = handle_tile(e->plan->subject, handles->match, handle);
    const Code *stride = in_place_bytes(e)                 ? CODE(", %c", in_place_bytes(e))
                         : tile->storage != STORAGE_SHARED ? NULL
                         : tile->call == handles->match->loop->call
                             ? CODE(", sizeof(%n[0])", stages_name(e, tile))
                             : CODE(", %c", emit_size(e, stage_bytes(e->plan, tile)));
    const Code *moved = e->plan->decided.spilled_stage_bytes
                            ? CODE("%n.@in_spilled_stage(%n, %c)", e->names->pipe, *first, spilled_places(e, tile))
                            : CODE("%n.@in_stage(%n%c)", e->names->pipe, *first, stride);
    return handle->is_reference ? CODE("auto &%n = *%c;", handle->name, moved)
                                : CODE("%s %n = %c;", declared, handle->name, moved);
}

/* One `auto` can declare references to both, for any constants. */
static bool are_declared_alike(const Emitter *e, const Variable *a, const Variable *b)
{
    bool are_alike = a->storage == STORAGE_SHARED && b->storage == STORAGE_SHARED && a->type == b->type &&
                     a->constants == b->constants && a->extents.count == b->extents.count &&
                     (a->extents.count || !a->constants) && !plan_layout_of(e->plan, a) && !plan_layout_of(e->plan, b);
    const Facts *facts = e->plan->subject->facts;
    for (size_t i = 0; i < a->extents.count && are_alike; i++)
        are_alike =
            term_equal(facts_of(facts, a->extents.items[i])->value, facts_of(facts, b->extents.items[i])->value);
    return are_alike &&
           (a->declaration == b->declaration || __builtin_popcountll(type_constants(facts->kernel, a->constants)) < 2);
}

const Code *handles_bind(Emitter *e, Handles *handles, Variables wanted)
{
    const Variables all = handles->match->handles;
    Codes lines = {0};
    for (size_t i = 0; i < all.count; i++) {
        const Variable *handle = all.items[i], *next = all.items[i + 1 < all.count ? i + 1 : i];
        if (!VEC_HAS(wanted, handle))
            continue;
        if (handle->storage != STORAGE_SHARED) {
            VEC_PUSH(e->arena, lines, bind_address(e, handles, i));
        } else if (next != handle && VEC_HAS(wanted, next) && are_declared_alike(e, handle, next)) {
            VEC_PUSH(e->arena, lines,
                     CODE("auto &%n = %c, &%n = %c;", handle->name, current_stage(e, handle), next->name,
                          current_stage(e, next)));
            i++;
        } else {
            VEC_PUSH(e->arena, lines, layout_binding(e, handle, current_stage(e, handle)));
        }
    }
    return code_join(e->arena, lines, "\n");
}

const Code *handles_located(const Emitter *e, const Handles *handles)
{
    const Code *code = NULL;
    for (size_t i = 0; targets_have(e->plan->options, HAS_TMA) && i < handles->match->handles.count; i++) {
        const Variable *handle = handles->match->handles.items[i];
        const char *name = handle->storage == STORAGE_SHARED ? stages_name(e, handle) : handles->first_names[i];
        if (name && (variable_is_shared(handle) || handle->type->kind == TYPE_POINTER))
            CODE_ADD(code, ", %n", name);
    }
    return code;
}
