#include "driver/cli/tuning.h"

#include "core/support/files.h"
#include "core/support/process.h"
#include "driver/cli/interactive.h"
#include "driver/project/cache.h"
#include "driver/project/includes.h"
#include "tuner/decision_cache.h"
#include "tuner/figure_cache.h"
#include "verifier/compile/kernel_driver.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Compilers ---- */

/* --compiler, or else the unit's own if that is the vendor's; NULL leaves it to the search. */
static const char *named_compiler(Arena *arena, const Options *options, const Input *input)
{
    const bool is_vendors =
        input_is_hip(options, input) ? input->flags.compiler_is_hipcc : input->flags.dialect == DIALECT_NVCC;
    return options->compiler                                                       ? options->compiler
           : input->compiler && is_vendors && program_find(arena, input->compiler) ? input->compiler
                                                                                   : NULL;
}

/* `found` holds each vendor's, once it is known. NULL if there is none. */
static const Compiler *find_compiler(Arena *arena, const Options *options, const Input *input, const Compiler *found[2])
{
    const bool is_hip = input_is_hip(options, input);
    Compiler *compiler = ARENA_NEW(arena, Compiler);
    Toolchain toolchain;
    if (!found[is_hip] && input_find_toolchain(arena, options, input, &toolchain) &&
        compiler_find(arena, named_compiler(arena, options, input), &toolchain, is_hip, compiler))
        found[is_hip] = compiler;
    return found[is_hip];
}

static bool refuse_compiler(const Options *options, const Input *input)
{
    if (options->compiler)
        return diagnose_error("cannot run the compiler '%s'", options->compiler);
    return diagnose_error("only %s knows a kernel's registers: put it on PATH, or pass --compiler",
                          input_is_hip(options, input) ? "hipcc" : "nvcc");
}

/* ---- The workbench ---- */

