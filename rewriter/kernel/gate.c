#include "rewriter/kernel/gate.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"

#include <string.h>

static ConstantSet bit(size_t index)
{
    return (ConstantSet)1 << index;
}

const Reason *gate_settle(Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    ConstantSet done = 0;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (plan->constants & bit(i) && constant->function && constant->function->has_namesake)
            plan->constants |= CONSTANT_UNNAMED;
        if (!(plan->constants & bit(i)) || constant_is_visible(plan->subject->unit, constant, kernel->function))
            continue;
        if (!constant->scope)
            return refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                           "left alone: the proof rests on '%s', which is not defined before the kernel",
                           constant->name);
        done |= bit(i);
        plan->constants = (plan->constants | constant->decided_by) & ~done;
        i = (size_t)-1;
    }
    if (plan->constants & kernel->arbitrary_constants)
        return refusal(plan->arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                       "left alone: the proof needs the value of '%s', and the template is never instantiated",
                       kernel->constants.items[__builtin_ctzll(plan->constants & kernel->arbitrary_constants)].name);
    if (plan->constants & CONSTANT_UNNAMED)
        return refusal(plan->arena, REASON_UNTESTABLE_CONSTANT, NULL, NULL,
                       "left alone: the proof rests on a value that another build may change");
    return NULL;
}

bool gate_is_visible(const Plan *plan, const Function *function)
{
    const Kernel *kernel = plan->subject->kernel;
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (plan->constants & bit(i) &&
            !constant_is_visible(plan->subject->unit, &kernel->constants.items[i], function))
            return false;
    return true;
}

static const char *operand_text(Arena *arena, const Constant *constant)
{
    if (constant->is_enumeration)
        return string_format(arena, "int(%s)", constant->name);
    return constant->needs_parentheses ? string_format(arena, "(%s)", constant->name) : constant->name;
}

/* True for a tag, traits or a functor, which matters for more than the bytes that it holds. */
static bool decides_code(const Kernel *kernel, const Constant *constant)
{
    return constant->type && constant->type->kind == TYPE_RECORD &&
           (constant->type->size <= 1 || kernel->has_class_argument);
}

static const char *exact_type(const Kernel *kernel, const Constant *constant)
{
    return type_is_builtin(constant->type)  ? constant->type->spelling
           : decides_code(kernel, constant) ? constant->argument_name
                                            : NULL;
}

bool gate_may_miss_class(const Kernel *kernel)
{
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (kernel->template_constants & bit(i) && decides_code(kernel, constant) && !constant->argument_name)
            return true;
    }
    return false;
}

/* For any other class its size stands, and the header checks the rest. */
static const char *test_text(Arena *arena, const Kernel *kernel, const Constant *constant)
{
    const Type *type = constant->type;
    if (constant->function)
        return string_format(arena, "copylift::same_function<decltype(%s), %s, %s>()", constant->name, constant->name,
                             constant->argument_name);
    if (!type)
        return string_format(arena, "%s == %lld", operand_text(arena, constant), (long long)constant->value);
    if (exact_type(kernel, constant))
        return string_format(arena, "copylift::same_type<%s, %s>()", constant->name, exact_type(kernel, constant));
    return type->size ? string_format(arena, "sizeof(%s) == %lld", constant->name, (long long)type->size) : NULL;
}

static Strings tests_of(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    Strings tests = {0};
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const char *test =
            plan->constants & bit(i) ? test_text(plan->arena, kernel, &kernel->constants.items[i]) : NULL;
        if (test && !strings_contain(tests, test))
            VEC_PUSH(plan->arena, tests, test);
    }
    return tests;
}

/* The plan's tests that are, or are not, among `common`. */
static const char *conjunction(const Plan *plan, Strings common, bool among)
{
    Text text = {.arena = plan->arena};
    const Strings tests = tests_of(plan);
    VEC_FOR (test, tests)
        if (strings_contain(common, test) == among)
            text_addf(&text, "%s%s", text.length ? " && " : "", test);
    return text_string(&text);
}

enum { LONG_ALTERNATIVE = 30 };

