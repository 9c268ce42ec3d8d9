/* swapcontext makes a system call on every switch, so it only enters each stack once; _longjmp does the rest. The
 * fortified _longjmp would refuse to jump between stacks. */
#undef _FORTIFY_SOURCE

#include "verifier/machine/fiber.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { GUARD_BYTES = 64 << 10, COLOUR_BYTES = 320 };

typedef struct {
    jmp_buf start, suspended;
    void (*body)(void);
    bool created, started;
} Fiber;

uint64_t fiber_stacks_base;

static Fiber fibers[MAX_THREADS];
static Fiber *current;
static jmp_buf scheduler;

static void enter_stack(void)
{
    if (!_setjmp(current->start))
        _longjmp(scheduler, 1);
    current->body();
}

static void reserve_stacks(void)
{
    void *stacks = mmap(NULL, (size_t)MAX_THREADS * FIBER_STACK_BYTES, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks == MAP_FAILED)
        machine_give_up("cannot reserve address space for thread stacks");
    fiber_stacks_base = (uintptr_t)stacks;
}

static void create_fiber(uint32_t index)
{
    if (!fiber_stacks_base)
        reserve_stacks();
    void *stack = address_to_pointer(fiber_stacks_base + (uint64_t)index * FIBER_STACK_BYTES + GUARD_BYTES);
    ucontext_t context;
    if (mprotect(stack, FIBER_STACK_BYTES - GUARD_BYTES, PROT_READ | PROT_WRITE) != 0 || getcontext(&context) != 0)
        machine_give_up("cannot create a thread's stack");
    /* Stacks that all began at one offset would compete for the same cache sets. */
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = FIBER_STACK_BYTES - GUARD_BYTES - index % 256 * COLOUR_BYTES;
    context.uc_link = NULL;
    makecontext(&context, enter_stack, 0);
    current = &fibers[index];
    current->created = true;
    if (!_setjmp(scheduler))
        setcontext(&context);
}

void fiber_reset(uint32_t fiber, void (*body)(void))
{
    if (!fibers[fiber].created)
        create_fiber(fiber);
    fibers[fiber].body = body;
    fibers[fiber].started = false;
}

void fiber_resume(uint32_t fiber)
{
    current = &fibers[fiber];
    if (_setjmp(scheduler))
        return;
    if (current->started)
        _longjmp(current->suspended, 1);
    current->started = true;
    _longjmp(current->start, 1);
}

void fiber_suspend(void)
{
    if (!_setjmp(current->suspended))
        _longjmp(scheduler, 1);
}
