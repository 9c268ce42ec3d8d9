#include "driver/project/line_directives.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static Arena arena;

/* Replaces the first `old` in `source`, and returns the marked text. */
static const char *marked(const char *source, const char *old, const char *new)
{
    const SourceFile *file = source_file_new(&arena, "k.cu", source, strlen(source));
    const unsigned begin = (unsigned)(strstr(source, old) - source);
    Edits edits = {0};
    VEC_PUSH(&arena, edits, (Edit){{file, begin, begin + (unsigned)strlen(old), true}, new});
    Changes changes;
    assert_true(changes_from_edits(&arena, &edits, &changes));
    size_t length;
    return line_directives_add(&arena, &changes.items[0], &length);
}

static void old_lines_keep_their_numbers(void **state)
{
    (void)state;
    assert_string_equal(marked("a\nb\nc\n", "b", "x\ny"), "a\nx\n#line 2\ny\nc\n");
    assert_string_equal(marked("#line 50 \"g.py\"\nb\nc\n", "b", "x\ny"), "#line 50 \"g.py\"\nx\n#line 50\ny\nc\n");
    assert_string_equal(marked("a\nb\nc\n", "b\n", ""), "a\n#line 3\nc\n");
    assert_string_equal(marked("\xef\xbb\xbf"
                               "a\n",
                               "a", "x"),
                        "x\n");
}

static void no_mark_splits_a_comment_a_raw_string_or_a_continued_line(void **state)
{
    (void)state;
    assert_string_equal(marked("a\nb\n", "a", "/*\n*/"), "/*\n*/\n#line 2\nb\n");
    assert_string_equal(marked("a\nb\n", "a", "R\"x(\n)\"\n)x\""), "R\"x(\n)\"\n)x\"\n#line 2\nb\n");
    assert_string_equal(marked("a\nb\n", "a", "// x\\\r\ny"), "// x\\\ny\n#line 2\nb\n");
    assert_string_equal(marked("a\nb\n", "a", "'\"' 1'0 \"/*\"\ny"), "'\"' 1'0 \"/*\"\n#line 1\ny\nb\n");
}

static void a_mark_follows_each_arm_that_may_be_skipped(void **state)
{
    (void)state;
    assert_string_equal(marked("#if A\nb\n#endif\nc\n", "b", "x\ny"), "#if A\nx\n#line 2\ny\n#endif\n#line 4\nc\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_lines_keep_their_numbers),
        cmocka_unit_test(no_mark_splits_a_comment_a_raw_string_or_a_continued_line),
        cmocka_unit_test(a_mark_follows_each_arm_that_may_be_skipped),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failures;
}
