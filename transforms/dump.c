#include "transforms/dump.h"

#include "core/ir/print.h"
#include "core/support/text.h"
#include "transforms/plan/gate.h"

static unsigned line_of(const Stmt *stmt)
{
    const Span span = stmt->span.file ? stmt->span : stmt_source(stmt)->span;
    return source_line(span.file, span.begin);
}

static void print_assumptions(FILE *stream, const Plan *plan)
{
    const GateTests tests = gate_tests(plan);
    const int64_t *size = plan->assumed.shape.size;
    VEC_FOR (group, plan->decided.groups)
        fprintf(stream, "  line %u: one call copies %zu tile(s), for %s constants\n",
                line_of(group.units.items[0]->statement), group.tiles.count, group.is_symbolic ? "any" : "these");
    VEC_FOR (test, tests)
        fprintf(stream, "  the gate tests %s\n", test.constant->name);
    if (plan_tests_at_run_time(plan))
        fprintf(stream,
                "  the kernel tests for a block of %lld x %lld x %lld, and %zu condition(s) on its parameters\n",
                (long long)size[0], (long long)size[1], (long long)size[2], plan->assumed.preconditions.count);
}

static void print_plan(FILE *stream, const Plan *plan)
{
    const int64_t *size = plan->constraints.shape.size;
    fprintf(stream, "plan for %s, block %lld x %lld x %lld (0 is any)\n", plan->subject->kernel->name,
            (long long)size[0], (long long)size[1], (long long)size[2]);
    VEC_FOR (site, plan->sites) {
        fprintf(stream, "  line %u: %s, %d stage(s)\n", line_of(site.copy->store), rung_name(site.rung),
                site.pipeline ? plan->decided.stages : 1);
        for (int rejection = 0; rejection < REJECTION_COUNT; rejection++)
            if (site.rejections[rejection])
                fprintf(stream, "    %s\n", site.rejections[rejection]->message);
    }
    print_assumptions(stream, plan);
}

static void print_added(FILE *stream, const char *place, AddedList list)
{
    static const char *const texts[] = {[ADDED_WAIT_COPIES] = "wait for all",
                                        [ADDED_WAIT_STAGE] = "wait on the stage's mbarrier",
                                        [ADDED_WAIT_MBARRIERS] = "wait on the mbarriers",
                                        [ADDED_WAIT_STORES] = "wait until stores are written",
                                        [ADDED_PROXY_FENCE] = "a proxy fence",
                                        [ADDED_WARP_BARRIER] = "a warp barrier",
                                        [ADDED_BARRIER] = "a barrier"};
    VEC_FOR (added, list) {
        if (added.kind == ADDED_WAIT_COPIES && added.pending != NOTHING_PENDING)
            fprintf(stream, "  %s wait until %d group(s) are pending\n", place, added.pending);
        else if (added.kind == ADDED_WAIT_STORES && added.pending == STORES_READ)
            fprintf(stream, "  %s wait until stores have read their tiles\n", place);
        else
            fprintf(stream, "  %s %s\n", place, texts[added.kind]);
    }
}

static void print_schedule(FILE *stream, const Plan *plan)
{
    fprintf(stream, "synchronisation of %s\n", plan->subject->kernel->name);
    VEC_FOR (stmt, plan->subject->kernel->statements) {
        const Step *step = &plan->decided.schedule.steps[stmt->id];
        if (step->before.count)
            print_added(stream, string_format(plan->arena, "line %u: before it,", line_of(stmt)), step->before);
        const struct {
            bool holds;
            const char *text;
        } changes[] = {
            {step->starts != NULL, "before it, the prologue"},
            {step->is_moved, "moved into the prefetch"},
            {step->is_removed, "barrier removed"},
            {step->prefetches != NULL, "after it, the prefetch"},
        };
        for (size_t i = 0; i < COUNT_OF(changes); i++)
            if (changes[i].holds)
                fprintf(stream, "  line %u: %s\n", line_of(stmt), changes[i].text);
        if (step->after.count)
            print_added(stream, string_format(plan->arena, "line %u: after it,", line_of(stmt)), step->after);
    }
    print_added(stream, "at the end:", plan->decided.schedule.at_end);
}

static void print_facts(FILE *stream, const Instance *instance)
{
    const Facts *facts = instance->subject.facts;
    fprintf(stream, "facts of %s\n", facts->kernel->name);
    VEC_FOR (shape, instance->launches.guesses)
        fprintf(stream, "  block %lld x %lld x %lld\n", (long long)shape.size[0], (long long)shape.size[1],
                (long long)shape.size[2]);
    VEC_FOR (stmt, facts->kernel->statements) {
        VEC_FOR (access, facts_of(facts, stmt)->accesses) {
            fprintf(stream, "  line %u: %s", line_of(stmt), access->writes ? "writes" : "reads");
            VEC_FOR (root, access->roots)
                fprintf(stream, " %s", name_of(root));
            fprintf(stream, "%s, %s threads, %s address\n", access->any_global ? " (or any global memory)" : "",
                    facts_all_reach(facts, stmt) ? "all" : "some",
                    !access->address          ? "any"
                    : access->address->varies ? "varying"
                                              : "uniform");
        }
    }
}

static void print_matches(FILE *stream, const Instance *instance)
{
    static const char *const forms[] = {"as written", "through temporaries or calls", "in a macro or a setter",
                                        "by reference"};
    fprintf(stream, "matches in %s\n", instance->subject.kernel->name);
    VEC_FOR (copy, instance->copies) {
        const Stmt *loop = tile_loop_around(&instance->subject, copy);
        fprintf(stream, "  line %u: store to %s, %s", line_of(copy->store), name_of(copy->tile),
                copy->refusal ? copy->refusal->message : forms[copy->form]);
        if (loop)
            fprintf(stream, ", in the tile loop of line %u", line_of(loop));
        fputc('\n', stream);
    }
}

void dump_kernel(const RewriteOptions *options, const Kernel *kernel)
{
    if (options->dump & DUMP_IR)
        kernel_print(options->dump_stream, kernel);
}

void dump_instance(const RewriteOptions *options, const Instance *instance)
{
    if (options->dump & DUMP_FACTS)
        print_facts(options->dump_stream, instance);
    if (options->dump & DUMP_MATCHES)
        print_matches(options->dump_stream, instance);
}

void dump_plan(const RewriteOptions *options, const Plan *plan)
{
    if (options->dump & DUMP_PLAN)
        print_plan(options->dump_stream, plan);
    if (options->dump & DUMP_SYNC)
        print_schedule(options->dump_stream, plan);
}
