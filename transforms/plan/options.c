#include "transforms/plan/options.h"

#include <fnmatch.h>

RewriteOptions options_of_unit(const RewriteOptions *options, const Unit *unit)
{
    RewriteOptions merged = *options;
    VEC_FOR (entry, options->by_unit) {
        const RewriteOptions *own = entry.options;
        if (entry.unit->main_file != unit->main_file)
            continue;
        merged.targets = own->targets.count ? own->targets : merged.targets;
        merged.kernel_globs = merged.kernel_globs.count ? merged.kernel_globs : own->kernel_globs;
        merged.hints.stages = merged.hints.stages ? merged.hints.stages : own->hints.stages;
        merged.hints.layout = merged.hints.layout ? merged.hints.layout : own->hints.layout;
        for (size_t i = 0; i < COUNT_OF(merged.block); i++)
            merged.block[i] = merged.block[i] ? merged.block[i] : own->block[i];
        merged.all |= own->all;
        merged.promotes |= own->promotes;
        merged.data_tiling |= own->data_tiling;
        merged.assume_no_alias |= own->assume_no_alias;
        merged.assume_in_bounds |= own->assume_in_bounds;
        merged.queries_allocations |= own->queries_allocations;
    }
    return merged;
}

Targets targets_for(Arena *arena, const RewriteOptions *options, bool is_hip)
{
    const GpuVendor vendor = is_hip ? VENDOR_AMD : VENDOR_NVIDIA;
    Targets targets = {0};
    VEC_FOR (target, options->targets)
        if (target->vendor == vendor)
            VEC_PUSH(arena, targets, target);
    if (!targets.count)
        VEC_PUSH(arena, targets, target_default(vendor));
    return targets;
}

const Target *targets_first(Targets targets)
{
    VEC_FOR (target, targets)
        if (target_has_async_copy(target))
            return target;
    return targets.items[0];
}

bool targets_have(const RewriteOptions *options, Capability capability)
{
    VEC_FOR (target, options->targets)
        if (target_has(target, capability))
            return true;
    return false;
}

bool targets_all_have(const RewriteOptions *options, Capability capability)
{
    VEC_FOR (target, options->targets)
        if (!target_has(target, capability))
            return false;
    return true;
}

bool kernel_is_selected(const RewriteOptions *options, const Kernel *kernel)
{
    VEC_FOR (glob, options->kernel_globs)
        if (!fnmatch(glob, kernel->function->name, 0) || !fnmatch(glob, kernel->name, 0))
            return true;
    return !options->kernel_globs.count;
}
