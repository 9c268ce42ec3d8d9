#include "driver/cli/workbench.h"

#include "core/support/files.h"
#include "core/support/process.h"
#include "driver/cli/deliver.h"
#include "driver/project/includes.h"

#include <errno.h>
#include <string.h>

enum { USUAL_THREADS = 256 };

/* ---- Compilers ---- */

static const Compiler *compiler_of(const Workbench *bench, size_t unit)
{
    return &bench->compilers[bench->project.units.items[unit]->is_hip ? VENDOR_AMD : VENDOR_NVIDIA];
}

static bool find_compiler(Arena *arena, Workbench *bench, const Input *input)
{
    const Options *options = &bench->options;
    const bool is_hip = input_is_hip(options, input);
    Compiler *compiler = &bench->compilers[is_hip ? VENDOR_AMD : VENDOR_NVIDIA];
    const bool names_vendors = input->compiler && program_find(arena, input->compiler) &&
                               (is_hip ? input->flags.compiler_is_hipcc : input->flags.dialect == DIALECT_NVCC);
    const char *named = options->compiler ? options->compiler : names_vendors ? input->compiler : NULL;
    Toolchain toolchain;
    return compiler->program || (input_find_toolchain(arena, options, input, &toolchain) &&
                                 compiler_find(arena, named, &toolchain, is_hip, compiler));
}

static bool find_tools(Arena *arena, Workbench *bench)
{
    Options *options = &bench->options;
    Inputs inputs;
    if (!inputs_collect(arena, options, &inputs))
        return false;
    bool names_target = options->rewrite.targets.count;
    VEC_FOR (input, inputs.units) {
        names_target |= input.flags.architectures.count > 0;
        if (!find_compiler(arena, bench, &input))
            return false;
    }
    const bool is_hip = input_is_hip(options, &inputs.units.items[0]);
    if (!options->is_static && !options->emit)
        bench->gpu = compiler_find_gpu(arena, &bench->compilers[is_hip ? VENDOR_AMD : VENDOR_NVIDIA]);
    if (bench->gpu && !names_target && target_find(bench->gpu))
        VEC_PUSH(arena, options->rewrite.targets, target_find(bench->gpu));
    bench->why_static = options->is_static ? "--static was given"
                        : options->emit    ? "the bundle does the timing"
                                           : "no GPU was found";
    return true;
}

/* ---- Sources ---- */

static bool is_host_source(const Options *options, const char *path)
{
    static const char *const extensions[] = {".c", ".cc", ".cpp", ".cxx"};
    const bool names_language = strings_contain(options->compiler_flags, "-x");
    for (size_t i = 0; i < COUNT_OF(extensions) && options->command == FOR_BENCH && !names_language; i++)
        if (string_ends_with(path, extensions[i]) && file_exists(path))
            return !input_is_hip(options, &(Input){.path = path});
    return false;
}

static void add_source(Arena *arena, const LoadedUnit *unit, const char *path, Version *version)
{
    const Includes includes = includes_scan(arena, path, unit->input.flags.arguments, unit->headers.toolkit);
    VEC_PUSH(arena, version->sources, path);
    VEC_FOR (file, includes.files)
        version_add_file(arena, version, (VersionFile){file.path, file.real_path, file.bytes, file.length});
    VEC_FOR (directory, includes.directories)
        version_add_directory(arena, version, directory);
    VEC_FOR (directory, includes.quote_directories)
        version_add_directory(arena, version, directory);
}

static void gather_original(Arena *arena, Workbench *bench, Strings host_sources)
{
    const Project *project = &bench->project;
    bool has_main = host_sources.count, is_named = !project->inputs.build_dir;
    bench->original = (Version){.name = "original"};
    VEC_FOR (unit, project->loaded) {
        /* The parser also knows the files that a macro names. */
        VEC_FOR (file, unit.parsed.unit->files)
            if (file->editable)
                version_add_file(arena, &bench->original,
                                 (VersionFile){file->path, file->real_path, file->bytes, file->length});
        add_source(arena, &unit, unit.input.path, &bench->original);
        has_main |= unit.parsed.unit->has_main;
        is_named &= unit.input.is_named;
    }
    VEC_FOR (path, host_sources)
        add_source(arena, &project->loaded.items[0], path, &bench->original);
    bench->is_program = has_main && is_named;
    if (bench->gpu && !bench->is_program) {
        bench->why_static = "timing needs the files of one program, with its main, to be named";
        bench->gpu = NULL;
    }
}

