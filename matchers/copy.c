#include "matchers/copy.h"

#include "analysis/sync/membar.h"
#include "analysis/values/effects.h"
#include "analysis/values/enumerate.h"
#include "analysis/values/scope.h"
#include "core/support/text.h"
#include "matchers/accessors.h"
#include "matchers/conversions.h"
#include "matchers/forwarding.h"
#include "matchers/register_staging.h"
#include "matchers/tile_loads.h"

enum { FROM_OUTSIDE = 1, FROM_SHARED = 2, FROM_TEXTURE = 4 };

static const Access *access_of(const Subject *subject, const Stmt *stmt)
{
    return facts_of(subject->facts, stmt)->accesses.items[0];
}

/* True if the load reads local memory that some statement fills straight from global memory. */
static bool reads_staging_array(const Subject *subject, const Stmt *load)
{
    const Access *read = access_of(subject, load);
    if (read->spaces != SPACE_LOCAL)
        return false;
    VEC_FOR (stmt, subject->kernel->statements) {
        const StmtFacts *facts = facts_of(subject->facts, stmt);
        const bool is_assigned = stmt->kind == STMT_ASSIGN && stmt->variable == read->roots.items[0];
        if (!facts->is_reachable ||
            !(is_assigned || (stmt->kind == STMT_STORE && VEC_HAS(facts->address->roots, read->roots.items[0]))))
            continue;
        const Term *value = term_strip(facts->value);
        value = value->kind == TERM_SELECT ? term_strip(value->b) : value;
        if (value->kind == TERM_LOAD && access_of(subject, value->stmt)->spaces == SPACE_GLOBAL)
            return true;
    }
    return false;
}

/* Where the data in a value was read from; conditions and addresses do not count. */
static unsigned origins(const Subject *subject, const Term *term)
{
    if (!term)
        return 0;
    if (term->kind == TERM_LOAD) {
        const unsigned spaces = access_of(subject, term->stmt)->spaces;
        const bool is_outside = spaces & (SPACE_GLOBAL | SPACE_CONSTANT) || reads_staging_array(subject, term->stmt);
        return is_outside ? FROM_OUTSIDE : spaces & SPACE_SHARED ? FROM_SHARED : 0;
    }
    if (term->kind == TERM_UNKNOWN)
        return term->stmt->opaque && term->stmt->opaque->kind == OPAQUE_TEXTURE ? FROM_TEXTURE : 0;
    if (term->kind == TERM_CARRIED)
        return 0;
    return (term->kind == TERM_SELECT ? 0 : origins(subject, term->a)) | origins(subject, term->b) |
           origins(subject, term->c);
}

/* True if every value of `narrow` comes back unchanged from an iteration through `wide`. */
static bool holds_bits(const Type *wide, const Type *narrow)
{
    const bool is_number = wide->kind == TYPE_INTEGER || wide->kind == TYPE_FLOAT;
    return wide == narrow || (is_number && wide->kind == narrow->kind && wide->size >= narrow->size);
}

static const Term *skip_harmless(const Term *term, const Type *stored)
{
    while (term->kind == TERM_NAMED || (term->kind == TERM_CAST && holds_bits(term->a->type, stored)))
        term = term->a;
    return term;
}

static const Choice *choice_new(const Subject *subject, Choice model)
{
    Choice *choice = ARENA_NEW(subject->arena, Choice);
    *choice = model;
    return choice;
}

/* A load of exactly the stored bytes, or of a record of which they are one field. NULL for anything else. */
static const Choice *match_load(const Subject *subject, const Term *value, const Type *stored)
{
    const Term *load = value->kind == TERM_EXTRACT && value->text ? term_strip(value->a) : value;
    if (load->kind != TERM_LOAD || value->type->size != stored->size || !holds_bits(value->type, stored))
        return NULL;
    const Term *address = load->a;
    if (load != value) {
        Type *pointer = ARENA_NEW(subject->arena, Type);
        *pointer = *address->type;
        pointer->element = value->type;
        address = term_new(
            subject->facts->pool,
            (Term){.kind = TERM_MEMBER, .type = pointer, .a = address, .value = value->value, .text = value->text});
    }
    return choice_new(subject, (Choice){.kind = CHOICE_LOAD, .term = address, .load = load->stmt});
}

