#include "driver/project/launches.h"

#include "core/support/text.h"

/* The kernel's own file cannot name that unit's constants. */
static Launch seen_from_afar(Launch launch)
{
    launch.block_constants = 0;
    launch.shared_constants &= CONSTANT_UNNAMED;
    launch.statement = (Span){0};
    launch.is_remote = true;
    return launch;
}

static void add_uses(Arena *arena, Kernel *kernel, const Kernel *declared)
{
    kernel->is_observed |= declared->is_observed;
    kernel->opts_into_shared |= declared->opts_into_shared;
    VEC_FOR (launch, declared->launches)
        VEC_PUSH(arena, kernel->launches, seen_from_afar(launch));
    VEC_FOR (variant, kernel->by_architecture)
        if (variant)
            add_uses(arena, variant, declared);
}

void launches_gather(Arena *arena, Units units)
{
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            VEC_FOR (other, units)
                VEC_FOR (declared, other->declared_kernels)
                    if (!kernel->function->has_internal_linkage && string_equal(declared->symbol, kernel->symbol))
                        add_uses(arena, kernel, declared);
}
