#!/usr/bin/env python3
"""copylift check. Each file of tests/check ends a line with `// definite KIND`, `// possible KIND` or `// note KIND`
where a finding belongs, and the report must hold exactly those."""
import json
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from harness import COPYLIFT, SOURCE_DIR, Case, kernel, kernels_of, launch, main  # noqa: E402

CASES = SOURCE_DIR / "tests" / "check"


def marked(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    return {(number, *mark) for number, line in lines for mark in re.findall(r"// (definite|possible|note) (\S+)", line)}


class Findings(Case):
    def test_each_file_has_its_marked_findings_and_no_others(self):
        for path in sorted(CASES.glob("*.cu")):
            with self.subTest(path.name):
                expected = marked(path)
                status = int(any(certainty == "definite" for _, certainty, _ in expected))
                done = self.call(COPYLIFT, "check", "--format", "json", path, status=status)
                kernels = kernels_of(json.loads(done.stdout))
                self.assertTrue(kernels)
                self.assertEqual([reason for k in kernels for reason in k["reasons"]], [])
                found = {(each["line"], each["certainty"], each["kind"]) for k in kernels for each in k["hazards"]}
                found |= {(each["line"], "note", each["kind"]) for k in kernels for each in k["notes"]}
                self.assertEqual(found, expected)

    def test_a_witness_names_two_threads_and_the_element(self):
        said = self.call(COPYLIFT, "check", "--kernel", "no_barrier", CASES / "races.cu", status=1).stderr
        reader, element, writer = map(int, re.search(r"thread (\d+) reads s\[(\d+)\], which thread (\d+) writes", said).groups())
        self.assertEqual((127 - reader, writer), (element, element))
        self.assertRegex(said, r"races.cu:7:\d+: note: thread \d+ writes")

    def test_possible_hazards_fail_only_under_strict(self):
        command = [COPYLIFT, "check", "--kernel", "scatter", CASES / "races.cu"]
        self.assertIn("an address depends on what is loaded at line", self.call(*command).stderr)
        self.call(*command, "--strict", status=1)

    def test_a_kernel_that_is_not_analysed_is_listed(self):
        self.write("a.cu", "template <class T> __global__ void unused(T *p) { __shared__ T s; s = *p; }\n")
        self.assertIn("'unused' is not checked", self.call(COPYLIFT, "check", "a.cu").stderr)
        self.call(COPYLIFT, "check", "--strict", "a.cu", status=1)

    def test_block_gives_the_shape_that_no_launch_shows(self):
        self.write("a.cu", "__global__ void k(float *p) { __shared__ float s[64]; s[threadIdx.x % 64] = p[threadIdx.x]; }\n")
        self.assertIn("checked only for a block of 64x1x1", self.call(COPYLIFT, "check", "a.cu").stderr)
        self.write("b.cu", "__global__ void k(float *p) { extern __shared__ float s[]; s[threadIdx.x % 64] = p[threadIdx.x]; }\n")
        self.assertIn("--block gives it", self.call(COPYLIFT, "check", "b.cu").stderr)
        self.call(COPYLIFT, "check", "--strict", "--block", "64", "a.cu")
        self.call(COPYLIFT, "check", "--block", "128", "a.cu", status=1)

    def test_outputs_need_a_flag_that_edits(self):
        self.call(COPYLIFT, "check", "-i", CASES / "races.cu", status=2)


def without_line(text, pattern, occurrence=0):
    lines = text.splitlines(keepends=True)
    del lines[[number for number, line in enumerate(lines) if pattern in line][occurrence]]
    return "".join(lines)


class Edits(Case):
    def edit(self, source, *options, status=0):
        self.write("a.cu", source)
        return self.call(COPYLIFT, "check", *options, "a.cu", status=status)

    def test_fix_restores_both_barriers_of_a_tile_loop(self):
        whole = kernel() + launch()
        self.assertEqual(self.edit(without_line(without_line(whole, "__sync"), "__sync"), "--fix").stdout, whole)

    def test_fix_writes_a_patch_or_the_file(self):
        whole = kernel() + launch()
        self.assertIn("\n+        __syncthreads();\n", self.edit(without_line(whole, "__sync"), "--fix", "--diff").stdout)
        self.edit(without_line(whole, "__sync"), "--fix", "--dry-run", status=1)
        self.edit(without_line(whole, "__sync"), "--fix", "-i")
        self.assertEqual(self.read("a.cu"), whole)

    def test_one_barrier_serves_both_branches_and_stays_out_of_the_guard(self):
        whole = """__global__ void k(float *p, int flag)
{
    __shared__ float s[128];
    if (flag)
        s[threadIdx.x] = p[threadIdx.x];
    else
        s[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 64)
        p[threadIdx.x] = s[2 * threadIdx.x];
}
"""
        self.assertEqual(self.edit(without_line(whole, "__sync"), "--fix", "--block", "128").stdout, whole)

    def test_fixed_races_are_gone_and_the_rest_have_no_place(self):
        fixed = self.edit((CASES / "races.cu").read_text(), "--fix", status=1)
        self.assertIn("no place between the two accesses is reached by all threads", fixed.stderr)
        left = kernels_of(json.loads(self.edit(fixed.stdout, "--format", "json", status=1).stdout))
        racy = {k["name"] for k in left if any(hazard["certainty"] == "definite" for hazard in k["hazards"])}
        self.assertEqual(racy, {"two_writers", "opposite_arms", "writer_returns"})

    def test_a_helper_that_part_of_a_block_calls_gets_no_barrier(self):
        source = """static __device__ float swap(float *s, float value)
{
    s[threadIdx.x] = value;
    return s[threadIdx.x ^ 32];
}
__global__ void all(float *p) { __shared__ float s[128]; p[threadIdx.x] = swap(s, p[threadIdx.x]); }
"""
        self.assertIn("value;\n    __syncthreads();\n", self.edit(source, "--fix", "--block", "128").stdout)
        source += "__global__ void some(float *p) { __shared__ float s[128]; if (threadIdx.x < 8) swap(s, 1); }\n"
        self.assertEqual(self.edit(source, "--fix", "--block", "128", status=1).stdout, source)

    def test_fix_puts_no_barrier_between_a_wait_and_its_release(self):
        fence = "__threadfence_block();"
        for wait, release in [
            ('asm volatile("bar.sync 1, 64;" ::: "memory");', 'asm volatile("bar.arrive 1, 64;" ::: "memory");'),
            (f"while (!*(volatile int *)&flag) {{}} {fence}", f"{fence} if (t == 32) *(volatile int *)&flag = 1;"),
            (f"for (;;) if (atomicAdd(&flag, 0)) break; {fence}", f"{fence} atomicExch(&flag, 1);"),
            (f"do {fence} while (!flag);", f"{fence} flag = 1;"),
            ("elsewhere(0);", "elsewhere(1);"),
        ]:
            source = f"""__device__ void elsewhere(int);
__global__ void k(float *p)
{{
    __shared__ float s[32];
    __shared__ int flag;
    const int t = threadIdx.x;
    flag = 0;
    __syncthreads();
    if (t < 32) {{
        {wait}
        p[t] = s[t];
    }}
    if (t >= 32) {{
        s[t - 32] = p[t];
        __syncwarp();
        {release}
    }}
}}
"""
            with self.subTest(wait):
                self.assertEqual(self.edit(source, "--fix", "--block", "64").stdout, source)

    def test_fix_gives_a_warp_its_own_barrier(self):
        whole = """__global__ void k(float *p)
{
    __shared__ float s[32];
    if (threadIdx.x < 32) {
        s[threadIdx.x] = p[threadIdx.x];
        __syncwarp();
        p[threadIdx.x] = s[31 - threadIdx.x];
    }
}
"""
        self.assertEqual(self.edit(without_line(whole, "__sync"), "--fix", "--block", "128").stdout, whole)

    def test_fix_splits_a_statement_that_races_with_itself(self):
        source = """__global__ void k(const float *in, float *out)
{
    __shared__ volatile float s[64];
    const int t = threadIdx.x, other = 1;
    s[t] = in[t];
    s[t + 32] = 0;
    for (int d = 16; d > 0; d >>= 1)
        s[t] += s[t + d] * other;
    out[t] = s[t];
}
void run(float *p) { k<<<1, 32>>>(p, p); }
"""
        fixed = self.write("fixed.cu", self.edit(source, "--fix").stdout)
        self.call(COPYLIFT, "check", "--strict", fixed)
        by_hand = source.replace("s[t] += s[t + d] * other;", "{ __syncwarp(); float v = s[t + d]; __syncwarp(); s[t] += v; }")
        self.call(COPYLIFT, "verify", self.write("by_hand.cu", by_hand), "--against", fixed)

    def test_fix_waits_in_the_library_that_copies(self):
        source = """#include <cooperative_groups/memcpy_async.h>
#include <cuda/pipeline>
__global__ void by_block(const float *in, float *out)
{
    __shared__ float s[64];
    cooperative_groups::memcpy_async(cooperative_groups::this_thread_block(), s, in, sizeof s);
    __syncthreads();
    out[threadIdx.x] = s[0];
}
__global__ void by_thread(const float *in, float *out)
{
    __shared__ float s[64];
    auto pipe = cuda::make_pipeline();
    cuda::memcpy_async(&s[threadIdx.x], &in[threadIdx.x], 4, pipe);
    pipe.producer_commit();
    __syncthreads();
    out[threadIdx.x] = s[0];
}
"""
        fixed = self.edit(source, "--fix", "--block", "64").stdout
        self.assertIn("pipeline_consumer_wait_prior<0>(pipe);", fixed)
        self.call(COPYLIFT, "check", "--strict", "--block", "64", self.write("fixed.cu", fixed))

    def test_fix_mends_a_missing_or_miscounted_wait(self):
        whole = """#include <cuda_pipeline.h>
__global__ void k(const float *in, float *out, int n)
{
    __shared__ float s[2][64];
    const int t = threadIdx.x;
    __pipeline_memcpy_async(&s[0][t], &in[t], 4);
    __pipeline_commit();
    for (int i = 0; i < n; i++) {
        __pipeline_memcpy_async(&s[(i + 1) % 2][t], &in[(i + 1) * 64 + t], 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        out[i * 64 + t] = s[i % 2][63 - t];
        __syncthreads();
    }
}
"""
        for broken in (without_line(whole, "wait_prior"), whole.replace("prior(1)", "prior(2)")):
            with self.subTest(broken):
                self.assertEqual(self.edit(broken, "--fix", "--block", "64").stdout, whole)
        bare = without_line(without_line(whole, "wait_prior"), "__sync")
        self.edit(self.edit(bare, "--fix", "--block", "64").stdout, "--strict", "--block", "64")

    def test_a_launch_with_an_unknown_block_still_gives_its_arguments(self):
        source = """__global__ void k(float *p, bool reverses)
{
    extern __shared__ float s[];
    s[threadIdx.x] = p[threadIdx.x];
    if (reverses)
        p[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
void run(float *p, int threads) { k<<<1, threads, 4 * threads>>>(p, %s); }
"""
        self.edit(source % "true", status=1)
        self.assertIn("possible race", self.edit(source % "false").stderr)

    def test_a_race_is_definite_only_if_a_visible_launch_has_it(self):
        source = """__global__ void k(float *p, bool is_fast)
{
    __shared__ float s[64];
    s[threadIdx.x] = p[threadIdx.x];
    if (!is_fast)
        __syncthreads();
    p[threadIdx.x] = s[63 - threadIdx.x];
}
void run(float *p) { k<<<1, 64>>>(p, VALUE); }
"""
        self.assertIn("possible race", self.edit(source.replace("VALUE", "false")).stderr)
        self.assertIn("definite race", self.edit(source.replace("VALUE", "true"), status=1).stderr)

    def test_a_barrier_that_orders_output_or_clocks_stays(self):
        for effect in ['printf("%d\\n", t)', "time = clock64()", 'asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time))']:
            source = f"""#include <cstdio>
__global__ void k(long long *__restrict__ p)
{{
    const int t = threadIdx.x;
    long long time = 0;
    if (t == 64)
        {effect};
    __syncthreads();
    if (t == 0)
        {effect};
    p[t] = time;
}}
"""
            with self.subTest(effect):
                self.assertEqual(self.edit(source, "--remove-redundant").stdout, source)

    def test_remove_redundant_deletes_the_noted_barriers(self):
        source = (CASES / "redundant.cu").read_text()
        self.assertEqual(self.edit(source, "--remove-redundant").stdout, source.replace("__syncthreads(); // note", "// note"))

    def test_a_barrier_that_another_macro_value_needs_stays(self):
        source = """#define SHIFT 0
static __global__ void k(float *__restrict__ p)
{
    __shared__ float s[256];
    const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    s[t] = t;
    __syncthreads();
    p[t] = s[t + SHIFT];
}
void run(float *p) { k<<<1, 128>>>(p); }
"""
        done = self.edit(source, "--remove-redundant")
        self.assertEqual(done.stdout, source)
        self.assertIn("may change with the values of macros", done.stderr)


class Rewrites(Case):
    def rewritten(self, *options):
        self.write("a.cu", kernel(prefix="static ") + launch())
        return self.rewrite("--all", *options, "a.cu").stdout

    def kinds(self, source, status):
        self.write("b.cu", source)
        kernels = kernels_of(json.loads(self.call(COPYLIFT, "check", "--strict", "--format", "json", "b.cu", status=status).stdout))
        return {hazard["kind"] for k in kernels for hazard in k["hazards"] if hazard["certainty"] == "definite"}

    def test_a_rewrite_is_clean_until_its_wait_is_spoilt(self):
        source = self.rewritten("--stages", "3")
        wait, barrier = "copylift::wait_groups<1>();", "__syncthreads();"
        self.assertEqual(self.kinds(source, 0), set())
        self.assertIn("missing-wait", self.kinds(source.replace(wait, ""), 1))
        self.assertIn("wait-count", self.kinds(source.replace(wait, "copylift::wait_groups<2>();"), 1))
        self.assertIn("wait-after-barrier", self.kinds(source.replace(wait, "").replace(barrier, barrier + wait), 1))

    def test_tma_output_is_clean_until_a_wait_is_dropped(self):
        source = self.rewrite("--all", "--target", "sm_90", "--kernel", "wide", SOURCE_DIR / "tests/golden/tensor_pipelines.cu").stdout
        command = [COPYLIFT, "check", "--strict", "--kernel", "wide*", "b.cu", "--", "-arch=sm_90", f"-I{SOURCE_DIR}/tests/golden"]
        for dropped, status in (("", 0), ("tma.wait_stage(pipe);", 1), ("copylift::wait_stores_read();", 1)):
            with self.subTest(dropped):
                self.assertIn(dropped, source)
                self.write("b.cu", source.replace(dropped, ""))
                self.call(*command, status=status)

    def test_a_pipeline_keeps_the_order_of_printed_lines(self):
        self.write("a.cu", """#include <cstdio>
__global__ void k(const float *__restrict__ in, float *__restrict__ out)
{
    __shared__ float s[128];
    const int t = threadIdx.x;
    for (int b = 0; b < 1024; b += 128) {
        if (t == 0)
            printf("load %d\\n", b);
        s[t] = in[b + t];
        __syncthreads();
        out[b + t] = s[127 - t];
        if (t == 127)
            printf("sum %d\\n", b);
        __syncthreads();
    }
}
void run(float *p, float *q) { k<<<1, 128>>>(p, q); }
""")
        self.assertRegex(self.rewrite("--all", "a.cu").stdout, r'(?s)prefetch.*"sum %d\\n", b\);\s*__syncthreads\(\);')

    def test_rewrite_warns_of_a_race_and_leaves_it_as_it_is(self):
        source = without_line(kernel() + launch(), "__sync", 1)
        self.write("a.cu", source)
        done = self.rewrite("--all", "a.cu")
        self.assertIn("warning: definite race", done.stderr)
        self.assertEqual(done.stdout, source)

    def test_rewrite_sees_a_race_across_a_loop_that_only_the_solver_clears(self):
        for bound in ["100000", "*(volatile const int *)count"]:
            self.write("a.cu", f"""__global__ void k(const float *in, float *out, const int *count)
{{
    __shared__ float s[1024], own[2048];
    float sum = 0;
    own[2 * threadIdx.x] = own[2 * threadIdx.x + 1] = 1;
    s[threadIdx.x] = in[threadIdx.x];
    for (int i = 0; i < {bound}; i++)
        sum += own[2 * threadIdx.x + i % 2];
    out[threadIdx.x] = sum + s[threadIdx.x ^ 32];
}}
""")
            with self.subTest(bound):
                self.assertIn("[has-race]", self.rewrite("--all", "a.cu").stderr)


class Mutants(Case):
    def test_deleted_barriers_are_found_and_restored(self):
        self.call(SOURCE_DIR / "scripts/mutate-barriers", "--first", "1", "--count", "3", SOURCE_DIR / "examples/blur.cu")


if __name__ == "__main__":
    main()
