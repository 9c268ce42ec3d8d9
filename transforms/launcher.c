#include "transforms/launcher.h"

#include "support/text.h"
#include "transforms/bounds.h"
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
    if (!span_contains(launch->span, launch->callee_span))
        return false;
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

/* The parameters of the prototype that a launch sees, and the place after its semicolon. */
static bool find_prototype(const Launch *launch, Span *parameters, Span *after)
{
    const SourceFile *file = launch->declared_name.file;
    const char *open = file->bytes + launch->declared_name.end, *close = open += strspn(open, " \t\r\n");
    for (int depth = 0; *close && (depth += (*close == '(') - (*close == ')'));)
        close++;
    const char *end = *open == '(' && *close ? close + 1 + strspn(close + 1, " \t\r\n") : "";
    if (*end != ';')
        return false;
    *parameters = (Span){file, (unsigned)(open + 1 - file->bytes), (unsigned)(close - file->bytes), true};
    *after = lines_with_comments((Span){file, launch->declared_name.begin, (unsigned)(end + 1 - file->bytes), true});
    after->begin = after->end;
    return true;
}

/* Another unit can call the launcher if it has one definition, and a declaration beside the kernel's. */
static bool reaches_from_afar(const Plan *plan, const Launch *launch)
{
    const Function *function = plan->subject->kernel->function;
    Span parameters, after;
    return launch->is_remote && launch->callee_span.exact && !plan->options->only_file &&
           !function->template_span.file && source_file_same(function->span.file, plan->subject->unit->main_file) &&
           span_editable(launch->declared_name) && find_prototype(launch, &parameters, &after);
}

static bool can_redirect(const Plan *plan, const Launch *launch)
{
    Span open, close;
    const bool has_text = launch->api_span.file ? launch->api_span.exact && launch->reference_span.exact &&
                                                      launch->api_span.file->bytes[launch->api_span.end] == '('
                                                : find_brackets(launch, &open, &close);
    return span_editable(launch->span) && (entry_reaches(plan, launch) || reaches_from_afar(plan, launch)) && has_text;
}

static bool is_called_from_afar(const Plan *plan)
{
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (launch.is_remote && can_redirect(plan, &launch))
            return true;
    return false;
}

const Reason *launcher_check(const Plan *plan, const char *outcome)
{
    if (entry_obstacle(plan))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL, "%s: %s", outcome, entry_obstacle(plan));
    VEC_FOR (launch, plan->subject->kernel->launches)
        if (can_redirect(plan, &launch))
            return NULL;
    return refusal(plan->arena, REASON_LAUNCH_NOT_VISIBLE, NULL, NULL,
                   "%s: no launch can be sent to a second entry point", outcome);
}

/* The prototype may be in a header that a host compiler also reads, or inside extern "C". */
static void declare_from_afar(const Page *style, const Launch *launch, const char *launcher, Edits *edits)
{
    Span parameters, after;
    if (!find_prototype(launch, &parameters, &after))
        return;
    const Page page = page_like(style, after.file);
    const char *text =
        string_format(page.arena, "\n#ifdef __CUDACC__\nextern \"C++\" void %s(copylift::launch_config, %s);\n#endif\n",
                      launcher, lines_lift(page.arena, span_text(page.arena, parameters), ""));
    VEC_PUSH(page.arena, *edits, (Edit){after, lines_format(&page, text, "")});
}

static void redirect_api_call(Arena *arena, const Launch *launch, const char *launcher, Edits *edits)
{
    Edits renamed = {0};
    VEC_PUSH(arena, renamed, (Edit){launch->callee_span, launcher});
    Span opening = launch->api_span;
    opening.end++;
    VEC_PUSH(arena, *edits,
             (Edit){opening, string_format(arena, "copylift::launch_kernel(%s, ",
                                           edits_apply(arena, &renamed, launch->reference_span, NULL))});
}

static void redirect(const Plan *plan, const Page *style, const Launch *launch, const char *launcher, Edits *edits)
{
    Span open, close;
    if (!can_redirect(plan, launch))
        return;
    if (launch->is_remote)
        declare_from_afar(style, launch, launcher, edits);
    if (launch->api_span.file) {
        redirect_api_call(plan->arena, launch, launcher, edits);
        return;
    }
    if (!find_brackets(launch, &open, &close))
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
    text_addf(&text, "%s.describe_tensor(copylift::for_%s%s, %s, %s", writer->map_names[map],
              user->tile->swizzle.phases > 1 ? "swizzled_" : "", user->tile->copy->is_write_back ? "stores" : "loads",
              base_text(plan->arena, user->tensor.base), range_text(plan, user->tensor.offset, launch));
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
    if (!plan->spilled_stage_bytes)
        return string_format(plan->arena, "%s.shared_size", launch);
    return string_format(plan->arena, "copylift::spilled_bytes(%d, %s)", plan->stages,
                         mark_number(plan->arena, plan->spilled_stage_bytes, 0, true));
}

