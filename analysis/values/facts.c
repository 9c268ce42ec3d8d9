#include "analysis/values/facts.h"

#include "analysis/values/enumerate.h"
#include "analysis/values/values.h"
#include "core/support/text.h"

static unsigned root_space(const Variable *root)
{
    switch (root->storage) {
    case STORAGE_SHARED:
    case STORAGE_DYNAMIC_SHARED:
        return SPACE_SHARED;
    case STORAGE_LOCAL:
        return SPACE_LOCAL;
    case STORAGE_CONSTANT:
        return SPACE_CONSTANT;
    default: /* a global variable, or a pointer that the host passed */
        return SPACE_GLOBAL;
    }
}

static void add_roots(Arena *arena, Access *access, const Variables *roots)
{
    VEC_FOR (root, *roots) {
        VEC_ADD_ONCE(arena, access->roots, root);
        access->spaces |= root_space(root);
    }
}

static void add_anything_escaped(const Facts *facts, Access *access)
{
    add_roots(facts->pool->arena, access, &facts->escaped);
    access->any_global = true;
    access->spaces |= SPACE_GLOBAL;
}

static Access *add_access(Facts *facts, const Stmt *stmt, const Term *pointer, Access model)
{
    Arena *arena = facts->pool->arena;
    Access *access = ARENA_NEW(arena, Access);
    *access = model;
    access->stmt = stmt;
    if (pointer)
        add_roots(arena, access, &pointer->roots);
    if (!pointer || pointer->has_unknown_root || !pointer->roots.count)
        add_anything_escaped(facts, access);
    VEC_PUSH(arena, facts->statements[stmt->id].accesses, access);
    return access;
}

/* A CUB algorithm uses the TempStorage that it was made from, and no byte beyond. NULL for any other pointer. */
static const Term *temp_storage(const Term *pointer)
{
    for (pointer = term_strip(pointer); pointer->kind == TERM_PURE && pointer->a && !pointer->b;)
        pointer = term_strip(pointer->a);
    const Type *type = pointer->type->kind == TYPE_POINTER ? pointer->type->element : NULL;
    return type && type->size && string_ends_with(type->spelling, "::TempStorage") ? pointer : NULL;
}

static void add_opaque_accesses(Facts *facts, const Stmt *stmt, const Handed *handed)
{
    VEC_FOR (pointer, handed->reads)
        if (term_strip(pointer)->kind != TERM_LITERAL)
            add_access(facts, stmt, pointer, (Access){.reads = true});
    VEC_FOR (pointer, handed->writes) {
        const Term *storage = stmt->opaque->is_collective && facts->is_as_built ? temp_storage(pointer) : NULL;
        add_access(
            facts, stmt, pointer,
            (Access){
                .address = storage, .size = storage ? storage->type->element->size : 0, .reads = true, .writes = true});
    }
    if (!stmt->opaque->touches_anything || facts_rule_out(facts, stmt))
        return;
    Access *access = add_access(facts, stmt, NULL, (Access){.reads = true, .writes = true, .is_volatile = true});
    /* A library names no shared memory of the user's. An edit does not rely on that, as a functor could. */
    if (stmt->opaque->is_collective && facts->is_as_built)
        return;
    Variables named = {0};
    VEC_FOR (variable, facts->kernel->variables) {
        /* Any function can name dynamic shared memory, and shared variables at namespace scope. */
        const bool is_public = variable->storage == STORAGE_DYNAMIC_SHARED || !variable->declaration;
        if (variable_is_shared(variable) && (is_public || VEC_HAS(stmt_source(stmt)->mentions, variable)))
            VEC_PUSH(facts->pool->arena, named, variable);
    }
    add_roots(facts->pool->arena, access, &named);
}

