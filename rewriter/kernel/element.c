#include "rewriter/kernel/element.h"

#include "core/ir/identifiers.h"
#include "core/support/source_tokens.h"
#include "matchers/accessors.h"
#include "rewriter/kernel/address_swizzle.h"

enum { LINE_WIDTH = 100 };

typedef struct {
    Emitter *emitter;
    const Copy *copy;
    const Code *call; /* up to the source */
    const Code *target;
} Assignment;

static const Code *quoted(const Assignment *a, Span span)
{
    return quote(a->emitter->arena, span, a->copy->store->span);
}

/* True if a unary operator before it would apply to all of it. A macro may stand for `i >= n`. */
static bool is_one_operand(const Emitter *e, Span span)
{
    SPAN_TOKENS (i, span) {
        if (source_token_in(span.file, i, "( ["))
            i = source_token_closing(span.file, i);
        else if (token_is_macro(e->arena, e->plan->subject->unit, span.file, i) ||
                 source_token_in(span.file, i, "and or xor bitand bitor not_eq") ||
                 !(source_token_is_word(span.file, i) || source_token_in(span.file, i, ". -> :: ! ~")))
            return false;
    }
    return true;
}

static const Code *fill(const Assignment *a, const Choice *choice)
{
    return choice->operand ? quoted(a, choice->operand->span) : emit_value(a->emitter, choice->term);
}

static const Code *condition(const Assignment *a, const Choice *select, bool is_operand)
{
    Emitter *e = a->emitter;
    const Term *term = select->term;
    const bool is_bare = !is_operand || (select->operand ? is_one_operand(e, select->operand->condition)
                                                         : term->kind != TERM_BINARY && term->kind != TERM_SELECT);
    return CODE(is_bare ? "%c" : "(%c)", select->operand ? quoted(a, select->operand->condition) : emit_value(e, term));
}

static const Code *source(const Assignment *a, const Choice *load, bool as_pointer)
{
    Emitter *e = a->emitter;
    const Printer printer = emitter_printer(e);
    if (!load->operand)
        return (as_pointer ? print_value : print_object)(&printer, load->term);
    const Span pointer = load->load->access.pointer_span, object = {pointer.file, pointer.begin + 1, pointer.end, true};
    if (!pointer.file)
        return as_pointer ? print_address(&printer, load->load->access.type, quoted(a, load->operand->span))
                          : quoted(a, load->operand->span);
    if (as_pointer)
        return quoted(a, pointer);
    return source_token_in(pointer.file, source_token_from(pointer.file, pointer.begin), "&") &&
                   is_one_operand(e, object) && !may_overload_address(printer.kernel, load->load->access.type)
               ? quoted(a, object)
               : CODE("*(%c)", quoted(a, pointer));
}

/* Continues on another line where the call would be long. */
static const Code *call_with(const Assignment *a, const Code *from, const Code *rest)
{
    Emitter *e = a->emitter;
    const Code *gap = CODE(code_width(e->arena, CODE("%c%c%c", a->call, from, rest)) > LINE_WIDTH ? "\n\t" : " ");
    return rest ? CODE("%c %c,%c%c)", a->call, from, gap, rest) : CODE("%c%c%c)", a->call, gap, from);
}

static const Code *as_expression(const Assignment *a, const Choice *choice)
{
    Emitter *e = a->emitter;
    if (choice->kind == CHOICE_LOAD)
        return call_with(a, source(a, choice, false), NULL);
    if (choice->kind == CHOICE_FILL)
        return CODE("(void)(%c = %c)", a->target, fill(a, choice));
    return CODE("%c ? %c\n\t: %c", condition(a, choice, true), as_expression(a, choice->chosen),
                as_expression(a, choice->other));
}

static bool is_simple_choice(const Choice *choice)
{
    return choice->kind == CHOICE_SELECT && choice->chosen->kind != CHOICE_SELECT;
}

static const Code *as_branches(const Assignment *a, const Choice *choice)
{
    Emitter *e = a->emitter;
    if (choice->kind == CHOICE_FILL)
        return CODE("\n\t%c = %c", a->target, fill(a, choice));
    if (!is_simple_choice(choice))
        return CODE("\n\t%i", as_expression(a, choice));
    return CODE(is_simple_choice(choice->other) ? "if (%c)%c;\nelse %c" : "if (%c)%c;\nelse%c",
                condition(a, choice, false), as_branches(a, choice->chosen), as_branches(a, choice->other));
}

