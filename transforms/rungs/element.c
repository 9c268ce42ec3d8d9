#include "transforms/rungs/element.h"

#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "matchers/accessors.h"
#include "matchers/conversions.h"
#include "matchers/forwarding.h"
#include "matchers/neighbours.h"
#include "transforms/rungs/direct_to_lds.h"

#include <string.h>

enum { NARROWEST_COPY = 4 };

/* ---- Naming ---- */

static const Term *literal_text(const Scope *scope, const Term *model, const char *text)
{
    return term_new(scope->facts->pool, (Term){.kind = TERM_LITERAL, .type = model->type, .text = text});
}

/* Beside a floating-point fill, the plain form of a guarded copy would round an integer source. */
static const Term *name_fill(const Scope *scope, const Copy *copy, const Term *fill)
{
    const Term *unconverted = fill_before_conversion(scope->facts, copy, fill);
    if (unconverted)
        return name_at(scope, unconverted);
    const Type *stored = copy->store->access.type;
    const Term *term = term_strip(fill);
    while (term->kind == TERM_CAST && term->is_implicit && term->type == stored && term->a->kind != TERM_CAST &&
           (stored->kind != TYPE_INTEGER || term->a->type->kind != TYPE_FLOAT))
        term = term->a;
    /* A list of zeros has no text that is an expression, unless its type is the same in every build. */
    const ConstantSet deciding = copy->tile->constants | facts_of(scope->facts, copy->store)->address->constants;
    if (term->kind == TERM_LITERAL && !term->value && !term->text && stored->kind == TYPE_RECORD &&
        !strpbrk(stored->spelling, "(<") && !type_constants(scope->facts->kernel, deciding))
        return literal_text(scope, term, string_format(scope->arena, "%s()", stored->spelling));
    const Term *named = name_at(scope, term->kind == TERM_INTEGER || term->kind == TERM_LITERAL ? term : fill);
    if (term->kind != TERM_LITERAL || term->type != stored || !named)
        return named;
    /* The conversion is the header's to make, to whatever type the instantiation stores. */
    const char *text = named->text;
    if (term->is_implicit && string_starts_with(text, "((")) {
        text = strchr(text, ')') + 1;
        text = string_slice(scope->arena, text, strlen(text) - 1);
    }
    return literal_text(scope, term, !term->value && text[0] == '0' ? "0" : text);
}

/* memcpy's own view of its operands has no text. */
static const Term *name_address(const Scope *scope, const Copy *copy, const Term *address)
{
    while (copy->is_bytewise && address->kind == TERM_CAST && address->a->type->kind == TYPE_POINTER)
        address = address->a;
    return name_at(scope, address);
}

static const Choice *name_choice(const Scope *scope, const Copy *copy, const Choice *choice)
{
    if (choice->operand && !copy->is_bytewise)
        return choice;
    Choice *named = ARENA_NEW(scope->arena, Choice);
    *named = *choice;
    named->term = choice->kind == CHOICE_FILL   ? name_fill(scope, copy, choice->term)
                  : choice->kind == CHOICE_LOAD ? name_address(scope, copy, choice->term)
                                                : name_at(scope, choice->term);
    if (choice->kind != CHOICE_SELECT)
        return named->term ? named : NULL;
    named->chosen = name_choice(scope, copy, choice->chosen);
    named->other = name_choice(scope, copy, choice->other);
    return named->term && named->chosen && named->other ? named : NULL;
}

