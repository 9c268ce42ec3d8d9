/* Walks a kernel's statements, and prints what the schedule changes in each. */
#pragma once

#include "rewriter/kernel/emitter.h"

void statements_edit(Emitter *e, const Stmt *body);
