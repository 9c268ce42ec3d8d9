#include "frontend/lower/build.h"

#include "frontend/lower/kernels.h"
#include "frontend/lower/types.h"

Expr *expr_new(Lowering *l, ExprKind kind, const Type *type)
{
    Expr *expr = ARENA_NEW(l->arena, Expr);
    expr->kind = kind;
    expr->type = type;
    expr->call = l->frame->call;
    return expr;
}

Expr *expr_integer(Lowering *l, const Type *type, int64_t value)
{
    Expr *expr = expr_new(l, EXPR_INTEGER, type);
    expr->value = type_wrap(type, value);
    return expr;
}

Expr *expr_literal(Lowering *l, const Type *type, bool is_zero)
{
    Expr *expr = expr_new(l, EXPR_LITERAL, type);
    expr->value = !is_zero;
    return expr;
}

Expr *expr_zero(Lowering *l, const Type *type)
{
    return type_is_integral(type) || type->kind == TYPE_POINTER ? expr_integer(l, type, 0)
                                                                : expr_literal(l, type, true);
}

bool expr_is_constant(const Expr *expr)
{
    return expr->kind == EXPR_INTEGER || expr->kind == EXPR_LITERAL ||
           ((expr->kind == EXPR_CAST || expr->kind == EXPR_UNARY) && expr_is_constant(expr->a));
}

bool expr_is_zero(const Expr *expr)
{
    if (expr->kind == EXPR_CAST)
        return expr_is_zero(expr->a);
    return (expr->kind == EXPR_INTEGER || expr->kind == EXPR_LITERAL) && expr->value == 0 && !expr->constants;
}

Expr *expr_variable(Lowering *l, Variable *variable)
{
    Expr *expr = expr_new(l, EXPR_VARIABLE, variable->type);
    expr->variable = variable;
    return expr;
}

Expr *expr_builtin(Lowering *l, Builtin builtin)
{
    Expr *expr = expr_new(l, EXPR_BUILTIN, type_integer(l->parser, 4, builtin == BUILTIN_WARP_SIZE));
    expr->builtin = builtin;
    return expr;
}

Expr *expr_builtin_vector(Lowering *l, const Type *type, Builtin first)
{
    static const char *const fields[] = {"x", "y", "z"};
    Expr *value = expr_zero(l, type);
    for (int i = 0; i < 3; i++)
        value = expr_insert(l, value, 4 * (int64_t)i, fields[i], expr_builtin(l, (Builtin)((int)first + i)));
    return value;
}

Expr *expr_unary(Lowering *l, Operator op, Expr *a)
{
    Expr *expr = expr_new(l, EXPR_UNARY, a->type);
    expr->op = op;
    expr->a = a;
    return expr;
}

Expr *expr_binary(Lowering *l, Operator op, Expr *a, Expr *b)
{
    Expr *expr = expr_new(l, EXPR_BINARY, op >= OP_LT ? type_bool(l->parser) : a->type);
    expr->op = op;
    expr->a = a;
    expr->b = op == OP_SHL || op == OP_SHR ? b : expr_convert(l, b, a->type);
    return expr;
}

Expr *expr_select(Lowering *l, Expr *condition, Expr *chosen, Expr *other)
{
    Expr *expr = expr_new(l, EXPR_SELECT, chosen->type);
    expr->a = condition;
    expr->b = chosen;
    expr->c = expr_convert(l, other, chosen->type);
    return expr;
}

Expr *expr_index(Lowering *l, Expr *pointer, Expr *index)
{
    Expr *expr = expr_new(l, EXPR_INDEX, pointer->type);
    expr->a = pointer;
    expr->b = index;
    expr->constants = expr_type_constants(pointer);
    return expr;
}

Expr *expr_insert(Lowering *l, Expr *record, int64_t offset, const char *path, Expr *value)
{
    Expr *expr = expr_new(l, EXPR_INSERT, record->type);
    expr->a = record;
    expr->b = value;
    expr->value = offset;
    expr->text = path;
    return expr;
}

Expr *expr_pure(Lowering *l, const Type *type, Expr *const *operands, size_t count)
{
    Expr *expr = expr_new(l, EXPR_PURE, type);
    expr->a = count > 0 ? operands[0] : NULL;
    expr->b = count > 1 ? operands[1] : NULL;
    expr->c = count > 3 ? expr_pure(l, type, operands + 2, count - 2) : count > 2 ? operands[2] : NULL;
    return expr;
}

Expr *expr_convert(Lowering *l, Expr *expr, const Type *type)
{
    if (expr->type == type)
        return expr;
    if (type->kind == TYPE_BOOL && type_is_scalar(expr->type))
        return expr->kind == EXPR_INTEGER && !expr->constants ? expr_integer(l, type, expr->value)
                                                              : expr_binary(l, OP_NE, expr, expr_zero(l, expr->type));
    if (type->kind == TYPE_POINTER && expr->kind == EXPR_INTEGER && expr_is_zero(expr))
        return expr_zero(l, type);
    /* A negated integer has no text to give a literal, and a cast's text is only its type. */
    const bool is_written_cast = expr->kind == EXPR_CAST && !expr->is_implicit;
    if (type->kind == TYPE_FLOAT && expr_is_constant(expr) && expr->kind != EXPR_UNARY &&
        (!is_written_cast || expr_is_zero(expr))) {
        Expr *literal = expr_literal(l, type, expr_is_zero(expr));
        literal->is_implicit = true;
        if (expr->text && !is_written_cast && expr->call == literal->call)
            literal->text = string_format(l->arena, "((%s)%s)", type->spelling, expr->text);
        return literal;
    }
    Expr *cast = expr_new(l, EXPR_CAST, type);
    cast->a = expr;
    cast->is_implicit = true;
    return cast;
}

