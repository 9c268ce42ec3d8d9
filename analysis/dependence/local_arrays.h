/* A thread's own array that is filled once and then only read, such as `float *stage[2] = {first, second}`. */
#pragma once

#include "analysis/dependence/encode.h"

/* What the load reads. NULL unless it is from such an array. */
Z3_ast encode_local_load(Encoder *encoder, const Execution *side, const Term *load);
