#include "checker/machine.h"

enum { MAX_FIELDS = 24, LANES = 32, INNER_GRID = 3, SLOPE_STEPS = 4 };

typedef struct Field {
    int64_t offset;
    const Type *type;
    Value value;
    const struct Field *next;
} Field;

static Grade worst(Grade a, Grade b)
{
    return a < b ? a : b;
}

static bool is_known(Value value)
{
    return value.grade >= GRADE_GUESSED;
}

static Value unknown(Grade grade)
{
    return (Value){.grade = grade <= GRADE_DATA ? grade : GRADE_UNKNOWN};
}

static bool is_aggregate(const Type *type)
{
    return type->kind == TYPE_RECORD || type->kind == TYPE_ARRAY;
}

/* ---- Guesses ---- */

static Value guessed(const Machine *m, const Type *type, unsigned ordinal)
{
    if (is_aggregate(type))
        return (Value){.grade = GRADE_GUESSED};
    if (type->kind == TYPE_BOOL)
        return (Value){.bits = m->guess.flags >> ordinal % 32 & 1, .grade = GRADE_GUESSED};
    if (type->kind != TYPE_INTEGER || type->size < 2)
        return unknown(GRADE_DATA);
    const int step = (int)(ordinal % SLOPE_STEPS), slope = m->guess.slope;
    const int64_t size = m->guess.size << (slope > 0 ? step : slope < 0 ? SLOPE_STEPS - 1 - step : 0);
    return (Value){.bits = integer_wrap(type, (uint64_t)size), .grade = GRADE_GUESSED};
}

static bool is_parameter(const Term *term, const Variable *parameter)
{
    return term && term_strip(term)->kind == TERM_PARAMETER && term_strip(term)->variable == parameter;
}

static bool is_flag(const Facts *facts, const Variable *parameter)
{
    bool is_tested = parameter->type->kind == TYPE_BOOL;
    VEC_FOR (term, facts->pool->terms) {
        if (term->kind == TERM_NAMED || !(is_parameter(term->a, parameter) || is_parameter(term->b, parameter)))
            continue;
        int64_t constant;
        const bool is_equality = term->kind == TERM_BINARY && (term->op == OP_EQ || term->op == OP_NE) &&
                                 (term_constant(term->a, &constant) || term_constant(term->b, &constant));
        if (!is_equality && !(term->kind == TERM_CAST && term->type->kind == TYPE_BOOL))
            return parameter->type->kind == TYPE_BOOL;
        is_tested = true;
    }
    return is_tested;
}

Machine machine_new(Arena *arena, const Facts *facts, Guess guess)
{
    Machine m = {.arena = arena,
                 .facts = facts,
                 .guess = guess,
                 .threads = (int)shape_threads(guess.shape),
                 .lanes = ARENA_ARRAY(arena, Value *, facts->kernel->variables.count)};
    unsigned flags = 0, sizes = 0;
    for (size_t i = 0; i < facts->kernel->parameters.count; i++) {
        const Variable *parameter = facts->kernel->parameters.items[i];
        Value value = {.object = parameter->id + 1, .grade = GRADE_GUESSED};
        if (parameter->type->kind != TYPE_POINTER)
            value = is_flag(facts, parameter) ? guessed(&m, &condition_type, flags++)
                                              : guessed(&m, parameter->type, sizes++);
        if (guess.launch && i < guess.launch->arguments.count && guess.launch->arguments.items[i] >= 0)
            value = (Value){.bits = guess.launch->arguments.items[i], .grade = GRADE_EXACT};
        for (int thread = 0; thread < m.threads; thread++)
            *machine_variable(&m, parameter, thread) = value;
    }
    return m;
}

Value *machine_variable(Machine *m, const Variable *variable, int thread)
{
    if (!m->lanes[variable->id])
        m->lanes[variable->id] = ARENA_ARRAY(m->arena, Value, m->threads);
    return &m->lanes[variable->id][thread];
}

const Variable *machine_object(const Machine *m, Value pointer)
{
    return is_known(pointer) && pointer.object ? m->facts->kernel->variables.items[pointer.object - 1] : NULL;
}

/* ---- Records ---- */

static Value extract(const Machine *m, Value record, int64_t offset, const Type *type)
{
    for (const Field *field = record.fields; field; field = field->next) {
        const int64_t end = field->offset + field->type->size;
        if (field->offset == offset && field->type == type)
            return field->value;
        if (is_aggregate(field->type) && field->offset <= offset && offset + type->size <= end)
            return extract(m, field->value, offset - field->offset, type);
        if (field->offset < offset + type->size && offset < end)
            return unknown(field->value.grade);
    }
    return record.grade == GRADE_GUESSED ? guessed(m, type, (unsigned)offset / 4) : unknown(record.grade);
}

