/* Builds the name index of a parse. */
#pragma once

#include "frontend/name_index.h"
#include "frontend/parse/parser.h"

const NameIndex *index_names(Parser *parser);
