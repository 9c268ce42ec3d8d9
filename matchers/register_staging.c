#include "matchers/register_staging.h"

#include "analysis/values/enumerate.h"
#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "matchers/forwarding.h"

static const Term *uncast(const Term *term)
{
    while (term->kind == TERM_NAMED || (term->kind == TERM_CAST && term->type->kind == TYPE_INTEGER &&
                                        term->a->type->kind == TYPE_INTEGER && term->type->size >= term->a->type->size))
        term = term->a;
    return term;
}

/* What a substitution needs to know. */
typedef struct {
    const Subject *subject;
    const StagedValue *staging;
} Staging;

static bool is_operation(const Term *term)
{
    return term->kind >= TERM_UNARY && term->kind <= TERM_EXTRACT;
}

/* ---- Arrays ---- */

/* The local array of `&array[index]`; NULL for any other address. */
static Variable *subscripted_array(const Term *address)
{
    address = term_strip(address);
    const Term *first = address->kind == TERM_INDEX ? term_strip(address->a) : NULL;
    const Term *array = first && first->kind == TERM_DECAY ? term_strip(first->a) : NULL;
    return array && array->kind == TERM_ADDRESS && array->variable->storage == STORAGE_LOCAL
               ? (Variable *)array->variable
               : NULL;
}

static const Stmt *only_store(const Subject *subject, const Variable *array)
{
    const Stmt *found = NULL;
    VEC_FOR (stmt, subject->kernel->statements) {
        bool writes = stmt->variable == array && stmt->value && stmt->value->kind != EXPR_UNDEFINED;
        VEC_FOR (access, facts_of(subject->facts, stmt)->accesses)
            writes |= access->writes && VEC_HAS(access->roots, array);
        if (writes && (found || stmt->kind != STMT_STORE))
            return NULL;
        found = writes ? stmt : found;
    }
    return VEC_HAS(subject->facts->escaped, array) ? NULL : found;
}

/* True if the second loop directly follows the first in one block, and its counter takes the same values. */
static bool count_alike(const Facts *facts, const Stmt *filling, const Stmt *reading)
{
    const Term *mine = loop_counter(facts, filling), *theirs = loop_counter(facts, reading);
    if (!mine || !theirs || filling->parent != reading->parent || filling->id >= reading->id ||
        filling->loop.kind == LOOP_DO || reading->loop.kind == LOOP_DO || facts_of(facts, filling)->has_jumps)
        return false;
    const Term *test = term_strip(facts_of(facts, filling)->condition),
               *other = term_strip(facts_of(facts, reading)->condition);
    return test->op == other->op && term_equal(test->b, other->b) && term_equal(mine->a, theirs->a) &&
           term_equal(mine->step, theirs->step);
}

static bool find_array(const Subject *subject, const Term *load, StagedValue *staging)
{
    const Facts *facts = subject->facts;
    const Term *element = term_strip(load->a), *field = element->kind == TERM_MEMBER ? element : NULL;
    element = field ? term_strip(field->a) : element;
    const Variable *array = subscripted_array(element);
    const Stmt *fill = array ? only_store(subject, array) : NULL, *reading = stmt_loop(staging->store);
    const Stmt *filling = fill ? stmt_loop(fill) : NULL;
    if (!filling || !reading || stmt_loop(load->stmt) != reading || !count_alike(facts, filling, reading) ||
        !subscripted_array(facts_of(facts, fill)->address) || fill->call != staging->store->call ||
        facts_of(facts, fill)->path != facts_of(facts, filling->body)->path)
        return false;
    staging->loop = filling;
    staging->counter = loop_counter(facts, filling);
    for (staging->index = element->b; staging->index->kind == TERM_CAST;)
        staging->index = staging->index->a;
    staging->value = facts_of(facts, fill)->value;
    if (field)
        staging->value = term_new(facts->pool, (Term){.kind = TERM_EXTRACT,
                                                      .type = load->type,
                                                      .a = staging->value,
                                                      .value = field->value,
                                                      .text = field->text,
                                                      .constants = field->constants});
    STMT_WALK (stmt, subject->kernel, filling)
        if (stmt->kind == STMT_STORE && facts_of(facts, stmt)->is_reachable &&
            subscripted_array(facts_of(facts, stmt)->address))
            VEC_ADD_ONCE(subject->arena, staging->variables, subscripted_array(facts_of(facts, stmt)->address));
    return uncast(term_strip(facts_of(facts, fill)->address)->b) == staging->counter &&
           uncast(element->b) == loop_counter(facts, reading) && staging->index->type == staging->counter->type;
}

static const Term *at_index(const void *context, const Term *term)
{
    const Staging *s = context;
    if (!(term->loops & facts_of(s->subject->facts, s->staging->loop)->loop))
        return term;
    if (term == s->staging->counter)
        return s->staging->index;
    if (term->kind == TERM_NAMED)
        return at_index(s, term->a);
    return is_operation(term) ? term_substitute(s->subject->facts->pool, term, at_index, s) : NULL;
}

