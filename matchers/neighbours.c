#include "matchers/neighbours.h"

#include "analysis/values/enumerate.h"
#include "core/ir/surround.h"

enum { MOST_NEIGHBOURS = 16, NARROWEST_COPY = 4, WIDEST_COPY = 16 };

/* Takes a constant summand, subscript or field off the term, and adds it to *offset: in bytes, for a pointer. */
static const Term *without_offset(const Term *term, int64_t *offset)
{
    int64_t value;
    term = term_strip(term);
    const bool is_sum = term->kind == TERM_INDEX || (term->kind == TERM_BINARY && term->op == OP_ADD);
    if (is_sum && term_constant(term->b, &value) && value >= 0 && value <= INT32_MAX)
        *offset += value * (term->kind == TERM_INDEX ? term->type->element->size : 1);
    else if (term->kind == TERM_MEMBER)
        *offset += term->value;
    else if (term->kind != TERM_CAST && term->kind != TERM_DECAY)
        return term;
    return without_offset(term->a, offset);
}

/* Adds b - a to *distance. False if that is not seen to be constant. */
static bool add_distance(const Term *a, const Term *b, int64_t *distance)
{
    int64_t from = 0, to = 0, index = 0;
    a = without_offset(a, &from);
    b = without_offset(b, &to);
    *distance += to - from;
    if (term_equal(a, b))
        return true;
    const bool are_sums = a->kind == b->kind && a->type == b->type &&
                          (a->kind == TERM_INDEX || (a->kind == TERM_BINARY && a->op == OP_ADD && b->op == OP_ADD));
    if (!are_sums || !add_distance(a->a, b->a, distance) || !add_distance(a->b, b->b, &index) || index < INT32_MIN ||
        index > INT32_MAX)
        return false;
    *distance += index * (a->kind == TERM_INDEX ? a->type->element->size : 1);
    return true;
}

static bool is_next_element(const Term *a, const Term *b, const Type *element)
{
    int64_t distance = 0;
    return add_distance(a, b, &distance) && distance == element->size;
}

/* True for a whole statement `to = from;` with no other effect, so that its operands may be evaluated earlier. */
static bool is_plain(const Subject *subject, const Copy *copy)
{
    const Stmt *store = copy->store, *statement = stmt_source(store);
    if (copy->refusal || copy->is_write_back || copy->form != COPY_AS_WRITTEN || copy->value->kind != CHOICE_LOAD ||
        store->access.is_volatile || statement->kind != STMT_SIMPLE || !lines_can_surround(statement) ||
        lines_need_braces(statement) || statement->span.begin != store->span.begin)
        return false;
    STMT_WALK (piece, subject->kernel, statement)
        if (piece != statement && piece != store && piece != copy->value->load &&
            (piece->kind != STMT_ASSIGN || piece->variable->name))
            return false;
    return true;
}

static bool adjoin(const Subject *subject, const Copy *a, const Copy *b)
{
    const Stmt *first = stmt_source(a->store), *second = stmt_source(b->store);
    const Type *element = a->store->access.type;
    return first->parent == second->parent && second->id == first->last_id + 1 && is_plain(subject, a) &&
           is_plain(subject, b) && element == b->store->access.type &&
           is_next_element(facts_of(subject->facts, a->store)->address, facts_of(subject->facts, b->store)->address,
                           element) &&
           is_next_element(a->value->term, b->value->term, element);
}

int64_t neighbours_width(Copies neighbours)
{
    const int64_t bytes = (int64_t)neighbours.count * neighbours.items[0]->store->access.type->size;
    return (bytes & -bytes) < WIDEST_COPY ? bytes & -bytes : WIDEST_COPY;
}

Copies neighbours_of(const Subject *subject, Copies copies, const Copy *copy)
{
    size_t own = 0;
    while (copies.items[own] != copy)
        own++;
    size_t first = own, end = own + 1;
    while (first && adjoin(subject, copies.items[first - 1], copies.items[first]))
        first--;
    while (end < copies.count && adjoin(subject, copies.items[end - 1], copies.items[end]))
        end++;
    /* A long row is cut into powers of two, whatever the type, so that instantiations share one text. */
    size_t count = MOST_NEIGHBOURS;
    while (first + count > end || first + count <= own) {
        if (first + count > end)
            count /= 2;
        else
            first += count;
    }
    const Copies found = {copies.items + first, count, count};
    const int64_t width = neighbours_width(found);
    return count > 1 && width >= NARROWEST_COPY && width > copy->store->access.type->alignment ? found : (Copies){0};
}
