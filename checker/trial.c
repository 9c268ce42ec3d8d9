#include "checker/trial.h"

#include "analysis/sync/queues.h"
#include "core/target/target.h"

#include <string.h>

enum { STEP_BUDGET = 6000000, TOUCH_STEPS = 6, ENOUGH_ITERATIONS = 3, DOUBTFUL_ITERATIONS = 2 };

/* Whether a thread is here. Between the extremes, it is here if a value of that grade says so. */
typedef enum { ABSENT, IF_UNKNOWN, IF_DATA, PRESENT } Presence;

typedef struct {
    uint8_t of[MAX_BLOCK_THREADS];
} Mask;

typedef struct Frame {
    const Stmt *stmt;
    Mask entered, left, continued;
    Mask escaped; /* jumped past its end */
    struct Frame *outer;
} Frame;

typedef struct {
    const CheckedKernel *subject;
    const TrialSlice *slice;
    Sighting *sightings;
    int *finding_of; /* by the indices of both accesses: the finding's index plus one, or 0 */
    Machine machine;
    Shadow *shadow;
    Frame *frame;
    Mask exited;
    int backlog[MAX_BLOCK_THREADS]; /* groups committed and not waited for */
    bool is_invalid;
    bool has_dropped_threads; /* a loop was cut short for some threads, so a barrier may seem to lack them */
    bool has_lost_track;      /* of the accesses before a loop, or of the threads at a watched barrier */
} Trial;

#define FOR_THREADS(name, trial, mask)                                                                                 \
    for (int name = 0; name < (trial)->machine.threads; name++)                                                        \
        if ((mask)->of[name])

static void run(Trial *t, const Stmt *stmt, Mask *mask);

static Presence weaker(Presence a, Presence b)
{
    return a < b ? a : b;
}

static int first_thread(const Trial *t, const Mask *mask)
{
    FOR_THREADS (thread, t, mask)
        return thread;
    return -1;
}

/* The width of a warp barrier, or of the group that shares a copy out. */
static int lanes_of(const Trial *t, const Stmt *stmt)
{
    return stmt_sync(stmt)->lanes_as_built ? stmt_sync(stmt)->lanes_as_built
           : stmt_sync(stmt)->lanes        ? stmt_sync(stmt)->lanes
                                           : t->subject->facts->kernel->wave_lanes;
}

static bool is_over(const Trial *t)
{
    return t->is_invalid || t->machine.steps + shadow_steps(t->shadow) > STEP_BUDGET;
}

/* ---- Sightings ---- */

static int watched_index(const TrialSlice *slice, const Access *access)
{
    for (size_t i = 0; i < slice->watched.count; i++)
        if (slice->watched.items[i] == access)
            return (int)i;
    return -1;
}

static Sighting *sighting_of(const Trial *t, int first, int second)
{
    const int finding = t->finding_of[(size_t)first * t->slice->watched.count + (size_t)second];
    return finding ? &t->sightings[finding - 1] : NULL;
}

static HazardKind collision_kind(const Collision *c)
{
    if (c->in_flight && (c->first->access != c->second->access || c->first->thread == c->second->thread))
        return c->passed_wait ? KIND_WAIT_COUNT : KIND_MISSING_WAIT;
    if (c->passed_barrier && !c->second->access->writes)
        return KIND_WAIT_AFTER_BARRIER;
    return conflict_kind(c->first->access, c->second->access);
}

static bool spans_warps(const Trial *t, const int threads[2])
{
    return threads[0] / t->subject->facts->kernel->wave_lanes != threads[1] / t->subject->facts->kernel->wave_lanes;
}

/* One of the two may hang on the data, which can then be chosen to suit. Two such conditions may exclude each other. */
static void on_collision(void *context, const Collision *c)
{
    const Trial *t = context;
    const Touch *first = c->first, *second = c->second;
    Sighting *sighting = sighting_of(t, first->index, second->index);
    const int threads[2] = {first->thread, second->thread};
    if (!sighting || first->path + second->path < GRADE_EXACT + GRADE_DATA ||
        (sighting->happened && (spans_warps(t, sighting->witness.threads) || !spans_warps(t, threads))))
        return;
    sighting->had_chance = sighting->happened = true;
    sighting->has_exact_address = first->address == GRADE_EXACT && second->address == GRADE_EXACT;
    sighting->kind = collision_kind(c);
    sighting->witness = (Witness){.shape = t->machine.guess.shape,
                                  .threads = {threads[0], threads[1]},
                                  .object = second->object,
                                  .offset = first->offset > second->offset ? first->offset : second->offset};
}

