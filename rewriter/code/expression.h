/* Prints terms as C++. They come from name_at or from the planner, so each can be printed. */
#pragma once

#include "analysis/values/term.h"
#include "rewriter/code/code.h"

/* The names that the terms cannot know, because the rewrite adds them. */
typedef struct {
    Arena *arena;
    const char *row, *column; /* of a tile's element */
    const char *pipe;         /* counts the iterations of the loop that is being prefetched */
    const char *launch;       /* on the host: holds the size of the grid */
    /* Gives the variable that holds a range which the planner named. */
    const char *(*name_range)(void *context, const Term *range);
    void *context;
    const Kernel *kernel;
} Printer;

const Code *print_value(const Printer *printer, const Term *term);
/* The same, with parentheses unless it can be an operand of &&. */
const Code *print_condition(const Printer *printer, const Term *term);
/* The object that the pointer points to. */
const Code *print_object(const Printer *printer, const Term *pointer);
/* True if unary & may call a function, here or for another class of that size in a type parameter's place. */
bool may_overload_address(const Kernel *kernel, const Type *type);
/* `&object`, for an object of this type. */
const Code *print_address(const Printer *printer, const Type *type, const Code *object);
