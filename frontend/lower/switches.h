/* A switch becomes a region of ifs, one for each run of statements after a label. */
#pragma once

#include "frontend/lower/lower.h"

void lower_switch(Lowering *l, Stmt *region, Node *node);
