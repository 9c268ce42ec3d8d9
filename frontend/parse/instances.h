/* Instantiations that the unit's text does not make: those that the user names, and probes of a template that has none.
 *
 * They stand one to a line in a header of our own, which the main file is made to include after its last byte. */
#pragma once

#include "frontend/lower/lower.h"

/* Fills `probes` for a template with no instantiation. */
void instances_choose_probes(Lowering *l, Node *pattern);
/* Marks a lowered kernel that is a probe, and finds the template arguments that are mere numbers. */
void instances_mark(Lowering *l);

void instances_add_header(Parser *parser, ParseRequest *request);
/* A value for ParseError.instance. */
size_t instances_blamed(Parser *parser, CXDiagnostic error);
/* Takes in a declaration that is not the user's. */
void instances_note(Parser *parser, CXCursor declaration);