static uint64_t hash_sources(Arena *arena, const LoadedUnit *unit)
{
    const Includes includes =
        includes_scan(arena, unit->input.path, unit->input.flags.arguments, unit->headers.toolkit);
    uint64_t hash = 0;
    /* The parser also knows the files that a macro names. */
    VEC_FOR (file, unit->parsed.unit->files)
        hash += file->editable ? hash_bytes(0, file->bytes, file->length) : 0;
    VEC_FOR (file, includes.files)
        hash = hash_bytes(hash_string(hash, file.real_path), file.bytes, file.length);
    return hash;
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

static void add_unit(Arena *arena, const LoadedUnit *unit, const Compiler *compiler, Workbench *bench)
{
    VEC_FOR (file, unit->parsed.unit->files)
        if (file->editable)
            version_add_file(arena, &bench->original,
                             (VersionFile){file->path, file->real_path, file->bytes, file->length});
    add_source(arena, unit, unit->input.path, &bench->original);
    VEC_PUSH(arena, bench->units,
             (BenchUnit){unit->parsed.unit, unit->input.path, &unit->input.flags, compiler, hash_sources(arena, unit)});
}

static bool shows_figures(const Options *options)
{
    return options->command == FOR_BENCH || (options->command != FOR_VERIFY && options->reports.count) ||
           options_report_to_stdout(options);
}

static Workbench new_workbench(const Options *options, const Project *project)
{
    return (Workbench){.rewrite = &project->rewrite,
                       .selected = &project->selected,
                       .original = {.name = "original"},
                       .shows_figures = shows_figures(options),
                       /* A build system has already given each core a unit. */
                       .jobs = options->command == FOR_CC ? 1 : options->jobs,
                       .run = {options->verify.arguments, options->rounds, options->verify.total_seconds}};
}

static void open_workbench(Arena *arena, const Options *options, Workbench *bench)
{
    bench->cache = options->no_cache ? NULL : cache_directory(arena, "figures");
    workbench_open(arena, bench);
}

/* ---- Deciding ---- */

static Rewritten rewrite_project(Arena *arena, const void *project)
{
    const Lifted *lifted = lift_unchecked(arena, project);
    return lifted ? (Rewritten){&lifted->edits, &lifted->report} : (Rewritten){0};
}

static bool choose_interactively(Arena *arena, const Options *options, Project *project, Lifted *lifted)
{
    if (!options->interactive)
        return true;
    interactive_choose(arena, project);
    return lift_project(arena, options, project, lifted);
}

static bool warn_of_broken_rewrites(Arena *arena, const Options *options, Decisions decisions)
{
    bool is_whole = true;
    VEC_FOR (decision, decisions) {
        const Span name = decision.function->name_span;
        if (decision.search->trials.items[0].finding.verdict != VERDICT_DOES_NOT_COMPILE)
            continue;
        diagnose(options->strict ? LEVEL_ERROR : LEVEL_WARNING, name, "the rewrite of '%s' does not compile, so %s",
                 span_text(arena, name), decision.best ? "another plan is taken" : "the original stays");
        is_whole = false;
    }
    return is_whole || !options->strict;
}

/* A failure is not kept, since it must be reported again, and its cause may pass. */
static bool can_be_kept(const Workbench *bench, Decisions decisions)
{
    VEC_FOR (decision, decisions)
        VEC_FOR (trial, decision.search->trials)
            if (trial.finding.verdict == VERDICT_DOES_NOT_COMPILE)
                return false;
    return !builds_first_failure(bench->originals);
}

/* `lifted` holds the default rewrite, and then the tuned one. The decisions are written to `cache_file`, if any. */
static bool decide(Arena *arena, const Options *options, Project *project, Workbench *bench, Effort effort,
                   const char *cache_file, Lifted *lifted)
{
    const Lifted usual = *lifted;
    const Tuner tuner = {.bench = bench, .effort = effort, .rewrite = rewrite_project, .project = project};
    Decisions decisions = {0};
    if (!tune(arena, &tuner, project->units, (Rewritten){&usual.edits, &usual.report}, &decisions) ||
        !warn_of_broken_rewrites(arena, options, decisions))
        return false;
    if (cache_file && can_be_kept(bench, decisions))
        decision_cache_write(arena, cache_file, decisions);
    if (!options->quiet && effort == EFFORT_THOROUGH && decisions.count)
        diagnose(LEVEL_REMARK, (Span){0}, "no time was measured: %s", bench->why_static);
    if (!options->quiet)
        decisions_explain(decisions, effort != EFFORT_DEFAULT);
    if (options->saves_tuning) {
        *lifted = (Lifted){.edits = decisions_save(arena, decisions)};
        return true;
    }
    if (!options->interactive && decisions_change_plans(decisions) && !lift_project(arena, options, project, lifted))
        return false;
    if (!choose_interactively(arena, options, project, lifted))
        return false;
    decisions_report(arena, decisions, &lifted->report);
    return true;
}

static bool is_tuning_off(const Options *options)
{
    const char *setting = getenv("COPYLIFT_NO_TUNE");
    return options->no_tune || (setting && *setting && !string_equal(setting, "0"));
}

/* nvcc's figures say little of what clang makes of the same CUDA, and a debug build's say nothing of a release. */
static bool can_be_measured(const Options *options, const LoadedUnit *unit)
{
    const Input *input = &unit->input;
    const bool is_hip = unit->parsed.unit->is_hip;
    return !compiler_is_debugging(&input->flags, is_hip) &&
           (is_hip || options->compiler || !input->compiler || input->flags.dialect == DIALECT_NVCC);
}

static void remark_on_failures(Arena *arena, const Workbench *bench)
{
    const BenchUnit *last = NULL;
    VEC_FOR (build, bench->originals) {
        if (!build.compiled.errors || build.unit == last)
            continue;
        last = build.unit;
        diagnose(LEVEL_REMARK, (Span){0}, "static rules chose the plans in %s, since %s does not compile it for %s: %s",
                 last->path, path_name(last->compiler->program), build.target->name,
                 compiler_first_error(arena, build.compiled.errors));
    }
}

/* Named by all that the decisions rest on. NULL if they are not to be kept. */
static const char *decisions_file(Arena *arena, const Options *options, const Project *project,
                                  const Compiler *found[2])
{
    if (is_tuning_off(options) || options->no_cache || options->interactive || shows_figures(options))
        return NULL;
    uint64_t hash = 0;
    VEC_FOR (unit, project->loaded) {
        const Compiler *compiler =
            can_be_measured(options, &unit) ? find_compiler(arena, options, &unit.input, found) : NULL;
        hash = hash_string(hash + hash_sources(arena, &unit), unit.input.path) + unit.input.settings->fingerprint;
        hash = compiler ? figure_cache_key(arena, compiler, &unit.input.flags, hash) : hash;
    }
    const char *directory = found[false] || found[true] ? cache_directory(arena, "figures") : NULL;
    return directory ? string_format(arena, "%s/%016" PRIx64 ".decisions.json", directory, hash) : NULL;
}

bool lift_tuned(Arena *arena, const Options *options, Project *project, Lifted *lifted)
{
    if (options->compiler && !program_find(arena, options->compiler))
        return refuse_compiler(options, NULL);
    const Compiler *found[2] = {0};
    const char *cache_file = decisions_file(arena, options, project, found);
    Decisions kept = {0};
    const bool is_kept =
        cache_file && decision_cache_apply(arena, cache_file, &project->rewrite, project->units, &kept);
    if (!options->quiet)
        decisions_explain(kept, false);
    if (!lift_project(arena, options, project, lifted))
        return false;
    decisions_report(arena, kept, &lifted->report);
    if (is_kept)
        return true;
    Workbench bench = new_workbench(options, project);
    for (size_t i = 0; i < project->loaded.count && !is_tuning_off(options); i++) {
        const LoadedUnit *unit = &project->loaded.items[i];
        if (unit_has_candidates(unit->parsed.unit, &lifted->report) && can_be_measured(options, unit) &&
            find_compiler(arena, options, &unit->input, found))
            add_unit(arena, unit, find_compiler(arena, options, &unit->input, found), &bench);
    }
    if (!bench.units.count)
        return choose_interactively(arena, options, project, lifted);
    open_workbench(arena, options, &bench);
    const bool is_decided = decide(arena, options, project, &bench, EFFORT_DEFAULT, cache_file, lifted);
    if (is_decided && !options->quiet)
        remark_on_failures(arena, &bench);
    workbench_close(&bench);
    return is_decided;
}

/* ---- Sessions ---- */

static bool find_tools(Arena *arena, Session *session, const Compiler *found[2], const char **gpu)
{
    Options *options = &session->options;
    Inputs inputs;
    if (!inputs_collect(arena, options, &inputs))
        return false;
    bool names_target = options->rewrite.targets.count;
    VEC_FOR (input, inputs.units) {
        names_target |= input.flags.architectures.count > 0;
        if (!find_compiler(arena, options, &input, found))
            return refuse_compiler(options, &input);
    }
    if (!options->is_static && !options->emit)
        *gpu = compiler_find_gpu(arena, found[input_is_hip(options, &inputs.units.items[0])]);
    if (*gpu && !names_target && target_find(*gpu))
        VEC_PUSH(arena, options->rewrite.targets, target_find(*gpu));
    return true;
}

static bool is_host_source(const Options *options, const char *path)
{
    static const char *const extensions[] = {".c", ".cc", ".cpp", ".cxx"};
    const bool names_language = strings_contain(options->compiler_flags, "-x");
    for (size_t i = 0; i < COUNT_OF(extensions) && options->command == FOR_BENCH && !names_language; i++)
        if (string_ends_with(path, extensions[i]) && file_exists(path))
            return !input_is_hip(options, &(Input){.path = path});
    return false;
}

static void gather_program(Arena *arena, Session *session, const Compiler *found[2], Strings host_sources)
{
    const Project *project = &session->project;
    Workbench *bench = &session->bench;
    bool has_main = host_sources.count || session->options.verify.launch, is_named = !project->inputs.build_dir;
    for (size_t i = 0; i < project->loaded.count; i++) {
        const LoadedUnit *unit = &project->loaded.items[i];
        add_unit(arena, unit, find_compiler(arena, &session->options, &unit->input, found), bench);
        has_main |= unit->parsed.unit->has_main;
        is_named &= unit->input.is_named;
    }
    VEC_FOR (path, host_sources)
        add_source(arena, &project->loaded.items[0], path, &bench->original);
    bench->is_program = has_main && is_named;
}

static bool add_driver(Arena *arena, const Options *options, Workbench *bench)
{
    KernelDriver driver;
    if (!kernel_driver_print(arena, &options->verify, options_launch_block(options), bench->units.items[0].unit->is_hip,
                             &driver))
        return false;
    bench->run.arguments = (Strings){0};
    bench->run.before_source = driver.before;
    bench->run.after_source = driver.after;
    return true;
}

bool session_open(Arena *arena, const Options *options, Session *session)
{
    *session = (Session){.options = *options};
    Strings host_sources = {0};
    session->options.operands = (Strings){0};
    VEC_FOR (path, options->operands) {
        Strings *list = is_host_source(options, path) ? &host_sources : &session->options.operands;
        VEC_PUSH(arena, *list, path);
    }
    if (host_sources.count && !session->options.operands.count)
        return diagnose_error("none of the files is CUDA or HIP; pass '-- -x cu' or '-- -x hip' if they are");
    const Compiler *found[2] = {0};
    const char *gpu = NULL;
    if (!find_tools(arena, session, found, &gpu) || !project_load(arena, &session->options, &session->project))
        return false;
    Workbench *bench = &session->bench;
    *bench = new_workbench(options, &session->project);
    gather_program(arena, session, found, host_sources);
    if (options->verify.launch && !add_driver(arena, options, bench))
        return false;
    bench->gpu = bench->is_program ? gpu : NULL;
    bench->why_static = options->is_static ? "--static was given"
                        : options->emit    ? "the bundle does the timing"
                        : gpu ? "timing needs the files of one program, with its main or --launch, to be named"
                              : "no GPU was found";
    VEC_FOR (source, bench->original.sources)
        if (found[false] && strpbrk(path_resolve(arena, source), "$`\"\\"))
            return diagnose_error("the path of '%s' has one of $ ` \" \\, and nvcc would give it to a shell", source);
    open_workbench(arena, options, bench);
    return workbench_require_original(arena, bench);
}

Version session_replace(Arena *arena, const Session *session, const char *name, const char *path)
{
    const Strings sources = session->bench.original.sources;
    Version version = {.name = name};
    for (size_t i = 0; i < sources.count; i++)
        add_source(arena, &session->project.loaded.items[0], i ? sources.items[i] : path, &version);
    return version;
}

bool session_lift(Arena *arena, Session *session, Lifted *lifted)
{
    const Options *options = &session->options;
    const bool is_asked = options->tune || options->saves_tuning;
    const Effort effort = !is_asked ? EFFORT_DEFAULT : session->bench.gpu ? EFFORT_TIMED : EFFORT_THOROUGH;
    return lift_project(arena, options, &session->project, lifted) &&
           ((!is_asked && is_tuning_off(options)) ||
            decide(arena, options, &session->project, &session->bench, effort, NULL, lifted));
}
