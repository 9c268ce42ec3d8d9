/* The check of the second parse, on edits that no rewriter made. */
#include "tests/unit/lowering.h"

#include "driver/recheck/meanings.h"
#include "driver/recheck/unused.h"

static Changes changes;
static const NameIndex *before, *after;

/* `replacements` holds pairs, then NULL. The first of a pair is found in the source; what follows a '|' in it is kept.
 */
static void edit(const char *source, const char *const *replacements)
{
    const SourceFile *file = parse(source)->function->span.file;
    before = parsed.names;
    Edits edits = {0};
    for (; *replacements; replacements += 2) {
        const size_t length = strcspn(*replacements, "|");
        const char *kept = *replacements + length + ((*replacements)[length] == '|');
        const char *found = strstr(source, string_format(&arena, "%.*s%s", (int)length, *replacements, kept));
        assert_non_null(found);
        const unsigned begin = (unsigned)(found - source);
        VEC_PUSH(&arena, edits, (Edit){{file, begin, begin + (unsigned)length, true}, replacements[1]});
    }
    assert_true(changes_from_edits(&arena, &edits, &changes));
    ParseRequest request = request_for(changes.items[0].bytes, false);
    request.lowers_nothing = true;
    const ParseResult result = frontend_parse(&arena, &request);
    if (result.errors.count)
        fail_msg("%s", result.errors.items[0].message);
    after = result.names;
}

static void expect_verdict(const char *wanted)
{
    const char *found = find_changed_meaning(&arena, before, after, &changes);
    if (wanted ? !found || !strstr(found, wanted) : found != NULL)
        fail_msg("expected %s, not %s, for\n%s", wanted ? wanted : "nothing", found ? found : "nothing",
                 changes.items[0].bytes);
}

#define EXPECT(wanted, source, ...) (edit(source, (const char *const[]){__VA_ARGS__, NULL}), expect_verdict(wanted))

TEST(a_printed_name_means_what_the_replaced_text_meant)
{
    const char *source = "__constant__ int offset;\n"
                         "namespace lo { __constant__ int offset; }\n"
                         "__global__ void k(float *g, int t) {\n"
                         "  __shared__ float s[64];\n"
                         "  const int base = lo::offset * 2;\n"
                         "  s[t] = g[base + t];\n"
                         "  g[0] = s[offset];\n"
                         "}\n";
    EXPECT("'offset' would mean something else at input.cu:6", source, "s[t] = g[base + t];", "s[0] = g[2 * offset];");
    EXPECT(NULL, source, "s[t] = g[base + t];", "s[0] = g[2 * lo::offset];");
}

TEST(a_name_from_a_helper_is_not_the_kernels)
{
    const char *source = "constexpr int n = 4;\n"
                         "__device__ int at(int i) { return i + n; }\n"
                         "__global__ void k(float *g, int n) { g[0] = g[at(1)]; g[1] = n; }\n";
    EXPECT("'n' would mean", source, "g[at(1)]", "g[1 + n]");
    EXPECT(NULL, source, "g[at(1)]", "g[1 + ::n]");
}

TEST(loops_in_a_row_each_have_their_counter)
{
    const char *source = "constexpr int n = 4;\n"
                         "__device__ int at() { return n; }\n"
                         "__global__ void k(float *g) {\n"
                         "  float held;\n"
                         "  for (int n = 0; n < 2; n++) held = g[n + 1];\n"
                         "  for (int n = 2; n < 4; n++) { g[n] = g[9]; g[5] = held; g[6] = g[at()]; }\n"
                         "}\n";
    EXPECT(NULL, source, "g[n + 1]", "*(g + n + 1)", "g[9]", "g[9 + 0 * n]");
    EXPECT(NULL, source, "g[9]", "g[9] + 0 * (n + 1)");
    EXPECT("'n' would mean", source, "held|; g[6]", "g[n + 1]");
    EXPECT("'n' would mean", source, "held|; g[6]", "*(g + 1 + n)");
    EXPECT("'n' would mean", source, "g[at()]", "g[n * 1]");
}

TEST(a_function_may_become_a_template)
{
    EXPECT(NULL,
           "struct Row { __device__ int operator[](int i) const { return i; } };\n"
           "__device__ void body(int *g, Row r) { auto f = [](int i) { return i; }; /*1*/ g[0] = f(1) + r[2]; }\n"
           "__global__ void k(int *g) { body(g, Row{}); g[1] = 0; }\n",
           "|__device__ void body", "template <int = 0> ", "/*1*/", "g[2] = f(1) + r[2];");
}

