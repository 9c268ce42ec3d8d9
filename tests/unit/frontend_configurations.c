/* What may differ in another build: named constants and hidden code. */
#include "lowering.h"

TEST(a_constant_keeps_its_name)
{
    const Kernel *kernel = parse_body("#define A 4\n#define B (A * 2)\n#define AT(i) g[(i) * B + 1]\nnamespace ns { "
                                      "enum { E = 3 }; const int C = 5; }\nusing namespace ns;",
                                      "AT(E) = C;");
    expect_ir(kernel, "{ns::E}");
    expect_ir(kernel, " * 8{B}) + 1))");
    expect_ir(kernel, "constant ns::C = 5");
}

TEST(a_macro_split_by_precedence_marks_each_part)
{
    const Kernel *kernel = parse_body("#define W 4 + 4", "n = 2 * W; n = W;");
    expect_ir(kernel, "n = ((2 * 4{W}) + 4{W}); simple; n = 8{W}");
    assert_true(kernel->constants.items[0].needs_parentheses);
    assert_string_equal(nth_of_kind(kernel, STMT_ASSIGN, 2)->value->text, "(W)");
}

TEST(a_macro_that_the_kernel_cannot_name_is_unnamed)
{
    expect_ir(parse_body("#define N 4\n__device__ int f() { return N; }\n#undef N\n#define N 5", "n = f() + N;"),
              "% = 4{?}; n = (% + 5{N})");
    expect_ir(parse_body("", "n = __CUDA_ARCH__;"), "n = 800{?}");
}

TEST(the_command_line_defines_constants)
{
    ParseRequest request =
        request_for("__global__ void k(int *g) { g[N] = M; }\n#if X\n#define HIDDEN 1\n#endif", false);
    VEC_PUSH(&arena, request.arguments, "-DN=4");
    VEC_PUSH(&arena, request.arguments, "-DM=(N+1)");
    expect_ir(parse_request(request, 0), "index(g, 4{N}) = 5{M}");
    size_t found = 0;
    VEC_FOR (name, parsed.unit->macro_names)
        found += string_equal(name, "N") || string_equal(name, "HIDDEN");
    assert_int_equal(found, 2);
}

TEST(types_depend_on_constants)
{
    const Kernel *kernel =
        parse("#define PAD 1\n#define REAL float\ntypedef int index_t;\nstruct R { float x[PAD]; };\n"
              "template <class T, int N> __global__ void k() {\n"
              "  const int W = N + PAD; __shared__ T a[W], b[2]; __shared__ R c[2]; __shared__ REAL d; __shared__ "
              "index_t e; }\n"
              "template __global__ void k<char, 3>();");
    expect_ir(kernel, "shared a: char[4]{T,N,PAD}; shared b: char[2]{T}; shared c: R[2]{PAD}; shared d: float{REAL}; "
                      "shared e: int{index_t}");
}

TEST(a_helpers_template_parameter_is_decided_by_its_caller)
{
    expect_ir(parse_body("#define A 2\ntemplate <int N> __device__ int f() { return N; }", "n = f<A + 1>();"),
              "constant f:N = 3{A}");
}

TEST(a_hidden_arm_is_opaque)
{
    const Kernel *kernel =
        parse_body("#define BUMP b++", "int a = 0, b = 0;\n#if X\ns[a + 1] = 0; BUMP;\n#else\ng[0] = 0;\n#endif");
    expect_ir(kernel, "if configured; then: block; simple; store<float> index(g, 0) = zero<float>; else: opaque \"code "
                      "hidden by #if\" anything");
    const Opaque *opaque = nth_of_kind(kernel, STMT_OPAQUE, 0)->opaque;
    assert_int_equal(opaque->clobbers.count, 1);
    assert_string_equal(opaque->clobbers.items[0]->name, "b");
    assert_false(opaque->may_jump);
}

TEST(hidden_printing_only_reads)
{
    expect_ir(parse_body("", "#ifdef DEBUG\nif (n) printf(\"%f\", s[0]);\n#endif"), "hidden by #if\" reads &s uses n;");
    expect_ir(parse_body("", "#ifdef DEBUG\nCHECK(n);\n#endif"), "anything may-jump");
}

TEST(dead_text_and_pragmas_are_harmless)
{
    expect_no_ir(parse_body("", "#if 0\n) junk\n#else\nn++;\n#endif\n#if X\n#pragma unroll\n#endif\nwhile (n) n--;"),
                 "configured");
}

TEST(a_statement_that_a_conditional_splits_is_opaque_in_other_builds)
{
    static const char *const bodies[] = {
        "g[0] = 1\n#if X\n+ 1\n#endif\n;",
        "#if X\nif (n)\n#endif\ng[0] = 0;",
        "#if !X\nif (n)\n#endif\ng[0] = 0;",
        "if (n)\n#if !X\ng[0] = 0;\n#endif\nn++;",
        "#if X\nwhile (n--) {\n#else\nif (n) {\n#endif\ng[0] = 0; }",
        "{ if (n) g[0] = 0;\n#if X\nelse g[1] = 0;\n#endif\n}",
        "switch (n) { case 0: g[0] = 0; break;\n#if X\ncase 1: g[1] = 0;\n#endif\n}",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const Kernel *kernel = parse_body("", string_format(&arena, "%s\ns[0] = 1;", bodies[i]));
        const Stmt *store = nth_of_kind(kernel, STMT_STORE, 0), *other = nth_of_kind(kernel, STMT_OPAQUE, 0);
        if (store->span.exact || !other->opaque->touches_anything || !stmt_contains(other->parent->body, store) ||
            !nth_of_kind(kernel, STMT_STORE, 1)->span.exact)
            fail_msg("not sealed off:\n%s", bodies[i]);
    }
}

