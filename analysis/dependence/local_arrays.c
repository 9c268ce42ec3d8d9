#include "analysis/dependence/local_arrays.h"

#include "analysis/dependence/counts.h"
#include "analysis/values/enumerate.h"

static const Variable *local_root(const Facts *facts, const Stmt *load)
{
    const Access *access = facts_of(facts, load)->accesses.items[0];
    const Variable *root = access->roots.count == 1 ? access->roots.items[0] : NULL;
    return root && root->storage == STORAGE_LOCAL && !access->any_global && !VEC_HAS(facts->escaped, root) ? root
                                                                                                           : NULL;
}

static bool writes_to(const Facts *facts, const Stmt *stmt, const Variable *array)
{
    VEC_FOR (access, facts_of(facts, stmt)->accesses)
        if (access->writes && VEC_HAS(access->roots, array))
            return true;
    return false;
}

/* True if each thread that comes to `later` has just run `earlier`, in the same iterations. */
static bool always_precedes(const Facts *facts, const Stmt *earlier, const Stmt *later)
{
    const PathCondition *path = facts_of(facts, later)->path;
    while (path && path != facts_of(facts, earlier)->path)
        path = path->outer;
    return path == facts_of(facts, earlier)->path && earlier->last_id < later->id && runs_in_id_order(earlier) &&
           (!stmt_loop(earlier) || stmt_contains(stmt_loop(earlier), later));
}

/* The index in `array[index]`; NULL for any other address. */
static const Term *subscript_of(const Term *address)
{
    address = term_strip(address);
    const Term *array = address->kind == TERM_INDEX ? term_strip(address->a) : NULL;
    return array && array->kind == TERM_DECAY && term_strip(array->a)->kind == TERM_ADDRESS ? term_strip(address->b)
                                                                                            : NULL;
}

/* For `for (i = 0; ...; i++) array[i] = value`, the side that is in the iteration which filled this element. */
static const Execution *filling_iteration(Encoder *e, const Execution *side, const Stmt *store, const Stmt *load,
                                          Z3_ast index, Z3_ast *is_filled)
{
    const Facts *facts = e->ranges->facts;
    const Stmt *loop = stmt_loop(store);
    const Term *counter = subscript_of(facts_of(facts, store)->address);
    if (!loop || !counter || counter != loop_counter(facts, loop) ||
        !term_is_literal(term_behind_casts(counter->a), 0) || !term_is_literal(term_behind_casts(counter->step), 1) ||
        facts_of(facts, loop)->has_jumps || !always_precedes(facts, loop, load) ||
        facts_of(facts, store)->path != facts_of(facts, loop->body)->path)
        return NULL;
    const Execution *filler = side_in_iteration(e, side, loop, index);
    *is_filled = encode_truth(e, filler, facts_of(facts, loop)->condition);
    return filler;
}

Z3_ast encode_local_load(Encoder *e, const Execution *side, const Term *load)
{
    const Facts *facts = e->ranges->facts;
    Arithmetic *math = e->math;
    const Term *subscript = subscript_of(load->a);
    const Variable *array = subscript ? local_root(facts, load->stmt) : NULL;
    if (!array)
        return NULL;
    Z3_ast index = encode_number(e, side, subscript);
    Z3_ast anything = math_unknown(math, range_of_type(load->type)), value = anything;
    /* A subscript stays within its array. */
    const Range elements = {0, array->type->size / load->type->size - 1};
    index = Z3_mk_ite(math->z3, math_within(math, index, elements), index, math_constant(math, 0));
    VEC_FOR (store, facts->kernel->statements) {
        if (!writes_to(facts, store, array))
            continue;
        const StmtFacts *known = facts_of(facts, store);
        const bool is_element = store->kind == STMT_STORE && store->access.type == load->type;
        const Term *place = is_element ? subscript_of(known->address) : NULL;
        Z3_ast is_this = NULL;
        const Execution *storer = place ? filling_iteration(e, side, store, load->stmt, index, &is_this) : NULL;
        if (!storer && !always_precedes(facts, store, load->stmt))
            return NULL;
        if (!storer && place)
            is_this = math_compare(math, encode_number(e, side, place), OP_EQ, index);
        value = place ? Z3_mk_ite(math->z3, is_this, encode_number(e, storer ? storer : side, known->value), value)
                      : anything;
    }
    return value;
}
