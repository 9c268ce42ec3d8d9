#include "tuner/workbench.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/workers.h"
#include "tuner/figure_cache.h"

#include <errno.h>
#include <string.h>

void workbench_open(Arena *arena, Workbench *bench)
{
    for (const BenchUnit *unit = bench->units.items; unit && unit < bench->units.items + bench->units.count; unit++) {
        const RewriteOptions options = options_of_unit(bench->rewrite, unit->unit);
        const Targets targets = targets_for(arena, &options, unit->unit->is_hip);
        VEC_FOR (target, targets)
            if (unit->compiler && unit->unit->kernels.count)
                VEC_PUSH(arena, bench->originals, (Build){.unit = unit, .target = target});
    }
}

void workbench_close(const Workbench *bench)
{
    if (bench->directory)
        directory_remove(bench->directory);
}

static bool make_directory(Arena *arena, Workbench *bench)
{
    const char *directory = bench->directory ? bench->directory : directory_create_temporary(arena);
    if (!directory)
        return diagnose_error("cannot create a temporary directory: %s", strerror(errno));
    bench->directory = path_resolve(arena, directory);
    return true;
}

/* ---- Builds ---- */

Builds workbench_new_builds(Arena *arena, const Workbench *bench)
{
    Builds builds = {0};
    VEC_FOR (build, bench->originals)
        VEC_PUSH(arena, builds, (Build){.unit = build.unit, .target = build.target});
    return builds;
}

bool unit_is_changed(const Unit *unit, const Changes *changes)
{
    VEC_FOR (file, unit->files)
        if (changes_find(changes, file))
            return true;
    return false;
}

static uint64_t hash_sources(const BenchUnit *unit, const Changes *changes)
{
    uint64_t hash = unit->fingerprint;
    VEC_FOR (file, unit->unit->files) {
        const Change *change = changes_find(changes, file);
        hash = change ? hash_bytes(hash_string(hash, file->real_path), change->bytes, change->length) : hash;
    }
    return hash;
}

static void *compile_task(Arena *arena, const void *input)
{
    Compiled *compiled = ARENA_NEW(arena, Compiled);
    *compiled = compiler_run(arena, input);
    return compiled;
}

typedef struct {
    Build *build;
    CompileJob compilation;
    const char *cache_file;
} Pending;

bool workbench_compile(Arena *arena, Workbench *bench, const Version *version, const Changes *changes,
                       const bool *is_due, Builds builds)
{
    VEC(Pending) jobs = {0};
    for (size_t i = 0; i < builds.count; i++) {
        Build *build = &builds.items[i];
        if (build->is_compiled || (is_due && !is_due[i]))
            continue;
        build->is_compiled = true;
        Pending job = {.build = build,
                       .compilation = {.compiler = build->unit->compiler,
                                       .flags = build->unit->flags,
                                       .version = version,
                                       .source = version->sources.items[build->unit - bench->units.items],
                                       .target = build->target,
                                       .reads_loops = bench->shows_figures,
                                       .output = string_format(arena, "device-code-%zu", i)}};
        if (bench->cache && changes)
            job.cache_file =
                figure_cache_file(arena, bench->cache, &job.compilation, hash_sources(build->unit, changes));
        if (!job.cache_file || !figure_cache_read(arena, job.cache_file, &build->compiled.entries))
            VEC_PUSH(arena, jobs, job);
    }
    if (!jobs.count)
        return true;
    if (!make_directory(arena, bench) || !version_write(arena, version, bench->directory))
        return false;
    Task *tasks = ARENA_ARRAY(arena, Task, jobs.count);
    for (size_t i = 0; i < jobs.count; i++) {
        jobs.items[i].compilation.directory = bench->directory;
        tasks[i] = (Task){.run = compile_task, .input = &jobs.items[i].compilation};
    }
    workers_run(arena, tasks, jobs.count, bench->jobs);
    VEC_FOR (job, jobs) {
        job.build->compiled = tasks->result ? *(Compiled *)tasks->result : (Compiled){.errors = tasks->failure};
        if (job.cache_file && !job.build->compiled.errors)
            figure_cache_write(job.cache_file, job.build->compiled.entries);
        tasks++;
    }
    return true;
}

bool workbench_compile_original(Arena *arena, Workbench *bench, const bool *is_due)
{
    const Version version = version_changed(arena, &bench->original, bench->original.name, &bench->skips);
    return workbench_compile(arena, bench, &version, &bench->skips, is_due, bench->originals);
}

const Build *builds_first_failure(Builds builds)
{
    for (size_t i = 0; i < builds.count; i++)
        if (builds.items[i].compiled.errors)
            return &builds.items[i];
    return NULL;
}

bool workbench_require_original(Arena *arena, Workbench *bench)
{
    if (!workbench_compile_original(arena, bench, NULL))
        return false;
    const Build *failed = builds_first_failure(bench->originals);
    if (!failed)
        return true;
    fputs(failed->compiled.errors, stderr);
    return diagnose_error("%s does not compile %s for %s", failed->unit->compiler->program, failed->unit->path,
                          failed->target->name);
}

/* ---- Timing ---- */

Bundle workbench_bundle(Arena *arena, const Workbench *bench)
{
    const BenchUnit *first = &bench->units.items[0];
    Bundle bundle = {.flags = first->flags, .is_hip = first->unit->is_hip, .run = bench->run};
    VEC_PUSH(arena, bundle.versions, &bench->original);
    return bundle;
}

bool workbench_time(Arena *arena, Workbench *bench, const Bundle *bundle, Timings *timings)
{
    return make_directory(arena, bench) && bundle_write(arena, bundle, bench->directory) &&
           bundle_run(arena, bundle, bench->directory, bench->units.items[0].compiler, bench->gpu, bench->jobs,
                      timings);
}
