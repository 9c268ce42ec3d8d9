#include "rewriter/source/guards.h"

#include "core/support/string_set.h"
#include "core/support/text.h"

#include <string.h>

static Edit guard_edit(Arena *arena, Guard guard)
{
    const SourceFile *file = guard.file;
    const bool ends_line = file->length && strchr("\r\n", file->bytes[file->length - 1]);
    const char *text = string_format(
        arena, "%s\n#if %s\n#error \"copylift rewrote this file for other values of these macros\"\n#endif\n",
        ends_line ? "" : "\n", guard.condition);
    return (Edit){{file, (unsigned)file->length, (unsigned)file->length, true}, text};
}

void add_guards(Arena *arena, Units units, Edits *edits)
{
    StringSet edited = {0}, written = {0};
    VEC_FOR (edit, *edits)
        string_set_add(arena, &edited, edit.span.file->real_path);
    VEC_FOR (unit, units)
        VEC_FOR (guard, unit->guards)
            if (string_set_has(&edited, guard.file->real_path) &&
                string_set_add(arena, &written, string_format(arena, "%s %s", guard.condition, guard.file->real_path)))
                VEC_PUSH(arena, *edits, guard_edit(arena, guard));
}