/* Like an atomic, a step of a split barrier may tell a thread what others have done to global memory. */
static void add_barrier_accesses(Facts *facts, const Stmt *stmt, const Term *mbarrier)
{
    const bool updates = stmt->sync.split != SPLIT_INITIALISES;
    if (mbarrier)
        add_access(
            facts, stmt, mbarrier,
            (Access){
                .address = mbarrier, .size = MBARRIER_BYTES, .reads = updates, .writes = true, .is_atomic = updates});
    Access *signal = ARENA_NEW(facts->pool->arena, Access);
    *signal = (Access){.stmt = stmt, .reads = true, .is_volatile = true, .any_global = true, .spaces = SPACE_GLOBAL};
    VEC_PUSH(facts->pool->arena, facts->statements[stmt->id].accesses, signal);
}

static void add_accesses(Facts *facts, const Stmt *stmt, const Handed *handed)
{
    const StmtFacts *known = facts_of(facts, stmt);
    if (!known->is_reachable)
        return;
    if (stmt->kind == STMT_OPAQUE) {
        add_opaque_accesses(facts, stmt, handed);
    } else if (stmt->kind == STMT_ASYNC && known->address && known->source) {
        int64_t size;
        if (!known->value || !term_constant(known->value, &size) || size < 0)
            size = 0;
        add_access(facts, stmt, known->address, (Access){.address = known->address, .size = size, .writes = true});
        add_access(facts, stmt, known->source, (Access){.address = known->source, .size = size, .reads = true});
    } else if (stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_SPLIT) {
        add_barrier_accesses(facts, stmt, known->address);
    } else if (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC) {
        add_access(facts, stmt, known->address,
                   (Access){.address = known->address,
                            .size = stmt->access.type->size,
                            .reads = stmt->kind != STMT_STORE,
                            .writes = stmt->kind != STMT_LOAD,
                            .is_atomic = stmt->kind == STMT_ATOMIC,
                            .is_volatile = stmt->access.is_volatile});
    }
}

/* A shared address that is a plain number may be that of any shared variable. */
static bool has_numeric_address(const Facts *facts)
{
    VEC_FOR (stmt, facts->kernel->statements) {
        const Term *address = facts_of(facts, stmt)->address;
        if (stmt_access(stmt)->is_in_shared && address && (address->has_unknown_root || !address->roots.count))
            return true;
    }
    return false;
}

typedef enum { ANY_BUILD, AS_BUILT, FOR_REWRITE } Purpose;

static const Facts *gather_with(Arena *arena, const Kernel *kernel, Purpose purpose, Variables fixed, Terms restored)
{
    Facts *facts = ARENA_NEW(arena, Facts);
    facts->fixed = fixed;
    facts->restored = restored;
    facts->kernel = kernel;
    facts->is_as_built = purpose == AS_BUILT;
    facts->may_test_branches = purpose == FOR_REWRITE;
    facts->pool = ARENA_NEW(arena, TermPool);
    facts->pool->arena = arena;
    facts->statements = ARENA_ARRAY(arena, StmtFacts, kernel->statements.count);
    Handed *handed = ARENA_ARRAY(arena, Handed, kernel->statements.count);
    if (!values_walk(facts, handed))
        return NULL;
    VEC_FOR (stmt, kernel->statements)
        VEC_FOR (pointer, handed[stmt->id].escapes)
            VEC_FOR (root, pointer->roots)
                VEC_ADD_ONCE(arena, facts->escaped, root);
    if (has_numeric_address(facts))
        VEC_FOR (variable, kernel->variables)
            if (variable_is_shared(variable))
                VEC_ADD_ONCE(arena, facts->escaped, variable);
    VEC_FOR (stmt, kernel->statements)
        add_accesses(facts, stmt, &handed[stmt->id]);
    return facts;
}

static bool may_be_written(const Facts *facts, const Variable *variable)
{
    VEC_FOR (stmt, facts->kernel->statements) {
        if (stmt->variable == variable || (stmt->opaque && VEC_HAS(stmt->opaque->clobbers, variable)))
            return true;
        VEC_FOR (access, facts_of(facts, stmt)->accesses)
            if (access->writes && VEC_HAS(access->roots, variable))
                return true;
    }
    return false;
}

