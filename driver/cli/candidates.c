#include "driver/cli/candidates.h"

#include "transforms/cost.h"

void contest_steer(const Contest *contest, const Steering *steering)
{
    VEC_FOR (member, contest->members) {
        member.kernel->is_off = !steering;
        member.kernel->steering = steering ? steering_within(member.own, *steering) : member.own;
        VEC_FOR (variant, member.kernel->by_architecture)
            if (variant)
                variant->steering = member.kernel->steering;
    }
}

Candidate contest_describe(Arena *arena, const Contest *contest, Steering steering, const Lifted *lifted)
{
    Candidate candidate = {.steering = steering};
    if (!lifted)
        return candidate;
    const Edits edits = edits_within(arena, &lifted->edits, contest->function->span);
    VEC_FOR (edit, edits)
        if (edit.span.end > contest->function->span.begin) /* and so is not the #include above it */
            candidate.text = hash_string(candidate.text + edit.span.begin, edit.text);
    /* The copies may be in helpers, whose text lies elsewhere. */
    VEC_FOR (report, lifted->report.kernels) {
        if (!span_same(report->span, contest->function->name_span))
            continue;
        VEC_FOR (copy, report->copies) {
            VEC_FOR (reason, copy.reasons)
                candidate.guessed_occupancy |= cost_guessed_occupancy(&reason);
            if (copy.rung == RUNG_NONE)
                continue;
            candidate.text = hash_string(candidate.text, string_format(arena, "%d %d", copy.rung, copy.stages));
            candidate.copies++;
            candidate.prefetched += copy.stages > 1;
        }
    }
    return candidate;
}

static Contests gather_contests(Arena *arena, const Project *project)
{
    Contests contests = {0};
    const KernelNames names = lift_list_kernels(arena, project);
    VEC_FOR (name, names) {
        Contest contest = {0};
        bool is_selected = false;
        VEC_FOR (unit, project->units) {
            VEC_FOR (kernel, unit->kernels) {
                if (kernel->is_off || !span_same(kernel->function->name_span, name))
                    continue;
                contest.function = kernel->function;
                is_selected |= kernel_is_selected(&project->rewrite, kernel);
                VEC_PUSH(arena, contest.members, (Steered){kernel, kernel->steering});
            }
        }
        if (is_selected)
            VEC_PUSH(arena, contests, contest);
    }
    return contests;
}

/* Asking for a rung or for stages overrules the cost model. A compiler's figures can do that only where the model
 * guessed at registers. */
static bool can_be_judged_statically(Candidate candidate, Candidate usual)
{
    if (candidate.prefetched > usual.prefetched)
        return usual.guessed_occupancy;
    return candidate.copies - candidate.prefetched <= usual.copies - usual.prefetched;
}

static bool promises_more(Candidate a, Candidate b)
{
    return a.prefetched != b.prefetched ? a.prefetched > b.prefetched : a.steering.layout > b.steering.layout;
}

static void add_candidate(Arena *arena, Candidates *list, Candidate candidate)
{
    VEC_FOR (known, *list)
        if (known.text == candidate.text)
            return;
    VEC_PUSH(arena, *list, candidate);
    for (size_t i = list->count - 1; i && promises_more(candidate, list->items[i - 1]); i--) {
        list->items[i] = list->items[i - 1];
        list->items[i - 1] = candidate;
    }
}

typedef VEC(Steering) Steerings;

/* The default comes first, and fewer words before more. */
static Steerings list_steerings(Arena *arena, const RewriteOptions *options, bool is_timed)
{
    static const Rung rungs[] = {RUNG_NONE, RUNG_TILE, RUNG_ELEMENT, RUNG_TENSOR};
    static const int stages[] = {0, 2, 3, 4, 1};
    const size_t rung_count = is_timed ? COUNT_OF(rungs) : COUNT_OF(rungs) - 1;
    const size_t stage_count = options->steering.stages ? 1 : is_timed ? COUNT_OF(stages) : 2;
    Steerings list = {0};
    for (int layout = 0; layout <= !options->steering.layout; layout++)
        for (size_t rung = 0; rung < rung_count; rung++)
            for (size_t stage = 0; stage < stage_count; stage++)
                VEC_PUSH(arena, list,
                         (Steering){.rung = rungs[rung], .stages = stages[stage], .layout = layout ? LAYOUT_AUTO : 0});
    return list;
}

Contests candidates_list(Arena *arena, const Project *project, bool is_timed)
{
    const Contests contests = gather_contests(arena, project);
    const Steerings steerings = list_steerings(arena, &project->rewrite, is_timed);
    Candidate *usual = ARENA_ARRAY(arena, Candidate, contests.count);
    for (size_t s = 0; s < steerings.count; s++) {
        VEC_FOR (contest, contests)
            contest_steer(&contest, &steerings.items[s]);
        const Lifted *lifted = lift_unchecked(arena, project);
        for (size_t i = 0; i < contests.count; i++) {
            const Candidate candidate = contest_describe(arena, &contests.items[i], steerings.items[s], lifted);
            usual[i] = s ? usual[i] : candidate;
            if (candidate.text && (is_timed || can_be_judged_statically(candidate, usual[i])))
                add_candidate(arena, &contests.items[i].candidates, candidate);
        }
    }
    return contests;
}
