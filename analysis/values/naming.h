/* Naming: whether a term can be written as C++ at some statement, and in what names.
 *
 * The result is a term again, with the source's variables where they still hold the value and their definitions where
 * they do not, and without the conversions that the compiler would make anyway. Each leaf has its final text, except
 * an integer that is to be printed as a number. Such a term always prints. */
#pragma once

#include "analysis/values/facts.h"

typedef struct {
    Arena *arena;
    const Unit *unit;
    const Facts *facts;
    const Stmt *at;      /* the source statement that the text will precede or replace */
    bool is_at_top;      /* the text goes at the start of the function, where a macro may not be defined yet */
    bool is_gated;       /* the text runs only for this parse's constants, so a number may stand for one */
    bool is_constant;    /* it must be a constant expression */
    StmtList repeatable; /* the loads that it may make again */
} Scope;

/* NULL if the term cannot be written there. */
const Term *name_at(const Scope *scope, const Term *term);
