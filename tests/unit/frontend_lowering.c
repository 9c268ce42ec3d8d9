/* What expressions, statements, calls and objects are lowered to. */
#include "lowering.h"

TEST(effects_become_statements_in_order)
{
    const Kernel *kernel = parse_body("", "int w = 0; s[w++] = n ? g[w] : 0;");
    expect_ir(kernel, "if (n != 0); then: block; % = load<float> index(g, w); % = %; else: block; % = zero<float>; "
                      "% = w; w = (% + 1); store<float> index(first(&s), %) = %");
    const Operand *operand = nth_of_kind(kernel, STMT_STORE, 0)->access.operand;
    assert_int_equal(operand->kind, OPERAND_CHOICE);
    assert_ptr_equal(operand->chosen->load, nth_of_kind(kernel, STMT_LOAD, 0));
    assert_string_equal(shown(operand->condition), "n");
}

TEST(a_value_is_kept_when_a_later_piece_assigns_its_variable)
{
    expect_ir(parse_body("", "g[n++] = n;"), "% = (float)n; % = n; n = (% + 1); store<float> index(g, %) = %");
}

TEST(short_circuits_guard_their_loads)
{
    const Kernel *kernel = parse_body("", "bool a = n > 0 && n < 4; bool b = n > 0 || g[n] > 1;");
    expect_ir(kernel, "a = ((n > 0) && (n < 4))");
    expect_ir(kernel, "if (n > 0); then: block; % = 1; else: block; % = load<float>");
}

TEST(only_all_zero_bits_are_zero)
{
    const Kernel *kernel = parse_body("#define FILL 0.0f",
                                      "float a = 0, b = -0.0f, c = FILL; float2 d = make_float2(0, 0), e = {0, -0.f};");
    expect_ir(kernel, "a = zero<float>; b = literal<float>; c = literal<float>");
    expect_ir(kernel, "d = zero<float2>; e = literal<float2>");
}

TEST(compound_assignment_computes_in_the_wider_type)
{
    expect_ir(parse_body("", "char c = 1; c += n; c <<= 1u;"),
              "c = (char)((int)c + n); simple; c = (char)((int)c << 1)");
}

TEST(a_parameter_written_as_an_array_is_a_pointer)
{
    const Kernel *kernel = parse_body(
        "__device__ void f(float d[8], const float a[][4]) { auto p = d + 1; *p = a[1][2]; a++; d[0] = **a; }",
        "f(s, (float (*)[4])g);");
    expect_ir(kernel, "p = index(d, 1); simple; % = load<float> index(first(index(a, 1)), 2); store<float> p = %");
}

TEST(references_to_registers_take_no_address)
{
    const Kernel *kernel = parse_body("struct C { int at; __device__ int next() { return at++; } };\n"
                                      "__device__ void twice(int &x) { x *= 2; }",
                                      "C c{0}; twice(n); twice(c.at); g[c.next()] = 1;");
    expect_ir(kernel, "n = (n * 2)");
    expect_ir(kernel, "c = insert(c, (extract(c, at@0) * 2), at@0)");
    expect_no_ir(kernel, "local");
}

TEST(a_lambda_keeps_its_copies_and_shares_its_references)
{
    const Kernel *kernel = parse_body("", "int a = 1, b = 2; auto f = [a, &b] { b += a; }; a = 5; f();");
    expect_ir(kernel, "% = a; % = literal");
    expect_ir(kernel, "b = (b + %)");
    const Stmt *call = stmt_source(nth_of_kind(kernel, STMT_CALL, 0));
    assert_int_equal(call->mentions.count, 2);
    assert_true(stmt_source(nth_of_kind(kernel, STMT_ASSIGN, 3))->declares_other);
}

TEST(unknown_code_may_run_a_lambda_that_it_is_given)
{
    const Kernel *kernel =
        parse_body("template <class F> __device__ void run(F, ...) {}", "auto f = [&] { n++; }; run(f);");
    expect_ir(kernel, "opaque \"call to 'run'\" anything");
    expect_ir(kernel, "clobbers n");
}

TEST(destructors_run_before_jumps_and_at_the_brace)
{
    const Kernel *kernel =
        parse_body("struct Sync { __device__ ~Sync() { __syncthreads(); } };", "for (;;) { Sync x; if (n) break; }");
    expect_ir(kernel, "then: simple; call ~Sync; body: block; simple; barrier block; break from line 5; call ~Sync");
}

TEST(a_wrapper_gives_the_dynamic_array)
{
    const Kernel *kernel =
        parse_body("template <class T> struct Shared {\n"
                   "  __device__ operator T *() { extern __shared__ int raw[]; return (T *)raw; } };",
                   "float *p = Shared<float>(), *q = Shared<float>();");
    expect_ir(kernel, "dynamic-shared raw: int[]; block");
    expect_ir(kernel, "% = (float *)first(&raw); p = %");
}

TEST(a_class_with_its_own_assignment_is_not_a_copy)
{
    const Kernel *kernel = parse_body("struct V { float x; __device__ void operator=(const V &o) { x = o.x + 1; } };",
                                      "*(V *)s = *(V *)g;");
    expect_ir(kernel, "call operator=");
    expect_no_ir(kernel, "store<V>");
}

