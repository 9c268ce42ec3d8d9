#include "core/ir/print.h"

#include "core/support/text.h"

typedef struct {
    FILE *out;
    const Kernel *kernel;
    int depth;
} Printer;

static void print_variable(const Printer *p, const Variable *variable)
{
    if (!variable->name || !*variable->name) {
        fprintf(p->out, "%%%u", variable->id);
        return;
    }
    fputs(variable->name, p->out);
    VEC_FOR (other, p->kernel->variables)
        if (other != variable && other->name && string_equal(other->name, variable->name)) {
            fprintf(p->out, "#%u", variable->id);
            return;
        }
}

static void print_constants(const Printer *p, ConstantSet constants)
{
    const char *separator = "{";
    for (size_t i = 0; i < 64; i++)
        if (constants >> i & 1) {
            fprintf(p->out, "%s%s", separator,
                    i < p->kernel->constants.count ? p->kernel->constants.items[i].name : "?");
            separator = ",";
        }
    fputs(constants ? "}" : "", p->out);
}

static void print_expr(const Printer *p, const Expr *expr);

static void print_operands(const Printer *p, const char *open, const Expr *expr, const char *separator,
                           const char *close)
{
    const Expr *operands[] = {expr->a, expr->b, expr->c};
    fputs(open, p->out);
    for (size_t i = 0; i < COUNT_OF(operands) && operands[i]; i++) {
        fputs(i ? separator : "", p->out);
        print_expr(p, operands[i]);
    }
    fputs(close, p->out);
}

static void print_binary(const Printer *p, const Expr *expr)
{
    char text[8];
    const bool is_prefix = expr->op == OP_MIN || expr->op == OP_MAX;
    snprintf(text, sizeof text, is_prefix ? "%s(" : " %s ", operator_spelling(expr->op));
    print_operands(p, is_prefix ? text : "(", expr, is_prefix ? ", " : text, ")");
}

static void print_expr(const Printer *p, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_INTEGER:
        fprintf(p->out, "%lld", (long long)expr->value);
        print_constants(p, expr->constants);
        break;
    case EXPR_LITERAL:
        fprintf(p->out, "%s<%s>", expr->value ? "literal" : "zero", expr->type->spelling);
        break;
    case EXPR_BUILTIN:
        fputs(builtin_spelling(expr->builtin), p->out);
        break;
    case EXPR_ADDRESS:
    case EXPR_VARIABLE:
        fputs(expr->kind == EXPR_ADDRESS ? "&" : "", p->out);
        print_variable(p, expr->variable);
        break;
    case EXPR_UNARY:
        print_operands(p, operator_spelling(expr->op), expr, "", "");
        break;
    case EXPR_BINARY:
        print_binary(p, expr);
        break;
    case EXPR_SELECT:
        print_operands(p, "select(", expr, ", ", ")");
        break;
    case EXPR_CAST:
        fprintf(p->out, "(%s)", expr->type->spelling);
        print_expr(p, expr->a);
        break;
    case EXPR_DECAY:
        print_operands(p, "first(", expr, "", ")");
        break;
    case EXPR_INDEX:
        print_operands(p, "index(", expr, ", ", ")");
        break;
    case EXPR_MEMBER:
    case EXPR_EXTRACT:
    case EXPR_INSERT:
        print_operands(p,
                       expr->kind == EXPR_MEMBER    ? "member("
                       : expr->kind == EXPR_EXTRACT ? "extract("
                                                    : "insert(",
                       expr, ", ", "");
        fprintf(p->out, ", %s@%lld)", expr->text ? expr->text : "", (long long)expr->value);
        break;
    case EXPR_PURE:
        print_operands(p, "pure(", expr, ", ", ")");
        break;
    case EXPR_UNKNOWN:
    case EXPR_UNDEFINED:
        fputs(expr->kind == EXPR_UNKNOWN ? "unknown" : "undefined", p->out);
        break;
    }
}

