#include "transforms/promotion/promotion.h"

#include "analysis/values/launches.h"
#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "transforms/plan/hints.h"
#include "transforms/promotion/reads.h"
#include "transforms/promotion/sizes.h"
#include "transforms/promotion/terms.h"
#include "transforms/promotion/tiles.h"

#include <stdlib.h>

enum {
    /* Tested by the kernel. The L1 cache serves a shorter loop, or a smaller stencil, as well as a tile would. */
    FEWEST_ITERATIONS = 32,
    FEWEST_WINDOW_ROWS = 7,
    MOST_LOOPS = 4,
    ALWAYS_LAUNCHES = 256, /* threads, at any number of registers */
};

/* What holds for all loops of a kernel. */
typedef struct {
    const RewriteOptions *options;
    const Subject *subject;
    Shape shape;
    bool shape_is_unknown;
    bool has_other_shapes; /* some launch has another, or one that is not constant */
    bool needs_register_bound;
} Setting;

typedef VEC(Promotion *) Candidates;

/* ---- The strips ---- */

static int fewest_iterations(const Promotion *p)
{
    bool is_nest = false, slides = false;
    VEC_FOR (staged, p->reads) {
        is_nest |= staged.read.nest.depth > 1;
        for (int i = 0; i < staged.read.rank; i++)
            slides |= is_window(staged.read.axes[i]) && !staged.read.axes[i].level;
    }
    if (p->is_forced || iterations_of(p, &p->counted))
        return 1;
    return !is_nest ? FEWEST_ITERATIONS : slides ? FEWEST_WINDOW_ROWS : 1;
}

static bool name_bounds(Promotion *p, Terms *tests)
{
    const CountedLoop *counted = &p->counted;
    const Operator onwards = counted->step > 0 ? OP_ADD : OP_SUB;
    const int64_t stride = llabs(counted->step);
    const Term *step = number_term(p, stride), *advance = combined(p, strip_term(p), OP_MUL, step), *end;
    const bool has_whole_strips = !p->is_ragged && !p->width && p->strip > 1;
    add_distance_tests(p, counted, has_whole_strips ? advance : number_term(p, (fewest_iterations(p) - 1) * stride + 1),
                       tests);
    if (p->is_ragged)
        add_room_test(p, tests);
    if (p->is_ragged && stride == 1) {
        end = combined(p, counted->bound, onwards, number_term(p, counted->is_inclusive));
    } else {
        const Term *unit = p->is_ragged ? step : advance;
        const Term *distance =
            combined(p, distance_of(p, counted), OP_ADD, number_term(p, p->is_ragged ? stride - 1 : 0));
        const Term *whole = combined(p, combined(p, distance, OP_DIV, unit), OP_MUL, unit);
        end = combined(p, term_cast(p->subject->facts->pool, whole->type, counted->first), onwards, whole);
    }
    const Term *start = local_term(p, LOCAL_START), *stop = local_term(p, LOCAL_END);
    p->left = invariant(
        p, combined(p, counted->step > 0 ? combined(p, stop, OP_SUB, start) : combined(p, start, OP_SUB, stop), OP_DIV,
                    step));
    p->moved = invariant(p, combined(p, local_term(p, LOCAL_LENGTH), OP_MUL, step));
    p->first =
        invariant(p, term_is_literal(without_wide_casts(counted->first), 0) ? number_term(p, 0) : counted->first);
    p->end = invariant(p, end);
    p->advance = invariant(p, advance);
    p->base = counted->base ? invariant(p, counted->base) : NULL;
    const bool has_width = p->width;
    p->width = invariant(p, p->width);
    return p->first && p->end && p->advance && (p->base || !counted->base) && (p->width || !has_width);
}

/* True if both compare one value with numbers, and the first holds only where the second does. */
static bool implies(const Term *strong, const Term *weak)
{
    int64_t x, y;
    if (term_equal(strong, weak))
        return true;
    if (!term_equal(strong->a, weak->a) || strong->b->constants || weak->b->constants ||
        !term_constant(strong->b, &x) || !term_constant(weak->b, &y))
        return false;
    const bool is_floor = strong->op == OP_GE || strong->op == OP_EQ,
               is_ceiling = strong->op == OP_LE || strong->op == OP_EQ;
    return weak->op == OP_GT   ? is_floor && x > y
           : weak->op == OP_GE ? is_floor && x >= y
                               : weak->op == OP_LE && is_ceiling && x <= y;
}

