#include "driver/cli/lift.h"

#include "core/support/text.h"
#include "core/support/workers.h"
#include "driver/recheck/recheck.h"
#include "driver/rewrite/promote.h"

typedef struct {
    RewriteOptions options;
    const Project *project;
} Attempt;

/* It runs in the passes' own process. */
static const Unit *parse_changed(Arena *arena, const void *context, size_t index, const Changes *changes)
{
    LoadedUnit unit = ((const Project *)context)->loaded.items[index];
    unit.request.earlier = NULL;
    unit.request.overlays = (Overlays){0};
    VEC_FOR (change, *changes)
        VEC_PUSH(arena, unit.request.overlays, (Overlay){change.file->path, change.bytes, change.length});
    const Task task = unit_task(&unit);
    return ((const ParseResult *)task.run(arena, task.input))->unit;
}

static void *rewrite_task(Arena *arena, const void *input)
{
    const Attempt *attempt = input;
    Lifted *lifted = ARENA_NEW(arena, Lifted);
    promote_and_rewrite(arena, &attempt->options, attempt->project->units, (Reparser){parse_changed, attempt->project},
                        &lifted->edits, &lifted->report);
    return lifted;
}

static Task run_passes(Arena *arena, const Project *project, unsigned dump)
{
    Attempt *attempt = ARENA_NEW(arena, Attempt);
    *attempt = (Attempt){project->rewrite, project};
    attempt->options.dump = dump;
    Task task = {.run = rewrite_task, .input = attempt};
    workers_run(arena, &task, 1, 1);
    return task;
}

static Task run_passes_on_one(Arena *arena, const Project *project, Span name)
{
    VEC(Kernel *) others = {0};
    VEC_FOR (unit, project->units)
        VEC_FOR (kernel, unit->kernels)
            if (!kernel->is_off && !span_same(kernel->function->name_span, name))
                VEC_PUSH(arena, others, kernel);
    VEC_FOR (kernel, others)
        kernel->is_off = true;
    const Task task = run_passes(arena, project, 0);
    VEC_FOR (kernel, others)
        kernel->is_off = false;
    return task;
}

const Lifted *lift_one_kernel(Arena *arena, const Project *project, Span name)
{
    return run_passes_on_one(arena, project, name).result;
}

const Lifted *lift_unchecked(Arena *arena, const Project *project)
{
    return run_passes(arena, project, 0).result;
}

void lift_turn_off(Arena *arena, Project *project, LeftOut left_out)
{
    VEC_PUSH(arena, project->left_out, left_out);
    VEC_FOR (unit, project->units)
        VEC_FOR (kernel, unit->kernels)
            kernel->is_off |= span_same(kernel->function->name_span, left_out.name);
}

KernelNames lift_list_kernels(Arena *arena, const Project *project)
{
    KernelNames names = {0};
    StringSet seen = {0};
    VEC_FOR (unit, project->units) {
        VEC_FOR (kernel, unit->kernels) {
            const Span name = kernel->function->name_span;
            if (!kernel->is_off &&
                string_set_add(arena, &seen, string_format(arena, "%u %s", name.begin, name.file->real_path)))
                VEC_PUSH(arena, names, name);
        }
    }
    return names;
}

/* What is wrong with a run of the passes; NULL if nothing is. */
static const char *find_fault(Arena *arena, const Options *options, const Project *project, const Task *task)
{
    Lifted *lifted = task->result;
    if (!lifted)
        return string_format(arena, "copylift crashed (%s)", task->failure);
    return recheck_rewrite(arena, options, project, &lifted->edits);
}

static void limit_kernel(Project *project, Span name, UserHints limit)
{
    VEC_FOR (unit, project->units)
        VEC_FOR (kernel, unit->kernels)
            if (span_same(kernel->function->name_span, name))
                kernel->hints = hints_within(limit, kernel->hints);
}

/* The element rung prints the least text, and a loop with one stage moves none. Returns false if no rewrite passes. */
static bool find_simpler_rewrite(Arena *arena, const Options *options, Project *project, Span name)
{
    static const UserHints limits[] = {{.rung = RUNG_ELEMENT, .layout = LAYOUT_KEEP}, {.stages = 1}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        limit_kernel(project, name, limits[i]);
        const Task task = run_passes_on_one(arena, project, name);
        if (!find_fault(arena, options, project, &task))
            return ((const Lifted *)task.result)->edits.count;
    }
    return false;
}

typedef VEC(LeftOut) Limited;

/* An error seldom points at the kernel that caused it, so each is tried alone. */
static Limited reject_faulty_kernels(Arena *arena, const Options *options, Project *project)
{
    Limited limited = {0};
    const KernelNames names = lift_list_kernels(arena, project);
    VEC_FOR (name, names) {
        const Task task = run_passes_on_one(arena, project, name);
        const char *fault = find_fault(arena, options, project, &task);
        if (!fault)
            continue;
        const bool is_limited = task.result && find_simpler_rewrite(arena, options, project, name);
        diagnose(LEVEL_WARNING, name, "'%s' %s: %s", span_text(arena, name),
                 is_limited ? "gets a simpler rewrite" : "is left alone", fault);
        if (is_limited)
            VEC_PUSH(arena, limited, (LeftOut){name, fault});
        else
            VEC_PUSH(arena, project->rewrite.rejected, name);
        if (!task.result)
            lift_turn_off(arena, project, (LeftOut){name, fault});
    }
    return limited;
}

/* The passes take those limits for the user's. */
static void explain_limits(Arena *arena, Limited limited, Report *report)
{
    VEC_FOR (left_out, limited)
        VEC_FOR (kernel, report->kernels)
            VEC_FOR (copy, kernel->copies)
                for (size_t i = 0; i < copy.reasons.count && span_same(kernel->span, left_out.name); i++)
                    if (copy.reasons.items[i].code == REASON_TURNED_OFF)
                        copy.reasons.items[i] = (Reason){
                            REASON_NOT_EDITABLE, .message = string_format(arena, "kept simple: %s", left_out.why)};
}

static void explain_left_out(Arena *arena, const Project *project, Report *report)
{
    VEC_FOR (left_out, project->left_out) {
        VEC_FOR (kernel, report->kernels) {
            if (!span_same(kernel->span, left_out.name))
                continue;
            kernel->reasons.count = kernel->copies.count = 0;
            VEC_PUSH(
                arena, kernel->reasons,
                (Reason){.code = REASON_TURNED_OFF, .message = string_format(arena, "left alone: %s", left_out.why)});
        }
    }
}

bool lift_project(Arena *arena, const Options *options, Project *project, Lifted *lifted)
{
    Task task = run_passes(arena, project, project->rewrite.dump);
    const char *fault = find_fault(arena, options, project, &task);
    Limited limited = {0};
    if (fault && !options->strict) {
        limited = reject_faulty_kernels(arena, options, project);
        task = run_passes(arena, project, 0);
        fault = find_fault(arena, options, project, &task);
    }
    if (fault || !task.result)
        return diagnose_error("%s; %s", fault,
                              options->strict ? "without --strict, that kernel is left alone"
                                              : "this is a bug in copylift");
    *lifted = *(const Lifted *)task.result;
    explain_limits(arena, limited, &lifted->report);
    explain_left_out(arena, project, &lifted->report);
    project_trim_report(project, &lifted->report);
    return true;
}
