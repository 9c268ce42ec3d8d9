#include "transforms/merge.h"

#include "core/support/text.h"
#include "transforms/cost.h"
#include "transforms/hints.h"
#include "transforms/layout.h"
#include "transforms/pipeline.h"
#include "transforms/rungs/tile.h"
#include "transforms/rungs/tma.h"
#include "transforms/sync.h"

/* The shapes to assume, from the one that needs the least testing. */
enum { SHAPE_ANY, SHAPE_FLAT, SHAPE_PARTIAL, SHAPE_FIRST_GUESS, SHAPE_CHOICES = SHAPE_FIRST_GUESS + 4 };

/* False if the choice is no different from an earlier one. */
static bool choose_shape(const Launches *launches, int choice, Shape *shape)
{
    const size_t guess = (size_t)(choice - SHAPE_FIRST_GUESS);
    switch (choice) {
    case SHAPE_ANY:
        *shape = (Shape){0};
        return true;
    case SHAPE_FLAT:
        *shape = launches->flat;
        return !shape_equal(*shape, (Shape){0});
    case SHAPE_PARTIAL:
        *shape = launches->partial;
        return !shape_equal(*shape, (Shape){0}) && !shape_equal(*shape, launches->flat);
    default:
        *shape = !launches->guesses.count ? launches->flat
                                          : launches->guesses.items[guess < launches->guesses.count ? guess : 0];
        return guess < launches->guesses.count;
    }
}

static Attempt plan_in_layouts(Arena *arena, const RewriteOptions *options, const Instance *instance, Premises premises,
                               Layouts layouts)
{
    Attempt attempt = {.plan = {.arena = arena,
                                .options = options,
                                .instance = instance,
                                .subject = &instance->subject,
                                .premises = premises,
                                .layouts = layouts}};
    Plan *plan = &attempt.plan;
    plan->oracle = oracle_new(arena, plan->subject->facts, premises.shape);
    VEC_FOR (copy, instance->copies)
        VEC_PUSH(arena, plan->sites, steered_site(plan, copy));
    /* Each round ends in a new veto, of which there are only so many. */
    do
        plan_choose(plan);
    while (plan_changes_anything(plan) && (pipeline_veto_late_copies(plan) || !synchronise(plan) ||
                                           cost_veto_idle_copies(plan) || !drafts_write(plan, &attempt.drafts)));
    oracle_release(plan->oracle);
    return attempt;
}

static Attempt plan_instance(Arena *arena, const RewriteOptions *options, const Instance *instance, Premises premises)
{
    Attempt plain = plan_in_layouts(arena, options, instance, premises, (Layouts){0});
    for (int keeps_mechanisms = 0; keeps_mechanisms < 2 && premises.allows_layouts; keeps_mechanisms++) {
        const Layouts layouts = layouts_choose(&plain.plan, keeps_mechanisms);
        if (!layouts.count)
            break;
        Attempt changed = plan_in_layouts(arena, options, instance, premises, layouts);
        changed.plan.kept_layouts = plain.plan.kept_layouts;
        if (layouts_cost_nothing(&changed.plan, &plain.plan))
            return changed;
        VEC_FOR (layout, layouts)
            layouts_keep(&plain.plan, layout.use->array,
                         refusal(arena, REASON_NO_GAIN, NULL, NULL,
                                 "'%s' keeps its layout: the rest of the plan needs it", layout.use->array->name));
    }
    return plain;
}

static bool same_edits(const Edits *a, const Edits *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (!span_same(a->items[i].span, b->items[i].span) || !marks_same_text(a->items[i].text, b->items[i].text))
            return false;
    return a->count == b->count;
}

static bool same_drafts(const Attempt *a, const Attempt *b)
{
    if (!plan_changes_anything(&b->plan) || a->drafts.drafts.count != b->drafts.drafts.count ||
        a->plan.stages != b->plan.stages)
        return false;
    for (size_t i = 0; i < a->drafts.drafts.count; i++)
        if (!same_edits(&a->drafts.drafts.items[i].edits, &b->drafts.drafts.items[i].edits))
            return false;
    return true;
}

typedef VEC(const Attempt *) Members;

