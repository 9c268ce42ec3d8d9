/* The value of a condition, or of an integer macro that no one node of the tree stands for, from its tokens.
 *
 * It has no types. It fails wherever they could change the answer: on a value beyond int, and on a negative value
 * in an expression with an unsigned literal. */
#pragma once

#include "frontend/parse/parser.h"

/* Evaluates integer literals and operators. Fails on anything else, and wherever the types could matter. */
bool tokens_evaluate(const Tokens *tokens, int64_t *value);
