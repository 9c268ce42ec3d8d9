#include "matchers/address_sites.h"

#include "analysis/values/scope.h"

enum { SWIZZLED_CHUNK = 16, SWIZZLED_LINE = 128 };

/* ---- From a helper to its caller ---- */

static int count_reads_in(const Expr *expr, const Variable *variable)
{
    return !expr ? 0
                 : (expr->variable == variable) + count_reads_in(expr->a, variable) +
                       count_reads_in(expr->b, variable) + count_reads_in(expr->c, variable);
}

static int count_reads(const Stmt *stmt, const Variable *variable)
{
    int reads = count_reads_in(stmt->condition, variable) + count_reads_in(stmt->address, variable) +
                count_reads_in(stmt->value, variable) + count_reads_in(stmt->source, variable);
    if (!stmt->opaque)
        return reads;
    VEC_FOR (used, stmt->opaque->uses)
        reads += count_reads_in(used, variable);
    VEC_FOR (read, stmt->opaque->reads)
        reads += count_reads_in(read, variable);
    VEC_FOR (written, stmt->opaque->writes)
        reads += count_reads_in(written, variable);
    return reads + VEC_HAS(stmt->opaque->clobbers, variable);
}

static bool is_zero(const Expr *expr)
{
    while (expr->kind == EXPR_CAST)
        expr = expr->a;
    return expr->kind == EXPR_INTEGER && !expr->value && !expr->constants;
}

/* The assignment that gives the expression its value, if nothing else has a use for that. */
static const Stmt *sole_source(const Facts *facts, const Expr *expr)
{
    while (expr->kind == EXPR_CAST || (expr->kind == EXPR_INDEX && is_zero(expr->b)))
        expr = expr->a;
    if (expr->kind != EXPR_VARIABLE || expr->variable->storage != STORAGE_REGISTER)
        return NULL;
    const Stmt *source = NULL;
    int assignments = 0, reads = 0;
    VEC_FOR (stmt, facts->kernel->statements) {
        /* Where a discarded branch can run, the gate is closed and nothing is swizzled. */
        if (!facts_of(facts, stmt)->is_reachable || facts_rule_out(facts, stmt))
            continue;
        reads += count_reads(stmt, expr->variable);
        assignments += stmt->variable == expr->variable;
        source = stmt->variable == expr->variable ? stmt : source;
    }
    return assignments == 1 && reads == 1 && source->kind == STMT_ASSIGN ? source : NULL;
}

/* The outermost argument that is only this access's address. The helpers that it passes through then stay as they are.
 * No loop may lie between, since a pipeline would move the address to its stage there. */
static const Stmt *passing_assignment(const Facts *facts, const Stmt *access)
{
    const Stmt *found = NULL, *wanted = access->call;
    for (const Stmt *at = sole_source(facts, access->address); at && wanted && stmt_loop(at) == stmt_loop(access);
         at = sole_source(facts, at->value)) {
        if (stmt_contains(wanted->head, at) && at->variable->call == wanted) {
            found = span_editable(at->value_span) ? at : found;
            wanted = wanted->call;
        }
    }
    return found;
}

/* ---- One access ---- */

/* An access that is aligned to its size lies in one chunk. */
static bool fits_chunk(int64_t size, int64_t alignment)
{
    return size > 0 && SWIZZLED_CHUNK % size == 0 && alignment >= size;
}

/* In `tile[i] += x` the load's text serves the store too. */
static bool follows_own_load(const Subject *subject, const Access *store, AddressSites sites)
{
    VEC_FOR (site, sites)
        if (site.is_object && site.span.begin == store->stmt->span.begin && site.stmt->call == store->stmt->call &&
            stmt_source(site.stmt) == stmt_source(store->stmt) &&
            term_equal(facts_of(subject->facts, site.stmt)->address, store->address))
            return true;
    return false;
}

static bool find_text(const Facts *facts, const Stmt *stmt, AddressSite *site)
{
    const Stmt *passing = passing_assignment(facts, stmt);
    *site = (AddressSite){.access = stmt, .stmt = passing ? passing : stmt};
    site->is_object = !span_editable(site->stmt->value_span);
    site->span = !site->is_object          ? site->stmt->value_span
                 : stmt->kind == STMT_LOAD ? stmt->object_span
                                           : stmt->access.target_span;
    return span_editable(site->span) && !stmt->access.is_vector_lane &&
           (!site->is_object || stmt->kind != STMT_LOAD || stmt->object_type->size == stmt->access.type->size);
}

