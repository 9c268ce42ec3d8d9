#include "core/ir/well_formed.h"

typedef struct {
    const Kernel *kernel;
    const Stmt *stmt;
    Malformation found;
} Checker;

static void broken(Checker *checker, const char *rule)
{
    if (!checker->found.rule)
        checker->found = (Malformation){rule, checker->stmt};
}

static bool require(Checker *checker, bool holds, const char *rule)
{
    if (!holds)
        broken(checker, rule);
    return holds;
}

static bool is_listed(const Checker *checker, const Variable *variable)
{
    const Variables *all = &checker->kernel->variables;
    return variable && variable->id < all->count && all->items[variable->id] == variable;
}

static void check_register(Checker *checker, const Variable *variable)
{
    if (require(checker, is_listed(checker, variable), "a variable is listed in its kernel"))
        require(checker, variable->storage <= STORAGE_LOCAL, "only registers and locals are used by name");
}

static bool is_pointer(const Expr *expr)
{
    return expr->type->kind == TYPE_POINTER;
}

static bool has_fields(const Type *type)
{
    return type->kind == TYPE_RECORD || type->kind == TYPE_VECTOR;
}

static int operand_count(ExprKind kind)
{
    if (kind == EXPR_SELECT)
        return 3;
    if (kind == EXPR_BINARY || kind == EXPR_INDEX || kind == EXPR_INSERT)
        return 2;
    return kind == EXPR_UNARY || kind == EXPR_CAST || kind == EXPR_DECAY || kind == EXPR_MEMBER || kind == EXPR_EXTRACT;
}

static void check_binary(Checker *checker, const Expr *expr)
{
    const bool is_shift = expr->op == OP_SHL || expr->op == OP_SHR, gives_bool = expr->op >= OP_LT;
    require(checker, is_shift || expr->a->type == expr->b->type, "the operands of an operator have one type");
    require(checker, gives_bool ? expr->type->kind == TYPE_BOOL : expr->type == expr->a->type,
            "an operator's result has its type");
    require(checker, gives_bool || !is_pointer(expr->a), "pointers are only compared");
    require(checker, expr->op < OP_AND || expr->a->type->kind == TYPE_BOOL, "&& and || take bools");
}

static void check_operation(Checker *checker, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_VARIABLE:
        check_register(checker, expr->variable);
        require(checker, expr->variable && expr->type == expr->variable->type, "a variable's value has its type");
        break;
    case EXPR_ADDRESS:
        require(checker, is_listed(checker, expr->variable) && expr->variable->storage != STORAGE_REGISTER,
                "a register has no address");
        break;
    case EXPR_BINARY:
        check_binary(checker, expr);
        break;
    case EXPR_SELECT:
        require(checker, expr->a->type->kind == TYPE_BOOL && expr->b->type == expr->type && expr->c->type == expr->type,
                "a select takes a bool and two values of its type");
        break;
    case EXPR_DECAY:
        require(checker,
                is_pointer(expr) && is_pointer(expr->a) && expr->a->type->element->kind == TYPE_ARRAY &&
                    expr->a->type->element->element == expr->type->element,
                "a pointer to an array decays to one to its element");
        break;
    case EXPR_INDEX:
        require(checker,
                is_pointer(expr->a) && expr->type == expr->a->type &&
                    (expr->b->type->kind == TYPE_INTEGER || expr->b->type->kind == TYPE_BOOL),
                "an index adds an integer to a pointer");
        break;
    case EXPR_MEMBER:
        require(checker, is_pointer(expr) && is_pointer(expr->a) && has_fields(expr->a->type->element),
                "a member lies in a record");
        break;
    case EXPR_EXTRACT:
    case EXPR_INSERT:
        require(checker, has_fields(expr->a->type) && expr->value >= 0 && expr->value <= expr->a->type->size,
                "a field lies in a record");
        break;
    default:
        break;
    }
}

static void check_expr(Checker *checker, const Expr *expr)
{
    if (!expr || !require(checker, expr->type, "an expression has a type"))
        return;
    const size_t named = checker->kernel->constants.count;
    require(checker, !((expr->constants & ~CONSTANT_UNNAMED) >> named), "a constant is listed in its kernel");
    const int count = (expr->a != NULL) + (expr->a && expr->b) + (expr->a && expr->b && expr->c);
    if (!require(checker, expr->kind == EXPR_PURE || count == operand_count(expr->kind),
                 "an expression has its operands"))
        return;
    check_expr(checker, expr->a);
    check_expr(checker, expr->b);
    check_expr(checker, expr->c);
    if (!checker->found.rule)
        check_operation(checker, expr);
}

