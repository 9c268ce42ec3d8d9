/* Types, interned so that equal ones are the same pointer. */
#pragma once

#include "frontend/parse/syntax.h"

const Type *type_of(Parser *parser, CXType written);
const Type *node_type(Parser *parser, const Node *node);
const Type *type_array_of(Parser *parser, const Type *element, int64_t count);
const Type *type_pointer_to(Parser *parser, const Type *element);
const Type *type_void(Parser *parser);
const Type *type_bool(Parser *parser);
const Type *type_of_byte(Parser *parser);
const Type *type_integer(Parser *parser, int64_t size, bool is_signed);
/* The record's own CXType. */
CXType type_in_clang(const Type *type);
bool type_is_integral(const Type *type);
bool type_is_scalar(const Type *type);
bool type_is_users_record(Parser *parser, const Type *type);
bool is_reference_type(CXType type);
/* Wraps a value into the type's range. */
int64_t type_wrap(const Type *type, int64_t value);
Cursors record_fields(Parser *parser, const Type *record);
Cursors record_bases(Parser *parser, const Type *record);
Cursors record_methods(Parser *parser, const Type *record);
/* Where `base` lies in `derived`, in bytes; -1 if it is no plain base. */
int64_t record_base_offset(Parser *parser, const Type *derived, const Type *base);
