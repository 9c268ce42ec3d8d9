/* Fibers: a stack for each GPU thread, and switches between them and the scheduler. */
#pragma once

#include "verifier/machine/machine.h"

/* Twice the local memory that a GPU thread may have. Only the part in use costs memory. */
enum { FIBER_STACK_BYTES = 1 << 20 };

extern uint64_t fiber_stacks_base;

static inline bool fiber_stacks_hold(uint64_t address)
{
    return address - fiber_stacks_base < (uint64_t)MAX_THREADS * FIBER_STACK_BYTES;
}

/* Makes the fiber start `body` when it is next resumed, whatever it was doing. The body must not return. */
void fiber_reset(uint32_t fiber, void (*body)(void));
/* Runs the fiber until it suspends itself. */
void fiber_resume(uint32_t fiber);
void fiber_suspend(void);
