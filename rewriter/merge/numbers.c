#include "rewriter/merge/numbers.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "rewriter/merge/gate.h"

/* A constant, or a literal, with its value in each plan. */
typedef struct {
    const Code *code;
    int64_t *values;
    bool is_hinted;
} Factor;

typedef struct {
    Arena *arena;
    Codes numbers;
    VEC(Factor) factors;
} Search;

static bool find_value(const Kernel *kernel, ConstantSet among, const Constant *wanted, int64_t *value)
{
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (among >> i & 1 && string_equal(constant->name, wanted->name) && !constant->scope == !wanted->scope &&
            (!wanted->scope || span_same(constant->scope->span, wanted->scope->span))) {
            *value = constant->type ? constant->type->size : constant->value;
            return *value > 0 && *value < 1 << 30;
        }
    }
    return false;
}

/* The gate's constants, the template parameters of helpers that have one value under them, and those of the helper
 * that the number stems from. */
static ConstantSet usable_in(const Plan *plan, const Code *number)
{
    const Kernel *kernel = plan->subject->kernel;
    ConstantSet set = number->number == NUMBER_THREADS ? number->hint : plan->assumed.constants;
    for (size_t i = 0; i < kernel->constants.count; i++) {
        const Constant *constant = &kernel->constants.items[i];
        if (number->number == NUMBER_THREADS && constant->scope == kernel->function)
            set |= (ConstantSet)1 << i;
        int namesakes = 0;
        VEC_FOR (other, kernel->constants)
            namesakes += other.scope == constant->scope && string_equal(other.name, constant->name);
        if (constant->scope && constant->scope != kernel->function && !(constant->decided_by & ~set) &&
            (namesakes == 1 || number->hint >> i & 1))
            set |= (ConstantSet)1 << i;
    }
    return set;
}

static void find_factors(Search *s, Plans plans, const Function *function)
{
    const Subject *first = plans.items[0]->subject;
    for (size_t i = 0; i < first->kernel->constants.count; i++) {
        const Constant *constant = &first->kernel->constants.items[i];
        const Factor factor = {constant_operand(s->arena, constant), ARENA_ARRAY(s->arena, int64_t, plans.count),
                               !constant->type && s->numbers.items[0]->hint >> i & 1};
        /* The runtime's own may be 0 where the gate is closed. */
        bool is_usable =
            constant_is_visible(first->unit, constant, function) && !string_starts_with(constant->name, "copylift::");
        for (size_t p = 0; p < plans.count && is_usable; p++)
            is_usable = find_value(plans.items[p]->subject->kernel, usable_in(plans.items[p], s->numbers.items[p]),
                                   constant, &factor.values[p]);
        if (is_usable)
            VEC_PUSH(s->arena, s->factors, factor);
    }
}

/* True if a op b gives every number its value. A space stands for `a` alone. */
static bool matches(const Search *s, const Factor *a, char op, const Factor *b)
{
    for (size_t p = 0; p < s->numbers.count; p++) {
        const int64_t x = a->values[p], y = b->values[p];
        const int64_t value = op == '*' ? x * y : op == '+' ? x + y : op == '/' ? (y && x % y == 0 ? x / y : -1) : x;
        if (value != s->numbers.items[p]->value)
            return false;
    }
    return true;
}

/* Where two names have the value, neither is sure to mean it. */
static const Code *search_names(const Search *s, bool only_hinted, bool must_be_unique)
{
    const Code *found = NULL;
    VEC_FOR (factor, s->factors) {
        if ((only_hinted && !factor.is_hinted) || !matches(s, &factor, ' ', &factor))
            continue;
        if (found && must_be_unique && !code_equal(s->arena, found, factor.code, false))
            return NULL;
        found = found ? found : factor.code;
    }
    return found;
}

static const Code *search_pairs(const Search *s)
{
    static const char *const formats[] = {"%c * %c", "%c + %c", "%c / %c"};
    VEC_FOR (a, s->factors) {
        /* The literal that would do it for the first plan. */
        const int64_t wanted = s->numbers.items[0]->value, own = a.values[0];
        const int64_t literals[] = {wanted / own, wanted - own, wanted > 0 ? own / wanted : 0};
        for (size_t k = 0; k < COUNT_OF(literals); k++) {
            const char op = "*+/"[k];
            const Factor literal = {.values = ARENA_ARRAY(s->arena, int64_t, s->numbers.count)};
            for (size_t p = 0; p < s->numbers.count; p++)
                literal.values[p] = literals[k];
            VEC_FOR (b, s->factors)
                if (matches(s, &a, op, &b))
                    return code_format(s->arena, formats[k], a.code, b.code);
            if (matches(s, &a, op, &literal) && literals[k] < 0 && op == '+')
                return code_format(s->arena, "%c - %d", a.code, (int)-literals[k]);
            if (matches(s, &a, op, &literal))
                return code_format(s->arena, formats[k], a.code, code_format(s->arena, "%d", (int)literals[k]));
        }
    }
    return NULL;
}

/* As a last resort, a chain of conditionals on a constant that tells the plans apart. */
static const Code *search_cases(const Search *s)
{
    const int64_t last = VEC_LAST(s->numbers)->value;
    VEC_FOR (factor, s->factors) {
        const Code *code = NULL;
        bool decides = true;
        for (size_t p = 0; p < s->numbers.count && decides; p++) {
            const int64_t value = s->numbers.items[p]->value;
            bool is_new = value != last;
            for (size_t q = 0; q < p; q++) {
                decides &= factor.values[q] != factor.values[p] || s->numbers.items[q]->value == value;
                is_new &= factor.values[q] != factor.values[p];
            }
            if (is_new)
                code_add(s->arena, &code, "%c == %d ? %d : ", factor.code, (int)factor.values[p], (int)value);
        }
        if (decides)
            return code_format(s->arena, "(%c%d)", code, (int)last);
    }
    return NULL;
}

const Code *print_number(Arena *arena, Plans plans, Codes numbers, const Function *function)
{
    const Code *first = numbers.items[0];
    bool all_agree = true;
    VEC_FOR (number, numbers)
        all_agree &= number->value == first->value;
    const bool is_int = first->number == NUMBER_INT;
    const Code *literal = code_format(arena, "%s", string_format(arena, "%lld", (long long)first->value));
    if (all_agree && (is_int || first->value <= 1 || !first->hint))
        return literal;
    Search s = {.arena = arena, .numbers = numbers};
    find_factors(&s, plans, function);
    const Code *code = search_names(&s, true, all_agree);
    if (all_agree)
        return code ? code : literal;
    code = code ? code : search_names(&s, false, false);
    code = code ? code : search_pairs(&s);
    code = code ? code : search_cases(&s);
    return code && is_int ? code_format(arena, "int(%c)", code) : code;
}
