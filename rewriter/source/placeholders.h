/* Marks: holes in new text for what is known only once the plans of all instantiations are compared. */
#pragma once

#include "core/ir/ir.h"

typedef enum {
    MARK_TEMPLATE_NUMBER = 'n', /* any integer constant expression */
    MARK_INT_NUMBER = 'i',      /* one of type int */
    MARK_GATE = 'g',            /* the test of the constants */
    MARK_SUFFIX = 's',          /* what follows the name in a call of the helper whose draft has index `value` */
} MarkKind;

typedef struct {
    MarkKind kind;
    int64_t value;
    ConstantSet hint; /* the constants that a number is likeliest to be made of */
    const char *begin, *end;
} Mark;

const char *mark_text(Arena *arena, MarkKind kind, int64_t value, ConstantSet hint);
const char *mark_number(Arena *arena, int64_t value, ConstantSet hint, bool is_int);
/* Finds the first mark in the text. */
bool mark_find(const char *text, Mark *mark);
/* True if the texts differ at most in their numbers. */
bool marks_same_text(const char *a, const char *b);
/* How wide the text's first line will be, roughly. */
size_t marks_width(const char *text);
