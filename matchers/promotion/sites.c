#include "matchers/promotion/sites.h"

#include "analysis/values/effects.h"
#include "core/ir/identifiers.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

#include <string.h>

const char *field_path(Arena *arena, const Term *address, const Term *record)
{
    const Term *member = term_strip(address);
    if (member->kind != TERM_MEMBER || !member->text || !*member->text)
        return NULL;
    if (term_equal(member->a, record))
        return member->text;
    const char *outer = field_path(arena, member->a, record);
    return outer ? string_format(arena, "%s.%s", outer, member->text) : NULL;
}

/* ---- Text that can be dropped ---- */

/* The `p++` of `*p++` or `a[p++]`; no file for any other text. */
static Span find_advance(Span span)
{
    const SourceFile *file = span.file;
    const size_t first = source_token_from(file, span.begin), count = source_token_from(file, span.end) - first;
    const bool is_bare = count == 3 && source_token_in(file, first, "*");
    const bool is_subscript = count == 5 && source_token_in(file, first + 1, "[");
    const size_t sign = first + (is_bare ? 2 : 3);
    return (is_bare || is_subscript) && source_token_in(file, sign, "++ --") ? span_of_tokens(file, sign - 1, sign)
                                                                             : (Span){0};
}

static const Stmt *outermost_call(const Stmt *stmt)
{
    while (stmt->call)
        stmt = stmt->call;
    return stmt;
}

/* True if the site's text does nothing but work out a value, with at most that one load. */
static bool can_drop(const Subject *subject, const ReadSite *site, const Stmt *own)
{
    if (!span_editable(site->span) || is_turned_off(own) ||
        span_has_token(site->span, site->advance.file ? "= #" : "++ -- = #"))
        return false;
    STMT_WALK (piece, subject->kernel, site->at) {
        const Stmt *written = outermost_call(piece);
        if (piece == own || !span_contains(site->span, written->span) || span_contains(site->advance, piece->span))
            continue;
        const bool is_structure = piece->kind <= STMT_IF || piece->kind == STMT_CALL || piece->kind == STMT_RETURN;
        const bool sets_own = piece->kind == STMT_ASSIGN && (!piece->variable->name || piece->variable->call);
        if (!is_structure && !sets_own && !facts_of(subject->facts, piece)->loads_fixed)
            return false;
    }
    return true;
}

/* ---- Loads ---- */

/* True if the load's span is the expression that it reads, and no mere part of a statement such as an asm. */
static bool spans_its_object(const Subject *subject, const Stmt *load)
{
    const SourceFile *file = load->span.file;
    const size_t first = source_token_from(file, load->span.begin), last = source_token_from(file, load->span.end) - 1;
    if (load->access.pointer_span.file)
        return source_token_in(file, first, "__ldg");
    if (source_token_in(file, first, "*") || source_token_in(file, last, "]") ||
        source_token_in(file, last - 1, ". ->") || token_is_macro(subject->arena, subject->unit, file, first))
        return true;
    STMT_WALK (piece, subject->kernel, stmt_source(load))
        if (piece->kind == STMT_CALL && span_same(piece->span, load->span))
            return true;
    return load->address->kind == EXPR_VARIABLE && load->address->variable->is_reference && first == last;
}

/* True if the call's value is always what the load gave. */
static bool returns_load(const Subject *subject, const Stmt *call, const Stmt *load)
{
    const Stmt *last = subject->kernel->statements.items[call->last_id];
    STMT_WALK (piece, subject->kernel, call)
        if (piece->kind == STMT_RETURN)
            return false;
    return last->kind == STMT_ASSIGN && !last->variable->name && last->call == call &&
           stmt_source(last)->gives_result && stmt_source(last)->parent == call->body &&
           facts_of(subject->facts, last)->value &&
           term_strip(facts_of(subject->facts, last)->value) == facts_of(subject->facts, load)->result;
}

/* True if the helper converts what it has loaded in no build. Its own template parameters follow its arguments. */
static bool returns_element_type(const Subject *subject, const SharedRead *read, const Stmt *call)
{
    const Kernel *kernel = subject->kernel;
    ConstantSet result = call->callee.result_constants;
    const Term *value = facts_of(subject->facts, kernel->statements.items[call->last_id])->value;
    for (; value->kind == TERM_NAMED; value = value->a)
        result |= value->variable->name ? value->variable->constants : 0;
    const ConstantSet own = free_type_constants(kernel, result);
    const ConstantSet element =
        free_type_constants(kernel, read->parameter ? read->parameter->constants : read->address->constants);
    return own == element || (own != type_constants(kernel, result) && !(own & ~element));
}

