#include "transforms/launcher.h"

#include "support/text.h"
#include "transforms/coordinates.h"
#include "transforms/entry.h"
#include "transforms/marks.h"
#include "transforms/tile.h"
#include "transforms/transfer.h"

#include <string.h>

/* The `<<<` and the `>>>(` of a launch, with any blanks inside them. False if they are not there to see. */
static bool find_brackets(const Launch *launch, Span *open, Span *close)
{
    const SourceFile *file = launch->span.file;
    const char *text = file->bytes, *end = text + launch->span.end;
    const char *at = memmem(text + launch->callee_span.end, launch->span.end - launch->callee_span.end, "<<<", 3);
    if (!at)
        return false;
    *open = (Span){file, (unsigned)(at - text), (unsigned)(at + 3 - text), true};
    while (strchr(" \t\r\n", text[open->begin - 1]) &&
           !memmem(text + launch->callee_span.end, open->begin - launch->callee_span.end, "//", 2))
        open->begin--;
    for (int depth = 0; at < end; at++) {
        depth += (*at == '(') - (*at == ')');
        const char *after = depth || strncmp(at, ">>>", 3) != 0 ? "" : at + 3 + strspn(at + 3, " \t\r\n");
        if (*after == '(') {
            *close = (Span){file, (unsigned)(at - text), (unsigned)(after + 1 - text), true};
            return true;
        }
    }
    return false;
}

static bool can_redirect(const Plan *plan, const Launch *launch)
{
    Span open, close;
    return span_editable(launch->span) && entry_reaches(plan, launch) && find_brackets(launch, &open, &close);
}

const Reason *launcher_check(const Plan *plan)
{
    if (entry_obstacle(plan))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "not moved by the copy engine: %s",
                       entry_obstacle(plan));
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (can_redirect(plan, &launch))
            return NULL;
    return refusal(plan->arena, REASON_LAUNCH_NOT_VISIBLE, NULL, NULL,
                   "not moved by the copy engine: no launch can be made to build a descriptor");
}

static void redirect(const Plan *plan, const Launch *launch, const char *launcher, Edits *edits)
{
    Span open, close;
    if (!can_redirect(plan, launch) || !find_brackets(launch, &open, &close))
        return;
    const char *arguments = close.file->bytes + close.end;
    const size_t blanks = strspn(arguments, " \t\r\n");
    VEC_PUSH(plan->arena, *edits, (Edit){launch->callee_span, launcher});
    VEC_PUSH(plan->arena, *edits, (Edit){open, "(copylift::launch_config("});
    VEC_PUSH(plan->arena, *edits, (Edit){close, arguments[blanks] == ')' ? ")" : blanks ? ")," : "), "});
}

/* ---- Descriptors ---- */

static const Transfer *first_user(const Plan *plan, int map)
{
    const Transfer *transfer = plan->transfers.items;
    while (transfer->map != map)
        transfer++;
    return transfer;
}

