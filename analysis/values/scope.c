#include "analysis/values/scope.h"

#include "core/support/source_tokens.h"
#include "core/support/text.h"

#include <string.h>

/* The statement that a declaration's names last to the end of. */
static const Stmt *scope_of(const Stmt *declaration)
{
    return declaration->parent->kind == STMT_LOOP ? declaration->parent : stmt_source(declaration->parent);
}

static bool is_at_namespace_scope(const Variable *variable)
{
    return !variable->declaration && !variable->call && !variable->is_kernel_parameter;
}

static bool declares_for(const Stmt *declaration, const Stmt *at)
{
    return declaration->call == at->call && declaration->last_id < at->id && stmt_contains(scope_of(declaration), at);
}

static bool is_in_scope(const Variable *variable, const Stmt *at)
{
    if (is_at_namespace_scope(variable))
        return true;
    if (!variable->declaration)
        return variable->call == at->call;
    return declares_for(variable->declaration, at);
}

static unsigned nesting_order(const Variable *variable)
{
    return variable->declaration ? variable->declaration->id + 2 : !is_at_namespace_scope(variable);
}

static bool names_no_variable(const Facts *facts, const char *name, const Stmt *at)
{
    VEC_FOR (stmt, facts->kernel->statements)
        if (strings_contain(stmt->other_names, name) && declares_for(stmt, at))
            return true;
    return false;
}

/* How often the function of `at` declares a name, and how many of those declarations are in scope there. */
typedef struct {
    unsigned all, in_scope;
} Declarations;

static Declarations declarations_of(const Facts *facts, const char *name, const Stmt *at)
{
    /* A lambda also sees names of the function around it, and the IR does not say which. */
    const bool in_lambda = stmt_function(facts->kernel, at)->is_lambda;
    Declarations found = {0};
    VEC_FOR (variable, facts->kernel->variables) {
        if (!variable->name || !string_equal(variable->name, name) || is_at_namespace_scope(variable))
            continue;
        found.all += variable->call == at->call || in_lambda;
        found.in_scope += variable->call == at->call ? is_in_scope(variable, at) : in_lambda;
    }
    VEC_FOR (stmt, facts->kernel->statements) {
        if (!strings_contain(stmt->other_names, name))
            continue;
        found.all += stmt->call == at->call || in_lambda;
        found.in_scope += stmt->call == at->call ? declares_for(stmt, at) : in_lambda;
    }
    return found;
}

bool name_is_hidden(const Facts *facts, const char *name, const Stmt *at)
{
    return declarations_of(facts, name, at).in_scope > 0;
}

bool name_has_one_meaning(const Facts *facts, const char *name, const Stmt *at)
{
    const Declarations own = declarations_of(facts, name, at), directives = declarations_of(facts, "", at);
    return own.all ? own.all == 1 && own.in_scope == 1 : directives.all == directives.in_scope;
}

bool variable_is_visible(const Facts *facts, const Variable *variable, const Stmt *at)
{
    if (!variable->name || strchr(variable->name, ' ') || !is_in_scope(variable, at) ||
        names_no_variable(facts, variable->name, at) ||
        (is_at_namespace_scope(variable) && name_is_hidden(facts, variable->name, at)))
        return false;
    VEC_FOR (other, facts->kernel->variables)
        if (other != variable && other->name && string_equal(other->name, variable->name) && is_in_scope(other, at) &&
            nesting_order(other) >= nesting_order(variable))
            return false;
    return true;
}

bool can_declare_before(const Facts *facts, const Stmt *declaration, const Stmt *loop)
{
    VEC_FOR (variable, facts->kernel->variables) {
        if (variable->declaration != declaration) {
            if (VEC_HAS(declaration->mentions, variable) && stmt_contains(loop, variable->declaration))
                return false;
            continue;
        }
        VEC_FOR (earlier, loop->body->children)
            VEC_FOR (name, earlier->other_names)
                if (earlier->id < declaration->id && (!*name || strings_contain(variable->declaration_words, name)))
                    return false;
        VEC_FOR (other, facts->kernel->variables)
            if (other != variable && other->name && string_equal(other->name, variable->name) &&
                is_in_scope(other, loop))
                return false;
    }
    return true;
}

static bool assigns(const Stmt *stmt, const Variable *variable)
{
    return stmt->variable == variable || (stmt->opaque && VEC_HAS(stmt->opaque->clobbers, variable));
}

/* The ids of all that can run between two statements: those between them, and any loop around only one. */
static void range_between(const Stmt *a, const Stmt *b, unsigned *first, unsigned *last)
{
    *first = a->id < b->id ? a->id : b->id;
    *last = a->id < b->id ? b->id : a->id;
    for (int side = 0; side < 2; side++) {
        const Stmt *mine = side ? a : b, *other = side ? b : a;
        for (const Stmt *loop = stmt_loop(mine); loop; loop = stmt_loop(loop)) {
            if (loop != other && stmt_contains(loop, other) && !stmt_contains(loop->init, other))
                break;
            *first = loop->id < *first ? loop->id : *first;
            *last = loop->last_id + 1 > *last ? loop->last_id + 1 : *last;
        }
    }
}

