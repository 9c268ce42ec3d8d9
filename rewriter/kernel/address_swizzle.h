/* Prints swizzles of addresses: their types, and a call around each address site. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* The name of the object's swizzle; NULL if its addresses have none. */
const char *swizzle_name(const Emitter *e, const Variable *object);
/* Declares those that the function and its lambdas use. */
const Code *swizzle_declarations(Emitter *e);
/* The target of a copy that is printed anew, and so is not its site's text. */
const Code *swizzle_printed_target(const Emitter *e, const Copy *copy, const Code *target);
/* Call it after all other edits of the function. It wraps each site where it stands and wherever an edit quotes it. */
void swizzle_wrap_sites(Emitter *e);
