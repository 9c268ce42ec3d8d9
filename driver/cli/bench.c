/* copylift bench: a program's kernels against their rewrites, as compiled and, with a GPU, as they run. */
#include "core/support/files.h"
#include "driver/cli/commands.h"
#include "driver/cli/tune.h"
#include "driver/report/json.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char marker[] = "static.txt"; /* which also tells a bundle from a directory of the user's */

typedef struct {
    const Version *version;
    Builds builds;
    const Report *report; /* of a rewrite; else NULL */
} Contender;

typedef VEC(Contender) Contenders;

/* ---- Versions ---- */

static bool add_contender(Arena *arena, const Workbench *bench, Version version, const Changes *changes,
                          const Report *report, Contenders *contenders)
{
    Version *kept = ARENA_NEW(arena, Version);
    *kept = version;
    Contender contender = {kept, .report = report};
    if (!workbench_compile(arena, bench, kept, changes, &contender.builds))
        return false;
    VEC_PUSH(arena, *contenders, contender);
    if (!builds_errors(contender.builds))
        return true;
    fputs(builds_errors(contender.builds), stderr);
    return diagnose_error("the version '%s' does not compile", version.name);
}

/* The file's own name, where make and the bundle can use it. */
static const char *name_for(Arena *arena, const char *path, Contenders contenders)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    const char *name = path_name(path);
    bool is_usable = !name[strspn(name, plain)] && !strchr("-.", *name) && strchr(name, '.') &&
                     !string_equal(name, "probe.cpp") && !string_equal(name, "compare.cpp");
    VEC_FOR (contender, contenders)
        is_usable &= !string_equal(contender.version->name, name);
    return is_usable ? name : string_format(arena, "against-%zu", contenders.count - 1);
}

static bool gather_contenders(Arena *arena, Workbench *bench, Contenders *contenders)
{
    const Options *options = &bench->options;
    Lifted *lifted = ARENA_NEW(arena, Lifted);
    Changes changes;
    if ((options->tune && !tune_project(arena, bench, NULL)) || !lift_project(arena, options, &bench->project, lifted))
        return false;
    if (!changes_from_edits(arena, &lifted->edits, &changes))
        return diagnose_error("two edits overlap; this is a bug in copylift");
    if (!changes.count && !options->quiet)
        diagnose(LEVEL_REMARK, (Span){0}, "no kernel is rewritten; 'copylift rewrite --dry-run' says why");
    VEC_PUSH(arena, *contenders, (Contender){&bench->original, bench->originals, NULL});
    if (!add_contender(arena, bench, version_changed(arena, &bench->original, "rewritten", &changes), &changes,
                       &lifted->report, contenders))
        return false;
    VEC_FOR (path, options->against)
        if (!add_contender(arena, bench, workbench_replace(arena, bench, name_for(arena, path, *contenders), path),
                           NULL, NULL, contenders))
            return false;
    return true;
}

/* ---- Figures ---- */

static void add_row(Text *table, json_t *rows, const char *version, const char *kernel, const Target *target,
                    Occupancy occupancy)
{
    const Entry *entry = occupancy.entry;
    if (!entry) {
        text_addf(table, "  %-26s has no such kernel\n", version);
        return;
    }
    const int warps = (occupancy.threads + target->wave_lanes - 1) / target->wave_lanes;
    const double share = (double)occupancy.blocks * warps * target->wave_lanes / target->threads_per_sm;
    text_addf(table, "  %-26s %9d %6d %7ld %6d %8.0f%%", version, entry->registers, entry->spill_bytes,
              entry->shared_bytes, occupancy.blocks, 100 * share);
    if (entry->trip.barriers)
        text_addf(table, " %6d %8d", entry->trip.instructions, entry->trip.barriers);
    else
        text_addf(table, " %6s %8s", "-", "-");
    text_addf(table, string_equal(entry->plain, kernel) ? "\n" : "  as %s\n", entry->plain);
    if (entry->calls_library)
        text_add(table, "    It calls ROCm's device library, whose registers are not counted without hipcc.\n");
    json_array_append_new(rows,
                          json_pack("{ss so si si sI si sf si si}", "version", version, "entry",
                                    json_text(table->arena, entry->name), "registers", entry->registers, "spill_bytes",
                                    entry->spill_bytes, "shared_bytes", (json_int_t)entry->shared_bytes,
                                    "resident_blocks", occupancy.blocks, "occupancy", share, "loop_instructions",
                                    entry->trip.instructions, "loop_barriers", entry->trip.barriers));
}

static void add_kernel(Text *table, json_t *kernels, const Workbench *bench, Contenders contenders, size_t index,
                       const Entry *original)
{
    Arena *arena = table->arena;
    const Build *build = &bench->originals.items[index];
    const Kernel *kernel = workbench_kernel_of(bench, build->unit, original);
    if (!kernel)
        return;
    const Span name = kernel->function->name_span;
    const unsigned line = source_line(name.file, name.begin);
    const Occupancy before = workbench_occupancy(bench, bench->originals, index, original, NULL);
    text_addf(table, "\n%s:%u: %s on %s, %d threads%s\n  %-26s %9s %6s %7s %6s %9s %6s %8s\n", name.file->path, line,
              original->name, build->target->name, before.threads,
              before.guesses_threads ? " (a guess: pass --block)" : "", "version", "registers", "spills", "shared",
              "blocks", "occupancy", "loop", "barriers");
    json_t *rows = json_array();
    VEC_FOR (contender, contenders)
        add_row(table, rows, contender.version->name, original->plain, build->target,
                workbench_occupancy(bench, contender.builds, index, original, contender.report));
    json_array_append_new(kernels, json_pack("{so so si ss si so}", "name", json_text(arena, original->name), "path",
                                             json_text(arena, name.file->path), "line", (int)line, "target",
                                             build->target->name, "threads", before.threads, "versions", rows));
}

