#include "rewriter/merge/gate.h"

#include "core/support/string_set.h"
#include "core/support/table.h"
#include "core/support/text.h"
#include "transforms/plan/gate.h"

enum { GATE_WIDTH = 72, LONG_ALTERNATIVE = 30, MOST_LISTED = 16 };

/* Tests that all hold. */
typedef VEC(Codes) Conjunctions;

const Code *constant_operand(Arena *arena, const Constant *constant)
{
    return code_format(arena,
                       constant->type                ? "sizeof(%s)"
                       : constant->is_enumeration    ? "int(%s)"
                       : constant->needs_parentheses ? "(%s)"
                                                     : "%s",
                       constant->name);
}

static const Code *print_test(Arena *arena, GateTest test)
{
    const Constant *constant = test.constant;
    switch (test.kind) {
    case TEST_FUNCTION:
        return code_format(arena, "@same_function<decltype(%s), %s, %s>()", constant->name, constant->name,
                           constant->argument_name);
    case TEST_TYPE:
        return code_format(arena, "@same_type<%s, %s>()", constant->name, test.type_name);
    case TEST_ARITHMETIC:
        return code_format(arena, "@is_arithmetic<%s>()", constant->name);
    case TEST_FLOATING:
        return code_format(arena, "@is_floating<%s>()", constant->name);
    default:
        return code_format(arena, "%c == %s", constant_operand(arena, constant),
                           string_format(arena, "%lld", (long long)test.value));
    }
}

static Codes tests_of(const Plan *plan, bool is_in_kernel)
{
    Codes printed = {0};
    const GateTests tests = gate_tests(plan);
    VEC_FOR (test, tests)
        if (!test.constant->is_build_condition && (is_in_kernel || !test.constant->local_declaration.file))
            codes_add_once(plan->arena, &printed, print_test(plan->arena, test));
    return printed;
}

static bool has_test(Arena *arena, Codes tests, const Code *wanted)
{
    VEC_FOR (test, tests)
        if (code_equal(arena, test, wanted, false))
            return true;
    return false;
}

static Codes filtered(Arena *arena, Codes tests, Codes others, bool are_among)
{
    Codes kept = {0};
    VEC_FOR (test, tests)
        if (has_test(arena, others, test) == are_among)
            VEC_PUSH(arena, kept, test);
    return kept;
}

/* "a || b", on several lines if it is long. Each line of several tests has parentheses, since the time that clang
 * takes for one chain grows with the square of its length. */
static const Code *any_of(Arena *arena, Codes alternatives)
{
    Codes lines = {0}, line = {0};
    size_t width = 0;
    for (size_t i = 0; i < alternatives.count; i++) {
        VEC_PUSH(arena, line, alternatives.items[i]);
        width += code_width(arena, alternatives.items[i]) + sizeof " ||";
        const bool is_last = i + 1 == alternatives.count;
        const size_t next = is_last ? 0 : code_width(arena, alternatives.items[i + 1]);
        if (!is_last && next <= LONG_ALTERNATIVE && width + next <= GATE_WIDTH)
            continue;
        const bool is_part = line.count > 1 && line.count < alternatives.count;
        VEC_PUSH(arena, lines, code_format(arena, is_part ? "(%c)" : "%c", code_join(arena, line, " || ")));
        line = (Codes){0};
        width = 0;
    }
    return code_join(arena, lines, " ||\n");
}

/* "(a || b) && (x || y)" if the conjunctions are every combination of some tests, and that is shorter; else NULL. */
static const Code *as_product(Arena *arena, Conjunctions conjunctions)
{
    const size_t width = conjunctions.items[0].count;
    Codes factors = {0};
    size_t combinations = 1, sum = 0;
    for (size_t place = 0; place < width; place++) {
        Codes choices = {0};
        VEC_FOR (conjunction, conjunctions) {
            if (conjunction.count != width)
                return NULL;
            codes_add_once(arena, &choices, conjunction.items[place]);
        }
        combinations *= choices.count;
        sum += choices.count;
        VEC_PUSH(arena, factors, code_format(arena, "(%c)", any_of(arena, choices)));
    }
    return combinations == conjunctions.count && sum < combinations ? code_join(arena, factors, " &&\n") : NULL;
}

static const Code *as_sum(Arena *arena, Conjunctions conjunctions)
{
    Codes alternatives = {0};
    VEC_FOR (conjunction, conjunctions)
        VEC_PUSH(arena, alternatives,
                 code_format(arena, conjunction.count > 1 ? "(%c)" : "%c", code_join(arena, conjunction, " && ")));
    return any_of(arena, alternatives);
}

/* The test that the most conjunctions have, if several do. */
static const Code *commonest_test(Arena *arena, Conjunctions conjunctions)
{
    Table counts = {0};
    const Code *commonest = NULL;
    size_t most = 1;
    VEC_FOR (conjunction, conjunctions) {
        VEC_FOR (test, conjunction) {
            size_t **count = (size_t **)table_name_slot(arena, &counts, code_print(arena, test));
            *count = *count ? *count : ARENA_NEW(arena, size_t);
            if (++**count > most) {
                most = **count;
                commonest = test;
            }
        }
    }
    return commonest;
}

/* Every instantiation compiles the whole gate, so a long list names each type once and not in every alternative. */
static const Code *as_factored_sum(Arena *arena, Conjunctions conjunctions)
{
    Codes terms = {0};
    for (const Code *test; (test = commonest_test(arena, conjunctions));) {
        const Codes common = {.items = &test, .count = 1};
        Conjunctions with = {0}, without = {0};
        bool suffices = false;
        VEC_FOR (conjunction, conjunctions) {
            const Codes rest = filtered(arena, conjunction, common, false);
            Conjunctions *side = rest.count < conjunction.count ? &with : &without;
            VEC_PUSH(arena, *side, rest);
            suffices |= !rest.count;
        }
        VEC_PUSH(arena, terms,
                 suffices ? test : code_format(arena, "(%c && (%c))", test, as_factored_sum(arena, with)));
        conjunctions = without;
    }
    VEC_PUSH(arena, terms, as_sum(arena, conjunctions));
    return code_join(arena, terms, " ||\n");
}

const Code *gate_condition(Arena *arena, Plans plans, bool is_in_kernel)
{
    Conjunctions all = {0}, alternatives = {0};
    VEC_FOR (plan, plans)
        VEC_PUSH(arena, all, tests_of(plan, is_in_kernel));
    Codes common = all.count ? all.items[0] : (Codes){0};
    VEC_FOR (tests, all)
        common = filtered(arena, common, tests, true);
    const Code *always = code_fill(arena, common, " &&", GATE_WIDTH);
    StringSet seen = {0};
    VEC_FOR (tests, all) {
        const Codes own = filtered(arena, tests, common, false);
        if (!own.count)
            return always ? always : code_format(arena, "true");
        if (string_set_add(arena, &seen, code_print(arena, code_join(arena, own, ","))))
            VEC_PUSH(arena, alternatives, own);
    }
    const Code *product = as_product(arena, alternatives);
    const Code *any =
        product ? product : (alternatives.count > MOST_LISTED ? as_factored_sum : as_sum)(arena, alternatives);
    return always ? code_format(arena, product ? "%c && %c" : "%c && (%c)", always, any) : any;
}