static const Term *field_of(const Subject *subject, const Term *field, const Term *record)
{
    const Term *whole = term_strip(record);
    if (whole->kind == TERM_LITERAL && !whole->value && type_is_builtin(field->type))
        return term_cast(subject->facts->pool, field->type, term_integer(subject->facts->pool, &type_int, 0));
    return term_new(subject->facts->pool, (Term){.kind = TERM_EXTRACT,
                                                 .type = field->type,
                                                 .a = record,
                                                 .value = field->value,
                                                 .text = field->text,
                                                 .constants = field->constants});
}

/* A field of one of two records is one of two fields. */
static const Term *choice_outermost(const Subject *subject, const Term *value)
{
    const Term *select = value->kind == TERM_EXTRACT ? term_strip(value->a) : NULL;
    if (!select || select->kind != TERM_SELECT)
        return value;
    return term_new(subject->facts->pool, (Term){.kind = TERM_SELECT,
                                                 .type = value->type,
                                                 .a = select->a,
                                                 .b = field_of(subject, value, select->b),
                                                 .c = field_of(subject, value, select->c)});
}

/* Follows the value as far as `operand` spells it out, or all the way if that is NULL. */
static const Choice *match_choice(const Subject *subject, const Term *term, const Type *stored, const Operand *operand)
{
    const Term *value = choice_outermost(subject, skip_harmless(term, stored));
    if (value->kind == TERM_SELECT && (!operand || operand->kind == OPERAND_CHOICE)) {
        const Choice *chosen = match_choice(subject, value->b, stored, operand ? operand->chosen : NULL);
        const Choice *other = match_choice(subject, value->c, stored, operand ? operand->other : NULL);
        if (chosen->kind != CHOICE_FILL || other->kind != CHOICE_FILL)
            return choice_new(subject, (Choice){CHOICE_SELECT, value->a, NULL, chosen, other, operand});
    }
    const Choice *load = match_load(subject, value, stored);
    const bool is_spelled =
        !operand || (operand->kind == OPERAND_LOAD && value->kind == TERM_LOAD && operand->load == value->stmt);
    if (load && is_spelled)
        return choice_new(subject, (Choice){CHOICE_LOAD, load->term, load->load, NULL, NULL, operand});
    return choice_new(subject, (Choice){.kind = CHOICE_FILL, .term = term, .operand = operand});
}

/* A load whose bytes are all that the value holds, whatever their types on the way. */
static const Choice *match_bytes(const Subject *subject, const Term *term)
{
    const int64_t size = term->type->size;
    while (term->type->size == size && term->type->copies_bitwise) {
        if (term->kind == TERM_LOAD)
            return choice_new(subject, (Choice){.kind = CHOICE_LOAD, .term = term->a, .load = term->stmt});
        if (term->kind != TERM_NAMED && term->kind != TERM_INSERT && term->kind != TERM_EXTRACT && !term->keeps_bits)
            break;
        term = term->kind == TERM_INSERT ? term->b : term->a;
    }
    return NULL;
}

static bool has_exact_text(const Choice *choice)
{
    if (choice->kind == CHOICE_SELECT)
        return choice->operand->condition.exact && has_exact_text(choice->chosen) && has_exact_text(choice->other);
    if (choice->kind == CHOICE_LOAD && choice->load->access.pointer_span.file)
        return choice->load->access.pointer_span.exact;
    return choice->operand->span.exact;
}

static void collect_loads(Arena *arena, const Choice *choice, StmtList *loads)
{
    if (choice->kind == CHOICE_LOAD)
        VEC_ADD_ONCE(arena, *loads, choice->load);
    if (choice->kind == CHOICE_SELECT) {
        collect_loads(arena, choice->chosen, loads);
        collect_loads(arena, choice->other, loads);
    }
}