static const char *condition_text(const Writer *writer, const char *launch, const char *entry)
{
    const Plan *plan = writer->plan;
    Text text = {.arena = plan->arena};
    text_addf(&text, "%s && %s.shared_size %s %s", writer->proved, launch,
              plan->engine_room ? "<=" : "==", mark_number(plan->arena, plan->engine_room, 0, false));
    if (plan->map_count)
        text_addf(&text, " && %s.block_is(%s)", launch, tile_block_text(plan, plan->transfers.items[0].tile));
    if (plan->map_count && plan->premises.allows_small_transfers && !plan->options->all) {
        const Tile *tile = first_user(plan, 0)->tile;
        const ConstantSet hint = tile->copy->tile->constants;
        text_addf(&text, " &&\n\t(%s) * (%s) * %s >= %d /* bytes in a tile */",
                  mark_number(plan->arena, tile->rows, hint, false),
                  mark_number(plan->arena, tile->columns, hint, false),
                  mark_number(plan->arena, tile->copy->store->type->size, 0, true), PAYING_TRANSFER_BYTES);
    }
    for (int map = 0; map < plan->map_count; map++)
        text_addf(&text, " &&\n\t%s", description_text(writer, map, launch));
    if (plan->spilled_stage_bytes)
        text_addf(&text, " &&\n\tcopylift::allow_shared(%s, %d, %s)", entry, STATIC_SHARED_LIMIT,
                  shared_text(plan, launch));
    return text_string(&text);
}

/* ---- Functions ---- */

static const char *launcher_text(Writer *writer, const char *name, const char *second, const char *maps)
{
    const Plan *plan = writer->plan;
    Arena *arena = plan->arena;
    const Function *function = plan->subject->kernel->function;
    const char *launch = names_claim(&writer->names, "launch"), *entry = entry_instance(arena, function, second, "");
    const char *linkage = function->has_internal_linkage ? "static " : is_called_from_afar(plan) ? "" : "inline ";
    Text text = {.arena = arena};
    text_addf(&text, "// Launches %s, or %s where the device and the arguments allow it.\n", function->name, second);
    if (function->template_span.file)
        text_addf(&text, "template <%s>\n", lines_lift(arena, span_text(arena, function->template_span), ""));
    text_addf(&text, "%svoid %s(copylift::launch_config %s%s%s)\n{", linkage, name, launch,
              function->parameter_names.count ? ", " : "",
              function->parameter_names.count ? lines_lift(arena, span_text(arena, function->parameters_span),
                                                           lines_indentation(arena, function->span))
                                              : "");
    text_addf(&text, "\n\tconstexpr bool %s = %s;", writer->proved, mark_text(arena, MARK_GATE, 0, 0));
    for (int map = 0; map < plan->map_count; map++)
        text_addf(&text, "\n\t%s %s;", map_type(plan, map), writer->map_names[map]);
    text_addf(&text, "\n\tif (%s)", lines_indented(arena, condition_text(writer, launch, entry)));
    text_addf(&text, "\n\t\t%s<<<%s.grid_size, %s.block_size, %s, %s.in_stream>>>(%s);", entry, launch, launch,
              shared_text(plan, launch), launch, entry_arguments(arena, function, maps));
    text_addf(&text, "\n\telse\n\t\t%s<<<%s.grid_size, %s.block_size, %s.shared_size, %s.in_stream>>>(%s);\n}",
              entry_instance(arena, function, function->name, ""), launch, launch, launch, launch,
              entry_arguments(arena, function, ""));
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
    const char *second =
        names_claim(&names, string_format(arena, "%s_%s", function->name, plan->map_count ? "tensor" : "staged"));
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
    entry_make_body(&sheet->page, function, body, stages ? string_format(arena, "int %s", stages) : "",
                    text_string(&types), text_string(&generic));
    const char *first_body = entry_instance(arena, function, body, stages ? "1" : "");
    const char *second_body =
        entry_instance(arena, function, body, stages ? string_format(arena, "%d", plan->stages) : "");
    const char *text = string_format(arena, "\n\n%s\n\n%s\n\n%s",
                                     entry_text(arena, function, function->name, "", first_body, text_string(&absent)),
                                     entry_text(arena, function, bounds_before(plan, second), text_string(&concrete),
                                                second_body, text_string(&passed)),
                                     launcher_text(writer, launcher, second, text_string(&passed)));
    VEC_PUSH(arena, sheet->page.edits, entry_after(&sheet->page, function, text));
    VEC_FOR (launch, plan->subject->kernel->launches)
        redirect(plan, &sheet->page, &launch, launcher, &writer->drafts->elsewhere);
}