/* False unless constant offsets show that the two do not meet. */
static bool are_apart(const Access *a, const Access *b)
{
    int64_t first, second;
    return a->address && b->address && a->size && b->size && !a->address->constants && !b->address->constants &&
           point_evaluate(&(Point){0}, a->address, &first) && point_evaluate(&(Point){0}, b->address, &second) &&
           (first + a->size <= second || second + b->size <= first);
}

static bool dominates(const Facts *facts, const Stmt *earlier, const Stmt *later)
{
    const PathCondition *path = facts_of(facts, later)->path;
    while (path && path != facts_of(facts, earlier)->path)
        path = path->outer;
    return path == facts_of(facts, earlier)->path;
}

/* A value that is put in local memory and taken out again in the same iteration, as the same type. */
static bool find_local(const Subject *subject, const Term *load, StagedValue *staging)
{
    const Facts *facts = subject->facts;
    const Accesses accesses = facts_of(facts, load->stmt)->accesses;
    const Access *read = accesses.count ? accesses.items[0] : NULL;
    const Stmt *loop = stmt_loop(staging->store);
    if (!read || read->spaces != SPACE_LOCAL || read->roots.count != 1 || read->is_volatile ||
        VEC_HAS(facts->escaped, read->roots.items[0]) || stmt_loop(load->stmt) != loop)
        return false;
    Variable *local = read->roots.items[0];
    for (unsigned id = load->stmt->id; id-- > (loop ? loop->id : 0);) {
        const Stmt *fill = subject->kernel->statements.items[id];
        if (fill->variable == local)
            return false;
        VEC_FOR (write, facts_of(facts, fill)->accesses) {
            if (!write->writes || !VEC_HAS(write->roots, local) || are_apart(write, read))
                continue;
            if (fill->kind != STMT_STORE || write->is_volatile || fill->access.type != load->type ||
                !term_equal(write->address, read->address) || write->address->constants != read->address->constants ||
                stmt_loop(fill) != loop || (loop && !stmt_contains(loop->body, fill)) ||
                fill->call != staging->store->call || !dominates(facts, fill, load->stmt))
                return false;
            *staging = (StagedValue){.store = staging->store, .value = facts_of(facts, fill)->value};
            VEC_PUSH(subject->arena, staging->variables, local);
            return true;
        }
    }
    return false;
}

/* ---- Variables loaded an iteration ahead ---- */

static const Term *read_at_store(const Subject *subject, const StagedValue *staging, const Term *carried)
{
    return term_new(subject->facts->pool, (Term){.kind = TERM_NAMED,
                                                 .type = carried->type,
                                                 .a = carried,
                                                 .variable = carried->variable,
                                                 .stmt = iteration_start(staging->loop),
                                                 .constants = carried->variable->constants});
}

static bool is_sum(const Term *term)
{
    return term->kind == TERM_BINARY && term->op == OP_ADD && term->type->kind == TYPE_INTEGER;
}

/* The sum without one summand that equals `amount`; NULL if it has none. */
static const Term *without_summand(TermPool *pool, const Term *sum, const Term *amount)
{
    sum = term_strip(sum);
    if (!is_sum(sum))
        return NULL;
    for (int side = 0; side < 2; side++)
        if (term_equal(uncast(side ? sum->a : sum->b), uncast(amount)))
            return side ? sum->b : sum->a;
    const Term *a = without_summand(pool, sum->a, amount);
    return a ? term_with_operands(pool, sum, a, sum->b, NULL)
             : term_with_operands(pool, sum, sum->a, without_summand(pool, sum->b, amount), NULL);
}

/* The sum with its one summand that changes in the loop named anew; NULL unless that is `counter`. */
static const Term *with_counter(const Subject *subject, const StagedValue *staging, const Term *sum,
                                const Term *counter)
{
    const LoopSet loop = facts_of(subject->facts, staging->loop)->loop;
    if (!(sum->loops & loop))
        return sum;
    sum = term_strip(sum);
    if (sum == counter)
        return read_at_store(subject, staging, counter);
    if (sum->kind == TERM_CAST && uncast(sum) == counter)
        return term_with_operands(subject->facts->pool, sum, with_counter(subject, staging, sum->a, counter), NULL,
                                  NULL);
    if (!is_sum(sum) || sum->a->loops & sum->b->loops & loop)
        return NULL;
    return term_with_operands(subject->facts->pool, sum, with_counter(subject, staging, sum->a, counter),
                              with_counter(subject, staging, sum->b, counter), NULL);
}

