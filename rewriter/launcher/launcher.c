#include "rewriter/launcher/launcher.h"

#include "core/support/text.h"
#include "rewriter/expressions/coordinates.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/kernel/gate.h"
#include "rewriter/launcher/entry.h"
#include "rewriter/launcher/redirect.h"
#include "rewriter/source/placeholders.h"
#include "transforms/rungs/packing.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tma.h"

const Reason *launcher_check(const Plan *plan, const char *outcome)
{
    if (entry_obstacle(plan))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "%s: %s", outcome, entry_obstacle(plan));
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (redirect_is_possible(plan, &launch))
            return NULL;
    return refusal(plan->arena, REASON_LAUNCH_NOT_VISIBLE, NULL, NULL,
                   "%s: no launch can be sent to a second entry point", outcome);
}

/* ---- Descriptors ---- */

static const Transfer *first_user(const Plan *plan, int map)
{
    const Transfer *transfer = plan->transfers.items;
    while (transfer->map != map)
        transfer++;
    return transfer;
}

static const char *map_type(const Plan *plan, const char *kind, int map)
{
    const Transfer *user = first_user(plan, map);
    Text text = {.arena = plan->arena};
    for (int i = 0; i < user->tensor.rank; i++)
        text_addf(&text, "%s%s", i ? ", " : "",
                  mark_number(plan->arena, user->tensor.axes[i].box, user->tile->copy->tile->constants, false));
    return string_format(plan->arena, "copylift::%s<%s>", kind, text_string(&text));
}

/* Where boxes start along the axis, for all users of the descriptor and all boxes of their tiles. */
static const char *starts_text(Plan *plan, int map, int index, const char *launch)
{
    Strings ranges = {0};
    VEC_FOR (user, plan->transfers) {
        if (user.map != map)
            continue;
        const Axis *axis = &user.tensor.axes[index];
        const Sum last = sum_add(&plan->algebra, axis->start, 1, sum_constant(&plan->algebra, axis->size - axis->box));
        const char *texts[] = {range_text(plan, axis->start, launch), range_text(plan, last, launch)};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if (!strings_contain(ranges, texts[i]))
                VEC_PUSH(plan->arena, ranges, texts[i]);
    }
    Text text = {.arena = plan->arena};
    VEC_FOR (range, ranges)
        text_addf(&text, ranges.count > 1 ? "%scopylift::range(%s)" : "%s%s", text.length ? " | " : "", range);
    return text_string(&text);
}

static const char *base_text(Arena *arena, const Term *base)
{
    return base->kind == TERM_EXTRACT ? string_format(arena, "%s.%s", base_text(arena, term_strip(base->a)), base->text)
                                      : base->variable->name;
}

static const char *description_text(const Writer *writer, bool packs, int map, const char *launch)
{
    Plan *plan = writer->plan;
    const Transfer *user = first_user(plan, map);
    Text text = {.arena = plan->arena};
    text_addf(&text, "%s.describe_tensor(", (packs ? writer->operand_names : writer->map_names)[map]);
    if (!packs)
        text_addf(&text, "copylift::for_%s%s, ", user->tile->swizzle.phases > 1 ? "swizzled_" : "",
                  user->tile->copy->is_write_back ? "stores" : "loads");
    text_addf(&text, "%s, %s", base_text(plan->arena, user->tensor.base),
              range_text(plan, user->tensor.offset, launch));
    for (int i = 0; i < user->tensor.rank; i++) {
        const Axis *axis = &user->tensor.axes[i];
        text_addf(&text, ",\n\t\tcopylift::axis(%s, %s)", range_text(plan, axis->stride, launch),
                  starts_text(plan, map, i, launch));
        if (axis->clips_below)
            text_add(&text, ".starting_at_zero()");
        if (axis->is_bounded)
            text_addf(&text, ".ending_at(%s)", range_text(plan, axis->extent, launch));
    }
    text_add(&text, ")");
    return text_string(&text);
}

/* The dynamic shared memory of the second entry. */
static const char *shared_text(const Plan *plan, const char *launch)
{
    if (plan->dynamic_limit)
        return string_format(plan->arena, "copylift::staged_bytes(%d, %s.shared_size)", plan->stages, launch);
    if (!plan->spilled_stage_bytes)
        return string_format(plan->arena, "%s.shared_size", launch);
    return string_format(plan->arena, "copylift::spilled_bytes(%d, %s)", plan->stages,
                         mark_number(plan->arena, plan->spilled_stage_bytes, 0, true));
}

