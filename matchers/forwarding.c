#include "matchers/forwarding.h"

#include "analysis/values/effects.h"
#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "matchers/conversions.h"
#include "matchers/read_back.h"

static bool holds_load(const Term *term, const Copy *copy)
{
    if (!term || term->kind == TERM_CARRIED)
        return false;
    if (term->kind == TERM_LOAD)
        return VEC_HAS(copy->loads, term->stmt);
    return holds_load(term->a, copy) || holds_load(term->b, copy) || holds_load(term->c, copy);
}

/* The variables that the loaded value passes through. Those of a call that the store's statement makes go with it. */
static void collect_holders(Arena *arena, const Term *term, const Copy *copy, Variables *holders)
{
    if (!holds_load(term, copy) || term->kind == TERM_LOAD)
        return;
    if (term->kind == TERM_NAMED)
        VEC_ADD_ONCE(arena, *holders, (Variable *)term->variable);
    collect_holders(arena, term->a, copy, holders);
    collect_holders(arena, term->b, copy, holders);
    collect_holders(arena, term->c, copy, holders);
}

static bool is_printed(const Copy *copy)
{
    return copy && !copy->refusal && (copy->form == COPY_INDIRECT || copy->form == COPY_IN_MACRO);
}

static Variables holders_of(const Subject *subject, const Copy *copy)
{
    Variables holders = {0};
    VEC_FOR (staging, copy->staging_variables)
        VEC_PUSH(subject->arena, holders, staging);
    for (const Term *name = copy->values.items[0]; copy->staging_variables.count && name->kind == TERM_NAMED;
         name = name->a)
        VEC_ADD_ONCE(subject->arena, holders, (Variable *)name->variable);
    VEC_FOR (value, copy->values)
        collect_holders(subject->arena, value, copy, &holders);
    return holders;
}

static bool has_parameter_of(Variables variables, const Stmt *call)
{
    VEC_FOR (variable, variables)
        if (call && variable->call == call && !variable->declaration)
            return true;
    return false;
}

/* The statement whose text is replaced: for a macro its whole use, and for a setter that is passed the value, its
 * call. */
static const Stmt *replaced_statement(const Subject *subject, const Copy *copy)
{
    const Variables holders = holders_of(subject, copy);
    const Stmt *stmt = stmt_source(copy->store);
    while (has_parameter_of(holders, stmt->call))
        stmt = stmt_source(stmt->call);
    while (stmt->parent && !stmt->span.exact && stmt->parent->call == stmt->call)
        stmt = stmt_source(stmt->parent);
    return stmt;
}

static bool replaces(const Copy *copy, const Stmt *stmt)
{
    return is_printed(copy) && copy->statement == stmt;
}

static bool fills_array(const Subject *subject, const Stmt *stmt, Variables arrays)
{
    const Accesses accesses = facts_of(subject->facts, stmt)->accesses;
    return stmt->kind == STMT_STORE && accesses.count && accesses.items[0]->spaces == SPACE_LOCAL &&
           accesses.items[0]->roots.count == 1 && VEC_HAS(arrays, accesses.items[0]->roots.items[0]);
}

/* True if the statement does nothing but assign `holders` and its own variables, and store printed copies. */
static bool only_carries(const Subject *subject, Copies copies, const Stmt *stmt, Variables holders, bool may_store)
{
    STMT_WALK (piece, subject->kernel, stmt) {
        if (fills_array(subject, piece, holders))
            continue;
        const Variable *assigned = piece->variable;
        const bool is_private = assigned && is_declared_within(stmt, assigned) && assigned->declaration != stmt;
        if ((assigned && !is_private && !VEC_HAS(holders, assigned)) || piece->kind == STMT_TRAP ||
            piece->declares_other ||
            (piece->kind == STMT_STORE && !(may_store && replaces(copy_at(copies, piece), stmt))))
            return false;
    }
    return is_self_contained(subject->facts, stmt);
}

static bool assigns_any(const Subject *subject, const Stmt *stmt, Variables variables)
{
    STMT_WALK (piece, subject->kernel, stmt)
        if (VEC_HAS(variables, piece->variable) || fills_array(subject, piece, variables))
            return true;
    VEC_FOR (variable, variables)
        if (variable->declaration == stmt)
            return true;
    return false;
}

