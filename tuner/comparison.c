#include "tuner/comparison.h"

#include "core/support/text.h"
#include "tuner/occupancy.h"

enum { UNKNOWN = -1 };

static json_t *text_json(Arena *arena, const char *bytes)
{
    return json_string(string_as_utf8(arena, bytes));
}

/* The planner counts them, so they are known only for the original and its rewrite. It adds up all targets of the unit.
 */
static long count_conflicts(Contenders contenders, size_t which, const Kernel *kernel, const BenchUnit *unit)
{
    long targets = 0;
    VEC_FOR (build, contenders.items[which].builds)
        targets += build.unit == unit;
    const KernelReport *report = which < 2 ? report_of_kernel(contenders.items[1].report, kernel) : NULL;
    long conflicts = 0;
    if (!targets || !report || !report->layouts.count)
        return UNKNOWN;
    VEC_FOR (layout, report->layouts) {
        if (!layout.conflicts_before && layout.reasons.count)
            return UNKNOWN;
        conflicts += which && layout.bytes ? layout.conflicts : layout.conflicts_before;
    }
    return conflicts / targets;
}

static const char *count_text(Arena *arena, long count)
{
    return count == UNKNOWN ? "-" : string_format(arena, "%ld", count);
}

#define ROW_FORMAT "  %-26s %6s %9s %6s %6s %9s %7s %8s %6s"

static void add_row(Text *table, json_t *rows, const char *version, const char *kernel, const Target *target,
                    Occupancy occupancy, long conflicts)
{
    Arena *arena = table->arena;
    const Entry *entry = occupancy.entry;
    if (!entry) {
        text_addf(table, "  %-26s has no such kernel\n", version);
        return;
    }
    const MainLoop loop = entry->loop;
    const int warps = (occupancy.threads + target->wave_lanes - 1) / target->wave_lanes;
    const double share = (double)occupancy.blocks * warps * target->wave_lanes / target->threads_per_sm;
    text_addf(table, ROW_FORMAT, version,
              !loop.barriers         ? "-"
              : loop.waits_on_global ? "yes"
                                     : "no",
              count_text(arena, conflicts), count_text(arena, occupancy.blocks), count_text(arena, entry->spill_bytes),
              count_text(arena, entry->registers), count_text(arena, entry->shared_bytes),
              count_text(arena, loop.barriers ? loop.barriers : UNKNOWN),
              count_text(arena, loop.barriers ? loop.instructions : UNKNOWN));
    text_addf(table, string_equal(entry->plain, kernel) ? "\n" : "  as %s\n", entry->plain);
    if (entry->calls_library)
        text_add(table, "    It calls ROCm's device library, whose registers are not counted without hipcc.\n");
    json_array_append_new(rows,
                          json_pack("{ss so so so si si si sI sf si si}", "version", version, "entry",
                                    text_json(arena, entry->name), "waits_on_global",
                                    loop.barriers ? json_boolean(loop.waits_on_global) : json_null(), "bank_conflicts",
                                    conflicts == UNKNOWN ? json_null() : json_integer(conflicts), "resident_blocks",
                                    occupancy.blocks, "spill_bytes", entry->spill_bytes, "registers", entry->registers,
                                    "shared_bytes", (json_int_t)entry->shared_bytes, "occupancy", share,
                                    "loop_instructions", loop.instructions, "loop_barriers", loop.barriers));
}

static void add_kernel(Text *table, json_t *kernels, const Workbench *bench, Contenders contenders, size_t index,
                       const Entry *original)
{
    Arena *arena = table->arena;
    const Build *build = &bench->originals.items[index];
    const Kernel *kernel = occupancy_kernel_of(bench, build->unit->unit, original);
    if (!kernel)
        return;
    const Span name = kernel->function->name_span;
    const unsigned line = source_line(name.file, name.begin);
    const Occupancy before = occupancy_of(arena, bench, bench->originals, index, original, NULL);
    text_addf(table, "\n%s:%u: %s on %s, %d threads%s\n" ROW_FORMAT "\n", name.file->path, line, original->name,
              build->target->name, before.threads, before.guesses_threads ? " (a guess: pass --block)" : "", "version",
              "stalls", "conflicts", "blocks", "spills", "registers", "shared", "barriers", "loop");
    json_t *rows = json_array();
    for (size_t i = 0; i < contenders.count; i++) {
        const Contender *contender = &contenders.items[i];
        add_row(table, rows, contender->version->name, original->plain, build->target,
                occupancy_of(arena, bench, contender->builds, index, original, contender->report),
                count_conflicts(contenders, i, kernel, build->unit));
    }
    if (before.lacks_dynamic_bytes)
        text_add(table, "  No launch passes a constant size of dynamic shared memory, so the blocks leave it out.\n");
    json_array_append_new(kernels, json_pack("{so so si ss si so}", "name", text_json(arena, original->name), "path",
                                             text_json(arena, name.file->path), "line", (int)line, "target",
                                             build->target->name, "threads", before.threads, "versions", rows));
}

const char *comparison_static(Arena *arena, const Workbench *bench, Contenders contenders, json_t *kernels)
{
    Text table = {.arena = arena};
    text_add(&table, "Static figures. They are not times.\n"
                     "  stalls     the tile loop waits on global memory before its compute\n"
                     "  conflicts  replays of one warp's shared-memory accesses, as the planner counts them\n"
                     "  blocks     resident on one SM; spills and shared memory are in bytes\n"
                     "  loop       the instructions of one iteration, which are a poor guide to its time\n");
    bool lacks_disassembler = false;
    VEC_FOR (build, bench->originals)
        lacks_disassembler |= !build.unit->compiler->is_hip && !build.unit->compiler->disassembler;
    if (lacks_disassembler)
        text_add(
            &table,
            "Loops are not read, since cuobjdump and nvdisasm are neither on PATH nor beside nvcc. They come with\n"
            "the CUDA toolkit, or from 'conda install -c conda-forge cuda-cuobjdump cuda-nvdisasm'.\n");
    for (size_t i = 0; i < bench->originals.count; i++)
        VEC_FOR (original, bench->originals.items[i].compiled.entries)
            add_kernel(&table, kernels, bench, contenders, i, &original);
    return text_string(&table);
}

json_t *comparison_times(Arena *arena, Timings timings)
{
    json_t *list = json_array();
    VEC_FOR (timing, timings.timings)
        json_array_append_new(
            list, json_pack("{so si ss si ss ss sf sf sf}", "name", text_json(arena, timing.kernel.name), "launch",
                            timing.launch, "shape", timing.shape, "launches_like_it", timing.launches_like_it,
                            "version", timing.version, "results", results_name(timing.results), "microseconds",
                            timing.microseconds, "fastest", timing.fastest, "slowest", timing.slowest));
    return list;
}
