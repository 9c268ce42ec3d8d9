/* Workers: runs tasks in child processes, so that several run at once and a crash costs one of them.
 *
 * A task's arena lies in memory that the parent has mapped at the same address, so a result that is made of
 * pointers into that arena, into older arenas and to constants needs no serialising. Anything else that the task
 * changes is lost with its process. With COPYLIFT_NO_FORK set, for a debugger, tasks run in the caller's process. */
#pragma once

#include "core/support/vec.h"

typedef struct {
    void *(*run)(Arena *arena, const void *input); /* never returns NULL */
    const void *input;
    const char *label; /* for the progress line; NULL shows none */
    /* It prints, and runs tasks of its own. What it writes to stderr is shown once it and the tasks before it have
     * ended. Its own tasks run one at a time and share its arena, so that its result may point to theirs. */
    bool is_whole_job;

    void *result;         /* lives until the process ends; NULL if the task failed */
    const char *failure;  /* then: "Segmentation fault" */
    const char *messages; /* what a whole job wrote to stderr */
} Task;

/* `jobs` is the most that run at once, or 0 for one on each core. */
void workers_run(Arena *arena, Task *tasks, size_t count, int jobs);