static bool reads_variable(const Term *term, const Variable *variable)
{
    if (!term || term->kind == TERM_CARRIED)
        return false;
    if (term->kind == TERM_NAMED && term->variable == variable)
        return true;
    return term->kind != TERM_NAMED && (reads_variable(term->a, variable) || reads_variable(term->b, variable) ||
                                        reads_variable(term->c, variable));
}

/* The first piece of the source statement that belongs to this assignment. */
static unsigned first_piece(const Subject *subject, const Stmt *store)
{
    STMT_WALK (piece, subject->kernel, stmt_source(store))
        if (!piece->is_source && piece->call == store->call && span_contains(store->span, piece->span))
            return piece->id;
    return store->id;
}

/* In `a[i] = b[i] = g[i]`, neither assignment can be replaced without the other. */
static bool is_chained(const Subject *subject, const Stmt *store)
{
    STMT_WALK (piece, subject->kernel, stmt_source(store))
        if (piece->kind == STMT_STORE && piece != store && span_contains(store->span, piece->span))
            return true;
    return false;
}

/* An assignment orders its two sides. The arguments of a call have no order. */
static const Stmt *ordered_effect(const Subject *subject, const Stmt *store)
{
    const StmtFacts *facts = facts_of(subject->facts, store);
    bool left_calls = false;
    const Stmt *effect = NULL;
    for (unsigned id = first_piece(subject, store); id < store->id; id++) {
        const Stmt *piece = subject->kernel->statements.items[id];
        if (piece->kind == STMT_STORE || (piece->opaque && !piece->opaque->only_computes) ||
            piece->kind == STMT_BARRIER)
            return piece;
        left_calls |= piece->kind == STMT_CALL && span_contains(store->access.target_span, piece->span);
        if (piece->kind != STMT_ASSIGN || is_declared_within(stmt_source(store), piece->variable))
            continue;
        effect = piece;
        if (reads_variable(facts->address, piece->variable) && reads_variable(facts->value, piece->variable))
            return piece;
    }
    return left_calls ? effect : NULL;
}

static bool is_total(const Term *term, unsigned first)
{
    if (!term || term->kind == TERM_CARRIED ||
        (term->kind == TERM_NAMED && term->variable->declaration && term->variable->declaration->id < first))
        return true;
    int64_t divisor;
    if (term->kind == TERM_BINARY && (term->op == OP_DIV || term->op == OP_REM) &&
        !(term_constant(term->b, &divisor) && divisor > 0))
        return false;
    return is_total(term->a, first) && is_total(term->b, first) && is_total(term->c, first);
}

static bool assigns_on_right(const Subject *subject, const Stmt *store)
{
    for (unsigned id = first_piece(subject, store); id < store->id; id++) {
        const Stmt *piece = subject->kernel->statements.items[id];
        if (piece->kind == STMT_ASSIGN && !is_declared_within(stmt_source(store), piece->variable) &&
            !span_contains(store->access.target_span, piece->span))
            return true;
    }
    return false;
}

/* True if the guard sets nothing for its arms, and they do only the copy's load and arithmetic that cannot fail. */
static bool arms_are_harmless(const Subject *subject, const Copy *copy)
{
    const Choice *value = copy->value;
    if (value->kind != CHOICE_SELECT || value->chosen->kind == CHOICE_SELECT || value->other->kind == CHOICE_SELECT ||
        value->chosen->kind == value->other->kind)
        return false;
    const Stmt *load = copy->loads.items[0];
    const Stmt *guard = load;
    while (guard && (guard->kind != STMT_IF || stmt_contains(guard, copy->store)))
        guard = guard->parent;
    if (!guard || (copy->form == COPY_AS_WRITTEN && assigns_on_right(subject, copy->store)))
        return false;
    while (guard->parent && !stmt_contains(guard->parent, copy->store))
        guard = guard->parent;
    STMT_WALK (piece, subject->kernel, guard) {
        const bool may_fail = (piece->kind == STMT_LOAD && piece != load) || piece->kind == STMT_TRAP ||
                              piece->kind == STMT_LOOP || piece->kind == STMT_ATOMIC;
        if (may_fail && !stmt_contains(guard->head, piece))
            return false;
    }
    return is_total(value->chosen->term, guard->id) && is_total(value->other->term, guard->id);
}

