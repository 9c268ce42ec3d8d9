/* Walks a kernel's statements, and prints what the schedule changes in each. */
#pragma once

#include "rewriter/kernel/emitter.h"

void statements_edit(Emitter *e, const Stmt *body);
/* Points a call at an edited copy of its function, if the plan changes that. */
void statements_edit_call(Emitter *e, const Stmt *call);
