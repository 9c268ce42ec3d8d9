#include "driver/project/style.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/process.h"
#include "core/support/toolchain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The bytes [begin, end) of a text, and for a replacement what takes their place. */
typedef struct {
    size_t begin, end;
    const char *text;
} Range;

typedef VEC(Range) Ranges;

/* ---- clang-format ---- */

static bool has_style(Arena *arena, const char *path)
{
    do {
        path = path_directory(arena, path);
        if (file_exists(path_join(arena, path, ".clang-format")) ||
            file_exists(path_join(arena, path, "_clang-format")))
            return true;
    } while (!string_equal(path, "/"));
    return false;
}

/* Each is <replacement offset='N' length='N'>TEXT</replacement>. Its entities are &lt; &amp; &#10; and &#13;. */
static Ranges read_replacements(Arena *arena, const char *xml)
{
    static const char start[] = "<replacement offset='", length[] = "' length='";
    Ranges replacements = {0};
    for (char *at = strstr(xml, start); at; at = strstr(at, start)) {
        Range replacement = {.begin = strtoul(at + strlen(start), &at, 10)};
        replacement.end = replacement.begin + strtoul(at + strlen(length), &at, 10);
        Text text = {.arena = arena};
        for (at += strlen("'>"); *at && *at != '<'; at++) {
            int c = string_starts_with(at, "&lt;") ? '<' : *at;
            if (*at == '&' && at[1] == '#')
                c = (int)strtol(at + strlen("&#"), NULL, 10);
            at += *at == '&' ? strcspn(at, ";") : 0;
            if (c != '\r')
                text_addf(&text, "%c", c);
        }
        replacement.text = text_string(&text);
        VEC_PUSH(arena, replacements, replacement);
    }
    return replacements;
}

/* With no ranges, it formats the whole text. */
static bool run_clang_format(Arena *arena, const SourceFile *file, const Text *input, Ranges ranges,
                             Ranges *replacements)
{
    Strings words = {0};
    VEC_PUSH(arena, words, toolchain_clang_format(arena));
    VEC_PUSH(arena, words, "--output-replacements-xml");
    VEC_PUSH(arena, words, string_format(arena, "--assume-filename=%s", file->real_path));
    VEC_FOR (range, ranges) {
        VEC_PUSH(arena, words, string_format(arena, "--offset=%zu", range.begin));
        VEC_PUSH(arena, words, string_format(arena, "--length=%zu", range.end - range.begin));
    }
    Text output = {.arena = arena}, errors = {.arena = arena};
    const int status =
        process_run(&(Process){.arguments = words, .input = input, .output = &output, .errors = &errors});
    if (status == 0) {
        *replacements = read_replacements(arena, text_string(&output));
        return true;
    }
    const char *why = status == PROCESS_NOT_STARTED ? strerror(errno) : text_string(&errors);
    diagnose(LEVEL_WARNING, (Span){0}, "the new lines of %s do not follow its .clang-format: %s: %.*s", file->path,
             words.items[0], (int)strcspn(why, "\n"), why);
    return false;
}

/* ---- What to take from it ---- */

static bool is_line_end(const Change *change, size_t offset)
{
    return offset == change->length || change->bytes[offset] == '\n' || change->bytes[offset] == '\r';
}

/* The lines that hold new text, without the last one's end. Neighbours are joined. */
static Ranges edited_lines(Arena *arena, const Change *change)
{
    Ranges lines = {0};
    VEC_FOR (written, change->written) {
        Range range = {written.begin, written.end, NULL};
        while (range.begin < range.end && is_line_end(change, range.begin))
            range.begin++;
        while (range.begin < range.end && strchr(" \t\r\n", change->bytes[range.end - 1]))
            range.end--;
        if (range.begin == range.end)
            continue;
        while (range.begin && !is_line_end(change, range.begin - 1))
            range.begin--;
        while (!is_line_end(change, range.end))
            range.end++;
        const size_t after = lines.count ? VEC_LAST(lines).end : 0;
        if (lines.count && after + strspn(change->bytes + after, "\r\n") >= range.begin)
            VEC_LAST(lines).end = range.end;
        else
            VEC_PUSH(arena, lines, range);
    }
    return lines;
}

static bool is_layout(const Change *change, Range replacement)
{
    static const char layout[] = " \t\r\n/\\";
    return !replacement.text[strspn(replacement.text, layout)] &&
           replacement.begin + strspn(change->bytes + replacement.begin, layout) >= replacement.end;
}

/* The lines that are neither blank nor an #include of the runtime. */
static const char *other_lines(Arena *arena, const char *text)
{
    Text kept = {.arena = arena};
    const Strings lines = string_split(arena, text, '\n');
    VEC_FOR (line, lines)
        if (line[strspn(line, "\r")] && !string_starts_with(line, "#include <copylift/"))
            text_addf(&kept, "%.*s\n", (int)strcspn(line, "\r"), line);
    return text_string(&kept);
}

