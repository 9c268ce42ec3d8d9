#include "driver/project/instances.h"

#include "core/support/text.h"

#include <string.h>

static const char *place_of(Arena *arena, const Kernel *kernel)
{
    const Span name = kernel->function->name_span;
    return string_format(arena, "%u %s", name.begin, name.file->real_path);
}

/* `name` may have any of the kernel's namespaces. */
static bool is_template_named(Arena *arena, const Kernel *kernel, const char *name)
{
    const char *whole = string_format(arena, "%s%s", kernel->scope, kernel->function->name);
    return kernel->function->template_parameter_names.count &&
           (string_equal(whole, name) || string_ends_with(whole, string_format(arena, "::%s", name)));
}

static bool add_named(Arena *arena, Project *project, const char *wanted, StringSet *instantiated)
{
    const char *arguments = strchr(wanted, '<');
    if (!arguments || !string_ends_with(wanted, ">") || strpbrk(wanted, "\r\n;{}"))
        return diagnose_error("--instantiate takes NAME<ARGUMENTS>, not '%s'", wanted);
    const char *name = string_slice(arena, wanted, strcspn(wanted, " <"));
    for (size_t i = 0; i < project->loaded.count; i++) {
        LoadedUnit *unit = &project->loaded.items[i];
        VEC_FOR (kernel, unit->parsed.unit->kernels) {
            if (!is_template_named(arena, kernel, name))
                continue;
            const char *text = string_format(arena, "%s%s%s", kernel->scope, kernel->function->name, arguments);
            VEC_PUSH(arena, unit->request.instances, (Instantiation){.text = text});
            string_set_add(arena, instantiated, place_of(arena, kernel));
            return true;
        }
    }
    return diagnose_error("--instantiate '%s': there is no kernel template '%s'", wanted, name);
}

/* Each template is probed in the first unit that holds it. */
static void add_probes(Arena *arena, Project *project, StringSet *instantiated)
{
    VEC_FOR (unit, project->loaded)
        VEC_FOR (kernel, unit.parsed.unit->kernels)
            if (kernel->problem != KERNEL_NOT_INSTANTIATED)
                string_set_add(arena, instantiated, place_of(arena, kernel));
    for (size_t i = 0; i < project->loaded.count; i++) {
        LoadedUnit *unit = &project->loaded.items[i];
        VEC_FOR (kernel, unit->parsed.unit->kernels)
            if (!kernel->is_off && kernel_is_selected(&project->rewrite, kernel) &&
                string_set_add(arena, instantiated, place_of(arena, kernel)))
                VEC_FOR (probe, kernel->probes)
                    VEC_PUSH(arena, unit->request.instances, (Instantiation){probe, .is_probe = true});
    }
}

static bool is_known(const Unit *unit, const Kernel *kernel)
{
    VEC_FOR (known, unit->kernels)
        if (string_equal(known->symbol, kernel->symbol))
            return true;
    return false;
}

/* The new kernels follow their template's others, or take the place of the bare template. */
static void graft(Arena *arena, Unit *unit, const Unit *added)
{
    const Unit before = *unit;
    unit->kernels.items = NULL;
    unit->kernels.count = unit->kernels.capacity = 0;
    for (size_t i = 0; i < before.kernels.count; i++) {
        Kernel *old = before.kernels.items[i];
        const Span name = old->function->name_span;
        const bool is_last =
            i + 1 == before.kernels.count || !span_same(before.kernels.items[i + 1]->function->name_span, name);
        bool keeps_old = true;
        VEC_PUSH(arena, unit->kernels, old);
        VEC_FOR (kernel, added->kernels) {
            if (!is_last || !span_same(kernel->function->name_span, name) || is_known(&before, kernel))
                continue;
            unit->kernels.count -= keeps_old && old->problem == KERNEL_NOT_INSTANTIATED;
            keeps_old = false;
            VEC_PUSH(arena, unit->kernels, kernel);
        }
    }
}

static bool accept(Arena *arena, LoadedUnit *unit, const Task *task)
{
    Unit *earlier = unit->parsed.unit;
    if (unit_accept(unit, task)) {
        graft(arena, earlier, unit->parsed.unit);
        unit->parsed.unit = earlier;
    } else if (unit->request.instances.items[0].is_probe) {
        unit->request.instances.count = 0;
    } else {
        unit_explain_failure(LEVEL_ERROR, unit, task);
        return false;
    }
    VEC_FOR (error, unit->parsed.errors)
        if (error.instance)
            return diagnose_error("cannot instantiate '%s': %s",
                                  unit->parsed.instances.items[error.instance - 1].text + strlen("::"), error.message);
    return true;
}

bool instances_add(Arena *arena, const Options *options, Project *project)
{
    StringSet instantiated = {0};
    VEC_FOR (wanted, options->instantiations)
        if (!add_named(arena, project, wanted, &instantiated))
            return false;
    /* A build compiles no template that it does not instantiate, and a guess is no ground for a finding. */
    if (options->command & (FOR_REWRITE | FOR_VERIFY))
        add_probes(arena, project, &instantiated);
    VEC(Task) tasks = {0};
    for (size_t i = 0; i < project->loaded.count; i++) {
        LoadedUnit *unit = &project->loaded.items[i];
        unit->request.earlier = unit->request.instances.count ? unit->parsed.unit : NULL;
        if (unit->request.earlier)
            VEC_PUSH(arena, tasks, unit_task(unit));
    }
    workers_run(arena, tasks.items, tasks.count, options->jobs);
    VEC_FOR (task, tasks)
        if (!accept(arena, (LoadedUnit *)task.input, &task))
            return false;
    return true;
}
