/* Lambdas: a capture by reference is the variable itself, and a copy is a temporary made where the lambda stands. */
#pragma once

#include "frontend/lower/lower.h"

Place lower_lambda(Lowering *l, Node *node);
