#include "analysis/dependence/arithmetic.h"

#include "core/support/text.h"

enum {
    STEP_LIMIT = 150000,
    TOTAL_STEP_LIMIT = 4000000,
    PATIENT_STEP_LIMIT = 10000000,
    MAX_PRODUCTS = 40,
    LARGEST_ORDERED_DIVISOR = 32, /* a count of stages or of banks */
    SMALL_FACTOR = 4096,
    MAX_BITS = 12,
    MAX_EXPONENT = 31
};

static void set_option(Z3_context z3, Z3_params options, const char *name, unsigned value)
{
    Z3_params_set_uint(z3, options, Z3_mk_string_symbol(z3, name), value);
}

/* Z3's two engines for arithmetic. The older is quicker on most of these problems. */
typedef enum { ENGINE_SIMPLEX = 2, ENGINE_LRA = 6 } Engine;

static Z3_solver make_solver(Z3_context z3, Engine engine)
{
    Z3_solver solver = Z3_mk_simple_solver(z3);
    Z3_solver_inc_ref(z3, solver);
    Z3_params options = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, options);
    set_option(z3, options, "rlimit", STEP_LIMIT);
    set_option(z3, options, "arith.solver", engine);
    /* Z3 would otherwise take over the process's handler for interrupts. */
    Z3_params_set_bool(z3, options, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    Z3_solver_set_params(z3, solver, options);
    Z3_params_dec_ref(z3, options);
    return solver;
}

static void start_solver(Arithmetic *math)
{
    Z3_config config = Z3_mk_config();
    Z3_set_param_value(config, "model", "false");
    math->z3 = Z3_mk_context(config);
    Z3_del_config(config);
    math->integer = Z3_mk_int_sort(math->z3);
    math->solver = make_solver(math->z3, ENGINE_SIMPLEX);
}

bool arithmetic_begin(Arithmetic *math)
{
    if (math->steps > (math->is_patient ? PATIENT_STEP_LIMIT : TOTAL_STEP_LIMIT))
        return false;
    if (!math->z3)
        start_solver(math);
    Z3_solver_push(math->z3, math->solver);
    math->products.count = math->quotients.count = math->factors.count = 0;
    math->tries_twice = false;
    return true;
}

void arithmetic_release(Arithmetic *math)
{
    if (!math->z3)
        return;
    Z3_solver_dec_ref(math->z3, math->solver);
    Z3_del_context(math->z3);
    math->z3 = NULL;
}

void math_assume(Arithmetic *math, Z3_ast truth)
{
    Z3_solver_assert(math->z3, math->solver, truth);
}

static void assume_if(Arithmetic *math, Z3_ast premise, Z3_ast truth)
{
    math_assume(math, Z3_mk_implies(math->z3, premise, truth));
}

Z3_ast math_constant(Arithmetic *math, Wide value)
{
    if (value >= INT64_MIN && value <= INT64_MAX)
        return Z3_mk_int64(math->z3, (int64_t)value, math->integer);
    const Wide unit = (Wide)1 << 62;
    return math_add(math, math_scale(math, math_constant(math, value / unit), unit), math_constant(math, value % unit));
}

Z3_ast math_unknown(Arithmetic *math, Range range)
{
    if (range.low == range.high)
        return math_constant(math, range.low);
    Z3_ast unknown = Z3_mk_fresh_const(math->z3, "v", math->integer);
    math_assume(math, math_within(math, unknown, range));
    return unknown;
}

Z3_ast math_apply(Arithmetic *math, const char *name, Z3_ast a, Z3_ast b)
{
    const unsigned count = b ? 2 : 1;
    Z3_func_decl function = Z3_mk_func_decl(math->z3, Z3_mk_string_symbol(math->z3, name), count,
                                            (Z3_sort[]){math->integer, math->integer}, math->integer);
    return Z3_mk_app(math->z3, function, count, (Z3_ast[]){a, b});
}

Z3_ast math_add(Arithmetic *math, Z3_ast a, Z3_ast b)
{
    return Z3_mk_add(math->z3, 2, (Z3_ast[]){a, b});
}

Z3_ast math_subtract(Arithmetic *math, Z3_ast a, Z3_ast b)
{
    return Z3_mk_sub(math->z3, 2, (Z3_ast[]){a, b});
}

Z3_ast math_scale(Arithmetic *math, Z3_ast a, Wide factor)
{
    return Z3_mk_mul(math->z3, 2, (Z3_ast[]){math_constant(math, factor), a});
}