static bool loads_from(const Term *term, const Term *address)
{
    if (!term || term->kind == TERM_CARRIED)
        return false;
    if (term->kind == TERM_LOAD)
        return term_equal(term->a, address);
    return loads_from(term->a, address) || loads_from(term->b, address) || loads_from(term->c, address);
}

/* A clamp looks at the value to choose what to store, so the thread has to wait for it anyway. */
static bool inspects(const Choice *choice, const Term *address)
{
    return choice->kind != CHOICE_LOAD &&
           (loads_from(choice->term, address) ||
            (choice->kind == CHOICE_SELECT && (inspects(choice->chosen, address) || inspects(choice->other, address))));
}

static const Reason *check_operands(const Subject *subject, const Copy *copy, const Stmt *load)
{
    Arena *arena = subject->arena;
    if (inspects(copy->value, facts_of(subject->facts, load)->address))
        return refusal(arena, REASON_NOT_A_COPY, NULL, NULL, "left alone: what is stored depends on the value");
    if (reads_staging_array(subject, load))
        return refusal(arena, REASON_VALUE_REUSED, NULL, NULL, "left alone: the value waits in the local array '%s'",
                       name_of(access_of(subject, load)->roots.items[0]));
    if (load->access.is_volatile)
        return refusal(arena, REASON_VOLATILE, NULL, NULL, "left alone: the source is volatile");
    if (access_of(subject, load)->spaces != SPACE_GLOBAL)
        return refusal(arena, REASON_SOURCE_NOT_GLOBAL, NULL, NULL,
                       "left alone: the source may not be in global memory");
    if (load->access.alignment < load->access.type->alignment ||
        copy->store->access.alignment < copy->store->access.type->alignment)
        return refusal(arena, REASON_NARROW_ELEMENT, NULL, NULL, "left alone: the element is in a packed record");
    if (load->access.is_vector_lane || copy->store->access.is_vector_lane)
        return refusal(arena, REASON_NARROW_ELEMENT, NULL, NULL, "left alone: one lane of a vector has no address");
    return NULL;
}

static const Reason *check_load(const Subject *subject, const Copy *copy, const Stmt *load)
{
    Arena *arena = subject->arena;
    const Reason *reason = check_operands(subject, copy, load);
    if (reason)
        return reason;
    if (!copy->is_restated && stmt_loop(load) != stmt_loop(copy->store))
        return refusal(arena, REASON_VALUE_REUSED, load, "loaded here",
                       "left alone: the value is loaded once for many stores");
    const Stmt *obstacle = load_obstacle(subject->facts, &subject->aliasing, load, copy->store);
    if (obstacle)
        return with_hint(refusal(arena, REASON_SOURCE_MAY_BE_WRITTEN, obstacle, "because of this",
                                 "left alone: the source may change between the load and the store"),
                         no_alias_hint(subject, obstacle, access_of(subject, load)));
    return NULL;
}

static bool match_staged(const Subject *subject, Copy *copy)
{
    StagedValue staging;
    const Type *type = copy->store->access.type;
    if (!type->copies_bitwise || !find_staging(subject, copy->store, &staging))
        return false;
    const Choice *first = staging.first ? match_choice(subject, staging.first, type, NULL) : NULL;
    copy->value = staging_restate(subject, &staging, match_choice(subject, staging.value, type, NULL), first);
    if (!copy->value)
        return false;
    copy->staging_variables = staging.variables;
    copy->is_restated = staging.loop;
    copy->is_loaded_ahead = first;
    VEC_PUSH(subject->arena, copy->values, staging.value);
    if (first) {
        VEC_PUSH(subject->arena, copy->values, staging.first);
        collect_loads(subject->arena, first, &copy->loads);
    }
    return true;
}

