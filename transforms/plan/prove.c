#include "transforms/plan/prove.h"

#include "analysis/values/launches.h"

#include <assert.h>

enum { MOST_SHAPES = 3 };

struct Prover {
    Arena *arena;
    const Facts *facts;
    Shape shapes[MOST_SHAPES];
    Oracle *oracles[MOST_SHAPES];
    size_t count;
};

Prover *prover_new(Arena *arena, const Facts *facts, Shape flat, Shape likeliest)
{
    Prover *prover = ARENA_NEW(arena, Prover);
    *prover = (Prover){.arena = arena, .facts = facts, .count = 1};
    for (int axis = 0; axis < 3; axis++)
        flat.size[axis] = flat.size[axis] == likeliest.size[axis] ? flat.size[axis] : 0;
    for (int i = 0; i < 2; i++)
        if (!shape_equal(i ? likeliest : flat, prover->shapes[prover->count - 1]))
            prover->shapes[prover->count++] = i ? likeliest : flat;
    return prover;
}

void prover_release(Prover *prover)
{
    for (size_t i = 0; i < prover->count; i++)
        if (prover->oracles[i])
            oracle_release(prover->oracles[i]);
}

size_t prover_shapes(const Prover *prover, const Shape **shapes)
{
    *shapes = prover->shapes;
    return prover->count;
}

static Oracle *oracle_for(Prover *prover, size_t index)
{
    if (!prover->oracles[index])
        prover->oracles[index] = oracle_new(prover->arena, prover->facts, prover->shapes[index]);
    return prover->oracles[index];
}

Proof prove_apart(Prover *prover, OverlapQuery query, bool may_test_parameters)
{
    const size_t count = prover->count;
    assert(count >= 1 && count <= MOST_SHAPES);
    const Overlap at_best = oracle_overlap(oracle_for(prover, count - 1), query);
    Proof proof = {.assumed.constants =
                       access_constants(prover->facts, query.first) | access_constants(prover->facts, query.second)};
    for (size_t i = 0; i < count && !proof.holds && at_best != OVERLAP_CERTAIN; i++) {
        proof.assumed.shape = prover->shapes[i];
        if (at_best == OVERLAP_NEVER) {
            proof.holds = oracle_overlap(oracle_for(prover, i), query) == OVERLAP_NEVER;
        } else if (may_test_parameters && query.first->writes && query.second->writes) {
            proof.assumed.preconditions = oracle_find_preconditions(oracle_for(prover, i), query);
            proof.holds = proof.assumed.preconditions.count > 0;
        }
    }
    return proof;
}

bool prover_finds_overlap(Prover *prover, OverlapQuery query)
{
    return oracle_overlap(oracle_for(prover, prover->count - 1), query) == OVERLAP_CERTAIN;
}

Proof prove_elements_apart(Prover *prover, OverlapQuery query)
{
    Proof proof = {.assumed.constants =
                       access_constants(prover->facts, query.first) | access_constants(prover->facts, query.second)};
    if (!oracle_separates_elements(oracle_for(prover, prover->count - 1), query))
        return proof;
    size_t i = 0;
    while (i + 1 < prover->count && !oracle_separates_elements(oracle_for(prover, i), query))
        i++;
    proof.holds = true;
    proof.assumed.shape = prover->shapes[i];
    return proof;
}