/* Made-up sizes can let a thread past a guard and off the end of a row, into memory that no real launch would reach. */
static bool overruns_row(Trial *t, const Expr *pointer, int thread)
{
    for (; pointer->kind == EXPR_INDEX && pointer->a->kind == EXPR_DECAY; pointer = pointer->a->a) {
        const Expr *row = pointer->a->a;
        /* `tile[0][i]` is meant to run over the whole tile. */
        const bool is_flattened = pointer->type->element->kind != TYPE_ARRAY && row->kind == EXPR_INDEX &&
                                  row->b->kind == EXPR_INTEGER && !row->b->value;
        if (row->kind != EXPR_INDEX || is_flattened || pointer->type->element->size < 1)
            continue;
        const Value index = machine_evaluate(&t->machine, pointer->b, thread);
        if (index.bits < 0 || index.bits >= row->type->element->size / pointer->type->element->size)
            return true;
    }
    return false;
}

static void touch_shared(Trial *t, const Access *access, const Mask *mask)
{
    static const Grade grades[] = {[IF_UNKNOWN] = GRADE_UNKNOWN, [IF_DATA] = GRADE_DATA, [PRESENT] = GRADE_EXACT};
    const Stmt *stmt = access->stmt;
    const Expr *pointer = stmt->kind == STMT_ASYNC && !access->writes ? stmt->source : stmt->address;
    const int index = watched_index(t->slice, access);
    for (int earlier = 0; index >= 0 && earlier < (int)t->slice->watched.count; earlier++)
        if (sighting_of(t, earlier, index) && (earlier == index || shadow_has_seen(t->shadow, earlier)))
            sighting_of(t, earlier, index)->had_chance = true;
    /* One thread stands for a group that shares a copy out. */
    const int lanes = stmt_sync(stmt)->scope != BARRIER_WARP ? MAX_BLOCK_THREADS : lanes_of(t, stmt);
    FOR_THREADS (thread, t, mask) {
        if (stmt_sync(stmt)->is_collective && thread % lanes)
            continue;
        const Value address = machine_evaluate(&t->machine, pointer, thread);
        const Value size = access->size ? (Value){.bits = access->size, .grade = GRADE_EXACT}
                                        : machine_evaluate(&t->machine, stmt->value, thread);
        const Variable *object = machine_object(&t->machine, address);
        if (!object || !variable_is_shared(object) || size.grade < GRADE_GUESSED || size.bits < 1)
            continue;
        if (address.bits < 0 || address.bits > shadow_capacity(object) - size.bits) {
            t->is_invalid |= access->writes && mask->of[thread] == PRESENT;
        } else if (index >= 0 && !overruns_row(t, pointer, thread)) {
            t->machine.steps += TOUCH_STEPS + size.bits / 4;
            shadow_touch(t->shadow,
                         &(Touch){access, index, thread, object, address.bits, size.bits,
                                  address.grade < size.grade ? address.grade : size.grade, grades[mask->of[thread]]});
        }
    }
}

static void watch_arrivals(Trial *t, const Stmt *barrier, const Mask *mask)
{
    int arrives = -1, passes_by = -1;
    for (int thread = t->machine.threads; thread-- > 0;) {
        arrives = mask->of[thread] == PRESENT ? thread : arrives;
        passes_by = !mask->of[thread] && !t->exited.of[thread] ? thread : passes_by;
    }
    for (size_t i = 0; i < t->subject->findings.count; i++) {
        Sighting *sighting = &t->sightings[i];
        if (t->subject->findings.items[i]->barrier != barrier || sighting->happened)
            continue;
        t->has_lost_track |= t->has_dropped_threads;
        *sighting = (Sighting){.had_chance = true,
                               .happened = arrives >= 0 && passes_by >= 0 && !t->has_dropped_threads,
                               .kind = KIND_DIVERGENT_BARRIER,
                               .witness = {.shape = t->machine.guess.shape, .threads = {arrives, passes_by}}};
    }
}

/* ---- Operations ---- */

static void clobber(Trial *t, const Variable *variable, int thread, Grade grade)
{
    if (variable && t->slice->matters[variable->id])
        *machine_variable(&t->machine, variable, thread) = (Value){.grade = grade};
}

