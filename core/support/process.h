/* Running other programs. No shell is involved, so every word stays one argument. */
#pragma once

#include "core/support/text.h"
#include "core/support/vec.h"

typedef struct {
    Strings arguments;     /* the first is the program, looked up on PATH if it has no slash */
    const char *directory; /* NULL keeps ours */
    const Text *input;     /* its stdin; NULL shares ours */
    Text *output, *errors; /* capture stdout and stderr, in one Text if both point to it; NULL shares ours */
} Process;

enum { PROCESS_NOT_STARTED = -1, PROCESS_SIGNALLED = 128 };

/* The exit status, PROCESS_SIGNALLED plus the signal's number, or PROCESS_NOT_STARTED with errno set. */
int process_run(const Process *process);
/* Waits for a child and returns its status, in the same terms. */
int process_wait(int child);
/* Becomes the program. Returns only if that fails. */
void process_replace(Strings arguments);
/* The program's path, or NULL if it is not on PATH. */
const char *program_find(Arena *arena, const char *name);
/* The running program's own path. */
const char *program_self(Arena *arena);
