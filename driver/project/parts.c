#include "driver/project/parts.h"

#include "core/support/table.h"

/* A helper that only does arithmetic on values is called as it is, so a header of those ties no units together. */
static bool may_be_edited(const Kernel *kernel, const Stmt *call)
{
    STMT_WALK (stmt, kernel, call)
        if (stmt->address || (stmt->variable && stmt->variable->type->holds_pointer) ||
            (stmt->kind == STMT_BARRIER && stmt->sync.scope != BARRIER_EXCHANGE))
            return true;
    return false;
}

static void add_file(Arena *arena, StringSet *paths, Span span)
{
    if (span.file)
        string_set_add(arena, paths, span.file->real_path);
}

static void add_edited_files(Arena *arena, const Kernel *kernel, StringSet *paths)
{
    add_file(arena, paths, kernel->function->span);
    VEC_FOR (launch, kernel->launches) {
        if (launch.is_remote)
            continue;
        add_file(arena, paths, launch.span);
        add_file(arena, paths, launch.prototype);
    }
    bool has_shared = false;
    VEC_FOR (variable, kernel->variables) {
        has_shared |= variable_is_shared(variable);
        if (variable_is_shared(variable))
            add_file(arena, paths, variable->name_span);
    }
    VEC_FOR (stmt, kernel->statements)
        if (has_shared && stmt->kind == STMT_CALL && may_be_edited(kernel, stmt))
            add_file(arena, paths, stmt->callee.function->span);
    VEC_FOR (variant, kernel->by_architecture)
        if (variant)
            add_edited_files(arena, variant, paths);
}

/* A union-find forest whose root is a part's first unit. */
static size_t first_of_part(const size_t *earlier, size_t unit)
{
    while (earlier[unit] != unit)
        unit = earlier[unit];
    return unit;
}

static const size_t *tie_units(Arena *arena, Units units)
{
    StringSet edited = {0};
    VEC_FOR (unit, units)
        VEC_FOR (kernel, unit->kernels)
            add_edited_files(arena, kernel, &edited);
    size_t *earlier = ARENA_ARRAY(arena, size_t, units.count);
    Table readers = {0}; /* a path to the entry in `earlier` of the first unit that reads it */
    for (size_t i = 0; i < units.count; i++) {
        earlier[i] = i;
        VEC_FOR (file, units.items[i]->files) {
            if (!string_set_has(&edited, file->real_path))
                continue;
            size_t **reader = (size_t **)table_name_slot(arena, &readers, file->real_path);
            *reader = *reader ? *reader : &earlier[i];
            const size_t theirs = first_of_part(earlier, (size_t)(*reader - earlier)), own = first_of_part(earlier, i);
            earlier[own > theirs ? own : theirs] = own > theirs ? theirs : own;
        }
    }
    return earlier;
}

Projects project_split(Arena *arena, const Project *project)
{
    const size_t *earlier = tie_units(arena, project->units);
    size_t *part_of = ARENA_ARRAY(arena, size_t, project->units.count);
    Project empty = *project;
    empty.loaded.items = NULL;
    empty.loaded.count = empty.loaded.capacity = 0;
    empty.units = (Units){0};
    Projects parts = {.items = ARENA_ARRAY(arena, Project, project->units.count), .capacity = project->units.count};
    for (size_t i = 0; i < project->units.count; i++) {
        const size_t first = first_of_part(earlier, i);
        part_of[i] = first == i ? parts.count : part_of[first];
        if (first == i)
            parts.items[parts.count++] = empty;
        VEC_PUSH(arena, parts.items[part_of[i]].loaded, project->loaded.items[i]);
        VEC_PUSH(arena, parts.items[part_of[i]].units, project->units.items[i]);
    }
    return parts;
}