/* Forgets all that `root` may assign, in the threads for which it is in doubt what ran. */
static void clobber_assigned(Trial *t, const Stmt *root, const Mask *doubt)
{
    if (first_thread(t, doubt) < 0)
        return;
    STMT_WALK (stmt, t->subject->facts->kernel, root) {
        if (!t->slice->runs[stmt->id] || !(stmt->variable || stmt->opaque || stmt->kind == STMT_STORE))
            continue;
        t->machine.steps += t->machine.threads;
        FOR_THREADS (thread, t, doubt) {
            const Grade grade = doubt->of[thread] == IF_DATA ? GRADE_DATA : GRADE_UNKNOWN;
            clobber(t, stmt->variable, thread, grade);
            if (stmt->opaque)
                VEC_FOR (variable, stmt->opaque->clobbers)
                    clobber(t, variable, thread, GRADE_UNKNOWN);
            VEC_FOR (access, facts_of(t->subject->facts, stmt)->accesses)
                VEC_FOR (root_object, access->roots)
                    if (access->writes && root_object->storage == STORAGE_LOCAL)
                        clobber(t, root_object, thread, grade);
        }
    }
}

static void run_assignment(Trial *t, const Stmt *stmt, const Mask *mask)
{
    const Term *term = facts_of(t->subject->facts, stmt)->result;
    const bool is_uniform = term && !term->varies;
    Value value = {0};
    bool has_value = false;
    FOR_THREADS (thread, t, mask) {
        if (!has_value || !is_uniform)
            value = stmt->kind == STMT_ASSIGN ? machine_evaluate(&t->machine, stmt->value, thread)
                                              : machine_load(&t->machine, stmt, thread);
        has_value = true;
        *machine_variable(&t->machine, stmt->variable, thread) = value;
    }
}

static void run_barrier(Trial *t, const Stmt *stmt, const Mask *mask)
{
    if (is_block_barrier(stmt)) {
        watch_arrivals(t, stmt, mask);
        shadow_block_barrier(t->shadow);
    } else if (stmt->sync.scope == BARRIER_WARP && lanes_of(t, stmt) > t->subject->facts->kernel->wave_lanes) {
        shadow_block_barrier(t->shadow);
    } else if (stmt->sync.scope == BARRIER_WARP || stmt->sync.scope == BARRIER_EXCHANGE) {
        FOR_THREADS (thread, t, mask)
            shadow_warp_barrier(t->shadow, thread, lanes_of(t, stmt), stmt->sync.scope == BARRIER_EXCHANGE);
    }
}

static void run_wait(Trial *t, const Stmt *stmt, WaitEffect effect, int thread)
{
    if (effect.completes == COMPLETES_OLDEST) {
        t->backlog[thread] -= t->backlog[thread] > 0;
        shadow_wait(t->shadow, thread, t->backlog[thread]);
    } else if (effect.completes != COMPLETES_NOTHING) {
        const bool counts = effect.completes == COMPLETES_GROUPS;
        const Value count = counts ? machine_evaluate(&t->machine, stmt->value, thread) : (Value){0};
        const int64_t pending = count.grade >= GRADE_GUESSED ? count.bits : -1;
        shadow_wait(t->shadow, thread, pending);
        t->backlog[thread] = pending < t->backlog[thread] ? (int)(pending < 0 ? 0 : pending) : t->backlog[thread];
    }
}

static void run_async(Trial *t, const Stmt *stmt, const Mask *mask)
{
    /* Shadow memory counts one kind of group. */
    if (stmt->sync.groups != GROUPS_ASYNC) {
        if (stmt->sync.operation == ASYNC_WAIT || stmt->sync.operation == ASYNC_WAIT_ALL)
            shadow_drop_copies(t->shadow, stmt->sync.groups);
        return;
    }
    const WaitEffect effect = wait_effect(t->subject->facts, stmt);
    FOR_THREADS (thread, t, mask) {
        if (stmt->sync.operation == ASYNC_COMMIT) {
            shadow_commit(t->shadow, thread);
            t->backlog[thread]++;
        }
        run_wait(t, stmt, effect, thread);
    }
    /* A block's pipeline holds some threads back while others run on, which lock step cannot show. */
    if (effect.is_unmodelled)
        shadow_forget(t->shadow);
    else if (effect.is_block_barrier)
        shadow_block_barrier(t->shadow);
    else if (effect.is_warp_barrier)
        FOR_THREADS (thread, t, mask)
            shadow_warp_barrier(t->shadow, thread, lanes_of(t, stmt), false);
}