/* An array that is declared beside a holder has no assignment to show for it. */
static bool declares_more(const Subject *subject, const Stmt *stmt, Variables holders)
{
    VEC_FOR (variable, subject->kernel->variables)
        if (variable->declaration == stmt && !VEC_HAS(holders, variable))
            return true;
    return false;
}

static bool expr_names(const Expr *expr, Variables variables)
{
    return expr && (VEC_HAS(variables, expr->variable) || expr_names(expr->a, variables) ||
                    expr_names(expr->b, variables) || expr_names(expr->c, variables));
}

/* True if the statement gives no holder a value and reads none, so that it can stay as it is. */
static bool only_declares(const Subject *subject, const Stmt *stmt, Variables holders)
{
    VEC_FOR (holder, holders)
        if (VEC_HAS(stmt->mentions, holder) && holder->declaration != stmt)
            return false;
    STMT_WALK (piece, subject->kernel, stmt) {
        const bool is_unset = piece->kind == STMT_ASSIGN && piece->value->kind == EXPR_UNDEFINED;
        if ((VEC_HAS(holders, piece->variable) && !is_unset) || piece->opaque || expr_names(piece->value, holders) ||
            expr_names(piece->address, holders) || expr_names(piece->condition, holders))
            return false;
    }
    return !stmt->declares_other;
}

static bool mentions_any(const Stmt *stmt, Variables variables)
{
    VEC_FOR (variable, variables)
        if (VEC_HAS(stmt->mentions, variable) || variable->declaration == stmt)
            return true;
    return false;
}

/* True if the term, printed at `stmt`, may name one of the variables. */
static bool may_name(const Facts *facts, const Term *term, const Stmt *stmt, Variables variables)
{
    if (!term || term->kind == TERM_CARRIED)
        return false;
    if (term->kind == TERM_NAMED && value_is_held(facts, term, stmt))
        return VEC_HAS(variables, term->variable);
    return may_name(facts, term->a, stmt, variables) || may_name(facts, term->b, stmt, variables) ||
           may_name(facts, term->c, stmt, variables);
}

static bool choice_may_name(const Facts *facts, const Choice *choice, const Stmt *stmt, Variables variables)
{
    return choice &&
           (may_name(facts, choice->term, stmt, variables) || choice_may_name(facts, choice->chosen, stmt, variables) ||
            choice_may_name(facts, choice->other, stmt, variables));
}

static bool is_printed_store(const Subject *subject, Copies copies, const Stmt *stmt, Variables holders)
{
    bool stores = false;
    STMT_WALK (piece, subject->kernel, stmt) {
        if (piece->kind != STMT_STORE)
            continue;
        const Copy *copy = copy_at(copies, piece);
        if (!replaces(copy, stmt) || copy->keeps_load || expr_names(piece->address, holders) ||
            may_name(subject->facts, facts_of(subject->facts, piece)->address, stmt, holders) ||
            choice_may_name(subject->facts, copy->value, stmt, holders))
            return false;
        stores = true;
    }
    return stores;
}

/* Sorts the statements under `stmt` that name a holder. Returns the first that is neither a forwarding statement nor
 * the copy. */
static const Stmt *find_other_use(const Subject *subject, Copies copies, Copy *copy, const Stmt *stmt,
                                  Variables holders)
{
    if (!stmt || stmt->call != copy->statement->call)
        return NULL;
    const bool is_named = mentions_any(stmt, holders);
    if (stmt->is_source && is_named) {
        if (is_printed_store(subject, copies, stmt, holders))
            return NULL;
        if (stmt->kind != STMT_BLOCK && span_editable(stmt->span) && assigns_any(subject, stmt, holders) &&
            only_carries(subject, copies, stmt, holders, false) && !declares_more(subject, stmt, holders)) {
            VEC_PUSH(subject->arena, copy->forwarders, stmt);
            return NULL;
        }
        if (stmt->kind == STMT_SIMPLE && only_declares(subject, stmt, holders))
            return NULL;
    }
    if ((stmt->kind == STMT_SIMPLE && is_named) || expr_names(stmt->condition, holders))
        return stmt;
    const Stmt *header[] = {stmt->init, stmt->head, stmt->step}, *bodies[] = {stmt->body, stmt->otherwise};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        if (header[i] && mentions_any(header[i], holders))
            return stmt;
    const Stmt *use = stmt->opaque && mentions_any(stmt_source(stmt), holders) ? stmt : NULL;
    for (size_t i = 0; i < COUNT_OF(bodies) && !use; i++)
        use = find_other_use(subject, copies, copy, bodies[i], holders);
    VEC_FOR (child, stmt->children)
        use = use ? use : find_other_use(subject, copies, copy, child, holders);
    return use;
}

