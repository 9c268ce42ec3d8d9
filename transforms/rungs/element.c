#include "transforms/rungs/element.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "matchers/accessors.h"
#include "matchers/forwarding.h"
#include "rewriter/expressions/print.h"
#include "rewriter/source/lines.h"
#include "rewriter/source/placeholders.h"
#include "transforms/rungs/direct_to_lds.h"

#include <string.h>

enum { NARROWEST_COPY = 4, LINE_WIDTH = 100 };

typedef struct {
    Speller speller;
    const Copy *copy;
    const char *target;
    const char *call; /* up to the first argument */
} Writer;

static const char *quoted(const Writer *w, Span span)
{
    Arena *arena = w->speller.subject->arena;
    return lines_lift(arena, span_text(arena, span), lines_indentation(arena, w->copy->store->span));
}

/* Beside a floating-point fill, the plain form of a guarded copy would round an integer source. */
static const char *fill_text(Writer *w, const Choice *fill)
{
    if (fill->operand)
        return quoted(w, fill->operand->span);
    const Type *stored = w->copy->store->type;
    const Term *term = term_strip(fill->term);
    while (term->kind == TERM_CAST && term->is_implicit && term->type == stored && term->a->kind != TERM_CAST &&
           (stored->kind != TYPE_INTEGER || term->a->type->kind != TYPE_FLOAT))
        term = term->a;
    /* A list of zeros has no text that is an expression, unless its type is the same in every build. */
    const Subject *subject = w->speller.subject;
    const ConstantSet deciding =
        w->copy->tile->constants | facts_of(subject->facts, w->copy->store)->address->constants;
    if (term->kind == TERM_LITERAL && !term->value && !term->text && stored->kind == TYPE_RECORD &&
        !strpbrk(stored->spelling, "(<") && !type_constants(subject->kernel, deciding))
        return string_format(subject->arena, "%s()", stored->spelling);
    const char *text =
        spell_value(&w->speller, term->kind == TERM_INTEGER || term->kind == TERM_LITERAL ? term : fill->term);
    if (term->kind != TERM_LITERAL || term->type != stored || w->speller.failed)
        return text;
    /* The conversion is the header's to make, to whatever type the instantiation stores. */
    text = term->is_implicit && text[0] == '(' ? strchr(text, ')') + 1 : text;
    return !term->value && text[0] == '0' ? "0" : text;
}

static const char *condition_text(Writer *w, const Choice *select)
{
    return select->operand ? quoted(w, select->operand->condition) : spell_value(&w->speller, select->term);
}

static bool is_one_operand(const char *text)
{
    int depth = 0;
    for (const char *c = text; *c; c++) {
        depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
        if (!depth && strchr("+-*/%?:<>=|^&, ", *c))
            return false;
    }
    return true;
}

static const char *source_text(Writer *w, const Choice *load, bool as_pointer)
{
    Arena *arena = w->speller.subject->arena;
    if (!load->operand)
        return as_pointer ? spell_value(&w->speller, load->term) : spell_object(&w->speller, load->term);
    if (!load->load->pointer_span.file) {
        const char *object = quoted(w, load->operand->span);
        return as_pointer ? address_text(arena, load->load->type, object) : object;
    }
    const char *pointer = quoted(w, load->load->pointer_span);
    if (as_pointer)
        return pointer;
    return pointer[0] == '&' && is_one_operand(pointer + 1) && !load->load->type->overloads_address
               ? pointer + 1
               : string_format(arena, "*(%s)", pointer);
}

static const char *parenthesised(Arena *arena, const char *text)
{
    return is_one_operand(text) ? text : string_format(arena, "(%s)", text);
}

/* Continues on another line where the call would be long. */
static const char *call_text(const Writer *w, const char *source, const char *rest)
{
    const size_t width =
        strlen(w->call) + marks_width(w->target) + marks_width(source) + (rest ? marks_width(rest) : 0);
    const char *gap = width > LINE_WIDTH ? "\n\t" : " ";
    Arena *arena = w->speller.subject->arena;
    return rest ? string_format(arena, "%s%s, %s,%s%s)", w->call, w->target, source, gap, rest)
                : string_format(arena, "%s%s,%s%s)", w->call, w->target, gap, source);
}

static const char *choice_text(Writer *w, const Choice *choice)
{
    Arena *arena = w->speller.subject->arena;
    if (choice->kind == CHOICE_LOAD)
        return call_text(w, source_text(w, choice, false), NULL);
    if (choice->kind == CHOICE_FILL)
        return string_format(arena, "(void)(%s = %s)", w->target, fill_text(w, choice));
    return string_format(arena, "%s ? %s\n\t: %s", parenthesised(arena, condition_text(w, choice)),
                         choice_text(w, choice->chosen), choice_text(w, choice->other));
}

