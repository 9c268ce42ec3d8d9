#include "verifier/compile/kernel_driver.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned long long count, offset;
    double low, high;
} Buffer;

static bool read_count(const char **at, unsigned long long *count)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *count = strtoull(*at, &end, 10);
    *at = end;
    return *count <= UINT32_MAX;
}

static bool read_bound(const char **at, double *bound)
{
    char *end;
    *bound = strtod(*at + 1, &end);
    const bool valid = **at == ':' && end != *at + 1 && isfinite(*bound);
    *at = end;
    return valid;
}

/* COUNT[+OFFSET][:LOW:HIGH] */
static bool parse_buffer(const char *at, Buffer *buffer)
{
    if (!read_count(&at, &buffer->count))
        return false;
    if (*at == '+') {
        at++;
        if (!read_count(&at, &buffer->offset))
            return false;
    }
    if (*at == ':' && !(read_bound(&at, &buffer->low) && read_bound(&at, &buffer->high) && buffer->low < buffer->high))
        return false;
    return *at == '\0';
}

/* Adds the argument's declaration, if it needs one, and its use. */
static bool add_argument(const VerifyOptions *options, size_t index, Text *declarations, Text *call)
{
    const char *argument = options->arguments.items[index];
    text_add(call, index ? ", " : "");
    if (string_starts_with(argument, "same:")) {
        const char *at = argument + strlen("same:");
        unsigned long long other;
        if (!read_count(&at, &other) || *at || other == 0 || other > index ||
            !string_starts_with(options->arguments.items[other - 1], "buffer:"))
            return diagnose_error("--arg %s must give the position, from 1, of an earlier buffer", argument);
        text_addf(call, "copylift_buffer_%llu", other);
    } else if (string_starts_with(argument, "buffer:")) {
        Buffer buffer = {0};
        if (!parse_buffer(argument + strlen("buffer:"), &buffer))
            return diagnose_error("--arg %s is not of the form buffer:COUNT[+OFFSET][:LOW:HIGH]", argument);
        text_addf(declarations,
                  "    copylift_driver::buffer copylift_buffer_%zu = {%llu, %llu, %.17g, %.17g, %" PRIu64 "u, 0};\n",
                  index + 1, buffer.count, buffer.offset, buffer.low, buffer.high,
                  ((uint64_t)options->seed * 1000 + index + 1) * UINT64_C(0x9E3779B97F4A7C15));
        text_addf(call, "copylift_buffer_%zu", index + 1);
    } else {
        text_add(call, argument);
    }
    return true;
}

static const char *spell_shape(Arena *arena, const int64_t shape[3])
{
    return string_format(arena, "dim3(%" PRId64 ", %" PRId64 ", %" PRId64 ")", shape[0], shape[1], shape[2]);
}

bool kernel_driver_wrap(Arena *arena, const VerifyRequest *request, const char *directory, ProgramSource *source)
{
    const VerifyOptions *options = &request->options;
    const char *included = path_resolve(arena, source->sources.items[0]);
    if (strpbrk(included, "\"\n"))
        return diagnose_error("--launch cannot include '%s', because of a character in its path", included);
    Text text = {.arena = arena}, call = {.arena = arena};
    text_addf(&text, "#include \"%s/kernel_driver.h\"\n", toolchain_data_dir(arena, "verifier/shims"));
    text_addf(&text, "#define main copylift_unused_main\n#include \"%s\"\n#undef main\n\nint main()\n{\n", included);
    for (size_t i = 0; i < options->arguments.count; i++)
        if (!add_argument(options, i, &text, &call))
            return false;
    text_add(&text, "#line 1 \"--launch\"\n");
    if (!request->is_hip && options->shared_bytes > 48 << 10)
        text_addf(&text, "    cudaFuncSetAttribute(%s, cudaFuncAttributeMaxDynamicSharedMemorySize, %d);\n",
                  options->launch, options->shared_bytes);
    text_addf(&text, "    %s<<<%s, %s, %d>>>(%s);\n}\n", options->launch, spell_shape(arena, options->grid),
              spell_shape(arena, request->block), options->shared_bytes, text_string(&call));

    const char *path = path_join(arena, directory, "driver.cu");
    if (!file_write(path, text_string(&text), text.length))
        return diagnose_error("cannot write '%s': %s", path, strerror(errno));
    Strings sources = {0};
    strings_append(arena, &sources, source->sources);
    sources.items[0] = path;
    source->sources = sources;
    return true;
}
