#include "verifier/launches/made_launch.h"

#include "core/support/string_set.h"
#include "verifier/runtime/runtime.h"

#include <string.h>

GridLaunch made_launch_configure(const MadeLaunch *launch, const PlacedArguments *placed)
{
    DeviceKernel *kernel = launch->kernel;
    const int64_t room = runtime_device.most_shared_bytes - (int64_t)kernel->static_shared_bytes;
    const int64_t bytes = launch->shared_bytes < 0 ? room : launch->shared_bytes;
    kernel->dynamic_shared_allowance = bytes > runtime_device.default_shared_bytes && bytes <= room ? bytes : -1;
    return (GridLaunch){kernel, launch->grid, launch->block, (uint64_t)(bytes > 0 ? bytes : 0), placed->values};
}

void made_launch_run(const MadeLaunch *launch, uint64_t seed, bool (*launcher)(const GridLaunch *launch))
{
    Arena arena = {0};
    const PlacedArguments placed = arguments_place(&arena, launch->kernel->interface, launch->arguments, seed);
    for (size_t i = 0; i < placed.interface->parameters.count; i++)
        if (placed.buffers[i])
            arguments_fill(&placed, i, 0, launch->arguments[i].offset + launch->arguments[i].count);
    const GridLaunch configured = made_launch_configure(launch, &placed);
    if (!launcher || !launcher(&configured))
        runtime_context->launch(&configured, runtime_find_rejection(&arena, &configured));
    arguments_free(&placed);
    arena_release(&arena);
}

void made_launch_fill_constants(const DeviceUnit *unit, uint64_t seed)
{
    VEC_FOR (variable, unit->variables) {
        const size_t bytes = variable.unset_floats.bits / 8;
        const uint64_t key = hash_string(seed, variable.symbol);
        for (uint64_t at = 0; bytes && at + bytes <= variable.object->size; at += bytes) {
            const uint64_t bits = number_pack(2 * seeded_fraction(key + at) - 1, variable.unset_floats);
            memcpy(address_to_pointer(variable.object->base + at), &bits, bytes);
        }
    }
}
