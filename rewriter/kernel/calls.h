/* Prints the calls of helpers and lambdas whose text changes. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Ends the callee's edits, and sends the call to them. */
void call_redirect(Emitter *caller, Emitter *callee);