static bool is_needed(Terms tests, size_t index)
{
    const Term *test = tests.items[index];
    int64_t value;
    for (size_t i = 0; i < tests.count; i++)
        if (i != index && implies(tests.items[i], test) && (i < index || !implies(test, tests.items[i])))
            return false;
    return test->constants || !term_constant(test, &value) || !value;
}

static bool name_tests(Promotion *p, Terms tests)
{
    VEC_FOR (assumed, p->grid.assumed)
        VEC_PUSH(p->subject->arena, tests, assumed);
    for (size_t i = 0; i < tests.count; i++) {
        if (!is_needed(tests, i))
            continue;
        const Term *named = invariant(p, tests.items[i]);
        if (!named)
            return false;
        VEC_PUSH(p->subject->arena, p->tests, named);
    }
    const Facts *facts = p->subject->facts;
    return !name_is_hidden(facts, "threadIdx", p->counted.loop) && !name_is_hidden(facts, "blockDim", p->counted.loop);
}

/* Many kernels begin with `int tx = threadIdx.x;`. */
static void find_coordinates(Promotion *p)
{
    const Facts *facts = p->subject->facts;
    VEC_FOR (stmt, p->subject->kernel->statements) {
        const Term *value = facts_of(facts, stmt)->value;
        const Variable *variable = stmt->variable;
        if (stmt->kind != STMT_ASSIGN || !value || !variable->name || variable->declaration != stmt_source(stmt) ||
            !string_equal(variable->type->spelling, "int") || variable->constants || variable->call)
            continue;
        const int coordinate = coordinate_of(&p->grid, without_wide_casts(value));
        unsigned assignments = 0;
        VEC_FOR (other, p->subject->kernel->statements)
            assignments += other->variable == variable;
        if (coordinate >= 0 && !p->grid.is_split && assignments == 1 && variable->storage == STORAGE_REGISTER &&
            !variable_set_has(p->guards.partial, variable) && variable_is_visible(facts, variable, p->counted.loop) &&
            name_has_one_meaning(facts, variable->name, p->counted.loop))
            p->coordinates[coordinate] = variable->name;
    }
}

static const Reason *finish(const Setting *setting, Promotion *p, long taken)
{
    const Subject *subject = p->subject;
    const Stmt *loop = p->counted.loop;
    Indices indices = 0;
    VEC_FOR (staged, p->reads)
        indices |= indices_of_box(&staged.read);
    /* Tiles that the whole block shares do not depend on its size. */
    p->grid.is_open |= setting->has_other_shapes && !(indices & ALL_COORDINATES) && !p->grid.is_split;
    p->needs_register_bound =
        (setting->needs_register_bound || p->grid.is_open) && !subject->kernel->function->bounds_registers;
    if (!tiles_choose_sizes(setting->options, p, taken))
        return refusal(subject->arena, REASON_SHARED_MEMORY_FULL, loop, "this loop",
                       "not promoted: the tiles would cost a resident block");
    tiles_choose_vote(p);
    find_coordinates(p);
    assume_value(subject, &p->grid, p->counted.counter->step);
    Terms tests = {0};
    bool is_named = true;
    for (StagedRead *staged = p->reads.items; staged != p->reads.items + p->reads.count; staged++) {
        const Stmt *writer = writer_of(subject, subject->kernel->body, staged->read.loads.items[0].load);
        p->follows_writes |= writer && !staged->is_tested && (writer->id < loop->id || stmt_loop(loop));
        is_named &= tile_describe(p, staged, &tests);
    }
    for (StagedRead *kept = p->kept.items; kept != p->kept.items + p->kept.count; kept++)
        is_named &= register_describe(p, kept, &tests);
    return is_named && name_bounds(p, &tests) && name_tests(p, tests)
               ? NULL
               : refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                         "not promoted: idle threads cannot work out the loop's bounds");
}

/* ---- One loop ---- */

