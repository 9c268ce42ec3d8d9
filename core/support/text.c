#include "core/support/text.h"

#include <stdio.h>
#include <string.h>

static void reserve(Text *text, size_t more)
{
    if (text->bytes && text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 16;
    char *larger = arena_alloc(text->arena, text->capacity);
    if (text->bytes)
        memcpy(larger, text->bytes, text->length);
    text->bytes = larger;
}

void text_add_bytes(Text *text, const char *bytes, size_t length)
{
    reserve(text, length);
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_addv(Text *text, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    reserve(text, length);
    vsnprintf(text->bytes + text->length, length + 1, format, arguments);
    text->length += length;
}

void text_addf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_addv(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

char *string_slice(Arena *arena, const char *bytes, size_t length)
{
    char *slice = arena_alloc(arena, length + 1);
    memcpy(slice, bytes, length);
    return slice;
}

char *string_copy(Arena *arena, const char *string)
{
    return string_slice(arena, string, strlen(string));
}

const char *string_format(Arena *arena, const char *format, ...)
{
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&text, format, arguments);
    va_end(arguments);
    return text_string(&text);
}

bool string_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *string, const char *suffix)
{
    const size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && string_equal(string + length - tail, suffix);
}

Strings string_split(Arena *arena, const char *string, char separator)
{
    Strings pieces = {0};
    for (const char *at = string;;) {
        const char *end = strchrnul(at, separator);
        VEC_PUSH(arena, pieces, string_slice(arena, at, (size_t)(end - at)));
        if (!*end)
            return pieces;
        at = end + 1;
    }
}

bool strings_contain(Strings strings, const char *string)
{
    VEC_FOR (item, strings)
        if (string_equal(item, string))
            return true;
    return false;
}

void strings_append(Arena *arena, Strings *strings, Strings more)
{
    VEC_FOR (item, more)
        VEC_PUSH(arena, *strings, item);
}

size_t utf8_sequence_length(const char *bytes)
{
    const unsigned char *at = (const unsigned char *)bytes;
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    const size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    unsigned code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    static const unsigned least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

const char *string_as_utf8(Arena *arena, const char *string)
{
    Text text = {.arena = arena};
    while (*string) {
        const size_t length = utf8_sequence_length(string);
        const unsigned byte = (unsigned char)*string;
        if (length)
            text_add_bytes(&text, string, length);
        else
            text_addf(&text, "%c%c", 0xc0 | byte >> 6, 0x80 | (byte & 0x3f));
        string += length ? length : 1;
    }
    return text_string(&text);
}