/* True if a reference or `this` may be bound to the value that the site's call returns, and change it. A reference to a
 * temporary is lowered to a plain variable. */
static bool may_change_result(const Subject *subject, const ReadSite *site, const Stmt *load)
{
    bool changes = load->access.type->kind == TYPE_RECORD;
    STMT_WALK (binding, subject->kernel, site->at) {
        const Term *value = facts_of(subject->facts, binding)->value;
        if (binding->kind != STMT_ASSIGN || !binding->variable->name || !value ||
            term_strip(value) != facts_of(subject->facts, load)->result)
            continue;
        changes |= binding->variable->storage != STORAGE_REGISTER;
        VEC_FOR (other, subject->kernel->statements)
            changes |= other != binding && other->variable == binding->variable;
    }
    return changes;
}

static bool match_load_site(const Subject *subject, const SharedRead *read, BoxLoad member, ReadSite *site)
{
    const Stmt *load = member.load, *written = outermost_call(load);
    const Term *address = facts_of(subject->facts, load)->address;
    *site = (ReadSite){.span = written->span, .at = stmt_source(written), .lane = member.lane};
    if (!span_editable(site->span) ||
        !(load->call ? returns_load(subject, written, load) && returns_element_type(subject, read, written)
                     : spans_its_object(subject, load)))
        return false;
    if (load->access.type != read->type && !(site->field = field_path(subject->arena, address, member.address)))
        return false;
    site->advance = find_advance(site->span);
    site->is_copy = (load->call || load->access.pointer_span.file) && may_change_result(subject, site, load);
    VEC_PUSH(subject->arena, site->loads, load);
    return can_drop(subject, site, load);
}

/* ---- Pointers and references ---- */

/* True if the pointer is one of the set plus offsets that do not depend on any of them. */
static bool is_offset_from(const Expr *pointer, VariableSet set)
{
    if (pointer->kind == EXPR_VARIABLE)
        return variable_set_has(set, pointer->variable);
    const bool keeps_type = pointer->kind == EXPR_CAST && pointer->type->kind == TYPE_POINTER &&
                            pointer->type->element == pointer->a->type->element;
    return (keeps_type || pointer->kind == EXPR_INDEX || pointer->kind == EXPR_MEMBER || pointer->kind == EXPR_DECAY) &&
           !mentions_any(pointer->b, set) && is_offset_from(pointer->a, set);
}

/* A tile is not const, so a call that gets a part of it might choose another overload. No arithmetic operator has one
 * for that. */
static bool may_pick_another(const Stmt *call)
{
    const Function *function = call ? call->callee.function : NULL;
    const char *sign =
        function && string_starts_with(function->name, "operator") ? function->name + strlen("operator") : "";
    return function && function->has_namesake && !(*sign && strchr("+-*/", *sign));
}

static bool is_used_by_opaque(const Opaque *opaque, VariableSet set)
{
    bool is_used = false;
    VEC_FOR (expr, opaque->reads)
        is_used |= mentions_any(expr, set);
    VEC_FOR (expr, opaque->writes)
        is_used |= mentions_any(expr, set);
    VEC_FOR (expr, opaque->uses)
        is_used |= mentions_any(expr, set);
    return is_used;
}

/* An intrinsic or an asm may load only from global memory. */
static bool takes_any_pointer(const Subject *subject, const Stmt *load)
{
    return !load->access.pointer_span.file && span_editable(load->span) && span_editable(stmt_source(load)->span) &&
           !token_is_macro(subject->arena, subject->unit, load->span.file,
                           source_token_from(load->span.file, stmt_source(load)->span.begin)) &&
           !span_has_token(stmt_source(load)->span, "asm __asm __asm__");
}

/* The loads through the pointer that `binding` sets, and through those made of it. Empty if one of them is used for
 * anything else. */
static StmtList loads_through(const Subject *subject, const Stmt *loop, const Stmt *binding)
{
    VariableSet pointers = variable_set_new(subject->arena, subject->kernel);
    variable_set_add(pointers, binding->variable);
    STMT_WALK (stmt, subject->kernel, loop->body)
        if (stmt->kind == STMT_ASSIGN && is_offset_from(stmt->value, pointers))
            variable_set_add(pointers, stmt->variable);
    StmtList loads = {0};
    STMT_WALK (stmt, subject->kernel, loop->body) {
        const Variable *set = stmt->variable;
        if (set && variable_set_has(pointers, set)) {
            if (set->storage != STORAGE_REGISTER || !is_declared_within(loop->body, set) ||
                may_pick_another(set->call) ||
                (stmt != binding && (stmt->kind != STMT_ASSIGN || !is_offset_from(stmt->value, pointers))))
                return (StmtList){0};
        } else if (stmt->kind == STMT_LOAD && is_offset_from(stmt->address, pointers) &&
                   takes_any_pointer(subject, stmt)) {
            VEC_PUSH(subject->arena, loads, stmt);
        } else if (mentions_any(stmt->address, pointers) || mentions_any(stmt->value, pointers) ||
                   mentions_any(stmt->condition, pointers) ||
                   (stmt->opaque && is_used_by_opaque(stmt->opaque, pointers))) {
            return (StmtList){0};
        }
    }
    return loads;
}

