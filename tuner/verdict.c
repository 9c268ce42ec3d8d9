#include "tuner/verdict.h"

#include "core/support/text.h"

bool entry_is_of(const Workbench *bench, const Contest *contest, const Unit *unit, const Entry *original)
{
    const Kernel *own = contest->members.items[0].kernel;
    const Kernel *kernel =
        string_equal(original->plain, own->function->name) ? occupancy_kernel_of(bench, unit, original) : NULL;
    return kernel && string_equal(kernel->scope, own->scope);
}

static bool keeps_matrix_cores_busy(const Kernel *kernel, Occupancy occupancy)
{
    enum { ENOUGH_THREADS = 256 };
    return kernel->body && uses_matrix_cores(kernel, kernel->body) &&
           occupancy.blocks * occupancy.threads >= ENOUGH_THREADS;
}

/* A bound takes a few registers away, and for more it spills. */
static bool bound_may_gain_block(Occupancy occupancy, const Target *target)
{
    Entry fewer = *occupancy.entry;
    fewer.registers -= fewer.registers / 4;
    return entry_resident_blocks(&fewer, target, occupancy.threads, 0) > occupancy.blocks;
}

/* The static rules have weighed the blocks that shared memory costs, unless a count of stages overruled them. */
static bool is_in_doubt(const Contest *contest, Occupancy after, const Target *target)
{
    const Kernel *kernel = contest->members.items[0].kernel;
    const int most =
        kernel->hints.stages ? target_resident_blocks(target, after.threads, 0) : after.blocks_but_for_registers;
    if (!after.entry)
        return false;
    const bool is_enough = keeps_matrix_cores_busy(kernel, after) && !bound_may_gain_block(after, target);
    return after.entry->spill_bytes || !after.can_launch || (after.blocks < most && !is_enough) || kernel->hints.blocks;
}

bool verdict_needs_original(Arena *arena, const Workbench *bench, const Contest *contest, Builds version, size_t index,
                            const Report *report)
{
    const Build *build = &version.items[index];
    const Entries originals = occupancy_originals(arena, bench, version, index);
    VEC_FOR (original, originals)
        if (entry_is_of(bench, contest, build->unit->unit, &original) &&
            is_in_doubt(contest, occupancy_of(arena, bench, version, index, &original, report), build->target))
            return true;
    return build->compiled.errors;
}

static bool prefetches(const KernelReport *report)
{
    for (size_t i = 0; report && i < report->copies.count; i++)
        if (report->copies.items[i].rung != RUNG_NONE && report->copies.items[i].stages > 1)
            return true;
    return false;
}

/* Other blocks hide the latency of a block's loads, and so does a pipeline. Matrix cores need few warps besides, and
 * a promoted loop no longer waits for global memory in each iteration. */
static bool pipeline_repays(const Kernel *kernel, const KernelReport *report, Occupancy before, Occupancy after)
{
    enum { ENOUGH_THREADS = 512 };
    if (kernel->body && uses_matrix_cores(kernel, kernel->body))
        return keeps_matrix_cores_busy(kernel, after) || after.blocks + 1 == before.blocks;
    const bool keeps_most =
        report->promotions.count ? 2 * after.blocks >= before.blocks : 3 * after.blocks >= 2 * before.blocks;
    return keeps_most && after.blocks * after.threads >= ENOUGH_THREADS;
}

static Verdict compare(const Kernel *kernel, Occupancy before, Occupancy after, const Report *report)
{
    if (!before.entry)
        return VERDICT_SOUND;
    if (before.can_launch && !after.can_launch)
        return VERDICT_CANNOT_LAUNCH;
    if (after.entry->spill_bytes > before.entry->spill_bytes)
        return VERDICT_SPILLS;
    const bool loses_blocks = after.blocks < before.blocks;
    const KernelReport *own = report_of_kernel(report, kernel);
    if (loses_blocks && !(prefetches(own) && pipeline_repays(kernel, own, before, after)))
        return VERDICT_LOSES_BLOCKS;
    /* Compilers unroll by a size limit, so a little more code can cost a loop a factor of several. */
    enum { FACTOR = 4, FEWEST = 64 };
    if (before.entry->unrolled >= FEWEST && FACTOR * after.entry->unrolled <= before.entry->unrolled)
        return VERDICT_LOSES_UNROLLING;
    return loses_blocks ? VERDICT_REPAYS_BLOCKS : VERDICT_SOUND;
}

