#include "rewriter/expressions/coordinates.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "rewriter/expressions/print.h"
#include "rewriter/source/placeholders.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Plan *plan;
    const Site *site; /* in the kernel: where; NULL on the host */
    const char *name; /* of the pipeline, or of the launch */
    bool failed, is_endless, doubts_unsigned;
} Printer;

static const char *sum_text(Printer *p, Sum sum);

static const char *number_text(const Printer *p, int64_t value)
{
    return mark_number(p->plan->arena, value, 0, true);
}

static const char *argument_text(Printer *p, const Term *atom)
{
    if (atom->kind == TERM_EXTRACT)
        return string_format(p->plan->arena, "%s.%s", argument_text(p, term_strip(atom->a)), atom->text);
    if (p->site) {
        const Term at_entry = {.kind = TERM_NAMED, .variable = atom->variable, .stmt = p->plan->subject->kernel->body};
        p->failed |= !value_is_held(p->plan->subject->facts, &at_entry, p->site->unit->statement);
    }
    return atom->variable->name;
}

/* ---- In the kernel ---- */

/* A counter of the loop that is `trip` times *step here, if there is one. */
static const Variable *counter_for(const Printer *p, const Term *trip, int64_t *step)
{
    const Facts *facts = p->plan->subject->facts;
    VEC_FOR (carried, facts_of(facts, trip->stmt)->carried) {
        const Term at_top = {.kind = TERM_NAMED, .variable = carried->variable, .stmt = trip_start(trip->stmt)};
        int64_t first;
        if (carried->type->kind == TYPE_INTEGER && carried->step && term_constant(carried->a, &first) && !first &&
            term_constant(carried->step, step) && *step > 0 && *step <= INT32_MAX &&
            value_is_held(facts, &at_top, p->site->unit->statement) &&
            /* The prefetch keeps only the variables that it needs up to date. */
            (!p->site->pipeline || trip->stmt != p->site->pipeline->ring.loop ||
             VEC_HAS(p->site->pipeline->match.slice.ahead, carried->variable))) {
            p->plan->constants |= carried->constants;
            return carried->variable;
        }
    }
    return NULL;
}

/* May divide *scale, where a counter already holds a multiple of the trip. */
static const char *device_atom(Printer *p, const Term *atom, int64_t *scale)
{
    Arena *arena = p->plan->arena;
    if (atom->kind == TERM_PARAMETER || atom->kind == TERM_EXTRACT)
        return argument_text(p, atom);
    if (atom->kind != TERM_CARRIED) {
        Speller speller = {.subject = p->plan->subject, .at = p->site->unit->statement, .row = "", .column = ""};
        const char *text = spell_value(&speller, atom);
        p->failed |= speller.failed;
        return atom->kind == TERM_BUILTIN ? text : string_format(arena, "(%s)", text);
    }
    int64_t step;
    const Variable *counter = counter_for(p, atom, &step);
    if (counter && *scale % step == 0) {
        *scale /= step;
        return counter->name;
    }
    if (p->site->pipeline && atom->stmt == p->site->pipeline->ring.loop)
        return string_format(arena, "%s.prefetched_trip()", p->name);
    p->failed |= !counter;
    return counter ? string_format(arena, "(%s / %s)", counter->name, number_text(p, step)) : "?";
}

/* ---- On the host ---- */

/* The loop goes on while distance - trip * step > 0. `lesser` is the first value of the test's smaller side if the
 * test is unsigned, and else empty. */
static bool solve_loop(Plan *plan, const Stmt *loop, Sum *distance, Sum *step, Sum *lesser)
{
    Algebra algebra = plan->algebra;
    const StmtFacts *facts = facts_of(algebra.facts, loop);
    const Term *test = facts->condition && loop->loop_kind != LOOP_DO ? term_strip(facts->condition) : NULL;
    if (!test || test->kind != TERM_BINARY || test->op < OP_LT || test->op > OP_NE || test->op == OP_EQ)
        return false;
    algebra.atoms.capacity = algebra.atoms.count;
    algebra.failed = false;
    const bool counts_down = test->op == OP_GT || test->op == OP_GE;
    Sum gap = sum_add(&algebra, sum_of(&algebra, counts_down ? test->a : test->b), -1,
                      sum_of(&algebra, counts_down ? test->b : test->a));
    gap = sum_add(&algebra, gap, test->op == OP_LE || test->op == OP_GE, sum_constant(&algebra, 1));
    const Sum variable = sum_of(&algebra, facts->trip);
    *step = algebra.failed ? (Sum){0} : sum_add(&algebra, (Sum){0}, -1, sum_coefficient(&algebra, gap, variable));
    *distance = sum_add(&algebra, gap, 1, sum_multiply(&algebra, *step, variable));
    *lesser = test->a->type->is_signed ? (Sum){0} : sum_of(&algebra, counts_down ? test->b : test->a);
    if (!algebra.failed)
        *lesser = sum_add(&algebra, *lesser, -1,
                          sum_multiply(&algebra, sum_coefficient(&algebra, *lesser, variable), variable));
    VEC_FOR (product, *distance)
        VEC_FOR (atom, product.atoms)
            algebra.failed |= atom->loops >= facts->loop;
    if (algebra.failed || !step->count)
        return false;
    plan->constants |= test->constants;
    plan->algebra.atoms = algebra.atoms;
    return true;
}

/* The same sum, unbounded if an unsigned argument is so large that it may stand for a negative number. */
static const char *count_text(Printer *p, Sum sum)
{
    const bool doubted = p->doubts_unsigned;
    p->doubts_unsigned = true;
    const char *text = sum_text(p, sum);
    p->doubts_unsigned = doubted;
    return text;
}

