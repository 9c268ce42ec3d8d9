#include "verifier/launches/dry_run.h"

#include "core/support/process.h"
#include "core/support/text.h"
#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/order.h"
#include "verifier/machine/sites.h"
#include "verifier/runtime/runtime.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    /* Together they are too large for the allocator to fill. */
    BYTES_BEFORE = 4 << 20,
    BYTES_AFTER = 64 << 20,
    LARGEST_BUFFER_BYTES = 8 << 20,
    FILL_BYTES = 1024,
    ALIGNED_ELEMENTS = 256,
    ACCESSES_PER_CPU_SECOND = 2000000, /* far fewer than are made, for the timer of a loop that makes none */
    SHARED_UNIT_BYTES = 16,
};

/* The elements that were touched, counted from the start of the allocation. */
typedef struct {
    uint64_t first, end;
    bool is_written;
} Extent;

/* In memory that both processes see. */
typedef struct {
    DryRun dry_run;
    uint64_t shared_bytes;
    Extent extents[];
} Findings;

typedef struct {
    uint32_t thread, iterations;
    Time last;
    Dim3 block;
    bool has_run;
} SiteUse;

static struct {
    Findings *findings; /* NULL outside a dry run's process */
    const MadeLaunch *launch;
    uint64_t most_accesses;
    PlacedArguments placed;
    bool **is_filled; /* by argument and by run of elements */
    SiteUse *sites;
    bool *is_set[SHARED_SLOTS]; /* by byte of shared memory, in any block */
} watch;

static _Noreturn void end_invalid(const char *problem)
{
    snprintf(watch.findings->dry_run.problem, sizeof watch.findings->dry_run.problem, "%s", problem);
    _exit(0);
}

void dry_run_give_up(const char *reason)
{
    if (!watch.findings)
        return;
    watch.findings->dry_run.is_unmodelled = true;
    end_invalid(reason);
}

static void end_if_faulty(void)
{
    if (!launch_faults.count)
        return;
    const Fault *fault = launch_faults.items;
    const SourceLine place = code_site(fault->party.site)->place;
    end_invalid(string_format(&machine_arena, "a thread %s, at %s:%u [%s]", fault->party.action,
                              place.path ? place.path : "an unknown place", place.line, fault_code(fault->kind)));
}

static uint64_t elements_per_fill(size_t index)
{
    return FILL_BYTES / watch.placed.interface->parameters.items[index].element_bytes + 1;
}

static void touch_buffer(size_t index, uint64_t offset, uint64_t size, bool writes)
{
    const uint64_t bytes = watch.placed.interface->parameters.items[index].element_bytes,
                   run = elements_per_fill(index);
    const uint64_t first = offset / bytes, end = (offset + size + bytes - 1) / bytes;
    const uint64_t count = watch.placed.buffers[index]->size / bytes;
    Extent *extent = &watch.findings->extents[index];
    extent->first = first < extent->first ? first : extent->first;
    extent->end = end > extent->end ? end : extent->end;
    extent->is_written |= writes;
    if ((extent->end - extent->first) * bytes > LARGEST_BUFFER_BYTES)
        end_invalid("it needs too large a buffer");
    for (uint64_t at = first / run; at * run < end; at++) {
        if (!watch.is_filled[index][at])
            arguments_fill(&watch.placed, index, at * run, at * run + run < count ? at * run + run : count);
        watch.is_filled[index][at] = true;
    }
}

static void touch_shared(const DeviceObject *object, uint64_t offset, uint64_t size, bool writes)
{
    bool **is_set = &watch.is_set[(object->base - SHARED_WINDOW_BASE) >> SHARED_SLOT_BITS];
    if (!*is_set)
        *is_set = ARENA_ARRAY(&machine_arena, bool, object->size + 1);
    if (writes)
        memset(*is_set + offset, true, size);
    watch.findings->dry_run.reads_unset |= !(*is_set)[offset];
    if (object == watch.launch->kernel->dynamic_shared && offset + size > watch.findings->shared_bytes)
        watch.findings->shared_bytes = offset + size;
}

static void count_site(SiteId site, bool reads_buffer)
{
    DryRun *dry_run = &watch.findings->dry_run;
    SiteUse *use = &watch.sites[site];
    if (!use->has_run) {
        *use = (SiteUse){.thread = running.thread, .block = running.block_index, .has_run = true};
        dry_run->sites++;
    }
    if (!reads_buffer || use->thread != running.thread || use->last == order_now ||
        memcmp(&use->block, &running.block_index, sizeof use->block) != 0)
        return;
    use->last = order_now;
    if (++use->iterations > dry_run->iterations)
        dry_run->iterations = use->iterations;
}