/* The term that has, in the next iteration, the value that this one has now. NULL if none is found. */
static const Term *in_next_iteration(const void *context, const Term *term)
{
    const Subject *subject = ((const Staging *)context)->subject;
    const StagedValue *staging = ((const Staging *)context)->staging;
    const StmtFacts *loop = facts_of(subject->facts, staging->loop);
    if (!(term->loops & loop->loop))
        return term;
    term = term_strip(term);
    VEC_FOR (carried, loop->carried) {
        /* In another build a counter of a configurable type could wrap where the sum does not. */
        if (!carried->variable ||
            (carried->type->kind == TYPE_INTEGER && type_constants(subject->kernel, carried->variable->constants)))
            continue;
        if (carried->step && term_equal(term, carried->next))
            return read_at_store(subject, staging, carried);
        const Term *rest = carried->step ? without_summand(subject->facts->pool, term, carried->step) : NULL;
        rest = rest && rest->loops & loop->loop ? with_counter(subject, staging, rest, carried) : NULL;
        if (rest)
            return rest;
    }
    return is_operation(term) ? term_substitute(subject->facts->pool, term, in_next_iteration, context) : NULL;
}

static bool is_zero(const Term *term)
{
    return term && term_is_literal(uncast(term), 0);
}

/* The term in the loop's first iteration, with the zeros that this brings folded away. */
static const Term *in_first_iteration(const void *context, const Term *term)
{
    const Staging *s = context;
    term = term_strip(term);
    if (term->kind == TERM_CARRIED && term->stmt == s->staging->loop)
        return in_first_iteration(s, term->a);
    if (!is_operation(term))
        return term;
    term = term_substitute(s->subject->facts->pool, term, in_first_iteration, s);
    const Term *a = term->a, *b = term->b;
    if ((is_sum(term) || term->kind == TERM_INDEX) && is_zero(b))
        return a;
    if (is_sum(term) && is_zero(a))
        return b;
    if (term->kind == TERM_BINARY && term->op == OP_MUL && term->type->kind == TYPE_INTEGER &&
        (is_zero(a) || is_zero(b)))
        return is_zero(a) ? a : b;
    return term;
}

static bool same_at_first(const Subject *subject, const StagedValue *staging, const Term *a, const Term *b)
{
    a = in_first_iteration(&(Staging){subject, staging}, a);
    b = in_first_iteration(&(Staging){subject, staging}, b);
    if (a->kind == TERM_LITERAL && b->kind == TERM_LITERAL)
        return a->type == b->type &&
               ((!a->value && !b->value) || (a->text && b->text && string_equal(a->text, b->text)));
    return term_equal(a, b);
}

static bool starts_alike(const Subject *subject, const StagedValue *staging, const Choice *value, const Choice *first)
{
    return value->kind == first->kind && same_at_first(subject, staging, value->term, first->term) &&
           (value->kind != CHOICE_SELECT || (starts_alike(subject, staging, value->chosen, first->chosen) &&
                                             starts_alike(subject, staging, value->other, first->other)));
}

/* A guard around either load may only ask whether the iteration that it is for will come. */
static bool find_variable(const Subject *subject, const Term *carried, StagedValue *staging)
{
    const Term *test = facts_of(subject->facts, carried->stmt)->condition;
    staging->loop = carried->stmt;
    if (!carried->variable || !test || staging->loop->loop.kind == LOOP_DO ||
        stmt_loop(staging->store) != staging->loop || !stmt_contains(staging->loop->body, staging->store))
        return false;
    const Term *next = term_strip(carried->next), *first = term_strip(carried->a);
    const Term *guard = next->kind == TERM_SELECT ? in_next_iteration(&(Staging){subject, staging}, next->a) : NULL;
    staging->value = guard && term_equal(guard, test) ? next->b : carried->next;
    staging->first =
        first->kind == TERM_SELECT && same_at_first(subject, staging, first->a, test) ? first->b : carried->a;
    VEC_PUSH(subject->arena, staging->variables, (Variable *)carried->variable);
    return true;
}

/* ---- Both ---- */

bool find_staging(const Subject *subject, const Stmt *store, StagedValue *staging)
{
    const Term *value = term_strip(facts_of(subject->facts, store)->value);
    *staging = (StagedValue){.store = store};
    if (value->kind == TERM_CARRIED)
        return find_variable(subject, value, staging);
    return value->kind == TERM_LOAD && (find_local(subject, value, staging) || find_array(subject, value, staging));
}

static const Choice *restated(const Subject *subject, const StagedValue *staging, const Choice *choice)
{
    Choice *result = ARENA_NEW(subject->arena, Choice);
    *result = *choice;
    result->term = (staging->first ? in_next_iteration : at_index)(&(Staging){subject, staging}, choice->term);
    if (choice->kind == CHOICE_SELECT) {
        result->chosen = restated(subject, staging, choice->chosen);
        result->other = restated(subject, staging, choice->other);
    }
    return result->term && (choice->kind != CHOICE_SELECT || (result->chosen && result->other)) ? result : NULL;
}

const Choice *staging_restate(const Subject *subject, const StagedValue *staging, const Choice *value,
                              const Choice *first)
{
    const Choice *result = value->kind == CHOICE_FILL ? NULL
                           : !staging->loop           ? value
                                                      : restated(subject, staging, value);
    return result && (!first || starts_alike(subject, staging, result, first)) ? result : NULL;
}