/* After `T v; if (c) v = g[i];`, a store under the same `c` has the loaded value, and never the undefined one. */
static const Term *stored_value(const Subject *subject, const Stmt *store)
{
    const StmtFacts *facts = facts_of(subject->facts, store);
    const Term *select = term_strip(facts->value);
    if (select->kind == TERM_SELECT && term_strip(select->c)->kind == TERM_UNDEFINED)
        for (const PathCondition *path = facts->path; path; path = path->outer)
            if (term_equal(path->condition, select->a))
                return select->b;
    return facts->value;
}

static const Reason *match_value(const Subject *subject, Copy *copy)
{
    const Stmt *store = copy->store;
    const Term *value = stored_value(subject, store);
    VEC_PUSH(subject->arena, copy->values, value);
    const bool has_text = store->access.operand && span_editable(store->span) && store->access.target_span.exact &&
                          !is_chained(subject, store);
    if (match_staged(subject, copy)) {
        copy->form = has_text ? COPY_INDIRECT : COPY_IN_MACRO;
        return NULL;
    }
    if (term_strip(value)->kind == TERM_CARRIED)
        return refusal(subject->arena, REASON_VALUE_REUSED, NULL, NULL,
                       "left alone: an earlier iteration loads the value, from a place that this one cannot name");
    if (has_text) {
        copy->value = match_choice(subject, value, store->access.type, store->access.operand);
        if (copy->value->kind != CHOICE_FILL && has_exact_text(copy->value))
            return NULL;
    }
    copy->form = has_text ? COPY_INDIRECT : COPY_IN_MACRO;
    copy->value = match_choice(subject, value, store->access.type, NULL);
    if (copy->value->kind != CHOICE_FILL && store->access.type->copies_bitwise)
        return NULL;
    const Choice *bytes = match_bytes(subject, value);
    if (bytes) {
        copy->value = bytes;
        copy->form = COPY_IN_MACRO;
        copy->is_bytewise = copy->keeps_load = true;
        copy->constants = value->constants | facts_of(subject->facts, store)->address->constants;
        return NULL;
    }
    if (origins(subject, value) & FROM_TEXTURE)
        return refusal(subject->arena, REASON_TEXTURE, NULL, NULL, "left alone: the value comes from a texture");
    const Term *cast = skip_harmless(value, store->access.type);
    if (cast->kind == TERM_CAST || (cast->kind == TERM_LOAD && cast->type != store->access.type))
        return refusal(subject->arena, REASON_NOT_A_COPY, NULL, NULL, "left alone: '%s' is converted to '%s'",
                       (cast->kind == TERM_CAST ? cast->a : cast)->type->spelling, store->access.type->spelling);
    return refusal(subject->arena, REASON_NOT_A_COPY, NULL, NULL, "left alone: the value is computed, not copied");
}

typedef struct {
    const Stmt *store, *reader;
} Watch;

static void watch_readers(void *context, const Hazard *hazard)
{
    Watch *watch = context;
    if (hazard->kind != HAZARD_SHARED)
        return;
    const Event *earlier = hazard->earlier.event, *later = hazard->later;
    const Event *other = earlier->stmt == watch->store ? later : later->stmt == watch->store ? earlier : NULL;
    watch->reader = other && other->access->reads ? other->stmt : watch->reader;
}

/* `volatile` matters only to a reader that no block barrier orders against the store. NULL if there is none. */
static const Stmt *unordered_reader(const Subject *subject, const Stmt *store)
{
    const Schedule as_written = schedule_empty(subject->arena, subject->kernel);
    Watch watch = {.store = store};
    membar_analyse_races(subject->facts, &subject->aliasing, &as_written, (RaceScope){.is_shared_only = true},
                         watch_readers, &watch);
    return watch.reader;
}