TEST(a_helper_that_only_computes_touches_nothing_in_any_build)
{
    static const struct {
        const char *hidden;
        bool computes;
    } arms[] = {
        {"v = twice(v) + lib::cast<float>(v);", true},
        {"float r, t; t = v; asm(\"ex2.approx.f32 %0, %1;\" : \"=f\"(r) : \"f\"(t)); v = r;", true},
        {"v += __shfl_xor_sync(~0u, v, 1);", true},
        {"v = counted(v);", false},
        {"hidden_total += v;", false},
        {"v += total;", false},
        {"log_value(v);", false},
        {"v = __syncthreads_count(v);", false},
        {"asm volatile(\"bar.sync 0;\");", false},
    };
    for (size_t i = 0; i < COUNT_OF(arms); i++) {
        const char *before =
            string_format(&arena,
                          "__device__ float total;\n__device__ float twice(float x) { return x + x; }\n"
                          "#if X\n__device__ float counted(float x) { total++; return x; }\n#endif\n"
                          "__device__ float f(float v) {\n#if X\n%s\n#endif\nreturn v; }",
                          arms[i].hidden);
        if (nth_of_kind(parse_body(before, "g[0] = f(1);"), STMT_OPAQUE, 0)->opaque->touches_anything ==
            arms[i].computes)
            fail_msg("misjudged: %s", arms[i].hidden);
    }
}

TEST(a_conditional_that_changes_what_follows_is_refused)
{
    static const char *const bodies[] = {
        "if (n) g[0] = 0;\n#if X\nelse g[1] = 0;\n#endif",
        "#if X\nif (n) {\n#endif\ng[0] = 0;\n#if X\n}\n#endif",
        "#if X\n#define n 1\n#endif",
        "#if X\nfloat v = 1;\n#else\ndouble v = 2;\n#endif",
        "{\n#if X\nfloat *s = g;\n#endif\ns[0] = 0; }",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        if (parse_body("", bodies[i])->problem != KERNEL_UNSUPPORTED)
            fail_msg("accepted:\n%s", bodies[i]);
}

TEST(each_arm_may_give_a_constant_its_own_value)
{
    expect_ir(parse_body("", "#if X\nconst int c = 1;\n#else\nconst int c = 2;\n#endif\n__shared__ float t[c];"),
              "shared t: float[2]{c,?}");
}

TEST(a_discarded_branch_is_opaque)
{
    const Kernel *kernel =
        parse("template <int N> __global__ void k(float *g) { if constexpr (N > 1) g[0] = 0; else __syncthreads(); }\n"
              "template __global__ void k<1>(float *);");
    expect_ir(kernel, "if configured; then: simple; barrier block; else: opaque \"a discarded branch\" anything");
}

TEST(other_definitions_are_opaque)
{
    expect_ir(parse_body("#if X\n#define SYNC __syncthreads()\n#else\n#define SYNC\n#endif", "SYNC;"),
              "can define otherwise\" anything");
    expect_ir(parse_body("#if X\n#define AT(i) (i * 2)\n#else\n#define AT(i) (i)\n#endif", "int a = AT(n);"),
              "clobbers a");
    expect_ir(parse_body("#if X\n__device__ void f(float *p) { *p = 0; }\n#else\n__device__ void f(float *) {}\n#endif",
                         "f(s);"),
              "another definition of 'f', hidden by #if\" anything");
    expect_no_ir(parse_body("#if X\n#define N 1\n#else\n#define N 2\n#endif", "n = N;"), "opaque");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_keeps_its_name),
        cmocka_unit_test(a_macro_split_by_precedence_marks_each_part),
        cmocka_unit_test(a_macro_that_the_kernel_cannot_name_is_unnamed),
        cmocka_unit_test(the_command_line_defines_constants),
        cmocka_unit_test(types_depend_on_constants),
        cmocka_unit_test(a_helpers_template_parameter_is_decided_by_its_caller),
        cmocka_unit_test(a_hidden_arm_is_opaque),
        cmocka_unit_test(hidden_printing_only_reads),
        cmocka_unit_test(dead_text_and_pragmas_are_harmless),
        cmocka_unit_test(a_statement_that_a_conditional_splits_is_opaque_in_other_builds),
        cmocka_unit_test(a_helper_that_only_computes_touches_nothing_in_any_build),
        cmocka_unit_test(a_conditional_that_changes_what_follows_is_refused),
        cmocka_unit_test(each_arm_may_give_a_constant_its_own_value),
        cmocka_unit_test(a_discarded_branch_is_opaque),
        cmocka_unit_test(other_definitions_are_opaque),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
