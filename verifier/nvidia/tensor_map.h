/* Tensor maps: what our cuTensorMapEncodeTiled puts in the 128 opaque bytes, for the tensor copies to read. */
#pragma once

#include "verifier/machine/machine.h"

enum { TENSOR_MAX_RANK = 5, TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 64 };

#define TENSOR_MAP_MARK UINT64_C(0x70616D726F736E74)

/* Dimension 0 is the innermost. */
typedef struct {
    uint64_t mark;   /* tells an encoded map from other bytes */
    uint64_t unused; /* programs clear a bit here, to get round a fault in NVIDIA's driver */
    uint64_t base;
    uint64_t extents[TENSOR_MAX_RANK];
    uint64_t strides[TENSOR_MAX_RANK]; /* in bytes, so the first is the size of an element */
    uint16_t box[TENSOR_MAX_RANK];     /* the elements that one copy moves */
    uint8_t steps[TENSOR_MAX_RANK];    /* how far apart those lie */
    uint8_t rank;
    uint8_t swizzle_bytes; /* or zero */
} TensorMap;

_Static_assert(sizeof(TensorMap) <= TENSOR_MAP_BYTES, "a map must fit in a CUtensorMap");
