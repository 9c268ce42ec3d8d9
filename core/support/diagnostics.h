/* Messages on stderr, in the form that compilers use. Colour is used only on a terminal. */
#pragma once

#include "core/support/source.h"
#include "core/support/text.h"

#include <stdio.h>

typedef enum { EXIT_DONE = 0, EXIT_FINDINGS = 1, EXIT_BAD_INPUT = 2 } ExitStatus;

typedef enum { LEVEL_ERROR, LEVEL_WARNING, LEVEL_REMARK, LEVEL_NOTE, LEVEL_HINT } Level;

typedef enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER } ColourChoice;

/* "copylift: error: ...". Returns false, so that a caller can `return diagnose_error(...)`. */
bool diagnose_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "file:line:col: level: ...", or "copylift: level: ..." if the span has no file. */
void diagnose(Level level, Span span, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* The span's first line, with a caret under its start. */
void diagnose_show_line(Span span);
/* Appends the line that `diagnose` would print, without colour. */
void diagnostic_add(Text *text, Level level, Span span, const char *message);

/* Until it is reset with an empty span, diagnose_error names this place: for values that come from a file. */
void diagnostics_set_place(Span span);
/* For work that has a fallback: a build's log must not say "error" where the build goes on. */
void diagnostics_demote_errors(bool demote);
void diagnostics_choose_colour(ColourChoice choice);
bool diagnostics_use_colour(FILE *stream);
