/* The analyses, each asked directly about a small kernel. */
#include "tests/unit/lowering.h"

#include "analysis/dependence/overlap.h"
#include "analysis/sync/membar.h"
#include "analysis/values/alias.h"
#include "analysis/values/effects.h"
#include "analysis/values/ranges.h"
#include "analysis/values/scope.h"

static const Kernel *kernel;
static const Facts *facts;

static void analyse(const char *before, const char *body)
{
    kernel = parse(string_format(
        &arena,
        "%s\n__global__ void k(float *g, float *h, float *__restrict__ r, int n)\n{\n__shared__ float s[64];\n%s\n}\n",
        before, body));
    facts = facts_gather(&arena, kernel);
    assert_non_null(facts);
}

static const Stmt *store(size_t index)
{
    return nth_of_kind(kernel, STMT_STORE, index);
}

static const Term *stored(size_t index)
{
    return facts_of(facts, store(index))->value;
}

static const Access *access_of(const Stmt *stmt)
{
    return facts_of(facts, stmt)->accesses.items[0];
}

static const Variable *variable_named(const char *name, size_t index)
{
    VEC_FOR (variable, kernel->variables)
        if (variable->name && string_equal(variable->name, name) && index-- == 0)
            return variable;
    fail_msg("no variable '%s'", name);
    abort();
}

TEST(a_value_varies_if_a_thread_index_can_decide_it)
{
    analyse("", "int a = n, b = n; if (threadIdx.x < 4) b = 0; if (blockIdx.x) a = 0;"
                "g[0] = a; g[1] = b; int c = 0; for (int i = 0; i < threadIdx.x; i++) c++; g[2] = c;");
    assert_false(stored(0)->varies);
    assert_true(stored(1)->varies);
    assert_true(stored(2)->varies);
}

TEST(only_some_threads_get_past_a_varying_return)
{
    analyse("", "if (blockIdx.x > n) return; g[0] = 0; if (threadIdx.x > n) g[1] = 0; g[2] = 0;"
                "if (threadIdx.x > n) return; g[3] = 0;");
    const bool expected[] = {true, false, true, false};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(facts_all_reach(facts, store(i)), expected[i]);
}

TEST(a_counter_has_a_step_and_changes_in_its_loop)
{
    analyse("", "for (int i = 0, j = 1; i < n; i += 3, j *= 2) { g[0] = j; g[1] = n; }");
    const Stmt *loop = nth_of_kind(kernel, STMT_LOOP, 0);
    const Term *counter = loop_counter(facts, loop);
    int64_t step;
    assert_string_equal(counter->variable->name, "i");
    assert_true(term_constant(counter->step, &step) && step == 3);
    assert_true(stored(0)->loops & facts_of(facts, loop)->loop);
    assert_false(stored(1)->loops);
}

TEST(a_long_switch_runs_the_cases_that_it_should)
{
    Text body = {.arena = &arena};
    text_add(&body, "switch (threadIdx.x) {");
    for (int i = 0; i < 60; i++)
        text_addf(&body, "%s: g[0] = 0; %s", i == 40 ? "default" : string_format(&arena, "case %d", i),
                  i % 3 ? "break;" : "");
    text_add(&body, "}");
    analyse("", text_string(&body));
    for (int thread = 0; thread < 64; thread++) {
        const Point point = point_of_rank((Shape){{64, 1, 1}}, thread);
        const int entered = thread < 60 ? thread : 40;
        for (int i = 0; i < 60; i++) {
            /* A condition that is too large to evaluate may hold. */
            bool may_run = true;
            int64_t holds;
            for (const PathCondition *path = facts_of(facts, store((size_t)i))->path; path; path = path->outer)
                may_run &= !point_evaluate(&point, path->condition, &holds) || holds;
            const bool runs = i == entered || (i == entered + 1 && entered % 3 == 0);
            if (runs ? !may_run : may_run && i != 40)
                fail_msg("thread %d, case %d", thread, i);
        }
    }
}

TEST(pointers_alias_unless_restrict_or_their_spaces_part_them)
{
    analyse("", "g[0] = 0; h[0] = 0; r[0] = 0; s[0] = 0; (n ? g : r)[1] = 0;");
    const Aliasing plain = {.kernel = kernel}, distinct = {.kernel = kernel, .parameters_are_distinct = true};
    assert_true(may_alias_in_global(&plain, access_of(store(0)), access_of(store(1))));
    assert_false(may_alias_in_global(&distinct, access_of(store(0)), access_of(store(1))));
    assert_false(may_alias_in_global(&plain, access_of(store(0)), access_of(store(2))));
    assert_false(may_alias_in_global(&plain, access_of(store(0)), access_of(store(3))));
    assert_true(may_alias_in_global(&distinct, access_of(store(2)), access_of(store(4))));
}

