/* The small text algebras behind a rewrite: names, the code tree, the editor, and where the #include goes. */
#include "tests/unit/lowering.h"

#include "core/ir/identifiers.h"
#include "rewriter/source/include_line.h"

/* The frontend gives the file its tokens, whatever errors it has. */
static Span whole(const char *text)
{
    ParseRequest request = request_for(text, false);
    VEC_PUSH(&arena, request.arguments, "-Istubs");
    VEC_PUSH(&arena, request.overlays, (Overlay){"stubs/copylift/async.h", "\n", 1});
    return (Span){frontend_parse(&arena, &request).unit->main_file, 0, (unsigned)strlen(text), true};
}

static Span part(Span file, const char *text)
{
    const unsigned begin = (unsigned)(strstr(file.file->bytes, text) - file.file->bytes);
    return (Span){file.file, begin, begin + (unsigned)strlen(text), true};
}

static void finds_only_whole_free_names(void **state)
{
    (void)state;
    const char *text = "kk + p.k + q->k + n::k /* k */ + 'k' + \"k\" + k // k";
    assert_string_equal(text_find_name(text, text, "k"), "k // k");
    assert_false(text_names("\"k\" // k", "k"));
}

static void code_may_differ_only_in_numbers(void **state)
{
    (void)state;
    const Code *sixteen = code_format(&arena, "f<%c>()", code_number(&arena, 16, NUMBER_SIZE, 1));
    const Code *eight = code_number(&arena, 8, NUMBER_SIZE, 2);
    assert_true(code_equal(&arena, sixteen, code_format(&arena, "f<%c>()", eight), true));
    assert_false(code_equal(&arena, sixteen, code_format(&arena, "f<%c>()", eight), false));
    assert_false(code_equal(&arena, sixteen, code_format(&arena, "g<%c>()", eight), true));
    assert_false(code_equal(&arena, sixteen, code_format(&arena, "f<16>()"), true));
}

static void users_text_is_never_read_as_a_format(void **state)
{
    (void)state;
    const Code *code = code_format(&arena, "@wait_all(%s).@next", "%c @x");
    assert_string_equal(code_print(&arena, code), "copylift::wait_all(%c @x).next");
}

static void moved_lines_take_the_new_indentation(void **state)
{
    (void)state;
    const Span file = whole("\tif (a)\n\t\tb(1, \\\n\t2);\n HERE");
    const Span moved = part(file, "if (a)\n\t\tb(1, \\\n\t2);");
    Editor editor = {.arena = &arena, .level = "  "};
    editor_replace(&editor, part(file, "HERE"), code_format(&arena, "%i", quote(&arena, moved, moved)));
    assert_string_equal(code_print(&arena, editor.edits.items[0].code), "if (a)\n   \tb(1, \\\n\t2);");
}

static void a_statement_owns_the_comments_that_touch_it(void **state)
{
    (void)state;
    const Span file = whole("a; // of a\n\n// loose\n\n  // of b\n  b; /* too */\nc;\n");
    Span b = part(file, "b; /");
    b.end -= 2;
    assert_string_equal(span_text(&arena, span_with_comments(b)), "// of b\n  b; /* too */");
}

static const char *with_include(const char *text)
{
    const Span file = whole(text);
    CodeEdits made = {0};
    Edits edits = {0};
    VEC_PUSH(&arena, made, (CodeEdit){part(file, "HERE"), code_format(&arena, "@wait_all();")});
    add_include_lines(&arena, made, (SourceFiles){0}, &edits);
    return edits_apply(&arena, &edits, file, NULL);
}

static void the_include_goes_where_every_build_sees_it(void **state)
{
    (void)state;
    assert_string_equal(with_include("/* licence */\nvoid k() { HERE }"),
                        "/* licence */\n#include <copylift/async.h>\nvoid k() { HERE }");
    assert_string_equal(with_include("#include <float.h>\n#if X\n#include <b>\n#endif\nHERE"),
                        "#include <float.h>\n#include <copylift/async.h>\n#if X\n#include <b>\n#endif\nHERE");
    assert_string_equal(with_include("#pragma once\nnamespace n {\n#include \"float.h\"\nHERE }"),
                        "#pragma once\n#include <copylift/async.h>\nnamespace n {\n#include \"float.h\"\nHERE }");
    assert_string_equal(with_include("#define A \\\n  1\n#include <float.h> /* b\n */\nHERE"),
                        "#include <copylift/async.h>\n#define A \\\n  1\n#include <float.h> /* b\n */\nHERE");
    assert_string_equal(with_include("#include <copylift/async.h>\nHERE"), "#include <copylift/async.h>\nHERE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_only_whole_free_names),
        cmocka_unit_test(code_may_differ_only_in_numbers),
        cmocka_unit_test(users_text_is_never_read_as_a_format),
        cmocka_unit_test(moved_lines_take_the_new_indentation),
        cmocka_unit_test(a_statement_owns_the_comments_that_touch_it),
        cmocka_unit_test(the_include_goes_where_every_build_sees_it),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failed;
}
