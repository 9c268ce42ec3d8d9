/* Drafts: a synchronised plan as text edits, one set for the kernel and one for each inlined call that changes.
 *
 * The text still holds marks, so that the drafts of several instantiations can be compared. */
#pragma once

#include "transforms/lines.h"
#include "transforms/names.h"
#include "transforms/plan.h"

typedef struct {
    const Function *function;
    const Stmt *call; /* NULL for the kernel */
    Edits edits;
    bool changes_signature;
} Draft;

typedef struct {
    VEC(Draft) drafts; /* callees before their callers; the kernel's is last */
    Edits elsewhere;   /* outside any of those functions, or right for all of their callers */
} Drafts;

/* Returns false, having recorded a veto, if part of the plan cannot be written. */
bool drafts_write(Plan *plan, Drafts *drafts);

/* ---- For the files that write parts of a draft ---- */

typedef struct {
    Plan *plan;
    Drafts *drafts;
    Names names;
    const char *proved, *lifted, *stages, *row, *column;
    const char **stage_names; /* by variable id */
    const char *pipe;         /* of the pipeline being written */
    const char *engine, **map_names;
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