Z3_ast math_compare(Arithmetic *math, Z3_ast a, Operator op, Z3_ast b)
{
    switch (op) {
    case OP_LT:
        return Z3_mk_lt(math->z3, a, b);
    case OP_LE:
        return Z3_mk_le(math->z3, a, b);
    case OP_GT:
        return Z3_mk_gt(math->z3, a, b);
    case OP_GE:
        return Z3_mk_ge(math->z3, a, b);
    case OP_EQ:
        return Z3_mk_eq(math->z3, a, b);
    default:
        return Z3_mk_not(math->z3, Z3_mk_eq(math->z3, a, b));
    }
}

Z3_ast math_compare_to(Arithmetic *math, Z3_ast a, Operator op, Wide b)
{
    return math_compare(math, a, op, math_constant(math, b));
}

Z3_ast math_within(Arithmetic *math, Z3_ast a, Range range)
{
    return math_and(math, math_compare_to(math, a, OP_GE, range.low), math_compare_to(math, a, OP_LE, range.high));
}

Z3_ast math_and(Arithmetic *math, Z3_ast a, Z3_ast b)
{
    return Z3_mk_and(math->z3, 2, (Z3_ast[]){a, b});
}

Z3_ast math_or(Arithmetic *math, Z3_ast a, Z3_ast b)
{
    return Z3_mk_or(math->z3, 2, (Z3_ast[]){a, b});
}

/* ---- Products ---- */

/* With one factor in common, products are ordered as their other factors are, and lie that factor apart. */
static void assume_ordered(Arithmetic *math, Z3_ast factor, Z3_ast x, Z3_ast x_product, Z3_ast y, Z3_ast y_product)
{
    Z3_ast is_positive = math_compare_to(math, factor, OP_GE, 0);
    assume_if(math, math_compare(math, x, OP_EQ, y), math_compare(math, x_product, OP_EQ, y_product));
    assume_if(math, math_and(math, is_positive, math_compare(math, x, OP_LT, y)),
              math_compare(math, math_add(math, x_product, factor), OP_LE, y_product));
    assume_if(math, math_and(math, is_positive, math_compare(math, y, OP_LT, x)),
              math_compare(math, math_add(math, y_product, factor), OP_LE, x_product));
    Z3_ast is_negative = Z3_mk_not(math->z3, is_positive);
    assume_if(math, math_and(math, is_negative, math_compare(math, x, OP_LT, y)),
              math_compare(math, math_add(math, x_product, factor), OP_GE, y_product));
    assume_if(math, math_and(math, is_negative, math_compare(math, y, OP_LT, x)),
              math_compare(math, math_add(math, y_product, factor), OP_GE, x_product));
}

void math_note_factor(Arithmetic *math, Z3_ast value, Range range, bool is_power_of_two)
{
    value = Z3_simplify(math->z3, value);
    VEC_FOR (known, math->factors)
        if (known.value == value && known.is_power_of_two >= is_power_of_two)
            return;
    VEC_PUSH(math->arena, math->factors, (Factor){value, range, is_power_of_two});
}

/* For each small power of two that the factor may be, the product is linear. */
static void assume_by_cases(Arithmetic *math, const Operation *product)
{
    Z3_ast cases = math_compare_to(math, product->left, OP_LE, 0);
    for (int bits = 0; bits <= MAX_BITS; bits++) {
        Z3_ast scaled = math_scale(math, product->right, 1 << bits);
        cases = math_or(math, cases,
                        math_and(math, math_compare_to(math, product->left, OP_EQ, 1 << bits),
                                 math_compare(math, product->value, OP_EQ, scaled)));
    }
    math_assume(math, math_or(math, cases, math_compare_to(math, product->left, OP_GE, 2 << MAX_BITS)));
}

static void assume_factor_lemmas(Arithmetic *math, const Operation *p)
{
    VEC_FOR (factor, math->factors) {
        if (factor.value != p->left)
            continue;
        if (factor.is_power_of_two)
            assume_by_cases(math, p);
        if (range_within(factor.range, (Range){0, SMALL_FACTOR}))
            assume_if(math, math_compare_to(math, p->right, OP_GE, 0),
                      math_compare(math, p->value, OP_LE, math_scale(math, p->right, factor.range.high)));
    }
}

static void assume_product_lemmas(Arithmetic *math)
{
    const size_t count = math->products.count < (size_t)2 * MAX_PRODUCTS ? math->products.count : 2 * MAX_PRODUCTS;
    for (size_t i = 0; i < count; i++) {
        const Operation *p = &math->products.items[i];
        assume_ordered(math, p->left, p->right, p->value, math_constant(math, 0), math_constant(math, 0));
        assume_ordered(math, p->left, p->right, p->value, math_constant(math, 1), p->left);
        assume_factor_lemmas(math, p);
        /* A bound from above shows that a product with a thread index does not wrap. */
        assume_if(math,
                  math_and(math, math_compare_to(math, p->left, OP_GE, 0),
                           math_compare_to(math, p->right, OP_LE, SMALL_FACTOR)),
                  math_compare(math, p->value, OP_LE, math_scale(math, p->left, SMALL_FACTOR)));
        for (const Operation *q = math->products.items; q != p; q++)
            if (q->left == p->left && q->value != p->value)
                assume_ordered(math, p->left, p->right, p->value, q->right, q->value);
    }
}

