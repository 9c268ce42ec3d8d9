#include "verifier/jit/builder.h"

#include "core/support/text.h"
#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/order.h"

#include <string.h>

/* Whether the pointer is plainly into one of the thread's own variables. */
static bool is_local(LLVMValueRef pointer)
{
    while (LLVMIsAGetElementPtrInst(pointer) || LLVMIsAAddrSpaceCastInst(pointer))
        pointer = LLVMGetOperand(pointer, 0);
    return LLVMIsAAllocaInst(pointer) != NULL;
}

static LLVMValueRef address_of(const FunctionBuilder *function, LLVMValueRef pointer)
{
    return LLVMBuildPtrToInt(function->builder, pointer, function->word, "");
}

static LLVMValueRef site_of(const FunctionBuilder *function, LLVMValueRef instruction, SiteKind kind)
{
    return word_constant(function, site_for_instruction(function->instrumenter->jit, instruction, kind));
}

static LLVMValueRef size_of(const FunctionBuilder *function, LLVMValueRef value)
{
    return word_constant(function, LLVMStoreSizeOfType(function->layout, LLVMTypeOf(value)));
}

/* The instruction stays, and works on the memory that the check returns. */
static void check_relaxed(FunctionBuilder *function, LLVMValueRef instruction, unsigned operand, LLVMValueRef value,
                          RelaxedUse use)
{
    LLVMValueRef pointer = LLVMGetOperand(instruction, operand);
    LLVMValueRef arguments[] = {address_of(function, pointer), size_of(function, value), word_constant(function, use),
                                site_of(function, instruction, use & RELAXED_WRITE ? SITE_STORE : SITE_OTHER)};
    LLVMSetOperand(instruction, operand,
                   build_native_call(function->builder, LLVMTypeOf(pointer), NATIVE(checked_relaxed), arguments, 4));
}

static bool is_relaxed(LLVMValueRef access)
{
    return LLVMGetVolatile(access) || LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic;
}

static void check_load(FunctionBuilder *function, LLVMValueRef load)
{
    LLVMValueRef pointer = LLVMGetOperand(load, 0);
    if (is_local(pointer))
        return;
    if (is_relaxed(load)) {
        check_relaxed(function, load, 0, load, RELAXED_READ);
        return;
    }
    LLVMValueRef arguments[] = {address_of(function, pointer), size_of(function, load),
                                word_constant(function, LLVMGetAlignment(load)), site_of(function, load, SITE_OTHER)};
    LLVMSetOperand(load, 0,
                   build_native_call(function->builder, LLVMTypeOf(pointer), NATIVE(checked_load), arguments, 4));
    LLVMSetAlignment(load, 1);
}

static void check_store(FunctionBuilder *function, LLVMValueRef store)
{
    LLVMValueRef value = LLVMGetOperand(store, 0), pointer = LLVMGetOperand(store, 1);
    if (is_local(pointer))
        return;
    if (is_relaxed(store)) {
        check_relaxed(function, store, 1, value, RELAXED_WRITE);
        return;
    }
    LLVMValueRef scratch = use_scratch(function, LLVMStoreSizeOfType(function->layout, LLVMTypeOf(value)));
    LLVMSetAlignment(LLVMBuildStore(function->builder, value, scratch), 1);
    LLVMValueRef arguments[] = {address_of(function, pointer), scratch, size_of(function, value),
                                word_constant(function, LLVMGetAlignment(store)), site_of(function, store, SITE_STORE)};
    build_native_call(function->builder, function->nothing, NATIVE(checked_store), arguments, 5);
    LLVMInstructionEraseFromParent(store);
}

static LLVMValueRef argument_alignment(const FunctionBuilder *function, LLVMValueRef call, unsigned argument)
{
    LLVMAttributeRef attribute =
        LLVMGetCallSiteEnumAttribute(call, argument + 1, LLVMGetEnumAttributeKindForName("align", strlen("align")));
    return word_constant(function, attribute ? LLVMGetEnumAttributeValue(attribute) : 1);
}

static void check_memory_call(FunctionBuilder *function, LLVMValueRef call, bool fills)
{
    LLVMBuilderRef builder = function->builder;
    LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1);
    if (is_local(to) && (fills || is_local(from)))
        return;
    LLVMValueRef size = LLVMBuildZExtOrBitCast(builder, LLVMGetOperand(call, 2), function->word, "");
    LLVMValueRef site = site_of(function, call, is_local(to) ? SITE_OTHER : SITE_STORE);
    if (fills) {
        LLVMValueRef arguments[] = {address_of(function, to), LLVMBuildZExt(builder, from, function->word, ""), size,
                                    argument_alignment(function, call, 0), site};
        build_native_call(builder, function->nothing, NATIVE(checked_fill), arguments, 5);
    } else {
        LLVMValueRef arguments[] = {address_of(function, to),
                                    address_of(function, from),
                                    size,
                                    argument_alignment(function, call, 0),
                                    argument_alignment(function, call, 1),
                                    site};
        build_native_call(builder, function->nothing, NATIVE(checked_move), arguments, 6);
    }
    LLVMInstructionEraseFromParent(call);
}