/* Leaves `reads` empty, and gives no reason, if the loop has no reuse and no comment asks for it. */
static const Reason *plan_loop(const Setting *setting, const Stmt *loop, Promotion *p)
{
    const Subject *subject = p->subject;
    const char *names = hints_at(setting->options, subject->kernel, loop).promoted;
    const Reason *obstacle = loop_obstacle(subject, loop);
    if (!match_counted_loop(subject, loop, &p->counted))
        return !names     ? NULL
               : obstacle ? obstacle
                          : refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                                    "not promoted: it does not count by a constant step, as often in all threads");
    p->grid = setting->shape_is_unknown
                  ? (ThreadGrid){setting->shape,
                                 {setting->shape.size[0], setting->shape.size[1], setting->shape.size[2]},
                                 .is_open = true}
                  : match_thread_grid(subject, loop, setting->shape);
    p->is_forced = names || setting->options->all;
    tiles_start_sizes(p);
    const SharedReads reads = reads_worth_trying(p, match_shared_reads(subject, &p->counted, &p->grid), names);
    if (!reads.count && !names)
        return NULL;
    const Reason *reason = obstacle ? obstacle : match_guards(subject, loop, &p->guards);
    if (!reason && !match_loop_text(subject, &p->counted, &p->text))
        reason = refusal(subject->arena, REASON_LOOP_FORM, loop, "this loop",
                         "not promoted: its header sets more than its counter, or is in a macro");
    if (reason)
        return reason;
    p->written = effects_of(subject->arena, subject->facts, loop).writes;
    reason = reads_choose(p, reads);
    if (!p->reads.count)
        return reason || !names ? reason
                                : refusal(subject->arena, REASON_NO_REUSE, loop, "this loop",
                                          "not promoted: no read%s%s is shared by threads in every iteration",
                                          *names ? " of " : "", names);
    return p->is_forced ? NULL : reads_check_gain(p);
}

/* ---- The kernel ---- */

static bool is_asked_by_name(const Kernel *kernel)
{
    bool is_asked = kernel->hints.promoted;
    VEC_FOR (stmt, kernel->statements)
        is_asked |= stmt->hints.promoted != NULL;
    return is_asked;
}

bool promotion_is_wanted(const RewriteOptions *options, const Kernel *kernel)
{
    return options->promotes || is_asked_by_name(kernel);
}

/* The staged form has no gate, so it must be right for instantiations that this run does not see. */
static bool arguments_choose_code(const Kernel *kernel)
{
    if (!kernel->template_constants || kernel->only_computes_numbers)
        return false;
    bool chooses = kernel->has_class_argument;
    VEC_FOR (constant, kernel->constants)
        chooses |= constant.function != NULL;
    VEC_FOR (stmt, kernel->statements)
        chooses |= stmt->is_configured || stmt->opaque || (stmt->kind == STMT_CALL && call_may_vary(kernel, stmt));
    return chooses;
}

static const Reason *check_kernel(Arena *arena, const Kernel *kernel, const Launches *launches)
{
    if (kernel->is_probe || arguments_choose_code(kernel))
        return refusal(arena, REASON_NOT_INSTANTIATED, NULL, NULL,
                       "not promoted: the template's arguments are not known, or may change what the loop does");
    bool may_add_shared = kernel->library_shared_bytes || kernel->library_shared_is_unknown;
    VEC_FOR (stmt, kernel->statements)
        may_add_shared |= stmt->opaque && stmt->opaque->may_add_shared;
    if (may_add_shared || kernel->opts_into_shared || kernel->reads_shared_size ||
        (kernel->launches.count && (launches->dynamic_bytes < 0 || launches->dynamic_bytes > STATIC_SHARED_LIMIT / 2)))
        return refusal(arena, REASON_SHARED_MEMORY_FULL, NULL, NULL,
                       "not promoted: a launch, or code that copylift cannot see, may need the shared memory");
    return NULL;
}

/* What rules a kernel out with no need of its facts; NULL if nothing does. */
static const char *evident_obstacle(const Kernel *kernel)
{
    VEC_FOR (variable, kernel->variables)
        if (variable_is_shared(variable))
            return "it already has shared memory";
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_LOOP && !stmt->call)
            return NULL;
    return "its own text has no loop";
}

static Setting setting_of(const RewriteOptions *options, const Subject *subject, const Launches *launches)
{
    const int64_t *flat = launches->flat.size;
    Setting setting = {.options = options, .subject = subject, .shape_is_unknown = !launches->guesses.count};
    setting.shape = !setting.shape_is_unknown ? launches->guesses.items[0]
                    : !flat[2]                ? (Shape){{8, 8, 4}}
                    : !flat[1]                ? (Shape){{16, 16, 1}}
                                              : (Shape){{ALWAYS_LAUNCHES, 1, 1}};
    VEC_FOR (guess, launches->guesses)
        setting.needs_register_bound |= shape_threads(guess) > ALWAYS_LAUNCHES;
    VEC_FOR (launch, subject->kernel->launches)
        setting.has_other_shapes |=
            !options->block[0] &&
            !shape_equal(setting.shape, (Shape){{launch.block[0], launch.block[1], launch.block[2]}});
    return setting;
}

