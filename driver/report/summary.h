/* A run in figures. A template, and each copy in it, counts once however often it is instantiated. */
#pragma once

#include "driver/report/formats.h"

typedef struct {
    ReasonCode code;
    size_t count;
} ReasonCount;

typedef struct {
    size_t kernels, kernels_rewritten, files_changed, hazards;
    size_t copies[RUNG_COUNT]; /* by the highest rung that any instantiation reached */
    size_t pipelined;
    VEC(ReasonCount) reasons; /* the commonest first */
} Summary;

Summary summarise(Arena *arena, const Review *review);
