/* A second entry point, for stages in dynamic shared memory.
 *
 * The kernel's body becomes a template on the stage count. The original entry keeps its name, its signature and the
 * size that it needs, and runs one stage. Only launches that are edited to pass more bytes use the new one. */
#pragma once

#include "rewriter/source/lines.h"
#include "rewriter/source/names.h"
#include "transforms/plan.h"

/* Why the kernel cannot have one, or NULL. */
const Reason *entry_check(const Plan *plan);
/* NULL if entry_write can send some launch to the second entry. */
const Reason *entry_check_launches(const Plan *plan);
/* Splits the kernel, and adds the edits of its launches to `elsewhere`. `parameter` names the stage count. */
void entry_write(const Plan *plan, Page *page, const char *parameter, Edits *elsewhere);

/* ---- Parts of any second entry point ---- */

/* Why the kernel cannot have one at all, or NULL. */
const char *entry_obstacle(const Plan *plan);
/* True if another unit may rewrite the same kernel for other launches. The linker would keep one of each symbol, and
 * could pair this unit's launcher with that unit's entry, so all that is added must have internal linkage. */
bool entry_needs_own_symbol(const Plan *plan);
/* True if the launch's text can name what follows the kernel's definition. */
bool entry_reaches(const Plan *plan, const Launch *launch);
/* Turns the kernel into a device function template, with more template parameters around its own, and more
 * parameters, each with its comma, before them. */
void entry_make_body(const Plan *plan, Page *page, const char *name, const char *first_types, const char *last_types,
                     const char *parameters);
/* A kernel with the original's attributes and parameters, after `parameters`, that passes all on to `body`. */
const char *entry_text(const Plan *plan, const char *name, const char *parameters, const char *body,
                       const char *arguments);
/* `name` with the kernel's template arguments, and its arguments; `first` goes before either, and may be empty. */
const char *entry_instance(Arena *arena, const Function *function, const char *name, const char *first);
const char *entry_arguments(Arena *arena, const Function *function, const char *first);
/* The edit that puts new text after the kernel. */
Edit entry_after(const Page *page, const Function *function, const char *text);