static void observe(const DeviceObject *object, uint64_t address, uint64_t size, AccessKind kind, SiteId site)
{
    end_if_faulty();
    if (++watch.findings->dry_run.accesses > watch.most_accesses) {
        for (size_t i = 0; kind == ACCESS_WRITE && i < watch.placed.interface->parameters.count; i++)
            if (watch.placed.buffers[i] == object)
                watch.findings->dry_run.last_updated = i + 1;
        end_invalid("it takes too long");
    }
    if (object->kind == OBJECT_SHARED) {
        touch_shared(object, address - object->base, size, kind != ACCESS_READ);
    } else {
        for (size_t i = 0; i < watch.placed.interface->parameters.count; i++)
            if (watch.placed.buffers[i] == object)
                touch_buffer(i, address - object->base, size, kind == ACCESS_WRITE);
    }
    /* A scalar variable may be the loop's bound, which is read once more than the loop runs. */
    count_site(site, object->kind != OBJECT_SHARED && kind != ACCESS_WRITE && object->size > size);
}

static uint64_t elements_before(const Parameter *parameter, const Argument *argument)
{
    return (uint64_t)(BYTES_BEFORE / ALIGNED_ELEMENTS / parameter->element_bytes) * ALIGNED_ELEMENTS +
           argument->offset % ALIGNED_ELEMENTS;
}

static _Noreturn void run_in_child(const MadeLaunch *launch, uint64_t seed)
{
    const KernelInterface *interface = launch->kernel->interface;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setitimer(ITIMER_VIRTUAL,
              &(struct itimerval){.it_value = {(time_t)(watch.most_accesses / ACCESSES_PER_CPU_SECOND), 0}}, NULL);
    watch.launch = launch;
    watch.sites = ARENA_ARRAY(&machine_arena, SiteUse, code_sites.count + 1);
    watch.is_filled = ARENA_ARRAY(&machine_arena, bool *, interface->parameters.count + 1);
    for (size_t i = 0; i < interface->parameters.count; i++) {
        Argument *argument = &launch->arguments[i];
        if (argument->kind != ARGUMENT_BUFFER)
            continue;
        argument->offset = elements_before(&interface->parameters.items[i], argument);
        argument->count = BYTES_AFTER / interface->parameters.items[i].element_bytes + 1;
        watch.findings->extents[i] = (Extent){argument->offset, argument->offset + 1, false};
    }
    watch.placed = arguments_place(&machine_arena, interface, launch->arguments, seed);
    for (size_t i = 0; i < interface->parameters.count; i++)
        if (watch.placed.buffers[i])
            watch.is_filled[i] =
                ARENA_ARRAY(&machine_arena, bool,
                            (launch->arguments[i].offset + launch->arguments[i].count) / elements_per_fill(i) + 1);

    const GridLaunch configured = made_launch_configure(launch, &watch.placed);
    const char *rejection = runtime_find_rejection(&machine_arena, &configured);
    if (rejection)
        end_invalid(rejection);
    launch_faults.count = 0;
    checked_observer = observe;
    grid_run(&configured, (BlockSampling){0}, &(GridProgress){0});
    end_if_faulty();
    watch.findings->dry_run.is_valid = true;
    _exit(0);
}

static void cut_to_size(const Findings *findings, MadeLaunch *launch, bool *is_written)
{
    const KernelInterface *interface = launch->kernel->interface;
    for (size_t i = 0; i < interface->parameters.count; i++) {
        Argument *argument = &launch->arguments[i];
        if (argument->kind != ARGUMENT_BUFFER)
            continue;
        const Extent extent = findings->extents[i];
        const uint64_t pointer = elements_before(&interface->parameters.items[i], argument);
        argument->count = extent.end - pointer;
        argument->offset = pointer - extent.first / ALIGNED_ELEMENTS * ALIGNED_ELEMENTS;
        is_written[i] = extent.is_written;
    }
    if (launch->shared_bytes < 0)
        launch->shared_bytes =
            (int64_t)((findings->shared_bytes + SHARED_UNIT_BYTES - 1) / SHARED_UNIT_BYTES * SHARED_UNIT_BYTES);
}

DryRun dry_run_launch(Arena *arena, MadeLaunch *launch, uint64_t seed, uint64_t most_accesses)
{
    const size_t count = launch->kernel->interface->parameters.count, size = sizeof(Findings) + count * sizeof(Extent);
    Findings *findings = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    const int child = findings == MAP_FAILED ? -1 : fork();
    if (child < 0)
        machine_give_up("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        watch.findings = findings;
        watch.most_accesses = most_accesses;
        run_in_child(launch, seed);
    }
    const int status = process_wait(child);
    DryRun dry_run = findings->dry_run;
    if (status != 0)
        snprintf(dry_run.problem, sizeof dry_run.problem, "%s",
                 status == PROCESS_SIGNALLED + SIGVTALRM ? "it takes too long" : "it crashes");
    if (status == PROCESS_SIGNALLED + SIGVTALRM)
        dry_run.accesses = 4 * most_accesses;
    dry_run.is_written = ARENA_ARRAY(arena, bool, count + 1);
    if (dry_run.is_valid)
        cut_to_size(findings, launch, dry_run.is_written);
    munmap(findings, size);
    return dry_run;
}
