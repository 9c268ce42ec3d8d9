#include "driver/report/figures.h"

#include "core/support/text.h"

static const Kernel *find_kernel(const Project *project, const KernelReport *report)
{
    VEC_FOR (unit, project->units)
        VEC_FOR (kernel, unit->kernels)
            if (span_same(kernel->function->name_span, report->span) && string_equal(kernel->name, report->name))
                return kernel;
    return NULL;
}

static int block_threads(const Project *project, const Kernel *kernel)
{
    VEC_FOR (launch, kernel->launches)
        if (launch.block[0] && launch.block[1] && launch.block[2])
            return (int)(launch.block[0] * launch.block[1] * launch.block[2]);
    const int64_t *given = project->rewrite.block;
    return (int)(given[0] ? given[0] * given[1] * given[2] : kernel->max_threads);
}

static int stages_of(const KernelReport *report, const char *tile)
{
    int stages = 1;
    VEC_FOR (copy, report->copies)
        if (rung_is_async(copy.rung) && copy.stages > stages && copy.tile && string_equal(copy.tile, tile))
            stages = copy.stages;
    return stages;
}

/* True the first time: a helper's text is inlined once for each call. */
static bool is_new_place(Arena *arena, StringSet *seen, Span span)
{
    return string_set_add(arena, seen,
                          string_format(arena, "%u %s", span.begin, span.file ? span.file->real_path : ""));
}

static void measure_shared(Arena *arena, const Kernel *kernel, KernelReport *report)
{
    KernelFigures *figures = &report->figures;
    StringSet seen = {0};
    VEC_FOR (variable, kernel->variables) {
        if (!variable_is_shared(variable) || !variable->name || !is_new_place(arena, &seen, variable->name_span))
            continue;
        figures->has_dynamic_shared |= variable->storage == STORAGE_DYNAMIC_SHARED;
        if (variable->storage == STORAGE_SHARED) {
            figures->shared_before += variable->type->size;
            long size = variable->type->size;
            VEC_FOR (layout, report->layouts)
                size += span_same(layout.span, variable->name_span) ? layout.added_bytes : 0;
            figures->shared_after += size * stages_of(report, variable->name);
        }
    }
    VEC_FOR (read, report->promotions)
        figures->shared_after += read.bytes * stages_of(report, read.tile);
}

static int count_barriers(Arena *arena, const Kernel *kernel)
{
    StringSet seen = {0};
    int count = 0;
    VEC_FOR (stmt, kernel->statements)
        count +=
            stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK && is_new_place(arena, &seen, stmt->span);
    return count;
}

void figures_add(Arena *arena, const Project *project, Report *report)
{
    VEC_FOR (entry, report->kernels) {
        const Kernel *kernel = find_kernel(project, entry);
        if (!kernel)
            continue;
        entry->figures = (KernelFigures){.definition = kernel->function->span,
                                         .is_measured = kernel->body != NULL,
                                         .threads = block_threads(project, kernel),
                                         .barriers_before = count_barriers(arena, kernel)};
        measure_shared(arena, kernel, entry);
    }
}
