#include "tuner/bundle.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *results_name(Results results)
{
    return (const char *[]){"same", "differ", "unrepeatable", "unseen", "missing"}[results];
}

/* ---- The Makefile ---- */

/* As one word of a recipe, which both make and the shell read. */
static const char *quoted(Arena *arena, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./,:";
    if (*word && !word[strspn(word, plain)])
        return word;
    Text text = {.arena = arena};
    for (text_add(&text, "'"); *word; word++)
        text_add(&text, *word == '\'' ? "'\\''" : *word == '$' ? "$$" : string_slice(arena, word, 1));
    text_add(&text, "'");
    return text_string(&text);
}

static bool add_quoted(Text *text, Strings words)
{
    VEC_FOR (word, words) {
        if (strchr(word, '\n'))
            return diagnose_error("a Makefile cannot hold the line break in '%s'", word);
        text_addf(text, " %s", quoted(text->arena, word));
    }
    return true;
}

static void add_run_arguments(Arena *arena, const Bundle *bundle, Strings *words)
{
    if (bundle->run.seconds)
        VEC_PUSH(arena, *words, string_format(arena, "--time-limit=%d", bundle->run.seconds));
    VEC_FOR (version, bundle->versions)
        VEC_PUSH(arena, *words, version->name);
    VEC_PUSH(arena, *words, "--");
    strings_append(arena, words, bundle->run.arguments);
}

static const char *driver_name(Arena *arena, const Version *version)
{
    return string_format(arena, "%s.launch.cu", version->name);
}

static bool write_driver(Arena *arena, const Bundle *bundle, const Version *version, const char *directory)
{
    const char *source = version_path(arena, version, version->sources.items[0]);
    if (strpbrk(source, "\"\n"))
        return diagnose_error("--launch cannot include '%s', because of a character in its path", source);
    const char *text =
        string_format(arena, "%s#include \"%s\"\n%s", bundle->run.before_source, source, bundle->run.after_source);
    return version_write_file(arena, path_join(arena, directory, driver_name(arena, version)), text, strlen(text));
}

static bool add_program_rule(Text *text, const Bundle *bundle, const Version *version)
{
    Arena *arena = text->arena;
    Strings words = {0};
    if (bundle->flags->language == LANGUAGE_CUDA || bundle->flags->language == LANGUAGE_HIP)
        strings_append(arena, &words, string_split(arena, bundle->is_hip ? "-x hip" : "-x cu", ' '));
    compiler_add_flags(arena, bundle->is_hip, bundle->flags, version, &words);
    for (size_t i = 0; i < version->sources.count; i++)
        VEC_PUSH(arena, words,
                 i == 0 && bundle->run.before_source ? driver_name(arena, version)
                                                     : version_path(arena, version, version->sources.items[i]));
    VEC_PUSH(arena, words, "probe.cpp");
    compiler_add_link_flags(arena, bundle->is_hip, bundle->flags, &words);
    text_addf(text, "\n%s.program: probe.cpp\n\t$(COMPILER) -I $(HEADERS) %s", version->name,
              bundle->is_hip ? "--offload-arch=$(ARCH)" : "$(NVCC_ARCH)");
    const bool is_written = add_quoted(text, words);
    text_addf(text, " $(WRAP_%s) $(FLAGS) -o $@\n", bundle->is_hip ? "HIP" : "CUDA");
    return is_written;
}

/* `native` would drop the suffix of sm_90a, and with it the instructions that only that target has. */
static const char *usual_architecture(Arena *arena, const Bundle *bundle)
{
    VEC_FOR (name, bundle->flags->architectures) {
        const Target *target = bundle->is_hip ? NULL : target_find(name);
        const char *full = target ? compiler_architecture(arena, bundle->flags, target->name) : NULL;
        if (full && !string_equal(full, target->name))
            return full;
    }
    return "native";
}

static bool add_makefile(Text *text, const Bundle *bundle)
{
    enum { USUAL_ROUNDS = 5 };
    Arena *arena = text->arena;
    text_addf(text,
              "# `make` builds each version, compares their results and times them. After an edit, `make clean`.\n"
              "COMPILER = %s\nARCH = %s\nFLAGS =\nROUNDS = %d\nHEADERS = include\n\ninclude common.mk",
              bundle->is_hip ? "hipcc" : "nvcc", usual_architecture(arena, bundle),
              bundle->run.rounds ? bundle->run.rounds : USUAL_ROUNDS);
    text_add(text, "\n\n.PHONY: run all clean\nrun: compare\n\t-$(MAKE) -k all\n\t./compare --rounds=$(ROUNDS)");
    Strings arguments = {0};
    add_run_arguments(arena, bundle, &arguments);
    if (!add_quoted(text, arguments))
        return false;
    text_add(text, "\n\nall: compare");
    VEC_FOR (version, bundle->versions)
        text_addf(text, " %s.program", version->name);
    text_add(text,
             "\n\nclean:\n\trm -f compare *.program\n\ncompare: compare.cpp\n\t$(COMPILER) -O1 compare.cpp -o $@\n");
    VEC_FOR (version, bundle->versions)
        if (!add_program_rule(text, bundle, version))
            return false;
    return true;
}

