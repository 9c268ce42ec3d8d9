/* What every matcher is given, and how it says no. Matchers read the IR and change nothing. */
#pragma once

#include "analysis/values/alias.h"
#include "analysis/values/naming.h"
#include "core/report.h"

typedef struct {
    Arena *arena;
    const Unit *unit;
    const Kernel *kernel;
    const Facts *facts;
    Aliasing aliasing;
} Subject;

/* `obstacle` may be NULL; otherwise `note` is shown at it. */
const Reason *refusal(Arena *arena, ReasonCode code, const Stmt *obstacle, const char *note, const char *format, ...)
    __attribute__((format(printf, 5, 6), returns_nonnull));
/* Gives a new refusal another hint than its code's: "" for none, or NULL to leave it. */
const Reason *with_hint(const Reason *reason, const char *hint) __attribute__((returns_nonnull));
/* For with_hint: the promise that arguments do not overlap helps only if it would part these two. */
const char *no_alias_hint(const Subject *subject, const Stmt *writer, const Access *read);

/* The variable's name, or a stand-in for one that has none. */
const char *name_of(const Variable *variable);
/* True if a `// copylift: off` comment applies to the statement. */
bool is_turned_off(const Stmt *stmt);
/* True if each thread that finishes `stmt` has stored to `address` in it. */
bool always_stores(const Facts *facts, const Stmt *stmt, const Term *address);
/* True if each thread that finishes `stmt` has stored to all that `store`, which is in it, would reach in its inner
 * loops, through those or through loops like them. Their tests may not change in the loops of `steady_in`. */
bool always_covers(const Facts *facts, const Stmt *stmt, const Stmt *store, LoopSet steady_in);
/* True for inline assembly, or hidden code, whose results are its only effect. */
bool only_makes_values(const Facts *facts, const Stmt *stmt);
/* True if something in the statement may write the tile, or without `writes` may read it. */
bool touches_tile(const Subject *subject, const Stmt *stmt, const Variable *tile, bool writes);
/* The child of `ancestor` that holds `stmt`. */
const Stmt *child_holding(const Stmt *ancestor, const Stmt *stmt);
/* For text before `at`; with NULL, at the top of the kernel. */
Scope scope_at(const Subject *subject, const Stmt *at);