/* "(a || b) && (x || y)" if the conjunctions are every combination of some tests, and that is shorter; else NULL. */
static const char *as_product(Arena *arena, Strings conjunctions, const char *line_break)
{
    const size_t width = string_split(arena, conjunctions.items[0], '&').count;
    Text text = {.arena = arena};
    size_t combinations = 1, sum = 0;
    for (size_t place = 0; place < width; place += 2) {
        Strings choices = {0};
        Text any = {.arena = arena};
        VEC_FOR (conjunction, conjunctions) {
            const Strings tests = string_split(arena, string_format(arena, " %s ", conjunction), '&');
            if (tests.count != width || !*conjunction)
                return NULL;
            const char *test = string_slice(arena, tests.items[place] + 1, strlen(tests.items[place]) - 2);
            if (strings_contain(choices, test))
                continue;
            VEC_PUSH(arena, choices, test);
            text_addf(&any, "%s%s", any.length ? " || " : "", test);
        }
        combinations *= choices.count;
        sum += choices.count;
        text_addf(&text, "%s%s(%s)", place ? " &&" : "", place ? line_break : "", text_string(&any));
    }
    return combinations == conjunctions.count && sum < combinations ? text_string(&text) : NULL;
}

const char *gate_text(Arena *arena, Plans plans, const char *line_break)
{
    Strings common = {0}, alternatives = {0};
    const Strings first = tests_of(plans.items[0]);
    VEC_FOR (test, first) {
        bool is_common = true;
        VEC_FOR (plan, plans)
            is_common &= strings_contain(tests_of(plan), test);
        if (is_common)
            VEC_PUSH(arena, common, test);
    }
    Text any = {.arena = arena};
    VEC_FOR (plan, plans) {
        const char *own = conjunction(plan, common, false);
        if (strings_contain(alternatives, own))
            continue;
        VEC_PUSH(arena, alternatives, own);
        const char *separator = strlen(own) > LONG_ALTERNATIVE ? line_break : " ";
        text_addf(&any, strstr(own, "&&") ? "%s%s(%s)" : "%s%s%s", any.length ? " ||" : "", any.length ? separator : "",
                  own);
    }
    const char *always = conjunction(plans.items[0], common, true);
    if (strings_contain(alternatives, ""))
        return *always ? always : "true";
    const char *product = as_product(arena, alternatives, line_break);
    if (product)
        return *always ? string_format(arena, "%s && %s", always, product) : product;
    return *always ? string_format(arena, "%s && (%s)", always, text_string(&any)) : text_string(&any);
}

static bool passes_test(const Kernel *kernel, const Constant *tested, const Constant *other)
{
    if (!tested->type || !other->type)
        return tested->value == other->value;
    return exact_type(kernel, tested) ? string_equal(tested->type->spelling, other->type->spelling)
                                      : !tested->type->size || tested->type->size == other->type->size;
}

bool gate_admits(const Plan *plan, const Kernel *other)
{
    const Kernel *kernel = plan->subject->kernel;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *mine = &kernel->constants.items[i];
        VEC_FOR (theirs, other->constants) {
            const bool same_scope =
                !mine->scope == !theirs.scope && (!mine->scope || span_same(mine->scope->span, theirs.scope->span));
            if (plan->constants & bit(i) && same_scope && string_equal(mine->name, theirs.name) &&
                !passes_test(kernel, mine, &theirs))
                return false;
        }
    }
    return true;
}

/* ---- Numbers ---- */

/* A constant, or a literal, with its value in each plan. */
typedef struct {
    const char *text;
    int64_t *values;
    bool is_hinted;
} Factor;

typedef VEC(Factor) Factors;

static bool find_value(const Plan *plan, ConstantSet among, const Constant *wanted, int64_t *value)
{
    const Kernel *kernel = plan->subject->kernel;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (among & bit(i) && string_equal(constant->name, wanted->name) && !constant->scope == !wanted->scope &&
            (!wanted->scope || span_same(constant->scope->span, wanted->scope->span))) {
            *value = constant->type ? constant->type->size : constant->value;
            return *value > 0 && *value < 1 << 30;
        }
    }
    return false;
}

/* The gate's constants, and the template parameters of helpers that have one value under them. */
static ConstantSet pinned(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    ConstantSet set = plan->constants;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        int namesakes = 0;
        VEC_FOR (other, kernel->constants)
            namesakes += other.scope == constant->scope && string_equal(other.name, constant->name);
        if (constant->scope && namesakes == 1 && !(constant->decided_by & ~set))
            set |= bit(i);
    }
    return set;
}

