#include "matchers/tile_loads.h"

#include "analysis/values/effects.h"
#include "analysis/values/scope.h"

enum { MOST_ITERATIONS = 32, LARGEST_OBJECT = 64 };

/* ---- Finding them ---- */

typedef struct {
    const Subject *subject;
    const Stmt *loop;
    StmtList followed; /* the stores whose operands have been looked at */
    bool *is_seen;     /* by term id */
    StmtList loads;
} Trail;

static void follow_store(Trail *t, const Stmt *store);

static void follow_local(Trail *t, const Variable *variable)
{
    STMT_WALK (stmt, t->subject->kernel, t->loop->body) {
        const StmtFacts *facts = facts_of(t->subject->facts, stmt);
        if (facts->is_reachable &&
            (stmt->variable == variable || (stmt->kind == STMT_STORE && VEC_HAS(facts->address->roots, variable))))
            follow_store(t, stmt);
    }
}

static void follow(Trail *t, const Term *term)
{
    if (!term || term->kind == TERM_CARRIED || t->is_seen[term->id])
        return;
    t->is_seen[term->id] = true;
    if (term->kind == TERM_NAMED && term->variable->storage == STORAGE_LOCAL)
        follow_local(t, term->variable);
    if (term->kind != TERM_LOAD) {
        follow(t, term->a);
        follow(t, term->b);
        follow(t, term->c);
        VEC_FOR (input, term->inputs)
            follow(t, input);
        return;
    }
    const Facts *facts = t->subject->facts;
    VEC_FOR (access, facts_of(facts, term->stmt)->accesses) {
        if (access->spaces == SPACE_GLOBAL && term->a->loops & facts_of(facts, t->loop)->loop &&
            stmt_contains(t->loop->body, term->stmt))
            VEC_ADD_ONCE(t->subject->arena, t->loads, term->stmt);
        for (size_t i = 0; access->spaces == SPACE_LOCAL && i < access->roots.count; i++)
            follow_local(t, access->roots.items[i]);
    }
}

static void follow_store(Trail *t, const Stmt *store)
{
    if (VEC_HAS(t->followed, store))
        return;
    VEC_PUSH(t->subject->arena, t->followed, store);
    const StmtFacts *facts = facts_of(t->subject->facts, store);
    follow(t, store->kind == STMT_LOAD ? facts->result : facts->value);
}

bool tile_is_read_between(const Subject *subject, const Stmt *load, const Stmt *store)
{
    const Variables tiles = facts_of(subject->facts, store)->address->roots;
    for (unsigned id = load->id; id < store->id; id++)
        VEC_FOR (access, facts_of(subject->facts, subject->kernel->statements.items[id])->accesses)
            VEC_FOR (tile, tiles)
                if (access->reads && access_may_touch(access, tile))
                    return true;
    return false;
}

StmtList loads_awaited_by(const Subject *subject, const Stmt *loop, const Stmt *store)
{
    Trail trail = {subject, loop, .is_seen = ARENA_ARRAY(subject->arena, bool, subject->facts->pool->terms.count)};
    follow_store(&trail, store);
    StmtList awaited = {0};
    VEC_FOR (load, trail.loads)
        if (load->id < store->id && !tile_is_read_between(subject, load, store))
            VEC_PUSH(subject->arena, awaited, load);
    return awaited;
}

/* ---- Objects that a call reads ---- */

static bool reads_within(const Facts *facts, const Stmt *load, const Term *object)
{
    int64_t offset = 0;
    const Term *address = term_strip(facts_of(facts, load)->address);
    for (object = term_strip(object); !term_equal(address, object); address = term_strip(address->a)) {
        if ((address->kind != TERM_MEMBER && address->kind != TERM_CAST) || address->a->type->kind != TYPE_POINTER)
            return false;
        offset += address->kind == TERM_MEMBER ? address->value : 0;
    }
    return offset >= 0 && offset + load->access.type->size <= object->type->element->size;
}