bool value_is_held(const Facts *facts, const Term *named, const Stmt *at)
{
    if (!variable_is_visible(facts, named->variable, at))
        return false;
    unsigned first, last;
    range_between(named->stmt, at, &first, &last);
    /* A condition is read after its head, and a loop's in every iteration. */
    if (named->stmt->kind == STMT_LOOP && named->stmt->last_id >= last)
        last = named->stmt->last_id + 1;
    else if (named->stmt->head && named->stmt->head->last_id >= last)
        last = named->stmt->head->last_id + 1;
    for (unsigned id = first; id < last; id++)
        if (assigns(facts->kernel->statements.items[id], named->variable))
            return false;
    return true;
}

const Stmt *iteration_start(const Stmt *loop)
{
    return loop->head ? loop->head : loop->body;
}

bool constant_is_visible(const Unit *unit, const Constant *constant, const Function *function)
{
    if (constant->local_declaration.file || constant->is_build_condition)
        return false;
    if (constant->scope)
        return span_contains(constant->scope->span, function->span);
    if (source_file_same(constant->declared.file, function->span.file))
        return constant->declared.begin < function->span.begin;
    /* What the main file defines after including a header is not visible in that header. */
    if (!source_file_same(constant->declared.file, unit->main_file))
        return true;
    const char *name = strrchr(function->span.file->path, '/');
    const SourceFile *file = unit->main_file;
    name = name ? name + 1 : function->span.file->path;
    for (size_t i = 0; i < file->tokens.count && file->tokens.items[i].begin < constant->declared.begin; i++) {
        if (!source_directive_in(file, i, "include"))
            continue;
        const unsigned begin = file->tokens.items[i].end, end = file->tokens.items[source_directive_last(file, i)].end;
        if (memmem(file->bytes + begin, end - begin, name, strlen(name)))
            return false;
    }
    return true;
}

static bool only_sets_locals(const Kernel *kernel, const Stmt *declaration)
{
    STMT_WALK (piece, kernel, declaration)
        if (piece->kind == STMT_ASSIGN ? piece->variable->is_kernel_parameter : piece->kind != STMT_SIMPLE)
            return false;
    VEC_FOR (variable, kernel->variables)
        if (variable_is_shared(variable) &&
            (variable->declaration == declaration || VEC_HAS(declaration->mentions, variable)))
            return false;
    return true;
}

const Stmt *last_leading_constant(const Kernel *kernel)
{
    const Span body = kernel->body->span;
    const Stmt *last = NULL;
    if (!local_constants(kernel))
        return NULL;
    VEC_FOR (stmt, kernel->body->children) {
        /* What follows a directive may be in one arm of an #if. */
        if (stmt == VEC_LAST(kernel->body->children) || !span_editable(stmt->span) ||
            !span_contains(body, stmt->span) ||
            span_has_token((Span){body.file, body.begin, stmt->span.end, true}, "#") || !only_sets_locals(kernel, stmt))
            break;
        VEC_FOR (constant, kernel->constants)
            last = constant.local_declaration.file && span_contains(stmt->span, constant.declared) ? stmt : last;
    }
    return last;
}

ConstantSet late_constants(const Kernel *kernel)
{
    const Stmt *last = last_leading_constant(kernel);
    ConstantSet late = local_constants(kernel);
    for (size_t i = 0; last && i < kernel->constants.count; i++) {
        const Span declared = kernel->constants.items[i].declared;
        if (span_contains(kernel->body->span, declared) && declared.end <= last->span.end)
            late &= ~((ConstantSet)1 << i);
    }
    return late;
}

static bool may_change(const Facts *facts, const Aliasing *aliasing, const Stmt *stmt, const Access *source)
{
    VEC_FOR (access, facts_of(facts, stmt)->accesses)
        if (access_may_signal(access) || (access->writes && may_alias_in_global(aliasing, access, source)))
            return true;
    return facts_rule_out(facts, stmt);
}

/* True if all threads meet at a block barrier after `at`, before any of them can write what `load` reads. */
static bool meets_before_writing(const Facts *facts, const Aliasing *aliasing, const Stmt *load, const Stmt *at)
{
    const Access *source = facts_of(facts, load)->accesses.items[0];
    const Stmt *common = stmt_loop(at);
    while (common && !stmt_contains(common, load))
        common = stmt_loop(common);
    const unsigned last = (common ? common : facts->kernel->body)->last_id;
    for (unsigned id = at->id + 1; id <= last; id++) {
        const Stmt *stmt = facts->kernel->statements.items[id];
        const bool jumps = stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE || stmt->kind == STMT_RETURN;
        if (jumps || stmt->opaque || may_change(facts, aliasing, stmt, source))
            return false;
        if (stmt->kind == STMT_BARRIER && stmt->sync.scope == BARRIER_BLOCK)
            return facts_all_reach(facts, stmt) && stmt_source(stmt)->parent->kind == STMT_BLOCK &&
                   stmt_contains(stmt_source(stmt)->parent, at);
    }
    return false;
}

const Stmt *load_obstacle(const Facts *facts, const Aliasing *aliasing, const Stmt *load, const Stmt *at)
{
    const Access *source = facts_of(facts, load)->accesses.items[0];
    unsigned first, last;
    range_between(load, at, &first, &last);
    for (unsigned id = first; id < last; id++) {
        const Stmt *stmt = facts->kernel->statements.items[id];
        /* Another thread may write the source once it is past a barrier. */
        if (stmt->kind == STMT_BARRIER
                ? stmt->sync.scope != BARRIER_BLOCK || !meets_before_writing(facts, aliasing, load, at)
                : may_change(facts, aliasing, stmt, source))
            return stmt;
    }
    return NULL;
}
