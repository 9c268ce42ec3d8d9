#include "rewriter/code/code.h"

#include "core/support/text.h"

#include <assert.h>
#include <string.h>

static const char NAMESPACE[] = "copylift::";
static const Code line_end = {.kind = CODE_LINE}, level = {.kind = CODE_LEVEL};

const Code *code_new(Arena *arena, Code model)
{
    const bool is_empty = model.kind <= CODE_INDENTED ? !model.children.count : model.kind == CODE_TEXT && !*model.text;
    Code *code = is_empty ? NULL : ARENA_NEW(arena, Code);
    if (code)
        *code = model;
    return code;
}

const Code *code_number(Arena *arena, int64_t value, NumberKind kind, ConstantSet hint)
{
    return code_new(arena, (Code){.kind = CODE_NUMBER, .value = value, .number = kind, .hint = hint});
}

static const Code *argument(Arena *arena, char conversion, va_list *arguments)
{
    Codes child = {0};
    switch (conversion) {
    case 's':
    case 'n':
        return code_new(arena,
                        (Code){.kind = conversion == 's' ? CODE_TEXT : CODE_NAME, .text = va_arg(*arguments, char *)});
    case 'd':
        return code_new(arena, (Code){.kind = CODE_TEXT, .text = string_format(arena, "%d", va_arg(*arguments, int))});
    case 'c':
        return va_arg(*arguments, const Code *);
    default:
        assert(conversion == 'i');
        VEC_PUSH(arena, child, va_arg(*arguments, const Code *));
        return child.items[0] ? code_new(arena, (Code){.kind = CODE_INDENTED, .children = child}) : NULL;
    }
}

static const Code *parse_format(Arena *arena, const char *format, va_list *arguments)
{
    Codes parts = {0};
    for (const char *at = format; *at;) {
        const Code *part;
        size_t length = 1;
        if (*at == '%') {
            part = argument(arena, at[length++], arguments);
        } else if (*at == '@') {
            length += strspn(at + 1, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
            const bool is_bare = (at > format && at[-1] == '.') || string_starts_with(at, "@COPYLIFT_");
            part = code_new(
                arena,
                (Code){.kind = CODE_RUNTIME, .text = string_slice(arena, at + 1, length - 1), .value = !is_bare});
        } else if (*at == '\n' || *at == '\t') {
            part = *at == '\n' ? &line_end : &level;
        } else {
            length = strcspn(at, "%@\n\t");
            part = code_new(arena, (Code){.kind = CODE_TEXT, .text = string_slice(arena, at, length)});
        }
        if (part)
            VEC_PUSH(arena, parts, part);
        at += length;
    }
    return code_new(arena, (Code){.kind = CODE_SEQUENCE, .children = parts});
}

const Code *code_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const Code *code = parse_format(arena, format, &arguments);
    va_end(arguments);
    return code;
}

void code_add(Arena *arena, const Code **code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *code = code_format(arena, "%c%c", *code, parse_format(arena, format, &arguments));
    va_end(arguments);
}

const Code *code_join(Arena *arena, Codes parts, const char *separator)
{
    Codes joined = {0};
    const Code *between = code_format(arena, separator);
    VEC_FOR (part, parts) {
        if (part && between && joined.count)
            VEC_PUSH(arena, joined, between);
        if (part)
            VEC_PUSH(arena, joined, part);
    }
    return code_new(arena, (Code){.kind = CODE_SEQUENCE, .children = joined});
}

const Code *code_fill(Arena *arena, Codes parts, const char *separator, size_t width)
{
    const Code *code = NULL;
    size_t used = 0;
    VEC_FOR (part, parts) {
        const size_t own = code_width(arena, part) + strlen(separator) + 1;
        const bool breaks = code && used + own > width;
        code_add(arena, &code, !code ? "%s%c" : breaks ? "%s\n%c" : "%s %c", code ? separator : "", part);
        used = breaks ? own : used + own;
    }
    return code;
}

static void add_leaves(Arena *arena, const Code *code, int depth, Codes *leaves)
{
    VEC_FOR (child, code->children)
        add_leaves(arena, child, depth + (code->kind == CODE_INDENTED), leaves);
    if (code->kind > CODE_INDENTED)
        VEC_PUSH(arena, *leaves, code);
    for (int i = 0; code->kind == CODE_LINE && !code->value && i < depth; i++)
        VEC_PUSH(arena, *leaves, &level);
}

Codes code_leaves(Arena *arena, const Code *code)
{
    Codes leaves = {0};
    if (code)
        add_leaves(arena, code, 0, &leaves);
    return leaves;
}

static bool leaves_equal(const Code *a, const Code *b, bool ignores_numbers)
{
    if (a->kind != b->kind)
        return false;
    if (a->kind == CODE_SOURCE)
        return span_same(a->span, b->span);
    if (a->kind == CODE_NUMBER)
        return a->number == b->number && (ignores_numbers || a->value == b->value);
    return (a->value == b->value || (ignores_numbers && a->kind == CODE_CHOICE)) &&
           (!a->text || string_equal(a->text, b->text));
}

bool code_equal(Arena *arena, const Code *a, const Code *b, bool ignores_numbers)
{
    const Codes mine = code_leaves(arena, a), theirs = code_leaves(arena, b);
    for (size_t i = 0; i < mine.count && mine.count == theirs.count; i++)
        if (!leaves_equal(mine.items[i], theirs.items[i], ignores_numbers))
            return false;
    return mine.count == theirs.count;
}

void codes_add_once(Arena *arena, Codes *list, const Code *code)
{
    VEC_FOR (known, *list)
        if (code_equal(arena, known, code, false))
            return;
    VEC_PUSH(arena, *list, code);
}

bool code_has(const Code *code, CodeKind kind)
{
    if (code)
        VEC_FOR (child, code->children)
            if (code_has(child, kind))
                return true;
    return code && code->kind == kind;
}

bool code_names(const Code *code, const char *name)
{
    if (code)
        VEC_FOR (child, code->children)
            if (code_names(child, name))
                return true;
    return code && code->kind == CODE_NAME && string_equal(code->text, name);
}

size_t code_width(Arena *arena, const Code *code)
{
    enum { TYPICAL_PLACEHOLDER = 4 };
    const Codes leaves = code_leaves(arena, code);
    size_t width = 0;
    for (size_t i = 0; i < leaves.count && leaves.items[i]->kind != CODE_LINE; i++) {
        const Code *leaf = leaves.items[i];
        width += leaf->kind == CODE_RUNTIME && leaf->value ? strlen(NAMESPACE) : 0;
        width += leaf->kind == CODE_SOURCE ? leaf->span.end - leaf->span.begin
                 : leaf->text              ? strlen(leaf->text)
                                           : TYPICAL_PLACEHOLDER;
    }
    return width;
}

const char *code_print(Arena *arena, const Code *code)
{
    Text text = {.arena = arena};
    const Codes leaves = code_leaves(arena, code);
    VEC_FOR (leaf, leaves) {
        assert(leaf->kind <= CODE_LINE);
        if (leaf->kind == CODE_SOURCE)
            text_add_bytes(&text, leaf->span.file->bytes + leaf->span.begin, leaf->span.end - leaf->span.begin);
        else if (leaf->kind == CODE_CHOICE && leaf->value)
            text_add(&text, leaf->safer);
        else if (leaf->kind == CODE_LINE)
            text_add(&text, "\n");
        else
            text_addf(&text, "%s%s", leaf->kind == CODE_RUNTIME && leaf->value ? NAMESPACE : "", leaf->text);
    }
    return text_string(&text);
}
