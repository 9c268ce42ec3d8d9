/* What the files that write a staged form share. */
#pragma once

#include "rewriter/source/editor.h"
#include "rewriter/source/names.h"
#include "transforms/promotion/staged.h"

typedef struct {
    Arena *arena;
    Editor editor;
    Names names;
    Strings *tiles;
    const char *active; /* true in the threads that reach the present place; NULL if all do */
    /* The names that each loop declares in a scope of its own, and so can share with the others. */
    const char *shared_names[LOCAL_COUNT];
    const char *counter; /* that LOCAL_START is named after */
} Writer;

#define CODE(...) code_format(w->arena, __VA_ARGS__)
#define STRING(...) string_format(w->arena, __VA_ARGS__)

/* `words` is a type as the source spells it. */
const char *zero_of(const Writer *w, const char *words);
/* The code that goes before the loop. Also edits the loop's header, so that it does what the strips leave. */
const Code *write_strips(Writer *w, const Promotion *p);
/* Turns the guards of the last loop into flags, and writes its strips and those of the others, which are on its way. */
void write_route(Writer *w, Promotions loops);
