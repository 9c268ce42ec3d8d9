/* How objects begin and end: initialisers, constructors and destructors. */
#pragma once

#include "frontend/lower/lower.h"

void initialise(Lowering *l, Place object, Node *initializer);
/* A constructor or assignment that only copies the bytes. */
bool is_bitwise_copy(Lowering *l, const Call *call);
Place lower_temporary(Lowering *l, Node *node);
/* Runs the member initialisers of the constructor that the current frame inlines. */
void initialise_members(Lowering *l, Node *constructor);
bool needs_destruction(Lowering *l, const Type *type);
void destroy(Lowering *l, Place object, Span span);
/* Runs the destructors of what was declared since `outer`. */
void destroy_since(Lowering *l, const NameBinding *outer, Span span);
