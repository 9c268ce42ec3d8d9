/* Code: new source text, as a tree.
 *
 * What is known only later stays a node of its own: the numbers in which instantiations differ, the gate that lists
 * them, the names of copied helpers, and the file's indentation. NULL is empty code. */
#pragma once

#include "core/ir/ir.h"

typedef enum {
    CODE_SEQUENCE, /* `children` */
    CODE_INDENTED, /* `children`, with each new line one level further in */
    CODE_TEXT,     /* `text`, with no line end */
    CODE_SOURCE,   /* the user's own `span`, with no line end */
    CODE_NAME,     /* `text` names a variable */
    CODE_RUNTIME,  /* `text` is a name from the runtime header, with `copylift::` if `value` is set */
    CODE_CHOICE,   /* `text`, or `safer` if `value` is set here or in an instantiation that shares the text */
    CODE_LINE,     /* a line end; if `value` is set, nothing may be added after it, as in a raw string */
    CODE_LEVEL,    /* one level of indentation */
    /* Placeholders */
    CODE_NUMBER, /* `value` */
    CODE_GATE,   /* the test of the constants; if `value` is set, the compiler is to warn where it fails */
    CODE_SUFFIX, /* follows the name in a call of the helper whose edit template has index `value` */
} CodeKind;

typedef enum {
    NUMBER_INT,  /* an operand of type int */
    NUMBER_SIZE, /* a template argument */
    /* The same for a number of threads. Any value would be sound, so the gate need not test what it is made of. */
    NUMBER_THREADS,
} NumberKind;

typedef struct Code Code;
typedef VEC(const Code *) Codes;

struct Code {
    CodeKind kind;
    Codes children;
    const char *text, *safer;
    Span span;
    int64_t value;
    NumberKind number;
    ConstantSet hint; /* the constants that the source makes this number of */
};

/* Builds a tree from a format:
 *
 *   %s  text      %d  an int      %n  a variable's name      %c  code      %i  code, indented
 *   \n  a line end, and \t after it a level                  @word  copylift::word, or the bare word after a dot */
const Code *code_format(Arena *arena, const char *format, ...);
/* The same, added to *code. */
void code_add(Arena *arena, const Code **code, const char *format, ...);
const Code *code_new(Arena *arena, Code model);
const Code *code_number(Arena *arena, int64_t value, NumberKind kind, ConstantSet hint);
/* Passes over empty parts. `separator` is a format with no arguments. */
const Code *code_join(Arena *arena, Codes parts, const char *separator);
/* The same with a blank after each separator, or a line end where the next part would pass `width`. */
const Code *code_fill(Arena *arena, Codes parts, const char *separator, size_t width);

/* In order, with indentation as CODE_LEVEL. */
Codes code_leaves(Arena *arena, const Code *code);
/* A placeholder matches any other of its kind if `ignores_numbers`. */
bool code_equal(Arena *arena, const Code *a, const Code *b, bool ignores_numbers);
/* Appends the code unless the list has its equal. */
void codes_add_once(Arena *arena, Codes *list, const Code *code);
bool code_has(const Code *code, CodeKind kind);
bool code_names(const Code *code, const char *name);
/* How wide its first line will be, roughly. */
size_t code_width(Arena *arena, const Code *code);
/* It must have no placeholders or levels left. */
const char *code_print(Arena *arena, const Code *code);