TEST(a_renamed_function_is_compared_with_itself)
{
    const char *source = "constexpr int n = 4;\n"
                         "__global__ void other(int *g, int i) { g[0] = i + 1; }\n"
                         "extern \"C\" __global__ void k(int *g, int i, int n) { g[0] = g[::n]; g[1] = i; }\n";
    EXPECT(NULL, source, "extern \"C\" __global__ void k", "__device__ void k_body", "g[::n]", "i + 1");
    EXPECT("'n' would", source, "extern \"C\" __global__ void k", "__device__ void k_body", "g[::n]", "g[n + 0]");
}

TEST(a_field_of_a_base_is_not_the_one_that_hides_it)
{
    const char *source = "struct Base { int off; __device__ int at() const { return off; } };\n"
                         "struct View : Base { int off; };\n"
                         "__global__ void k(float *g, View v) { g[0] = g[v.at()]; g[1] = v.off; }\n";
    EXPECT("'off' would mean", source, "g[v.at()]", "g[v.off]");
    EXPECT(NULL, source, "g[v.at()]", "g[v.Base::off]");
}

TEST(printed_text_calls_nothing_of_the_users)
{
    const char *source = "struct V { float x; __device__ V *operator&() { return this + 1; } };\n"
                         "__device__ long min(long a, int b) { return b; }\n"
                         "__global__ void k(V *g, int t) { g[0] = g[t]; }\n";
    EXPECT("'operator&' would mean", source, "g[t]", "*&g[t]");
    EXPECT("'min' would mean", source, "g[t]", "g[::min(1L, t)]");
    EXPECT("'operator!' would mean",
           "struct No { __device__ operator bool() const; __device__ bool operator!() const; };\n"
           "__global__ void k(int *g, No no) { g[0] = no ? 0 : 1; g[1] = !no; }\n",
           "no ? 0 : 1", "!(no) ? 1 : 0");
    EXPECT(NULL, source, "g[t]", "*__builtin_addressof(g[t])");
}

TEST(moved_text_keeps_its_types_and_overloads)
{
    const char *source = "using T = int;\n"
                         "__device__ int f(long) { return 1; }\n"
                         "namespace lo { __device__ int f(int) { return 2; } }\n"
                         "__global__ void k(float *g, int b) {\n"
                         "  /*1*/ { using T = float; using namespace lo;\n"
                         "    __shared__ T s[64]; /*2*/\n"
                         "    decltype(b) i = b; g[i] = f(b); }\n"
                         "  g[1] = T(f(1L));\n"
                         "}\n";
    EXPECT("'T' would mean", source, "/*1*/", "__shared__ T s_stages[2][64];", "__shared__ T s[64];", "");
    EXPECT("'f' would mean", source, "/*1*/", "g[2] = f(b);");
    EXPECT("'i' would have another type", source, "/*1*/",
           "int b_ahead = b; { auto &b = b_ahead; decltype(b) i = b; }");
    EXPECT(NULL, source, "/*1*/", "int b_ahead = b; { auto b = b_ahead; decltype(b) i = b; }");
    EXPECT(NULL, source, "s|[64];", "s_stages[2]", "/*2*/", "auto &s = s_stages[0];");
}

TEST(kept_text_is_not_captured_or_resized)
{
    const char *source = "__constant__ float scale[1];\n"
                         "__global__ void k(float *g) {\n"
                         "  __shared__ float s[8][8]; /*1*/\n"
                         "  g[0] = s[1][1] * scale[0];\n"
                         "  g[1] = [=] { return s[2][2]; }();\n"
                         "}\n";
    EXPECT("'scale' would mean", source, "/*1*/", "__shared__ float scale[1];");
    EXPECT("'s' would mean", source, "s|[8][8];", "s_stages[2]", "/*1*/", "auto &s = s_stages[0];");
    EXPECT(NULL, source, "8|]; /*1*/", "9");
    EXPECT("a sizeof", "__global__ void k(float *g) { __shared__ float s[8][8]; g[0] = sizeof s; }", "8|]; g", "9");
}

