#include "transforms/cost/resources.h"

enum { ALIGNED_BYTES = 16, REGISTER_FILE = 64 * 1024, MOST_REGISTERS = 255, THREADS_ALLOCATED_TOGETHER = 128 };

bool kernel_uses_dynamic_shared(const Kernel *kernel)
{
    VEC_FOR (variable, kernel->variables)
        if (variable->storage == STORAGE_DYNAMIC_SHARED)
            return true;
    return false;
}

static const char *unknown_size(const Kernel *kernel)
{
    if (kernel->reads_shared_size)
        return "the code reads the size of its shared memory";
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == STMT_OPAQUE && stmt->opaque->may_add_shared && !is_testable_branch(stmt->parent))
            return "code that this build leaves out may need the rest of the shared memory";
    return kernel->library_shared_is_unknown ? "a function that it calls may need the rest of the shared memory" : NULL;
}

/* A kernel that uses no dynamic shared memory cannot test how much it is given before its static size counts. */
static bool may_pass_more_bytes(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    VEC_FOR (launch, kernel->launches)
        if (plan->instance->launches.dynamic_bytes < 0 || launch.shared_constants & CONSTANT_UNNAMED)
            return true;
    return kernel->is_observed && kernel->may_get_bytes_by_pointer;
}

const char *resources_static_obstacle(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    if (kernel_uses_dynamic_shared(kernel) || kernel->opts_into_shared || may_pass_more_bytes(plan))
        return "a launch may need the rest of the shared memory as dynamic bytes";
    return unknown_size(kernel);
}

const char *resources_dynamic_obstacle(const Plan *plan)
{
    return unknown_size(plan->subject->kernel);
}

bool resources_allow_alignment(const Plan *plan, const Variable *variable)
{
    const Kernel *kernel = plan->subject->kernel;
    bool may_pad = false;
    VEC_FOR (other, kernel->variables)
        may_pad |= other->storage == STORAGE_SHARED && other->type->size % ALIGNED_BYTES;
    const int64_t dynamic = plan->instance->launches.dynamic_bytes;
    return !may_pad || variable->storage != STORAGE_SHARED || variable->alignment >= ALIGNED_BYTES ||
           static_shared_bytes(kernel, &(ConstantSet){0}) + (dynamic > 0 ? dynamic : 0) <= STATIC_SHARED_LIMIT;
}

/* Only the vendor's compiler knows the count. This is about half of it: addresses, small arrays and accumulators. */
static int least_registers(const Facts *facts)
{
    enum { ADDRESSES = 24, LARGEST_ARRAY = 1024 };
    int64_t bytes = 0, most_carried = 0;
    VEC_FOR (variable, facts->kernel->variables)
        if (variable->storage == STORAGE_LOCAL && variable->type->size <= LARGEST_ARRAY)
            bytes += variable->type->size;
    VEC_FOR (stmt, facts->kernel->statements) {
        int64_t carried = 0;
        VEC_FOR (term, facts_of(facts, stmt)->carried)
            carried += term->type->size;
        most_carried = carried > most_carried ? carried : most_carried;
    }
    return ADDRESSES + (int)((bytes + most_carried) / 4);
}

static int registers_for(int threads)
{
    const int allocated = (threads + THREADS_ALLOCATED_TOGETHER - 1) / THREADS_ALLOCATED_TOGETHER;
    return REGISTER_FILE / (allocated * THREADS_ALLOCATED_TOGETHER) / 8 * 8;
}

/* 0 if nothing tells. */
static int largest_block(const Instance *instance)
{
    int64_t threads = 0;
    VEC_FOR (shape, instance->launches.guesses)
        threads = shape_threads(shape) > threads ? shape_threads(shape) : threads;
    VEC_FOR (launch, instance->subject.kernel->launches) {
        const int64_t launched = launch.block[0] * launch.block[1] * launch.block[2];
        threads = launched > threads && launched <= MAX_BLOCK_THREADS ? launched : threads;
    }
    return (int)threads;
}

/* ptxas warns of more threads than an SM holds, and the smallest SM holds one block of the largest size. */
static RegisterBound added_blocks(const RewriteOptions *options, const Kernel *kernel, int threads)
{
    const Function *function = kernel->function;
    const int most = kernel->max_threads ? (int)kernel->max_threads : threads;
    /* The argument counts blocks of the declared size, which may be above the launched one. */
    const int blocks = threads && most > threads ? kernel->hints.blocks * threads / most : kernel->hints.blocks;
    if (!blocks || !span_editable(function->lone_bound_end) || function->has_attributes_elsewhere ||
        (targets_have(options, HAS_FREE_REGISTERS) && most * blocks > MAX_BLOCK_THREADS))
        return (RegisterBound){0};
    /* HIP counts the waves on one of a CU's four SIMDs. */
    const int waves =
        (most + targets_first(options->targets)->wave_lanes - 1) / targets_first(options->targets)->wave_lanes;
    return (RegisterBound){BOUND_BLOCKS, most,
                           targets_all_have(options, HAS_FREE_REGISTERS) ? blocks : (waves * blocks + 3) / 4};
}

