#include "matchers/double_buffer.h"

#include "analysis/values/effects.h"
#include "core/ir/surround.h"
#include "matchers/tile_loads.h"

enum { LARGEST_ARRAY = 1024 };

typedef struct {
    const Subject *subject;
    const Stmt *loop, *store, *fill;
    const Variable *holder;
    const Access *read; /* of the holder, if that is an array */
    const Twins *twins; /* the inner loops around the fill and around the store */
    ConstantSet constants;
} Pair;

static const StmtFacts *known(const Pair *p, const Stmt *stmt)
{
    return facts_of(p->subject->facts, stmt);
}

/* ---- The two statements ---- */

/* True if the statement's text is this assignment, with nothing else that lasts. */
static bool is_only(const Pair *p, const Stmt *assignment)
{
    const Stmt *statement = stmt_source(assignment);
    if (statement->kind != STMT_SIMPLE || statement->call != p->loop->call || !lines_can_surround(statement) ||
        statement->declares_other || is_turned_off(statement) || !is_self_contained(p->subject->facts, statement))
        return false;
    STMT_WALK (piece, p->subject->kernel, statement)
        if (piece->kind == STMT_CALL || piece->kind == STMT_TRAP || stmt_access(piece)->is_volatile ||
            (piece != assignment && (piece->kind == STMT_STORE || (piece->variable && piece->variable->name))))
            return false;
    VEC_FOR (variable, p->subject->kernel->variables)
        if (variable->declaration == statement && variable != assignment->variable)
            return false;
    return true;
}

static bool find_holder(Pair *p)
{
    const Expr *value = p->store->value;
    if (value->kind == EXPR_VARIABLE && value->variable->name) {
        p->holder = value->variable;
        return p->holder->storage == STORAGE_REGISTER;
    }
    const Term *load = term_strip(known(p, p->store)->value);
    if (load->kind != TERM_LOAD || stmt_source(load->stmt) != stmt_source(p->store) ||
        !known(p, load->stmt)->accesses.count)
        return false;
    p->read = known(p, load->stmt)->accesses.items[0];
    p->holder = p->read->spaces == SPACE_LOCAL && p->read->roots.count == 1 ? p->read->roots.items[0] : NULL;
    return p->holder && !VEC_HAS(p->subject->facts->escaped, p->holder);
}

/* True if a thread runs the fill and the store equally often, under the same conditions. */
static bool run_alike(Pair *p)
{
    p->twins = NULL;
    const Stmt *mine = stmt_loop(p->fill), *theirs = stmt_loop(p->store);
    for (; mine != p->loop && theirs != p->loop; mine = stmt_loop(mine), theirs = stmt_loop(theirs)) {
        if (mine == theirs || mine->loop.kind != LOOP_FOR || theirs->loop.kind != LOOP_FOR || !mine->condition)
            return false;
        Twins *twins = ARENA_NEW(p->subject->arena, Twins);
        *twins = (Twins){mine, theirs, p->twins};
        p->twins = twins;
    }
    const PathCondition *a = known(p, p->fill)->path, *b = known(p, p->store)->path;
    for (; a != b; a = a->outer, b = b->outer)
        if (!a || !b || !a->origin || !b->origin || a->origin->kind != b->origin->kind ||
            !term_equal_in_twins(a->condition, b->condition, p->twins))
            return false;
    return mine == theirs && (p->read || !p->twins);
}

static bool find_fill(Pair *p)
{
    for (unsigned id = p->store->id; id-- > p->loop->body->id;) {
        const Stmt *fill = p->fill = p->subject->kernel->statements.items[id];
        if (!p->read && fill->variable == p->holder)
            return fill->value && fill->value->type == p->store->access.type && run_alike(p);
        if (p->read && fill->kind == STMT_STORE && known(p, fill)->is_reachable &&
            VEC_HAS(known(p, fill)->address->roots, p->holder) && fill->access.type == p->store->access.type &&
            run_alike(p) && term_equal_in_twins(known(p, fill)->address, p->read->address, p->twins))
            return true;
    }
    return false;
}

/* ---- Other uses of the registers ---- */

/* Of the array, by byte. */
typedef struct {
    bool is_filled[LARGEST_ARRAY];
    bool fills; /* the access that is being followed is the fill */
    int budget;
} Bytes;

/* Follows the access through the loops beneath `outer`, for no thread or block in particular. */
static bool misses_within(const Pair *p, const Access *access, const Stmt *outer, Point *point, Bytes *bytes)
{
    const Stmt *loop = stmt_loop(access->stmt);
    while (loop != outer && stmt_loop(loop) != outer)
        loop = stmt_loop(loop);
    int64_t value;
    if (loop == outer) {
        if (!point_evaluate(point, access->address, &value) || value < 0 || value + access->size > LARGEST_ARRAY)
            return false;
        for (int64_t i = value; i < value + access->size; i++) {
            if (bytes->is_filled[i])
                return false;
            bytes->is_filled[i] = bytes->fills;
        }
        return true;
    }
    const size_t base = point->bindings.count;
    for (bool is_first = true; loop->loop.kind == LOOP_FOR && loop->condition && bytes->budget-- > 0;
         is_first = false) {
        point_bind_iteration(p->subject->facts, point, loop, base, is_first);
        if (!stmt_contains(loop->body, access->stmt) || !point_evaluate(point, known(p, loop)->condition, &value) ||
            (value && !misses_within(p, access, loop, point, bytes)))
            return false;
        if (!value) {
            point->bindings.count = base;
            return true;
        }
    }
    return false;
}

