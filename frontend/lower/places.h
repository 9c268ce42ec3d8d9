/* Reading, writing and taking apart what an expression designates: a value, a register or memory. */
#pragma once

#include "frontend/lower/lower.h"

Place place_of_value(Expr *value);
Place place_of_register(Variable *variable);
Place place_in_memory(Expr *address);
Place place_unknown(Lowering *l, const Type *type);
Place place_void(Lowering *l);
Expr *place_read(Lowering *l, Place place);
/* Sets `object_span` and `object_type` of a statement that reads the place, or takes its address for a call. */
void place_note_object(Lowering *l, Place place, Stmt *stmt);
/* Returns the assignment or store; NULL for a bit-field. */
Stmt *place_write(Lowering *l, Place place, Expr *value, Span span);
Expr *place_address(Lowering *l, Place place);
Place place_member(Lowering *l, Place record, const char *name, int64_t offset, const Type *type);
Place place_field(Lowering *l, Place record, CXCursor field);
Place place_as_base(Lowering *l, Place object, const Type *base);
Expr *place_decay(Lowering *l, Place array);
/* The same place, whatever is assigned afterwards. */
Place place_pinned(Lowering *l, Place place, Span span);
/* The limit that packed records and typedefs set on its alignment; 0 if there is none. */
int64_t place_alignment(Place place);
ConstantSet place_type_constants(Place place);
const Closure *place_closure(Place place);
