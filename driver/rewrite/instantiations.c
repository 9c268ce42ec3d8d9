#include "driver/rewrite/instantiations.h"

#include "rewriter/emit.h"
#include "rewriter/merge/merge.h"
#include "transforms/layouts/choose.h"
#include "transforms/passes.h"
#include "transforms/plan/gate.h"
#include "transforms/search.h"

enum { ALWAYS_COUNTED = 16 };

typedef struct {
    Arena *arena;
    const RewriteOptions *options;
    Instances instances;
    Kernels refused;
    size_t round; /* see search_shape */
} Family;

typedef VEC(Attempt *) Members;

static Attempt attempt(const Family *f, const Instance *instance, Constraints constraints)
{
    constraints.shape = search_shape(&instance->launches, f->round);
    Attempt made = {.plan = plan_make(f->arena, f->options, instance, constraints)};
    if (!plan_score(made.plan))
        return made;
    made.templates = emit_plan(made.plan);
    const char *hidden = runtime_name_hidden_by_macro(f->arena, &made.templates, instance->subject.unit);
    if (!hidden)
        return made;
    /* A plainer rewrite uses fewer names. */
    Constraints plainer = {.most_stages = 2, .tests_arguments = constraints.tests_arguments};
    if (!constraints.allows_tiles && !constraints.allows_layouts)
        plainer.keeps_copies =
            refusal(f->arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: a macro hides the runtime's '%s'", hidden);
    plainer.allows_tiles = constraints.allows_tiles && (constraints.allows_layouts || constraints.allows_tensors);
    return attempt(f, instance, plainer);
}

/* ---- Choosing among the texts ---- */

/* Those with the leader's text, less any whose gate would also let in one without it. */
static Members members_like(const Family *f, const Merged *merged, const Attempt *leader, bool *is_grouped)
{
    Members alike = {0}, others = {0}, members = {0};
    for (size_t i = 0; i < merged->attempts.count; i++) {
        Attempt *other = &merged->attempts.items[i];
        const bool is_alike = plan_score(other->plan) && other->plan->decided.stages == leader->plan->decided.stages &&
                              templates_match(f->arena, &leader->templates, &other->templates);
        Members *side = is_alike ? &alike : &others;
        VEC_PUSH(f->arena, *side, other);
        is_grouped[i] |= is_alike;
    }
    VEC_FOR (member, alike) {
        bool joins = true;
        for (size_t i = 0; i < others.count && joins; i++)
            joins = !gate_admits(member->plan, others.items[i]->plan->subject->kernel);
        VEC_FOR (kernel, f->refused)
            joins = joins && !gate_admits(member->plan, kernel);
        if (joins)
            VEC_PUSH(f->arena, members, member);
    }
    return members;
}

/* Takes the members' text if that is the best so far. False if some number of it has no spelling. */
static bool try_members(const Family *f, Merged *merged, Members members)
{
    int score = 0;
    Plans plans = {0};
    TemplateList templates = {0};
    bool warns = !f->refused.count && members.count == merged->attempts.count;
    VEC_FOR (member, members) {
        score += plan_score(member->plan);
        warns &= !gate_tests_target(member->plan) && !member->plan->subject->kernel->is_probe;
        VEC_PUSH(f->arena, plans, member->plan);
        VEC_PUSH(f->arena, templates, &member->templates);
    }
    EditTemplates text;
    if (score <= merged->score)
        return true;
    if (!templates_merge(f->arena, plans, templates, warns, &text))
        return false;
    merged->score = score;
    merged->templates = text;
    for (size_t i = 0; i < merged->attempts.count; i++)
        merged->attempts.items[i].is_included = false;
    VEC_FOR (member, members)
        member->is_included = true;
    return true;
}

static void choose_members(const Family *f, Merged *merged)
{
    bool *is_grouped = ARENA_ARRAY(f->arena, bool, merged->attempts.count);
    for (size_t i = 0; i < merged->attempts.count; i++) {
        if (is_grouped[i] || !plan_score(merged->attempts.items[i].plan))
            continue;
        const Members members = members_like(f, merged, &merged->attempts.items[i], is_grouped);
        if (try_members(f, merged, members))
            continue;
        VEC_FOR (leader, members) {
            Members admitted = {0};
            VEC_FOR (member, members)
                if (gate_admits(leader->plan, member->plan->subject->kernel))
                    VEC_PUSH(f->arena, admitted, member);
            try_members(f, merged, admitted);
        }
    }
}

static bool leaves_out_a_plan(const Merged *merged)
{
    for (size_t i = 0; i < merged->attempts.count; i++)
        if (!merged->attempts.items[i].is_included && plan_score(merged->attempts.items[i].plan))
            return true;
    return false;
}

static Merged merge_under(const Family *f, Constraints constraints)
{
    Merged merged = {0};
    bool has_conflicts = false;
    VEC_FOR (instance, f->instances) {
        /* Counting bank conflicts is most of a plan's time. Matrix cores aside, a clean start is taken to last. */
        const Kernel *kernel = instance->subject.kernel;
        Constraints own = constraints;
        own.allows_layouts &=
            has_conflicts || merged.attempts.count < ALWAYS_COUNTED || uses_matrix_cores(kernel, kernel->body);
        const Attempt made = attempt(f, instance, own);
        has_conflicts |= made.plan->layouts.count || made.plan->kept_layouts.count;
        VEC_PUSH(f->arena, merged.attempts, made);
    }
    choose_members(f, &merged);
    if (constraints.tests_arguments || !leaves_out_a_plan(&merged))
        return merged;
    constraints.tests_arguments = true;
    const Merged apart = merge_under(f, constraints);
    return apart.score > merged.score ? apart : merged;
}

/* ---- Compromises ---- */

static bool has_layouts(const Merged *merged)
{
    VEC_FOR (made, merged->attempts)
        if (made.plan->layouts.count)
            return true;
    return false;
}

static bool gives_up_copies(const Merged *merged)
{
    return merged->attempts.count && merged->attempts.items[0].plan->constraints.keeps_copies;
}

/* Says why `best` lacks the layouts that each instantiation would have had by itself. */
static void explain_layouts(Arena *arena, Merged *best, const Merged *wanted)
{
    for (size_t i = 0; i < best->attempts.count; i++) {
        const Attempt *made = &best->attempts.items[i];
        const Plan *alone = wanted->attempts.items[i].plan;
        if (made->plan->constraints.allows_layouts && made->is_included)
            continue;
        made->plan->kept_layouts = alone->kept_layouts;
        VEC_FOR (layout, alone->layouts)
            layouts_keep(made->plan, layout.use->array,
                         refusal(arena, REASON_OTHER_INSTANTIATION, NULL, NULL,
                                 "'%s' keeps its layout in '%s': no one text suits all instantiations",
                                 layout.use->array->name, alone->subject->kernel->name));
    }
}

static Merged merge_round(const Family *f)
{
    const Merged fullest = merge_under(f, search_fullest(f->options));
    const ConstraintList compromises = search_compromises(f->arena, f->options, has_layouts(&fullest));
    Merged best = fullest;
    for (size_t i = 0; i < compromises.count && (leaves_out_a_plan(&best) || gives_up_copies(&best)); i++) {
        const Merged merged = merge_under(f, compromises.items[i]);
        best = merged.score > best.score ? merged : best;
    }
    explain_layouts(f->arena, &best, &fullest);
    return best;
}

Merged merge_instances(Arena *arena, const RewriteOptions *options, Instances instances, Kernels refused)
{
    Family family = {arena, options, instances, refused, 0};
    size_t rounds = 1;
    VEC_FOR (instance, instances)
        rounds = instance->launches.guesses.count > rounds ? instance->launches.guesses.count : rounds;
    Merged best = merge_round(&family);
    for (family.round = 1; family.round < rounds && family.round < MOST_GUESSES; family.round++) {
        const Merged merged = merge_round(&family);
        best = merged.score > best.score ? merged : best;
    }
    return best;
}
