/* Spelling: prints a term as C++ that has its value and type at some statement.
 *
 * It uses the source's own names where they still hold the value, and their definitions where they do not. */
#pragma once

#include "matchers/match.h"

typedef struct {
    const Subject *subject;
    const Stmt *at; /* the source statement that the text will stand in or replace */
    /* The names of a tile's coordinates. With them, the text runs only under the gate, and may use numbers in place
     * of constants that it cannot name. */
    const char *row, *column;
    StmtList repeatable; /* the loads that the text may make again */
    bool failed;
} Speller;

/* Each sets `failed` and returns some text if the term cannot be spelled. */
const char *spell_value(Speller *speller, const Term *term);
/* The object that the pointer points to. */
const char *spell_object(Speller *speller, const Term *pointer);
/* `&object`, for an object of this type. */
const char *address_text(Arena *arena, const Type *type, const char *object);
/* The conjunction. */
const char *spell_all(Speller *speller, Terms conditions);
