#include "verifier/compile/kernel_driver.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/launches/arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Adds the argument's declaration, if it needs one, and its use. */
static bool add_argument(const VerifyOptions *options, size_t index, Text *declarations, Text *call)
{
    const char *word = options->arguments.items[index];
    Argument argument;
    if (argument_read(options->arguments, index, &argument) == ARGUMENT_IS_MALFORMED)
        return false;
    text_add(call, index ? ", " : "");
    if (argument.kind == ARGUMENT_NUMBER)
        text_add(call, word);
    else
        text_addf(call, "copylift_buffer_%zu", (argument.kind == ARGUMENT_SAME ? argument.same : index) + 1);
    if (argument.kind == ARGUMENT_BUFFER)
        text_addf(declarations,
                  "    copylift_driver::buffer copylift_buffer_%zu = {%" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64
                  ", %.17g, %.17g, %" PRIu64 "u, 0};\n",
                  index + 1, argument.count, argument.offset, argument.skew, argument.step, argument.low,
                  argument.has_range ? argument.high : argument.low - 1,
                  ((uint64_t)options->seed * 1000 + index + 1) * UINT64_C(0x9E3779B97F4A7C15));
    return true;
}

static const char *spell_shape(Arena *arena, const int64_t shape[3])
{
    return string_format(arena, "dim3(%" PRId64 ", %" PRId64 ", %" PRId64 ")", shape[0], shape[1], shape[2]);
}

bool kernel_driver_print(Arena *arena, const VerifyOptions *options, const int64_t block[3], bool is_hip,
                         KernelDriver *driver)
{
    const char *header = path_join(arena, toolchain_data_dir(arena, "verifier/shims"), "kernel_driver.h");
    const char *buffers = file_read(arena, header, NULL);
    if (!buffers)
        return diagnose_error("cannot read '%s': %s", header, strerror(errno));
    Text text = {.arena = arena}, call = {.arena = arena};
    text_add(&text, "#undef main\n\nint main()\n{\n");
    for (size_t i = 0; i < options->arguments.count; i++)
        if (!add_argument(options, i, &text, &call))
            return false;
    text_add(&text, "#line 1 \"--launch\"\n");
    if (!is_hip && options->shared_bytes > 48 << 10)
        text_addf(&text, "    cudaFuncSetAttribute(%s, cudaFuncAttributeMaxDynamicSharedMemorySize, %d);\n",
                  options->launch, options->shared_bytes);
    text_addf(&text, "    %s<<<%s, %s, %d>>>(%s);\n}\n", options->launch, spell_shape(arena, options->grid),
              spell_shape(arena, block), options->shared_bytes, text_string(&call));
    *driver =
        (KernelDriver){string_format(arena, "%s\n#define main copylift_unused_main\n", buffers), text_string(&text)};
    return true;
}

bool kernel_driver_wrap(Arena *arena, const VerifyRequest *request, const char *directory, ProgramSource *source)
{
    const char *included = path_resolve(arena, source->sources.items[0]);
    if (strpbrk(included, "\"\n"))
        return diagnose_error("--launch cannot include '%s', because of a character in its path", included);
    KernelDriver driver;
    if (!kernel_driver_print(arena, &request->options, request->block, request->is_hip, &driver))
        return false;
    Text text = {.arena = arena};
    text_addf(&text, "%s#include \"%s\"\n%s", driver.before, included, driver.after);
    const char *path = path_join(arena, directory, "driver.cu");
    if (!file_write(path, text_string(&text), text.length))
        return diagnose_error("cannot write '%s': %s", path, strerror(errno));
    Strings sources = {0};
    strings_append(arena, &sources, source->sources);
    sources.items[0] = path;
    source->sources = sources;
    return true;
}