/* The newest field comes first, and hides those beneath it. */
static Value insert(Machine *m, Value record, int64_t offset, const Type *type, Value value)
{
    if (!record.fields && !is_known(record) && !is_known(value) && !(is_aggregate(type) && value.fields))
        return unknown(value.grade);
    Field *newest = ARENA_NEW(m->arena, Field), *last = newest;
    *newest = (Field){offset, type, value, NULL};
    int count = 1;
    for (const Field *field = record.fields; field; field = field->next) {
        if (field->offset == offset && field->type == type) {
            last->next = field->next;
            break;
        }
        if (++count > MAX_FIELDS)
            return (Value){.fields = newest, .grade = GRADE_UNKNOWN};
        Field *copy = ARENA_NEW(m->arena, Field);
        *copy = (Field){field->offset, field->type, field->value, NULL};
        last->next = copy;
        last = copy;
    }
    m->steps += count;
    return (Value){.fields = newest, .grade = record.grade};
}

/* ---- Expressions ---- */

static Value builtin(const Machine *m, Builtin which, int thread)
{
    const int64_t *size = m->guess.shape.size;
    Value value = {.bits = LANES, .grade = GRADE_EXACT};
    if (which == BUILTIN_THREAD_X)
        value.bits = thread % (int)size[0];
    else if (which == BUILTIN_THREAD_Y)
        value.bits = thread / (int)size[0] % (int)size[1];
    else if (which == BUILTIN_THREAD_Z)
        value.bits = thread / (int)(size[0] * size[1]);
    else if (which <= BUILTIN_BLOCK_DIM_Z)
        value.bits = size[which - BUILTIN_BLOCK_DIM_X];
    else if (which <= BUILTIN_BLOCK_Z)
        value = (Value){.bits = m->guess.inner_block, .grade = GRADE_GUESSED};
    else if (which <= BUILTIN_GRID_DIM_Z)
        value = (Value){.bits = m->guess.inner_block ? INNER_GRID : 1, .grade = GRADE_GUESSED};
    return value;
}

static Value logic(Machine *m, const Expr *expr, int thread)
{
    const int64_t decisive = expr->op == OP_OR;
    const Value a = machine_evaluate(m, expr->a, thread);
    if (is_known(a) && a.bits == decisive)
        return a;
    const Value b = machine_evaluate(m, expr->b, thread);
    if (is_known(b) && b.bits == decisive)
        return b;
    return (Value){.bits = !decisive, .grade = worst(a.grade, b.grade)};
}

/* Objects are taken to lie at well aligned addresses other than null, which is a guess. */
static Value address_operation(const Expr *expr, Value a, Value b, Value result)
{
    const bool compares = expr->op >= OP_LT && expr->op <= OP_NE;
    if (a.object == b.object && (compares || expr->op == OP_SUB))
        return result;
    if (expr->op == OP_EQ || expr->op == OP_NE)
        return (Value){.bits = expr->op == OP_NE, .grade = worst(result.grade, GRADE_GUESSED)};
    const bool moves = expr->op == OP_ADD || (expr->op == OP_SUB && a.object);
    if ((a.object && b.object) || (!moves && (!a.object || (expr->op != OP_BIT_AND && expr->op != OP_REM))))
        return unknown(GRADE_UNKNOWN);
    const bool rounds = expr->op == OP_BIT_AND && (int32_t)b.bits < 0;
    result.object = moves || rounds ? a.object + b.object : 0;
    result.grade = moves ? result.grade : worst(result.grade, GRADE_GUESSED);
    return result;
}

static Value operation(Machine *m, const Expr *expr, int thread)
{
    if (expr->op == OP_AND || expr->op == OP_OR)
        return logic(m, expr, thread);
    const Value a = machine_evaluate(m, expr->a, thread);
    const Value b = expr->b ? machine_evaluate(m, expr->b, thread) : (Value){.grade = GRADE_EXACT};
    Value result = {.grade = worst(a.grade, b.grade)};
    uint64_t bits;
    if (!is_known(result) || is_aggregate(expr->a->type) || is_aggregate(expr->type) ||
        !integer_apply(expr->op, expr->a->type, a.bits, b.bits, &bits))
        return unknown(result.grade);
    result.bits = integer_wrap(expr->type, bits);
    return a.object || b.object ? address_operation(expr, a, b, result) : result;
}

static Value cast(const Type *from, const Type *to, Value value)
{
    if (from == to)
        return value;
    if (!is_known(value) || is_aggregate(from) ||
        (to->kind != TYPE_BOOL && to->kind != TYPE_INTEGER && to->kind != TYPE_POINTER))
        return unknown(value.grade);
    if (to->kind == TYPE_BOOL)
        return (Value){.bits = value.bits || value.object, .grade = value.grade};
    value.bits = integer_wrap(to, (uint64_t)value.bits);
    return value;
}

static Value choice(Machine *m, const Expr *expr, int thread)
{
    const Value condition = machine_evaluate(m, expr->a, thread);
    if (!is_known(condition))
        return unknown(condition.grade);
    Value value = machine_evaluate(m, condition.bits ? expr->b : expr->c, thread);
    if (!is_aggregate(expr->type))
        value.grade = worst(value.grade, condition.grade);
    return value;
}