ConstantSet expr_type_constants(const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_VARIABLE:
    case EXPR_ADDRESS:
        return expr->variable->constants;
    case EXPR_CAST:
        return expr->constants | (expr->is_implicit ? expr_type_constants(expr->a) : 0);
    case EXPR_UNARY:
    case EXPR_INSERT:
        return expr_type_constants(expr->a);
    case EXPR_BINARY:
        return expr_type_constants(expr->a) | expr_type_constants(expr->b);
    case EXPR_SELECT:
        return expr_type_constants(expr->b) | expr_type_constants(expr->c);
    case EXPR_INTEGER:
        return 0;
    default:
        return expr->constants;
    }
}

Local *local_of(const Variable *variable)
{
    return (Local *)variable;
}

Variable *variable_new(Lowering *l, const char *name, const Type *type)
{
    Variable *variable = &ARENA_NEW(l->arena, Local)->variable;
    variable->id = (unsigned)l->kernel->variables.count;
    variable->name = name ? string_copy(l->arena, name) : NULL;
    variable->type = type;
    variable->storage = type->kind == TYPE_ARRAY ? STORAGE_LOCAL : STORAGE_REGISTER;
    variable->alignment = type->alignment;
    variable->call = l->frame->call;
    VEC_PUSH(l->arena, l->kernel->variables, variable);
    return variable;
}

Stmt *stmt_new(Lowering *l, StmtKind kind, Span span)
{
    Stmt *stmt = ARENA_NEW(l->arena, Stmt);
    l->statement_count++;
    stmt->kind = kind;
    stmt->call = l->frame->call;
    stmt->span = span;
    /* Every piece has a place that a remark can point to. */
    if (!span.file && l->open.count) {
        stmt->span = VEC_LAST(l->open)->span;
        stmt->span.exact = false;
    }
    return stmt;
}

Stmt *emit(Lowering *l, StmtKind kind, Span span)
{
    Stmt *stmt = stmt_new(l, kind, span);
    VEC_PUSH(l->arena, l->block->children, stmt);
    if (kind == STMT_STORE || kind == STMT_ATOMIC || kind == STMT_OPAQUE)
        l->memory_written_at = ++l->clock;
    return stmt;
}

Stmt *redirect(Lowering *l, Stmt *block)
{
    Stmt *before = l->block;
    l->block = block;
    return before;
}

Stmt *emit_assign(Lowering *l, Variable *variable, Expr *value, Span span)
{
    Stmt *stmt = emit(l, STMT_ASSIGN, span);
    stmt->variable = variable;
    stmt->value = expr_convert(l, value, variable->type);
    local_of(variable)->assigned_at = ++l->clock;
    if (!variable->name)
        variable->constants |= expr_type_constants(value);
    if (value->kind == EXPR_VARIABLE && local_of(value->variable)->closure) {
        const Closure *closure = local_of(value->variable)->closure;
        if (closure->has_state && value->variable->name)
            refuse(l, KERNEL_UNSUPPORTED, stmt->span, "a mutable lambda is copied");
        if (local_of(variable)->closure && local_of(variable)->closure != closure)
            refuse(l, KERNEL_UNSUPPORTED, stmt->span, "a variable holds one of several lambdas");
        local_of(variable)->closure = closure;
    }
    return stmt;
}

Expr *emit_temporary(Lowering *l, Expr *value, Span span)
{
    Variable *temporary = variable_new(l, NULL, value->type);
    emit_assign(l, temporary, value, span);
    return expr_variable(l, temporary);
}

Expr *result_of(Lowering *l, Stmt *stmt, const Type *type)
{
    stmt->variable = variable_new(l, NULL, type);
    stmt->variable->storage = STORAGE_REGISTER;
    return expr_variable(l, stmt->variable);
}

void emit_opaque(Lowering *l, const Opaque *opaque, Span span)
{
    Opaque *copy = ARENA_NEW(l->arena, Opaque);
    *copy = *opaque;
    emit(l, STMT_OPAQUE, span)->opaque = copy;
    VEC_FOR (variable, opaque->clobbers)
        local_of(variable)->assigned_at = l->clock;
}

BlockPosition mark_here(const Lowering *l)
{
    return (BlockPosition){l->block->children.count, l->clock};
}

static bool changed_since(const Lowering *l, const Expr *expr, unsigned clock)
{
    if (!expr)
        return false;
    if (expr->kind == EXPR_VARIABLE)
        return local_of(expr->variable)->assigned_at > clock ||
               (expr->variable->storage == STORAGE_LOCAL && l->memory_written_at > clock);
    return changed_since(l, expr->a, clock) || changed_since(l, expr->b, clock) || changed_since(l, expr->c, clock);
}

Expr *value_at(Lowering *l, Expr *expr, BlockPosition mark)
{
    if (l->clock == mark.clock || !changed_since(l, expr, mark.clock))
        return expr;
    Expr *snapshot = emit_temporary(l, expr, (Span){0});
    local_of(snapshot->variable)->assigned_at = mark.clock;
    Stmts *pieces = &l->block->children;
    Stmt *assignment = VEC_LAST(*pieces);
    for (size_t i = pieces->count - 1; i > mark.index; i--)
        pieces->items[i] = pieces->items[i - 1];
    pieces->items[mark.index] = assignment;
    return snapshot;
}
