#include "transforms/rungs/packing.h"

bool options_want_packing(const RewriteOptions *options)
{
    return options->data_tiling && targets_have(options, HAS_ASYNC_COPY) && !targets_have(options, HAS_TDM);
}

static bool is_block_index(const Term *atom)
{
    return atom->kind == TERM_BUILTIN && atom->builtin >= BUILTIN_BLOCK_X && atom->builtin <= BUILTIN_BLOCK_Z;
}

/* Adds the indices that the coordinates are made of. */
static bool covers_a_grid(const Plan *plan, const TmaCopy *moved, Terms *indices)
{
    for (int i = 0; i < moved->tensor.rank; i++) {
        const Axis *axis = &moved->tensor.axes[i];
        if (axis->size != axis->box || axis->start.count > 1)
            return false;
        VEC_FOR (product, axis->start) {
            const Term *index = product.atoms.count == 1 ? product.atoms.items[0] : NULL;
            if (!index || product.scale != axis->box || VEC_HAS(*indices, index) ||
                !(is_block_index(index) ||
                  (index->kind == TERM_CARRIED && stmt_contains(index->stmt, moved->unit->statement))))
                return false;
            VEC_PUSH(plan->arena, *indices, index);
        }
    }
    return true;
}

static bool is_never_skipped(Plan *plan, const Stmt *statement)
{
    const Facts *facts = plan->subject->facts;
    for (const PathCondition *path = facts_of(facts, statement)->path; path; path = path->outer)
        if (!path->origin || path->origin->kind != STMT_LOOP)
            return false;
    for (const Stmt *loop = stmt_loop(statement); loop; loop = stmt_loop(loop))
        if (!coordinates_loop_runs(&(Coordinates){.subject = plan->subject, .algebra = &plan->decided.algebra}, loop)
                 .count)
            return false;
    VEC_FOR (stmt, facts->kernel->statements)
        if (stmt->opaque && stmt->opaque->may_jump)
            return false;
    return true;
}

static bool is_shared_by_blocks(const Plan *plan, Terms indices)
{
    VEC_FOR (term, plan->subject->facts->pool->terms) {
        bool picks_tile = false;
        VEC_FOR (index, indices)
            picks_tile |= index->kind == TERM_BUILTIN && index->builtin == term->builtin;
        if (is_block_index(term) && !picks_tile)
            return true;
    }
    return false;
}

const Reason *packing_check(Plan *plan, const Site *site, const TmaCopy *moved)
{
    Terms indices = {0};
    const char *why = site->copy->is_write_back               ? "it is written"
                      : moved->tile->swizzle.phases > 1       ? "its tile is swizzled"
                      : !covers_a_grid(plan, moved, &indices) ? "its tiles are not a grid over blocks and iterations"
                      : !is_never_skipped(plan, site->unit->statement)
                          ? "some blocks or iterations may not load their tile"
                          : NULL;
    if (why)
        return refusal(plan->arena, REASON_NOT_A_TENSOR, NULL, NULL, "not packed: %s", why);
    if (!plan->options->all && !is_shared_by_blocks(plan, indices))
        return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL, "not packed: each tile is read by one block only");
    return NULL;
}

Terms packing_tests(const Plan *plan, Coordinates *coordinates)
{
    StmtList loops = {0};
    VEC_FOR (moved, plan->decided.tma_copies)
        for (const Stmt *loop = stmt_loop(moved.unit->statement); loop && !moved.is_bulk; loop = stmt_loop(loop))
            VEC_ADD_ONCE(plan->arena, loops, loop);
    Terms tests = {0};
    VEC_FOR (loop, loops) {
        const Terms own = coordinates_loop_runs(coordinates, loop);
        VEC_FOR (test, own)
            VEC_PUSH(plan->arena, tests, test);
    }
    return tests;
}
