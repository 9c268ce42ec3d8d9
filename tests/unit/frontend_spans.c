/* Spans are exact only where the text is the construct and nothing else. */
#include "lowering.h"

static const Stmt *first_store(const char *macros, const char *body)
{
    return nth_of_kind(parse_body(macros, body), STMT_STORE, 0);
}

TEST(whole_macro_uses_are_exact)
{
    const Stmt *store =
        first_store("#define S(i) s[i]\n#define G(i) (g[(i)])\n#define H G", "S(n) = H(n + 1) /* c */ ;");
    assert_string_equal(shown(stmt_source(store)->span), "S(n) = H(n + 1) /* c */ ;");
    assert_string_equal(shown(store->access.target_span), "S(n)");
    assert_string_equal(shown(store->access.operand->span), "H(n + 1)");
    assert_int_equal(store->access.operand->kind, OPERAND_LOAD);
}

TEST(parts_of_macro_uses_are_not)
{
    static const char *const uses[][2] = {
        {"#define X g[0] + 1", "s[0] = X;"},       {"#define X 1 + g[0]", "s[0] = X;"},
        {"#define X(a) a * a", "s[0] = X(g[0]);"}, {"#define X = g[0]", "s[0] X;"},
        {"#define X g[0] +", "s[0] = X 1;"},       {"#define X g[0];", "s[0] = X"},
        {"#define X g[0])", "s[0] = (X;"},         {"#define X(a) -a", "s[0] = X(g[0]);"},
        {"#define X g[0]++", "s[0] = X;"},         {"#define X(a) s[0] = a", "X(g[0]);"},
    };
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (nth_of_kind(parse_body(uses[i][0], uses[i][1]), STMT_LOAD, 0)->span.exact)
            fail_msg("the load in '%s' is exact", uses[i][0]);
}

TEST(a_discarded_branch_ends_where_its_text_does)
{
    static const char *const branches[][2] = {
        {"g[1] = 2;", ""},   {"{ g[1] = 2; }", ""}, {"int x = 2;", ""}, {"g[1] = int{2};", ""},
        {"if (*g) { }", ""}, {"if (*g) { }", ";"},  {"STORE;", ""},     {"do g[1]--; while (g[1]);", ""},
    };
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        const char *whole = string_format(&arena, "if constexpr (B) g[0] = 1; else %s", branches[i][0]);
        const Kernel *kernel = parse(string_format(&arena,
                                                   "#define STORE g[1] = 2\n"
                                                   "template <bool B> __global__ void k(int *g) { %s%s g[2] = 3; }\n"
                                                   "template __global__ void k<true>(int *);\n",
                                                   whole, branches[i][1]));
        assert_string_equal(shown(kernel->body->children.items[0]->span), whole);
    }
}

TEST(a_function_knows_what_its_directives_do_to_macros)
{
    assert_int_equal(parse_body("#define N 1\n#undef N", "int undef = 0; /* #define */")->function->macros,
                     MACROS_KEPT);
    assert_int_equal(parse_body("", "#if 0\n#define N 1\n#endif")->function->macros, MACROS_ADDED);
    assert_int_equal(parse_body("", "#undef N\n#define N 1")->function->macros, MACROS_CHANGED);
    assert_int_equal(parse_body("#pragma push_macro(\"N\")", "#pragma pop_macro(\"N\")")->function->macros,
                     MACROS_CHANGED);
}

TEST(a_cast_in_a_macro_is_no_lvalue)
{
    assert_int_equal(first_store("#define X ((float)g[0])", "s[0] = X;")->access.operand->kind, OPERAND_OTHER);
    assert_int_equal(first_store("#define X(a) ((float4 &)a)", "X(s[0]) = X(g[0]);")->access.operand->kind,
                     OPERAND_LOAD);
}

TEST(a_macro_of_statements_is_one_source_statement)
{
    static const char *const definitions[] = {"#define M(i) do { s[i] = g[i]; } while (0)",
                                              "#define M(i) s[i] = 0; s[i + 1] = 0", "#define M(i) { s[i] = 0; }",
                                              "#define M(i) s[i] = 0;"};
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        const Stmts top = parse_body(definitions[i], "M(1);")->body->children;
        assert_int_equal(top.count, 2);
        assert_string_equal(shown(top.items[1]->span), "M(1);");
    }
}