static Overlap overlap_between_threads(const char *index, Shape shape)
{
    analyse("", string_format(&arena, "s[%s] = 0;", index));
    Oracle *oracle = oracle_new(&arena, facts, shape);
    const Access *access = access_of(store(0));
    const Overlap found =
        oracle_overlap(oracle, (OverlapQuery){.first = access, .second = access, .threads = THREADS_DIFFERENT});
    oracle_release(oracle);
    return found;
}

TEST(threads_overlap_by_their_indices_and_the_block_shape)
{
    assert_int_equal(overlap_between_threads("threadIdx.x ^ 5", (Shape){{64, 1, 1}}), OVERLAP_NEVER);
    assert_int_equal(overlap_between_threads("threadIdx.x / 2", (Shape){{64, 1, 1}}), OVERLAP_CERTAIN);
    assert_int_equal(overlap_between_threads("threadIdx.x", (Shape){{32, 2, 1}}), OVERLAP_CERTAIN);
    assert_int_equal(overlap_between_threads("threadIdx.x + n", (Shape){{32, 1, 1}}), OVERLAP_NEVER);
    assert_int_equal(overlap_between_threads("threadIdx.x * n", (Shape){{32, 1, 1}}), OVERLAP_MAYBE);
}

TEST(a_range_follows_the_block_shape)
{
    analyse("", "int *p = (int *)g; p[0] = threadIdx.x / 4 * 3 + 1; p[1] = n & 15;");
    Ranges ranges = {.facts = facts, .shape = {{32, 1, 1}}, .arena = &arena};
    const Range scaled = range_of(&ranges, stored(0)), masked = range_of(&ranges, stored(1));
    assert_true(scaled.low == 1 && scaled.high == 22);
    assert_true(masked.low == 0 && masked.high == 15);
}

TEST(a_variable_is_live_until_every_path_overwrites_it)
{
    analyse("", "int a = 0, b = 0; g[0] = 0; a = 1; if (n) b = 1; g[1] = a + b;");
    const VariableSet live = live_after(&arena, facts, stmt_source(store(0)), (StmtList){0});
    assert_false(variable_set_has(live, variable_named("a", 0)));
    assert_true(variable_set_has(live, variable_named("b", 0)));
    const Effects branch = effects_of(&arena, facts, nth_of_kind(kernel, STMT_IF, 0));
    assert_true(variable_set_has(branch.writes, variable_named("b", 0)));
    assert_false(variable_set_has(branch.overwrites, variable_named("b", 0)));
}

TEST(inner_declarations_hide_outer_names)
{
    analyse("", "int i = n; g[0] = i; { typedef int n; float i = 2; g[1] = i; } g[2] = 0;");
    const Stmt *inside = stmt_source(store(1)), *after = stmt_source(store(2));
    assert_false(variable_is_visible(facts, variable_named("i", 0), inside));
    assert_false(variable_is_visible(facts, variable_named("n", 0), inside));
    assert_true(variable_is_visible(facts, variable_named("i", 0), after));
    assert_false(variable_is_visible(facts, variable_named("i", 1), after));
}

static void count_hazard(void *count, const Hazard *hazard)
{
    *(int *)count += hazard->kind == HAZARD_SHARED && hazard->earlier.event->stmt != hazard->later->stmt;
}

static int unordered_pairs(const char *ending)
{
    analyse("", string_format(&arena, "while (n--) { s[threadIdx.x] = 0; __syncthreads(); g[n] = s[0]; %s }", ending));
    const Schedule schedule = schedule_empty(&arena, kernel);
    int count = 0;
    membar_analyse_races(facts, &(Aliasing){.kernel = kernel}, &schedule, (RaceScope){.is_shared_only = true},
                         count_hazard, &count);
    return count;
}

TEST(membar_follows_a_loop_around)
{
    assert_true(unordered_pairs("") > 0);
    assert_true(unordered_pairs("if (n & 1) __syncthreads();") > 0);
    assert_int_equal(unordered_pairs("__syncthreads();"), 0);
}

static Schedule schedule;

/* Makes the store of `to = from` asynchronous. */
static Step *make_asynchronous(const Stmt *copy)
{
    const Stmt *load = copy->access.operand->load;
    schedule.steps[load->id].is_absorbed = true;
    VEC_PUSH(&arena, schedule.steps[copy->id].loads, load);
    return &schedule.steps[copy->id];
}

static void schedule_for(const char *body)
{
    analyse("", body);
    schedule = schedule_empty(&arena, kernel);
}

static void add_before_barrier(size_t index, Added added)
{
    added_put(&arena, &schedule.steps[stmt_source(nth_of_kind(kernel, STMT_BARRIER, index))->id].before, added);
}

