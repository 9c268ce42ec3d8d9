#include "core/support/workers.h"
#include "core/support/text.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { LARGE = 3 << 20 };

static void *greet(Arena *arena, const void *name)
{
    if (string_equal(name, "killed"))
        raise(SIGKILL);
    if (string_equal(name, "quits"))
        _exit(0);
    memset(arena_alloc(arena, LARGE), 1, LARGE);
    Strings *words = ARENA_NEW(arena, Strings);
    VEC_PUSH(arena, *words, "hello");
    VEC_PUSH(arena, *words, string_copy(arena, name));
    return words;
}

static void *scribble(Arena *arena, const void *words)
{
    ((const Strings *)words)->items[0] = "scribbled";
    return arena_alloc(arena, 1);
}

static void results_arrive_and_a_crash_costs_one_task(void **state)
{
    (void)state;
    Arena arena = {0};
    Task tasks[] = {{.run = greet, .input = "first"},
                    {.run = greet, .input = "killed"},
                    {.run = greet, .input = "quits"},
                    {.run = greet, .input = "last"}};
    workers_run(&arena, tasks, COUNT_OF(tasks), 2);
    assert_string_equal(tasks[1].failure, strsignal(SIGKILL));
    assert_string_equal(tasks[2].failure, "exit status 0");
    const Strings *first = tasks[0].result, *last = tasks[3].result;
    assert_string_equal(first->items[1], "first");
    assert_string_equal(last->items[1], "last");

    Task later = {.run = scribble, .input = first};
    workers_run(&arena, &later, 1, 1);
    assert_non_null(later.result);
    assert_string_equal(first->items[0], "hello");
    arena_release(&arena);
}

int main(void)
{
    unsetenv("COPYLIFT_NO_FORK");
    const struct CMUnitTest tests[] = {cmocka_unit_test(results_arrive_and_a_crash_costs_one_task)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