/* In another build a temporary could have a type of its own, and round the value. */
static bool may_convert(const Kernel *kernel, const Copy *copy, const Variable *holder)
{
    const ConstantSet own = type_constants(kernel, holder->constants);
    const Expr *address = copy->store->address;
    const bool is_recast = address->kind == EXPR_CAST && !address->is_implicit;
    const ConstantSet stored = type_constants(kernel, is_recast ? address->constants : copy->tile->constants);
    /* A helper's type parameter is taken to follow its arguments. */
    return holder->type->kind != TYPE_RECORD && own != stored && !(own && holder->call != copy->tile->call);
}

/* True if a type on the value's way, which depends on `constants`, can differ from both of its ends in another build.
 */
static bool may_part_from_ends(const Kernel *kernel, const Copy *copy, ConstantSet constants)
{
    const ConstantSet stored = deciding_types(kernel, copy->tile->constants | copy->store->address->constants);
    const ConstantSet loaded = deciding_types(kernel, copy->loads.items[0]->variable->constants);
    const ConstantSet own = deciding_types(kernel, constants);
    return own ? own & ~(stored | loaded)
               : !constants && stored && loaded && copy->store->access.type->kind != TYPE_RECORD;
}

/* The innermost call, from `call` outwards, that returns the value in such a type. */
static const Stmt *converting_call(const Kernel *kernel, const Copy *copy, const Stmt *call)
{
    for (; call && !stmt_contains(call, copy->store); call = call->call)
        STMT_WALK (stmt, kernel, call->body)
            if (stmt->gives_result && stmt->call == call &&
                may_part_from_ends(kernel, copy, call->callee.result_constants))
                return call;
    return NULL;
}

/* The name of a variable, function or other tile that could round the value in another build; NULL if none can. */
static const char *converter_of(const Subject *subject, Copies copies, const Copy *copy, Variables holders)
{
    const Kernel *kernel = subject->kernel;
    const Stmt *call = NULL;
    VEC_FOR (load, copy->loads)
        call = call ? call : converting_call(kernel, copy, load->call);
    VEC_FOR (holder, holders) {
        const bool has_own_type = type_constants(kernel, holder->constants) &&
                                  (holder->type != copy->store->access.type || holder->type->kind != TYPE_RECORD);
        if (may_convert(kernel, copy, holder) || (has_own_type && may_part_from_ends(kernel, copy, holder->constants)))
            return name_of(holder);
        call = call ? call : converting_call(kernel, copy, holder->call);
    }
    /* A value that is put in a field and taken out again keeps no trace of the record. */
    for (unsigned id = copy->loads.items[0]->id; id < copy->store->id; id++) {
        const Stmt *stmt = kernel->statements.items[id];
        if (stmt->kind == STMT_ASSIGN && stmt->variable->type->kind == TYPE_RECORD &&
            stmt->variable->type != copy->store->access.type && type_constants(kernel, stmt->variable->constants) &&
            holds_load(facts_of(subject->facts, stmt)->result, copy) &&
            may_part_from_ends(kernel, copy, stmt->variable->constants))
            return name_of(stmt->variable);
    }
    VEC_FOR (other, copies)
        if (other->store->id < copy->store->id && span_contains(copy->store->span, other->store->span) &&
            VEC_HAS(other->loads, copy->loads.items[0]) &&
            may_part_from_ends(kernel, copy, type_constants(kernel, other->tile->constants)))
            return name_of(other->tile);
    return call ? call->callee.function->name : NULL;
}