static void check_call(FunctionBuilder *function, LLVMValueRef call)
{
    const char *name = value_name(LLVMGetCalledValue(call));
    if (string_starts_with(name, "llvm.memcpy.") || string_starts_with(name, "llvm.memmove."))
        check_memory_call(function, call, false);
    else if (string_starts_with(name, "llvm.memset."))
        check_memory_call(function, call, true);
    else
        lower_call(function, call);
}

/* A GPU gives some value for a division by zero or one that overflows, where a CPU would raise a signal. */
static void guard_division(FunctionBuilder *function, LLVMValueRef division, bool is_signed)
{
    LLVMBuilderRef builder = function->builder;
    LLVMValueRef dividend = LLVMGetOperand(division, 0), divisor = LLVMGetOperand(division, 1);
    LLVMTypeRef type = LLVMTypeOf(divisor);
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) > 64 ||
        (LLVMIsAConstantInt(divisor) && LLVMConstIntGetSExtValue(divisor) > 0))
        return;
    LLVMValueRef bad = LLVMBuildIsNull(builder, divisor, "");
    if (is_signed) {
        LLVMValueRef lowest = LLVMConstInt(type, UINT64_C(1) << (LLVMGetIntTypeWidth(type) - 1), false);
        LLVMValueRef overflows =
            LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntEQ, dividend, lowest, ""),
                         LLVMBuildICmp(builder, LLVMIntEQ, divisor, LLVMConstAllOnes(type), ""), "");
        bad = LLVMBuildOr(builder, bad, overflows, "");
    }
    LLVMSetOperand(division, 1, LLVMBuildSelect(builder, bad, LLVMConstInt(type, 1, false), divisor, ""));
}

static void reached_the_unreachable(uint64_t site)
{
    fault_report(FAULT_TRAP, (SiteId)site, NULL, "reaches code whose behaviour is undefined");
    threads_abort();
}

static void lower_fence(FunctionBuilder *function, LLVMValueRef fence)
{
    static const char own_wave[] = "wavefront";
    const char *barrier = function->instrumenter->jit->vendor->bare_barrier;
    if (LLVMGetOrdering(fence) == LLVMAtomicOrderingAcquire)
        return; /* reading a flag acquires by itself */
    if (!LLVMIsAtomicSingleThread(fence) &&
        LLVMGetAtomicSyncScopeID(fence) != LLVMGetSyncScopeID(function->context, own_wave, strlen(own_wave)))
        build_native_call(function->builder, function->nothing, NATIVE(order_drain), NULL, 0);
    /* A barrier orders more than any flag could, and is cheaper to track. */
    LLVMValueRef next = LLVMGetNextInstruction(fence);
    if (barrier && LLVMIsACallInst(next) && string_equal(value_name(LLVMGetCalledValue(next)), barrier))
        return;
    build_native_call(function->builder, function->nothing, NATIVE(order_fence), NULL, 0);
    function->partial_sync = true;
}

static void instrument_instruction(FunctionBuilder *function, LLVMValueRef instruction)
{
    /* Fusing or reordering floating-point operations could differ between the two programs. */
    if (LLVMCanValueUseFastMathFlags(instruction))
        LLVMSetFastMathFlags(instruction, LLVMFastMathNone);
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMLoad:
        check_load(function, instruction);
        break;
    case LLVMStore:
        check_store(function, instruction);
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        check_relaxed(function, instruction, 0, LLVMGetOperand(instruction, 1), RELAXED_UPDATE);
        break;
    case LLVMFence:
        lower_fence(function, instruction);
        break;
    case LLVMCall:
        check_call(function, instruction);
        break;
    case LLVMSDiv:
    case LLVMSRem:
    case LLVMUDiv:
    case LLVMURem:
        guard_division(function, instruction, opcode == LLVMSDiv || opcode == LLVMSRem);
        break;
    case LLVMUnreachable:
        build_native_call(function->builder, function->nothing, NATIVE(reached_the_unreachable),
                          &(LLVMValueRef){site_of(function, instruction, SITE_OTHER)}, 1);
        break;
    default:
        break;
    }
}

bool instrument_function(Instrumenter *instrumenter, LLVMValueRef code)
{
    LLVMContextRef context = instrumenter->jit->context;
    FunctionBuilder function = {
        .instrumenter = instrumenter,
        .context = context,
        .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(code)),
        .builder = LLVMCreateBuilderInContext(context),
        .word = LLVMInt64TypeInContext(context),
        .pointer = LLVMPointerTypeInContext(context, 0),
        .nothing = LLVMVoidTypeInContext(context),
        .scratch_words = 1,
    };
    LLVMPositionBuilderBefore(function.builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(code)));
    function.scratch = LLVMBuildArrayAlloca(function.builder, function.word, word_constant(&function, 1), "");

    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(code); block; block = LLVMGetNextBasicBlock(block)) {
        for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), next; instruction; instruction = next) {
            next = LLVMGetNextInstruction(instruction);
            LLVMPositionBuilderBefore(function.builder, instruction);
            instrument_instruction(&function, instruction);
        }
    }
    if (function.has_wave_operations)
        convergence_number(&function, code);
    LLVMSetOperand(function.scratch, 0, word_constant(&function, function.scratch_words));
    LLVMDisposeBuilder(function.builder);
    return function.partial_sync;
}
