#include "checker/witness.h"

#include "checker/handoffs.h"
#include "checker/origins.h"
#include "checker/trial.h"
#include "core/target/target.h"

enum { AGREEMENT = 2, MAX_TRIALS = 16, MAX_LAUNCHES = 16, SMALL = 8 };

typedef struct {
    int seen, missed;
    bool rests_on_guess;
    Sighting first;
} Tally;

typedef struct {
    const CheckedKernel *subject;
    TrialSlice slice;
    Sighting *sightings;
    Tally *tallies;
    int trials_left;
    bool has_completed, has_doubts;
} Search;

static bool is_definite(const Tally *tally)
{
    /* Regions that a made-up size lays over each other collide on every trial. */
    if (tally->rests_on_guess && tally->first.kind == KIND_WRITE_AFTER_WRITE)
        return false;
    return tally->rests_on_guess ? tally->seen && !tally->missed : tally->seen > tally->missed;
}

static bool is_settled(const Search *search)
{
    for (size_t i = 0; i < search->subject->findings.count; i++) {
        const Tally *tally = &search->tallies[i];
        const bool is_lost = tally->missed > AGREEMENT || (tally->missed && tally->seen && tally->rests_on_guess);
        if (!is_lost && !(tally->seen >= AGREEMENT && !tally->missed))
            return false;
    }
    return true;
}

/* With a block larger than the kernel was written for, or a pitch smaller, threads repeat each other's writes. */
static bool is_crowded(const Search *search, bool is_shape_known)
{
    for (size_t i = 0; i < search->subject->findings.count; i++) {
        const Finding *finding = search->subject->findings.items[i];
        const Sighting *sighting = &search->sightings[i];
        if (finding->first && finding->first == finding->second && sighting->happened &&
            !(is_shape_known && sighting->has_exact_address))
            return true;
    }
    return false;
}

static bool run_trial(Search *search, Guess guess)
{
    const TrialEnd end = trial_run(search->subject, &search->slice, guess, search->sightings);
    search->has_completed |= end == TRIAL_COMPLETE;
    search->has_doubts |= end == TRIAL_PARTIAL;
    for (size_t i = 0; i < search->subject->findings.count; i++)
        search->has_doubts |= search->sightings[i].happened;
    return end != TRIAL_INVALID;
}

/* Small sizes leave few threads at work, so missing a race there says nothing. */
static bool try_guess(Search *search, Guess guess, bool is_shape_known)
{
    if (search->trials_left-- < 1 || !run_trial(search, guess) || is_crowded(search, is_shape_known))
        return false;
    for (size_t i = 0; i < search->subject->findings.count; i++) {
        const Sighting *sighting = &search->sightings[i];
        Tally *tally = &search->tallies[i];
        tally->missed += sighting->had_chance && !sighting->happened && guess.size > SMALL;
        /* A size below the block's lays regions over each other that any real launch keeps apart. */
        if (!sighting->happened || (guess.size == SMALL && !sighting->has_exact_address))
            continue;
        tally->rests_on_guess |= !sighting->has_exact_address || !is_shape_known;
        if (!tally->seen++)
            tally->first = *sighting;
    }
    return true;
}

/* Returns how many of the launches were ones that the kernel can take. */
static int try_shape(Search *search, Shape shape, bool is_shape_known)
{
    const int64_t threads = shape_threads(shape), unit = threads < 128 ? 128 : threads;
    const Guess guesses[] = {
        {shape, 2 * unit, 0, ~0U, false, NULL},
        {shape, unit, 1, 0, false, NULL},
        {shape, 4 * unit, -1, 0x55555555U, true, NULL},
        {shape, 64, 0, 0xaaaaaaaaU, false, NULL},
        {shape, SMALL, 0, 0, false, NULL},
    };
    int valid = 0;
    for (size_t i = 0;
         i < COUNT_OF(guesses) && !(valid && is_settled(search)) && (valid || is_shape_known || i < AGREEMENT); i++)
        valid += try_guess(search, guesses[i], is_shape_known);
    return valid;
}

static Shapes likely_shapes(Arena *arena, const CheckedKernel *subject, Shape partial)
{
    static const Shape lines[] = {{{256, 1, 1}}, {{128, 1, 1}}, {{64, 1, 1}}, {{32, 1, 1}}};
    static const Shape planes[] = {{{16, 16, 1}}, {{32, 4, 1}}, {{8, 8, 1}}};
    const bool is_plane = partial.size[1] != 1 && partial.size[2];
    Shapes candidates = {0}, shapes = {0};
    VEC_FOR (shape, subject->launches.guesses)
        VEC_PUSH(arena, candidates, shape);
    for (size_t i = 0; i < (is_plane ? COUNT_OF(planes) : COUNT_OF(lines)); i++)
        VEC_PUSH(arena, candidates, is_plane ? planes[i] : lines[i]);
    VEC_FOR (shape, candidates) {
        for (int axis = 0; axis < 3; axis++)
            shape.size[axis] = partial.size[axis] ? partial.size[axis] : shape.size[axis];
        const int64_t limit = subject->facts->kernel->max_threads;
        bool is_wanted = shape_threads(shape) <= (limit && limit < MAX_BLOCK_THREADS ? limit : MAX_BLOCK_THREADS);
        VEC_FOR (known, shapes)
            is_wanted &= !shape_equal(known, shape);
        if (is_wanted)
            VEC_PUSH(arena, shapes, shape);
    }
    return shapes;
}