/* The constants that the gate pins, directly or as the arguments of a helper that the number stems from. */
static Factors usable_constants(Arena *arena, Plans plans, const Mark *marks, const Function *function)
{
    const Plan *first = plans.items[0];
    Factors factors = {0};
    for (size_t i = 0; i < first->subject->kernel->constants.count; i++) {
        const Constant *constant = &first->subject->kernel->constants.items[i];
        Factor factor = {constant->type ? string_format(arena, "sizeof(%s)", constant->name)
                                        : operand_text(arena, constant),
                         ARENA_ARRAY(arena, int64_t, plans.count), !constant->type && marks[0].hint & bit(i)};
        /* The runtime's own may be 0 where the gate is closed. */
        bool is_usable = constant_is_visible(first->subject->unit, constant, function) &&
                         !string_starts_with(constant->name, "copylift::");
        for (size_t p = 0; p < plans.count && is_usable; p++)
            is_usable = find_value(plans.items[p], pinned(plans.items[p]) | (constant->scope ? marks[p].hint : 0),
                                   constant, &factor.values[p]);
        if (is_usable)
            VEC_PUSH(arena, factors, factor);
    }
    return factors;
}

static int64_t combine(int64_t a, char op, int64_t b)
{
    return op == '*' ? a * b : op == '+' ? a + b : op == '/' ? (b && a % b == 0 ? a / b : -1) : a;
}

/* a op b, for the first op that gives every mark its value; a space stands for `a` alone. */
static bool matches(Plans plans, const Mark *marks, const Factor *a, char op, const Factor *b)
{
    for (size_t p = 0; p < plans.count; p++)
        if (combine(a->values[p], op, b->values[p]) != marks[p].value)
            return false;
    return true;
}

static const char *search_pairs(Arena *arena, Plans plans, const Mark *marks, Factors factors)
{
    VEC_FOR (a, factors) {
        /* The literal that would do it for the first plan. */
        const int64_t wanted = marks[0].value, own = a.values[0];
        const int64_t literals[] = {wanted / own, wanted - own, wanted > 0 ? own / wanted : 0};
        for (size_t k = 0; k < COUNT_OF(literals); k++) {
            const char op = "*+/"[k];
            Factor literal = {string_format(arena, "%lld", (long long)literals[k]),
                              ARENA_ARRAY(arena, int64_t, plans.count), false};
            for (size_t p = 0; p < plans.count; p++)
                literal.values[p] = literals[k];
            VEC_FOR (b, factors)
                if (matches(plans, marks, &a, op, &b))
                    return string_format(arena, "%s %c %s", a.text, op, b.text);
            if (matches(plans, marks, &a, op, &literal) && literals[k] < 0 && op == '+')
                return string_format(arena, "%s - %s", a.text, literal.text + 1);
            if (matches(plans, marks, &a, op, &literal))
                return string_format(arena, "%s %c %s", a.text, op, literal.text);
        }
    }
    return NULL;
}

/* As a last resort, a chain of conditionals on a constant that tells the plans apart. */
static const char *search_cases(Arena *arena, Plans plans, const Mark *marks, Factors factors)
{
    VEC_FOR (factor, factors) {
        Text text = {.arena = arena};
        bool decides = true;
        for (size_t p = 0; p < plans.count; p++) {
            bool is_new = marks[p].value != marks[plans.count - 1].value;
            for (size_t q = 0; q < p; q++) {
                decides &= factor.values[q] != factor.values[p] || marks[q].value == marks[p].value;
                is_new &= factor.values[q] != factor.values[p];
            }
            if (is_new)
                text_addf(&text, "%s == %lld ? %lld : ", factor.text, (long long)factor.values[p],
                          (long long)marks[p].value);
        }
        if (decides)
            return string_format(arena, "(%s%lld)", text_string(&text), (long long)marks[plans.count - 1].value);
    }
    return NULL;
}

static const char *search_names(Plans plans, const Mark *marks, Factors factors, bool only_hinted)
{
    VEC_FOR (factor, factors)
        if ((factor.is_hinted || !only_hinted) && matches(plans, marks, &factor, ' ', &factor))
            return factor.text;
    return NULL;
}

const char *gate_spell_number(Arena *arena, Plans plans, const Mark *marks, const Function *function)
{
    bool all_agree = true;
    for (size_t p = 0; p < plans.count; p++)
        all_agree &= marks[p].value == marks[0].value;
    const Factors factors = usable_constants(arena, plans, marks, function);
    const bool is_int = marks[0].kind == MARK_INT_NUMBER;
    const char *text = all_agree && (is_int || marks[0].value <= 1) ? NULL : search_names(plans, marks, factors, true);
    if (all_agree && !text)
        return string_format(arena, "%lld", (long long)marks[0].value);
    text = text ? text : search_names(plans, marks, factors, false);
    text = text ? text : search_pairs(arena, plans, marks, factors);
    text = text ? text : search_cases(arena, plans, marks, factors);
    return text && is_int ? string_format(arena, "int(%s)", text) : text;
}