TEST(packed_records_and_bit_fields)
{
    const Kernel *kernel = parse_body("struct __attribute__((packed)) P { char c; float f[2]; int b : 3; };",
                                      "P *p = (P *)g; s[0] = p->f[1]; p->b = 1;");
    expect_ir(kernel, "load<float, align 1> index(first(member(p, f@1)), 1)");
    expect_ir(kernel, "reads p writes p");
}

TEST(a_switch_falls_through_until_it_breaks)
{
    const Kernel *kernel =
        parse_body("", "switch (n) { case 1: g[1] = 0; case 2: g[2] = 0; break; default: g[3] = 0; }");
    expect_ir(kernel, "if ((% == 1) || (% == 2)); then: block; simple; store<float> index(g, 2)");
    expect_ir(kernel, "if !((% == 1) || (% == 2)); then: block; simple; store<float> index(g, 3)");
}

TEST(absent_parts_of_a_for_are_told_apart)
{
    const Kernel *kernel = parse_body("", "for (n--;;) break; for (; n--;) {} for (;; n--) break;");
    assert_string_equal(shown(nth_of_kind(kernel, STMT_LOOP, 0)->loop.init_span), "n--");
    assert_string_equal(shown(nth_of_kind(kernel, STMT_LOOP, 1)->loop.condition_span), "n--");
    assert_string_equal(shown(nth_of_kind(kernel, STMT_LOOP, 2)->loop.step_span), "n--");
}

TEST(recursion_and_assembly_err_towards_effects)
{
    const Kernel *kernel =
        parse_body("__device__ int r(int x) { return x ? r(x - 1) : 0; }",
                   "r(n); asm(\"add.s32 %0, %0, 1;\" : \"+r\"(n)); asm(\"st.volatile.shared.u32 [%0], 1;\" "
                   ":: \"r\"(n)); asm(\"bar.sync 0;\");");
    expect_ir(kernel, "opaque \"call to 'r'\" anything");
    expect_ir(kernel, "opaque \"inline assembly\" uses n clobbers %; n = %");
    expect_ir(kernel, "opaque \"inline assembly\" anything uses n; simple; barrier block");
}

TEST(only_the_vendor_is_known_by_name)
{
    const Kernel *kernel = parse_body("namespace mine { __device__ int min(int a, int b) { return a + b; } }",
                                      "n = mine::min(n, min(n, 2));");
    expect_ir(kernel, "call min; head: block; a = n; b = min(n, 2)");
}

TEST(what_is_not_modelled_refuses_the_kernel)
{
    assert_int_equal(parse_body("", "again: if (n--) goto again;")->problem, KERNEL_UNSUPPORTED);
    assert_int_equal(parse("template <int N> __global__ void k() {}")->problem, KERNEL_NOT_INSTANTIATED);
}

TEST(size_and_depth_are_limited)
{
    Text calls = {.arena = &arena}, sum = {.arena = &arena};
    text_add(&calls, "__device__ void f0(float *g) { *g += 1; }\n");
    for (int i = 1; i <= 40; i++)
        text_addf(&calls, "__device__ void f%d(float *g) { f%d(g); f%d(g); }\n", i, i - 1, i - 1);
    assert_int_equal(parse_body(text_string(&calls), "f40(g);")->problem, KERNEL_TOO_LARGE);
    for (int i = 0; i < 1500; i++)
        text_add(&sum, "n + ");
    assert_int_equal(parse_body("", string_format(&arena, "n = %s1;", text_string(&sum)))->problem, KERNEL_TOO_LARGE);
}

TEST(the_checker_finds_a_broken_rule)
{
    const Kernel *kernel = parse_body("", "s[0] = g[0];");
    Stmt *store = (Stmt *)nth_of_kind(kernel, STMT_STORE, 0);
    store->value = store->address;
    assert_ptr_equal(kernel_find_malformation(kernel).stmt, store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(effects_become_statements_in_order),
        cmocka_unit_test(a_value_is_kept_when_a_later_piece_assigns_its_variable),
        cmocka_unit_test(short_circuits_guard_their_loads),
        cmocka_unit_test(only_all_zero_bits_are_zero),
        cmocka_unit_test(compound_assignment_computes_in_the_wider_type),
        cmocka_unit_test(a_parameter_written_as_an_array_is_a_pointer),
        cmocka_unit_test(references_to_registers_take_no_address),
        cmocka_unit_test(a_lambda_keeps_its_copies_and_shares_its_references),
        cmocka_unit_test(unknown_code_may_run_a_lambda_that_it_is_given),
        cmocka_unit_test(destructors_run_before_jumps_and_at_the_brace),
        cmocka_unit_test(a_wrapper_gives_the_dynamic_array),
        cmocka_unit_test(a_class_with_its_own_assignment_is_not_a_copy),
        cmocka_unit_test(packed_records_and_bit_fields),
        cmocka_unit_test(a_switch_falls_through_until_it_breaks),
        cmocka_unit_test(absent_parts_of_a_for_are_told_apart),
        cmocka_unit_test(recursion_and_assembly_err_towards_effects),
        cmocka_unit_test(only_the_vendor_is_known_by_name),
        cmocka_unit_test(what_is_not_modelled_refuses_the_kernel),
        cmocka_unit_test(size_and_depth_are_limited),
        cmocka_unit_test(the_checker_finds_a_broken_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
