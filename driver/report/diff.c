#include "driver/report/diff.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <git2.h>
#include <string.h>

enum { PATCH_CONTEXT = 3 };

typedef struct {
    Arena *arena;
    DiffLines *lines;
} Collector;

static int collect_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *payload)
{
    (void)delta;
    Collector *collector = payload;
    /* libgit2's own header ends in a function's name, which it may cut inside a character. */
    const char *header = string_format(collector->arena, "@@ -%d,%d +%d,%d @@\n", hunk->old_start, hunk->old_lines,
                                       hunk->new_start, hunk->new_lines);
    VEC_PUSH(collector->arena, *collector->lines, (DiffLine){LINE_HUNK, -1, -1, header, strlen(header)});
    return 0;
}

static int collect_line(const git_diff_delta *delta, const git_diff_hunk *hunk, const git_diff_line *line,
                        void *payload)
{
    (void)delta, (void)hunk;
    Collector *collector = payload;
    if (line->origin == LINE_SAME || line->origin == LINE_REMOVED || line->origin == LINE_ADDED)
        VEC_PUSH(collector->arena, *collector->lines,
                 (DiffLine){line->origin, line->old_lineno, line->new_lineno,
                            string_slice(collector->arena, line->content, line->content_len), line->content_len});
    return 0;
}

bool diff_lines(Arena *arena, const Change *change, unsigned context, DiffLines *lines)
{
    static bool is_started; /* starting reads the system's certificates, so it is done once and only if needed */
    if (!is_started)
        is_started = git_libgit2_init() > 0;
    *lines = (DiffLines){0};
    Collector collector = {arena, lines};
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_PATIENCE | GIT_DIFF_INDENT_HEURISTIC;
    options.context_lines = context;
    if (is_started && git_diff_buffers(change->file->bytes, change->file->length, NULL, change->bytes, change->length,
                                       NULL, &options, NULL, NULL, collect_hunk, collect_line, &collector) == 0)
        return true;
    return diagnose_error("cannot compare the versions of '%s': %s", change->file->path,
                          git_error_last() ? git_error_last()->message : "libgit2 failed");
}

/* git's quoting: a path with unusual bytes becomes a C string. */
static const char *patch_path(Arena *arena, char side, const char *path)
{
    Text text = {.arena = arena};
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (*at == '"' || *at == '\\')
            text_addf(&text, "\\%c", *at);
        else
            text_addf(&text, *at < ' ' || *at > '~' ? "\\%03o" : "%c", *at);
    }
    return string_format(arena, text.length == strlen(path) ? "%c/%s" : "\"%c/%s\"", side, text_string(&text));
}

static void print_line(const DiffLine *line, bool colour, FILE *stream)
{
    const bool has_end = line->length && line->bytes[line->length - 1] == '\n';
    colour &= line->kind != LINE_SAME;
    if (colour)
        fputs(line->kind == LINE_HUNK ? "\033[36m" : line->kind == LINE_ADDED ? "\033[32m" : "\033[31m", stream);
    if (line->kind != LINE_HUNK)
        fputc((int)line->kind, stream);
    fwrite(line->bytes, 1, line->length - has_end, stream);
    fputs(colour ? "\033[0m\n" : "\n", stream);
    if (!has_end)
        fputs("\\ No newline at end of file\n", stream);
}

bool diff_print(Arena *arena, const Changes *changes, const char *root, FILE *stream)
{
    const bool colour = diagnostics_use_colour(stream);
    VEC_FOR (change, *changes) {
        DiffLines lines;
        if (!diff_lines(arena, &change, PATCH_CONTEXT, &lines))
            return false;
        const char *path = path_from(root, change.file->real_path);
        const char *before = patch_path(arena, 'a', path), *after = patch_path(arena, 'b', path);
        const char *name_end = strchr(path, ' ') ? "\t" : "";
        fprintf(stream, "%sdiff --git %s %s\n--- %s%s\n+++ %s%s%s\n", colour ? "\033[1m" : "", before, after, before,
                name_end, after, name_end, colour ? "\033[0m" : "");
        VEC_FOR (line, lines)
            print_line(&line, colour, stream);
    }
    return true;
}