static void run_operation(Trial *t, const Stmt *stmt, const Mask *mask)
{
    const Accesses accesses = facts_of(t->subject->facts, stmt)->accesses;
    VEC_FOR (access, accesses)
        if (stmt->address && access->address && access->spaces & SPACE_SHARED &&
            (access->size || stmt->kind == STMT_ASYNC))
            touch_shared(t, access, mask);
    if (stmt->kind != STMT_ASYNC && may_synchronise_unseen(t->subject->facts, stmt))
        shadow_forget(t->shadow);
    if (stmt->kind == STMT_BARRIER)
        run_barrier(t, stmt, mask);
    else if (stmt->kind == STMT_ASYNC)
        run_async(t, stmt, mask);
    else if (stmt->kind == STMT_OPAQUE)
        clobber_assigned(t, stmt, mask);
    else if (stmt->kind == STMT_STORE && accesses.count && accesses.items[0]->spaces & SPACE_LOCAL)
        FOR_THREADS (thread, t, mask)
            machine_store(&t->machine, stmt, thread);
    if (stmt->variable && t->slice->matters[stmt->variable->id])
        run_assignment(t, stmt, mask);
}

/* ---- Control flow ---- */

/* Leaves in `mask` the threads for which the condition may hold, and moves to `fails` those for which it may not.
 * Those that cannot tell are in both, and in `doubt`. */
static void split(Trial *t, const Stmt *stmt, Mask *mask, Mask *fails, Mask *doubt)
{
    const Term *term = facts_of(t->subject->facts, stmt)->condition;
    Value value = {0};
    bool has_value = false;
    FOR_THREADS (thread, t, mask) {
        if (!has_value || !term || term->varies)
            value = machine_evaluate(&t->machine, stmt->condition, thread);
        has_value = true;
        if (value.grade < GRADE_GUESSED) {
            doubt->of[thread] = value.grade == GRADE_DATA ? IF_DATA : IF_UNKNOWN;
            fails->of[thread] = mask->of[thread] = weaker(mask->of[thread], doubt->of[thread]);
        } else if (!value.bits) {
            fails->of[thread] = mask->of[thread];
            mask->of[thread] = ABSENT;
        }
    }
}

static void run_if(Trial *t, const Stmt *stmt, Mask *mask)
{
    run(t, stmt->head, mask);
    if (stmt->is_configured) {
        run(t, stmt->body, mask);
        return;
    }
    const Mask before = *mask;
    Mask other = {0}, doubt = {0};
    split(t, stmt, mask, &other, &doubt);
    const Mask taken = *mask;
    run(t, stmt->body, mask);
    clobber_assigned(t, stmt->body, &doubt);
    run(t, stmt->otherwise, &other);
    if (stmt->otherwise)
        clobber_assigned(t, stmt->otherwise, &doubt);
    FOR_THREADS (thread, t, &before) {
        const Presence a = mask->of[thread], b = other.of[thread];
        if (doubt.of[thread] && a == taken.of[thread] && b == a)
            mask->of[thread] = before.of[thread];
        else
            mask->of[thread] = a && b ? weaker(a, b) : a + b;
    }
}

static void run_jump(Trial *t, const Stmt *stmt, Mask *mask)
{
    Mask *arrivals = &t->exited;
    for (Frame *frame = t->frame; frame; frame = frame->outer) {
        if (frame->stmt == stmt->target) {
            arrivals = stmt->kind == STMT_CONTINUE ? &frame->continued : &frame->left;
            break;
        }
        FOR_THREADS (thread, t, mask)
            frame->escaped.of[thread] = mask->of[thread];
    }
    FOR_THREADS (thread, t, mask) {
        arrivals->of[thread] = arrivals->of[thread] ? IF_UNKNOWN : mask->of[thread];
        mask->of[thread] = ABSENT;
    }
}

/* Gathers the threads that jumped to the end of `stmt`. One that came both ways has lost track of its variables. */
static void gather(Trial *t, const Stmt *stmt, const Mask *entered, const Mask *jumped, const Mask *escaped, Mask *mask)
{
    Mask doubt = {0};
    FOR_THREADS (thread, t, entered) {
        const Presence a = mask->of[thread], b = jumped->of[thread];
        if (b && (a || b < entered->of[thread]))
            doubt.of[thread] = b;
        if (a || b)
            mask->of[thread] =
                escaped->of[thread] ? weaker(weaker(a ? a : b, b ? b : a), IF_DATA) : entered->of[thread];
    }
    clobber_assigned(t, stmt, &doubt);
}

static void run_scope(Trial *t, const Stmt *stmt, Mask *mask)
{
    run(t, stmt->head, mask);
    Frame frame = {.stmt = stmt, .entered = *mask, .outer = t->frame};
    t->frame = &frame;
    run(t, stmt->body, mask);
    t->frame = frame.outer;
    gather(t, stmt->body, &frame.entered, &frame.left, &frame.escaped, mask);
}

