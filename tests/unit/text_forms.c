/* The small text algebras behind a rewrite: names, marks, lines, and where the #include goes. */
#include "core/support/text.h"
#include "rewriter/source/include_line.h"
#include "rewriter/source/lines.h"
#include "rewriter/source/names.h"
#include "rewriter/source/placeholders.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static Arena arena;

static Span whole(const char *text)
{
    return (Span){source_file_new(&arena, "k.cu", text, strlen(text)), 0, (unsigned)strlen(text), true};
}

static Span part(Span file, const char *text)
{
    const unsigned begin = (unsigned)(strstr(file.file->bytes, text) - file.file->bytes);
    return (Span){file.file, begin, begin + (unsigned)strlen(text), true};
}

static void renames_only_whole_free_names(void **state)
{
    (void)state;
    assert_string_equal(text_renamed(&arena, "k = kk + p.k + q->k + n::k /* k */ + 'k' + 1e+k", "k", "j"),
                        "j = kk + p.k + q->k + n::k /* k */ + 'k' + 1e+j");
    assert_false(text_names("\"k\" // k", "k"));
}

static void marked_texts_may_differ_only_in_numbers(void **state)
{
    (void)state;
    const char *sixteen = string_format(&arena, "f<%s>()", mark_number(&arena, 16, 1, false));
    assert_true(marks_same_text(sixteen, string_format(&arena, "f<%s>()", mark_number(&arena, -8, 2, false))));
    assert_false(marks_same_text(sixteen, string_format(&arena, "g<%s>()", mark_number(&arena, 16, 1, false))));
    assert_false(marks_same_text(sixteen, "f<16>()"));
    assert_false(marks_same_text(mark_text(&arena, MARK_SUFFIX, 0, 0), mark_text(&arena, MARK_SUFFIX, 1, 0)));
}

static void moved_lines_take_the_new_indentation_and_line_ends(void **state)
{
    (void)state;
    const Page page = {.arena = &arena, .newline = "\r\n", .level = "  "};
    const char *lifted = lines_lift(&arena, "if (a)\r\n\t\tb(1, \\\r\n\t2);", "\t");
    assert_string_equal(lines_format(&page, lines_indented(&arena, lifted), " "), "if (a)\r\n   \tb(1, \\\r\n\t2);");
}

static void a_statement_owns_the_comments_that_touch_it(void **state)
{
    (void)state;
    const Span file = whole("a; // of a\n\n// loose\n\n  // of b\n  b; /* too */\nc;\n");
    Span b = part(file, "b; /");
    b.end -= 2;
    assert_string_equal(span_text(&arena, lines_with_comments(b)), "// of b\n  b; /* too */");
}

static const char *with_include(const char *text)
{
    const Span file = whole(text);
    Edits made = {0}, edits = {0};
    VEC_PUSH(&arena, made, (Edit){part(file, "HERE"), "copylift::wait_all();"});
    add_include_lines(&arena, made, &edits);
    return edits_apply(&arena, &edits, file, NULL);
}

static void the_include_goes_where_every_build_sees_it(void **state)
{
    (void)state;
    assert_string_equal(with_include("/* licence */\nvoid k() { HERE }"),
                        "/* licence */\n#include <copylift/async.h>\nvoid k() { HERE }");
    assert_string_equal(with_include("#include <a>\n#if X\n#include <b>\n#endif\nHERE"),
                        "#include <a>\n#include <copylift/async.h>\n#if X\n#include <b>\n#endif\nHERE");
    assert_string_equal(with_include("#pragma once\nnamespace n {\n#include \"b\"\nHERE }"),
                        "#pragma once\n#include <copylift/async.h>\nnamespace n {\n#include \"b\"\nHERE }");
    assert_string_equal(with_include("#include <copylift/async.h>\nHERE"), "#include <copylift/async.h>\nHERE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(renames_only_whole_free_names),
        cmocka_unit_test(marked_texts_may_differ_only_in_numbers),
        cmocka_unit_test(moved_lines_take_the_new_indentation_and_line_ends),
        cmocka_unit_test(a_statement_owns_the_comments_that_touch_it),
        cmocka_unit_test(the_include_goes_where_every_build_sees_it),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failed;
}
