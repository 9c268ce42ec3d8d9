/* The matchers, each asked directly about a small kernel. */
#include "tests/unit/lowering.h"

#include "analysis/dependence/injective.h"
#include "matchers/tile_loop.h"
#include "matchers/tiles/tile.h"

static Subject subject;
static Copies copies;

static const Copy *first_copy(const char *before, const char *body)
{
    const Kernel *kernel = parse(string_format(&arena,
                                               "%s\n__global__ void k(const float *__restrict__ g, float *out, int n)\n"
                                               "{\n__shared__ float s[8][16];\nconst int t = threadIdx.x;\n%s\n}\n",
                                               before, body));
    subject = (Subject){.arena = &arena, .unit = parsed.unit, .kernel = kernel, .aliasing = {.kernel = kernel}};
    subject.facts = facts_gather(&arena, kernel);
    copies = match_copies(&subject);
    assert_true(copies.count > 0);
    return copies.items[0];
}

static void expect_code(const Reason *reason, const char *code)
{
    assert_string_equal(reason ? reason_code(reason->code) : "none", code);
}

TEST(a_copy_has_the_form_of_its_text)
{
    assert_int_equal(first_copy("", "s[0][t] = g[t];")->form, COPY_AS_WRITTEN);
    assert_int_equal(first_copy("#define PUT(i) s[0][i] = g[i]; s[1][i] = g[i + n]", "PUT(t);")->form, COPY_IN_MACRO);
    const Copy *copy = first_copy("", "float v = g[t]; s[0][t] = v;");
    assert_int_equal(copy->form, COPY_INDIRECT);
    assert_int_equal(copy->forwarders.count, 1);
    assert_true(first_copy("", "float v = g[t]; s[0][t] = v; out[t] = v;")->keeps_load);
}

TEST(a_guarded_copy_may_run_ahead_of_its_guard_only_if_nothing_can_fault)
{
    const Copy *copy = first_copy("", "s[0][t] = t < n ? g[t] : 0;");
    assert_int_equal(copy->value->kind, CHOICE_SELECT);
    assert_int_equal(copy->value->other->kind, CHOICE_FILL);
    assert_true(copy->can_speculate);
    assert_false(first_copy("", "s[0][t] = n ? g[t / n] : 0;")->can_speculate);
    assert_false(first_copy("", "s[0][t] = t < n ? g[((const int *)g)[t]] : 0;")->can_speculate);
}

TEST(what_changes_the_bits_or_the_source_is_no_copy)
{
    expect_code(first_copy("", "s[0][t] = 2 * g[t];")->refusal, "not-a-copy");
    expect_code(first_copy("", "s[0][t] = ((const int *)g)[t];")->refusal, "not-a-copy");
    expect_code(first_copy("", "s[0][t] = ((const volatile float *)g)[t];")->refusal, "volatile");
    expect_code(first_copy("__constant__ float table[16];", "s[0][t] = table[t];")->refusal, "source-not-global");
    expect_code(first_copy("", "float v = out[t]; out[n] = 0; s[0][t] = v;")->refusal, "source-may-be-written");
}

static const Reason *match_as_tile(const char *body, TileUnit *unit)
{
    const Copy *copy = first_copy("", body);
    *unit = (TileUnit){0};
    return match_tile_unit(&subject, copies, copy, (TileDemands){.shape = {{32, 1, 1}}, .least_alignment = 16}, unit);
}

TEST(a_tile_does_not_depend_on_how_its_indices_are_written)
{
    static const char *const bodies[] = {
        "for (int i = t; i < 128; i += 32) s[i / 16][i % 16] = g[i / 16 * n + i % 16];",
        "for (int r = t >> 4; r < 8; r += 2) s[r][t & 15] = g[r * n + (t & 15)];",
        "for (int j = 0; j < 4; j++) s[t % 8][t / 8 * 4 + j] = g[t % 8 * n + t / 8 * 4 + j];",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        TileUnit unit;
        expect_code(match_as_tile(bodies[i], &unit), "none");
        assert_int_equal(unit.statement->kind, STMT_LOOP);
        assert_int_equal(unit.tiles.items[0].rows, 8);
        assert_int_equal(unit.tiles.items[0].columns, 16);
    }
}

