/* Which path through AMD assembly counts as a trip. */
#include "core/support/text.h"
#include "tuner/trip.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A loop of four instructions, with `middle` between its barrier and its copy. */
static int count_with(const char *middle)
{
    Arena arena = {0};
    const char *listing = string_format(
        &arena,
        ".Ltop:\ns_barrier\n%s\n.Ljoin:\nglobal_load_lds_dwordx4 v[0:1], off\nds_read_b32 v2, v3\ns_branch .Ltop",
        middle);
    const int instructions = trip_of_amdgcn(&arena, string_split(&arena, listing, '\n')).instructions;
    arena_release(&arena);
    return instructions;
}

static void a_mask_that_was_narrowed_may_be_empty(void **state)
{
    (void)state;
    assert_int_equal(count_with("s_and_saveexec_b64 s[0:1], vcc\ns_cbranch_execz .Ljoin\ns_nop 0"), 6);
    assert_int_equal(count_with("s_and_b64 exec, exec, vcc\ns_cbranch_execz .Ljoin\ns_nop 0"), 6);
}

static void a_mask_that_was_left_alone_is_not(void **state)
{
    (void)state;
    assert_int_equal(count_with("s_and_b64 vcc, exec, s[0:1]\ns_cbranch_execz .Ljoin\ns_nop 0"), 7);
    assert_int_equal(count_with("s_cbranch_execnz .Larm\ns_branch .Ljoin\n.Larm:\ns_nop 0\ns_nop 0"), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mask_that_was_narrowed_may_be_empty),
        cmocka_unit_test(a_mask_that_was_left_alone_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
