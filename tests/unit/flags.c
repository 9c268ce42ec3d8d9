#include "frontend/parse/flags.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static Arena arena;

static const char *joined(Strings words)
{
    Text text = {.arena = &arena};
    VEC_FOR (word, words)
        text_addf(&text, "[%s]", word);
    return text_string(&text);
}

static CompilerFlags translate(const char *compiler, const char *command, const char *directory)
{
    CompilerFlags flags;
    assert_true(flags_translate(&arena, compiler, flags_split(&arena, command), directory, &flags));
    return flags;
}

static const char *for_clang(const char *compiler, const char *command)
{
    const CompilerFlags flags = translate(compiler, command, NULL);
    assert_string_equal(joined(flags.unknown), "");
    return joined(flags.arguments);
}

static void commands_split_as_in_a_shell_without_expansion(void **state)
{
    (void)state;
    assert_string_equal(joined(flags_split(&arena, " a\\ b \"c 'd' \\\"\" '$e \\' \"\" -DX=\\\"y\\\"\r\n")),
                        "[a b][c 'd' \"][$e \\][][-DX=\"y\"]");
}

static void only_nvcc_splits_lists_at_commas(void **state)
{
    (void)state;
    assert_string_equal(for_clang("nvcc", "-DA=1,B=2 -Ia,b"), "[-DA=1][-DB=2][-I][a][-I][b]");
    assert_string_equal(for_clang("nvcc", "'-DA=1\\,2' '-DS=\"x,y\"'"), "[-DA=1,2][-DS=\"x,y\"]");
    assert_string_equal(for_clang("clang++", "-DA=1,B=2 -Ia,b"), "[-DA=1,B=2][-I][a,b]");
    assert_string_equal(for_clang(NULL, "--cuda-gpu-arch=sm_80 -DA=1,2"), "[-DA=1,2]");
}

static void every_spelling_of_a_value_is_read(void **state)
{
    (void)state;
    assert_string_equal(for_clang("nvcc", "--define-macro A -D B --undefine-macro=C -isystem=s --std c++20 -std=c++11"),
                        "[-DA][-DB][-UC][-isystem][s][-std=c++20][-std=c++11]");
    assert_string_equal(for_clang("nvcc", "-Xcompiler -fPIC,-DH,-funsigned-char -Xcompiler='-Wall -Ih'"),
                        "[-DH][-funsigned-char][-I][h]");
}

static void forwarded_flags_are_read_together_and_in_the_compilers_order(void **state)
{
    (void)state;
    assert_string_equal(for_clang("nvcc", "-DT=16 -Ia -Xcompiler -isystem -Xcompiler s,-DT=32"),
                        "[-isystem][s][-DT=32][-DT=16][-I][a]");
    assert_string_equal(for_clang("clang++", "-Wp,-DA,-MMD,k.d -DB -Xclang -include -Xclang f.h -Xarch_host -DH "
                                             "-Xarch_device -DD -Xarch_sm_80 -O1"),
                        "[-DB][-DA][-include][f.h][-DD]");
    assert_string_equal(for_clang("nvcc", "'-DS=\\\"x\\\"' -rdc=true -rdc=false"), "[-DS=\"x\"]");
}

static void dropped_flags_take_their_values_along(void **state)
{
    (void)state;
    const CompilerFlags nvcc =
        translate("nvcc",
                  "-forward-unknown-to-host-compiler -Werror all-warnings -G -lineinfo -Xptxas -v -ccbin g++ -t 2 -O 3 "
                  "-maxrregcount=64 -MD -MT k.o -MF k.d -lm -x cu -c k.cpp -o k.o -restrict",
                  NULL);
    assert_string_equal(joined(nvcc.operands), "[k.cpp]");
    assert_string_equal(joined(nvcc.arguments), "[-D__CUDACC_DEBUG__]");
    assert_string_equal(nvcc.output, "k.o");
    assert_true(nvcc.pointers_are_restrict);
    assert_int_equal(flags_language(&nvcc, "k.cpp"), LANGUAGE_CUDA);
    assert_string_equal(joined(translate("clang++", "-Werror k.cu -O l.cu", NULL).operands), "[k.cu][l.cu]");
}