static const Facts *gather(Arena *arena, const Kernel *kernel, Purpose purpose)
{
    const Facts *facts = gather_with(arena, kernel, purpose, (Variables){0}, (Terms){0});
    if (!facts)
        return NULL;
    Terms restored = {0};
    VEC_FOR (term, facts->pool->terms)
        if (term->kind == TERM_CARRIED && term->variable && term_equal(term->next, term->a))
            VEC_PUSH(arena, restored, term);
    Variables fixed = {0};
    VEC_FOR (parameter, kernel->parameters)
        if (parameter->storage == STORAGE_LOCAL && !may_be_written(facts, parameter))
            VEC_PUSH(arena, fixed, parameter);
    return fixed.count || restored.count ? gather_with(arena, kernel, purpose, fixed, restored) : facts;
}

const Facts *facts_gather(Arena *arena, const Kernel *kernel)
{
    return gather(arena, kernel, ANY_BUILD);
}

const Facts *facts_gather_as_built(Arena *arena, const Kernel *kernel)
{
    return gather(arena, kernel, AS_BUILT);
}

const Facts *facts_gather_for_rewrite(Arena *arena, const Kernel *kernel)
{
    return gather(arena, kernel, FOR_REWRITE);
}

/* Elsewhere than in a loop with a barrier its effects do little harm, and a test would shut out other builds. */
bool facts_rule_out(const Facts *facts, const Stmt *stmt)
{
    if (!facts->may_test_branches || !stmt->opaque || !stmt->opaque->touches_anything ||
        (stmt->opaque->kind != OPAQUE_DISCARDED && stmt->opaque->kind != OPAQUE_HIDDEN) ||
        !is_testable_branch(stmt->parent) || stmt != stmt->parent->otherwise)
        return false;
    for (const Stmt *loop = stmt_loop(stmt); loop; loop = stmt_loop(loop))
        if (holds_block_barrier(facts->kernel, loop))
            return true;
    return false;
}

const StmtFacts *facts_of(const Facts *facts, const Stmt *stmt)
{
    return &facts->statements[stmt->id];
}

bool facts_all_reach(const Facts *facts, const Stmt *stmt)
{
    for (const PathCondition *path = facts_of(facts, stmt)->path; path; path = path->outer)
        if (path->condition->varies)
            return false;
    return true;
}

LoopSet facts_loops_outwards(const Facts *facts, const Stmt *loop)
{
    return 2 * facts_of(facts, loop)->loop - 1;
}

const Term *loop_counter(const Facts *facts, const Stmt *loop)
{
    const StmtFacts *known = facts_of(facts, loop);
    const Term *test = known->condition ? term_strip(known->condition) : NULL;
    if (!test || test->kind != TERM_BINARY || (test->op != OP_LT && test->op != OP_LE) || test->b->loops & known->loop)
        return NULL;
    const Term *counter = test->a;
    while (counter->kind == TERM_NAMED || (counter->kind == TERM_CAST && counter->type->size >= counter->a->type->size))
        counter = counter->a;
    return counter->kind == TERM_CARRIED && counter->stmt == loop && counter->step ? counter : NULL;
}

ConstantSet access_constants(const Facts *facts, const Access *access)
{
    ConstantSet constants = access->address ? access->address->constants : 0;
    for (const PathCondition *path = facts_of(facts, access->stmt)->path; path; path = path->outer)
        constants |= path->condition->constants;
    return constants;
}

const Variable *access_shared_object(const Access *access)
{
    return access->spaces == SPACE_SHARED && access->roots.count == 1 ? access->roots.items[0] : NULL;
}

bool holds_block_barrier(const Kernel *kernel, const Stmt *stmt)
{
    STMT_WALK (piece, kernel, stmt)
        if (piece->kind == STMT_BARRIER && piece->sync.scope == BARRIER_BLOCK)
            return true;
    return false;
}