static bool sorts_only_our_include(Arena *arena, const Change *change, Range replacement)
{
    const char *replaced = string_slice(arena, change->bytes + replacement.begin, replacement.end - replacement.begin);
    return strstr(replaced, "#include <copylift/") && strstr(replacement.text, "#include <copylift/") &&
           string_equal(other_lines(arena, replaced), other_lines(arena, replacement.text));
}

static const char *with_local_line_ends(Arena *arena, const Change *change, Range replacement)
{
    const char *end = strchr(change->bytes + replacement.begin, '\n');
    const bool has_return = end && end > change->bytes && end[-1] == '\r';
    Text text = {.arena = arena};
    for (const char *c = replacement.text; *c; c++)
        text_addf(&text, "%s%c", *c == '\n' && has_return ? "\r" : "", *c);
    return text_string(&text);
}

/* One that reaches into other lines still counts if it leaves their part as it is. */
static bool changes_only(const Change *change, Range replacement, Ranges lines)
{
    const size_t length = strlen(replacement.text);
    VEC_FOR (range, lines) {
        if (replacement.end < range.begin || replacement.begin > range.end)
            continue;
        const size_t before = replacement.begin < range.begin ? range.begin - replacement.begin : 0;
        const size_t after = replacement.end > range.end ? replacement.end - range.end : 0;
        return before + after <= length && !memcmp(replacement.text, change->bytes + replacement.begin, before) &&
               !memcmp(replacement.text + length - after, change->bytes + range.end, after);
    }
    return false;
}

/* An offset within an edit's text goes to that end of what the edit replaces which `is_end` names. */
static size_t original_offset(const Change *change, size_t offset, bool is_end)
{
    const Spans written = change->written;
    size_t original = offset;
    for (size_t i = 0; i < written.count && written.items[i].begin <= offset; i++) {
        const Span span = change->edits.items[i].span;
        if (!is_end && offset <= written.items[i].end)
            return span.begin;
        original = span.end + (offset > written.items[i].end ? offset - written.items[i].end : 0);
    }
    return original;
}

static bool was_in_style(const Change *change, Range replacement, Ranges old_faults)
{
    const size_t begin = original_offset(change, replacement.begin, false);
    const size_t end = original_offset(change, replacement.end, true);
    VEC_FOR (fault, old_faults)
        if (fault.begin <= end && begin <= fault.end)
            return false;
    return true;
}

static bool choose_replacements(Arena *arena, const Change *change, Ranges *chosen)
{
    const SourceFile *file = change->file;
    const Ranges lines = edited_lines(arena, change);
    Text before = {.arena = arena}, after = {.arena = arena};
    text_add_bytes(&before, file->bytes, file->length);
    text_add_bytes(&after, change->bytes, change->length);
    Ranges proposed, old_faults;
    if (!lines.count || !run_clang_format(arena, file, &after, lines, &proposed) || !proposed.count ||
        !run_clang_format(arena, file, &before, (Ranges){0}, &old_faults))
        return false;
    VEC_FOR (replacement, proposed) {
        const Range local = {replacement.begin, replacement.end, with_local_line_ends(arena, change, replacement)};
        if (is_layout(change, replacement)
                ? changes_only(change, local, lines) || was_in_style(change, local, old_faults)
                : sorts_only_our_include(arena, change, replacement))
            VEC_PUSH(arena, *chosen, local);
    }
    return true;
}

/* ---- Edits ---- */

/* Each chain of edits and replacements that touch becomes one edit of the original. */
static void compose(Arena *arena, const Change *change, Ranges replacements, Edits *edits)
{
    const Spans written = change->written;
    for (size_t e = 0, r = 0; e < written.count || r < replacements.count;) {
        const bool edit_is_first =
            r == replacements.count || (e < written.count && written.items[e].begin <= replacements.items[r].begin);
        const size_t begin = edit_is_first ? written.items[e].begin : replacements.items[r].begin;
        size_t copied = begin, end = begin;
        Text text = {.arena = arena};
        for (;;) {
            size_t reached;
            if (r < replacements.count && replacements.items[r].begin <= end) {
                const Range next = replacements.items[r++];
                text_add_bytes(&text, change->bytes + copied, next.begin - copied);
                text_add(&text, next.text);
                reached = copied = next.end;
            } else if (e < written.count && written.items[e].begin <= end) {
                reached = written.items[e++].end;
            } else {
                break;
            }
            end = reached > end ? reached : end;
        }
        text_add_bytes(&text, change->bytes + copied, end - copied);
        const Span span = {change->file, (unsigned)original_offset(change, begin, false),
                           (unsigned)original_offset(change, end, true), true};
        VEC_PUSH(arena, *edits, (Edit){span, text_string(&text)});
    }
}

Edits style_apply(Arena *arena, const Changes *changes)
{
    Edits edits = {0};
    VEC_FOR (change, *changes) {
        Ranges replacements = {0};
        if (has_style(arena, change.file->real_path) && choose_replacements(arena, &change, &replacements))
            compose(arena, &change, replacements, &edits);
        else
            VEC_FOR (edit, change.edits)
                VEC_PUSH(arena, edits, edit);
    }
    return edits;
}
