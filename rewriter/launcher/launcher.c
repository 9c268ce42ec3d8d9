#include "rewriter/launcher/launcher.h"

#include "core/support/text.h"
#include "rewriter/launcher/entry.h"
#include "rewriter/launcher/redirect.h"
#include "transforms/plan/entry.h"
#include "transforms/plan/gate.h"

/* An entry point that only the launcher uses. */
typedef struct {
    const char *name;
    bool packs;
} Entry;

typedef VEC(Entry) Entries;

static const Code *on_host(const Emitter *e, const char *launch, const Term *term)
{
    return print_value(&(Printer){.arena = e->arena, .launch = launch, .kernel = e->plan->subject->kernel}, term);
}

static const Code *listed_maps(const Emitter *e, const char *const *names, const char *format)
{
    Codes list = {0};
    for (size_t map = 0; map < e->plan->decided.maps.count; map++)
        VEC_PUSH(e->arena, list, CODE(format, names[map]));
    return code_join(e->arena, list, ", ");
}

/* ---- Descriptors ---- */

static const Code *box_of(const Emitter *e, const TensorMap *map)
{
    Codes sizes = {0};
    for (int i = 0; i < map->tensor.rank; i++)
        VEC_PUSH(e->arena, sizes, emit_size(e, map->tensor.axes[i].box));
    return code_join(e->arena, sizes, ", ");
}

static const Code *axis_of(const Emitter *e, const char *launch, const TensorMap *map, int index)
{
    Codes starts = {0};
    VEC_FOR (start, map->axes[index].starts)
        codes_add_once(e->arena, &starts, on_host(e, launch, start));
    for (size_t i = 0; i < starts.count && starts.count > 1; i++)
        starts.items[i] = CODE("@range(%c)", starts.items[i]);
    const Code *code =
        CODE("@axis(%c, %c)", on_host(e, launch, map->axes[index].stride), code_join(e->arena, starts, " | "));
    if (map->tensor.axes[index].clips_below)
        CODE_ADD(code, ".@starting_at_zero()");
    if (map->axes[index].extent)
        CODE_ADD(code, ".@ending_at(%c)", on_host(e, launch, map->axes[index].extent));
    return code;
}

static const Code *description(const Emitter *e, const char *launch, Entry entry, size_t index)
{
    static const char *const uses[2][2] = {{"@for_loads, ", "@for_stores, "},
                                           {"@for_swizzled_loads, ", "@for_swizzled_stores, "}};
    const TensorMap *map = &e->plan->decided.maps.items[index];
    const Code *code =
        CODE("%n.@describe_tensor(%c%c, %c", (entry.packs ? e->names->operands : e->names->maps)[index],
             entry.packs ? NULL : CODE(uses[map->tile->swizzle.phases > 1][map->tile->copy->is_write_back]),
             on_host(e, launch, map->base), on_host(e, launch, map->offset));
    for (int i = 0; i < map->tensor.rank; i++)
        CODE_ADD(code, i ? ",\n\t%c" : ", %c", axis_of(e, launch, map, i));
    return CODE("%c)", code);
}

/* ---- When an entry can be used ---- */

static const Code *dynamic_bytes(const Emitter *e, const char *launch)
{
    const Decisions *decided = &e->plan->decided;
    if (decided->dynamic_limit)
        return CODE("@staged_bytes(%d, %n.@shared_size)", decided->stages, launch);
    return decided->spilled_stage_bytes ? CODE("@spilled_bytes(%d, %c)", decided->stages,
                                               code_number(e->arena, decided->spilled_stage_bytes, NUMBER_INT, 0))
                                        : NULL;
}

static const Code *has_room(const Emitter *e, const char *launch, const Code *entry)
{
    const Decisions *decided = &e->plan->decided;
    if (decided->asks_for_shared)
        return entry_allow_shared(e, entry, dynamic_bytes(e, launch));
    if (decided->dynamic_limit)
        return CODE("%c <= %c", dynamic_bytes(e, launch), emit_size(e, decided->dynamic_limit));
    return CODE("%n.@shared_size %s %c", launch, decided->tma_room ? "<=" : "==", emit_size(e, decided->tma_room));
}

