/* Scope: which names and values can be used at a place other than where the source used them. Doubt means no. */
#pragma once

#include "analysis/values/alias.h"

/* True if the variable's name means that variable just before the source statement `at`. */
bool variable_is_visible(const Facts *facts, const Variable *variable, const Stmt *at);
/* True if the function that holds `at` has declared the name by then, which hides any from outside. */
bool name_is_hidden(const Facts *facts, const char *name, const Stmt *at);
/* True if no declaration or using-directive gives the name a meaning in one part of that function that it lacks at
 * `at`, so that text which holds it can be repeated there. */
bool name_has_one_meaning(const Facts *facts, const char *name, const Stmt *at);
/* True if the variable of a TERM_NAMED is visible at `at`, and holds that value there. */
bool value_is_held(const Facts *facts, const Term *named, const Stmt *at);
/* True if a declaration in the loop's body would mean the same before the loop, and hide nothing there. */
bool can_declare_before(const Facts *facts, const Stmt *declaration, const Stmt *loop);
/* Where a loop's variables hold their carried values: before its test, which may change them. */
const Stmt *iteration_start(const Stmt *loop);
/* True if the constant can be named anywhere in the function's body. */
bool constant_is_visible(const Unit *unit, const Constant *constant, const Function *function);
/* The statement that the kernel's new declarations follow, so that they can name its own constants: the last that
 * declares one, among the statements at its start that only give values to locals. NULL if there is none. */
const Stmt *last_leading_constant(const Kernel *kernel);
/* The local constants that are declared later than that, or in a helper. */
ConstantSet late_constants(const Kernel *kernel);
/* What stands in the way of making `load` at the later statement `at`. NULL if nothing does. */
const Stmt *load_obstacle(const Facts *facts, const Aliasing *aliasing, const Stmt *load, const Stmt *at);