static const char *static_table(Arena *arena, const Workbench *bench, Contenders contenders, json_t *kernels)
{
    Text table = {.arena = arena};
    text_add(&table, "Static figures, from the compiler. They are not times.\n"
                     "Spills and shared memory are in bytes. The loop is the instructions of one trip.\n");
    if (bench->compilers[VENDOR_NVIDIA].program && !bench->compilers[VENDOR_NVIDIA].disassembler)
        text_add(&table, "Loops are not counted, since cuobjdump is not on PATH.\n");
    for (size_t i = 0; i < bench->originals.count; i++)
        VEC_FOR (original, bench->originals.items[i].compiled.entries)
            add_kernel(&table, kernels, bench, contenders, i, &original);
    return text_string(&table);
}

static json_t *timings_json(Arena *arena, Timings timings)
{
    json_t *list = json_array();
    VEC_FOR (timing, timings.timings)
        json_array_append_new(
            list, json_pack("{so si ss si ss ss sf sf sf}", "name", json_text(arena, timing.kernel.name), "launch",
                            timing.launch, "shape", timing.shape, "launches_like_it", timing.launches_like_it,
                            "version", timing.version, "results", results_name(timing.results), "microseconds",
                            timing.microseconds, "fastest", timing.fastest, "slowest", timing.slowest));
    return list;
}

/* ---- The command ---- */

static bool check_options(Arena *arena, const Options *options)
{
    Strings names = {0};
    VEC_FOR (path, options->against)
        if (access(path, R_OK) != 0 || is_directory(path))
            return diagnose_error("cannot read '%s': %s", path, strerror(is_directory(path) ? EISDIR : errno));
    VEC_FOR (path, options->reports)
        if (!string_ends_with(path, ".json"))
            return diagnose_error("bench writes only .json reports, not '%s'", path);
    if (options->emit && directory_list(arena, options->emit, &names) && names.count &&
        !(strings_contain(names, marker) && strings_contain(names, "probe.cpp")))
        return diagnose_error("'%s' holds files and is no bundle; --emit needs a new directory", options->emit);
    return true;
}

/* A program that was built from an earlier bundle's sources would be taken as up to date. */
static bool emit(Arena *arena, const Workbench *bench, const Bundle *bundle, const char *table)
{
    const char *directory = bench->options.emit;
    VEC_FOR (version, bundle->versions)
        unlink(string_format(arena, "%s/%s.program", directory, version->name));
    return version_write_file(arena, path_join(arena, directory, marker), table, strlen(table)) &&
           workbench_emit(arena, bundle, directory);
}

static int measure(Arena *arena, Workbench *bench, json_t *report)
{
    const Options *options = &bench->options;
    Contenders contenders = {0};
    if (options->emit && !bench->is_program)
        return diagnose_error("--emit needs the files of one program, with its main, to be named"), EXIT_BAD_INPUT;
    if (!gather_contenders(arena, bench, &contenders))
        return EXIT_BAD_INPUT;
    const char *table = static_table(arena, bench, contenders, json_object_get(report, "kernels"));
    fputs(table, stdout);
    Bundle bundle = workbench_bundle(arena, bench);
    for (size_t i = 1; i < contenders.count; i++)
        VEC_PUSH(arena, bundle.versions, contenders.items[i].version);
    Timings timings = {0};
    if ((options->emit && !emit(arena, bench, &bundle, table)) ||
        (bench->gpu && !workbench_time(arena, bench, &bundle, &timings)))
        return EXIT_BAD_INPUT;
    if (bench->gpu)
        printf("\nOn the first GPU, an %s.\n%s", bench->gpu, timings.table);
    else if (options->emit)
        printf("\nNo time was measured. On a machine with a GPU, run make in %s.\n", options->emit);
    else
        printf("\nNo time was measured: %s.\n", bench->why_static);
    json_object_set_new(report, "gpu", bench->gpu ? json_string(bench->gpu) : json_null());
    json_object_set_new(report, "times", timings_json(arena, timings));
    VEC_FOR (timing, timings.timings)
        if (timing.results == RESULTS_DIFFER || timing.results == RESULTS_MISSING)
            return EXIT_FINDINGS;
    return EXIT_DONE;
}

int command_bench(Arena *arena, const Options *options)
{
    if (!check_options(arena, options))
        return EXIT_BAD_INPUT;
    Workbench bench;
    json_t *report = json_pack("{si s[]}", "version", 1, "kernels");
    const int status = workbench_open(arena, options, &bench) ? measure(arena, &bench, report) : EXIT_BAD_INPUT;
    workbench_close(&bench);
    const char *text = json_finish(arena, report);
    VEC_FOR (path, options->reports)
        if (status != EXIT_BAD_INPUT && !version_write_file(arena, path, text, strlen(text)))
            return EXIT_BAD_INPUT;
    return status;
}