bool bundle_write(Arena *arena, const Bundle *bundle, const char *directory)
{
    static const char *const shipped[] = {"probe.cpp", "compare.cpp", "common.mk"};
    Text makefile = {.arena = arena};
    if (!add_makefile(&makefile, bundle))
        return false;
    for (size_t i = 0; i < COUNT_OF(shipped); i++) {
        const char *from = path_join(arena, toolchain_data_dir(arena, "tuner/bundle"), shipped[i]);
        size_t length;
        const char *bytes = file_read(arena, from, &length);
        if (!bytes)
            return diagnose_error("cannot read '%s': %s", from, strerror(errno));
        if (!version_write_file(arena, path_join(arena, directory, shipped[i]), bytes, length))
            return false;
    }
    VEC_FOR (version, bundle->versions)
        if (!version_write(arena, version, directory) ||
            (bundle->run.before_source && !write_driver(arena, bundle, version, directory)))
            return false;
    return version_write_file(arena, path_join(arena, directory, "Makefile"), makefile.bytes, makefile.length);
}

/* ---- Running ---- */

static bool build(Arena *arena, const Bundle *bundle, const char *directory, const Compiler *compiler, const char *gpu,
                  int jobs)
{
    Text log = {.arena = arena};
    Process make = {.directory = directory, .output = &log, .errors = &log};
    make.arguments = string_split(arena, "make -s -k all", ' ');
    VEC_PUSH(arena, make.arguments, string_format(arena, "-j%ld", jobs ? jobs : sysconf(_SC_NPROCESSORS_ONLN)));
    VEC_PUSH(arena, make.arguments, string_format(arena, "COMPILER=%s", quoted(arena, compiler->program)));
    VEC_PUSH(arena, make.arguments, string_format(arena, "ARCH=%s", compiler_architecture(arena, bundle->flags, gpu)));
    VEC_PUSH(arena, make.arguments,
             string_format(arena, "HEADERS=%s", quoted(arena, toolchain_runtime_include_dir(arena))));
    const int status = process_run(&make);
    if (status == PROCESS_NOT_STARTED)
        return diagnose_error("cannot run 'make': %s", strerror(errno));
    if (status != 0)
        fputs(text_string(&log), stderr);
    /* Any other version that fails to build is reported as missing. */
    return file_exists(string_format(arena, "%s/%s.program", directory, bundle->versions.items[0]->name)) ||
           diagnose_error("the program does not build: name all of its sources, and its libraries after '--', or pass "
                          "--static");
}

static void read_timings(Arena *arena, const char *text, Timings *timings)
{
    enum { LAUNCH, LIKE_IT, SYMBOL, SHAPE, VERSION, RESULTS, MEDIAN, FASTEST, SLOWEST, FIELDS };
    const Strings lines = string_split(arena, text, '\n');
    VEC_FOR (line, lines) {
        const Strings fields = string_split(arena, line, '\t');
        if (fields.count != FIELDS)
            continue;
        Timing timing = {.kernel = entry_named(arena, fields.items[SYMBOL]),
                         .shape = fields.items[SHAPE],
                         .version = fields.items[VERSION],
                         .launch = (int)strtol(fields.items[LAUNCH], NULL, 10),
                         .launches_like_it = (int)strtol(fields.items[LIKE_IT], NULL, 10),
                         .microseconds = strtod(fields.items[MEDIAN], NULL),
                         .fastest = strtod(fields.items[FASTEST], NULL),
                         .slowest = strtod(fields.items[SLOWEST], NULL)};
        while (timing.results < RESULTS_MISSING && !string_equal(results_name(timing.results), fields.items[RESULTS]))
            timing.results++;
        VEC_PUSH(arena, timings->timings, timing);
    }
}

bool bundle_run(Arena *arena, const Bundle *bundle, const char *directory, const Compiler *compiler, const char *gpu,
                int jobs, Timings *timings)
{
    if (!build(arena, bundle, directory, compiler, gpu, jobs))
        return false;
    const char *values = path_join(arena, directory, "timings.tsv");
    Text table = {.arena = arena};
    Process compare = {.output = &table};
    VEC_PUSH(arena, compare.arguments, path_join(arena, directory, "compare"));
    VEC_PUSH(arena, compare.arguments, string_format(arena, "--values=%s", values));
    if (bundle->run.rounds)
        VEC_PUSH(arena, compare.arguments, string_format(arena, "--rounds=%d", bundle->run.rounds));
    add_run_arguments(arena, bundle, &compare.arguments);
    const int status = process_run(&compare);
    const char *text = status == EXIT_DONE || status == EXIT_FINDINGS ? file_read(arena, values, NULL) : NULL;
    if (!text)
        return diagnose_error("the program could not be timed; --static asks for no times");
    *timings = (Timings){.table = text_string(&table)};
    read_timings(arena, text, timings);
    return true;
}
