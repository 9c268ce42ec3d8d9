#include "tuner/occupancy.h"

#include "core/support/text.h"
#include "transforms/cost/resources.h"

#include <string.h>

enum { USUAL_THREADS = 256 };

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

const Kernel *occupancy_kernel_of(const Workbench *bench, const Unit *unit, const Entry *original)
{
    const Kernel *best = NULL;
    int best_rank = 0;
    VEC_FOR (kernel, unit->kernels) {
        const Function *function = kernel->function;
        if (!string_equal(function->name, original->plain) || !kernel_is_selected(bench->rewrite, kernel) ||
            !string_set_has(bench->selected, function->name_span.file->real_path))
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

Entries occupancy_originals(Arena *arena, const Workbench *bench, Builds version, size_t index)
{
    const Build *build = &bench->originals.items[index];
    Entries entries = build->compiled.entries;
    VEC_FOR (entry, version.items[index].compiled.entries)
        if (!build->is_compiled && occupancy_kernel_of(bench, build->unit->unit, &entry))
            VEC_PUSH(arena, entries, entry);
    return entries;
}

KernelReport *report_of_kernel(const Report *report, const Kernel *kernel)
{
    for (size_t i = 0; report && i < report->kernels.count; i++) {
        KernelReport *entry = report->kernels.items[i];
        if (span_same(entry->span, kernel->function->name_span) && string_equal(entry->name, kernel->name))
            return entry;
    }
    return NULL;
}

static long dynamic_bytes_of(const Kernel *kernel, const Report *report)
{
    const KernelReport *entry = report_of_kernel(report, kernel);
    long bytes = 0;
    VEC_FOR (launch, kernel->launches)
        bytes = launch.shared_bytes > bytes ? launch.shared_bytes : bytes;
    return entry ? bytes * (1 + entry->extra_dynamic_stages) + entry->extra_dynamic_bytes : bytes;
}

Occupancy occupancy_of(Arena *arena, const Workbench *bench, Builds version, size_t index, const Entry *original,
                       const Report *report)
{
    const Build *build = &version.items[index];
    const Kernel *kernel = occupancy_kernel_of(bench, build->unit->unit, original);
    const RewriteOptions options = options_of_unit(bench->rewrite, build->unit->unit);
    const int64_t *given = options.block;
    Occupancy occupancy = {.entry = entry_counterpart(build->compiled.entries,
                                                      occupancy_originals(arena, bench, version, index), original,
                                                      build->target)};
    int largest = (int)(given[0] * given[1] * given[2]);
    VEC_FOR (launch, kernel->launches) {
        const int threads = (int)(launch.block[0] * launch.block[1] * launch.block[2]);
        occupancy.threads = occupancy.threads ? occupancy.threads : threads;
        largest = threads > largest ? threads : largest;
    }
    if (!occupancy.threads)
        occupancy.threads = largest ? largest : (int)kernel->max_threads;
    if ((occupancy.guesses_threads = !occupancy.threads))
        occupancy.threads = USUAL_THREADS;
    if (!occupancy.entry)
        return occupancy;
    const long dynamic = dynamic_bytes_of(kernel, report);
    occupancy.lacks_dynamic_bytes = kernel_uses_dynamic_shared(kernel) && !dynamic_bytes_of(kernel, NULL);
    occupancy.blocks = entry_resident_blocks(occupancy.entry, build->target, occupancy.threads, dynamic);
    occupancy.blocks_but_for_registers =
        target_resident_blocks(build->target, occupancy.threads, occupancy.entry->shared_bytes + dynamic);
    occupancy.can_launch =
        occupancy.blocks && (!largest || entry_resident_blocks(occupancy.entry, build->target, largest, 0));
    return occupancy;
}

MachineFigures occupancy_figures(Occupancy occupancy)
{
    const Entry *entry = occupancy.entry;
    return !entry ? (MachineFigures){0}
                  : (MachineFigures){.is_known = true,
                                     .has_loop = entry->loop.barriers > 0,
                                     .waits_on_global = entry->loop.waits_on_global,
                                     .resident_blocks = occupancy.blocks,
                                     .spill_bytes = entry->spill_bytes,
                                     .registers = entry->registers};
}
