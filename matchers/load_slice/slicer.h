/* The state of match_load_slice, which its files share. */
#pragma once

#include "analysis/values/effects.h"
#include "matchers/load_slice/load_slice.h"

/* A backward liveness analysis, which keeps each statement that sets something live. What it keeps only grows. */
typedef struct {
    const Subject *subject;
    const TileLoop *match;
    const Stmt *loop;
    LoadSlice *slice;
    StmtList ignored;           /* jumps out of the loop that the copy does not take */
    VariableSet named, written; /* by the kept text */
    StmtList pieces;            /* that it runs */
    StmtList whole_loops;       /* inner loops whose later iterations do more than load */
    /* By the id of a loop or a call: what is live after it, and before its step. */
    VariableSet *after, *at_step;
    const Stmt *obstacle;
    bool has_grown, has_jumps, skips;
} Slicer;

/* ---- slicer.c: sets of variables, and the text that is kept ---- */

VariableSet slicer_set(const Slicer *s);
VariableSet slicer_copy(const Slicer *s, VariableSet set);
Effects slicer_effects(const Slicer *s, const Stmt *stmt);
Effects slicer_test_effects(const Slicer *s, const Stmt *stmt);
bool slicer_holds_load(const Slicer *s, const Stmt *stmt);
void add_nested_statements(Arena *arena, const Stmt *stmt, StmtList *list);
void keep_statement(Slicer *s, const Stmt *stmt, Keep how);
void keep_effects(Slicer *s, Effects kept, VariableSet live);
/* A name can be needed without being read, as in sizeof. A macro or a guard may hold it where `span` does not. */
void keep_names(Slicer *s, const Stmt *stmt, Span span);
/* A helper that holds loads is sliced like the loop, so only its arguments count here. */
void keep_piece(Slicer *s, const Stmt *piece);
void keep_part(Slicer *s, const Stmt *part, VariableSet live);
bool declares_named(const Slicer *s, const Stmt *stmt);

/* ---- partial.c: keeping part of a statement. False if the rest is needed too ---- */

bool keep_loads(Slicer *s, const Stmt *stmt, VariableSet live);
bool keep_value(Slicer *s, const Stmt *stmt, VariableSet live);

/* ---- statements.c: the walk ---- */

bool is_jump_out_of(const Stmt *stmt, const Stmt *piece);
void keep_header_names(Slicer *s, const Stmt *stmt);
/* `live` comes in as what the code after the loop needs, and leaves as what its first test does. */
void slice_iterations(Slicer *s, const Stmt *loop, VariableSet live);
