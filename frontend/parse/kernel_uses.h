/* Where a kernel's address goes: to a launch or to cudaFuncSetAttribute, directly or by way of a local variable and a
 * launching helper, as in
 *
 *     auto kernel = gemm<128, 64>;
 *     launch(kernel, grid, threads, bytes, a, b, c);
 */
#pragma once

#include "frontend/parse/syntax.h"

typedef struct {
    Node *launch;  /* by <<< >>> or by cudaLaunchKernel */
    Node *operand; /* in the function that names the kernel: that name, or the variable that holds its address */
    Node *call;    /* of the helper that holds the launch; NULL if there is none */
} LaunchUse;

typedef struct {
    VEC(LaunchUse) launches;
    bool opts_into_shared, is_observed; /* as in Kernel */
} KernelUses;

KernelUses kernel_uses_of(Parser *parser, Node *reference);
/* True if the text of `reference` could stand in the place of `operand`, and would mean the same. */
bool reference_can_replace(Parser *parser, Node *reference, Node *operand);
/* The argument that a helper takes as the dynamic shared size of each of its launches, and as nothing else. NULL if
 * there is none, or if the helper might treat another kernel of the same type differently. Sets the launch's
 * `sets_shared_limit` and `shared_type`. */
Node *helper_shared_size(Parser *parser, LaunchUse use, Launch *launch);