/* A loop on a value that is not modelled may be a wait for another thread. */
static void run_test(Trial *t, Frame *frame, Mask *mask)
{
    Mask doubt = {0};
    run(t, frame->stmt->head, mask);
    if (frame->stmt->condition)
        split(t, frame->stmt, mask, &frame->left, &doubt);
    if (memchr(doubt.of, IF_UNKNOWN, (size_t)t->machine.threads)) {
        shadow_forget(t->shadow);
        t->has_lost_track = true;
    }
}

static void run_iteration(Trial *t, Frame *frame, Mask *mask)
{
    const Mask entered = *mask;
    Mask gone = {0};
    frame->continued = (Mask){0};
    run(t, frame->stmt->body, mask);
    FOR_THREADS (thread, t, &entered)
        gone.of[thread] = frame->left.of[thread] | frame->escaped.of[thread];
    gather(t, frame->stmt->body, &entered, &frame->continued, &gone, mask);
    run(t, frame->stmt->step, mask);
}

/* Takes out the threads whose further iterations would show nothing new, or that may have left already. */
static void cut_short(Trial *t, Frame *frame, int iterations, Mask *mask)
{
    const bool is_enough = iterations >= ENOUGH_ITERATIONS && t->slice->is_monotonous[frame->stmt->id];
    Mask cut = {0};
    FOR_THREADS (thread, t, mask) {
        const bool in_doubt = frame->left.of[thread] || (!frame->stmt->condition && frame->escaped.of[thread]);
        if (!is_enough && !(in_doubt && iterations >= DOUBTFUL_ITERATIONS))
            continue;
        t->has_dropped_threads |= !is_enough;
        cut.of[thread] = IF_UNKNOWN;
        frame->left.of[thread] = mask->of[thread];
        mask->of[thread] = ABSENT;
    }
    clobber_assigned(t, frame->stmt, &cut);
}

static void run_loop(Trial *t, const Stmt *loop, Mask *mask)
{
    run(t, loop->init, mask);
    Frame frame = {.stmt = loop, .entered = *mask, .outer = t->frame};
    t->frame = &frame;
    for (int iterations = 0; first_thread(t, mask) >= 0 && !is_over(t); iterations++) {
        if (iterations || loop->loop.kind != LOOP_DO)
            run_test(t, &frame, mask);
        cut_short(t, &frame, iterations, mask);
        run_iteration(t, &frame, mask);
        t->machine.steps += t->machine.threads;
    }
    t->frame = frame.outer;
    gather(t, loop, &frame.entered, &frame.left, &frame.escaped, mask);
}

static void run(Trial *t, const Stmt *stmt, Mask *mask)
{
    if (!stmt || !t->slice->runs[stmt->id] || is_over(t) || first_thread(t, mask) < 0)
        return;
    switch (stmt->kind) {
    case STMT_BLOCK:
    case STMT_SIMPLE:
        VEC_FOR (child, stmt->children)
            run(t, child, mask);
        break;
    case STMT_IF:
        run_if(t, stmt, mask);
        break;
    case STMT_LOOP:
        run_loop(t, stmt, mask);
        break;
    case STMT_CALL:
    case STMT_REGION:
        run_scope(t, stmt, mask);
        break;
    case STMT_BREAK:
    case STMT_CONTINUE:
    case STMT_RETURN:
        run_jump(t, stmt, mask);
        break;
    case STMT_TRAP:
        t->is_invalid |= memchr(mask->of, PRESENT, (size_t)t->machine.threads) != NULL;
        break;
    default:
        run_operation(t, stmt, mask);
        break;
    }
}

TrialEnd trial_run(const CheckedKernel *subject, const TrialSlice *slice, Guess guess, Sighting *sightings)
{
    Arena arena = {0};
    const size_t watched = slice->watched.count;
    Trial t = {.subject = subject,
               .slice = slice,
               .sightings = sightings,
               .finding_of = ARENA_ARRAY(&arena, int, watched *watched),
               .machine = machine_new(&arena, subject->facts, guess)};
    t.shadow = shadow_new(&arena, subject->facts->kernel, watched, on_collision, &t);
    for (size_t i = 0; i < subject->findings.count; i++) {
        const Finding *finding = subject->findings.items[i];
        sightings[i] = (Sighting){0};
        if (finding->first)
            t.finding_of[(size_t)watched_index(slice, finding->first) * watched +
                         (size_t)watched_index(slice, finding->second)] = (int)i + 1;
    }
    Mask all = {0};
    memset(all.of, PRESENT, (size_t)t.machine.threads);
    run(&t, subject->facts->kernel->body, &all);
    arena_release(&arena);
    return t.is_invalid ? TRIAL_INVALID : is_over(&t) || t.has_lost_track ? TRIAL_PARTIAL : TRIAL_COMPLETE;
}
