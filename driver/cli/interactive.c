#include "driver/cli/interactive.h"

#include "driver/cli/deliver.h"
#include "driver/cli/lift.h"
#include "driver/report/diff.h"
#include "driver/report/remarks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum { ACCEPT = 'y', SKIP = 'n', ACCEPT_REST = 'a', SKIP_REST = 'q' } Choice;

static Choice ask(const char *name)
{
    char *line = NULL;
    size_t capacity = 0;
    int letter = 0;
    while (!letter || !strchr("ynaq", letter)) {
        fprintf(stderr, "Rewrite '%s'? [y]es, [n]o, [a]ll the rest, [q]uit and keep those accepted: ", name);
        letter = getline(&line, &capacity, stdin) < 0 ? SKIP_REST : tolower((unsigned char)line[strspn(line, " \t")]);
    }
    free(line);
    fputc('\n', stderr);
    return (Choice)letter;
}

/* Returns false if there is nothing to show. */
static bool show_rewrite(Arena *arena, const Project *project, Span name)
{
    const Lifted *lifted = lift_one_kernel(arena, project, name);
    Changes changes;
    if (!lifted || !changes_from_edits(arena, &lifted->edits, &changes) || !changes.count)
        return false;
    Report own = {0};
    VEC_FOR (kernel, lifted->report.kernels)
        if (span_same(kernel->span, name))
            VEC_PUSH(arena, own.kernels, kernel);
    diff_print(arena, &changes, deliver_root(arena, project), stderr);
    remarks_print(arena, &own, false);
    return true;
}

void interactive_choose(Arena *arena, Project *project)
{
    const KernelNames names = lift_list_kernels(arena, project);
    Choice choice = ACCEPT;
    VEC_FOR (name, names) {
        if (choice == ACCEPT_REST)
            return;
        if (choice != SKIP_REST) {
            if (!show_rewrite(arena, project, name))
                continue;
            choice = ask(span_text(arena, name));
        }
        if (choice == SKIP || choice == SKIP_REST)
            lift_turn_off(arena, project, (LeftOut){name, "it was skipped under --interactive"});
    }
}
