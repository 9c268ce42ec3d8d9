/* Fields: the integers and pointers inside records that live in registers.
 *
 * The walk follows each by itself, so that one field keeps its value where a branch or a loop changes another. */
#pragma once

#include "core/ir/ir.h"

typedef struct {
    const Variable *variable;
    int64_t offset;
    const Type *type;
} Field;

typedef VEC(Field) Fields;

/* Those that the kernel reads. */
Fields fields_read(Arena *arena, const Kernel *kernel);
/* The index of the field that the expression reads; `fields.count` if it reads none of them. */
size_t field_index(Fields fields, const Expr *expr);
/* True if the statement, those beneath it aside, may change the field. */
bool field_is_changed(const Field *field, const Stmt *stmt);