/* True if it compares or subtracts pointers, or turns one into a number. */
static bool observes_address(const Expr *expr)
{
    return expr && ((expr->a && expr->a->type->kind == TYPE_POINTER && expr->type->kind != TYPE_POINTER) ||
                    observes_address(expr->a) || observes_address(expr->b) || observes_address(expr->c));
}

/* True if a copy of the object would do as well: the call always reads it, reads nothing else, and has no use
 * for its address, as __ldg would. */
static bool only_reads_object(const Subject *subject, const Stmt *call, const Stmt *passed)
{
    const Term *object = facts_of(subject->facts, passed)->value;
    bool is_always_read = false;
    STMT_WALK (stmt, subject->kernel, call->body) {
        const StmtFacts *facts = facts_of(subject->facts, stmt);
        if ((stmt->value && stmt->value->type->holds_pointer && !stmt->object_span.file) || stmt->opaque ||
            observes_address(stmt->value) || observes_address(stmt->condition) || observes_address(stmt->address))
            return false;
        VEC_FOR (access, facts->accesses) {
            if (access->spaces == SPACE_LOCAL)
                continue;
            if (stmt->kind != STMT_LOAD || stmt->access.is_volatile || stmt->access.pointer_span.file ||
                !reads_within(subject->facts, stmt, object))
                return false;
            is_always_read |= facts->path == facts_of(subject->facts, passed)->path;
        }
    }
    return is_always_read;
}

/* The statement of the loop's own function that names what `load` reads. NULL if there is none. */
static const Stmt *naming_statement(const Subject *subject, const Stmt *loop, const Stmt *load)
{
    const Stmt *call = load;
    while (call && call->call != loop->call)
        call = call->call;
    if (call == load || !call)
        return call;
    VEC_FOR (passed, call->head->children)
        if (passed->kind == STMT_ASSIGN && passed->object_span.file && passed->value->type->kind == TYPE_POINTER &&
            only_reads_object(subject, call, passed))
            return passed;
    return NULL;
}

/* ---- Inner loops ---- */

/* For the first thread, which in a block-stride loop makes the most. 0 if they cannot be counted. */
static int64_t count_iterations(const Facts *facts, const Stmt *loop, Shape shape)
{
    Point point = {.shape = shape, .has_thread = true};
    for (int64_t count = 0, goes_on; count <= MOST_ITERATIONS; count++) {
        point_bind_iteration(facts, &point, loop, 0, count == 0);
        if (!point_evaluate(&point, facts_of(facts, loop)->condition, &goes_on))
            return 0;
        if (!goes_on)
            return count;
    }
    return 0;
}

/* (counter - first) / step, which differs between the iterations for any constants. */
static const Term *iteration_number(const Subject *subject, const Stmt *loop, const Stmt *at)
{
    const Facts *facts = subject->facts;
    const Term *counter = loop_counter(facts, loop);
    if (!counter || !counter->variable || counter->type->kind != TYPE_INTEGER || loop->loop.kind != LOOP_FOR ||
        facts_of(facts, loop)->has_jumps || !stmt_contains(loop->body, at) || counter->a->loops ||
        counter->step->loops || !variable_is_visible(facts, counter->variable, at) ||
        variable_set_has(effects_of(subject->arena, facts, loop->body).writes, counter->variable))
        return NULL;
    const Term *number = term_new(
        facts->pool,
        (Term){.kind = TERM_NAMED, .type = counter->type, .a = counter, .variable = counter->variable, .stmt = at});
    const Term *first = counter->a, *step = counter->step;
    while (first->kind == TERM_CAST && first->is_implicit && term_strip(first->a)->kind == TERM_INTEGER)
        first = first->a;
    while (step->kind == TERM_CAST && step->is_implicit && term_strip(step->a)->kind == TERM_INTEGER)
        step = step->a;
    if (!term_is_literal(first, 0))
        number = term_binary(facts->pool, OP_SUB, number, counter->a);
    if (!term_is_literal(step, 1))
        number = term_binary(facts->pool, OP_DIV, number, counter->step);
    const Scope scope = scope_at(subject, at);
    return name_at(&scope, number);
}