static void try_launch(Arena *arena, Search *search, Shape shape)
{
    if (shape_is_known(shape)) {
        try_shape(search, shape, true);
        return;
    }
    int taken = 0;
    const Shapes shapes = likely_shapes(arena, search->subject, shape);
    VEC_FOR (likely, shapes)
        if (taken < AGREEMENT)
            taken += try_shape(search, likely, false) > 0;
}

static bool has_constant_argument(const Launch *launch)
{
    VEC_FOR (argument, launch->arguments)
        if (argument >= 0)
            return true;
    return false;
}

/* The launches have the last word on their arguments. A race that none of them can have is not definite. A
 * block size that a launch leaves open is that of a witness. */
static void try_real_arguments(Arena *arena, Search *search)
{
    const CheckedKernel *subject = search->subject;
    const size_t count = subject->findings.count, launches = subject->facts->kernel->launches.count;
    bool *may_happen = ARENA_ARRAY(arena, bool, count);
    if (!launches || launches > MAX_LAUNCHES || !findings_have_definite(subject->findings))
        return;
    for (size_t l = 0; l < launches; l++) {
        const Launch *launch = &subject->facts->kernel->launches.items[l];
        Shape shape = {{launch->block[0], launch->block[1], launch->block[2]}};
        VEC_FOR (finding, subject->findings)
            for (int axis = 0; axis < 3 && finding->is_definite; axis++)
                shape.size[axis] = shape.size[axis] ? shape.size[axis] : finding->witness.shape.size[axis];
        if (!has_constant_argument(launch) || !shape_is_known(shape) || shape_threads(shape) > MAX_BLOCK_THREADS)
            return;
        /* Flags that are not constant get both values. */
        for (int flags = 0; flags < AGREEMENT; flags++) {
            const Guess guess = {shape, 2 * (shape_threads(shape) < 128 ? 128 : shape_threads(shape)),
                                 0,     flags ? 0 : ~0U,
                                 flags, launch};
            const TrialEnd end = trial_run(subject, &search->slice, guess, search->sightings);
            for (size_t i = 0; i < count; i++)
                may_happen[i] |= end != TRIAL_COMPLETE || search->sightings[i].happened;
        }
    }
    for (size_t i = 0; i < count; i++)
        subject->findings.items[i]->is_definite &= may_happen[i];
}

/* Every thread stores one value to one place and then reads it, so it does not matter whose store it sees. */
static bool reads_own_broadcast(const Facts *facts, const Finding *finding)
{
    if (!finding->first || finding->first->stmt->kind != STMT_STORE || finding->second->writes)
        return false;
    const StmtFacts *store = facts_of(facts, finding->first->stmt);
    VEC_FOR (trace, finding->traces)
        if (trace.earlier_iteration)
            return false;
    return !store->address->varies && !store->value->varies && facts_all_reach(facts, finding->first->stmt);
}

/* Threads that run one store together may all have one value, by a way that the proof could not follow. */
static bool may_be_harmless(const Facts *facts, const Finding *finding)
{
    return finding->first && finding->first == finding->second &&
           origin_is_unmodelled(facts_of(facts, finding->first->stmt)->value);
}

/* A trial runs threads in the order of the text. A wait before the first access can turn that order round. */
static bool may_be_handed_over(Handoffs handoffs, const Finding *finding)
{
    return finding->first && finding->first != finding->second && handoff_spans(handoffs, finding->first->stmt, true) &&
           handoff_spans(handoffs, finding->second->stmt, false);
}

/* With a loop of barriers between its accesses, a race needs arguments with which that loop does not run. */
static bool needs_idle_loop(const CheckedKernel *subject, const Finding *finding)
{
    if (!finding->first)
        return false;
    const Stmt *first = finding->first->stmt, *second = finding->second->stmt;
    for (unsigned id = first->id; id < second->id; id++) {
        const Stmt *stmt = subject->facts->kernel->statements.items[id], *loop = stmt_loop(stmt);
        if (is_block_barrier(stmt) && loop && !stmt_contains(loop, first) && !stmt_contains(loop, second) &&
            subject->scope.outcomes[loop->id] == OUTCOME_EITHER)
            return true;
    }
    return false;
}

bool witness_search(Arena *arena, CheckedKernel *subject)
{
    const size_t count = subject->findings.count;
    const Handoffs handoffs = handoffs_find(subject->facts);
    Search search = {
        .subject = subject, .slice = slice_take(arena, subject), .sightings = ARENA_ARRAY(arena, Sighting, count)};
    VEC_FOR (shape, subject->shapes) {
        search.tallies = ARENA_ARRAY(arena, Tally, count);
        search.trials_left = MAX_TRIALS / (int)subject->shapes.count + 1;
        try_launch(arena, &search, shape);
        for (size_t i = 0; i < count; i++) {
            Finding *finding = subject->findings.items[i];
            const Sighting *sighting = &search.tallies[i].first;
            if (finding->is_definite || !is_definite(&search.tallies[i]) || may_be_harmless(subject->facts, finding) ||
                reads_own_broadcast(subject->facts, finding) || may_be_handed_over(handoffs, finding) ||
                needs_idle_loop(subject, finding))
                continue;
            finding->is_definite = true;
            finding->witness = sighting->witness;
            finding->kind = finding->is_within_warp ? finding->kind : sighting->kind;
        }
    }
    try_real_arguments(arena, &search);
    return search.has_completed && !search.has_doubts;
}
