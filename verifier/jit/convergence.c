/* Gives wave-wide operations the positions that machine/waves.h describes.
 *
 * Blocks are put in a weak topological order (Bourdoncle, 1993): every edge goes forwards except to the head of a loop,
 * and each loop's blocks lie together. The order of the source would not do, since goto and cleanups break it. */
#include "verifier/jit/builder.h"

#include "verifier/machine/waves.h"

#include <stdlib.h>

typedef struct {
    LLVMBasicBlockRef block;
    uint32_t visit; /* zero before the search reaches it, and PLACED after it is done */
} Node;

#define PLACED UINT32_MAX

/* The search finds blocks last first, so positions count down. */
typedef struct {
    FunctionBuilder *function;
    Arena arena;
    VEC(Node) nodes; /* sorted by address */
    VEC(Node *) stack;
    uint32_t visits;
} Search;

static LLVMValueRef position_address(const FunctionBuilder *function)
{
    return constant_address(function->pointer, (uintptr_t)&running.position);
}

static LLVMValueRef position_constant(const FunctionBuilder *function, uint32_t position)
{
    return LLVMConstInt(LLVMInt32TypeInContext(function->context), position, false);
}

void convergence_mark(FunctionBuilder *function)
{
    LLVMBuildStore(function->builder, position_constant(function, 0), position_address(function));
    function->has_wave_operations = true;
}

static uint32_t take_position(const Search *search)
{
    return UINT32_MAX - ++search->function->instrumenter->positions_used;
}

static void number_block(const Search *search, LLVMBasicBlockRef block)
{
    LLVMValueRef address = position_address(search->function);
    for (LLVMValueRef at = LLVMGetLastInstruction(block); at; at = LLVMGetPreviousInstruction(at))
        if (LLVMIsAStoreInst(at) && LLVMGetOperand(at, 1) == address)
            LLVMSetOperand(at, 0, position_constant(search->function, take_position(search)));
}

static int compare_nodes(const void *a, const void *b)
{
    const uintptr_t left = (uintptr_t)((const Node *)a)->block, right = (uintptr_t)((const Node *)b)->block;
    return (left > right) - (left < right);
}

static Node *node_of(const Search *search, LLVMBasicBlockRef block)
{
    return bsearch(&(Node){.block = block}, search->nodes.items, search->nodes.count, sizeof(Node), compare_nodes);
}

static uint32_t visit(Search *search, Node *node);

/* Returns the earliest visit that the successors lead back to. Going through them backwards puts the first arm of a
 * branch first. */
static uint32_t visit_successors(Search *search, const Node *node)
{
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(node->block);
    uint32_t earliest = PLACED;
    for (unsigned i = LLVMGetNumSuccessors(terminator); i-- > 0;) {
        Node *next = node_of(search, LLVMGetSuccessor(terminator, i));
        const uint32_t reached = next->visit ? next->visit : visit(search, next);
        earliest = reached < earliest ? reached : earliest;
    }
    return earliest;
}

static void place_loop(Search *search, const Node *head)
{
    FunctionBuilder *function = search->function;
    const uint32_t end = take_position(search), used = function->instrumenter->positions_used;
    visit_successors(search, head);
    number_block(search, head->block);
    if (function->instrumenter->positions_used == used) {
        function->instrumenter->positions_used--;
        return;
    }
    LLVMValueRef first = LLVMGetFirstInstruction(head->block);
    while (LLVMIsAPHINode(first))
        first = LLVMGetNextInstruction(first);
    LLVMPositionBuilderBefore(function->builder, first);
    build_native_call(function->builder, function->nothing, NATIVE(waves_meet),
                      &(LLVMValueRef){word_constant(function, end)}, 1);
}

static uint32_t visit(Search *search, Node *node)
{
    const size_t depth = search->stack.count;
    VEC_PUSH(&search->arena, search->stack, node);
    const uint32_t own = node->visit = ++search->visits, earliest = visit_successors(search, node);
    if (earliest < own)
        return earliest;
    while (search->stack.count > depth)
        search->stack.items[--search->stack.count]->visit = 0;
    node->visit = PLACED;
    if (earliest == own)
        place_loop(search, node);
    else
        number_block(search, node->block);
    return PLACED;
}

void convergence_number(FunctionBuilder *function, LLVMValueRef code)
{
    Search search = {.function = function};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(code); block; block = LLVMGetNextBasicBlock(block))
        VEC_PUSH(&search.arena, search.nodes, (Node){.block = block});
    if (search.nodes.count) {
        qsort(search.nodes.items, search.nodes.count, sizeof(Node), compare_nodes);
        visit(&search, node_of(&search, LLVMGetEntryBasicBlock(code)));
    }
    arena_release(&search.arena);
}