static void check_access(Checker *checker, const Stmt *stmt)
{
    if (!stmt->address || !stmt->access.type || !is_pointer(stmt->address)) {
        broken(checker, "an access has an address and a type");
        return;
    }
    require(checker, stmt->address->type->element == stmt->access.type,
            "an access has the type that its address points to");
    require(checker,
            stmt->access.alignment > 0 && stmt->access.alignment <= (stmt->access.matrix || stmt->access.is_in_shared
                                                                         ? stmt->access.type->size
                                                                         : stmt->access.type->alignment),
            "an access has an alignment");
    if (stmt->kind == STMT_LOAD)
        require(checker, stmt->variable && stmt->variable->type == stmt->access.type, "a load's variable has its type");
    else
        require(checker, stmt->value && (stmt->kind == STMT_ATOMIC || stmt->value->type == stmt->access.type),
                "a stored value has the store's type");
}

static void check_jump(Checker *checker, const Stmt *stmt)
{
    const Stmt *target = stmt->target;
    if (stmt->kind == STMT_RETURN)
        require(checker, target == stmt->call, "a return leaves its own call");
    else
        require(checker,
                target && target->call == stmt->call &&
                    (target->kind == STMT_LOOP || (stmt->kind == STMT_BREAK && target->kind == STMT_REGION)),
                "a jump's target is a loop or region of its function");
    require(checker, !target || stmt_contains(target->body, stmt), "a jump lies in the body of its target");
}

static void check_opaque(Checker *checker, const Opaque *opaque)
{
    if (!opaque || !opaque->what) {
        broken(checker, "an opaque statement is described");
        return;
    }
    VEC_FOR (expr, opaque->reads)
        check_expr(checker, expr), require(checker, is_pointer(expr), "an opaque statement reads through pointers");
    VEC_FOR (expr, opaque->writes)
        check_expr(checker, expr), require(checker, is_pointer(expr), "an opaque statement writes through pointers");
    VEC_FOR (expr, opaque->uses)
        check_expr(checker, expr);
    VEC_FOR (variable, opaque->clobbers)
        check_register(checker, variable);
}

static void check_stmt(Checker *checker, const Stmt *stmt)
{
    const Expr *exprs[] = {
        stmt->condition,         stmt->address, stmt->value, stmt->source, stmt_sync(stmt)->source_bytes,
        stmt_sync(stmt)->tracker};
    for (size_t i = 0; i < COUNT_OF(exprs); i++)
        check_expr(checker, exprs[i]);
    if (stmt->variable)
        check_register(checker, stmt->variable);
    VEC_FOR (variable, stmt->mentions)
        require(checker, is_listed(checker, variable), "a variable is listed in its kernel");
    require(checker,
            !stmt->span.file || (stmt->span.begin <= stmt->span.end && stmt->span.end <= stmt->span.file->length),
            "a span lies in its file");
    require(checker, !stmt->call || (stmt->call->kind == STMT_CALL && stmt_contains(stmt->call, stmt)),
            "a statement lies in its call");
    require(checker, (stmt->body != NULL) == (stmt->kind >= STMT_IF && stmt->kind <= STMT_REGION),
            "branches, loops, calls and regions have bodies");
    require(checker, !stmt->children.count || stmt->kind <= STMT_SIMPLE,
            "only blocks and simple statements have children");
    if (checker->found.rule)
        return;
    if (stmt->kind == STMT_IF || stmt->kind == STMT_LOOP)
        require(checker, stmt->condition && stmt->condition->type->kind == TYPE_BOOL, "a condition is a bool");
    else if (stmt->kind == STMT_ASSIGN)
        require(checker, stmt->variable && stmt->value && stmt->value->type == stmt->variable->type,
                "an assigned value has its variable's type");
    else if (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC)
        check_access(checker, stmt);
    else if (stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN)
        check_jump(checker, stmt);
    else if (stmt->kind == STMT_OPAQUE)
        check_opaque(checker, stmt->opaque);
}

/* Editing one exact source statement must not disturb another of the same function. */
static void check_nesting(Checker *checker, const Stmt *stmt)
{
    if (!stmt->is_source || !stmt->span.exact)
        return;
    const Stmt *outer = stmt_source(stmt->parent);
    if (outer && outer->call == stmt->call)
        require(checker, span_contains(outer->span, stmt->span), "a source statement lies within the one around it");
    unsigned end = 0;
    VEC_FOR (child, stmt->children)
        if (child->is_source && child->span.exact) {
            require(checker, child->span.begin >= end, "exact statements follow one another");
            end = child->span.end;
        }
}

Malformation kernel_find_malformation(const Kernel *kernel)
{
    Checker checker = {.kernel = kernel};
    require(&checker, (kernel->body == NULL) == (kernel->problem != KERNEL_OK), "a kernel has a body or a problem");
    for (size_t id = 0; kernel->body && id < kernel->statements.count && !checker.found.rule; id++) {
        const Stmt *stmt = checker.stmt = kernel->statements.items[id];
        require(&checker, stmt->id == id && (id ? stmt_contains(stmt->parent, stmt) : stmt == kernel->body),
                "statements are numbered in preorder");
        check_stmt(&checker, stmt);
        check_nesting(&checker, stmt);
    }
    return checker.found;
}
