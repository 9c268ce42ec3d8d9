/* copylift bench: a program's kernels against their rewrites, as compiled and, with a GPU, as they run. */
#include "core/support/files.h"
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/cli/tuning.h"
#include "driver/report/json.h"
#include "tuner/comparison.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char marker[] = "static.txt"; /* which also tells a bundle from a directory of the user's */

/* ---- Versions ---- */

/* `changes` tells which units are still the original's; NULL stands for a new first unit. */
static bool add_contender(Arena *arena, Workbench *bench, Version version, const Changes *changes, const Report *report,
                          Contenders *contenders)
{
    Version *kept = ARENA_NEW(arena, Version);
    *kept = version;
    const Contender contender = {kept, workbench_new_builds(arena, bench), report};
    for (size_t i = 0; i < contender.builds.count; i++) {
        const Build *original = &bench->originals.items[i];
        if (changes ? !unit_is_changed(original->unit->unit, changes) : original->unit != bench->units.items)
            contender.builds.items[i] = *original;
    }
    if (!workbench_compile(arena, bench, kept, changes, NULL, contender.builds))
        return false;
    VEC_PUSH(arena, *contenders, contender);
    const Build *failed = builds_first_failure(contender.builds);
    if (!failed)
        return true;
    fputs(failed->compiled.errors, stderr);
    return diagnose_error("the version '%s' does not compile", version.name);
}

/* The file's own name, where make and the bundle can use it. */
static const char *name_for(Arena *arena, const char *path, Contenders contenders)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    const char *name = path_name(path);
    bool is_usable = !name[strspn(name, plain)] && !strchr("-.", *name) && strchr(name, '.') &&
                     !string_equal(name, "probe.cpp") && !string_equal(name, "compare.cpp") &&
                     !string_equal(name, "common.mk");
    VEC_FOR (contender, contenders)
        is_usable &= !string_equal(contender.version->name, name);
    return is_usable ? name : string_format(arena, "against-%zu", contenders.count - 1);
}

static bool gather_contenders(Arena *arena, Session *session, Contenders *contenders)
{
    const Options *options = &session->options;
    Workbench *bench = &session->bench;
    Lifted *lifted = ARENA_NEW(arena, Lifted);
    Changes changes;
    if (!session_lift(arena, session, lifted))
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
        if (!add_contender(arena, bench, session_replace(arena, session, name_for(arena, path, *contenders), path),
                           NULL, NULL, contenders))
            return false;
    return true;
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
static bool emit(Arena *arena, const char *directory, const Bundle *bundle, const char *table)
{
    VEC_FOR (version, bundle->versions)
        unlink(string_format(arena, "%s/%s.program", directory, version->name));
    return version_write_file(arena, path_join(arena, directory, marker), table, strlen(table)) &&
           bundle_write(arena, bundle, directory) && deliver_headers(arena, path_join(arena, directory, "include"));
}

static int measure(Arena *arena, Session *session, json_t *report)
{
    const Options *options = &session->options;
    Workbench *bench = &session->bench;
    Contenders contenders = {0};
    if (options->emit && !bench->is_program)
        return diagnose_error("--emit needs the files of one program, with its main, to be named"), EXIT_BAD_INPUT;
    if (!gather_contenders(arena, session, &contenders))
        return EXIT_BAD_INPUT;
    const char *table = comparison_static(arena, bench, contenders, json_object_get(report, "kernels"));
    fputs(table, stdout);
    Bundle bundle = workbench_bundle(arena, bench);
    for (size_t i = 1; i < contenders.count; i++)
        VEC_PUSH(arena, bundle.versions, contenders.items[i].version);
    Timings timings = {0};
    if ((options->emit && !emit(arena, options->emit, &bundle, table)) ||
        (bench->gpu && !workbench_time(arena, bench, &bundle, &timings)))
        return EXIT_BAD_INPUT;
    if (bench->gpu)
        printf("\nOn the first GPU, an %s.\n%s", bench->gpu, timings.table);
    else if (options->emit)
        printf("\nNo time was measured. On a machine with a GPU, run make in %s.\n", options->emit);
    else
        printf("\nNo time was measured: %s.\n", bench->why_static);
    json_object_set_new(report, "gpu", bench->gpu ? json_string(bench->gpu) : json_null());
    json_object_set_new(report, "times", comparison_times(arena, timings));
    VEC_FOR (timing, timings.timings)
        if (timing.results == RESULTS_DIFFER || timing.results == RESULTS_MISSING)
            return EXIT_FINDINGS;
    return EXIT_DONE;
}

int command_bench(Arena *arena, const Options *options)
{
    if (!check_options(arena, options))
        return EXIT_BAD_INPUT;
    Session session;
    json_t *report = json_pack("{si s[]}", "version", 1, "kernels");
    const int status = session_open(arena, options, &session) ? measure(arena, &session, report) : EXIT_BAD_INPUT;
    workbench_close(&session.bench);
    const char *text = json_finish(arena, report);
    VEC_FOR (path, options->reports)
        if (status != EXIT_BAD_INPUT && !version_write_file(arena, path, text, strlen(text)))
            return EXIT_BAD_INPUT;
    return status;
}