static bool match_at_load(const Subject *subject, Copy *copy)
{
    const DoubleBuffer found = match_double_buffer(subject, copy->store, copy->tile);
    if (!found.fill || access_of(subject, copy->store)->spaces != SPACE_SHARED)
        return false;
    const Term *value = facts_of(subject->facts, found.fill)->value;
    const Operand *operand = stmt_access(found.fill)->operand;
    /* The checks of a copy's value take the fill for its store. */
    Copy fill = {.store = found.fill, .tile = copy->tile, .form = operand ? COPY_AS_WRITTEN : COPY_INDIRECT};
    fill.value = match_choice(subject, value, copy->store->access.type, operand);
    if (fill.value->kind == CHOICE_FILL || (operand && !has_exact_text(fill.value)))
        return false;
    collect_loads(subject->arena, fill.value, &fill.loads);
    VEC_FOR (load, fill.loads)
        if (stmt_source(load) != stmt_source(found.fill) || load->access.type != copy->store->access.type ||
            check_operands(subject, &(Copy){.store = copy->store, .value = fill.value}, load))
            return false;
    *copy = (Copy){.store = copy->store,
                   .tile = copy->tile,
                   .value = fill.value,
                   .loads = fill.loads,
                   .form = COPY_AT_LOAD,
                   .statement = stmt_source(copy->store),
                   .double_buffer = found,
                   .constants = found.constants,
                   .can_speculate = arms_are_harmless(subject, &fill)};
    VEC_PUSH(subject->arena, copy->values, value);
    return true;
}

static const Reason *match_copy(const Subject *subject, Copy *copy)
{
    Arena *arena = subject->arena;
    const Stmt *store = copy->store;
    if (is_turned_off(store))
        return refusal(arena, REASON_TURNED_OFF, NULL, NULL, "left alone: a comment turns copylift off");
    if (match_at_load(subject, copy))
        return NULL;
    const Reason *reason = match_value(subject, copy);
    if (reason)
        return reason;
    const Stmt *reader = store->access.is_volatile ? unordered_reader(subject, store) : NULL;
    if (reader)
        return refusal(arena, REASON_VOLATILE, reader, "here",
                       "left alone: '%s' is volatile, and is read with no barrier in between", name_of(copy->tile));
    if (access_of(subject, store)->spaces != SPACE_SHARED)
        return refusal(arena, REASON_TARGET_NOT_SHARED, NULL, NULL,
                       "left alone: the destination may not be in shared memory");
    collect_loads(arena, copy->value, &copy->loads);
    VEC_FOR (load, copy->loads)
        if ((reason = check_load(subject, copy, load)))
            return reason;
    VEC_FOR (load, copy->loads)
        copy->is_loaded_ahead |= !copy->is_restated && stmt_loop(store) && tile_is_read_between(subject, load, store);
    const Stmt *effect = copy->form == COPY_AS_WRITTEN ? ordered_effect(subject, store) : NULL;
    if (effect)
        return refusal(arena, REASON_SIDE_EFFECT, effect, "this one",
                       "left alone: the order of the two sides matters to a side effect");
    if (copy->staging_variables.count)
        return NULL;
    copy->can_speculate =
        arms_are_harmless(subject, copy) && (copy->form == COPY_AS_WRITTEN || !selection_would_round(subject, copy));
    match_accessors(subject, copy);
    return NULL;
}

/* True for a variable that an earlier iteration may have loaded from global memory. */
static bool is_carried_load(const Subject *subject, const Term *value)
{
    enum { MOST_ITERATIONS = 8 };
    value = term_strip(value);
    if (value->kind != TERM_CARRIED)
        return false;
    for (int iterations = 0; value->kind == TERM_CARRIED && iterations < MOST_ITERATIONS; iterations++)
        for (value = term_strip(value->next); value->kind == TERM_SELECT;)
            value = term_strip(value->b);
    return value->kind == TERM_LOAD && access_of(subject, value->stmt)->spaces == SPACE_GLOBAL;
}

