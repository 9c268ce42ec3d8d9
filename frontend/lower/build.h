/* Constructors for the IR, and the rule that keeps an expression's value while later pieces assign what it reads. */
#pragma once

#include "frontend/lower/lower.h"

Expr *expr_new(Lowering *l, ExprKind kind, const Type *type);
Expr *expr_integer(Lowering *l, const Type *type, int64_t value);
Expr *expr_literal(Lowering *l, const Type *type, bool is_zero);
/* All bits zero, of any type. */
Expr *expr_zero(Lowering *l, const Type *type);
bool expr_is_constant(const Expr *expr);
/* All bits are zero in every build. */
bool expr_is_zero(const Expr *expr);
Expr *expr_variable(Lowering *l, Variable *variable);
Expr *expr_builtin(Lowering *l, Builtin builtin);
/* A uint3 or dim3 of three builtins. */
Expr *expr_builtin_vector(Lowering *l, const Type *type, Builtin first);
Expr *expr_unary(Lowering *l, Operator op, Expr *a);
Expr *expr_binary(Lowering *l, Operator op, Expr *a, Expr *b);
Expr *expr_select(Lowering *l, Expr *condition, Expr *chosen, Expr *other);
Expr *expr_index(Lowering *l, Expr *pointer, Expr *index);
Expr *expr_insert(Lowering *l, Expr *record, int64_t offset, const char *path, Expr *value);
Expr *expr_pure(Lowering *l, const Type *type, Expr *const *operands, size_t count);
/* An implicit conversion, or `expr` itself. */
Expr *expr_convert(Lowering *l, Expr *expr, const Type *type);
/* The constants that the expression's type depends on. */
ConstantSet expr_type_constants(const Expr *expr);

Local *local_of(const Variable *variable);
Variable *variable_new(Lowering *l, const char *name, const Type *type);
Stmt *stmt_new(Lowering *l, StmtKind kind, Span span);
Stmt *emit(Lowering *l, StmtKind kind, Span span);
/* Sends pieces to `block` and returns the block that had them. */
Stmt *redirect(Lowering *l, Stmt *block);
Stmt *emit_assign(Lowering *l, Variable *variable, Expr *value, Span span);
Expr *emit_temporary(Lowering *l, Expr *value, Span span);
/* Gives a barrier, atomic or load a fresh variable for its result. */
Expr *result_of(Lowering *l, Stmt *stmt, const Type *type);
void emit_opaque(Lowering *l, const Opaque *opaque, Span span);
BlockPosition mark_here(const Lowering *l);
/* The value that `expr` had at `mark`. Use later marks first. */
Expr *value_at(Lowering *l, Expr *expr, BlockPosition mark);
