/* copylift check: load, check, deliver. */
#include "checker/check.h"
#include "core/support/workers.h"
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/recheck/recheck.h"
#include "driver/report/remarks.h"

typedef struct {
    CheckOptions options;
    Units units;
} Request;

static void *check_task(Arena *arena, const void *input)
{
    const Request *request = input;
    CheckResult *result = ARENA_NEW(arena, CheckResult);
    check_units(arena, &request->options, request->units, result);
    return result;
}

static Task run_check(Arena *arena, const Request *request)
{
    Task task = {.run = check_task, .input = request};
    workers_run(arena, &task, 1, 1);
    return task;
}

/* A kernel on which the analysis crashes is listed as not checked, and the rest go on. */
static void set_aside_crashing_kernels(Arena *arena, const Request *request)
{
    VEC_FOR (unit, request->units) {
        VEC_FOR (kernel, unit->kernels) {
            Unit alone = *unit;
            const Unit *pointer = &alone;
            alone.kernels.items = &kernel;
            alone.kernels.count = 1;
            const Task task = run_check(arena, &(Request){request->options, {&pointer, 1, 1}});
            if (task.result)
                continue;
            kernel->body = kernel->body_as_built = NULL;
            kernel->problem = KERNEL_UNSUPPORTED;
            kernel->problem_text = string_format(arena, "copylift crashed (%s)", task.failure);
        }
    }
}

int command_check(Arena *arena, const Options *options)
{
    const bool edits = options->fix || options->remove_redundant;
    if (!edits &&
        (options->output || options->in_place || options->out_dir || options->diff || options->export_fixes)) {
        diagnose_error("check changes nothing without --fix or --remove-redundant");
        return EXIT_BAD_INPUT;
    }
    Project project;
    if (!project_load(arena, options, &project))
        return EXIT_BAD_INPUT;
    const Request request = {{&project.rewrite, options->fix, options->remove_redundant}, project.units};
    Task task = run_check(arena, &request);
    if (!task.result) {
        set_aside_crashing_kernels(arena, &request);
        task = run_check(arena, &request);
    }
    CheckResult *result = task.result;
    const char *fault = result ? recheck_for_errors(arena, options, &project, &result->edits) : task.failure;
    if (fault || !result) {
        diagnose_error("%s; this is a bug in copylift", fault);
        return EXIT_BAD_INPUT;
    }
    project_trim_report(&project, &result->report);
    remarks_print(arena, &result->report, options->quiet);
    const int status = deliver(arena, options, &project, &result->edits, &result->report);
    const bool has_findings = result->definite || (options->strict && (result->possible || result->unanalysed));
    return status == EXIT_DONE && has_findings ? EXIT_FINDINGS : status;
}