static Value moved(Value pointer, Value count, int64_t unit)
{
    const Grade grade = worst(pointer.grade, count.grade);
    if (grade < GRADE_GUESSED || count.object)
        return unknown(grade);
    const uint64_t offset = (uint64_t)pointer.bits + (uint64_t)count.bits * (uint64_t)unit;
    return (Value){.bits = (int64_t)offset, .object = pointer.object, .grade = grade};
}

static Value unmodelled(Machine *m, const Expr *expr, int thread)
{
    Grade grade = expr->a || expr->type->kind == TYPE_INTEGER ? GRADE_EXACT : GRADE_DATA;
    const Expr *operands[] = {expr->a, expr->b, expr->c};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (operands[i])
            grade = worst(grade, machine_evaluate(m, operands[i], thread).grade);
    return unknown(grade);
}

Value machine_evaluate(Machine *m, const Expr *expr, int thread)
{
    m->steps++;
    switch (expr->kind) {
    case EXPR_INTEGER:
        return (Value){.bits = expr->value, .grade = GRADE_EXACT};
    case EXPR_BUILTIN:
        return builtin(m, expr->builtin, thread);
    case EXPR_VARIABLE:
        return *machine_variable(m, expr->variable, thread);
    case EXPR_UNARY:
    case EXPR_BINARY:
        return operation(m, expr, thread);
    case EXPR_SELECT:
        return choice(m, expr, thread);
    case EXPR_CAST:
        return cast(expr->a->type, expr->type, machine_evaluate(m, expr->a, thread));
    case EXPR_ADDRESS:
        return (Value){.object = expr->variable->id + 1, .grade = GRADE_EXACT};
    case EXPR_DECAY:
        return machine_evaluate(m, expr->a, thread);
    case EXPR_INDEX:
        return moved(machine_evaluate(m, expr->a, thread), machine_evaluate(m, expr->b, thread),
                     expr->type->element->size);
    case EXPR_MEMBER:
        return moved(machine_evaluate(m, expr->a, thread), (Value){.bits = expr->value, .grade = GRADE_EXACT}, 1);
    case EXPR_EXTRACT:
        return is_aggregate(expr->a->type) ? extract(m, machine_evaluate(m, expr->a, thread), expr->value, expr->type)
                                           : unmodelled(m, expr, thread);
    case EXPR_INSERT: {
        const Value record = machine_evaluate(m, expr->a, thread);
        return is_aggregate(expr->type)
                   ? insert(m, record, expr->value, expr->b->type, machine_evaluate(m, expr->b, thread))
                   : unknown(record.grade);
    }
    case EXPR_LITERAL:
    case EXPR_PURE:
        return unmodelled(m, expr, thread);
    default:
        return unknown(GRADE_UNKNOWN);
    }
}

/* ---- Memory ---- */

Value machine_load(Machine *m, const Stmt *load, int thread)
{
    const StmtFacts *known = facts_of(m->facts, load);
    if (load->kind != STMT_LOAD || load->access.is_volatile || !known->accesses.count)
        return unknown(GRADE_UNKNOWN);
    const unsigned spaces = known->accesses.items[0]->spaces;
    if (!(spaces & SPACE_LOCAL)) {
        /* What a thread finds in shared memory, the kernel put there, so it cannot be made up. */
        const bool is_setting = !known->address->varies && !(spaces & SPACE_SHARED);
        return is_setting ? guessed(m, load->variable->type, load->id) : unknown(GRADE_DATA);
    }
    const Value address = machine_evaluate(m, load->address, thread);
    const Variable *object = machine_object(m, address);
    if (!object || object->storage != STORAGE_LOCAL)
        return unknown(GRADE_UNKNOWN);
    const Value whole = *machine_variable(m, object, thread);
    if (object->type == load->variable->type && !address.bits)
        return whole;
    return is_aggregate(object->type) ? extract(m, whole, address.bits, load->variable->type) : unknown(whole.grade);
}

void machine_store(Machine *m, const Stmt *store, int thread)
{
    const Value address = store->kind == STMT_STORE ? machine_evaluate(m, store->address, thread) : (Value){0};
    const Variable *object = machine_object(m, address);
    if (!object) {
        VEC_FOR (access, facts_of(m->facts, store)->accesses)
            VEC_FOR (root, access->roots)
                if (access->writes && root->storage == STORAGE_LOCAL)
                    *machine_variable(m, root, thread) = unknown(GRADE_UNKNOWN);
    } else if (object->storage == STORAGE_LOCAL) {
        const Type *type = store->value->type;
        const Value value = machine_evaluate(m, store->value, thread);
        Value *whole = machine_variable(m, object, thread);
        if (object->type == type && !address.bits)
            *whole = value;
        else
            *whole = is_aggregate(object->type) ? insert(m, *whole, address.bits, type, value) : unknown(value.grade);
    }
}
