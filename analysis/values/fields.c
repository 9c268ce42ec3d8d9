#include "analysis/values/fields.h"

enum { MAX_FIELDS = 256 };

static bool reads_field(const Expr *expr)
{
    return expr->kind == EXPR_EXTRACT && expr->a->kind == EXPR_VARIABLE &&
           expr->a->variable->storage == STORAGE_REGISTER &&
           (expr->type->kind == TYPE_INTEGER || expr->type->kind == TYPE_POINTER);
}

size_t field_index(Fields fields, const Expr *expr)
{
    for (size_t i = 0; i < fields.count && reads_field(expr); i++) {
        const Field *field = &fields.items[i];
        if (field->variable == expr->a->variable && field->offset == expr->value && field->type == expr->type)
            return i;
    }
    return fields.count;
}

static void collect(Arena *arena, const Expr *expr, Fields *fields)
{
    if (!expr)
        return;
    if (reads_field(expr) && fields->count < MAX_FIELDS && field_index(*fields, expr) == fields->count)
        VEC_PUSH(arena, *fields, (Field){expr->a->variable, expr->value, expr->type});
    collect(arena, expr->a, fields);
    collect(arena, expr->b, fields);
    collect(arena, expr->c, fields);
}

Fields fields_read(Arena *arena, const Kernel *kernel)
{
    Fields fields = {0};
    VEC_FOR (stmt, kernel->statements) {
        collect(arena, stmt->condition, &fields);
        collect(arena, stmt->address, &fields);
        collect(arena, stmt->value, &fields);
    }
    return fields;
}

bool field_is_changed(const Field *field, const Stmt *stmt)
{
    if (stmt->variable != field->variable)
        return stmt->opaque && VEC_HAS(stmt->opaque->clobbers, field->variable);
    const Expr *value = stmt->value;
    if (stmt->kind != STMT_ASSIGN || value->kind != EXPR_INSERT || value->a->kind != EXPR_VARIABLE ||
        value->a->variable != field->variable)
        return true;
    return value->value < field->offset + field->type->size && field->offset < value->value + value->b->type->size;
}
