/* Prints the launcher: a host function with the kernel's parameters, which builds TMA descriptors, asks for more than
 * 48 KiB of shared memory, and picks an entry point. A launch becomes a call of it, so each argument is still evaluated
 * once. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* `stages` names the stage count if that differs between the entries, and is NULL otherwise. */
void launcher_add(Emitter *e, const char *stages, Editor *elsewhere);
