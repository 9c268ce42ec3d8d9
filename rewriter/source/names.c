#include "rewriter/source/names.h"

#include "core/ir/identifiers.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

static void take_span(Names *names, Span span)
{
    SPAN_TOKENS (i, span)
        if (source_token_is_word(span.file, i))
            string_set_add(names->arena, &names->taken, span_text(names->arena, source_token_span(span.file, i)));
}

static Names names_in_macros(Arena *arena, const Unit *unit)
{
    Names names = {.arena = arena, .unit = unit};
    VEC_FOR (file, unit->files) {
        const Spans definitions = macro_definitions(arena, file);
        VEC_FOR (definition, definitions)
            take_span(&names, definition);
    }
    return names;
}

Names names_for_kernel(Arena *arena, const Unit *unit, const Kernel *kernel)
{
    Names names = names_in_macros(arena, unit);
    VEC(const Function *) seen = {0};
    take_span(&names, kernel->function->span);
    VEC_FOR (stmt, kernel->statements) {
        if (stmt->kind != STMT_CALL || !stmt->callee.function->span.file ||
            !stmt->callee.function->span.file->editable || VEC_HAS(seen, stmt->callee.function))
            continue;
        VEC_PUSH(arena, seen, stmt->callee.function);
        take_span(&names, stmt->callee.function->span);
    }
    for (size_t i = 0; i < kernel->constants.count; i++)
        string_set_add(arena, &names.taken, kernel->constants.items[i].name);
    return names;
}

Names names_for_unit(Arena *arena, const Unit *unit)
{
    Names names = {.arena = arena, .unit = unit};
    VEC_FOR (file, unit->files)
        take_span(&names, (Span){file, 0, (unsigned)file->length, true});
    return names;
}

bool names_is_free(const Names *names, const char *name)
{
    return !string_set_has(&names->taken, name) && !unit_has_macro(names->unit, name);
}

const char *names_claim(Names *names, const char *wanted)
{
    const char *name = wanted;
    for (int number = 2; !names_is_free(names, name); number++)
        name = string_format(names->arena, "%s%d", wanted, number);
    string_set_add(names->arena, &names->taken, name);
    return name;
}