/* Fills the marks of one edit. NULL if some number has no spelling that suits all members. */
static const char *fill_marks(Arena *arena, Members members, Plans plans, size_t draft, size_t edit)
{
    const char **rest = ARENA_ARRAY(arena, const char *, members.count);
    Mark *marks = ARENA_ARRAY(arena, Mark, members.count);
    for (size_t i = 0; i < members.count; i++)
        rest[i] = members.items[i]->drafts.drafts.items[draft].edits.items[edit].text;
    const Function *function = members.items[0]->drafts.drafts.items[draft].function;
    const Page page = page_new(arena, function);
    const char *line_break = string_format(arena, "%s%s%s%s", page.newline, lines_indentation(arena, function->span),
                                           page.level, page.level);
    Text text = {.arena = arena};
    while (mark_find(rest[0], &marks[0])) {
        text_add_bytes(&text, rest[0],
                       (size_t)((marks[0].kind == MARK_SUFFIX ? marks[0].end : marks[0].begin) - rest[0]));
        for (size_t i = 0; i < members.count; i++) {
            mark_find(rest[i], &marks[i]);
            rest[i] = marks[i].end;
        }
        if (marks[0].kind == MARK_SUFFIX)
            continue;
        const char *filled = marks[0].kind == MARK_GATE ? gate_text(arena, plans, line_break)
                                                        : gate_spell_number(arena, plans, marks, function);
        if (!filled)
            return NULL;
        text_add(&text, filled);
    }
    text_add(&text, rest[0]);
    return text_string(&text);
}

static bool fill_drafts(Arena *arena, Members members, Drafts *filled)
{
    Plans plans = {0};
    *filled = (Drafts){0};
    /* The first edit of a launch wins, and a launch in a template must suit the instance with the least room. */
    const Attempt *tightest = members.items[0];
    VEC_FOR (member, members)
        tightest = member->plan.dynamic_limit < tightest->plan.dynamic_limit ? member : tightest;
    VEC_FOR (edit, tightest->drafts.elsewhere)
        VEC_PUSH(arena, filled->elsewhere, edit);
    VEC_FOR (member, members) {
        VEC_PUSH(arena, plans, &member->plan);
        VEC_FOR (announcement, member->drafts.announcements)
            VEC_PUSH(arena, filled->announcements, announcement);
        VEC_FOR (edit, member->drafts.elsewhere)
            VEC_PUSH(arena, filled->elsewhere, edit);
    }
    for (size_t d = 0; d < members.items[0]->drafts.drafts.count; d++) {
        Draft draft = members.items[0]->drafts.drafts.items[d];
        const Edits edits = draft.edits;
        draft.edits = (Edits){0};
        for (size_t e = 0; e < edits.count; e++) {
            const char *text = fill_marks(arena, members, plans, d, e);
            if (!text)
                return false;
            VEC_PUSH(arena, draft.edits, (Edit){edits.items[e].span, text});
        }
        if (!edits_apply(arena, &draft.edits, draft.function->span, NULL))
            return false;
        VEC_PUSH(arena, filled->drafts, draft);
    }
    return true;
}

/* The instances with the leader's text, less those whose gate would also let in one without it. */
static Members members_like(Arena *arena, const Merged *merged, const Attempt *leader, bool is_alone)
{
    Members members = {0};
    for (size_t i = 0; i < merged->attempts.count; i++) {
        const Attempt *attempt = &merged->attempts.items[i];
        bool joins =
            same_drafts(leader, attempt) && (!is_alone || gate_admits(&leader->plan, attempt->plan.subject->kernel));
        for (size_t j = 0; j < merged->attempts.count && joins; j++) {
            const Attempt *other = &merged->attempts.items[j];
            joins = same_drafts(leader, other) || !gate_admits(&attempt->plan, other->plan.subject->kernel);
        }
        if (joins)
            VEC_PUSH(arena, members, attempt);
    }
    return members;
}

static void choose_members(Arena *arena, Merged *merged)
{
    for (size_t i = 0; i < 2 * merged->attempts.count; i++) {
        const Attempt *leader = &merged->attempts.items[i % merged->attempts.count];
        if (!plan_changes_anything(&leader->plan))
            continue;
        const Members members = members_like(arena, merged, leader, i >= merged->attempts.count);
        int score = 0;
        VEC_FOR (member, members)
            score += plan_score(&member->plan);
        Drafts drafts;
        if (score <= merged->score || !fill_drafts(arena, members, &drafts))
            continue;
        merged->score = score;
        merged->drafts = drafts;
        for (size_t j = 0; j < merged->attempts.count; j++)
            merged->attempts.items[j].is_included = VEC_HAS(members, &merged->attempts.items[j]);
    }
}

static Merged merge_under(Arena *arena, const RewriteOptions *options, Instances instances, int choice, Premises common)
{
    Merged merged = {0};
    VEC_FOR (instance, instances) {
        Premises premises = common;
        choose_shape(&instance->launches, choice, &premises.shape);
        const Attempt attempt = plan_instance(arena, options, instance, premises);
        VEC_PUSH(arena, merged.attempts, attempt);
    }
    choose_members(arena, &merged);
    return merged;
}

static bool leaves_out_a_plan(const Merged *merged)
{
    for (size_t i = 0; i < merged->attempts.count; i++)
        if (!merged->attempts.items[i].is_included && plan_changes_anything(&merged->attempts.items[i].plan))
            return true;
    return false;
}

static bool has_layouts(const Merged *merged)
{
    VEC_FOR (attempt, merged->attempts)
        if (attempt.plan.layouts.count)
            return true;
    return false;
}

