/* Drafts: a synchronised plan as text edits, one set for the kernel and one for each inlined call that changes.
 *
 * The text still holds marks, so that the drafts of several instantiations can be compared. */
#pragma once

#include "rewriter/source/lines.h"
#include "rewriter/source/names.h"
#include "transforms/plan.h"

typedef struct {
    const Function *function;
    const Stmt *call; /* NULL for the kernel */
    Edits edits;
    bool changes_signature;
} Draft;

/* A kernel's gate names a function that is defined after it. */
typedef struct {
    const Function *function, *kernel;
} Announcement;

typedef VEC(Announcement) Announcements;

typedef struct {
    Announcements announcements;
    VEC(Draft) drafts; /* callees before their callers; the kernel's is last */
    Edits elsewhere;   /* outside any of those functions, or right for all of their callers */
} Drafts;

/* Returns false, having recorded a veto, if part of the plan cannot be written. */
bool drafts_write(Plan *plan, Drafts *drafts);
