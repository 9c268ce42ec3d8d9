/* Compiler flags and response files: the input is a command line, and then the text of the file `flags.rsp`. */
#include "frontend/parse/flags.h"

#include "core/support/files.h"
#include "fuzz.h"

static const char *directory;

static void remove_directory(void)
{
    directory_remove(directory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const compilers[] = {NULL, "nvcc", "hipcc", "clang++"};
    static Arena lasting;
    if (!directory) {
        directory = directory_create_temporary(&lasting);
        if (!directory || atexit(remove_directory) != 0)
            abort();
    }
    Arena arena = {0};
    char *text = string_slice(&arena, (const char *)data, size);
    /* With no slash, it names no file outside the directory. */
    for (char *slash; (slash = strchr(text, '/'));)
        *slash = '_';
    char *response = text + strcspn(text, "\n");
    if (*response)
        *response++ = '\0';
    FILE *file = fopen(path_join(&arena, directory, "flags.rsp"), "w");
    if (!file || fputs(response, file) < 0 || fclose(file) != 0)
        abort();
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        CompilerFlags flags;
        if (flags_translate(&arena, compilers[i], flags_split(&arena, text), directory, &flags))
            VEC_FOR (operand, flags.operands)
                if (flags_language(&flags, operand) == LANGUAGE_BY_NAME)
                    abort();
    }
    arena_release(&arena);
    return 0;
}