/* Printed text makes again the loads of the statements that it replaces, such as the index of a gather. */
static StmtList repeatable_loads(const Subject *subject, const Copy *copy)
{
    StmtList loads = {0}, replaced = copy->forwarders;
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

const NamedCopy *element_name(const Subject *subject, const Copy *copy)
{
    const Stmt *fill = copy->double_buffer.fill;
    Scope scope = scope_at(subject, fill ? stmt_source(fill) : copy->statement);
    if (copy->form != COPY_AS_WRITTEN && !fill)
        scope.repeatable = repeatable_loads(subject, copy);
    const StmtFacts *facts = facts_of(subject->facts, copy->store);
    const bool prints_target = copy->is_bytewise || copy->form == COPY_IN_MACRO || fill;
    NamedCopy *named = ARENA_NEW(subject->arena, NamedCopy);
    named->target =
        prints_target ? name_address(&scope, copy, fill ? copy->double_buffer.target : facts->address) : NULL;
    named->value = name_choice(&scope, copy, copy->value);
    const PathCondition *outside =
        copy->form == COPY_IN_MACRO ? facts_of(subject->facts, copy->statement)->path : facts->path;
    for (const PathCondition *path = facts->path; path != outside; path = path->outer) {
        const Term *test = path->origin && path->origin->kind == STMT_IF ? name_at(&scope, path->condition) : NULL;
        if (!test)
            return NULL;
        VEC_PUSH(subject->arena, named->conditions, test);
    }
    return named->value && (named->target || !prints_target) ? named : NULL;
}

/* ---- Choosing ---- */

void prefer_accessors(const Subject *subject, Copies copies)
{
    VEC_FOR (copy, copies)
        if (copy->accessors.count && copy->form != COPY_BY_REFERENCE && !element_name(subject, copy))
            VEC_FOR (other, copies)
                if (other->accessors.count && other->accessors.items[0] == copy->accessors.items[0])
                    copy_go_by_reference(other);
}

static Copies mergeable_with(const Plan *plan, const Site *site)
{
    return targets_have(plan->options, HAS_DIRECT_TO_LDS)
               ? (Copies){0}
               : neighbours_of(plan->subject, plan->instance->copies, site->copy);
}

static const Reason *too_narrow(const Plan *plan, const Type *type)
{
    return refusal(plan->arena, REASON_NARROW_ELEMENT, NULL, NULL, "left alone: '%s' is too narrow to copy by itself",
                   type->spelling);
}

static const Reason *check_element(const Plan *plan, Site *site)
{
    const Copy *copy = site->copy;
    const Type *type = copy->store->access.type;
    if (type->alignment < NARROWEST_COPY && !mergeable_with(plan, site).count)
        return too_narrow(plan, type);
    if (copy->is_bytewise && copy->value->load->access.alignment < NARROWEST_COPY)
        return refusal(plan->arena, REASON_NARROW_ELEMENT, NULL, NULL,
                       "left alone: its source may not be aligned to 4 bytes");
    const Layout *layout = plan_layout_of(plan, copy->tile);
    if (layout && layout->address_bits && (copy->form == COPY_AT_LOAD || copy->read_back.holder))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                       "left alone: its slot would be named away from the text that is swizzled");
    if (printing_may_lose_work(plan->subject, copy))
        return refusal(plan->arena, REASON_NOT_A_COPY, NULL, NULL,
                       "left alone: for other types or constants, a call or a cast on the way may change the value");
    if (copy->form != COPY_BY_REFERENCE && !site->named && !(site->named = element_name(plan->subject, copy)))
        return refusal(plan->arena, REASON_NOT_EDITABLE, NULL, NULL,
                       "left alone: its source cannot be named where it is stored");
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
        if (other.rejections[REJECT_ASYNC] && !other.copy->refusal && copies_are_tied(copy, other.copy))
            return other.rejections[REJECT_ASYNC];
    VEC_FOR (other, plan->sites)
        if (other.unit && copies_are_tied(site->copy, other.copy))
            return refusal(plan->arena, REASON_VALUE_REUSED, other.copy->store, "with this copy",
                           "left alone: it shares a temporary");
    return NULL;
}

PassResult elements_choose(Plan *plan)
{
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->unit || site->rejections[REJECT_ASYNC] || site->copy->is_write_back)
            continue;
        const Reason *reason = check_ties(plan, site);
        reason = reason ? reason : check_element(plan, site);
        if (!reason && direct_to_lds_obstacle(plan, site) && !targets_have(plan->options, HAS_COPY_BY_LANE))
            reason = site->rejections[REJECT_DIRECT_TO_LDS];
        if (reason)
            plan_reject(plan, site, REJECT_ASYNC, reason);
    }
    for (size_t i = 0; i < plan->sites.count; i++) {
        Site *site = &plan->sites.items[i];
        if (site->unit || site->rejections[REJECT_ASYNC] || site->copy->is_write_back)
            continue;
        site->rung = RUNG_ELEMENT;
        plan->assumed.constants |= site->copy->constants;
        if (site->has_contiguous_lanes)
            plan_assume(plan, site->lanes_assume);
        plan->decided.schedule.steps[site->copy->store->id].loads = site->copy->loads;
        VEC_FOR (load, site->copy->loads)
            plan->decided.schedule.steps[load->id].is_absorbed =
                !site->copy->keeps_load || stmt_contains(site->copy->statement, load);
        if (site->copy->form == COPY_BY_REFERENCE)
            VEC_FOR (call, site->copy->accessors)
                plan->decided.schedule.steps[call->id].gives_source = true;
    }
    return PASS_DONE;
}

/* ---- Neighbours ---- */

/* True if they all run in one place, with no wait or prefetch between. */
static bool run_together(const Plan *plan, Copies neighbours)
{
    const Step *previous = NULL;
    VEC_FOR (copy, neighbours) {
        const Step *step = plan_step(plan, stmt_source(copy->store));
        if (plan_site_at(plan, copy->store)->rung != RUNG_ELEMENT ||
            (previous && (previous->after.count || previous->prefetches || step->before.count ||
                          previous->is_moved != step->is_moved)))
            return false;
        previous = step;
    }
    return previous != NULL;
}

PassResult elements_merge_neighbours(Plan *plan)
{
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++) {
        if (site->rung != RUNG_ELEMENT)
            continue;
        const Type *type = site->copy->store->access.type;
        const Copies neighbours = mergeable_with(plan, site);
        if (run_together(plan, neighbours))
            site->neighbours = neighbours;
        else if (type->alignment < NARROWEST_COPY && plan_reject(plan, site, REJECT_ASYNC, too_narrow(plan, type)))
            return PASS_REJECTED;
    }
    return PASS_DONE;
}
