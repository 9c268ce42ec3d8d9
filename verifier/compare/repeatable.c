#include "verifier/compare/repeatable.h"

#include <stdlib.h>
#include <time.h>

enum { CALLS_PER_SECOND = 1000 };

static int64_t first_second;

static time_t repeatable_time(time_t *result)
{
    static _Atomic int64_t calls;
    const time_t now = first_second + calls++ / CALLS_PER_SECOND;
    if (result)
        *result = now;
    return now;
}

static void *zeroed_malloc(size_t size)
{
    return calloc(1, size ? size : 1);
}

static void *zeroed_new(size_t size)
{
    void *memory = zeroed_malloc(size);
    if (!memory)
        machine_give_up("the program's host code ran out of memory");
    return memory;
}

void repeatable_add_functions(Arena *arena, NativeFunctions *functions, int64_t start_time)
{
    const NativeFunction table[] = {
        NATIVE_FUNCTION("time", repeatable_time),
        NATIVE_FUNCTION("malloc", zeroed_malloc),
        NATIVE_FUNCTION("_Znwm", zeroed_new),
        NATIVE_FUNCTION("_Znam", zeroed_new),
        /* These are not replaced, but only a static library has them. */
        NATIVE_FUNCTION("atexit", atexit),
        NATIVE_FUNCTION("at_quick_exit", at_quick_exit),
    };
    first_second = start_time;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        VEC_PUSH(arena, *functions, table[i]);
}