static void architectures_and_languages_are_found(void **state)
{
    (void)state;
    const CompilerFlags nvcc = translate("nvcc", "--generate-code=arch=compute_90a,code=[sm_90a] -arch native", NULL);
    assert_string_equal(joined(nvcc.architectures), "[compute_90a][sm_90a][native]");
    assert_int_equal(flags_language(&nvcc, "host.cpp"), LANGUAGE_OTHER);
    const CompilerFlags clang = translate(
        "clang++", "--offload-arch=gfx11-generic,gfx942 --no-offload-arch=gfx942 -x hip a.cpp -x none b.cpp", NULL);
    assert_string_equal(joined(clang.architectures), "[gfx11-generic]");
    assert_int_equal(flags_language(&clang, "a.cpp"), LANGUAGE_HIP);
    assert_int_equal(flags_language(&clang, "b.cpp"), LANGUAGE_OTHER);
    const CompilerFlags hipcc = translate("/opt/rocm/bin/hipcc", "--offload-arch=gfx90a:xnack+", NULL);
    assert_string_equal(joined(hipcc.architectures), "[gfx90a]");
    assert_int_equal(flags_language(&hipcc, "k.cpp"), LANGUAGE_HIP);
}

static void response_files_and_paths_start_at_the_directory(void **state)
{
    (void)state;
    const char *directory = directory_create_temporary(&arena), *text = "-I\"my inc\" -isystem=/s\n@loop";
    assert_true(file_write(path_join(&arena, directory, "a.rsp"), text, strlen(text)));
    assert_true(file_write(path_join(&arena, directory, "loop"), "-DL", 3));
    assert_string_equal(joined(translate("nvcc", "--options-file a.rsp", directory).arguments),
                        string_format(&arena, "[-I][%s/my inc][-isystem][/s][-DL]", directory));
    assert_true(file_write(path_join(&arena, directory, "loop"), "@loop", 5));
    CompilerFlags flags;
    assert_false(flags_translate(&arena, "nvcc", flags_split(&arena, "-optf a.rsp"), directory, &flags));
    assert_false(flags_translate(&arena, "nvcc", flags_split(&arena, "-optf missing"), directory, &flags));
    assert_false(flags_translate(&arena, "nvcc", flags_split(&arena, "-I"), directory, &flags));
    directory_remove(directory);
}

static void the_environment_adds_flags_for_nvcc_alone(void **state)
{
    (void)state;
    setenv("NVCC_PREPEND_FLAGS", "-DFIRST", 1);
    setenv("NVCC_APPEND_FLAGS", "-DLAST", 1);
    assert_string_equal(for_clang("nvcc", "-DM"), "[-DFIRST][-DM][-DLAST]");
    assert_string_equal(for_clang("clang++", "-DM"), "[-DM]");
    unsetenv("NVCC_PREPEND_FLAGS");
    unsetenv("NVCC_APPEND_FLAGS");
}

int main(void)
{
    unsetenv("NVCC_PREPEND_FLAGS");
    unsetenv("NVCC_APPEND_FLAGS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_split_as_in_a_shell_without_expansion),
        cmocka_unit_test(only_nvcc_splits_lists_at_commas),
        cmocka_unit_test(every_spelling_of_a_value_is_read),
        cmocka_unit_test(forwarded_flags_are_read_together_and_in_the_compilers_order),
        cmocka_unit_test(dropped_flags_take_their_values_along),
        cmocka_unit_test(architectures_and_languages_are_found),
        cmocka_unit_test(response_files_and_paths_start_at_the_directory),
        cmocka_unit_test(the_environment_adds_flags_for_nvcc_alone),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&arena);
    return failures;
}
