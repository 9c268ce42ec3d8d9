#include "matchers/tile_loads.h"

#include "analysis/values/effects.h"

enum { LARGEST_OBJECT = 64 };

/* ---- Finding them ---- */

typedef struct {
    const Subject *subject;
    const Stmt *loop;
    StmtList followed; /* the stores whose operands have been looked at */
    bool *is_seen;     /* by term id */
    StmtList loads;
    bool reads_shared;
} Trail;

static void follow_store(Trail *t, const Stmt *store);

static void follow_local(Trail *t, const Variable *variable)
{
    STMT_WALK (stmt, t->subject->kernel, t->loop->body) {
        const StmtFacts *facts = facts_of(t->subject->facts, stmt);
        if (facts->is_reachable &&
            (stmt->variable == variable || (stmt->opaque && VEC_HAS(stmt->opaque->clobbers, variable)) ||
             (stmt->kind == STMT_STORE && VEC_HAS(facts->address->roots, variable))))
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
    if (term->kind == TERM_UNKNOWN && stmt_contains(t->loop->body, term->stmt) && term->stmt->opaque)
        follow_store(t, term->stmt);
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
        t->reads_shared |= (access->spaces & SPACE_SHARED) != 0;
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
    if (!only_makes_values(t->subject->facts, store) || store->multiplies_matrices)
        return;
    /* Terms end at inline assembly, such as the bit tricks that unpack quantised weights. */
    const VariableSet operands = effects_of(t->subject->arena, t->subject->facts, store).reads;
    VEC_FOR (variable, t->subject->kernel->variables)
        if (variable_set_has(operands, variable))
            follow_local(t, variable);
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

/* True if the term holds `part`, or if that is NULL what `load` read. */
static bool is_made_from(const Term *term, const Stmt *load, const Term *part)
{
    if (!term || term == part || term->kind == TERM_CARRIED || term->kind == TERM_LOAD)
        return term && (part ? term == part : term->stmt == load);
    return is_made_from(term->a, load, part) || is_made_from(term->b, load, part) || is_made_from(term->c, load, part);
}

/* True if the compute between the two does arithmetic of its own on the value, and so has to wait for it. */
static bool is_needed_between(const Subject *subject, const Stmt *load, const Stmt *store)
{
    for (unsigned id = load->id; id < stmt_source(store)->id; id++) {
        const Term *value = facts_of(subject->facts, subject->kernel->statements.items[id])->value;
        if (value && value->kind == TERM_BINARY && is_made_from(value, load, NULL) &&
            !is_made_from(facts_of(subject->facts, store)->value, NULL, value))
            return true;
    }
    return false;
}

const Stmt *loop_reading(const Subject *subject, const Stmt *store, const Variable *tile)
{
    const Stmt *loop = stmt_loop(store);
    while (loop && !touches_tile(subject, loop, tile, false))
        loop = stmt_loop(loop);
    return loop;
}

static Trail trail_of(const Subject *subject, const Stmt *loop, const Stmt *store)
{
    Trail trail = {subject, loop, .is_seen = ARENA_ARRAY(subject->arena, bool, subject->facts->pool->terms.count)};
    follow_store(&trail, store);
    return trail;
}

static bool reads_object(const Subject *subject, const Term *term, const Access *store)
{
    if (!term || term->kind == TERM_CARRIED)
        return false;
    if (term->kind == TERM_LOAD)
        VEC_FOR (access, facts_of(subject->facts, term->stmt)->accesses)
            if (may_alias_in_shared(access, store))
                return true;
    return reads_object(subject, term->a, store) || reads_object(subject, term->b, store) ||
           reads_object(subject, term->c, store);
}

bool is_prefetched_by_hand(const Subject *subject, const Stmt *loop, const Stmt *store)
{
    return trail_of(subject, loop, store).loads.count && !loads_awaited_by(subject, loop, store).count;
}

bool is_made_from_shared(const Subject *subject, const Stmt *loop, const Stmt *store)
{
    const Trail trail = trail_of(subject, loop, store);
    VEC_FOR (load, trail.loads)
        if (reads_object(subject, facts_of(subject->facts, load)->address,
                         facts_of(subject->facts, store)->accesses.items[0]))
            return true;
    return trail.reads_shared;
}

StmtList loads_awaited_by(const Subject *subject, const Stmt *loop, const Stmt *store)
{
    const Trail trail = trail_of(subject, loop, store);
    StmtList awaited = {0};
    VEC_FOR (load, trail.loads)
        if (load->id < store->id &&
            (!tile_is_read_between(subject, load, store) || is_needed_between(subject, load, store)))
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

/* The outermost statement that names what `load` reads: one that hands it to a conversion, or else the load. */
static const Stmt *naming_statement(const Subject *subject, const Stmt *loop, const Stmt *load)
{
    for (const Stmt *call = stmt_seen_from(loop->call, load); call != load; call = stmt_seen_from(call, load))
        VEC_FOR (passed, call->head->children)
            if (passed->kind == STMT_ASSIGN && passed->object_span.file && passed->value->type->kind == TYPE_POINTER &&
                only_reads_object(subject, call, passed))
                return passed;
    return load;
}

/* ---- The whole ---- */

const TileLoad *tile_load_at(TileLoads loads, const Stmt *stmt)
{
    for (size_t i = 0; i < loads.count; i++)
        if (loads.items[i].stmt == stmt)
            return &loads.items[i];
    return NULL;
}

TileLoads tile_loads_within(Arena *arena, TileLoads loads, const Stmt *stmt)
{
    TileLoads within = {0};
    VEC_FOR (load, loads)
        if (stmt && stmt_contains(stmt, load.stmt))
            VEC_PUSH(arena, within, load);
    return within;
}

/* True if the statement's text holds the other, or a call that leads to it. */
static bool spells(const Stmt *stmt, const Stmt *other)
{
    const Stmt *seen = stmt_seen_from(stmt->call, other);
    return seen && span_contains(stmt->object_span, seen == other ? other->object_span : seen->span);
}

/* A macro may make two loads of one argument. */
static bool has_own_text(TileLoads loads, const Stmt *stmt)
{
    VEC_FOR (other, loads)
        if (spells(other.stmt, stmt) || spells(stmt, other.stmt))
            return false;
    return span_editable(stmt->object_span) &&
           (!stmt_access(stmt)->pointer_span.file || stmt_access(stmt)->pointer_span.exact);
}

/* The compiler may fuse a multiplication with an addition in one copy of an expression, and not in another. */
static bool may_round_otherwise(const Term *term, LoopSet loop, bool *is_seen)
{
    if (!term || !(term->loops & loop) || is_seen[term->id])
        return false;
    is_seen[term->id] = true;
    if (term->type->kind == TYPE_FLOAT && !term->keeps_bits &&
        (term->kind == TERM_BINARY || term->kind == TERM_PURE || term->kind == TERM_SUMMARY))
        return true;
    VEC_FOR (input, term->inputs)
        if (may_round_otherwise(input, loop, is_seen))
            return true;
    return may_round_otherwise(term->a, loop, is_seen) || may_round_otherwise(term->b, loop, is_seen) ||
           may_round_otherwise(term->c, loop, is_seen) || may_round_otherwise(term->next, loop, is_seen);
}

bool is_chosen_by_rounding(const Subject *subject, const Stmt *loop, const Stmt *stmt)
{
    const StmtFacts *facts = facts_of(subject->facts, stmt);
    const LoopSet own = facts_of(subject->facts, loop)->loop;
    bool *is_seen = ARENA_ARRAY(subject->arena, bool, subject->facts->pool->terms.count);
    for (const PathCondition *path = facts->path; path; path = path->outer)
        if (path->origin && may_round_otherwise(path->condition, own, is_seen))
            return true;
    return may_round_otherwise(facts->address, own, is_seen);
}

const Reason *match_tile_load(const Subject *subject, const Stmt *loop, const Stmt *load, Estimate estimate,
                              TileLoads *loads)
{
    TileLoad found = {.stmt = naming_statement(subject, loop, load)};
    if (tile_load_at(*loads, found.stmt))
        return NULL;
    if (load->access.is_volatile)
        return refusal(subject->arena, REASON_VOLATILE, load, "this load", "not prefetched: the source is volatile");
    if (!has_own_text(*loads, found.stmt))
        return refusal(subject->arena, REASON_NOT_EDITABLE, load, "this load",
                       "not prefetched into registers: no text that can be edited names what is loaded");
    if (is_chosen_by_rounding(subject, loop, load))
        return refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, load, "this load",
                       "not prefetched into registers: floating-point arithmetic decides its address or guard");
    const Type *type = found.stmt->object_type;
    if (!type->copies_bitwise || type->kind == TYPE_ARRAY || type->size > LARGEST_OBJECT)
        return refusal(subject->arena, REASON_UNSUPPORTED, load, "this load",
                       "not prefetched: '%s' cannot be kept in registers", type->spelling);
    if (!match_inner_loops(subject, loop, found.stmt, estimate, &found.loops))
        return refusal(subject->arena, REASON_LOOP_FORM, stmt_loop(found.stmt), "this loop",
                       "not prefetched into registers: a thread makes many loads, or an unknown number");
    VEC_PUSH(subject->arena, *loads, found);
    return NULL;
}
