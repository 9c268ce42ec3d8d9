/* Conditionals that __CUDA_ARCH__ and pinned macros decide.
 *
 * One that all architectures decide alike is settled: its other arms hide nothing. For the rest, the unit is parsed
 * once for each way in which they can go, with another macro written over __CUDA_ARCH__, and there they are settled
 * too. The toolkit's headers keep the real macro, so one precompiled header serves all of these parses. */
#pragma once

#include "frontend/lower/lower.h"

/* These take note of the conditionals around a hidden definition, or inside a function, that the kernel uses. */
void architectures_note_around(Lowering *l, Span span);
void architectures_note_inside(Lowering *l, Span span);
/* Has those varied, if the lowered kernel could gain by it. */
void architectures_consider(Lowering *l);

typedef VEC(int) Architectures;

/* Settles the conditionals that can be, and lists those that vary. All macros must be known. */
void architectures_classify(Parser *parser);
/* One value of __CUDA_ARCH__ for each way in which the varied conditionals go; none if there are too many. */
Architectures architectures_to_parse(Parser *parser);
/* After this, the flag decides those conditionals. */
void architectures_add_stand_ins(Parser *parser, ParseRequest *request);
const char *architectures_flag(Arena *arena, int architecture);
/* Gives each varying kernel its counterpart in such a parse, which is NULL if that failed. */
void architectures_attach(Parser *parser, const Unit *other);
