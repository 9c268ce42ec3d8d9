#include "verifier/compare/fault_text.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <string.h>

const char *short_path(Arena *arena, const char *path)
{
    const char *within = path ? path_within(path_resolve(arena, "."), path) : "an unknown file";
    return within ? within : path;
}

/* A replaced file is shown with its new text, and marked, since its lines are not those on disk. */
static const SourceFile *load_file(Arena *arena, const ProgramSource *program, const char *path)
{
    VEC_FOR (replacement, program->replacements)
        if (string_equal(replacement.path, path))
            return source_file_new(arena, string_format(arena, "%s (rewritten)", short_path(arena, path)),
                                   replacement.bytes, replacement.length);
    size_t length;
    const char *bytes = file_read(arena, path, &length);
    return bytes ? source_file_new(arena, short_path(arena, path), bytes, length) : NULL;
}

static void print_at(Arena *arena, const ProgramSource *program, Level level, const json_t *place, const char *message)
{
    const char *path = event_text(place, "path");
    const long long line = event_number(place, "line");
    const SourceFile *file = path ? load_file(arena, program, path) : NULL;
    if (!file || line < 1 || (size_t)line > file->line_starts.count) {
        diagnose(level, (Span){0}, "%s:%lld: %s", short_path(arena, path), line, message);
        return;
    }
    unsigned begin = file->line_starts.items[line - 1];
    begin += (unsigned)strspn(file->bytes + begin, " \t");
    const Span span = {file, begin, begin + 1, true};
    diagnose(level, span, "%s", message);
    diagnose_show_line(span);
}

void fault_text_print(const VerifyRequest *request, Level level, SideName side, const char *launch_title,
                      const json_t *fault)
{
    Arena arena = {0};
    const ProgramSource *program = side == SIDE_ORIGINAL ? &request->original : &request->rewritten;
    const json_t *accesses = json_object_get(fault, "accesses");
    for (size_t i = 0; i < json_array_size(accesses); i++) {
        const json_t *access = json_array_get(accesses, i), *caller = json_object_get(access, "caller");
        const char *message =
            string_format(&arena, "thread %s %s", event_triple(&arena, access, "thread"), event_text(access, "action"));
        if (i == 0)
            message = string_format(&arena, "in the %s, %s [%s]", side_label(side), message, event_text(fault, "code"));
        print_at(&arena, program, i == 0 ? level : LEVEL_NOTE, access, message);
        if (caller)
            print_at(&arena, program, LEVEL_NOTE, caller, "called from here");
    }
    diagnose(LEVEL_NOTE, (Span){0}, "in block %s of %s", event_triple(&arena, fault, "block"), launch_title);
    arena_release(&arena);
}