/* Under an unsigned test a negative bound is a huge one, which only a jump makes workable. */
static bool may_outrun_bound(const Facts *facts, const Stmt *loop)
{
    return facts_of(facts, loop)->has_jumps && !term_strip(facts_of(facts, loop)->condition)->a->type->is_signed;
}

static const char *trips_text(Printer *p, const Term *trip)
{
    Sum distance, step, lesser;
    if (solve_loop(p->plan, trip->stmt, &distance, &step, &lesser) &&
        !may_outrun_bound(p->plan->subject->facts, trip->stmt))
        return string_format(p->plan->arena, "copylift::trips_over(%s, %s)", count_text(p, distance),
                             count_text(p, step));
    p->is_endless = true;
    return "copylift::any_trip()";
}

static const char *host_atom(Printer *p, const Term *atom)
{
    static const char *const functions[] = {
        [OP_DIV] = "quotient_of", [OP_REM] = "remainder_of", [OP_MIN] = "least_of", [OP_MAX] = "greatest_of"};
    Arena *arena = p->plan->arena;
    Algebra *algebra = &p->plan->algebra;
    if (atom->kind == TERM_CARRIED)
        return trips_text(p, atom);
    if (atom->kind == TERM_BINARY)
        return string_format(arena, "copylift::%s(%s, %s)", functions[atom->op], sum_text(p, sum_of(algebra, atom->a)),
                             sum_text(p, sum_of(algebra, atom->b)));
    if (atom->kind != TERM_BUILTIN && p->doubts_unsigned && !atom->type->is_signed)
        return string_format(arena, "copylift::as_signed(%s)", argument_text(p, atom));
    if (atom->kind != TERM_BUILTIN)
        return argument_text(p, atom);
    const char *size = string_format(arena, "%s.grid_size.%c", p->name, "xyz"[atom->builtin % 3]);
    return atom->builtin <= BUILTIN_BLOCK_Z ? string_format(arena, "copylift::indices_below(%s)", size) : size;
}

/* ---- Sums ---- */

static const char *product_text(Printer *p, Product product, bool is_alone)
{
    Text text = {.arena = p->plan->arena};
    int64_t scale = llabs(product.scale);
    for (size_t i = product.atoms.count; i-- > 0;) {
        const char *atom =
            p->site ? device_atom(p, product.atoms.items[i], &scale) : host_atom(p, product.atoms.items[i]);
        /* On the host all arithmetic is on ranges, which neither wrap nor overflow. */
        const bool needs_range =
            !p->site && !text.length && !string_starts_with(atom, "copylift::") && !(is_alone && scale == 1 && !i);
        text_addf(&text, needs_range ? "%scopylift::range(%s)" : "%s%s", text.length ? " * " : "", atom);
    }
    if (scale != 1 || !text.length)
        text_addf(&text, "%s%s", text.length ? " * " : "", number_text(p, scale));
    return text_string(&text);
}

static const char *sum_text(Printer *p, Sum sum)
{
    Text text = {.arena = p->plan->arena};
    VEC_FOR (product, sum) {
        const char *sign = product.scale < 0 ? (text.length ? " - " : "0 - ") : text.length ? " + " : "";
        text_addf(&text, "%s%s", sign, product_text(p, product, sum.count == 1 && product.scale > 0));
    }
    return sum.count ? text_string(&text) : "0";
}

const char *coordinates_text(Plan *plan, const Site *site, const Tensor *tensor, const char *pipe)
{
    Printer p = {.plan = plan, .site = site, .name = pipe};
    Text text = {.arena = plan->arena};
    for (int i = 0; i < tensor->rank; i++)
        text_addf(&text, "%s%s", i ? ", " : "", sum_text(&p, tensor->axes[i].start));
    return p.failed ? NULL : text_string(&text);
}

const char *range_text(Plan *plan, Sum sum, const char *launch)
{
    return sum_text(&(Printer){.plan = plan, .name = launch}, sum);
}

bool coordinates_can_be_written(Plan *plan, const Site *site, const Tensor *tensor)
{
    for (int i = 0; i < tensor->rank; i++) {
        Printer p = {.plan = plan, .name = ""};
        sum_text(&p, tensor->axes[i].start);
        if (p.is_endless && !tensor->axes[i].is_bounded)
            return false;
    }
    return !plan->algebra.failed && coordinates_text(plan, site, tensor, "");
}

const char *loop_runs_text(Plan *plan, const Stmt *loop, const char *launch)
{
    Sum distance, step, lesser;
    int64_t fixed_step;
    if (facts_of(plan->subject->facts, loop)->has_jumps || !solve_loop(plan, loop, &distance, &step, &lesser) ||
        !sum_is_constant(step, &fixed_step) || fixed_step < 1)
        return NULL;
    if (!sum_equal(&plan->algebra, distance, sum_part(&plan->algebra, distance, ATOM_HOST)))
        return NULL;
    Printer host = {.plan = plan, .name = launch};
    const char *runs = string_format(plan->arena, "copylift::is_positive(%s)", count_text(&host, distance));
    int64_t first;
    if (sum_is_constant(lesser, &first) && first >= 0)
        return runs;
    /* An unsigned test takes a negative side for a large one, and ends the loop at once. */
    lesser = sum_add(&plan->algebra, lesser, 1, sum_constant(&plan->algebra, 1));
    return sum_equal(&plan->algebra, lesser, sum_part(&plan->algebra, lesser, ATOM_HOST))
               ? string_format(plan->arena, "%s && copylift::is_positive(%s)", runs, count_text(&host, lesser))
               : NULL;
}
