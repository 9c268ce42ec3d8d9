#include "driver/project/unit.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/project/common_headers.h"
#include "driver/project/pytorch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- Requests ---- */

/* A toolkit's headers do not mix with the declarations that stand in for one. */
static Strings without_toolkits(Arena *arena, Strings arguments)
{
    Strings kept = {0};
    for (size_t i = 0; i < arguments.count; i++) {
        const char *word = arguments.items[i];
        if ((string_equal(word, "-I") || string_equal(word, "-isystem")) && i + 1 < arguments.count &&
            toolchain_root_of_headers(arena, arguments.items[i + 1]))
            i++;
        else
            VEC_PUSH(arena, kept, word);
    }
    return kept;
}

bool unit_prepare(Arena *arena, const Options *options, const RewriteOptions *rewrite, bool is_alone, LoadedUnit *unit)
{
    Toolchain toolchain;
    const Options *settings = unit->input.settings;
    if (!input_find_toolchain(arena, options, &unit->input, &toolchain))
        return false;
    const bool is_hip = input_is_hip(options, &unit->input);
    const Target *target =
        targets_first(targets_for(arena, settings->rewrite.targets.count ? &settings->rewrite : rewrite, is_hip));
    if (!toolchain.cuda_root)
        unit->input.flags.arguments = without_toolkits(arena, unit->input.flags.arguments);
    Strings *arguments = &unit->request.arguments;
    unit->request.path = unit->input.path;
    unit->request.is_included = unit->input.is_included;
    unit->request.is_only_build = options->command == FOR_CC;
    unit->request.pins = settings->pins;
    unit->request.keeps_going = settings->keep_going;
    unit->request.by_architecture = options->command != FOR_CHECK;
    const bool widens = is_hip && unit->input.flags.has_wide_waves && !target->has_tensor_copy;
    unit->request.wave_lanes = widens ? 64 : target->wave_lanes;
    (is_hip ? toolchain_add_hip_arguments : toolchain_add_arguments)(arena, &toolchain, arguments);
    if (is_hip)
        VEC_PUSH(arena, *arguments, string_format(arena, "-D__COPYLIFT_WAVE_LANES__=%d", unit->request.wave_lanes));
    VEC_PUSH(arena, *arguments, "--cuda-device-only");
    VEC_PUSH(arena, *arguments, string_format(arena, "--offload-arch=%s", target->name));
    /* PyTorch's directories count as the toolchain's, so that its headers can be precompiled. */
    Strings own = unit->input.flags.arguments;
    const Strings pytorch = pytorch_take_directories(arena, &own);
    strings_append(arena, arguments, pytorch);
    unit->uses_cache = !options->no_cache;
    const char *toolkit = toolchain_own_root(&toolchain, is_hip);
    unit->headers = (HeaderRequest){.user_arguments = own, .toolkit = toolkit};
    strings_append(arena, &unit->headers.toolchain_arguments, *arguments);
    if (unit->uses_cache && (is_alone || pytorch.count)) {
        const Strings headers = common_headers_of(arena, unit->input.path, own, toolkit, pytorch.count);
        /* The units of a tree would each want an entry of their own, and use it once. PyTorch's are worth it. */
        VEC_FOR (name, headers)
            if (is_alone || pytorch_has_header(name))
                VEC_PUSH(arena, unit->headers.headers, name);
    }
    /* First, since the project's own copy of the runtime may lack what a new rewrite uses. */
    VEC_PUSH(arena, *arguments, "-I");
    VEC_PUSH(arena, *arguments, toolchain_runtime_include_dir(arena));
    strings_append(arena, arguments, own);
    /* The same goes for a part of it that an earlier run wrote into a source, and that this one will renew. */
    if (options->self_contained)
        strings_append(arena, arguments, string_split(arena, "-include copylift/tensor.h", ' '));
    return true;
}

/* ---- Parsing ---- */

static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
        return "UTF-32";
    const bool has_mark = string_starts_with(bytes, "\xff\xfe") || string_starts_with(bytes, "\xfe\xff");
    const bool alternates = length >= 4 && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3] && !bytes[0] != !bytes[1];
    return has_mark || alternates ? "UTF-16" : NULL;
}