/* True if the assignment is a whole statement in braces, so that an if can stand in its place. */
static bool can_branch(const Copy *copy)
{
    const Stmt *statement = stmt_source(copy->store);
    return copy->form != COPY_IN_MACRO && copy->form != COPY_AT_LOAD && is_simple_choice(copy->value) &&
           lines_can_surround(statement) && !lines_need_braces(statement) &&
           statement->span.begin == copy->store->span.begin && statement->span.end == copy->store->span.end + 1;
}

static const Code *with_guard(const Assignment *a, const Choice *select)
{
    Emitter *e = a->emitter;
    const bool fills_first = select->chosen->kind == CHOICE_FILL;
    return call_with(a, source(a, fills_first ? select->other : select->chosen, true),
                     CODE(fills_first ? "!%c, %c" : "%c, %c", condition(a, select, fills_first),
                          fill(a, fills_first ? select->chosen : select->other)));
}

static const Code *as_bytes(const Emitter *e, const Copy *copy, const Term *address)
{
    const int64_t own = copy->store->access.alignment, other = copy->value->load->access.alignment;
    return CODE("@bytes_at<%c, %c>(%c)", emit_size(e, copy->store->access.type->size),
                emit_size(e, own < other ? own : other), emit_value(e, address));
}

static const Code *as_target(const Emitter *e, const Copy *copy, const Code *object)
{
    return copy->store->access.is_volatile ? CODE("@without_volatile(%c)", object) : object;
}

/* The call up to its source. A copy that needs this build's types stands in a branch that has tested the gate. */
static const Code *opening(Emitter *e, const Site *site, const Code *target, bool is_tested)
{
    const char *gate = is_tested ? NULL : emit_condition(e);
    const bool is_counted = site->pipeline && plan_counts_copies(e->plan, site->copy->store);
    const Code *tag = site->has_contiguous_lanes ? CODE("@by_wave(%s), ", is_counted ? e->names->pipe : "") : NULL;
    return gate ? CODE("@copy_async_if(%n, %c%c,", gate, tag, target) : CODE("@copy_async(%c%c,", tag, target);
}

static const Code *print_copy(Emitter *e, const Site *site, bool is_tested)
{
    const Copy *copy = site->copy;
    const NamedCopy *named = site->named;
    const Printer printer = emitter_printer(e);
    Assignment a = {.emitter = e, .copy = copy};
    a.target = copy->is_bytewise ? as_bytes(e, copy, named->target)
                                 : as_target(e, copy,
                                             named->target ? print_object(&printer, named->target)
                                                           : quoted(&a, copy->store->access.target_span));
    a.target = named->target ? swizzle_printed_target(e, copy, a.target) : a.target;
    a.call = opening(e, site, a.target, is_tested);
    const Code *code = copy->is_bytewise     ? call_with(&a, as_bytes(e, copy, named->value->term), NULL)
                       : copy->can_speculate ? with_guard(&a, named->value)
                       : can_branch(copy)    ? as_branches(&a, named->value)
                                             : as_expression(&a, named->value);
    VEC_FOR (test, named->conditions)
        code = CODE("if (%c) %c", emit_value(e, test), code);
    return code;
}

static const Code *print_neighbours(Emitter *e, Copies neighbours)
{
    const char *gate = emit_condition(e);
    Codes pairs = {0};
    VEC_FOR (copy, neighbours) {
        const Assignment a = {.emitter = e, .copy = copy};
        VEC_PUSH(e->arena, pairs,
                 CODE("%c, %c", quoted(&a, copy->store->access.target_span), source(&a, copy->value, false)));
    }
    const Code *operands = code_join(e->arena, pairs, ",\n");
    return gate ? CODE("@copy_neighbours_if(%n,\n\t%i)", gate, operands) : CODE("@copy_neighbours(\n\t%i)", operands);
}

const Code *element_copy(Emitter *e, const Site *site)
{
    return site->neighbours.count ? print_neighbours(e, site->neighbours) : print_copy(e, site, false);
}