static const char *branches_text(Writer *w, const Choice *choice)
{
    Arena *arena = w->speller.subject->arena;
    if (choice->kind == CHOICE_FILL)
        return string_format(arena, "\n\t%s = %s", w->target, fill_text(w, choice));
    if (choice->kind == CHOICE_LOAD || choice->chosen->kind == CHOICE_SELECT)
        return string_format(arena, "\n\t%s", lines_indented(arena, choice_text(w, choice)));
    return string_format(arena, " if (%s)%s;\nelse%s", condition_text(w, choice), branches_text(w, choice->chosen),
                         branches_text(w, choice->other));
}

/* True if the assignment is a whole statement in braces, so that an if can stand in its place. */
static bool can_branch(const Copy *copy)
{
    const Stmt *statement = stmt_source(copy->store);
    return copy->form != COPY_IN_MACRO && copy->value->kind == CHOICE_SELECT &&
           copy->value->chosen->kind != CHOICE_SELECT && lines_can_surround(statement) &&
           !lines_need_braces(statement) && statement->span.begin == copy->store->span.begin &&
           statement->span.end == copy->store->span.end + 1;
}

static const char *guarded_text(Writer *w, const Choice *select)
{
    Arena *arena = w->speller.subject->arena;
    const bool fills_first = select->chosen->kind == CHOICE_FILL;
    const char *condition = condition_text(w, select);
    if (fills_first)
        condition = string_format(arena, "!%s", parenthesised(arena, condition));
    const char *source = source_text(w, fills_first ? select->other : select->chosen, true);
    return call_text(
        w, source,
        string_format(arena, "%s, %s", condition, fill_text(w, fills_first ? select->chosen : select->other)));
}

/* Printed text makes again the loads of the statements that it replaces, such as the index of a gather. */
static StmtList repeatable_loads(const Subject *subject, const Copy *copy)
{
    StmtList loads = {0}, replaced = copy->carriers;
    replaced.capacity = replaced.count;
    VEC_PUSH(subject->arena, replaced, copy->statement);
    VEC_FOR (stmt, replaced) {
        STMT_WALK (piece, subject->kernel, stmt) {
            const Accesses accesses = facts_of(subject->facts, piece)->accesses;
            if (piece->kind == STMT_LOAD && accesses.count &&
                !(accesses.items[0]->spaces & ~(SPACE_GLOBAL | SPACE_CONSTANT)) &&
                !load_obstacle(subject->facts, &subject->aliasing, piece, copy->store))
                VEC_PUSH(subject->arena, loads, piece);
        }
    }
    return loads;
}

/* memcpy's own view of its operands has no text. */
static const char *bytes_text(Writer *w, const Term *address)
{
    const Copy *copy = w->copy;
    const int64_t own = copy->store->alignment, other = copy->value->load->alignment;
    while (address->kind == TERM_CAST && address->a->type->kind == TYPE_POINTER)
        address = address->a;
    return string_format(w->speller.subject->arena, "copylift::bytes_at<%s, %s>(%s)",
                         mark_number(w->speller.subject->arena, copy->store->type->size, 0, false),
                         mark_number(w->speller.subject->arena, own < other ? own : other, 0, false),
                         spell_value(&w->speller, address));
}

const char *element_call(Arena *arena, const char *gate, const char *tag)
{
    return gate ? string_format(arena, "copylift::copy_async_if(%s, %s", gate, tag)
                : string_format(arena, "copylift::copy_async(%s", tag);
}

const char *element_target(Arena *arena, const Copy *copy, const char *text)
{
    return copy->store->is_volatile ? string_format(arena, "copylift::without_volatile(%s)", text) : text;
}

const char *element_text(const Subject *subject, const Copy *copy, const char *gate, const char *tag)
{
    Writer w = {.speller = {.subject = subject, .at = copy->statement}, .copy = copy};
    w.call = element_call(subject->arena, gate, tag);
    if (copy->form != COPY_AS_WRITTEN)
        w.speller.repeatable = repeatable_loads(subject, copy);
    const StmtFacts *facts = facts_of(subject->facts, copy->store);
    w.target = copy->is_bytewise ? bytes_text(&w, facts->address)
                                 : element_target(subject->arena, copy,
                                                  copy->form == COPY_IN_MACRO ? spell_object(&w.speller, facts->address)
                                                                              : quoted(&w, copy->store->target_span));
    const char *text = copy->is_bytewise     ? call_text(&w, bytes_text(&w, copy->value->term), NULL)
                       : copy->can_speculate ? guarded_text(&w, copy->value)
                       : can_branch(copy)    ? branches_text(&w, copy->value) + 1
                                             : choice_text(&w, copy->value);
    /* Conditions inside a macro's statement go with its text. */
    const Reach *outside =
        copy->form == COPY_IN_MACRO ? facts_of(subject->facts, copy->statement)->reach : facts->reach;
    for (const Reach *reach = facts->reach; reach != outside; reach = reach->outer) {
        if (!reach->origin || reach->origin->kind != STMT_IF)
            return NULL;
        text = string_format(subject->arena, "if (%s) %s", spell_value(&w.speller, reach->condition), text);
    }
    return w.speller.failed ? NULL : text;
}