/* The text that gives a reference or a pointer its value, as an argument or in a declaration. */
static bool find_bound_text(const Subject *subject, const Stmt *binding, ReadSite *site)
{
    const Variable *variable = binding->variable;
    *site = (ReadSite){.at = stmt_source(binding), .span = binding->object_span};
    site->is_pointer = !site->span.file && !variable->is_reference;
    if (site->span.file || !variable->name)
        return site->span.file;
    if (variable->call) {
        site->span = binding->span;
        return span_contains(variable->call->span, site->span) && !span_same(variable->call->span, site->span);
    }
    VEC_FOR (other, subject->kernel->variables)
        if (other != variable && other->name && other->declaration == site->at)
            return false;
    if (variable->declaration != site->at || !span_editable(variable->name_span) || !span_editable(site->at->span))
        return false;
    const SourceFile *file = variable->name_span.file;
    const size_t sign = source_token_from(file, variable->name_span.end),
                 end = source_token_from(file, site->at->span.end) - 1;
    if (!source_token_in(file, sign, "=") || !source_token_in(file, end, ";") || end < sign + 2)
        return false;
    site->span = span_of_tokens(file, sign + 1, end - 1);
    return true;
}

static const BoxLoad *member_for(const SharedRead *read, const Stmt *load)
{
    for (size_t i = 0; i < read->loads.count; i++)
        if (read->loads.items[i].load == load)
            return &read->loads.items[i];
    return NULL;
}

/* True if each load lies as far from the pointer in the tile as it does in memory. */
static bool keeps_offsets(const SharedRead *read, const Term *pointer, ReadSite *site)
{
    const Nest *nest = &read->nest;
    const BoxAxis last = read->axes[read->rank ? read->rank - 1 : 0];
    const bool has_rows = last.coordinate == NO_INDEX && last.level > 0 && !last.is_reversed && read->lanes == 1;
    site->is_row = has_rows && !(indices_of(nest, pointer) & by_loop(last.level));
    const Sum along =
        site->is_row
            ? sum_of_atom(nest->algebra, facts_of(nest->subject->facts, nest->loops[last.level].loop)->iteration)
            : (Sum){0};
    VEC_FOR (load, site->loads) {
        const BoxLoad *member = member_for(read, load);
        if (!member)
            return false;
        const Sum offset =
            sum_add(nest->algebra, polynomial_of(nest, member->address), -1, polynomial_of(nest, pointer));
        if (!sum_equal(nest->algebra, offset, site->is_row ? along : sum_constant(nest->algebra, member->lane)))
            return false;
    }
    return pointer->type->element == read->type && !nest->algebra->failed;
}

/* ---- Arguments of macros ---- */

static bool takes(const SourceFile *file, size_t *token, const char *word)
{
    while (source_token_in(file, *token, "( )"))
        ++*token;
    return word && !strchr(word, ' ') && source_token_in(file, (*token)++, word);
}

/* Steps *token over the text of an address, parentheses aside. False unless it is made of names, numbers, fields and
 * arithmetic, and the tokens spell it. */
static bool spells(const Expr *expr, const SourceFile *file, size_t *token)
{
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return takes(file, token, expr->variable->name);
    case EXPR_INTEGER:
        return takes(file, token, expr->text);
    case EXPR_CAST:
        return expr->is_implicit && spells(expr->a, file, token);
    case EXPR_BINARY:
        return spells(expr->a, file, token) && takes(file, token, operator_spelling(expr->op)) &&
               spells(expr->b, file, token);
    case EXPR_INDEX:
        return spells(expr->a, file, token) && takes(file, token, "[") && spells(expr->b, file, token) &&
               takes(file, token, "]");
    case EXPR_MEMBER:
        return spells(expr->a, file, token) && takes(file, token, ".") && takes(file, token, expr->text);
    default:
        return false;
    }
}