static bool number_iterations(const Subject *subject, const Stmt *loop, const Stmt *inner, Shape shape, TileLoad *load)
{
    if (inner == loop)
        return true;
    if (!number_iterations(subject, loop, stmt_loop(inner), shape, load) ||
        load->iterations.count == MOST_LOOPS_AROUND_LOAD)
        return false;
    const Term *number = iteration_number(subject, inner, stmt_source(load->stmt));
    const size_t depth = load->iterations.count;
    load->counts[depth] = number ? count_iterations(subject->facts, inner, shape) : 0;
    load->count_constants[depth] = number ? facts_of(subject->facts, inner)->condition->constants : 0;
    VEC_PUSH(subject->arena, load->iterations, number);
    return load->counts[depth] > 0;
}

/* ---- The whole ---- */

const TileLoad *tile_load_at(TileLoads loads, const Stmt *stmt)
{
    for (size_t i = 0; i < loads.count; i++)
        if (loads.items[i].stmt == stmt)
            return &loads.items[i];
    return NULL;
}

/* A macro may make two loads of one argument. */
static bool has_own_text(TileLoads loads, const Stmt *stmt)
{
    VEC_FOR (other, loads)
        if (span_contains(other.stmt->object_span, stmt->object_span) ||
            span_contains(stmt->object_span, other.stmt->object_span))
            return false;
    return span_editable(stmt->object_span) &&
           (!stmt_access(stmt)->pointer_span.file || stmt_access(stmt)->pointer_span.exact);
}

/* The compiler may fuse a multiplication with an addition in one copy of an expression, and not in another. */
static bool may_round_otherwise(const Term *term, LoopSet loop)
{
    if (!term || term->kind == TERM_LOAD || !(term->loops & loop))
        return false;
    if (term->kind == TERM_CARRIED || term->kind == TERM_SUMMARY)
        return term->type->kind == TYPE_FLOAT;
    return (term->type->kind == TYPE_FLOAT && (term->kind == TERM_BINARY || term->kind == TERM_PURE) &&
            !term->keeps_bits) ||
           may_round_otherwise(term->a, loop) || may_round_otherwise(term->b, loop) ||
           may_round_otherwise(term->c, loop);
}

static bool is_chosen_by_rounding(const Facts *facts, const Stmt *loop, const Stmt *load)
{
    for (const PathCondition *path = facts_of(facts, load)->path; path; path = path->outer)
        if (may_round_otherwise(path->condition, facts_of(facts, loop)->loop))
            return true;
    return may_round_otherwise(facts_of(facts, load)->address, facts_of(facts, loop)->loop);
}

const Reason *match_tile_load(const Subject *subject, const Stmt *loop, const Stmt *load, Shape shape, TileLoads *loads)
{
    TileLoad found = {.stmt = naming_statement(subject, loop, load)};
    if (tile_load_at(*loads, found.stmt))
        return NULL;
    if (load->access.is_volatile)
        return refusal(subject->arena, REASON_VOLATILE, load, "this load", "not prefetched: the source is volatile");
    if (!found.stmt || !has_own_text(*loads, found.stmt))
        return refusal(subject->arena, REASON_NOT_EDITABLE, load, "this load",
                       "not prefetched into registers: the loop's own text does not name what is loaded");
    if (is_chosen_by_rounding(subject->facts, loop, load))
        return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, load, "this load",
                       "not prefetched into registers: floating-point arithmetic decides its address or guard");
    const Type *type = found.stmt->object_type;
    if (!type->copies_bitwise || type->kind == TYPE_ARRAY || type->size > LARGEST_OBJECT)
        return refusal(subject->arena, REASON_UNSUPPORTED, load, "this load",
                       "not prefetched: '%s' cannot be kept in registers", type->spelling);
    if (!number_iterations(subject, loop, stmt_loop(found.stmt), shape, &found))
        return refusal(subject->arena, REASON_LOOP_FORM, stmt_loop(found.stmt), "this loop",
                       "not prefetched into registers: a thread makes many loads, or an unknown number");
    VEC_PUSH(subject->arena, *loads, found);
    return NULL;
}
