/* Variables: their declarations, what their names stand for, and which statements mention them. */
#pragma once

#include "frontend/lower/lower.h"

void bind_name(Lowering *l, CXCursor declaration, Place place, Variable *variable);
const NameBinding *binding_of(const Lowering *l, CXCursor declaration);
const NameBinding *binding_named(const Lowering *l, const char *name);
Place lower_variable_use(Lowering *l, Node *node, CXCursor declaration);
/* A variable for a local or parameter, not yet bound or initialised. */
Variable *variable_declared_by(Lowering *l, Node *declaration);
/* Makes a reference stand for `place`; `variable` is used only if that is in memory. */
Place bind_reference(Lowering *l, Node *declaration, Place place, Span span);
/* Analyses take a variable with no name to be dead after its statement, and its changes to be no effect. An object that
 * member functions or a lambda change is neither, so it gets a name. The space in `name` keeps it out of all output. */
void name_lasting_object(Lowering *l, Variable *object, const char *name, Stmt *declaration);
void lower_declaration(Lowering *l, Node *declaration);
void mention(Lowering *l, Variable *variable);
void mention_all_in(Lowering *l, Node *node);
void mention_tokens(Lowering *l, File *file, unsigned begin, unsigned end);
