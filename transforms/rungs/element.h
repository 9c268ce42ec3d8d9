/* The element rung: each thread makes its own copy, asynchronously, with its addresses and guards as they were. */
#pragma once

#include "transforms/plan.h"

/* Puts every copy that is not yet on a rung on this one, if it can be. */
void choose_elements(Plan *plan);
/* The expression that replaces the copy's assignment; NULL if it cannot be printed. `gate` is the name of the
 * condition under which the proof holds, or NULL. `tag` goes before the other arguments. */
const char *element_text(const Subject *subject, const Copy *copy, const char *gate, const char *tag);
/* The start of that expression, up to its destination; and the destination, given its text. */
const char *element_call(Arena *arena, const char *gate, const char *tag);
const char *element_target(Arena *arena, const Copy *copy, const char *text);
/* Sends the copies whose source cannot be printed through their accessors, if they have any. */
void prefer_accessors(const Subject *subject, Copies copies);
