#include "rewriter/kernel/alias_check.h"

#include "core/support/text.h"
#include "rewriter/code/expression.h"

typedef struct {
    const Code *range;
    const char *name;
} DeclaredRange;

typedef struct {
    Names *names;
    Printer printer;
    VEC(DeclaredRange) declared;
} RangePrinter;

static const char *name_range(void *context, const Term *named)
{
    RangePrinter *ranges = context;
    Arena *arena = ranges->printer.arena;
    const Code *range = print_value(&ranges->printer, named->a);
    VEC_FOR (known, ranges->declared)
        if (code_equal(arena, known.range, range, false))
            return known.name;
    const char *name = names_claim(ranges->names, string_format(arena, "%s_range", named->variable->name));
    VEC_PUSH(arena, ranges->declared, (DeclaredRange){range, name});
    return name;
}

static const Code *united(const RangePrinter *ranges, Terms parts)
{
    Arena *arena = ranges->printer.arena;
    Codes printed = {0};
    VEC_FOR (part, parts)
        codes_add_once(arena, &printed, print_value(&ranges->printer, part));
    for (size_t i = 0; i < printed.count && printed.count > 1; i++)
        printed.items[i] = code_format(arena, "(%c)", printed.items[i]);
    return code_join(arena, printed, " |\n\t\t");
}

static const Code *pointer(const RangePrinter *ranges, const char *argument, const Term *base)
{
    return base ? print_value(&ranges->printer, base) : code_format(ranges->printer.arena, "%n", argument);
}

const Code *print_alias_check(const Kernel *kernel, Names *names, AliasTests tests, const char *result)
{
    Arena *arena = names->arena;
    RangePrinter ranges = {.names = names,
                           .printer = {.arena = arena, .name_range = name_range, .context = &ranges, .kernel = kernel}};
    Codes calls = {0}, lines = {0};
    VEC_FOR (test, tests) {
        const Code *reads = united(&ranges, test.reads), *writes = united(&ranges, test.writes);
        codes_add_once(arena, &calls,
                       code_format(arena,
                                   test.counts_elements ? "@elements_never_meet(\n\t%c, %c,\n\t%c, %c)"
                                                        : "@never_meet(\n\t%c, %c,\n\t%c, %c)",
                                   pointer(&ranges, test.source_name, test.source_base), reads,
                                   pointer(&ranges, test.target_name, test.target_base), writes));
    }
    VEC_FOR (declared, ranges.declared)
        VEC_PUSH(arena, lines, code_format(arena, "const @range %n = %c;", declared.name, declared.range));
    if (calls.count)
        VEC_PUSH(arena, lines, code_format(arena, "const bool %n = %c;", result, code_join(arena, calls, " && ")));
    return code_join(arena, lines, "\n");
}
