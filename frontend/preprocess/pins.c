#include "frontend/preprocess/pins.h"

#include "frontend/parse/tokens.h"
#include "frontend/preprocess/arithmetic.h"
#include "frontend/preprocess/macros.h"

typedef struct {
    bool is_pinned, is_used;
    const Macro *definition; /* NULL if it has none in this parse */
    bool has_value;
    int64_t value;
} Pin;

static bool is_plainly_defined(const Macro *macro)
{
    if (!macro->file)
        return true;
    VEC_FOR (conditional, macro->file->conditionals) {
        const Token *keyword = token_at(&macro->file->tokens, conditional->arms.items[0].directive + 1);
        if (conditional->begin < macro->span.begin && macro->span.begin < conditional->end &&
            (conditional->arms.count > 1 || !token_is(keyword, "ifndef") ||
             string_starts_with(keyword[1].text, "__CUDA")))
            return false;
    }
    return true;
}

/* A guess, which the guard checks: no compiler defines it, and it is the same in the host's pass and in each device's.
 */
static bool is_same_in_all_passes(const Parser *parser, const char *name, const Macro *definition)
{
    if (name[0] == '_' || string_starts_with(name, "CUDA") || string_starts_with(name, "HIP_"))
        return false;
    for (const Macro *macro = macros_named(parser, name); macro; macro = macro->next)
        if (macro->is_hidden && (!definition || definition->file))
            return false;
    return !definition || (definition->is_users && is_plainly_defined(definition));
}

static Pin *pin_named(Parser *parser, const char *name)
{
    Pin **slot = (Pin **)table_name_slot(parser->scratch, &parser->pins, name);
    if (*slot)
        return *slot;
    Pin *pin = *slot = ARENA_NEW(parser->scratch, Pin);
    for (const Macro *macro = macros_named(parser, name); macro; macro = macro->next) {
        /* A guard at the end of a file sees only the last of several. */
        if (macro->is_undefinition || (pin->definition && !macro->is_hidden))
            return pin;
        pin->definition = macro->is_hidden ? pin->definition : macro;
    }
    pin->has_value = !pin->definition || tokens_evaluate(&macro_read(parser, pin->definition)->body, &pin->value);
    pin->is_pinned = strings_contain(parser->request->pins, name) ||
                     (parser->request->is_only_build && is_same_in_all_passes(parser, name, pin->definition));
    return pin;
}

bool pins_look_up(Parser *parser, const Token *name, bool wants_value, int64_t *answer)
{
    if (name->kind != CXToken_Identifier)
        return false;
    const Pin *pin = pin_named(parser, name->text);
    if (!pin->is_pinned || (wants_value && !pin->has_value) ||
        (pin->definition && pin->definition->order >= file_order_at(name->file, name->begin)))
        return false;
    *answer = wants_value ? pin->value : pin->definition != NULL;
    return true;
}

void pins_rely_on(Parser *parser, const File *file, const Conditional *conditional)
{
    VEC_FOR (arm, conditional->arms) {
        for (size_t i = arm.directive + 2; i < arm.first; i++) {
            const char *name = file->tokens.items[i].text;
            Pin *pin = table_find_name(&parser->pins, name);
            if (!pin || !pin->is_pinned || pin->is_used)
                continue;
            pin->is_used = true;
            VEC_PUSH(parser->scratch, parser->used_pins, name);
        }
    }
}

static const char *test_of_another_value(Arena *arena, const char *name, const Pin *pin)
{
    return !pin->definition  ? string_format(arena, "defined(%s)", name)
           : !pin->has_value ? string_format(arena, "!defined(%s)", name)
                             : string_format(arena, "!defined(%s) || (%s) != %lld", name, name, (long long)pin->value);
}

void pins_write_guards(Parser *parser)
{
    VEC_FOR (file, parser->editable) {
        Text condition = {.arena = parser->arena};
        VEC_FOR (name, parser->used_pins) {
            const Pin *pin = pin_named(parser, name);
            /* What is defined after the file decides nothing in it. */
            if (!pin->definition || file->source == parser->unit->main_file ||
                pin->definition->order < file_order_at(file, (unsigned)file->source->length))
                text_addf(&condition, "%s%s", condition.length ? " || " : "",
                          test_of_another_value(parser->scratch, name, pin));
        }
        if (condition.length)
            VEC_PUSH(parser->arena, parser->unit->guards, (Guard){file->source, text_string(&condition)});
    }
}