/* Why the file cannot be source text; NULL if it can. */
static const char *unreadable_because(Arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return string_format(arena, "'%s' is not a regular file, and a source is read more than once", path);
    if (stat(path, &status) == 0 && status.st_size > MOST_FILE_BYTES)
        return string_format(arena, "'%s' is larger than %d MiB", path, MOST_FILE_BYTES >> 20);
    size_t length;
    const char *bytes = file_read(arena, path, &length);
    if (!bytes)
        return string_format(arena, "cannot read '%s': %s", path, strerror(errno));
    const char *encoding = wide_encoding(bytes, length);
    if (encoding)
        return string_format(arena, "'%s' is %s; convert it with 'iconv -f %s -t UTF-8'", path, encoding, encoding);
    size_t zeros = 0;
    for (size_t i = 0; i < length; i++)
        zeros += !bytes[i];
    return zeros > 2 && zeros > length / 512 ? string_format(arena, "'%s' is a binary file, not source", path) : NULL;
}

static bool has_fatal_error(const ParseResult *result)
{
    VEC_FOR (error, result->errors)
        if (error.is_fatal)
            return true;
    return false;
}

/* The cache is never what a unit fails by. */
static ParseResult parse_unit(Arena *arena, const LoadedUnit *unit)
{
    Arena scratch = {0};
    ParseRequest request = unit->request;
    request.precompiled = unit->uses_cache ? header_cache_get(&scratch, &unit->headers) : NULL;
    ParseResult result = frontend_parse(arena, &request);
    if (request.precompiled && has_fatal_error(&result))
        result = frontend_parse(arena, &unit->request);
    arena_release(&scratch);
    return result;
}

static void *parse_task(Arena *arena, const void *input)
{
    const LoadedUnit *unit = input;
    /* A crash should end this process, where libclang would try to carry on in it. */
    setenv("LIBCLANG_DISABLE_CRASH_RECOVERY", "1", 1);
    ParseResult *result = ARENA_NEW(arena, ParseResult);
    const char *problem = unreadable_because(arena, unit->input.path);
    if (problem)
        VEC_PUSH(arena, result->errors, (ParseError){.message = problem, .is_fatal = true});
    else
        *result = parse_unit(arena, unit);
    if (result->unit)
        result->unit->kernel_pointers_are_restrict = unit->input.flags.pointers_are_restrict;
    return result;
}

Task unit_task(const LoadedUnit *unit)
{
    return (Task){.run = parse_task, .input = unit, .label = unit->input.path};
}

bool unit_accept(LoadedUnit *unit, const Task *task)
{
    const ParseResult *result = task->result;
    if (!result || !result->unit || result->bad_directives.count)
        return false;
    unit->parsed = *result;
    unit->request.instances = result->instances;
    unit->request.removed_apis = result->removed_apis;
    return true;
}

static void show_error(Level level, const LoadedUnit *unit, const ParseError *error)
{
    diagnose(level, error->span, "%s", error->message);
    diagnose_show_line(error->span);
    if (parse_error_is_missing_header(error))
        diagnose(LEVEL_HINT, error->span, "pass the build's -I flags after '--', or -p BUILD_DIR, or --keep-going%s",
                 unit->headers.toolkit ? "" : "; if the header is CUDA's or ROCm's, pass --cuda-path or --hip-path");
}

/* A comment that is not understood counts: it may have meant `off`. */
void unit_explain_failure(Level level, const LoadedUnit *unit, const Task *task)
{
    const ParseResult *result = task->result;
    if (!result) {
        diagnose(level, (Span){0}, "the parser crashed on %s: %s", unit->input.path, task->failure);
        return;
    }
    VEC_FOR (error, result->bad_directives)
        show_error(level, unit, &error);
    if (result->unit)
        return;
    VEC_FOR (error, result->errors) {
        if (error.is_fatal) {
            show_error(level, unit, &error);
            return;
        }
    }
    diagnose(level, (Span){0}, "%s cannot be parsed%s%s", unit->input.path, result->errors.count ? ": " : "",
             result->errors.count ? result->errors.items[0].message : "");
}

const char *unit_failure(const Task *task)
{
    const ParseResult *result = task->result;
    if (!result)
        return task->failure;
    if (result->bad_directives.count)
        return result->bad_directives.items[0].message;
    VEC_FOR (error, result->errors)
        if (error.is_fatal)
            return error.message;
    return "it cannot be parsed";
}