TEST(an_if_that_takes_half_a_macro_is_not_exact)
{
    const Kernel *kernel = parse_body("#define M s[0] = 0; s[1] = 0", "if (n) M;");
    assert_string_equal(shown(nth_of_kind(kernel, STMT_IF, 0)->span), "<if (n) M>");
}

TEST(pragmas_and_attributes_belong_to_their_statement)
{
    const Kernel *kernel =
        parse_body("#define UNROLL _Pragma(\"unroll\")",
                   "const int u = 2;\n#pragma unroll u\nfor (int i = 0; i < n; i++) g[i] = 0;\nUNROLL while (n) n--;\n"
                   "__shared__ alignas(16) float t[4];\nalignas(8) __shared__ float v[4];");
    const Stmt *loop = nth_of_kind(kernel, STMT_LOOP, 0);
    assert_string_equal(shown(loop->span), "#pragma unroll u\nfor (int i = 0; i < n; i++) g[i] = 0;");
    assert_string_equal(shown(loop->loop.init_span), "int i = 0");
    assert_string_equal(loop->mentions.items[0]->name, "u");
    assert_string_equal(shown(nth_of_kind(kernel, STMT_LOOP, 1)->span), "UNROLL while (n) n--;");
    assert_string_equal(shown(kernel->body->children.items[4]->span), "__shared__ alignas(16) float t[4];");
    assert_string_equal(shown(VEC_LAST(VEC_LAST(kernel->body->children)->mentions)->declaration_span),
                        "alignas(8) __shared__ float v[4];");
    expect_ir(kernel, "shared t: float[4] align 16");
}

TEST(a_function_is_described_by_its_template)
{
    const Kernel *kernel =
        parse("template <class T, int N = (1 > 2)>\nstatic __global__ void __launch_bounds__(2 * N) k(T *g, int) {}\n"
              "template __global__ void k<float, 32>(float *, int);\n"
              "extern \"C\" __global__ void c() {}\nextern \"C\" { __global__ void d() {} }");
    const Function *function = kernel->function;
    assert_string_equal(kernel->name, "k<float, 32>");
    assert_int_equal(kernel->max_threads, 64);
    assert_true(string_starts_with(shown(function->span), "template <class T"));
    assert_string_equal(shown(function->template_span), "class T, int N = (1 > 2)");
    assert_string_equal(shown(function->parameters_span), "T *g, int");
    assert_string_equal(function->parameter_names.items[1], "");
    assert_true(function->has_internal_linkage && function->can_be_copied && !kernel->is_observed);
    assert_string_equal(shown(parsed.unit->kernels.items[1]->function->span), "extern \"C\" __global__ void c() {}");
    assert_true(parsed.unit->kernels.items[1]->function->can_be_copied);
    assert_false(parsed.unit->kernels.items[2]->function->can_be_copied);
}

TEST(comments_turn_things_off)
{
    const Kernel *kernel = parse_body(
        "// copylift: stages=3", "/* copylift: off */\n#pragma unroll\nwhile (n) n--;\nn++; // copylift: off\nn++;\n"
                                 "// copylift: stages=9\n// copylift::pipeline is a name\n");
    assert_int_equal(kernel->hints.stages, 3);
    assert_true(nth_of_kind(kernel, STMT_LOOP, 0)->is_off);
    assert_false(VEC_LAST(kernel->body->children)->is_off);
    assert_int_equal(parsed.bad_directives.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_macro_uses_are_exact),
        cmocka_unit_test(parts_of_macro_uses_are_not),
        cmocka_unit_test(a_discarded_branch_ends_where_its_text_does),
        cmocka_unit_test(a_function_knows_what_its_directives_do_to_macros),
        cmocka_unit_test(a_cast_in_a_macro_is_no_lvalue),
        cmocka_unit_test(a_macro_of_statements_is_one_source_statement),
        cmocka_unit_test(an_if_that_takes_half_a_macro_is_not_exact),
        cmocka_unit_test(pragmas_and_attributes_belong_to_their_statement),
        cmocka_unit_test(a_function_is_described_by_its_template),
        cmocka_unit_test(comments_turn_things_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