static const char *map_type(const Plan *plan, int map)
{
    const Transfer *user = first_user(plan, map);
    Text text = {.arena = plan->arena};
    for (int i = 0; i < user->tensor.rank; i++)
        text_addf(&text, "%s%s", i ? ", " : "",
                  mark_number(plan->arena, user->tensor.axes[i].box, user->tile->copy->tile->constants, false));
    return string_format(plan->arena, "copylift::tensor_map<%s>", text_string(&text));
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

static const char *description_text(const Writer *writer, int map, const char *launch)
{
    Plan *plan = writer->plan;
    const Transfer *user = first_user(plan, map);
    Text text = {.arena = plan->arena};
    text_addf(&text, "%s.describe_tensor(copylift::%s, %s, %s", writer->map_names[map],
              user->tile->copy->is_write_back ? "for_stores" : "for_loads", base_text(plan->arena, user->tensor.base),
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

static const char *condition_text(const Writer *writer, const char *launch)
{
    const Plan *plan = writer->plan;
    Text text = {.arena = plan->arena};
    text_addf(&text, "%s && %s.block_is(%s)", writer->proved, launch,
              tile_block_text(plan, plan->transfers.items[0].tile));
    text_addf(&text, " && %s.shared_size %s %s", launch,
              plan->engine_room ? "<=" : "==", mark_number(plan->arena, plan->engine_room, 0, false));
    if (plan->premises.allows_small_transfers && !plan->options->all) {
        const Transfer *user = first_user(plan, 0);
        const int64_t bytes = user->tile->rows * user->tile->columns * user->tile->copy->store->type->size;
        text_addf(&text, " &&\n\t%s >= %d /* bytes in a tile */", mark_number(plan->arena, bytes, 0, true),
                  PAYING_TRANSFER_BYTES);
    }
    for (int map = 0; map < plan->map_count; map++)
        text_addf(&text, " &&\n\t%s", description_text(writer, map, launch));
    return text_string(&text);
}

/* ---- Functions ---- */

static const char *launcher_text(Writer *writer, const char *name, const char *with_maps)
{
    const Plan *plan = writer->plan;
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    const char *launch = names_claim(&writer->names, "launch");
    Text maps = {.arena = arena}, text = {.arena = arena};
    text_addf(&text, "// Launches %s, with descriptors where the device and the arguments allow them.\n",
              function->name);
    if (function->template_span.file)
        text_addf(&text, "template <%s>\n", lines_lift(arena, span_text(arena, function->template_span), ""));
    text_addf(&text, "%s void %s(copylift::launch_config %s, %s)\n{",
              function->has_internal_linkage ? "static" : "inline", name, launch,
              lines_lift(arena, span_text(arena, function->parameters_span), lines_indentation(arena, function->span)));
    text_addf(&text, "\n\tconstexpr bool %s = %s;", writer->proved, mark_text(arena, MARK_GATE, 0, 0));
    for (int map = 0; map < plan->map_count; map++) {
        text_addf(&text, "\n\t%s %s;", map_type(plan, map), writer->map_names[map]);
        text_addf(&maps, "%s%s", map ? ", " : "", writer->map_names[map]);
    }
    const char *configuration = string_format(arena, "<<<%s.grid_size, %s.block_size, %s.shared_size, %s.in_stream>>>",
                                              launch, launch, launch, launch);
    text_addf(&text, "\n\tif (%s)\n\t\t%s%s(%s);\n\telse\n\t\t%s%s(%s);\n}",
              lines_indented(arena, condition_text(writer, launch)), entry_instance(arena, function, with_maps, ""),
              configuration, entry_arguments(arena, function, text_string(&maps)),
              entry_instance(arena, function, function->name, ""), configuration, entry_arguments(arena, function, ""));
    return text_string(&text);
}

void launcher_write(Sheet *sheet)
{
    Writer *writer = sheet->writer;
    const Plan *plan = writer->plan;
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    Names names = names_for_unit(arena, plan->subject->unit);
    const char *body = names_claim(&names, string_format(arena, "%s_body", function->name));
    const char *with_maps = names_claim(&names, string_format(arena, "%s_tensor", function->name));
    const char *launcher = names_claim(&names, string_format(arena, "%s_launch", function->name));

    Text types = {.arena = arena}, generic = {.arena = arena}, concrete = {.arena = arena}, passed = {.arena = arena},
         absent = {.arena = arena};
    for (int map = 0; map < plan->map_count; map++) {
        const char *type = names_claim(&writer->names, string_format(arena, "Map%d", map + 1)),
                   *comma = map ? ", " : "";
        text_addf(&types, "%sclass %s", comma, type);
        text_addf(&generic, "const %s &%s, ", type, writer->map_names[map]);
        text_addf(&concrete, "const __grid_constant__ %s %s,\n\t", map_type(plan, map), writer->map_names[map]);
        text_addf(&passed, "%s%s", comma, writer->map_names[map]);
        text_addf(&absent, "%scopylift::no_map()", comma);
    }
    entry_make_body(&sheet->page, function, body, "", text_string(&types), text_string(&generic));
    const char *called = entry_instance(arena, function, body, "");
    const char *text = string_format(
        arena, "\n\n%s\n\n%s\n\n%s", entry_text(arena, function, function->name, "", called, text_string(&absent)),
        entry_text(arena, function, with_maps, text_string(&concrete), called, text_string(&passed)),
        launcher_text(writer, launcher, with_maps));
    VEC_PUSH(arena, sheet->page.edits, entry_after(&sheet->page, function, text));
    VEC_FOR (launch, plan->subject->kernel->launches)
        redirect(plan, &launch, launcher, &writer->drafts->elsewhere);
}