bool match_element_site(const Subject *subject, const Access *access, AddressSite *site)
{
    const Stmt *stmt = access->stmt;
    return (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE) && fits_chunk(access->size, stmt->access.alignment) &&
           find_text(subject->facts, stmt, site) && site->is_object;
}

/* Puts the point in the first iteration of each loop around the statement, but in the second of `advanced`. */
static void bind_loops(const Facts *facts, Point *point, const Stmt *stmt, const Stmt *advanced)
{
    const Stmt *loop = stmt_loop(stmt);
    if (!loop)
        return;
    bind_loops(facts, point, loop, advanced);
    const size_t base = point->bindings.count;
    point_bind_iteration(facts, point, loop, base, true);
    if (loop == advanced)
        point_bind_iteration(facts, point, loop, base, false);
}

static void find_steps(const Subject *subject, Shape shape, const Access *access, AddressSite *site)
{
    const Facts *facts = subject->facts;
    for (const Stmt *loop = stmt_loop(site->stmt); loop && loop->call == site->stmt->call; loop = stmt_loop(loop)) {
        const Term *counter = loop_counter(facts, loop);
        Point first = {.shape = shape, .has_thread = true}, second = first;
        int64_t step, before, after;
        bind_loops(facts, &first, access->stmt, NULL);
        bind_loops(facts, &second, access->stmt, loop);
        if (counter && !counter->varies && counter->variable && counter->variable->name &&
            counter->variable->type->kind == TYPE_INTEGER && term_constant(counter->step, &step) && step > 0 &&
            variable_is_visible(facts, counter->variable, stmt_source(site->stmt)) &&
            point_evaluate(&first, access->address, &before) && point_evaluate(&second, access->address, &after) &&
            after - before >= SWIZZLED_LINE && (after - before) % step == 0)
            VEC_PUSH(subject->arena, site->steps, (CounterStep){counter->variable, (after - before) / step});
    }
}

static const Reason *match_site(const Subject *subject, const Variable *object, Shape shape, const Access *access,
                                AddressSites *sites)
{
    const Stmt *stmt = access->stmt;
    const Variable *touched = access_shared_object(access);
    const Matrix *matrix = stmt_access(stmt)->matrix;
    if (matrix && matrix->rows > 1)
        return refusal(subject->arena, REASON_TILE_ESCAPES, stmt, "here",
                       "'%s' keeps its layout: wmma needs padding, which only a subscripted array can take",
                       object->name);
    const bool is_plain = (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE) && access->address && touched &&
                          same_shared_object(touched, object) && fits_chunk(access->size, stmt->access.alignment);
    AddressSite site;
    if (is_plain && find_text(subject->facts, stmt, &site)) {
        site.constants = access_constants(subject->facts, access);
        find_steps(subject, shape, access, &site);
        VEC_PUSH(subject->arena, *sites, site);
    } else if (!is_plain || stmt->kind != STMT_STORE || !follows_own_load(subject, access, *sites)) {
        return refusal(subject->arena, REASON_TILE_ESCAPES, stmt, "this one",
                       "'%s' keeps its layout: an access cannot be sent to another address", object->name);
    }
    return NULL;
}

const Reason *match_address_sites(const Subject *subject, const Variable *object, Shape shape, AddressSites *sites)
{
    bool escapes = object->storage == STORAGE_DYNAMIC_SHARED && subject->kernel->library_shared_is_unknown;
    VEC_FOR (escaped, subject->facts->escaped)
        escapes |= same_shared_object(escaped, object);
    VEC_FOR (stmt, subject->kernel->statements) {
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
            const Reason *reason =
                access_may_touch(access, object) ? match_site(subject, object, shape, access, sites) : NULL;
            if (reason)
                return reason;
        }
    }
    return escapes ? refusal(subject->arena, REASON_TILE_ESCAPES, NULL, NULL,
                             "'%s' keeps its layout: its address is stored or passed on", object->name)
                   : NULL;
}
