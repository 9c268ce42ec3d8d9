/* Strings in an arena, and a builder for them. */
#pragma once

#include "core/support/vec.h"

#include <stdarg.h>
#include <stdbool.h>

/* Start one as `Text text = {.arena = arena};`. */
typedef struct {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Text;

void text_add_bytes(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_addf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_addv(Text *text, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
/* The text so far, terminated. Never NULL. */
const char *text_string(const Text *text);

char *string_copy(Arena *arena, const char *string);
char *string_slice(Arena *arena, const char *bytes, size_t length);
const char *string_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool string_equal(const char *a, const char *b);
bool string_starts_with(const char *string, const char *prefix);
bool string_ends_with(const char *string, const char *suffix);

/* The pieces between separators, empty ones included. */
Strings string_split(Arena *arena, const char *string, char separator);
bool strings_contain(Strings strings, const char *string);
void strings_append(Arena *arena, Strings *strings, Strings more);

/* The length of the UTF-8 sequence that starts at `bytes`, within a terminated string; 0 if it is not valid. */
size_t utf8_sequence_length(const char *bytes);
/* The bytes as valid UTF-8, for formats that demand it. Any others are read as Latin-1. */
const char *string_as_utf8(Arena *arena, const char *string);