static bool may_fit_largest_block(const Facts *facts)
{
    return 4 * least_registers(facts) <= 3 * registers_for(MAX_BLOCK_THREADS);
}

static RegisterBound own_bound(const RewriteOptions *options, const Instance *instance)
{
    const Kernel *kernel = instance->subject.kernel;
    const int threads = largest_block(instance), least = least_registers(instance->subject.facts);
    const int fewest = registers_for(MAX_BLOCK_THREADS);
    if (kernel->function->bounds_registers)
        return added_blocks(options, kernel, threads);
    if (kernel->hints.blocks && threads)
        return (RegisterBound){BOUND_REGISTERS, threads, kernel->hints.blocks};
    /* HIP compiles every kernel for the largest block unless it is told otherwise. */
    if (!targets_have(options, HAS_FREE_REGISTERS))
        return (RegisterBound){0};
    /* With nothing to go by, a kernel that could have fitted the largest block must still fit it. */
    if (threads ? registers_for(threads) == fewest : may_fit_largest_block(instance->subject.facts))
        return (RegisterBound){BOUND_LARGEST_BLOCK, MAX_BLOCK_THREADS, 1};
    const bool is_at_risk = threads && registers_for(threads) < MOST_REGISTERS && 2 * least > registers_for(threads);
    return (RegisterBound){is_at_risk ? BOUND_REGISTERS : BOUND_NONE, threads ? threads : 1, 1};
}

void resources_bound_registers(const RewriteOptions *options, Instance *const *instances, size_t count)
{
    BoundKind kind = BOUND_NONE;
    bool varies = false, blocks_agree = true;
    for (size_t i = 0; i < count; i++) {
        instances[i]->bound = own_bound(options, instances[i]);
        kind = instances[i]->bound.kind > kind ? instances[i]->bound.kind : kind;
        varies |= instances[i]->bound.threads != instances[0]->bound.threads;
        blocks_agree &= instances[i]->bound.blocks == instances[0]->bound.blocks;
    }
    if (kind == BOUND_BLOCKS && !blocks_agree)
        kind = BOUND_NONE;
    for (size_t i = 0; i < count; i++) {
        instances[i]->bound.kind = kind;
        instances[i]->bound_varies = varies && kind != BOUND_NONE && kind != BOUND_BLOCKS;
    }
}

/* The attribute stands before the kernel's parameters and its locals. */
static bool has_only_constants(const Term *term)
{
    return !term || (term->kind != TERM_NAMED && has_only_constants(term->a) && has_only_constants(term->b) &&
                     has_only_constants(term->c));
}

static const Term *threads_of(const Plan *plan, const TileGroup *group)
{
    Scope top = scope_at(plan->subject, NULL);
    top.is_constant = true;
    const Term *threads = NULL;
    for (int axis = 0; axis < 3; axis++) {
        const Term *size = group->units.items[0]->tiles.items[0].symbolic->block[axis];
        if (size && term_is_literal(size, 1))
            continue;
        size = name_at(&top, size);
        if (!size || !has_only_constants(size))
            return NULL;
        threads = threads ? term_binary(plan->subject->facts->pool, OP_MUL, threads, size) : size;
    }
    if (!threads || threads->constants & local_constants(plan->subject->kernel))
        return NULL;
    return threads->constants & ~plan->assumed.constants ? threads : NULL;
}

PassResult resources_bound_any_block(Plan *plan)
{
    const Function *function = plan->subject->kernel->function;
    const BoundKind kind = plan->instance->bound.kind;
    const bool needs_bound = kind == BOUND_REGISTERS || plan->instance->bound_varies ||
                             (kind == BOUND_NONE && may_fit_largest_block(plan->subject->facts));
    if (!needs_bound || function->bounds_registers || !span_editable(function->name_span) ||
        !targets_have(plan->options, HAS_FREE_REGISTERS))
        return PASS_DONE;
    VEC_FOR (group, plan->decided.groups)
        if (group.is_symbolic && group.mechanism == BY_THREADS && !plan->decided.block_threads &&
            !group.units.items[0]->statement->call)
            plan->decided.block_threads = threads_of(plan, &group);
    return PASS_DONE;
}