static void print_after(const Printer *p, const char *label, const Expr *expr)
{
    if (!expr)
        return;
    fputs(label, p->out);
    print_expr(p, expr);
}

static void print_opaque(const Printer *p, const Opaque *opaque)
{
    fprintf(p->out, "opaque \"%s\"%s%s", opaque->what, opaque->touches_anything ? " anything" : "",
            opaque->may_jump ? " may-jump" : "");
    VEC_FOR (expr, opaque->reads)
        print_after(p, " reads ", expr);
    VEC_FOR (expr, opaque->writes)
        print_after(p, " writes ", expr);
    VEC_FOR (expr, opaque->uses)
        print_after(p, " uses ", expr);
    VEC_FOR (variable, opaque->clobbers) {
        fputs(" clobbers ", p->out);
        print_variable(p, variable);
    }
}

static void print_scope(const Printer *p, const Stmt *stmt)
{
    static const char *const scopes[] = {"block", "warp", "exchange", "grid", "fence", "split"};
    fprintf(p->out, " %s", scopes[stmt->sync.scope]);
    if (stmt->sync.scope == BARRIER_WARP)
        fprintf(p->out, " of %d", stmt->sync.lanes);
}

static void print_async(const Printer *p, const Stmt *stmt)
{
    static const char *const kinds[] = {"copy", "commit", "wait", "wait-all", "other"};
    fprintf(p->out, "async %s",
            stmt->sync.operation == ASYNC_OTHER && stmt->sync.name ? stmt->sync.name : kinds[stmt->sync.operation]);
    print_after(p, " ", stmt->address);
    print_after(p, " from ", stmt->source);
    print_after(p, stmt->sync.operation == ASYNC_COPY ? " bytes " : " ", stmt->value);
    print_after(p, " reading ", stmt->sync.source_bytes);
    print_after(p, " on ", stmt->sync.tracker);
    if (stmt->sync.is_collective || stmt->sync.includes_barrier) {
        fputs(stmt->sync.is_collective ? " by" : " and barrier", p->out);
        print_scope(p, stmt);
    }
}

static void print_access(const Printer *p, const char *name, const Stmt *stmt)
{
    fprintf(p->out, "%s%s<%s", stmt->access.is_volatile ? "volatile " : "", name, stmt->access.type->spelling);
    if (stmt->access.alignment != stmt->access.type->alignment)
        fprintf(p->out, ", align %lld", (long long)stmt->access.alignment);
    print_after(p, "> ", stmt->address);
    print_after(p, " = ", stmt->value);
}

static void print_action(const Printer *p, const Stmt *stmt)
{
    static const char *const names[] = {
        [STMT_BLOCK] = "block",       [STMT_SIMPLE] = "simple",   [STMT_IF] = "if",
        [STMT_LOOP] = "loop",         [STMT_CALL] = "call",       [STMT_REGION] = "region",
        [STMT_ASSIGN] = "",           [STMT_LOAD] = "load",       [STMT_STORE] = "store",
        [STMT_ATOMIC] = "atomic",     [STMT_BARRIER] = "barrier", [STMT_BREAK] = "break",
        [STMT_CONTINUE] = "continue", [STMT_RETURN] = "return",   [STMT_TRAP] = "trap",
        [STMT_OPAQUE] = "",           [STMT_ASYNC] = ""};
    if (stmt->variable) {
        print_variable(p, stmt->variable);
        fputs(" = ", p->out);
    }
    if (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE || stmt->kind == STMT_ATOMIC) {
        print_access(p, names[stmt->kind], stmt);
        return;
    }
    fputs(stmt->kind == STMT_LOOP && stmt->loop.kind == LOOP_DO ? "do-loop" : names[stmt->kind], p->out);
    if (stmt->kind == STMT_OPAQUE)
        print_opaque(p, stmt->opaque);
    else if (stmt->kind == STMT_ASYNC)
        print_async(p, stmt);
    else if (stmt->kind == STMT_CALL)
        fprintf(p->out, " %s", stmt->callee.function->name);
    else if (stmt->kind == STMT_BARRIER)
        print_scope(p, stmt);
    if (stmt->is_configured)
        fputs(" configured", p->out);
    else
        print_after(p, " ", stmt->condition);
    if (stmt->kind != STMT_ASYNC)
        print_after(p, stmt->kind == STMT_ASSIGN ? "" : " ", stmt->value);
    if (stmt->target)
        fprintf(p->out, " from line %u",
                stmt->target->span.file ? source_line(stmt->target->span.file, stmt->target->span.begin) : 0);
}

