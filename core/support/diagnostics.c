#include "core/support/diagnostics.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_SHOWN_LINE = 400 };

static const struct {
    const char *name, *colour;
} levels[] = {
    [LEVEL_ERROR] = {"error", "\033[1;31m"},   [LEVEL_WARNING] = {"warning", "\033[1;35m"},
    [LEVEL_REMARK] = {"remark", "\033[1;34m"}, [LEVEL_NOTE] = {"note", "\033[1;36m"},
    [LEVEL_HINT] = {"hint", "\033[1;32m"},
};

static ColourChoice colour_choice = COLOUR_AUTO;
static bool errors_are_warnings;
static Span error_place;

void diagnostics_set_place(Span span)
{
    error_place = span;
}

void diagnostics_demote_errors(bool demote)
{
    errors_are_warnings = demote;
}

void diagnostics_choose_colour(ColourChoice choice)
{
    colour_choice = choice;
}

bool diagnostics_use_colour(FILE *stream)
{
    if (colour_choice != COLOUR_AUTO)
        return colour_choice == COLOUR_ALWAYS;
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(refused && *refused) && terminal && !string_equal(terminal, "dumb");
}

static void add_line(Text *text, Level level, Span span, const char *message, bool colour)
{
    text_add(text, colour ? "\033[1m" : "");
    if (span.file)
        text_addf(text, "%s:%u:%u: ", span.file->path, source_line(span.file, span.begin),
                  source_column(span.file, span.begin));
    else
        text_add(text, "copylift: ");
    text_addf(text, "%s%s:%s %s\n", colour ? levels[level].colour : "", levels[level].name, colour ? "\033[0m" : "",
              message);
}

void diagnostic_add(Text *text, Level level, Span span, const char *message)
{
    add_line(text, level, span, message, false);
}

/* One write for each message, so that the messages of parallel jobs do not interleave. */
__attribute__((format(printf, 3, 0))) static void print(Level level, Span span, const char *format, va_list arguments)
{
    Arena arena = {0};
    Text message = {.arena = &arena}, line = {.arena = &arena};
    text_addv(&message, format, arguments);
    if (level == LEVEL_ERROR && errors_are_warnings)
        level = LEVEL_WARNING;
    add_line(&line, level, span, text_string(&message), diagnostics_use_colour(stderr));
    fputs(text_string(&line), stderr);
    arena_release(&arena);
}

bool diagnose_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(LEVEL_ERROR, error_place, format, arguments);
    va_end(arguments);
    return false;
}

void diagnose(Level level, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(level, span, format, arguments);
    va_end(arguments);
}

void diagnose_show_line(Span span)
{
    if (!span.file)
        return;
    const unsigned start = source_line_start(span.file, span.begin);
    const unsigned char *line = (const unsigned char *)span.file->bytes + start;
    const size_t length = strcspn((const char *)line, "\r\n");
    if (length > LONGEST_SHOWN_LINE)
        return;
    fprintf(stderr, "%5u | ", source_line(span.file, span.begin));
    for (size_t i = 0; i < length; i++)
        fputc(line[i] < ' ' && line[i] != '\t' ? '?' : line[i], stderr);
    fputs("\n      | ", stderr);
    for (unsigned i = 0; i < span.begin - start; i++)
        if ((line[i] & 0xc0) != 0x80)
            fputc(line[i] == '\t' ? '\t' : ' ', stderr);
    fputs("^\n", stderr);
}
