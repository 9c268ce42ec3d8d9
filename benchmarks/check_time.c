/* Times the analysis behind `copylift check`, kernel by kernel and without the parse. It takes the same arguments.
 *
 * Each kernel is analysed twice. The exit status is 1 if the two runs report differently. */
#include "checker/check.h"
#include "driver/project/project.h"
#include "driver/report/remarks.h"

#include <stdlib.h>
#include <time.h>

typedef VEC(double) Times;

static double cpu_milliseconds(void)
{
    return 1000.0 * (double)clock() / CLOCKS_PER_SEC;
}

/* Returns the remarks, as one text. */
static const char *check_alone(Arena *arena, const Project *project, const Unit *unit, Kernel *kernel, double *time)
{
    Unit alone = *unit;
    const Unit *pointer = &alone;
    alone.kernels.items = &kernel;
    alone.kernels.count = 1;
    Arena scratch = {0};
    CheckResult result = {0};
    const double start = cpu_milliseconds();
    check_units(&scratch, &(CheckOptions){.rewrite = &project->rewrite}, (Units){&pointer, 1, 1}, &result);
    *time = cpu_milliseconds() - start;
    Text text = {.arena = arena};
    const Remarks remarks = remarks_collect(&scratch, &result.report);
    VEC_FOR (remark, remarks)
        diagnostic_add(&text, remark.level, remark.span, remark.message);
    arena_release(&scratch);
    return text_string(&text);
}

static int compare_times(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int measure(Arena *arena, const Project *project)
{
    Times times = {0};
    size_t unstable = 0;
    VEC_FOR (unit, project->units) {
        VEC_FOR (kernel, unit->kernels) {
            if (!(kernel->body || kernel->body_as_built) || kernel->is_off)
                continue;
            double first, second;
            const char *said = check_alone(arena, project, unit, kernel, &first);
            unstable += !string_equal(said, check_alone(arena, project, unit, kernel, &second));
            printf("%9.1f ms  %s\n", first, kernel->name);
            VEC_PUSH(arena, times, first);
        }
    }
    if (!times.count) {
        diagnose_error("there is no kernel to analyse");
        return EXIT_BAD_INPUT;
    }
    qsort(times.items, times.count, sizeof(double), compare_times);
    printf("%zu kernels: median %.1f ms, slowest %.1f ms; %zu differed between runs\n", times.count,
           times.items[times.count / 2], VEC_LAST(times), unstable);
    return unstable ? EXIT_FINDINGS : EXIT_DONE;
}

int main(int argc, char **argv)
{
    Arena arena = {0};
    Strings words = {0};
    for (int i = 1; i < argc; i++)
        VEC_PUSH(&arena, words, argv[i]);
    Options options;
    Project project;
    const bool is_loaded =
        options_parse(&arena, FOR_CHECK, words, &options) && project_load(&arena, &options, &project);
    const int status = is_loaded ? measure(&arena, &project) : EXIT_BAD_INPUT;
    arena_release(&arena);
    return status;
}