static const Code *tile_is_large(const Emitter *e)
{
    const Tile *tile = e->plan->decided.maps.items[0].tile;
    return CODE("(%c) * (%c) * %c >= %d /* bytes in a tile */", emit_size(e, tile->rows), emit_size(e, tile->columns),
                code_number(e->arena, tile->copy->store->access.type->size, NUMBER_INT, 0),
                (int)e->plan->decided.least_tma_bytes);
}

static const Code *condition(const Emitter *e, const char *launch, Entry entry, const Code *instance)
{
    const Plan *plan = e->plan;
    const Decisions *decided = &plan->decided;
    Codes lines = {0};
    const Code *first =
        gate_tests_outer_constants(plan) ? CODE("(%c) && ", code_new(e->arena, (Code){.kind = CODE_GATE})) : NULL;
    CODE_ADD(first, "%c", has_room(e, launch, instance));
    if (decided->maps.count)
        CODE_ADD(first, " && %n.@block_is(%c)", launch, emit_shape(e, plan->constraints.shape, false));
    VEC_PUSH(e->arena, lines, first);
    VEC_FOR (pipeline, decided->pipelines)
        VEC_FOR (test, pipeline->alias_tests)
            if (pipeline->asks_driver)
                codes_add_once(e->arena, &lines,
                               CODE("@are_apart(%n, %n%c)", test.source_name, test.target_name,
                                    test.may_step_back ? CODE(", @either_may_be_an_end") : NULL));
    if (decided->least_tma_bytes && !entry.packs)
        VEC_PUSH(e->arena, lines, tile_is_large(e));
    VEC_FOR (test, decided->packing_tests)
        if (entry.packs)
            codes_add_once(e->arena, &lines, on_host(e, launch, test));
    for (size_t map = 0; map < decided->maps.count; map++)
        VEC_PUSH(e->arena, lines, description(e, launch, entry, map));
    if (decided->spilled_stage_bytes)
        VEC_PUSH(e->arena, lines,
                 CODE("@allow_shared(%c, %d, %c)", instance, STATIC_SHARED_LIMIT, dynamic_bytes(e, launch)));
    if (entry.packs)
        VEC_PUSH(e->arena, lines, CODE("@pack_operands(%c)", listed_maps(e, e->names->operands, "%n")));
    return CODE("%i", code_join(e->arena, lines, " &&\n"));
}

/* ---- Functions ---- */

static const Code *attempt(const Emitter *e, const char *launch, Entry entry)
{
    const Code *instance = entry_instance(e, entry.name, NULL), *bytes = dynamic_bytes(e, launch);
    const Code *maps =
        entry.packs ? listed_maps(e, e->names->operands, "%n.@tile_map") : listed_maps(e, e->names->maps, "%n");
    return CODE("if (%c)\n\treturn %n%c.@run(%c);", condition(e, launch, entry, instance), launch,
                bytes ? CODE(".@with_shared(%c)", bytes) : NULL,
                entry_arguments(e, maps ? CODE("%c, %c", instance, maps) : instance));
}

static void declare_maps(const Emitter *e, const char *launch, Codes *lines)
{
    const Decisions *decided = &e->plan->decided;
    const Code *maps = NULL;
    for (size_t i = 0; i < decided->maps.count && decided->describes; i++)
        CODE_ADD(maps, "%s@tensor_map<%c> %n;", i ? " " : "", box_of(e, &decided->maps.items[i]), e->names->maps[i]);
    VEC_PUSH(e->arena, *lines, maps);
    for (size_t i = 0; i < decided->maps.count && decided->packs; i++)
        VEC_PUSH(
            e->arena, *lines,
            CODE("@packed_operand<%c> %n(%n);", box_of(e, &decided->maps.items[i]), e->names->operands[i], launch));
}