/* A loop that a comment names comes first, then the one that stages the most, then the outer one. */
static void insert_by_rank(Arena *arena, Candidates *candidates, Promotion *p)
{
    VEC_PUSH(arena, *candidates, p);
    const bool is_named = p->counted.loop->hints.promoted;
    for (size_t i = candidates->count - 1; i; i--) {
        Promotion *other = candidates->items[i - 1];
        const bool other_is_named = other->counted.loop->hints.promoted;
        if (is_named != other_is_named ? other_is_named : reads_weight(p) <= reads_weight(other))
            return;
        candidates->items[i] = other;
        candidates->items[i - 1] = p;
    }
}

/* The later passes take an array that passed one loop's alias check to be apart from all writes. */
static bool tests_agree(const Promotion *a, const Promotion *b)
{
    VEC_FOR (one, a->reads)
        VEC_FOR (other, b->reads)
            if (one.read.parameter == other.read.parameter && one.is_tested != other.is_tested)
                return false;
    return true;
}

/* Two loops behind the same guards share their flags, so the first must be a statement on the way to the second. */
static bool can_both_stage(const Promotion *a, const Promotion *b)
{
    if (a->counted.loop->id > b->counted.loop->id)
        return can_both_stage(b, a);
    if (stmt_contains(a->counted.loop, b->counted.loop) || !tests_agree(a, b))
        return false;
    if (!a->guards.steps.count || !b->guards.steps.count ||
        a->guards.steps.items[0].stmt != b->guards.steps.items[0].stmt)
        return true;
    VEC_FOR (step, b->guards.steps)
        if (step.stmt == a->counted.loop)
            return true;
    return false;
}

static Promotions take_candidates(const Setting *setting, Candidates candidates, Reasons *refusals)
{
    Arena *arena = setting->subject->arena;
    Promotions taken = {0};
    long bytes = 0;
    VEC_FOR (p, candidates) {
        bool fits = taken.count < MOST_LOOPS;
        VEC_FOR (other, taken)
            fits &= can_both_stage(p, other);
        const Reason *reason = fits ? finish(setting, p, bytes) : NULL;
        if (reason)
            VEC_PUSH(arena, *refusals, *reason);
        if (reason || !fits)
            continue;
        bytes += tiles_bytes(p);
        VEC_PUSH(arena, taken, p);
        for (size_t i = taken.count - 1; i && taken.items[i - 1]->counted.loop->id > p->counted.loop->id; i--) {
            taken.items[i] = taken.items[i - 1];
            taken.items[i - 1] = p;
        }
    }
    return taken;
}

Promotions promotions_choose(Arena *arena, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                             Reasons *reasons)
{
    if (kernel->problem != KERNEL_OK || kernel->is_off || kernel->uses_copylift)
        return (Promotions){0};
    const char *obstacle = evident_obstacle(kernel);
    if (obstacle && is_asked_by_name(kernel))
        VEC_PUSH(arena, *reasons, *refusal(arena, REASON_UNSUPPORTED, NULL, NULL, "not promoted: %s", obstacle));
    const Facts *facts = obstacle ? NULL : facts_gather(arena, kernel);
    if (!facts)
        return (Promotions){0};
    Subject *subject = ARENA_NEW(arena, Subject);
    *subject =
        (Subject){arena, unit, kernel, facts, {kernel, options->assume_no_alias || unit->kernel_pointers_are_restrict}};
    const Launches launches =
        launches_of_kernel(arena, facts, (Shape){{options->block[0], options->block[1], options->block[2]}});
    const Setting setting = setting_of(options, subject, &launches);
    Candidates candidates = {0};
    Reasons refusals = {0};
    VEC_FOR (loop, kernel->statements) {
        if (loop->kind != STMT_LOOP || loop->call || !loop->is_source || !facts_of(facts, loop)->is_reachable ||
            is_turned_off(loop) ||
            (!options->promotes && is_asked_by_name(kernel) && !hints_at(options, kernel, loop).promoted))
            continue;
        Promotion *p = ARENA_NEW(arena, Promotion);
        p->subject = subject;
        const Reason *reason = plan_loop(&setting, loop, p);
        if (reason)
            VEC_PUSH(arena, refusals, *reason);
        else if (p->reads.count)
            insert_by_rank(arena, &candidates, p);
    }
    const Promotions taken = take_candidates(&setting, candidates, &refusals);
    const Reason *unfit = check_kernel(arena, kernel, &launches);
    if (taken.count && unfit)
        VEC_PUSH(arena, *reasons, *unfit);
    if (!taken.count)
        VEC_FOR (reason, refusals)
            VEC_PUSH(arena, *reasons, reason);
    return unfit ? (Promotions){0} : taken;
}
