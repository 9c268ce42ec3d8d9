/* Sheets: what the files that write a draft have in common. */
#pragma once

#include "rewriter/kernel/draft.h"

/* The new text around a pipelined loop. */
typedef struct {
    const char *before_loop, *in_loop;
    const char *after_loop; /* NULL if nothing */
} Prefetch;

typedef struct {
    Plan *plan;
    Drafts *drafts;
    Names names;
    const char *proved, *lifted, *apart, *stages, *row, *column, *source;
    const char **stage_names; /* by variable id */
    const char *pipe;         /* of the pipeline being written */
    const char *engine, **map_names, **operand_names;
    int single_count; /* the engine's loads outside pipelines, so far */
    bool failed;
} Writer;

/* The text of one function in one call. */
typedef struct {
    Writer *writer;
    const Stmt *call;
    const Function *function;
    Page page;
    Edits lambda_edits; /* made where the lambdas stand, not where they are called */
    bool uses_proved, uses_lifted, uses_stages;
} Sheet;

/* The statement with its comments and with its own edits made, lifted out of its indentation. */
const char *sheet_quote(Sheet *sheet, const Stmt *stmt);
/* Neighbouring tile copies are written as one statement. This is the last of those that start at `stmt`. */
const Stmt *sheet_last_of_run(const Sheet *sheet, const Stmt *stmt);
/* The text of that run, with its comments. */
Span sheet_extent(const Sheet *sheet, const Stmt *stmt);
/* The number of stages, as an expression. */
const char *sheet_stages(Sheet *sheet);
/* The name of the condition for asynchronous copies; NULL if they need none and `is_needed` is false. */
const char *sheet_gate(Sheet *sheet, bool is_needed);
/* A helper that cannot test the constants, or know the entry's stages, gets them as template arguments. */
bool sheet_inherits_gate(const Sheet *sheet);
/* Declares what the sheet's text has used. `entry_stages` names the stage count that an entry point passes. */
void sheet_finish(Sheet *sheet, const Stmt *body, const char *entry_stages);

/* `prefetch` is that of the pipelined loop around the statement, if there is one. */
void sheet_write_statement(Sheet *sheet, const Stmt *stmt, const Prefetch *prefetch);
void sheet_write_call(Sheet *sheet, const Stmt *call);
/* The assignment of a COPY_BY_REFERENCE, around the text of its call. */
void sheet_write_accessor_copy(Sheet *sheet, const Site *site);
void sheet_write_tiles(Sheet *sheet, const Stmt *first);
/* Replaces a macro's use by its copies. False if the statement is no such use. */
bool sheet_write_macro_copies(Sheet *sheet, const Stmt *stmt);
void sheet_insert(Sheet *sheet, const SourceFile *file, unsigned offset, const char *text);
const Step *sheet_step(const Sheet *sheet, const Stmt *stmt);

/* Vetoes the copies within the statement, or all if it is NULL or holds none. */
void writer_give_up(Writer *writer, const Stmt *within, const Reason *reason);
bool plan_can_edit(const Plan *plan, const Function *function);
/* True if the statement only carried a value to a copy that no longer needs it. */
bool plan_drops(const Plan *plan, const Stmt *stmt);
const TileUnit *plan_unit_at(const Plan *plan, const Stmt *stmt);