static const Code *launcher(const Emitter *e, const char *name, Entries entries)
{
    const Function *function = e->function;
    const char *launch = names_claim(&e->names->taken, "launch");
    const char *linkage = function->has_internal_linkage         ? "static "
                          : launcher_serves_other_units(e->plan) ? ""
                          : entry_needs_own_symbol(e->plan)      ? "static inline "
                                                                 : "inline ";
    Codes lines = {0}, names = {0};
    declare_maps(e, launch, &lines);
    VEC_FOR (entry, entries) {
        VEC_PUSH(e->arena, lines, attempt(e, launch, entry));
        VEC_PUSH(e->arena, names, CODE("%s", entry.name));
    }
    VEC_PUSH(e->arena, lines,
             CODE("%n.@run(%c);", launch, entry_arguments(e, entry_instance(e, function->name, NULL))));
    const Code *code = CODE("// Launches %s, or %c where the device and the arguments allow it.\n", function->name,
                            code_join(e->arena, names, " or "));
    if (function->template_span.file)
        CODE_ADD(code, "template <%c>\n", quote(e->arena, function->template_span, function->span));
    return CODE("%c%svoid %s(@launch_config %n, %c)\n{\n\t%i\n}", code, linkage, name, launch,
                quote(e->arena, function->parameters_span, function->span), code_join(e->arena, lines, "\n"));
}

static Entries name_entries(const Emitter *e, Names *names)
{
    const Decisions *decided = &e->plan->decided;
    Entries entries = {0};
    if (!decided->packs || decided->describes)
        VEC_PUSH(e->arena, entries,
                 (Entry){entry_claim_name(e, names, decided->maps.count ? "tensor" : "staged"), false});
    if (decided->packs)
        VEC_PUSH(e->arena, entries, (Entry){entry_claim_name(e, names, "packed"), true});
    return entries;
}

static const Code *map_parameters(const Emitter *e, Entry entry)
{
    const Decisions *decided = &e->plan->decided;
    const Code *code = NULL;
    for (size_t i = 0; i < decided->maps.count; i++)
        CODE_ADD(code,
                 entry.packs ? "const @packed_map<%c> %n,\n\t"
                             : "const @COPYLIFT_GRID_CONSTANT @tensor_map<%c> %n,\n\t",
                 box_of(e, &decided->maps.items[i]), e->names->maps[i]);
    return code;
}

void launcher_add(Emitter *e, const char *stages, Editor *elsewhere)
{
    const Plan *plan = e->plan;
    Names names = names_for_unit(e->arena, plan->subject->unit);
    const char *body = entry_claim_name(e, &names, "body");
    const Entries entries = name_entries(e, &names);
    const char *name = entry_claim_name(e, &names, "launch");
    Codes types = {0}, absent = {0}, definitions = {0};
    const Code *parameters = NULL;
    for (size_t map = 0; map < plan->decided.maps.count; map++) {
        const char *type = names_claim(&e->names->taken, string_format(e->arena, "Map%zu", map + 1));
        VEC_PUSH(e->arena, types, CODE("class %s", type));
        VEC_PUSH(e->arena, absent, CODE("@no_map()"));
        CODE_ADD(parameters, "const %s &%n, ", type, e->names->maps[map]);
    }
    VEC_PUSH(e->arena, definitions,
             entry_definition(e, e->function->name, NULL, entry_instance(e, body, stages ? CODE("1") : NULL),
                              code_join(e->arena, absent, ", ")));
    VEC_FOR (entry, entries)
        VEC_PUSH(e->arena, definitions,
                 entry_definition(e, entry.name, map_parameters(e, entry),
                                  entry_instance(e, body, stages ? CODE("%d", plan->decided.stages) : NULL),
                                  listed_maps(e, e->names->maps, "%n")));
    VEC_PUSH(e->arena, definitions, launcher(e, name, entries));
    entry_make_body(e, body, stages ? CODE("int %n", stages) : NULL, code_join(e->arena, types, ", "), parameters);
    entry_append(e, definitions);
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch_can_call_launcher(plan, &launch))
            redirect_launch(elsewhere, &launch, name);
        else if (launcher_only_asks_for_shared(plan) && launch_can_pick_entry(plan, &launch))
            entry_pick_staged(e, &launch, entries.items[0].name, elsewhere);
}
