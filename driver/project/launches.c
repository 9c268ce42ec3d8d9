#include "driver/project/launches.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <ctype.h>
#include <string.h>

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(const char *bytes, size_t length, const char *name)
{
    const size_t size = strlen(name);
    for (const char *at = bytes; (at = memmem(at, length - (size_t)(at - bytes), name, size)); at++)
        if ((at == bytes || !is_name_character(at[-1])) && !is_name_character(at[size]))
            return true;
    return false;
}

static bool unit_defines(const Unit *unit, const Kernel *kernel)
{
    VEC_FOR (other, unit->kernels)
        if (span_same(other->function->name_span, kernel->function->name_span))
            return true;
    return false;
}

static bool unit_mentions(const Unit *unit, const char *name)
{
    VEC_FOR (file, unit->files)
        if (mentions(file->bytes, file->length, name))
            return true;
    return false;
}

static bool is_defined(Units units, const char *symbol)
{
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            if (string_equal(kernel->symbol, symbol))
                return true;
    return false;
}

/* The kernel's own file cannot name that unit's constants. */
static Launch seen_from_afar(Launch launch)
{
    launch.block_constants = launch.block_constants ? CONSTANT_UNNAMED : 0;
    launch.shared_constants = launch.shared_constants ? CONSTANT_UNNAMED : 0;
    launch.statement = (Span){0};
    launch.is_remote = true;
    return launch;
}

static void gather_from(Arena *arena, Units units, const Unit *other, Kernel *kernel)
{
    bool is_declared = false;
    VEC_FOR (declared, other->declared_kernels) {
        if (!string_equal(declared->name, kernel->function->name))
            continue;
        is_declared = true;
        kernel->has_unseen_launches |= declared->has_unseen_launches;
        if (string_equal(declared->symbol, kernel->symbol))
            VEC_FOR (launch, declared->launches)
                VEC_PUSH(arena, kernel->launches, seen_from_afar(launch));
        else if (declared->launches.count && !is_defined(units, declared->symbol))
            kernel->has_unseen_launches = true;
    }
    /* Hidden code may declare it, and so may host code, without __global__. */
    if (!is_declared && !unit_defines(other, kernel) && unit_mentions(other, kernel->function->name))
        kernel->has_unseen_launches = true;
}

static void note_host_source(Units units, const char *path)
{
    Arena scratch = {0};
    size_t length;
    const char *bytes = file_read(&scratch, path, &length);
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            if (!kernel->function->has_internal_linkage)
                kernel->has_unseen_launches |= !bytes || mentions(bytes, length, kernel->function->name);
    arena_release(&scratch);
}

static void share_with_architectures(Arena *arena, const Kernel *kernel)
{
    VEC_FOR (variant, kernel->by_architecture) {
        if (!variant)
            continue;
        variant->has_unseen_launches |= kernel->has_unseen_launches;
        VEC_FOR (launch, kernel->launches)
            if (launch.is_remote)
                VEC_PUSH(arena, variant->launches, launch);
    }
}

void launches_gather(Arena *arena, Units units, Strings host_sources)
{
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            if (!kernel->function->has_internal_linkage)
                VEC_FOR (other, units)
                    gather_from(arena, units, other, kernel);
    VEC_FOR (path, host_sources)
        note_host_source(units, path);
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            share_with_architectures(arena, kernel);
}

bool launches_have_main(Units units, Strings host_sources)
{
    bool found = false;
    VEC_FOR (unit, units)
        found |= unit->has_main;
    for (size_t i = 0; i < host_sources.count && !found; i++) {
        Arena scratch = {0};
        size_t length;
        const char *bytes = file_read(&scratch, host_sources.items[i], &length);
        found = bytes && (mentions(bytes, length, "int main") || mentions(bytes, length, "int\nmain"));
        arena_release(&scratch);
    }
    return found;
}
