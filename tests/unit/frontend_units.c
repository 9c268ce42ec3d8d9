/* Launches, references, errors and the vendor's API. */
#include "lowering.h"

static const Kernel *parse_host(const char *host)
{
    return parse(string_format(
        &arena,
        "#define T 16\n__global__ void k(float *a, float *b, float *c) {}\nvoid host(float *p, int n)\n{\n%s\n}",
        host));
}

TEST(a_shape_is_followed_through_unchanged_locals)
{
    const Kernel *kernel = parse_host("int rows = T / 2; dim3 block(T, rows); if (n) k<<<n, block, 4 * n>>>(p, p, p);");
    expect_ir(kernel, "kernel k; launch block 16x8x1{T} shared -1;");
    const Launch *launch = kernel->launches.items;
    assert_string_equal(shown(launch->statement), "k<<<n, block, 4 * n>>>(p, p, p);");
    assert_string_equal(shown(launch->shared_span), "4 * n");
    assert_true(launch->shared_is_pure && !launch->in_braces);
}

TEST(a_shape_that_may_change_is_unknown)
{
    expect_ir(parse_host("dim3 b(T); b.x = n; k<<<1, b>>>(p, p, p);"), "block 0x0x0");
    expect_ir(parse_host("int t = T; auto f = [&] { t++; }; f(); k<<<1, t>>>(p, p, p);"), "block 0x1x1");
}

TEST(the_host_may_observe_a_kernel)
{
    assert_false(parse_host("auto f = k; f<<<1, 1>>>(p, p, p);")->is_observed);
    assert_true(parse_host("auto f = k; f = nullptr; f<<<1, 1>>>(p, p, p);")->is_observed);
    const Kernel *kernel = parse_host("cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, n);");
    assert_true(kernel->opts_into_shared && !kernel->is_observed);
    assert_true(parse_host("cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, n);")->is_observed);
}

TEST(a_launch_may_depend_on_its_order_of_evaluation)
{
    assert_true(parse_host("k<<<n, 1>>>(p + n++, p, p);")->launches.items[0].depends_on_order);
    assert_false(parse_host("k<<<1, T>>>(p + n++, p, p);")->launches.items[0].depends_on_order);
    assert_false(parse_host("k<<<dim3(n, n), T>>>(p + n, p, p);")->launches.items[0].depends_on_order);
}

TEST(host_templates_are_seen_through_their_instantiations)
{
    const Kernel *kernel = parse("template <int N> __global__ void k() {}\n"
                                 "template <int M> struct Run { void go() { k<M><<<1, M>>>(); } };\n"
                                 "int main() { Run<32>().go(); Run<64>().go(); }");
    assert_int_equal(parsed.unit->kernels.count, 2);
    assert_ptr_equal(kernel->function, parsed.unit->kernels.items[1]->function);
    assert_true(parsed.unit->has_main);
    expect_ir(kernel, "kernel k<32>; launch block 32x1x1{N}");
}

TEST(references_include_what_was_not_compiled)
{
    const Kernel *kernel =
        parse("__device__ void f();\n__device__ void f() {}\n__global__ void k() { f(); int f = 0; f++; }\n"
              "template <class T> __device__ void never(T t) { f(t); }\n#if X\nvoid g() { f(); }\n#endif");
    const Stmt *call = nth_of_kind(kernel, STMT_CALL, 0);
    assert_int_equal(call->callee.function->references.count, 3);
    size_t compiled = 0;
    VEC_FOR (reference, call->callee.function->references)
        compiled += span_same(reference, call->callee.name_span);
    assert_int_equal(compiled, 1);
}