TEST(the_usual_tiles_hold_for_any_size)
{
    static const struct {
        const char *body;
        bool is_symbolic;
    } cases[] = {
        {"for (int i = t; i < 128; i += 32) s[i / 16][i % 16] = g[i / 16 * n + i % 16];", true},
        {"for (int r = 0; r < 8; r += 2) s[r + t / 16][t % 16] = g[(r + t / 16) * n + t % 16];", true},
        {"for (int i = t; i < 128; i += 32) s[i / 16][15 - i % 16] = g[i / 16 * n + 15 - i % 16];", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TileUnit unit;
        expect_code(match_as_tile(cases[i].body, &unit), "none");
        assert_int_equal(unit.tiles.items[0].symbolic != NULL, cases[i].is_symbolic);
    }
}

static bool stores_differ(const char *body)
{
    const Copy *first = first_copy("", body), *second = VEC_LAST(copies);
    const OverlapQuery query = {.first = facts_of(subject.facts, first->store)->accesses.items[0],
                                .second = facts_of(subject.facts, second->store)->accesses.items[0],
                                .threads = THREADS_ANY,
                                .earlier_iteration = stmt_loop(first->store)};
    return stores_are_apart(subject.facts, query);
}

TEST(a_thread_stores_each_slot_once_if_its_counter_can_be_recovered)
{
    assert_true(stores_differ("for (int i = t; i < n; i += blockDim.x) s[i / 16][i % 16] = g[i];"));
    assert_true(stores_differ("s[0][t] = g[t]; s[0][t + 8] = g[n];"));
    assert_false(stores_differ("for (int i = t; i < n; i += blockDim.x) s[0][i % 16] = g[i];"));
    assert_false(stores_differ("for (int i = 0; i < 8; i++) s[0][i * n] = g[i];"));
    assert_false(stores_differ("s[0][t] = g[t]; s[0][t + n] = g[n];"));
}

TEST(a_value_is_named_only_where_its_variables_still_hold_it)
{
    const Copy *copy = first_copy("", "int i = t + 1; float v = g[i]; i = 0; n = 0; s[0][t] = v;");
    const Scope scope = scope_at(&subject, copy->statement);
    assert_int_equal(name_at(&scope, copy->value->term)->b->kind, TERM_BINARY);
    copy = first_copy("", "int i = t + n; float v = g[i]; i = 0; n = 0; s[0][t] = v;");
    const Scope later = scope_at(&subject, copy->statement);
    assert_null(name_at(&later, copy->value->term));
}

TEST(a_tile_needs_whole_rows_and_all_threads)
{
    TileUnit unit;
    expect_code(match_as_tile("s[t / 16][t % 16] = g[t % 16 * n + t / 16];", &unit), "not-a-tile");
    expect_code(match_as_tile("s[t / 8][t % 8 * 2] = g[t];", &unit), "not-a-tile");
    expect_code(match_as_tile("if (t >= n) return; s[t / 16][t % 16] = g[t];", &unit), "not-all-threads");
}

static const Reason *match_loop(const char *fill, const char *compute, TileLoop *match)
{
    const Copy *copy = first_copy("", string_format(&arena,
                                                    "float sum = 0;\nfor (int k = 0; k < n; k += 16) {\n%s\n"
                                                    "__syncthreads();\nsum += s[0][15 - t];\n%s\n__syncthreads();\n}\n"
                                                    "out[t] = sum;",
                                                    fill, compute));
    const Reason *reason = NULL;
    *match = (TileLoop){.loop = tile_loop_around(&subject, copy), .shape = {{16, 1, 1}}};
    const bool is_matched = match_tile_loop(&subject, copies, &reason, match);
    assert_int_equal(is_matched, !reason);
    return reason;
}

TEST(a_prefetch_takes_what_the_address_needs)
{
    TileLoop match;
    expect_code(match_loop("int i = k + t; float w = sum; s[0][t] = g[i];", "sum += w;", &match), "none");
    assert_int_equal(match.slice.statements.count, 2);
    assert_int_equal(match.slice.moved.count, 2);
    expect_code(match_loop("int i = k + t; s[0][t] = g[i];", "sum += i;", &match), "none");
    assert_int_equal(match.slice.statements.count, 2);
    assert_int_equal(match.slice.moved.count, 1);
}

TEST(a_loop_that_cannot_run_ahead_says_why)
{
    TileLoop match;
    expect_code(match_loop("s[0][t] = g[int(sum) + t];", "", &match), "address-not-ahead");
    expect_code(match_loop("if (k & 16) s[0][t] = g[k + t];", "", &match), "tile-keeps-state");
    expect_code(match_loop("s[0][t] = g[k + t];", "if (t == k) break;", &match), "loop-form");
    expect_code(match_loop("s[0][t] = out[k + t];", "out[k + 16 + t] = sum;", &match), "source-may-be-written");
    expect_code(match_loop("s[0][t] = g[k + t];", "__threadfence();", &match), "loop-synchronises");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_has_the_form_of_its_text),
        cmocka_unit_test(a_guarded_copy_may_run_ahead_of_its_guard_only_if_nothing_can_fault),
        cmocka_unit_test(what_changes_the_bits_or_the_source_is_no_copy),
        cmocka_unit_test(a_tile_does_not_depend_on_how_its_indices_are_written),
        cmocka_unit_test(the_usual_tiles_hold_for_any_size),
        cmocka_unit_test(a_thread_stores_each_slot_once_if_its_counter_can_be_recovered),
        cmocka_unit_test(a_value_is_named_only_where_its_variables_still_hold_it),
        cmocka_unit_test(a_tile_needs_whole_rows_and_all_threads),
        cmocka_unit_test(a_prefetch_takes_what_the_address_needs),
        cmocka_unit_test(a_loop_that_cannot_run_ahead_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