static void note_kind(void *kinds, const Hazard *hazard)
{
    *(unsigned *)kinds |= (unsigned)(hazard->earlier.event->stmt != hazard->at || hazard->kind == HAZARD_PHASE)
                          << hazard->kind;
}

static bool has_hazard(int kind)
{
    unsigned kinds = 0;
    membar_analyse(facts, &(Aliasing){.kernel = kernel}, &schedule, &(MembarSearch){0}, note_kind, &kinds);
    return kinds >> kind & 1;
}

TEST(a_barrier_does_not_complete_a_copy)
{
    schedule_for("s[threadIdx.x] = r[threadIdx.x]; __syncthreads(); g[0] = s[0];");
    make_asynchronous(store(0));
    assert_true(has_hazard(HAZARD_SHARED) && has_hazard(HAZARD_EXIT));
    add_before_barrier(0, (Added){ADDED_WAIT_COPIES, 0}); /* it was never committed */
    assert_true(has_hazard(HAZARD_SHARED));
    add_before_barrier(0, (Added){ADDED_WAIT_COPIES, NOTHING_PENDING});
    assert_false(has_hazard(HAZARD_SHARED) || has_hazard(HAZARD_EXIT));
}

TEST(no_copy_may_be_in_flight_at_a_named_barrier_or_an_arrival)
{
    static const char *const steps[] = {
        "asm volatile(\"bar.sync 1, 32;\" ::: \"memory\");",
        "asm volatile(\"bar.arrive 1, 64;\" ::: \"memory\");",
        "asm volatile(\"mbarrier.arrive.b64 _, [%0];\" :: \"l\"(&full) : \"memory\");",
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        schedule_for(
            string_format(&arena, "__shared__ long full; s[threadIdx.x] = r[threadIdx.x]; %s g[0] = s[0];", steps[i]));
        make_asynchronous(store(0));
        assert_true(has_hazard(HAZARD_MEETING));
        add_before_barrier(0, (Added){ADDED_WAIT_COPIES, NOTHING_PENDING});
        assert_false(has_hazard(HAZARD_MEETING));
        assert_true(has_hazard(HAZARD_SHARED)); /* it orders only some threads */
    }
}

TEST(a_tma_load_is_in_flight_until_a_wait_on_its_mbarrier)
{
    schedule_for("while (n--) { s[threadIdx.x] = r[threadIdx.x]; __syncthreads(); g[n] = s[0]; __syncthreads(); }");
    make_asynchronous(store(0))->mbarrier = schedule_add_mbarrier(&schedule, NULL);
    add_before_barrier(0, (Added){ADDED_WAIT_COPIES, NOTHING_PENDING});
    assert_true(has_hazard(HAZARD_SHARED) && has_hazard(HAZARD_PHASE));
    add_before_barrier(0, (Added){.kind = ADDED_WAIT_MBARRIERS});
    assert_false(has_hazard(HAZARD_SHARED) || has_hazard(HAZARD_PHASE));
}

TEST(a_tma_store_needs_a_proxy_fence_before_the_barrier)
{
    schedule_for("s[threadIdx.x] = n; __syncthreads(); r[threadIdx.x] = s[threadIdx.x];");
    Step *write_back = make_asynchronous(store(1));
    write_back->is_write_back = write_back->needs_fence = true;
    assert_true(has_hazard(HAZARD_PROXY));
    add_before_barrier(0, (Added){.kind = ADDED_PROXY_FENCE});
    assert_false(has_hazard(HAZARD_PROXY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_varies_if_a_thread_index_can_decide_it),
        cmocka_unit_test(only_some_threads_get_past_a_varying_return),
        cmocka_unit_test(a_counter_has_a_step_and_changes_in_its_loop),
        cmocka_unit_test(a_long_switch_runs_the_cases_that_it_should),
        cmocka_unit_test(pointers_alias_unless_restrict_or_their_spaces_part_them),
        cmocka_unit_test(threads_overlap_by_their_indices_and_the_block_shape),
        cmocka_unit_test(a_range_follows_the_block_shape),
        cmocka_unit_test(a_variable_is_live_until_every_path_overwrites_it),
        cmocka_unit_test(inner_declarations_hide_outer_names),
        cmocka_unit_test(membar_follows_a_loop_around),
        cmocka_unit_test(a_barrier_does_not_complete_a_copy),
        cmocka_unit_test(no_copy_may_be_in_flight_at_a_named_barrier_or_an_arrival),
        cmocka_unit_test(a_tma_load_is_in_flight_until_a_wait_on_its_mbarrier),
        cmocka_unit_test(a_tma_store_needs_a_proxy_fence_before_the_barrier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
