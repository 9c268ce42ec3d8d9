/* Sites: a statement's text may run in several kernels, instantiations and calls, and an edit has to suit them all. */
#pragma once

#include "checker/findings.h"
#include "checker/handoffs.h"
#include "core/edits.h"
#include "core/report.h"
#include "rewriter/source/editor.h"

typedef struct {
    const Unit *unit;
    const CheckedKernel *subject;
    const Facts *in_any_build; /* for edits, which must also suit what #if leaves out */
    KernelReport *report;
    Schedule schedule; /* the edits so far */
    Handoffs handoffs;
} Checked;

/* All that was analysed in one run. */
typedef struct {
    Arena *arena;
    VEC(Checked *) kernels;
    VEC(const Function *) unanalysed; /* kernels, or instantiations of them */
    const SourceFile *only_file;      /* NULL if any editable file may change */
    Edits *edits;
} Survey;

typedef struct {
    Checked *kernel;
    const Stmt *stmt;
} Use;

typedef VEC(Use) Uses;

/* Every analysed statement with the text of this source statement. */
Uses site_uses(const Survey *survey, const Stmt *stmt);
/* True if the units hold no use but these. */
bool uses_are_complete(const Survey *survey, Uses uses);
/* True if code outside the units cannot call the helper. */
bool helper_is_private(const Checked *kernel, const Stmt *call);
bool site_is_editable(const Survey *survey, const Stmt *stmt);
void survey_add_edits(Survey *survey, const Editor *editor);