void prefer_accessors(const Subject *subject, Copies copies)
{
    VEC_FOR (copy, copies)
        if (copy->accessors.count && copy->form != COPY_BY_REFERENCE && !element_text(subject, copy, NULL, ""))
            VEC_FOR (other, copies)
                if (other->accessors.count && other->accessors.items[0] == copy->accessors.items[0])
                    copy_go_by_reference(other);
}

static const Reason *check_element(Plan *plan, const Copy *copy)
{
    const Type *type = copy->store->type;
    if (type->alignment < NARROWEST_COPY)
        return refusal(plan->arena, REASON_NARROW_ELEMENT, NULL, NULL,
                       "left alone: '%s' is too narrow to copy by itself", type->spelling);
    if (copy->is_bytewise && copy->value->load->alignment < NARROWEST_COPY)
        return refusal(plan->arena, REASON_NARROW_ELEMENT, NULL, NULL,
                       "left alone: its source may not be aligned to 4 bytes");
    if (printing_may_lose_work(plan->subject, copy))
        return refusal(plan->arena, REASON_NOT_A_COPY, NULL, NULL,
                       "left alone: for other types or constants, a call or a cast on the way may change the value");
    if (copy->form != COPY_BY_REFERENCE && !element_text(plan->subject, copy, NULL, ""))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                       "left alone: its source cannot be named where it is stored");
    const Access *target = facts_of(plan->subject->facts, copy->store)->accesses.items[0];
    if (plan_may_overlap(plan, (OverlapQuery){.first = target, .second = target, .threads = THREADS_DIFFERENT}))
        return refusal(plan->arena, REASON_MANY_WRITERS, NULL, NULL,
                       "left alone: several threads may store to one slot of '%s'", name_of(copy->tile));
    return NULL;
}

/* Copies that share text go on this rung together or not at all. */
static const Reason *check_ties(const Plan *plan, const Site *site)
{
    const Copy *copy = site->copy;
    const StmtList chain =
        copy->form == COPY_BY_REFERENCE ? stores_of_chain(plan->subject, copy->accessors.items[0]) : (StmtList){0};
    VEC_FOR (store, chain) {
        const Copy *other = copy_at(plan->instance->copies, store);
        if (!other || other->form != COPY_BY_REFERENCE)
            return refusal(plan->arena, REASON_SIDE_EFFECT, store, "this one",
                           "left alone: its statement makes another store");
    }
    VEC_FOR (other, plan->sites)
        if (other.vetoes[VETO_ASYNC] && !other.copy->refusal && copies_are_tied(copy, other.copy))
            return other.vetoes[VETO_ASYNC];
    VEC_FOR (other, plan->sites)
        if (other.unit && copies_are_tied(site->copy, other.copy))
            return refusal(plan->arena, REASON_VALUE_REUSED, other.copy->store, "with this copy",
                           "left alone: it shares a temporary");
    return NULL;
}

void choose_elements(Plan *plan)
{
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->unit || site->vetoes[VETO_ASYNC] || site->copy->is_write_back)
            continue;
        const Reason *reason = check_ties(plan, site);
        reason = reason ? reason : check_element(plan, site->copy);
        if (!reason && wave_obstacle(plan, site) && !targets_copy_by(plan->options, COPY_BY_LANE))
            reason = site->vetoes[VETO_BY_WAVE];
        if (reason)
            plan_veto(plan, site, VETO_ASYNC, reason);
    }
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->unit || site->vetoes[VETO_ASYNC] || site->copy->is_write_back)
            continue;
        site->rung = RUNG_ELEMENT;
        plan->constants |= site->lane_constants | site->copy->constants;
        plan->schedule.steps[site->copy->store->id].loads = site->copy->loads;
        VEC_FOR (load, site->copy->loads)
            plan->schedule.steps[load->id].is_absorbed =
                !site->copy->keeps_load || stmt_contains(site->copy->statement, load);
        if (site->copy->form == COPY_BY_REFERENCE)
            VEC_FOR (call, site->copy->accessors)
                plan->schedule.steps[call->id].gives_source = true;
    }
}