static const char *room_test(const Plan *plan, const char *launch, const char *entry)
{
    ConstantSet deciding = 0;
    if (plan->asks_for_shared)
        return string_format(plan->arena, "copylift::allow_shared(%s, %lld, %s)", entry,
                             (long long)static_shared_bytes(plan->subject->kernel, &deciding) * plan->stages,
                             shared_text(plan, launch));
    if (plan->dynamic_limit)
        return string_format(plan->arena, "%s <= %s", shared_text(plan, launch),
                             mark_number(plan->arena, plan->dynamic_limit, 0, false));
    return string_format(plan->arena, "%s.shared_size %s %s", launch,
                         plan->engine_room ? "<=" : "==", mark_number(plan->arena, plan->engine_room, 0, false));
}

static const char *listed_maps(const Writer *writer, const char *const *names, const char *suffix)
{
    Text text = {.arena = writer->plan->arena};
    for (int map = 0; map < writer->plan->map_count; map++)
        text_addf(&text, "%s%s%s", map ? ", " : "", names[map], suffix);
    return text_string(&text);
}

static const char *condition_text(const Writer *writer, bool packs, const char *launch, const char *entry)
{
    Plan *plan = writer->plan;
    Text text = {.arena = plan->arena};
    text_add(&text, room_test(plan, launch, entry));
    const Strings apart = alias_check_by_driver(plan);
    VEC_FOR (test, apart)
        text_addf(&text, " &&\n\t%s", test);
    if (plan->map_count)
        text_addf(&text, " && %s.block_is(%s)", launch, tile_block_text(plan, plan->transfers.items[0].tile));
    if (plan->map_count && !packs && plan->premises.allows_small_transfers && !plan->options->all) {
        const Tile *tile = first_user(plan, 0)->tile;
        const ConstantSet hint = tile->copy->tile->constants;
        text_addf(&text, " &&\n\t(%s) * (%s) * %s >= %d /* bytes in a tile */",
                  mark_number(plan->arena, tile->rows, hint, false),
                  mark_number(plan->arena, tile->columns, hint, false),
                  mark_number(plan->arena, tile->copy->store->type->size, 0, true), PAYING_TRANSFER_BYTES);
    }
    if (packs)
        text_add(&text, packing_premises_text(plan, launch));
    for (int map = 0; map < plan->map_count; map++)
        text_addf(&text, " &&\n\t%s", description_text(writer, packs, map, launch));
    if (plan->spilled_stage_bytes)
        text_addf(&text, " &&\n\tcopylift::allow_shared(%s, %d, %s)", entry, STATIC_SHARED_LIMIT,
                  shared_text(plan, launch));
    if (packs)
        text_addf(&text, " &&\n\tcopylift::pack_operands(%s)", listed_maps(writer, writer->operand_names, ""));
    /* The tests may have added constants. */
    return plan->constants ? string_format(plan->arena, "%s && %s", writer->proved, text.bytes) : text.bytes;
}

/* ---- Functions ---- */

/* An entry point that only the launcher uses. */
typedef struct {
    const char *name;
    bool packs;
} Entry;

typedef VEC(Entry) Entries;

static void add_attempt(const Writer *writer, Entry entry, const char *launch, Text *text)
{
    const Plan *plan = writer->plan;
    const Function *function = plan->subject->kernel->function;
    const char *instance = entry_instance(plan->arena, function, entry.name, "");
    const char *maps = entry.packs ? listed_maps(writer, writer->operand_names, ".tile_map")
                                   : listed_maps(writer, writer->map_names, "");
    text_addf(text, "if (%s)", lines_indented(plan->arena, condition_text(writer, entry.packs, launch, instance)));
    text_addf(text, "\n\t\t%s<<<%s.grid_size, %s.block_size, %s, %s.in_stream>>>(%s);\n\telse", instance, launch,
              launch, shared_text(plan, launch), launch, entry_arguments(plan->arena, function, maps));
}

