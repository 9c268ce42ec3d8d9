/* Prints a tile's stages: their declaration, and the references that give the old names to the current one. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* True if the statement declares a tile that has stages. */
bool stages_are_declared_by(const Plan *plan, const Stmt *stmt);
/* True if it does so inside the loop, which it then has to leave. */
bool stages_are_hoisted(const Plan *plan, const Stmt *stmt);
/* Turns the tiles that the statement declares, if any, into arrays of stages. */
void stages_edit_declaration(Emitter *e, const Stmt *stmt);
/* What follows such a declaration where code outside the loop names the tile. */
const Code *stages_first_references(Emitter *e, const Stmt *stmt);
/* What precedes the first statement of an iteration that names an alternating tile. */
const Code *stages_alternating_references(Emitter *e, const Stmt *stmt);

/* The names through which one loop reaches its tiles. */
typedef struct {
    const TileLoop *match;
    const char **first_names; /* of each handle that is an address: its value in the first stage */
    const Code *setup;        /* declares those, each with its line end */
} Handles;

Handles handles_new(const Emitter *e, const TileLoop *match);
/* Declares the wanted handles anew, for the current stage. */
const Code *handles_bind(Emitter *e, Handles *handles, Variables wanted);
/* Further arguments for the start of a pipeline, each after a comma: see locate_here in the runtime header. */
const Code *handles_located(const Emitter *e, const Handles *handles);
/* The arguments of a call that copies these tiles between their stages. */
const Code *stages_listed(const Emitter *e, Variables tiles);
/* The run-time test that the launch has room for stages in place. NULL for any other stages. */
const Code *stages_room_test(Emitter *e);