Version workbench_replace(Arena *arena, const Workbench *bench, const char *name, const char *path)
{
    Version version = {.name = name};
    for (size_t i = 0; i < bench->original.sources.count; i++)
        add_source(arena, &bench->project.loaded.items[0], i ? bench->original.sources.items[i] : path, &version);
    return version;
}

/* ---- Builds ---- */

static void *compile_task(Arena *arena, const void *input)
{
    Compiled *compiled = ARENA_NEW(arena, Compiled);
    *compiled = compiler_run(arena, input);
    return compiled;
}

static bool is_changed(const Unit *unit, const Changes *changes)
{
    VEC_FOR (file, unit->files)
        if (changes_find(changes, file))
            return true;
    return false;
}

/* `is_due` picks the builds to compile; NULL picks all. */
static bool fill_builds(Arena *arena, const Workbench *bench, const Version *version, const bool *is_due, Builds builds)
{
    if (!version_write(arena, version, bench->directory))
        return false;
    Task *tasks = ARENA_ARRAY(arena, Task, builds.count);
    size_t count = 0;
    for (size_t i = 0; i < builds.count; i++) {
        const Build *build = &builds.items[i];
        if (is_due && !is_due[i])
            continue;
        Compilation *compilation = ARENA_NEW(arena, Compilation);
        *compilation = (Compilation){compiler_of(bench, build->unit),
                                     &bench->project.loaded.items[build->unit].input.flags,
                                     version,
                                     version->sources.items[build->unit],
                                     build->target,
                                     bench->directory,
                                     string_format(arena, "device-code-%zu", i)};
        tasks[count++] = (Task){.run = compile_task, .input = compilation};
    }
    workers_run(arena, tasks, count, bench->options.jobs);
    for (size_t i = 0; i < builds.count; i++) {
        if (is_due && !is_due[i])
            continue;
        builds.items[i].compiled = tasks->result ? *(Compiled *)tasks->result : (Compiled){.errors = tasks->failure};
        tasks++;
    }
    return true;
}

bool workbench_compile(Arena *arena, const Workbench *bench, const Version *version, const Changes *changes,
                       Builds *builds)
{
    bool *is_due = ARENA_ARRAY(arena, bool, bench->originals.count);
    *builds = (Builds){0};
    VEC_FOR (build, bench->originals) {
        is_due[builds->count] = changes ? is_changed(bench->project.units.items[build.unit], changes) : !build.unit;
        VEC_PUSH(arena, *builds, build);
    }
    return fill_builds(arena, bench, version, is_due, *builds);
}

const char *builds_errors(Builds builds)
{
    VEC_FOR (build, builds)
        if (build.compiled.errors)
            return build.compiled.errors;
    return NULL;
}

static bool compile_original(Arena *arena, Workbench *bench)
{
    const Project *project = &bench->project;
    for (size_t unit = 0; unit < project->units.count; unit++) {
        const Targets targets = targets_for(arena, &project->rewrite, project->units.items[unit]->is_hip);
        VEC_FOR (target, targets)
            if (project->units.items[unit]->kernels.count)
                VEC_PUSH(arena, bench->originals, (Build){.unit = unit, .target = target});
    }
    if (!fill_builds(arena, bench, &bench->original, NULL, bench->originals))
        return false;
    VEC_FOR (build, bench->originals) {
        if (!build.compiled.errors)
            continue;
        fputs(build.compiled.errors, stderr);
        return diagnose_error("%s does not compile %s for %s", compiler_of(bench, build.unit)->program,
                              project->loaded.items[build.unit].input.path, build.target->name);
    }
    return true;
}

bool workbench_open(Arena *arena, const Options *options, Workbench *bench)
{
    *bench = (Workbench){.options = *options};
    Strings host_sources = {0};
    bench->options.operands = (Strings){0};
    VEC_FOR (path, options->operands) {
        Strings *list = is_host_source(options, path) ? &host_sources : &bench->options.operands;
        VEC_PUSH(arena, *list, path);
    }
    if (host_sources.count && !bench->options.operands.count)
        return diagnose_error("none of the files is CUDA or HIP; pass '-- -x cu' or '-- -x hip' if they are");
    if (!find_tools(arena, bench) || !project_load(arena, &bench->options, &bench->project))
        return false;
    /* A host source may launch a kernel by its address. */
    gather_original(arena, bench, host_sources);
    VEC_FOR (source, bench->original.sources)
        if (bench->compilers[VENDOR_NVIDIA].program && strpbrk(path_resolve(arena, source), "$`\"\\"))
            return diagnose_error("the path of '%s' has one of $ ` \" \\, and nvcc would give it to a shell", source);
    const char *directory = directory_create_temporary(arena);
    if (!directory)
        return diagnose_error("cannot create a temporary directory: %s", strerror(errno));
    bench->directory = path_resolve(arena, directory);
    return compile_original(arena, bench);
}

