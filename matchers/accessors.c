#include "matchers/accessors.h"

#include "analysis/values/effects.h"
#include "analysis/values/fields.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "matchers/forwarding.h"

/* True if `word` is the only token in that part of the file. */
static bool only_holds(const SourceFile *file, unsigned begin, unsigned end, const char *word)
{
    const size_t first = source_token_from(file, begin);
    return source_token_in(file, first, word) && source_token_from(file, end) == first + 1;
}

/* The outermost call around the load that is written in the function of `call`; else the load itself. */
static const Stmt *piece_in(const Stmt *call, const Stmt *load)
{
    while (load && load->call != call)
        load = load->call;
    return load;
}

static bool only_returns(const Subject *subject, const Stmt *call, const Stmt *piece)
{
    const Stmt *last = call->body->children.count ? VEC_LAST(call->body->children) : NULL;
    STMT_WALK (stmt, subject->kernel, call->body)
        if (stmt->gives_result && stmt->call == call && stmt != last)
            return false;
    return last && last->gives_result && span_editable(last->span) && piece->span.exact &&
           span_contains(last->span, piece->span) &&
           only_holds(last->span.file, last->span.begin, piece->span.begin, "return") &&
           only_holds(last->span.file, piece->span.end, last->span.end, ";");
}

/* True if `const &` can be put before the function's name, and then binds to the element that it returns. */
static bool returns_plainly(const Subject *subject, const Stmt *call, const Stmt *load)
{
    const Function *function = call->callee.function;
    const unsigned begin = function->template_span.file ? function->template_span.end + 1 : function->span.begin;
    const Span specifiers = {function->span.file, begin, function->name_span.begin, true};
    const Stmt *result = subject->kernel->statements.items[VEC_LAST(call->body->children)->last_id];
    return !span_has_token(specifiers, "& && * ( # const constexpr auto") && result->kind == STMT_ASSIGN &&
           result->value->kind == EXPR_VARIABLE && result->variable->type == load->access.type &&
           load->access.type->kind != TYPE_POINTER;
}

/* The one name that all of these constants have: "" if there are none, NULL if they have several. */
static const char *common_name(const Kernel *kernel, ConstantSet constants)
{
    const char *name = "";
    for (size_t i = 0; i < kernel->constants.count; i++) {
        if (!(constants >> i & 1))
            continue;
        if (*name && !string_equal(name, kernel->constants.items[i].name))
            return NULL;
        name = kernel->constants.items[i].name;
    }
    return constants & CONSTANT_UNNAMED ? NULL : name;
}

/* The constants that may make the function return another type than it loads, so that a reference would dangle. */
static ConstantSet converting_constants(const Kernel *kernel, const Stmt *call, const Stmt *load)
{
    const ConstantSet loaded = type_constants(kernel, load->variable->constants);
    const char *mine = common_name(kernel, call->callee.result_constants), *theirs = common_name(kernel, loaded);
    return mine && theirs && string_equal(mine, theirs) ? 0 : call->callee.result_constants | loaded;
}

StmtList stores_of_chain(const Subject *subject, const Stmt *call)
{
    StmtList stores = {0};
    STMT_WALK (piece, subject->kernel, stmt_source(call))
        if (piece->kind == STMT_STORE && piece->call == call->call && span_contains(piece->span, call->span))
            VEC_PUSH(subject->arena, stores, piece);
    return stores;
}

Span chain_target(const Subject *subject, const Stmt *call, const Stmt *store)
{
    const StmtList stores = stores_of_chain(subject, call);
    Span right = call->span;
    for (size_t i = 0; stores.items[i] != store; i++)
        right = stores.items[i]->span;
    const SourceFile *file = store->span.file;
    const size_t sign = source_token_from(file, right.begin) - 1;
    const bool is_plain =
        span_editable(store->span) && right.end == store->span.end && source_token_in(file, sign, "=");
    const Span left = {file, store->span.begin, is_plain ? file->tokens.items[sign - 1].end : right.begin, is_plain};
    return left;
}

static bool reads_changed(const Expr *expr, const Stmt *change)
{
    if (!expr)
        return false;
    if (expr->kind == EXPR_EXTRACT && expr->a->kind == EXPR_VARIABLE)
        return field_is_changed(&(Field){expr->a->variable, expr->value, expr->type}, change);
    return (expr->kind == EXPR_VARIABLE && expr->variable == change->variable) || reads_changed(expr->a, change) ||
           reads_changed(expr->b, change) || reads_changed(expr->c, change);
}

/* True if only the call changes variables, and the left sides read nothing that it changes. */
static bool sides_commute(const Subject *subject, const Stmt *call, StmtList stores)
{
    const Stmt *statement = stmt_source(call);
    STMT_WALK (change, subject->kernel, statement) {
        if (change->kind == STMT_STORE && !VEC_HAS(stores, change))
            return false;
        if (!change->variable || is_declared_within(statement, change->variable))
            continue;
        STMT_WALK (left, subject->kernel, statement) {
            const bool depends = left == change || reads_changed(left->address, change) ||
                                 reads_changed(left->value, change) || reads_changed(left->condition, change);
            if (depends && !stmt_contains(call, left))
                return false;
        }
    }
    return is_self_contained(subject->facts, statement);
}

static bool is_plain_chain(const Subject *subject, const Stmt *call, const Copy *copy)
{
    const StmtList stores = stores_of_chain(subject, call);
    const Stmt *statement = stmt_source(call);
    VEC_FOR (store, stores)
        if (store->access.type != copy->store->access.type || !chain_target(subject, call, store).exact)
            return false;
    return VEC_HAS(stores, copy->store) && statement->kind == STMT_SIMPLE && span_editable(statement->span) &&
           statement->span.begin == VEC_LAST(stores)->span.begin &&
           only_holds(statement->span.file, call->span.end, statement->span.end, ";") &&
           sides_commute(subject, call, stores);
}

void match_accessors(const Subject *subject, Copy *copy)
{
    const Stmt *load = copy->value->load, *call = piece_in(copy->store->call, load);
    if (copy->is_bytewise || !call || call == load || load->access.type != copy->store->access.type ||
        load->access.pointer_span.file || !call->span.exact || !is_plain_chain(subject, call, copy))
        return;
    StmtList accessors = {0};
    ConstantSet constants = 0;
    for (; call != load; call = piece_in(call, load)) {
        if (!call->callee.function->can_be_copied || !only_returns(subject, call, piece_in(call, load)) ||
            !returns_plainly(subject, call, load))
            return;
        constants |= converting_constants(subject->kernel, call, load);
        VEC_PUSH(subject->arena, accessors, call);
    }
    copy->accessors = accessors;
    copy->accessor_constants = constants;
}