static void count_steps(Arithmetic *math)
{
    Z3_stats statistics = Z3_solver_get_statistics(math->z3, math->solver);
    Z3_stats_inc_ref(math->z3, statistics);
    for (unsigned i = 0; i < Z3_stats_size(math->z3, statistics); i++)
        if (string_equal(Z3_stats_get_key(math->z3, statistics, i), "rlimit count") &&
            Z3_stats_is_uint(math->z3, statistics, i))
            math->steps = Z3_stats_get_uint_value(math->z3, statistics, i);
    Z3_stats_dec_ref(math->z3, statistics);
}

static Z3_lbool ask_other_engine(Arithmetic *math)
{
    Z3_solver solver = make_solver(math->z3, ENGINE_LRA);
    Z3_ast_vector assumed = Z3_solver_get_assertions(math->z3, math->solver);
    Z3_ast_vector_inc_ref(math->z3, assumed);
    for (unsigned i = 0; i < Z3_ast_vector_size(math->z3, assumed); i++)
        Z3_solver_assert(math->z3, solver, Z3_ast_vector_get(math->z3, assumed, i));
    Z3_ast_vector_dec_ref(math->z3, assumed);
    const Z3_lbool answer = Z3_solver_check(math->z3, solver);
    Z3_solver_dec_ref(math->z3, solver);
    return answer;
}

bool arithmetic_refute(Arithmetic *math)
{
    assume_product_lemmas(math);
    Z3_lbool answer = Z3_solver_check(math->z3, math->solver);
    if (answer == Z3_L_UNDEF && math->tries_twice) {
        for (int divisor = 2; divisor <= LARGEST_ORDERED_DIVISOR; divisor++)
            math_order_quotients(math, divisor);
        answer = ask_other_engine(math);
    }
    math->gave_up = answer == Z3_L_UNDEF;
    count_steps(math);
    Z3_solver_pop(math->z3, math->solver, 1);
    return answer == Z3_L_FALSE;
}

static bool is_number(Arithmetic *math, Z3_ast a, int64_t *value)
{
    return Z3_is_numeral_ast(math->z3, a) && Z3_get_numeral_int64(math->z3, a, value);
}

Z3_ast math_multiply(Arithmetic *math, Z3_ast a, Z3_ast b)
{
    a = Z3_simplify(math->z3, a);
    b = Z3_simplify(math->z3, b);
    if (Z3_is_numeral_ast(math->z3, a) || Z3_is_numeral_ast(math->z3, b))
        return Z3_mk_mul(math->z3, 2, (Z3_ast[]){a, b});
    VEC_FOR (product, math->products)
        if (product.left == a && product.right == b)
            return product.value;
    Z3_ast value = Z3_mk_fresh_const(math->z3, "p", math->integer);
    VEC_PUSH(math->arena, math->products, (Operation){a, b, value});
    VEC_PUSH(math->arena, math->products, (Operation){b, a, value});
    return value;
}

static Z3_ast divide_natural(Arithmetic *math, Z3_ast a, Z3_ast b)
{
    int64_t divisor;
    if (is_number(math, b, &divisor) && divisor > 0)
        return Z3_mk_div(math->z3, a, b);
    Z3_ast quotient = math_apply(math, "quotient", a, b);
    Z3_ast rest = math_subtract(math, a, math_multiply(math, quotient, b));
    assume_if(math, math_and(math, math_compare_to(math, a, OP_GE, 0), math_compare_to(math, b, OP_GT, 0)),
              math_and(math, math_compare_to(math, rest, OP_GE, 0), math_compare(math, rest, OP_LT, b)));
    return quotient;
}

Z3_ast math_divide(Arithmetic *math, Z3_ast a, Z3_ast b, bool may_be_negative)
{
    b = Z3_simplify(math->z3, b);
    Z3_ast quotient = divide_natural(math, a, b);
    if (Z3_is_numeral_ast(math->z3, b) && math->quotients.count < MAX_PRODUCTS)
        VEC_PUSH(math->arena, math->quotients, (Operation){a, b, quotient});
    if (!may_be_negative)
        return quotient;
    return Z3_mk_ite(math->z3, math_compare_to(math, a, OP_GE, 0), quotient,
                     math_scale(math, divide_natural(math, math_scale(math, a, -1), b), -1));
}

