#include "analysis/sync/schedule.h"

Schedule schedule_empty(Arena *arena, const Kernel *kernel)
{
    return (Schedule){.steps = ARENA_ARRAY(arena, Step, kernel->statements.count)};
}