/* True if the cast is to the stored type in every build, so that the store would convert alike without it. */
static bool casts_to_stored_type(const Kernel *kernel, const Copy *copy, const Term *cast)
{
    const ConstantSet stored = type_constants(kernel, copy->tile->constants);
    for (size_t i = 0; i < kernel->constants.count && cast->text; i++)
        if (stored == (ConstantSet)1 << i)
            return string_equal(cast->text, kernel->constants.items[i].name);
    return !stored && cast->text && string_equal(cast->text, copy->store->access.type->spelling);
}

static ConstantSet converting_casts(const Kernel *kernel, const Copy *copy, const Term *term)
{
    if (!holds_load(term, copy) || term->kind == TERM_LOAD)
        return 0;
    const bool is_foreign = term->kind == TERM_CAST && !term->is_implicit && !casts_to_stored_type(kernel, copy, term);
    return (is_foreign ? type_constants(kernel, term->constants | copy->tile->constants) : 0) |
           converting_casts(kernel, copy, term->a) | converting_casts(kernel, copy, term->b) |
           converting_casts(kernel, copy, term->c);
}

ConstantSet types_of_casts(const Kernel *kernel, const Copy *copy)
{
    ConstantSet types = 0;
    VEC_FOR (value, copy->values)
        types |= converting_casts(kernel, copy, value);
    return types;
}

static bool has_varying_call(const Kernel *kernel, const Stmt *stmt)
{
    STMT_WALK (piece, kernel, stmt) {
        /* The kernel's own lambdas are the same text in every instantiation. */
        if (piece->kind != STMT_CALL || span_contains(kernel->function->span, piece->callee.function->span))
            continue;
        if (kernel->has_class_argument || call_may_vary(kernel, piece))
            return true;
    }
    return false;
}

/* The source statement that holds `stmt` in the function of `call`, or else in the kernel. */
static const Stmt *statement_in(const Stmt *call, const Stmt *stmt)
{
    while (stmt->call && stmt->call != call)
        stmt = stmt->call;
    return stmt_source(stmt);
}

bool printing_may_lose_work(const Subject *subject, const Copy *copy)
{
    const TypeNeeds needs = copy_type_needs(subject, copy);
    /* Behind a closed gate, only a plain or a guarded copy_async converts as the source did. */
    const bool keeps_conversions =
        copy->form == COPY_AS_WRITTEN && (copy->value->kind == CHOICE_LOAD || copy->can_speculate);
    if (!keeps_conversions && (needs.same || needs.floating))
        return true;
    if (!is_printed(copy))
        return false;
    const Stmt *load = copy->loads.items[0];
    if (copy->keeps_load && has_varying_call(subject->kernel, statement_in(copy->statement->call, load)))
        return true;
    VEC_FOR (forwarder, copy->forwarders)
        if (has_varying_call(subject->kernel, forwarder))
            return true;
    return types_of_casts(subject->kernel, copy) || has_varying_call(subject->kernel, copy->statement);
}

/* In `float a = 0, b = 0;` the declaration can only go with both copies, so each takes the other's variable for its
 * own. */
static void add_declared_beside(const Subject *subject, Copies copies, const Copy *copy, Variables *holders)
{
    for (size_t i = 0; i < holders->count; i++) {
        const Stmt *declaration = holders->items[i]->declaration;
        VEC_FOR (other, copies) {
            if (other == copy || !is_printed(other) || other->keeps_load)
                continue;
            const Variables theirs = holders_of(subject, other);
            VEC_FOR (variable, theirs)
                if (variable->declaration == declaration && variable->storage == STORAGE_REGISTER &&
                    !other->staging_variables.count)
                    VEC_ADD_ONCE(subject->arena, *holders, variable);
        }
    }
}

/* The `own` of `tile[t] = own = g[i]`. */
static const Variable *chained_variable(const Subject *subject, const Copy *copy)
{
    STMT_WALK (piece, subject->kernel, copy->statement)
        if (piece->variable && !is_declared_within(copy->statement, piece->variable))
            return piece->variable;
    return NULL;
}

