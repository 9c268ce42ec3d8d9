#include "core/edits.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

typedef struct {
    unsigned begin, end;
    const char *text;
} Change;

static Arena arena;

static const char *apply(const Change *changes, size_t count, unsigned begin, unsigned end)
{
    const SourceFile *file = source_file_new(&arena, "digits", "0123456789", 10);
    Edits edits = {0};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&arena, edits, (Edit){{file, changes[i].begin, changes[i].end, true}, changes[i].text});
    return edits_apply(&arena, &edits, (Span){file, begin, end, true}, NULL);
}

static void insertions_come_first_and_keep_their_order(void **state)
{
    (void)state;
    const Change changes[] = {{8, 10, ""}, {2, 4, "R"}, {2, 2, "a"}, {2, 2, "b"}, {4, 4, "c"}};
    assert_string_equal(apply(changes, COUNT_OF(changes), 0, 10), "01abRc4567");
}

static void only_edits_within_the_range_apply(void **state)
{
    (void)state;
    const Change changes[] = {{0, 1, "x"}, {4, 5, "y"}, {9, 10, "z"}};
    assert_string_equal(apply(changes, COUNT_OF(changes), 3, 7), "3y56");
}

static void overlaps_are_refused(void **state)
{
    (void)state;
    const Change crossing[] = {{1, 5, "x"}, {4, 6, "y"}}, inside[] = {{1, 5, "x"}, {3, 3, "y"}};
    assert_null(apply(crossing, COUNT_OF(crossing), 0, 10));
    assert_null(apply(inside, COUNT_OF(inside), 0, 10));
}

static void other_files_and_nul_bytes_are_left_alone(void **state)
{
    (void)state;
    const SourceFile *file = source_file_new(&arena, "a", "x\0y", 3), *other = source_file_new(&arena, "b", "xyz", 3);
    Edits edits = {0};
    VEC_PUSH(&arena, edits, (Edit){{other, 0, 1, true}, "no"});
    VEC_PUSH(&arena, edits, (Edit){{file, 3, 3, true}, "!"});
    size_t length;
    const char *result = edits_apply(&arena, &edits, (Span){file, 0, 3, true}, &length);
    assert_int_equal(length, 4);
    assert_memory_equal(result, "x\0y!", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(insertions_come_first_and_keep_their_order),
        cmocka_unit_test(only_edits_within_the_range_apply),
        cmocka_unit_test(overlaps_are_refused),
        cmocka_unit_test(other_files_and_nul_bytes_are_left_alone),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failures;
}