TEST(an_error_costs_only_what_uses_it)
{
    parse_request(
        request_for("__device__ missing_t bad;\ntypedef missing_t worse;\n__device__ void f() { missing(); }\n"
                    "__global__ void a(int *g) { *g = 1; }\n__global__ void b(int *g) { *g = bad; }\n"
                    "__global__ void c() { f(); }\n__global__ void d(worse *g) { *g = 1; }\n"
                    "void host() { a<<<1, 1>>>(missing); }",
                    false),
        5);
    Kernel *const *kernels = parsed.unit->kernels.items;
    assert_int_equal(kernels[0]->problem, KERNEL_OK);
    for (size_t i = 1; i < 4; i++)
        assert_int_equal(kernels[i]->problem, KERNEL_HAS_ERRORS);
}

TEST(a_missing_include_is_fatal)
{
    const ParseRequest request = request_for("\n#include \"absent.h\"\n", false);
    const ParseResult result = frontend_parse(&arena, &request);
    assert_null(result.unit);
    assert_true(result.errors.items[0].is_fatal);
    assert_int_equal(source_line(result.errors.items[0].span.file, result.errors.items[0].span.begin), 2);
}

TEST(what_only_nvcc_accepts_is_read)
{
    const char *source = "texture<float, 1> image;\nstruct S { int x = 1; };\n"
                         "__global__ void k(float *g) { __shared__ S s; __stcs(g, tex1Dfetch(image, max(s.x, 2u))); }\n"
                         "void host(float f) { cudaDeviceProp p; k << <p.clockRate, min(32, 64l) >> >(0); isfinite(f); "
                         "cudaThreadSynchronize(); }";
    const Kernel *kernel = parse_request(request_for(source, true), 0);
    assert_string_equal(parsed.unit->main_file->bytes, source);
    assert_int_equal(parsed.unit->files.count, 1);
    assert_int_equal(kernel->launches.count, 1);
    assert_int_equal(nth_of_kind(kernel, STMT_OPAQUE, 0)->opaque->kind, OPAQUE_TEXTURE);
    expect_ir(kernel, "shared s: S");
}

TEST(the_vendors_api_is_modelled)
{
    const Kernel *kernel = parse_request(
        request_for("#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n#include <cuda_pipeline.h>\nnamespace cg "
                    "= cooperative_groups;\n"
                    "__global__ void k(__half *g, int *c) {\n  __shared__ __half s[32];\n"
                    "  auto b = cg::this_thread_block(); auto t = cg::tiled_partition<16>(b);\n"
                    "  s[0] = g[0]; s[1] = __float2half(0); cg::sync(b); t.sync(); cg::this_grid().sync();\n"
                    "  atomicAdd(c, __ldg(c + 1)); *c = __shfl_xor_sync(~0u, 1, 1);\n"
                    "  __pipeline_memcpy_async(s, g, 8, 4); __pipeline_commit(); __pipeline_wait_prior(0);\n}",
                    true),
        0);
    expect_ir(kernel, "% = load<__half> index(g, 0); store<__half> index(first(&s), 0) = %; simple; store<__half> "
                      "index(first(&s), 1) = zero<__half>");
    expect_ir(kernel, "barrier block; simple; barrier warp of 16; simple; barrier grid");
    expect_ir(kernel, "atomic<int> c = %; simple; % = barrier exchange");
    expect_ir(kernel, " - (unsigned long)4); simple; async commit; simple; async wait");
    expect_no_ir(kernel, "opaque");
    assert_string_equal(shown(nth_of_kind(kernel, STMT_LOAD, 1)->access.pointer_span), "c + 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shape_is_followed_through_unchanged_locals),
        cmocka_unit_test(a_shape_that_may_change_is_unknown),
        cmocka_unit_test(the_host_may_observe_a_kernel),
        cmocka_unit_test(a_launch_may_depend_on_its_order_of_evaluation),
        cmocka_unit_test(host_templates_are_seen_through_their_instantiations),
        cmocka_unit_test(references_include_what_was_not_compiled),
        cmocka_unit_test(an_error_costs_only_what_uses_it),
        cmocka_unit_test(a_missing_include_is_fatal),
        cmocka_unit_test(what_only_nvcc_accepts_is_read),
        cmocka_unit_test(the_vendors_api_is_modelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
