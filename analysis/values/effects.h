/* Effects: which variables a statement reads and writes, and which are live after it. Errs towards more. */
#pragma once

#include "analysis/values/facts.h"

/* A set of a kernel's variables. */
typedef struct {
    uint64_t *words;
    size_t word_count;
} VariableSet;

VariableSet variable_set_new(Arena *arena, const Kernel *kernel);
bool variable_set_has(VariableSet set, const Variable *variable);
void variable_set_add(VariableSet set, const Variable *variable);
/* Returns true if `set` grew. */
bool variable_set_join(VariableSet set, VariableSet other);
void variable_set_remove(VariableSet set, VariableSet other);
bool variable_sets_meet(VariableSet a, VariableSet b);

/* Local memory counts as the variables that hold it. */
typedef struct {
    VariableSet reads;      /* may be read before the statement writes them */
    VariableSet writes;     /* may be written */
    VariableSet overwrites; /* are written on every path, whole */
} Effects;

/* `stmt` may be NULL, which has no effects. */
Effects effects_of(Arena *arena, const Facts *facts, const Stmt *stmt);
/* The variables whose values after `stmt` may be read, other than by the statements of `ignored`. */
VariableSet live_after(Arena *arena, const Facts *facts, const Stmt *stmt, StmtList ignored);

/* True if nothing beneath `stmt` does more than load, store, assign and jump within it. Only its stores to
 * shared memory may be volatile. */
bool is_self_contained(const Facts *facts, const Stmt *stmt);
/* The same for a statement whose text is moved whole: it may also break out of `loop`, and hold an `if constexpr`. */
bool is_contained_but_for_breaks(const Facts *facts, const Stmt *stmt, const Stmt *loop);
/* The same, and it may make any jump that this build has. */
bool is_contained_but_for_jumps(const Facts *facts, const Stmt *stmt, const Stmt *loop);
/* True if the variable is declared at or beneath `stmt`, in a call that it makes, or is a temporary. */
bool is_declared_within(const Stmt *stmt, const Variable *variable);