TEST(builtin_macros_may_change_only_in_messages)
{
    EXPECT("a macro would have another value at input.cu:2", "/*1*/\n__global__ void k(int *g) { *g = __LINE__; }",
           "/*1*/", "\n");
    EXPECT("a macro", "__global__ void k(int *g) { /*1*/ *g = __COUNTER__; }", "/*1*/", "*g = __COUNTER__;");
    EXPECT("a macro", "__global__ void k(int *g) { *g = __func__[0]; }", "*g = __func__[0];",
           "[&] { *g = __func__[0]; }();");
    EXPECT(NULL,
           "/*1*/\n__device__ void say(const char *, int);\n"
           "__global__ void k() { say(__func__, __LINE__); }\nint line() { return __LINE__; }",
           "/*1*/", "\n", "say(__func__, __LINE__);", "[&] { say(__func__, __LINE__); }();");
}

TEST(no_conditional_turns)
{
    const char *source = "/*1*/\n#if VERSION > 1\nint a;\n#elif OTHER\nint b;\n#endif\n__global__ void k() {}\n";
    EXPECT("conditional at input.cu:2", source, "/*1*/", "#define VERSION 2");
    EXPECT("conditional at input.cu:", source, "/*1*/", "#define OTHER 1");
    EXPECT(NULL, source, "/*1*/", "#if 0\n#endif\n#define VERSION 1");
}

TEST(a_copy_of_a_helper_is_compared_with_the_helper)
{
    const char *source = "__constant__ int offset;\n"
                         "namespace lo { __constant__ int offset; }\n"
                         "__device__ void load(float *g) { g[0] = g[lo::offset]; }/*1*/\n"
                         "__global__ void k(float *g) { load(g); g[1] = offset; }\n";
    EXPECT("'offset' would", source, "/*1*/", "__device__ void load_async(float *g) { *g = *(g + offset); }");
    EXPECT(NULL, source, "/*1*/", "__device__ void load_async(float *g) { *g = *(g + lo::offset); }", "|(g);",
           "_async");
}

TEST(an_extern_array_belongs_to_its_kernel)
{
    EXPECT(NULL,
           "__global__ void a(float *g) { extern __shared__ float pool[]; *g = pool[0]; }\n"
           "__global__ void b(float *g) { extern __shared__ float pool[]; *g = pool[1]; }\n",
           "|__global__ void a", "template <int> ");
}

TEST(names_that_lose_their_last_read_are_marked)
{
    edit("static __device__ int at(int i) { return i; }\n"
         "__global__ void k(float *g, int n) {\n"
         "  int never, set; float x, y = 1; typedef int I;\n"
         "  auto get = [&] { return g[0]; };\n"
         "  set = 1; x = 2; g[1] = get() + x + at(I(set)) + n; g[2] = y;\n"
         "}\n",
         (const char *const[]){"g[1] = get() + x + at(I(set)) + n;", "{ int twice = 1; int used = 2; g[1] = used; }",
                               NULL});
    Edits insertions = {0};
    find_newly_unused(&arena, before, after, &changes, &insertions);
    const Edits edits = edits_with_insertions(&arena, &changes, insertions);
    assert_true(changes_from_edits(&arena, &edits, &changes));
    assert_string_equal(changes.items[0].bytes,
                        "static __device__ int at [[maybe_unused]](int i) { return i; }\n"
                        "__global__ void k(float *g, int n [[maybe_unused]]) {\n"
                        "  int never, set [[maybe_unused]]; float x [[maybe_unused]], y = 1; typedef int I "
                        "[[maybe_unused]];\n"
                        "  [[maybe_unused]] auto get = [&] { return g[0]; };\n"
                        "  set = 1; x = 2; { [[maybe_unused]] int twice = 1; int used = 2; g[1] = used; } g[2] = y;\n"
                        "}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_printed_name_means_what_the_replaced_text_meant),
        cmocka_unit_test(a_name_from_a_helper_is_not_the_kernels),
        cmocka_unit_test(loops_in_a_row_each_have_their_counter),
        cmocka_unit_test(a_function_may_become_a_template),
        cmocka_unit_test(a_renamed_function_is_compared_with_itself),
        cmocka_unit_test(a_field_of_a_base_is_not_the_one_that_hides_it),
        cmocka_unit_test(printed_text_calls_nothing_of_the_users),
        cmocka_unit_test(moved_text_keeps_its_types_and_overloads),
        cmocka_unit_test(kept_text_is_not_captured_or_resized),
        cmocka_unit_test(builtin_macros_may_change_only_in_messages),
        cmocka_unit_test(no_conditional_turns),
        cmocka_unit_test(a_copy_of_a_helper_is_compared_with_the_helper),
        cmocka_unit_test(an_extern_array_belongs_to_its_kernel),
        cmocka_unit_test(names_that_lose_their_last_read_are_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
