#include "driver/project/line_directives.h"

#include "core/support/logical_lines.h"
#include "core/support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Where a byte of the new text came from. */
typedef struct {
    unsigned offset;
    bool is_original;
} Origin;

static const Origin *trace_origins(Arena *arena, const Change *change)
{
    Origin *origins = ARENA_ARRAY(arena, Origin, change->length + 1), *next = origins;
    unsigned at = 0;
    VEC_FOR (edit, change->edits) {
        while (at < edit.span.begin)
            *next++ = (Origin){at++, true};
        for (size_t i = strlen(edit.text); i > 0; i--)
            *next++ = (Origin){at, false};
        at = edit.span.end;
    }
    while (at < change->file->length)
        *next++ = (Origin){at++, true};
    return origins;
}

static unsigned original_line(const Change *change, const Origin *origins, size_t begin)
{
    for (size_t at = begin; at < change->length && change->bytes[at] != '\n'; at++)
        if (origins[at].is_original && !isspace((unsigned char)change->bytes[at]))
            return source_line(change->file, origins[at].offset);
    return source_line(change->file, origins[begin].offset);
}

/* Marks in an arm that the compiler skips are lost, so the count is unknown after one. */
static bool ends_conditional_arm(const char *line)
{
    line += strspn(line, " \t");
    if (*line != '#')
        return false;
    line += 1 + strspn(line + 1, " \t");
    return string_starts_with(line, "el") || string_starts_with(line, "endif");
}

/* The number that a `#line N` or `# N "file"` gives the next line; 0 for any other line. */
static unsigned number_set_by(const char *line)
{
    line = logical_line_skip_space(line);
    if (*line != '#')
        return 0;
    line = logical_line_skip_space(line + 1);
    line = string_starts_with(line, "line") ? logical_line_skip_space(line + strlen("line")) : line;
    return isdigit((unsigned char)*line) ? (unsigned)strtoul(line, NULL, 10) : 0;
}

static unsigned mark_length(const Change *change)
{
    return string_starts_with(change->bytes, "\xef\xbb\xbf") ? 3 : 0;
}

static bool holds_any(const Change *change, const Origin *origins, size_t begin, size_t end, Spans places)
{
    VEC_FOR (place, places)
        for (size_t at = begin; at < end && source_file_same(place.file, change->file); at++)
            if (origins[at].is_original && origins[at].offset == place.begin)
                return true;
    return false;
}

void line_directives_find(Arena *arena, const Change *change, const Spans *only, Edits *insertions)
{
    const char *at = change->bytes + mark_length(change), *end = change->bytes + change->length;
    const Origin *origins = trace_origins(arena, change);
    unsigned shift = 0; /* what the file's own directives add to a line's number */
    bool has_marks = false;
    for (unsigned counted = 1; at < end;) {
        const unsigned offset = (unsigned)(at - change->bytes), wanted = shift + original_line(change, origins, offset);
        const char *line = at, *line_end = logical_line_end(at, end);
        const bool is_marked = wanted != counted &&
                               (!only || holds_any(change, origins, offset, (size_t)(line_end - change->bytes), *only));
        if (is_marked) {
            VEC_PUSH(arena, *insertions,
                     (Edit){{change->file, offset, offset, true}, string_format(arena, "#line %u\n", wanted)});
            has_marks = true;
        }
        unsigned lines = 0;
        for (; at < line_end; at++)
            lines += *at == '\n';
        counted = is_marked ? wanted + lines : counted ? counted + lines : 0;
        const unsigned set = number_set_by(line);
        if (set) {
            shift += set - (wanted + lines);
            counted = set;
        }
        if (has_marks && ends_conditional_arm(line))
            counted = 0;
    }
}

const char *line_directives_add(Arena *arena, const Change *change, size_t *length)
{
    Edits insertions = {0};
    line_directives_find(arena, change, NULL, &insertions);
    Text text = {.arena = arena};
    unsigned at = mark_length(change);
    VEC_FOR (insertion, insertions) {
        text_add_bytes(&text, change->bytes + at, insertion.span.begin - at);
        text_add(&text, insertion.text);
        at = insertion.span.begin;
    }
    text_add_bytes(&text, change->bytes + at, change->length - at);
    *length = text.length;
    return text_string(&text);
}