/* Where the output's tests fail, the value goes through its register as it did. */
static void replace_end(Emitter *e, const Site *site, const Stmt *stmt)
{
    const char *gate = emit_condition(e);
    const Code *original = quote(e->arena, stmt->span, stmt->span);
    if (stmt == site->copy->statement && gate) {
        replace_statement(e, stmt, stmt->span, CODE("if (!%n) %c", gate, original));
    } else if (stmt == site->copy->statement && lines_need_braces(stmt)) {
        editor_replace(&e->editor, stmt->span, CODE("{}"));
    } else if (stmt == site->copy->statement) {
        editor_delete(&e->editor, stmt->span);
    } else {
        const Variable *holder = site->copy->double_buffer.fill->variable;
        const Code *copy = CODE("%c;", print_copy(e, site, true));
        const char *form = holder && holder->declaration == stmt ? "if (%n) %c\n%c" : "if (%n) %c\nelse %c";
        replace_statement(e, stmt, stmt->span, gate ? CODE(form, gate, copy, original) : copy);
    }
}

void element_replace_statement(Emitter *e, const Stmt *stmt)
{
    VEC_FOR (site, e->plan->sites) {
        if (site_replaces(&site, stmt) && site.copy->form == COPY_AT_LOAD) {
            replace_end(e, &site, stmt);
            return;
        }
    }
    /* A copy of bytes is printed for this build's types, so any other runs the original. */
    const char *gate = NULL;
    VEC_FOR (site, e->plan->sites)
        if (site_replaces(&site, stmt) && site.copy->is_bytewise)
            gate = emit_condition(e);
    Codes copies = {0};
    VEC_FOR (site, e->plan->sites)
        if (site_replaces(&site, stmt))
            VEC_PUSH(e->arena, copies, CODE("%c;", print_copy(e, &site, gate)));
    const Code *code = code_join(e->arena, copies, "\n");
    if (gate)
        code = CODE("if (%n) {\n\t%i\n} else {\n\t%i\n}", gate, code, quote(e->arena, stmt->span, stmt->span));
    replace_statement(e, stmt, stmt->span, code);
}

static const Code *accessor_opening(Emitter *e, const Site *site)
{
    const Span target = chain_target(e->plan->subject, site->copy->accessors.items[0], site->copy->store);
    return opening(e, site, as_target(e, site->copy, quote(e->arena, target, target)), site->copy->constants);
}

/* The call keeps its place, since it has edits of its own. */
void element_wrap_accessor(Emitter *e, const Site *site)
{
    const Stmt *call = site->copy->accessors.items[0], *statement = site->copy->statement;
    const StmtList stores = stores_of_chain(e->plan->subject, call);
    if (site->copy->store != VEC_LAST(stores))
        return;
    const bool has_fallback = site->copy->constants && emit_condition(e), has_braces = has_fallback || stores.count > 1;
    const bool may_dangle = has_fallback && lines_need_braces(statement);
    const Code *before = has_fallback ? CODE("%sif (%n) ", may_dangle ? "{ " : "", emit_condition(e)) : NULL,
               *after = NULL;
    CODE_ADD(before, has_braces ? "{\n\t" : "");
    if (stores.count == 1) {
        CODE_ADD(before, "%c ", accessor_opening(e, site));
        after = CODE(")");
    } else {
        e->names->source = e->names->source ? e->names->source : names_claim(&e->names->taken, "source");
        CODE_ADD(before, "const auto &%n = ", e->names->source);
        VEC_FOR (store, stores)
            CODE_ADD(after, ";\n\t%c %n)", accessor_opening(e, plan_site_at(e->plan, store)), e->names->source);
    }
    CODE_ADD(after, has_braces ? ";\n}" : ";");
    if (has_fallback)
        CODE_ADD(after, " else {\n\t%i\n}%s", quote(e->arena, statement->span, statement->span),
                 may_dangle ? " }" : "");
    const Span whole = statement->span;
    editor_put(&e->editor, (Span){whole.file, whole.begin, call->span.begin, true}, before, whole);
    editor_put(&e->editor, (Span){whole.file, call->span.end, whole.end, true}, after, whole);
}

const Code *element_read_backs(const Emitter *e, const Stmt *stmt)
{
    const Printer printer = emitter_printer(e);
    Codes lines = {0};
    VEC_FOR (site, e->plan->sites) {
        const ReadBack *read = &site.copy->read_back;
        if (site.rung == RUNG_ELEMENT && read->place == stmt)
            VEC_PUSH(e->arena, lines,
                     CODE("%c%n = %c;", quote(e->arena, read->type, read->type), read->holder->name,
                          print_object(&printer, read->address)));
    }
    return code_join(e->arena, lines, "\n");
}