/* ---- Bits ---- */

void math_order_quotients(Arithmetic *math, Wide divisor)
{
    Z3_ast wanted = math_constant(math, divisor);
    VEC_FOR (p, math->quotients)
        VEC_FOR (q, math->quotients)
            if (p.right == wanted && q.right == wanted && p.left != q.left)
                assume_if(math, math_compare(math, p.left, OP_LE, q.left), math_compare(math, p.value, OP_LE, q.value));
}

Z3_ast math_shift_right(Arithmetic *math, Z3_ast a, int bits)
{
    return bits ? Z3_mk_div(math->z3, a, Z3_simplify(math->z3, math_constant(math, (Wide)1 << bits))) : a;
}

Z3_ast math_power_of_two(Arithmetic *math, Z3_ast exponent)
{
    int64_t value;
    if (is_number(math, Z3_simplify(math->z3, exponent), &value) && value >= 0 && value < 64)
        return math_constant(math, (Wide)1 << value);
    Z3_ast power = math_apply(math, "power", exponent, NULL);
    for (int bits = 0; bits <= MAX_EXPONENT; bits++)
        assume_if(math, math_compare_to(math, exponent, OP_EQ, bits),
                  math_compare_to(math, power, OP_EQ, (Wide)1 << bits));
    return power;
}

/* `a` with its lowest `bits` bits cleared. */
static Z3_ast rounded_down(Arithmetic *math, Z3_ast a, int bits)
{
    return math_scale(math, math_shift_right(math, a, bits), (Wide)1 << bits);
}

/* Each run of ones in the mask keeps the difference of two roundings. */
static Z3_ast masked(Arithmetic *math, Z3_ast a, Range range, Wide mask)
{
    Z3_ast sum = math_constant(math, 0);
    bool in_run = false;
    for (int bit = 0; bit <= 64 && (range.low < 0 || range.high >> bit); bit++) {
        if ((bool)(mask >> bit & 1) == in_run)
            continue;
        in_run = !in_run;
        sum = (in_run ? math_add : math_subtract)(math, sum, rounded_down(math, a, bit));
    }
    return sum;
}

static Z3_ast has_bit(Arithmetic *math, Z3_ast a, int bit)
{
    return math_compare(math, rounded_down(math, a, bit), OP_GT, rounded_down(math, a, bit + 1));
}

Z3_ast math_bit_and(Arithmetic *math, Z3_ast a, Range a_range, Z3_ast b, Range b_range)
{
    if (b_range.low == b_range.high)
        return masked(math, a, a_range, b_range.low);
    if (a_range.low == a_range.high)
        return masked(math, b, b_range, a_range.low);
    const Range small = {0, (1 << MAX_BITS) - 1};
    if (!range_within(a_range, small) && !range_within(b_range, small)) {
        Z3_ast value = math_apply(math, "and", a, b);
        Z3_ast is_natural = math_compare_to(math, value, OP_GE, 0);
        assume_if(math, math_compare_to(math, a, OP_GE, 0),
                  math_and(math, is_natural, math_compare(math, value, OP_LE, a)));
        assume_if(math, math_compare_to(math, b, OP_GE, 0),
                  math_and(math, is_natural, math_compare(math, value, OP_LE, b)));
        return value;
    }
    const bool b_is_smaller = b_range.low >= 0 && (a_range.low < 0 || b_range.high < a_range.high);
    Z3_ast zero = math_constant(math, 0), sum = zero;
    for (int bit = 0; (b_is_smaller ? b_range.high : a_range.high) >> bit; bit++) {
        Z3_ast in_both = math_and(math, has_bit(math, a, bit), has_bit(math, b, bit));
        sum = math_add(math, sum, Z3_mk_ite(math->z3, in_both, math_constant(math, (Wide)1 << bit), zero));
    }
    return sum;
}

Z3_ast math_wrap(Arithmetic *math, Z3_ast a, Range range, Range target)
{
    const Wide count = target.high - target.low + 1;
    Z3_ast modulus = Z3_simplify(math->z3, math_constant(math, count)), low = math_constant(math, target.low);
    if (!range_within(range, (Range){target.low - count, target.high + count}))
        return math_add(math, Z3_mk_mod(math->z3, math_subtract(math, a, low), modulus), low);
    Z3_ast value = a;
    if (range.low < target.low)
        value = Z3_mk_ite(math->z3, math_compare(math, a, OP_LT, low), math_add(math, a, modulus), value);
    if (range.high > target.high)
        value =
            Z3_mk_ite(math->z3, math_compare_to(math, a, OP_GT, target.high), math_subtract(math, a, modulus), value);
    return value;
}
