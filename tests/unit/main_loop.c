/* Which path through AMD assembly counts as an iteration, and when a loop waits on global memory. */
#include "tuner/main_loop.h"
#include "core/support/text.h"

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
    const int instructions = main_loop_of_amdgcn(&arena, string_split(&arena, listing, '\n')).instructions;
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

/* SASS instructions, separated by semicolons, that follow a barrier and branch back to it. */
static bool stalls(const char *body)
{
    Arena arena = {0};
    Strings lines = string_split(&arena, string_format(&arena, "BAR.SYNC 0x0;%s;BRA 0x0", body), ';');
    for (size_t i = 0; i < lines.count; i++)
        lines.items[i] = string_format(&arena, "/*%04zx*/ %s ;", 16 * i, lines.items[i]);
    const bool waits = main_loop_of_sass(&arena, lines).waits_on_global;
    arena_release(&arena);
    return waits;
}

#define COMPUTE "LDS R20, [R1];FFMA R21, R20, R20, R21"
#define COPY "LDGSTS.E.BYPASS.128 [R1], [R2.64];LDGDEPBAR"

static void a_load_stalls_at_the_first_use_of_any_of_its_registers(void **state)
{
    (void)state;
    assert_true(stalls("LDG.E.128 R4, [R2.64];STS [R1], R7;" COMPUTE));
    assert_false(stalls("LDG.E R4, [R2.64];STS [R1], R5;" COMPUTE ";STS [R1], R4"));
    assert_true(stalls(COMPUTE ";LDG.E R4, [R2.64];STS [R1], R4"));
}

static void a_copy_stalls_at_the_wait_that_covers_its_group(void **state)
{
    (void)state;
    assert_true(stalls(COPY ";DEPBAR.LE SB0, 0x0;" COMPUTE));
    assert_false(stalls(COPY ";DEPBAR.LE SB0, 0x1;" COMPUTE));
    assert_false(stalls(COPY ";" COMPUTE ";DEPBAR.LE SB0, 0x0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mask_that_was_narrowed_may_be_empty),
        cmocka_unit_test(a_mask_that_was_left_alone_is_not),
        cmocka_unit_test(a_load_stalls_at_the_first_use_of_any_of_its_registers),
        cmocka_unit_test(a_copy_stalls_at_the_wait_that_covers_its_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
