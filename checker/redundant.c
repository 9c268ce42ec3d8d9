#include "checker/redundant.h"

#include "checker/describe.h"
#include "core/support/text.h"

typedef struct {
    Survey *survey;
    bool assume_no_alias, removes;
    Arena scratch;
    const Checked *kernel; /* whose oracle is held */
    Oracle *oracle;
    bool is_needed;
    bool rests_on_constants;
} Review;

static bool depends_on_constants(const Facts *facts, const Access *access)
{
    ConstantSet constants = access->address ? access->address->constants : 0;
    for (const PathCondition *path = facts_of(facts, access->stmt)->path; path; path = path->outer)
        constants |= path->condition->constants;
    return constants != 0;
}

static void release_oracle(Review *review)
{
    if (review->oracle)
        oracle_release(review->oracle);
    arena_release(&review->scratch);
    review->oracle = NULL;
}

static void consider(void *context, const Hazard *hazard)
{
    Review *review = context;
    if (review->is_needed || !hazard->earlier.unguarded || !hazard->later)
        return;
    const Facts *facts = review->kernel->in_any_build;
    OverlapQuery query = hazard_query(hazard);
    /* A warp barrier with a partial mask need not cover the pair. */
    query.apart_lanes = 0;
    review->is_needed = hazard->kind != HAZARD_SHARED || (query.first->spaces | query.second->spaces) != SPACE_SHARED;
    if (review->is_needed)
        return;
    if (!review->oracle)
        review->oracle = oracle_new(&review->scratch, facts, (Shape){0});
    review->is_needed = oracle_overlap(review->oracle, query) != OVERLAP_NEVER;
    review->rests_on_constants |= depends_on_constants(facts, query.first) || depends_on_constants(facts, query.second);
}

/* Shared memory goes first, since it is cheaper and nearly always settles the matter. */
static void review_kernel(Review *review, const Checked *kernel)
{
    const CheckedKernel *subject = kernel->subject;
    if (review->kernel != kernel)
        release_oracle(review);
    review->kernel = kernel;
    const Aliasing aliasing = {.kernel = subject->facts->kernel,
                               .parameters_are_distinct =
                                   review->assume_no_alias || kernel->unit->kernel_pointers_are_restrict};
    review->is_needed |= subject->findings.count > 0;
    for (int pass = 0; pass < 2 && !review->is_needed; pass++)
        membar_analyse_races(kernel->in_any_build, &aliasing, &kernel->schedule, (RaceScope){.is_shared_only = !pass},
                             consider, review);
}

/* The barrier that a source statement consists of; NULL if the statement does anything else, or calls a helper. */
static const Stmt *lone_barrier(const Kernel *kernel, const Stmt *source)
{
    const Stmt *barrier = NULL;
    STMT_WALK (stmt, kernel, source) {
        const bool is_plain = stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK && !stmt->variable;
        const bool is_idle = stmt->kind == STMT_SIMPLE || (stmt->kind == STMT_ASSIGN && !stmt->variable->name);
        if (is_plain ? barrier != NULL : !is_idle)
            return NULL;
        barrier = is_plain ? stmt : barrier;
    }
    return barrier;
}

static bool set_removed(Uses uses, bool is_removed)
{
    bool are_all_barriers = true;
    VEC_FOR (use, uses) {
        const Stmt *barrier = lone_barrier(use.kernel->subject->facts->kernel, use.stmt);
        are_all_barriers &= barrier != NULL;
        if (barrier)
            use.kernel->schedule.steps[barrier->id].is_removed = is_removed;
    }
    return are_all_barriers;
}

/* Why a barrier that orders nothing here has to stay; NULL if it need not. */
static const char *reason_to_keep(const Review *review, Uses uses)
{
    if (review->rests_on_constants)
        return "that may change with the values of macros, constants or template arguments";
    if (!uses_are_complete(review->survey, uses))
        return "its code has uses that were not analysed";
    VEC_FOR (use, uses) {
        const Kernel *kernel = use.kernel->subject->facts->kernel;
        if (!helper_is_private(use.kernel, use.stmt->call))
            return "code in other files may call this function";
        if (kernel->has_class_argument)
            return "the kernel may be instantiated with other classes";
    }
    return site_is_editable(review->survey, uses.items[0].stmt) ? NULL : "its text is in a macro or in another file";
}

static void delete_barrier(Survey *survey, Uses uses)
{
    const Use first = uses.items[0];
    Editor editor = editor_new(survey->arena, stmt_function(first.kernel->subject->facts->kernel, first.stmt));
    if (lines_need_braces(first.stmt))
        editor_replace(&editor, first.stmt->span, code_format(survey->arena, "{}"));
    else
        editor_delete(&editor, first.stmt->span);
    survey_add_edits(survey, &editor);
    const Checked *counted = NULL;
    VEC_FOR (use, uses) {
        use.kernel->report->barriers_removed += use.kernel != counted;
        counted = use.kernel;
    }
}

static void review_barrier(Review *review, Checked *kernel, const Stmt *source)
{
    const Uses uses = site_uses(review->survey, source);
    if (!uses.count || uses.items[0].stmt != source)
        return;
    review->is_needed = !set_removed(uses, true);
    review->rests_on_constants = false;
    const Checked *done = NULL;
    VEC_FOR (use, uses) {
        if (use.kernel != done)
            review_kernel(review, use.kernel);
        done = use.kernel;
    }
    const char *reason = review->is_needed ? NULL : reason_to_keep(review, uses);
    if (review->is_needed || reason)
        set_removed(uses, false);
    if (review->is_needed)
        return;
    Arena *arena = review->survey->arena;
    const char *outcome = reason            ? string_format(arena, " here, but %s", reason)
                          : review->removes ? ", and is removed"
                                            : "; --remove-redundant deletes it";
    describe_note(arena, kernel->report, KIND_REDUNDANT_BARRIER, source->span,
                  string_format(arena, "this barrier orders nothing in shared or global memory%s", outcome));
    if (review->removes && !reason)
        delete_barrier(review->survey, uses);
}

void redundant_find(Survey *survey, bool assume_no_alias, bool removes)
{
    Review review = {.survey = survey, .assume_no_alias = assume_no_alias, .removes = removes};
    VEC_FOR (kernel, survey->kernels)
        VEC_FOR (stmt, kernel->subject->facts->kernel->statements)
            if (stmt->is_source && stmt->kind == STMT_SIMPLE && stmt->span.file && stmt->span.file->editable &&
                lone_barrier(kernel->subject->facts->kernel, stmt))
                review_barrier(&review, kernel, stmt);
    release_oracle(&review);
}
