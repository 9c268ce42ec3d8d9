#include "cli/launches.h"

#include "support/files.h"
#include "support/text.h"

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

static bool is_named_without_definition(const Unit *unit, const Kernel *kernel)
{
    if (unit_defines(unit, kernel))
        return false;
    VEC_FOR (file, unit->files)
        if (mentions(file->bytes, file->length, kernel->function->name))
            return true;
    return false;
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

void launches_gather(Arena *arena, Units units, Strings host_sources)
{
    (void)arena;
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            if (!kernel->function->has_internal_linkage)
                VEC_FOR (other, units)
                    kernel->has_unseen_launches |= is_named_without_definition(other, kernel);
    VEC_FOR (path, host_sources)
        note_host_source(units, path);
}