/* The variable in local memory that is stored whole, if it is ever assigned a value from outside. */
static const Variable *hidden_holder(const Subject *subject, const Stmt *store)
{
    const Variable *holder = store->value->kind == EXPR_VARIABLE ? store->value->variable : NULL;
    if (holder && holder->storage == STORAGE_LOCAL)
        VEC_FOR (stmt, subject->kernel->statements)
            if (stmt->variable == holder && origins(subject, facts_of(subject->facts, stmt)->result) == FROM_OUTSIDE)
                return holder;
    return NULL;
}

/* True if a loop that synchronises its block waits at the store for a load, however the value is made from that. */
static bool stalls_tile_loop(const Subject *subject, const Stmt *store, const Variable *tile, unsigned from)
{
    const Stmt *loop = loop_reading(subject, store, tile);
    /* What the compute accumulates is no tile load, though some of its operands may be global. */
    return loop && holds_block_barrier(subject->kernel, loop) && loads_awaited_by(subject, loop, store).count &&
           (from & FROM_OUTSIDE || !is_made_from_shared(subject, loop, store));
}

Copies match_copies(const Subject *subject)
{
    Copies copies = {0};
    VEC_FOR (stmt, subject->kernel->statements) {
        const StmtFacts *facts = facts_of(subject->facts, stmt);
        if (stmt->kind != STMT_STORE || !facts->is_reachable)
            continue;
        const Variable *tile = NULL;
        VEC_FOR (root, facts->address->roots)
            tile = !tile && variable_is_shared(root) ? root : tile;
        const unsigned from = is_carried_load(subject, facts->value) ? FROM_OUTSIDE : origins(subject, facts->value);
        const Variable *holder = tile && !from ? hidden_holder(subject, stmt) : NULL;
        const bool is_staged = (from || holder) && !(from & FROM_SHARED);
        if (!tile || (!is_staged && !stalls_tile_loop(subject, stmt, tile, from)))
            continue;
        Copy *copy = ARENA_NEW(subject->arena, Copy);
        *copy = (Copy){.store = stmt, .tile = tile};
        copy->refusal = holder ? refusal(subject->arena, REASON_VALUE_REUSED, NULL, NULL,
                                         "left alone: the value waits in '%s', whose address is taken", name_of(holder))
                        : is_staged ? match_copy(subject, copy)
                                    : refusal(subject->arena, REASON_NOT_A_COPY, NULL, NULL,
                                              "left alone: the value is computed, not copied");
        VEC_PUSH(subject->arena, copies, copy);
    }
    match_forwarders(subject, copies);
    return copies;
}

void match_write_backs(const Subject *subject, Copies *copies)
{
    VEC_FOR (stmt, subject->kernel->statements) {
        const StmtFacts *facts = facts_of(subject->facts, stmt);
        if (stmt->kind != STMT_STORE || !facts->is_reachable || !stmt->access.operand || stmt->access.is_volatile ||
            !stmt->access.type->copies_bitwise || access_of(subject, stmt)->spaces != SPACE_GLOBAL)
            continue;
        const Choice *value = match_choice(subject, facts->value, stmt->access.type, stmt->access.operand);
        const Variable *tile =
            value->kind == CHOICE_LOAD ? access_shared_object(access_of(subject, value->load)) : NULL;
        if (!tile || value->load->access.is_volatile || !value->term->varies)
            continue;
        Copy *copy = ARENA_NEW(subject->arena, Copy);
        *copy = (Copy){.store = stmt, .tile = tile, .is_write_back = true, .value = value};
        VEC_PUSH(subject->arena, copy->loads, value->load);
        if (is_turned_off(stmt))
            copy->refusal =
                refusal(subject->arena, REASON_TURNED_OFF, NULL, NULL, "left alone: a comment turns copylift off");
        VEC_PUSH(subject->arena, *copies, copy);
    }
}

Copy *copy_at(Copies copies, const Stmt *store)
{
    VEC_FOR (copy, copies)
        if (copy->store == store)
            return copy;
    return NULL;
}