static bool misses_filled(Pair *p, const Access *access, Bytes *bytes)
{
    if (!access->address || !access->size || !stmt_contains(p->loop->body, access->stmt))
        return false;
    p->constants |= access_constants(p->subject->facts, access);
    bytes->budget = LARGEST_ARRAY;
    return misses_within(p, access, p->loop, &(Point){0}, bytes);
}

static bool is_use(const Pair *p, const Stmt *stmt)
{
    const Stmt operation = {.kind = STMT_IF, .condition = stmt->condition};
    const bool has_parts = stmt->children.count || stmt->body || stmt->kind == STMT_IF;
    const Effects effects = effects_of(p->subject->arena, p->subject->facts, has_parts ? &operation : stmt);
    return variable_set_has(effects.reads, p->holder) ||
           (variable_set_has(effects.writes, p->holder) && stmt->id > p->fill->id && stmt->id < p->store->id);
}

/* A name can be needed without being read, as in sizeof. */
static bool is_named_only_by_store(const Pair *p)
{
    VEC_FOR (stmt, p->subject->kernel->statements)
        if (VEC_HAS(stmt->mentions, p->holder) && !stmt_contains(stmt, p->store) && !stmt_contains(stmt, p->fill))
            return false;
    return true;
}

/* True if only the store ever sees what the fill leaves, and sees just that. */
static bool is_only_reader(Pair *p)
{
    const Kernel *kernel = p->subject->kernel;
    Bytes bytes = {.fills = true};
    if (p->read && !misses_filled(p, known(p, p->fill)->accesses.items[0], &bytes))
        return false;
    bytes.fills = false;
    for (unsigned id = stmt_loop(p->loop) ? 0 : p->loop->id; id < kernel->statements.count; id++) {
        const Stmt *stmt = kernel->statements.items[id];
        if (stmt == p->fill || stmt == (p->read ? p->read->stmt : p->store))
            continue;
        bool is_access = false;
        VEC_FOR (access, known(p, stmt)->accesses) {
            if (!p->read || !VEC_HAS(access->roots, p->holder))
                continue;
            is_access = true;
            if ((access->reads || stmt_contains(p->loop, stmt)) && !misses_filled(p, access, &bytes))
                return false;
        }
        if (!is_access && is_use(p, stmt))
            return false;
    }
    return p->holder->declaration != stmt_source(p->fill) || is_named_only_by_store(p);
}

/* ---- What lies between ---- */

static bool is_of_matrix_instruction(const Pair *p, const Stmt *barrier)
{
    STMT_WALK (piece, p->subject->kernel, barrier->parent)
        if (stmt_access(piece)->matrix || piece->multiplies_matrices)
            return barrier->sync.scope == BARRIER_WARP || barrier->sync.scope == BARRIER_EXCHANGE;
    return false;
}

static bool can_pass(const Pair *p, const Stmt *stmt)
{
    VEC_FOR (access, known(p, stmt)->accesses)
        if (access_may_signal(access) || (access->writes && access->spaces & SPACE_GLOBAL))
            return false;
    if (stmt->opaque)
        return only_makes_values(p->subject->facts, stmt);
    return stmt->kind != STMT_ASYNC && (stmt->kind != STMT_BARRIER || is_of_matrix_instruction(p, stmt));
}

static const Stmt *outermost_inner_loop(const Pair *p, const Stmt *stmt)
{
    while (stmt_loop(stmt) != p->loop)
        stmt = stmt_loop(stmt);
    return stmt;
}

/* ---- The address, at the fill ---- */

static const Term *at_fill(const void *context, const Term *term)
{
    const Pair *p = context;
    if (!(term->loops & ~facts_loops_outwards(p->subject->facts, p->loop)))
        return term;
    if (term->kind == TERM_NAMED)
        return at_fill(p, term->a);
    if (term->kind != TERM_CARRIED)
        return term->kind >= TERM_UNARY && term->kind <= TERM_MEMBER
                   ? term_substitute(p->subject->facts->pool, term, at_fill, p)
                   : NULL;
    for (const Twins *twins = p->twins; twins; twins = twins->outer)
        VEC_FOR (own, known(p, twins->first)->carried)
            if (own->variable && term_equal_in_twins(own, term, p->twins))
                return term_new(p->subject->facts->pool, (Term){.kind = TERM_NAMED,
                                                                .type = own->type,
                                                                .a = own,
                                                                .variable = own->variable,
                                                                .stmt = twins->first->body});
    return NULL;
}

DoubleBuffer match_double_buffer(const Subject *subject, const Stmt *store, const Variable *tile)
{
    Pair p = {.subject = subject, .loop = loop_reading(subject, store, tile), .store = store};
    if (!p.loop || !stmt_contains(p.loop->body, store) || !store->access.type->copies_bitwise || !is_only(&p, store) ||
        !find_holder(&p) || !find_fill(&p) || !is_only(&p, p.fill) || !tile_is_read_between(subject, p.fill, store) ||
        !is_only_reader(&p))
        return (DoubleBuffer){0};
    const DoubleBuffer found = {.fill = p.fill,
                                .target = at_fill(&p, known(&p, store)->address),
                                .first = outermost_inner_loop(&p, stmt_source(p.fill))->id,
                                .last = outermost_inner_loop(&p, store)->last_id,
                                .constants = p.constants | p.holder->constants | known(&p, p.fill)->value->constants |
                                             known(&p, store)->address->constants |
                                             (p.read ? p.read->address->constants : 0)};
    for (unsigned id = found.first; id <= found.last; id++)
        if (!can_pass(&p, subject->kernel->statements.items[id]))
            return (DoubleBuffer){0};
    return found.target ? found : (DoubleBuffer){0};
}