static const Reason *match_one(const Subject *subject, Copies copies, Copy *copy)
{
    Arena *arena = subject->arena;
    const Stmt *statement = copy->statement;
    const Variables passed = holders_of(subject, copy);
    Variables holders = {0};
    const char *converter = copy->is_bytewise ? NULL : converter_of(subject, copies, copy, passed);
    if (converter)
        return refusal(arena, REASON_NOT_A_COPY, NULL, NULL,
                       "left alone: '%s' would convert the value if the type of '%s' changed", converter,
                       name_of(copy->tile));
    VEC_FOR (variable, passed) {
        if (is_declared_within(statement, variable) || (variable->call && !stmt_contains(variable->call, statement)))
            continue;
        if (!variable->declaration || variable->declaration->call != statement->call)
            return refusal(arena, REASON_VALUE_REUSED, NULL, NULL, "left alone: the value arrives by value in '%s'",
                           variable->name);
        VEC_PUSH(arena, holders, variable);
    }
    if (!span_editable(statement->span))
        return refusal(arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: the statement has no text of its own");
    if (statement->kind != STMT_SIMPLE && (copy->form == COPY_INDIRECT || copy->is_bytewise))
        return refusal(arena, REASON_SIDE_EFFECT, NULL, NULL, "left alone: the store is part of a larger statement");
    const Variable *chained = chained_variable(subject, copy);
    if (chained && !may_convert(subject->kernel, copy, chained) && match_read_back(subject, copy, chained))
        return NULL;
    if (!only_carries(subject, copies, statement, (Variables){0}, true))
        return refusal(arena, REASON_SIDE_EFFECT, NULL, NULL, "left alone: the statement does more than copy");
    const Stmt *body = statement->call ? statement->call->body : subject->kernel->body;
    const Stmt *use = holders.count ? find_other_use(subject, copies, copy, body, holders) : NULL;
    if (use && !copy->staging_variables.count && holders.count == 1 && !stmt_contains(statement, use) &&
        match_read_back(subject, copy, holders.items[0]))
        return NULL;
    if (use && !copy->staging_variables.count) {
        const size_t own = holders.count;
        add_declared_beside(subject, copies, copy, &holders);
        copy->forwarders.count = 0;
        use = holders.count == own || find_other_use(subject, copies, copy, body, holders) ? use : NULL;
        copy->shares_declaration = !use;
    }
    if (use && copy->staging_variables.count)
        return refusal(arena, REASON_VALUE_REUSED, use, "here", "left alone: '%s' has another use",
                       holders.items[0]->name);
    copy->keeps_load |= use != NULL;
    if (use && !copy->drawback && !(copy->is_bytewise && use == statement))
        copy->drawback = refusal(arena, REASON_VALUE_REUSED, use, "here", "left alone: '%s' has another use",
                                 holders.items[0]->name);
    if (copy->keeps_load)
        copy->forwarders.count = 0;
    return NULL;
}

bool copies_are_tied(const Copy *a, const Copy *b)
{
    if (a->form == COPY_AS_WRITTEN || b->form == COPY_AS_WRITTEN)
        return false;
    VEC_FOR (forwarder, a->forwarders)
        if (VEC_HAS(b->forwarders, forwarder))
            return true;
    return a->statement == b->statement;
}

void copy_go_by_reference(Copy *copy)
{
    copy->form = COPY_BY_REFERENCE;
    copy->statement = stmt_source(copy->store);
    copy->forwarders.count = 0;
    copy->constants = copy->accessor_constants;
    copy->refusal = NULL;
}

void match_forwarders(const Subject *subject, Copies copies)
{
    VEC_FOR (copy, copies) {
        if (!is_printed(copy))
            continue;
        copy->statement = replaced_statement(subject, copy);
        if (copy->statement->call != copy->store->call)
            copy->form = COPY_IN_MACRO;
    }
    for (bool changed = true; changed;) {
        changed = false;
        VEC_FOR (copy, copies) {
            if (!is_printed(copy))
                continue;
            copy->forwarders.count = 0;
            copy->read_back = (ReadBack){0};
            const bool kept_load = copy->keeps_load;
            copy->refusal = match_one(subject, copies, copy);
            changed |= copy->refusal || copy->keeps_load != kept_load;
            if (copy->refusal && copy->accessors.count)
                copy_go_by_reference(copy);
        }
    }
}