void workbench_close(const Workbench *bench)
{
    if (bench->directory)
        directory_remove(bench->directory);
}

/* ---- Occupancy ---- */

/* Compares template arguments as two compilers may spell them: "32u, true" and "32,true". */
static bool same_arguments(const char *a, const char *b)
{
    for (char last = 0;; last = *a++, b++) {
        const char *ignored = last >= '0' && last <= '9' ? " uUlL" : " ";
        a += strspn(a, ignored);
        b += strspn(b, ignored);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

const Kernel *workbench_kernel_of(const Workbench *bench, size_t unit, const Entry *original)
{
    const Project *project = &bench->project;
    const Kernel *best = NULL;
    int best_rank = 0;
    VEC_FOR (kernel, project->units.items[unit]->kernels) {
        const Function *function = kernel->function;
        if (!string_equal(function->name, original->plain) || !kernel_is_selected(&project->rewrite, kernel) ||
            !string_set_has(&project->selected, function->name_span.file->real_path))
            continue;
        const char *scope = kernel->scope + strlen("::");
        const bool same_scope = string_starts_with(original->name, scope) &&
                                string_starts_with(original->name + strlen(scope), original->plain);
        const int rank = 1 + 4 * same_scope + (kernel->problem != KERNEL_NOT_INSTANTIATED) +
                         2 * same_arguments(kernel->name + strcspn(kernel->name, "<"),
                                            original->name + strcspn(original->name, "<"));
        if (rank > best_rank) {
            best = kernel;
            best_rank = rank;
        }
    }
    return best;
}

static long dynamic_bytes_of(const Kernel *kernel, const Report *report)
{
    long bytes = 0;
    VEC_FOR (launch, kernel->launches)
        bytes = launch.shared_bytes > bytes ? launch.shared_bytes : bytes;
    for (size_t i = 0; report && i < report->kernels.count; i++) {
        const KernelReport *entry = report->kernels.items[i];
        if (span_same(entry->span, kernel->function->name_span) && string_equal(entry->name, kernel->name))
            return bytes * (1 + entry->extra_dynamic_stages) + entry->extra_dynamic_bytes;
    }
    return bytes;
}

Occupancy workbench_occupancy(const Workbench *bench, Builds builds, size_t index, const Entry *original,
                              const Report *report)
{
    const Build *build = &builds.items[index];
    const Kernel *kernel = workbench_kernel_of(bench, build->unit, original);
    const int64_t *given = bench->project.rewrite.block;
    Occupancy occupancy = {.entry = entry_counterpart(build->compiled.entries,
                                                      bench->originals.items[index].compiled.entries, original,
                                                      build->target)};
    VEC_FOR (launch, kernel->launches)
        if (!occupancy.threads)
            occupancy.threads = (int)(launch.block[0] * launch.block[1] * launch.block[2]);
    if (!occupancy.threads)
        occupancy.threads = (int)(given[0] ? given[0] * given[1] * given[2] : kernel->max_threads);
    if ((occupancy.guesses_threads = !occupancy.threads))
        occupancy.threads = USUAL_THREADS;
    if (occupancy.entry)
        occupancy.blocks =
            entry_resident_blocks(occupancy.entry, build->target, occupancy.threads, dynamic_bytes_of(kernel, report));
    return occupancy;
}

/* ---- Timing ---- */

Bundle workbench_bundle(Arena *arena, const Workbench *bench)
{
    Bundle bundle = {.flags = &bench->project.loaded.items[0].input.flags,
                     .is_hip = compiler_of(bench, 0)->is_hip,
                     .arguments = bench->options.verify.arguments,
                     .rounds = bench->options.rounds,
                     .seconds = bench->options.verify.total_seconds};
    VEC_PUSH(arena, bundle.versions, &bench->original);
    return bundle;
}

bool workbench_emit(Arena *arena, const Bundle *bundle, const char *directory)
{
    return bundle_write(arena, bundle, directory) && deliver_headers(arena, path_join(arena, directory, "include"));
}

bool workbench_time(Arena *arena, const Workbench *bench, const Bundle *bundle, Timings *timings)
{
    return workbench_emit(arena, bundle, bench->directory) &&
           bundle_run(arena, bundle, bench->directory, compiler_of(bench, 0), bench->gpu, bench->options.jobs, timings);
}
