/* Proofs that two accesses are apart, each with the least that the output must test for it to hold. */
#pragma once

#include "analysis/dependence/overlap.h"

typedef struct {
    ConstantSet constants;  /* have this parse's values */
    ConstantSet arithmetic; /* are arithmetic types */
    ConstantSet floating;   /* those of them that are float or double */
    ConstantSet asserted;   /* have this parse's values too, but no gate can name them: a static_assert tests them */
    Shape shape;            /* of the block; 0 along an axis of any size */
    Preconditions preconditions;
    Terms block_tests; /* that no thread of the block takes an early exit; see holds_in_block */
} Assumptions;

typedef struct {
    bool holds;
    Assumptions assumed;
} Proof;

typedef struct Prover Prover;

/* `likeliest` is the most that a proof may assume of the block. `flat` is 1 along the axes that the kernel ignores. */
Prover *prover_new(Arena *arena, const Facts *facts, Shape flat, Shape likeliest);
void prover_release(Prover *prover);
/* The shapes worth trying for any proof, from the one that assumes least. Returns their number. */
size_t prover_shapes(const Prover *prover, const Shape **shapes);
Proof prove_apart(Prover *prover, OverlapQuery query, bool may_test_parameters);
/* True if the two do touch one byte with this parse's constants and the likeliest block. */
bool prover_finds_overlap(Prover *prover, OverlapQuery query);
/* As prove_apart, for two accesses to global memory through one pointer. */
Proof prove_elements_apart(Prover *prover, OverlapQuery query);
