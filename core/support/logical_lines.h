/* Logical lines of C++ text, without a preprocessor: one does not end in a comment, in a raw string, or after a
 * backslash. The text must have a terminator at `end`. */
#pragma once

/* Where the line after the one at `at` begins. */
const char *logical_line_end(const char *at, const char *end);
/* Skips blanks, continued lines and block comments. */
const char *logical_line_skip_space(const char *at);
/* The `#` of the first directive on or after the line that starts at `at`; NULL if there is none. */
const char *logical_line_next_directive(const char *at, const char *end);