/* The text of the load's object, if it starts at this token; else no file. */
static Span object_at(const Stmt *load, const SourceFile *file, size_t first)
{
    size_t end = first;
    const bool is_whole = load->kind == STMT_LOAD && source_token_is_word(file, first) &&
                          !source_token_in(file, first - 1, ". -> ::") && source_token_in(file, first + 1, "[") &&
                          spells(load->address, file, &end);
    return is_whole && !source_token_in(file, end, ". -> [") ? span_of_tokens(file, first, end - 1) : (Span){0};
}

/* True if an operand of the address, at any depth, is the object that starts at this token, as the `x` of `(&x)[1]`
 * does. */
static bool is_derived_from(const Expr *address, const SourceFile *file, size_t first, Span object)
{
    const Expr *const operands[] = {address->a, address->b, address->c};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        size_t end = first;
        if (operands[i] && ((spells(operands[i], file, &end) && file->tokens.items[end - 1].end == object.end) ||
                            is_derived_from(operands[i], file, first, object)))
            return true;
    }
    return false;
}

/* In `SQR(x[j] - x[i])` every piece has the span of the whole macro, which may also expand its argument many times. The
 * text can be replaced if each load that it could stand for is served by the tile, and the macro does no more with the
 * array than load from it. */
static bool match_argument_site(const Subject *subject, const SharedRead *read, BoxLoad member, size_t first,
                                ReadSite *site)
{
    const Stmt *load = member.load;
    const Span use = load->span;
    const Term *address = facts_of(subject->facts, load)->address;
    *site = (ReadSite){.span = object_at(load, use.file, first), .at = stmt_source(load), .lane = member.lane};
    if (!site->span.file || !span_contains(use, site->span) || !span_editable(site->at->span) ||
        span_contains(use, site->at->span) || is_turned_off(load) ||
        (load->access.type != read->type && !(site->field = field_path(subject->arena, address, member.address))))
        return false;
    const Expr *array = load->address;
    while (array->a)
        array = array->a;
    VariableSet arrays = variable_set_new(subject->arena, subject->kernel);
    variable_set_add(arrays, array->variable);
    STMT_WALK (piece, subject->kernel, site->at) {
        if (!span_contains(use, piece->span))
            continue;
        if (piece->kind == STMT_LOAD
                ? piece->access.pointer_span.file || is_derived_from(piece->address, use.file, first, site->span)
                : piece->opaque || piece->address || mentions_any(piece->value, arrays) ||
                      mentions_any(piece->condition, arrays) ||
                      (piece->variable && piece->variable->name && !piece->variable->call))
            return false;
        if (!object_at(piece, use.file, first).file)
            continue;
        if (!member_for(read, piece) || !term_equal(facts_of(subject->facts, piece)->address, address))
            return false;
        VEC_PUSH(subject->arena, site->loads, piece);
    }
    return true;
}

/* ---- All sites ---- */

static bool is_taken(SharedReads reads, const ReadSite *site)
{
    VEC_FOR (read, reads) {
        VEC_FOR (other, read.sites) {
            if (span_contains(other.span, site->span) || span_contains(site->span, other.span))
                return true;
            VEC_FOR (load, site->loads)
                if (VEC_HAS(other.loads, load) && (load->span.exact || load->call))
                    return true;
        }
    }
    return false;
}

void match_sites(const Subject *subject, const Stmt *loop, SharedReads reads)
{
    SharedRead *const end = reads.items + reads.count;
    ReadSite site;
    STMT_WALK (binding, subject->kernel, loop->body) {
        const Term *pointer = facts_of(subject->facts, binding)->value;
        if (!reads.count || binding->kind != STMT_ASSIGN || !pointer || pointer->type->kind != TYPE_POINTER ||
            stmt_source(binding)->call || !find_bound_text(subject, binding, &site) ||
            !can_drop(subject, &site, binding))
            continue;
        site.loads = loads_through(subject, loop, binding);
        for (SharedRead *read = reads.items; read != end && site.loads.count; read++)
            if (keeps_offsets(read, pointer, &site) && !is_taken(reads, &site))
                VEC_PUSH(subject->arena, read->sites, site);
    }
    for (SharedRead *read = reads.items; read != end; read++)
        VEC_FOR (member, read->loads) {
            const Span span = member.load->span;
            if (match_load_site(subject, read, member, &site) && !is_taken(reads, &site))
                VEC_PUSH(subject->arena, read->sites, site);
            if (span.exact || !span.file || !span.file->editable || member.load->call)
                continue;
            SPAN_TOKENS (first, span)
                if (match_argument_site(subject, read, member, first, &site) && !is_taken(reads, &site))
                    VEC_PUSH(subject->arena, read->sites, site);
        }
}