static const char *launcher_text(Writer *writer, const char *name, Entries entries)
{
    const Plan *plan = writer->plan;
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    const char *launch = names_claim(&writer->names, "launch");
    const char *linkage = function->has_internal_linkage       ? "static "
                          : redirect_reaches_other_units(plan) ? ""
                          : entry_needs_own_symbol(plan)       ? "static inline "
                                                               : "inline ";
    Text text = {.arena = arena};
    text_addf(&text, "// Launches %s, or %s%s%s where the device and the arguments allow it.\n", function->name,
              entries.items[0].name, entries.count > 1 ? " or " : "", entries.count > 1 ? entries.items[1].name : "");
    if (function->template_span.file)
        text_addf(&text, "template <%s>\n", lines_lift(arena, span_text(arena, function->template_span), ""));
    text_addf(&text, "%svoid %s(copylift::launch_config %s%s%s)\n{", linkage, name, launch,
              function->parameter_names.count ? ", " : "",
              function->parameter_names.count ? lines_lift(arena, span_text(arena, function->parameters_span),
                                                           lines_indentation(arena, function->span))
                                              : "");
    Text attempts = {.arena = arena};
    for (size_t i = 0; i < entries.count; i++) {
        text_add(&attempts, i ? " " : "\n\t");
        add_attempt(writer, entries.items[i], launch, &attempts);
    }
    if (plan->constants)
        text_addf(&text, "\n\tconstexpr bool %s = %s;", writer->proved, mark_text(arena, MARK_GATE, 0, 0));
    for (int map = 0; map < plan->map_count && plan->describes; map++)
        text_addf(&text, "\n\t%s %s;", map_type(plan, "tensor_map", map), writer->map_names[map]);
    for (int map = 0; map < plan->map_count && plan->packs; map++)
        text_addf(&text, "\n\t%s %s(%s);", map_type(plan, "packed_operand", map), writer->operand_names[map], launch);
    text_add(&text, attempts.bytes);
    text_addf(&text, "\n\t\t%s<<<%s.grid_size, %s.block_size, %s.shared_size, %s.in_stream>>>(%s);\n}",
              entry_instance(arena, function, function->name, ""), launch, launch, launch, launch,
              entry_arguments(arena, function, ""));
    return text_string(&text);
}

static Entries name_entries(const Plan *plan, Names *names)
{
    const char *kernel = plan->subject->kernel->function->name;
    Entries entries = {0};
    if (!plan->packs || plan->describes)
        VEC_PUSH(plan->arena, entries,
                 (Entry){names_claim(
                             names, string_format(plan->arena, "%s_%s", kernel, plan->map_count ? "tensor" : "staged")),
                         false});
    if (plan->packs)
        VEC_PUSH(plan->arena, entries,
                 (Entry){names_claim(names, string_format(plan->arena, "%s_packed", kernel)), true});
    return entries;
}

static const char *map_parameters(const Writer *writer, Entry entry)
{
    const Plan *plan = writer->plan;
    Text text = {.arena = plan->arena};
    for (int map = 0; map < plan->map_count; map++)
        text_addf(&text, "const %s%s %s,\n\t", entry.packs ? "" : "COPYLIFT_GRID_CONSTANT ",
                  map_type(plan, entry.packs ? "packed_map" : "tensor_map", map), writer->map_names[map]);
    return text_string(&text);
}

void launcher_write(Sheet *sheet, const char *stages)
{
    Writer *writer = sheet->writer;
    const Plan *plan = writer->plan;
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    Names names = names_for_unit(arena, plan->subject->unit);
    const char *body = names_claim(&names, string_format(arena, "%s_body", function->name));
    const Entries entries = name_entries(plan, &names);
    const char *launcher = names_claim(&names, string_format(arena, "%s_launch", function->name));

    Text types = {.arena = arena}, generic = {.arena = arena}, absent = {.arena = arena}, text = {.arena = arena};
    for (int map = 0; map < plan->map_count; map++) {
        const char *type = names_claim(&writer->names, string_format(arena, "Map%d", map + 1)),
                   *comma = map ? ", " : "";
        text_addf(&types, "%sclass %s", comma, type);
        text_addf(&generic, "const %s &%s, ", type, writer->map_names[map]);
        text_addf(&absent, "%scopylift::no_map()", comma);
    }
    entry_make_body(plan, &sheet->page, body, stages ? string_format(arena, "int %s", stages) : "", text_string(&types),
                    text_string(&generic));
    const char *first_body = entry_instance(arena, function, body, stages ? "1" : "");
    const char *second_body =
        entry_instance(arena, function, body, stages ? string_format(arena, "%d", plan->stages) : "");
    text_addf(&text, "\n\n%s", entry_text(plan, function->name, "", first_body, text_string(&absent)));
    VEC_FOR (entry, entries)
        text_addf(&text, "\n\n%s",
                  entry_text(plan, entry.name, map_parameters(writer, entry), second_body,
                             listed_maps(writer, writer->map_names, "")));
    text_addf(&text, "\n\n%s", launcher_text(writer, launcher, entries));
    VEC_PUSH(arena, sheet->page.edits, entry_after(&sheet->page, function, text.bytes));
    VEC_FOR (launch, plan->subject->kernel->launches)
        redirect_launch(plan, &sheet->page, &launch, launcher, &writer->drafts->elsewhere);
}
