#include "core/ir/ir.h"

#include <ctype.h>
#include <string.h>

static void number(Arena *arena, Kernel *kernel, Stmt *stmt, Stmt *parent)
{
    if (!stmt)
        return;
    stmt->parent = parent;
    stmt->id = (unsigned)kernel->statements.count;
    VEC_PUSH(arena, kernel->statements, stmt);
    Stmt *parts[] = {stmt->init, stmt->head, stmt->body, stmt->otherwise, stmt->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        number(arena, kernel, parts[i], stmt);
    VEC_FOR (child, stmt->children)
        number(arena, kernel, child, stmt);
    stmt->last_id = (unsigned)kernel->statements.count - 1;
}

void kernel_number(Arena *arena, Kernel *kernel)
{
    kernel->statements.count = 0;
    number(arena, kernel, kernel->body, NULL);
}

const AccessDetails *stmt_access(const Stmt *stmt)
{
    static const AccessDetails none;
    return stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC ? &stmt->access : &none;
}

const SyncDetails *stmt_sync(const Stmt *stmt)
{
    static const SyncDetails none;
    return stmt->kind == STMT_BARRIER || stmt->kind == STMT_ASYNC ? &stmt->sync : &none;
}

bool stmt_contains(const Stmt *outer, const Stmt *inner)
{
    return outer && inner && outer->id <= inner->id && inner->id <= outer->last_id;
}

Stmt *stmt_source(const Stmt *stmt)
{
    while (stmt && !stmt->is_source)
        stmt = stmt->parent;
    return (Stmt *)stmt;
}

Stmt *stmt_loop(const Stmt *stmt)
{
    for (; stmt && stmt->parent; stmt = stmt->parent)
        if (stmt->parent->kind == STMT_LOOP && stmt->parent->init != stmt)
            return stmt->parent;
    return NULL;
}

const Function *stmt_function(const Kernel *kernel, const Stmt *stmt)
{
    return stmt->call ? stmt->call->callee.function : kernel->function;
}

static bool is_qualified_with(Span name, const char *scope)
{
    const size_t length = strlen(scope) + 2;
    if (!name.exact || name.begin <= length)
        return false;
    const char *start = name.file->bytes + name.begin - length;
    return !strncmp(start, scope, length - 2) && !strncmp(start + length - 2, "::", 2) &&
           !isalnum((unsigned char)start[-1]) && start[-1] != '_';
}

bool call_may_vary(const Kernel *kernel, const Stmt *call)
{
    bool is_generic = kernel->template_constants || call->callee.function->template_span.file;
    VEC_FOR (constant, kernel->constants)
        is_generic |= constant.type || constant.scope;
    const char *scope = call->callee.function->distant_from;
    return is_generic &&
           (call->callee.function->has_namesake || (scope && !is_qualified_with(call->callee.name_span, scope)));
}

ConstantSet type_constants(const Kernel *kernel, ConstantSet set)
{
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (!kernel->constants.items[i].type)
            set &= ~((ConstantSet)1 << i);
    return set;
}

ConstantSet local_constants(const Kernel *kernel)
{
    ConstantSet set = 0;
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (kernel->constants.items[i].local_declaration.file)
            set |= (ConstantSet)1 << i;
    return set;
}

ConstantSet build_conditions(const Kernel *kernel)
{
    ConstantSet set = 0;
    for (size_t i = 0; i < kernel->constants.count; i++)
        set |= (ConstantSet)kernel->constants.items[i].is_build_condition << i;
    return set;
}

ConstantSet integer_type_constants(const Kernel *kernel, ConstantSet set)
{
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (!kernel->constants.items[i].type || kernel->constants.items[i].type->kind != TYPE_INTEGER)
            set &= ~((ConstantSet)1 << i);
    return set;
}

ConstantSet free_type_constants(const Kernel *kernel, ConstantSet set)
{
    for (size_t i = 0; i < kernel->constants.count; i++)
        if (kernel->constants.items[i].scope && kernel->constants.items[i].scope != kernel->function)
            set &= ~((ConstantSet)1 << i);
    return type_constants(kernel, set);
}

bool uses_matrix_cores(const Kernel *kernel, const Stmt *root)
{
    STMT_WALK (stmt, kernel, root)
        if (stmt->multiplies_matrices)
            return true;
    return false;
}

bool is_testable_branch(const Stmt *stmt)
{
    return stmt->is_configured && stmt->condition->kind == EXPR_INTEGER && stmt->condition->constants;
}

bool type_is_builtin(const Type *type)
{
    static const char *const words[] = {"unsigned", "signed", "char",  "short", "int",
                                        "long",     "bool",   "float", "double"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const size_t length = strlen(words[i]);
        if (!strncmp(type->spelling, words[i], length) && (!type->spelling[length] || type->spelling[length] == ' '))
            return true;
    }
    return false;
}

bool variable_is_shared(const Variable *variable)
{
    return variable->storage == STORAGE_SHARED || variable->storage == STORAGE_DYNAMIC_SHARED;
}

const char *builtin_spelling(Builtin builtin)
{
    static const char *const spellings[BUILTIN_COUNT] = {
        "threadIdx.x", "threadIdx.y", "threadIdx.z", "blockDim.x", "blockDim.y", "blockDim.z", "blockIdx.x",
        "blockIdx.y",  "blockIdx.z",  "gridDim.x",   "gridDim.y",  "gridDim.z",  "warpSize",
    };
    return spellings[builtin];
}

const char *operator_spelling(Operator op)
{
    static const char *const spellings[] = {
        [OP_ADD] = "+",  [OP_SUB] = "-",     [OP_MUL] = "*",    [OP_DIV] = "/",     [OP_REM] = "%",   [OP_SHL] = "<<",
        [OP_SHR] = ">>", [OP_BIT_AND] = "&", [OP_BIT_OR] = "|", [OP_BIT_XOR] = "^", [OP_MIN] = "min", [OP_MAX] = "max",
        [OP_LT] = "<",   [OP_LE] = "<=",     [OP_GT] = ">",     [OP_GE] = ">=",     [OP_EQ] = "==",   [OP_NE] = "!=",
        [OP_AND] = "&&", [OP_OR] = "||",     [OP_NEGATE] = "-", [OP_BIT_NOT] = "~", [OP_NOT] = "!",
    };
    return spellings[op];
}