static const char *describe(Arena *arena, const Target *target, Occupancy before, Occupancy after)
{
    if (!before.entry)
        return string_format(arena, "on %s, registers %d, spilled bytes %d, resident blocks %d", target->name,
                             after.entry->registers, after.entry->spill_bytes, after.blocks);
    return string_format(arena, "on %s, registers %d -> %d, spilled bytes %d -> %d, resident blocks %d -> %d",
                         target->name, before.entry->registers, after.entry->registers, before.entry->spill_bytes,
                         after.entry->spill_bytes, before.blocks, after.blocks);
}

/* One bound serves all targets, so it is the least that any of them wants. */
static void want_bound(Finding *finding, Occupancy before, Occupancy after)
{
    const int blocks = before.blocks < after.blocks_but_for_registers ? before.blocks : after.blocks_but_for_registers;
    if (before.entry && (blocks > after.blocks || !after.can_launch) && (!finding->bound || blocks < finding->bound))
        finding->bound = blocks;
}

void verdict_add(Arena *arena, const Workbench *bench, const Contest *contest, Builds version, size_t index,
                 const Report *report, Finding *finding)
{
    const Build *build = &version.items[index];
    if (build->compiled.errors) {
        *finding = (Finding){.has_code = true, .verdict = VERDICT_DOES_NOT_COMPILE, .figures = "it does not compile"};
        return;
    }
    const Entries originals = occupancy_originals(arena, bench, version, index);
    VEC_FOR (original, originals) {
        if (!entry_is_of(bench, contest, build->unit->unit, &original))
            continue;
        const Kernel *kernel = occupancy_kernel_of(bench, build->unit->unit, &original);
        const Occupancy before = occupancy_of(arena, bench, bench->originals, index, &original, NULL),
                        after = occupancy_of(arena, bench, version, index, &original, report);
        if (!after.entry)
            continue;
        const Verdict verdict =
            is_in_doubt(contest, after, build->target) ? compare(kernel, before, after, report) : VERDICT_SOUND;
        if (!finding->has_code || verdict > finding->verdict) {
            finding->verdict = verdict;
            finding->figures = describe(arena, build->target, before, after);
        }
        finding->has_code = true;
        finding->most_blocks = after.blocks > finding->most_blocks ? after.blocks : finding->most_blocks;
        finding->uses_matrix_cores |= kernel->body && uses_matrix_cores(kernel, kernel->body);
        if (is_in_doubt(contest, after, build->target))
            want_bound(finding, before, after);
        VEC_PUSH(
            arena, finding->measurements,
            (Measurement){kernel,
                          {build->target->name, after.threads, occupancy_figures(before), occupancy_figures(after)}});
    }
}

const char *verdict_text(Verdict verdict)
{
    static const char *const texts[] = {
        [VERDICT_SOUND] = "keeps its resident blocks",
        [VERDICT_REPAYS_BLOCKS] = "trades resident blocks for its pipeline",
        [VERDICT_LOSES_UNROLLING] = "keeps the compiler from unrolling the loop",
        [VERDICT_LOSES_BLOCKS] = "costs resident blocks",
        [VERDICT_SPILLS] = "spills",
        [VERDICT_CANNOT_LAUNCH] = "needs too many registers to launch",
        [VERDICT_DOES_NOT_COMPILE] = "does not compile",
    };
    return texts[verdict];
}