static bool gives_up_copies(const Merged *merged)
{
    return merged->attempts.count && merged->attempts.items[0].plan.premises.keeps_copies;
}

/* Says why `best` lacks the layouts that each instantiation would have had by itself. */
static void explain_layouts(Arena *arena, Merged *best, const Merged *wanted)
{
    for (size_t i = 0; i < best->attempts.count; i++) {
        Attempt *attempt = &best->attempts.items[i];
        const Plan *alone = &wanted->attempts.items[i].plan;
        if (attempt->plan.premises.allows_layouts && attempt->is_included)
            continue;
        attempt->plan.kept_layouts = alone->kept_layouts;
        VEC_FOR (layout, alone->layouts)
            layouts_keep(&attempt->plan, layout.use->array,
                         refusal(arena, REASON_OTHER_INSTANTIATION, NULL, NULL,
                                 "'%s' keeps its layout in '%s': no one text suits all instantiations",
                                 layout.use->array->name, alone->subject->kernel->name));
    }
}

/* Instantiations that disagree may agree on layouts with no engine or no copies, with no layouts, on two stages, or on
 * the element rung. */
static Merged merge_with_shape(Arena *arena, const RewriteOptions *options, Instances instances, int choice)
{
    const bool engine = options_want_transfers(options);
    const Premises limits[] = {
        {.allows_tiles = true, .allows_layouts = true, .most_stages = MAX_STAGES, .allows_transfers = engine},
        {.allows_tiles = true, .allows_layouts = true, .most_stages = 2},
        {.allows_layouts = true, .keeps_copies = true, .most_stages = 2},
        {.allows_tiles = true, .most_stages = MAX_STAGES, .allows_transfers = engine},
        {.allows_tiles = true, .most_stages = 2, .allows_transfers = engine, .allows_small_transfers = true},
        {.allows_tiles = true, .most_stages = 2},
        {.most_stages = 2},
    };
    const Merged fullest = merge_under(arena, options, instances, choice, limits[0]);
    Merged best = fullest;
    for (size_t i = 1; i < COUNT_OF(limits) && (leaves_out_a_plan(&best) || gives_up_copies(&best)); i++) {
        if ((!engine && limits[i].allows_small_transfers) || (i <= 3 && !has_layouts(&fullest)))
            continue;
        const Merged merged = merge_under(arena, options, instances, choice, limits[i]);
        best = merged.score > best.score ? merged : best;
    }
    explain_layouts(arena, &best, &fullest);
    return best;
}

/* A tile is dealt among a known number of threads, so no plan that assumes less can have one. */
static bool needs_whole_shape(const Merged *merged)
{
    VEC_FOR (attempt, merged->attempts)
        VEC_FOR (unit, attempt.plan.units)
            if (attempt.is_included && !unit_has_strips(unit))
                return true;
    return false;
}

/* A guess that made no tile is not used, but it knows better why there is none. */
static void borrow_reasons(Merged *best, const Merged *guessed)
{
    for (size_t i = 0; i < best->attempts.count; i++) {
        const Plan *plan = &best->attempts.items[i].plan;
        for (size_t j = 0; j < plan->sites.count; j++) {
            const Reason **reason = &plan->sites.items[j].vetoes[VETO_TILE];
            if (*reason && (*reason)->code == REASON_SHAPE_UNKNOWN)
                *reason = guessed->attempts.items[i].plan.sites.items[j].vetoes[VETO_TILE];
        }
    }
}

static bool is_new_choice(Instances instances, int choice)
{
    VEC_FOR (instance, instances)
        if (choose_shape(&instance->launches, choice, &(Shape){0}))
            return true;
    return false;
}

Merged merge_instances(Arena *arena, const RewriteOptions *options, Instances instances)
{
    Merged guessed = {0};
    for (int choice = SHAPE_FIRST_GUESS; choice < SHAPE_CHOICES && is_new_choice(instances, choice); choice++) {
        const Merged merged = merge_with_shape(arena, options, instances, choice);
        if (choice == SHAPE_FIRST_GUESS || merged.score > guessed.score)
            guessed = merged;
    }
    if (needs_whole_shape(&guessed) && !leaves_out_a_plan(&guessed))
        return guessed;
    Merged best = {0};
    for (int choice = SHAPE_ANY; choice < SHAPE_FIRST_GUESS; choice++) {
        const Merged merged =
            is_new_choice(instances, choice) ? merge_with_shape(arena, options, instances, choice) : best;
        /* With nothing rewritten, the fullest shape gives the most telling reasons. */
        if (merged.score > best.score || !best.score)
            best = merged;
        if (guessed.score && best.score >= guessed.score)
            break;
    }
    if (!guessed.attempts.count)
        return best;
    if (guessed.score > best.score || !best.score)
        return guessed;
    borrow_reasons(&best, &guessed);
    return best;
}