static void print_stmt(Printer *p, const char *label, const Stmt *stmt)
{
    if (!stmt || (!stmt->is_source && stmt->kind <= STMT_SIMPLE && !stmt->children.count))
        return;
    fprintf(p->out, "%*s%s", 2 * p->depth, "", label);
    print_action(p, stmt);
    if (stmt->is_source && stmt->span.file)
        fprintf(p->out, "  ; line %u%s%s", source_line(stmt->span.file, stmt->span.begin),
                stmt->span.exact ? "" : ", inexact", stmt->is_off ? ", off" : "");
    if (stmt->hints.stages)
        fprintf(p->out, ", stages=%d", stmt->hints.stages);
    fputc('\n', p->out);
    p->depth++;
    print_stmt(p, "init: ", stmt->init);
    print_stmt(p, "head: ", stmt->head);
    print_stmt(p, stmt->kind == STMT_IF ? "then: " : "body: ", stmt->body);
    print_stmt(p, "else: ", stmt->otherwise);
    print_stmt(p, "step: ", stmt->step);
    VEC_FOR (child, stmt->children)
        print_stmt(p, "", child);
    p->depth--;
}

static void print_declarations(const Printer *p)
{
    static const char *const storages[] = {"register",       "local",  "shared",
                                           "dynamic-shared", "global", "constant-memory"};
    VEC_FOR (constant, p->kernel->constants) {
        fprintf(p->out, "  constant %s%s%s = ", constant.scope ? constant.scope->name : "", constant.scope ? ":" : "",
                constant.name);
        if (constant.type)
            fputs(constant.type->spelling, p->out);
        else
            fprintf(p->out, "%lld", (long long)constant.value);
        print_constants(p, constant.decided_by);
        fputc('\n', p->out);
    }
    VEC_FOR (variable, p->kernel->variables) {
        if (variable->storage == STORAGE_REGISTER && !variable->is_kernel_parameter)
            continue;
        fprintf(p->out, "  %s ", variable->is_kernel_parameter ? "parameter" : storages[variable->storage]);
        print_variable(p, variable);
        fprintf(p->out, ": %s%s", variable->type->spelling, variable->is_restrict ? " restrict" : "");
        print_constants(p, variable->constants);
        if (variable->alignment != variable->type->alignment)
            fprintf(p->out, " align %lld", (long long)variable->alignment);
        fputc('\n', p->out);
    }
}

static void print_launch(const Printer *p, const Launch *launch)
{
    fprintf(p->out, "  launch block %lldx%lldx%lld", (long long)launch->block[0], (long long)launch->block[1],
            (long long)launch->block[2]);
    print_constants(p, launch->block_constants);
    fprintf(p->out, " shared %lld", (long long)launch->shared_bytes);
    print_constants(p, launch->shared_constants);
    fputc('\n', p->out);
}

void kernel_print(FILE *out, const Kernel *kernel)
{
    Printer printer = {out, kernel, 1};
    fprintf(out, "kernel %s%s%s\n", kernel->name, kernel->is_off ? ", off" : "",
            kernel->is_observed ? ", observed by the host" : "");
    VEC_FOR (launch, kernel->launches)
        print_launch(&printer, &launch);
    if (kernel->problem) {
        const Span span = kernel->problem_span;
        fprintf(out, "  refused at line %u: %s\n", span.file ? source_line(span.file, span.begin) : 0,
                kernel->problem_text);
        return;
    }
    print_declarations(&printer);
    print_stmt(&printer, "", kernel->body);
}
