/* Replaces the calls that only a GPU can make. An operation's results and arguments pass through an array of words. */
#include "verifier/jit/builder.h"

#include "core/support/text.h"
#include "verifier/machine/faults.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static unsigned count_results(LLVMValueRef call)
{
    LLVMTypeRef type = LLVMTypeOf(call);
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
        return LLVMCountStructElementTypes(type);
    return LLVMGetTypeKind(type) != LLVMVoidTypeKind;
}

static LLVMTypeRef result_type(LLVMValueRef call, unsigned index)
{
    LLVMTypeRef type = LLVMTypeOf(call);
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index) : type;
}

static bool fits_a_word(const FunctionBuilder *function, LLVMTypeRef type)
{
    const LLVMTypeKind kind = LLVMGetTypeKind(type);
    return LLVMTypeIsSized(type) && kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind &&
           LLVMSizeOfTypeInBits(function->layout, type) <= 64;
}

/* Zero if it cannot be passed. */
static unsigned words_of_type(const FunctionBuilder *function, LLVMTypeRef type)
{
    if (fits_a_word(function, type))
        return 1;
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (unsigned)(LLVMStoreSizeOfType(function->layout, type) + 7) / 8
                                                       : 0;
}

static unsigned words_of_argument(const FunctionBuilder *function, LLVMValueRef call, unsigned index)
{
    return words_of_type(function, LLVMTypeOf(LLVMGetOperand(call, index)));
}

/* Only an intrinsic's sole result may take several words. */
static bool operands_fit_words(const FunctionBuilder *function, LLVMValueRef call, bool is_intrinsic)
{
    const unsigned results = count_results(call);
    bool fit = true;
    for (unsigned i = 0; i < results; i++) {
        const unsigned words = words_of_type(function, result_type(call, i));
        fit &= words == 1 || (words && is_intrinsic && results == 1);
    }
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        fit &= words_of_argument(function, call, i) > 0;
    return fit;
}

static Signature signature_of(const FunctionBuilder *function, LLVMValueRef call)
{
    const unsigned results = count_results(call), arguments = LLVMGetNumArgOperands(call);
    unsigned *bits = ARENA_ARRAY(&machine_arena, unsigned, results + arguments + 1);
    for (unsigned i = 0; i < results + arguments; i++)
        bits[i] = (unsigned)LLVMSizeOfTypeInBits(
            function->layout, i < results ? result_type(call, i) : LLVMTypeOf(LLVMGetOperand(call, i - results)));
    return (Signature){results, arguments, bits};
}

static LLVMTypeRef integer_like(const FunctionBuilder *function, LLVMTypeRef type)
{
    return LLVMIntTypeInContext(function->context, (unsigned)LLVMSizeOfTypeInBits(function->layout, type));
}

static LLVMValueRef to_word(const FunctionBuilder *function, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return LLVMBuildPtrToInt(function->builder, value, function->word, "");
    value = LLVMBuildBitCast(function->builder, value, integer_like(function, type), "");
    return LLVMBuildZExtOrBitCast(function->builder, value, function->word, "");
}

static LLVMValueRef from_word(const FunctionBuilder *function, LLVMValueRef word, LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return LLVMBuildIntToPtr(function->builder, word, type, "");
    word = LLVMBuildTruncOrBitCast(function->builder, word, integer_like(function, type), "");
    return LLVMBuildBitCast(function->builder, word, type, "");
}

static LLVMValueRef operand_slot(FunctionBuilder *function, unsigned index)
{
    LLVMValueRef offset = word_constant(function, index);
    LLVMValueRef scratch = use_scratch(function, (index + 1) * sizeof(uint64_t));
    return LLVMBuildGEP2(function->builder, function->word, scratch, &offset, 1, "");
}

static void replace_call(LLVMValueRef call, LLVMValueRef result)
{
    if (LLVMGetTypeKind(LLVMTypeOf(call)) != LLVMVoidTypeKind)
        LLVMReplaceAllUsesWith(call, result ? result : LLVMConstNull(LLVMTypeOf(call)));
    LLVMInstructionEraseFromParent(call);
}

static void replace_by_giving_up(FunctionBuilder *function, LLVMValueRef call, const char *what, const char *name)
{
    const SourceLine place = code_site(site_for_instruction(function->instrumenter->jit, call, SITE_OTHER))->place;
    build_give_up(function->builder, function->context,
                  string_format(&machine_arena, "%s '%s', at %s:%u, is not modelled", what, name,
                                place.path ? place.path : "an unknown place", place.line));
    replace_call(call, NULL);
}

/* An input whose constraint is a number is the old value of that output, as with "+r". */
static void store_tied_inputs(FunctionBuilder *function, LLVMValueRef call, const char *constraints)
{
    const Strings list = string_split(&machine_arena, constraints, ',');
    const unsigned results = count_results(call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call) && results + i < list.count; i++) {
        const char *constraint = list.items[results + i];
        if (isdigit((unsigned char)constraint[0]))
            LLVMBuildStore(function->builder, to_word(function, LLVMGetOperand(call, i)),
                           operand_slot(function, (unsigned)strtoul(constraint, NULL, 10)));
    }
}

static uint32_t constant_copy_bytes(LLVMValueRef call, const Operation *operation)
{
    const unsigned argument = operation->copy_bytes_operand - 1 - count_results(call);
    LLVMValueRef size = argument < LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, argument) : NULL;
    return size && LLVMIsAConstantInt(size) ? (uint32_t)LLVMConstIntGetZExtValue(size) : operation->copy_bytes;
}

static void replace_by_operation(FunctionBuilder *function, LLVMValueRef call, const Operation *operation)
{
    LLVMBuilderRef builder = function->builder;
    const unsigned results = count_results(call);
    const unsigned result_words = results == 1 ? words_of_type(function, result_type(call, 0)) : results;
    use_scratch(function, result_words * sizeof(uint64_t));
    for (unsigned i = 0, slot = result_words; i < LLVMGetNumArgOperands(call); i++) {
        const unsigned words = words_of_argument(function, call, i);
        LLVMValueRef value = words == 1 ? to_word(function, LLVMGetOperand(call, i)) : LLVMGetOperand(call, i);
        LLVMSetAlignment(LLVMBuildStore(builder, value, operand_slot(function, slot)), sizeof(uint64_t));
        slot += words;
        use_scratch(function, slot * sizeof(uint64_t));
    }
    if (operation->is_wave_wide)
        convergence_mark(function);
    const SiteKind kind = operation->is_async_copy ? SITE_ASYNC_COPY : SITE_OTHER;
    const SiteId site = site_for_instruction(function->instrumenter->jit, call, kind);
    code_site(site)->copy_bytes = constant_copy_bytes(call, operation);
    LLVMValueRef arguments[] = {constant_address(function->pointer, (uintptr_t)operation), function->scratch,
                                word_constant(function, site)};
    build_native_call(builder, function->nothing, NATIVE(operation->run), arguments, 3);
    function->partial_sync |= operation->partial_sync;

    if (result_words > results) {
        LLVMValueRef vector = LLVMBuildLoad2(builder, LLVMTypeOf(call), function->scratch, "");
        LLVMSetAlignment(vector, sizeof(uint64_t));
        replace_call(call, vector);
        return;
    }
    const bool is_struct = LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMStructTypeKind;
    LLVMValueRef result = is_struct ? LLVMConstNull(LLVMTypeOf(call)) : NULL;
    for (unsigned i = 0; i < results; i++) {
        LLVMValueRef word = LLVMBuildLoad2(builder, function->word, operand_slot(function, i), "");
        LLVMValueRef value = from_word(function, word, result_type(call, i));
        result = is_struct ? LLVMBuildInsertValue(builder, result, value, i, "") : value;
    }
    replace_call(call, result);
}

/* The constraints, with a plus sign added for each further word that an argument takes. */
static const char *constraints_by_word(const FunctionBuilder *function, LLVMValueRef call, const char *constraints)
{
    const Strings list = string_split(&machine_arena, constraints, ',');
    const unsigned results = count_results(call);
    Text text = {.arena = &machine_arena};
    for (unsigned i = 0; i < results + LLVMGetNumArgOperands(call) && i < list.count; i++) {
        text_addf(&text, "%s%s", i ? "," : "", list.items[i]);
        for (unsigned word = 1; i >= results && word < words_of_argument(function, call, i - results); word++)
            text_add(&text, ",+");
    }
    return text_string(&text);
}

/* `constraints` is NULL for an intrinsic. */
static DecodedOperation decode(FunctionBuilder *function, LLVMValueRef call, const char *text, const char *constraints)
{
    Instrumenter *instrumenter = function->instrumenter;
    const Vendor *vendor = instrumenter->jit->vendor;
    const unsigned results = count_results(call), arguments = LLVMGetNumArgOperands(call);
    if (!operands_fit_words(function, call, !constraints))
        return (DecodedOperation){.unknown = string_copy(&machine_arena, text)};
    VEC_FOR (known, instrumenter->decoded)
        if (known.operand_count == results + arguments && string_equal(known.text, text) &&
            (!constraints || (known.constraints && string_equal(known.constraints, constraints))))
            return known;

    text = string_copy(&machine_arena, text);
    DecodedOperation decoded = {
        .text = text, .constraints = constraints, .operand_count = results + arguments, .unknown = text};
    decoded.operation = constraints ? vendor->decode_assembly(text, constraints, results + arguments, &decoded.unknown)
                                    : vendor->decode_intrinsic(text, signature_of(function, call));
    VEC_PUSH(&machine_arena, instrumenter->decoded, decoded);
    return decoded;
}

static void lower_assembly(FunctionBuilder *function, LLVMValueRef call, LLVMValueRef assembly)
{
    size_t length;
    const char *constraints = LLVMGetInlineAsmConstraintString(assembly, &length);
    const DecodedOperation decoded = decode(function, call, LLVMGetInlineAsmAsmString(assembly, &length),
                                            constraints_by_word(function, call, constraints));
    if (!decoded.operation) {
        replace_by_giving_up(function, call, "the inline assembly", decoded.unknown);
        return;
    }
    store_tied_inputs(function, call, constraints);
    replace_by_operation(function, call, decoded.operation);
}

static void lower_intrinsic(FunctionBuilder *function, LLVMValueRef call, const char *name)
{
    const void *value = function->instrumenter->jit->vendor->find_register(name);
    if (value) {
        LLVMValueRef address = constant_address(function->pointer, (uintptr_t)value);
        replace_call(call, LLVMBuildLoad2(function->builder, LLVMTypeOf(call), address, ""));
        return;
    }
    const DecodedOperation decoded = decode(function, call, name, NULL);
    if (decoded.operation)
        replace_by_operation(function, call, decoded.operation);
    else
        replace_by_giving_up(function, call, "the intrinsic", name);
}

static void trap(void)
{
    fault_report(FAULT_TRAP, running.call_site, NULL, "traps");
    threads_abort();
}

static void redirect_to_native(FunctionBuilder *function, LLVMValueRef call, void (*native)(void))
{
    const SiteId site = site_for_instruction(function->instrumenter->jit, call, SITE_OTHER);
    LLVMBuildStore(function->builder, LLVMConstInt(LLVMInt32TypeInContext(function->context), site, false),
                   constant_address(function->pointer, (uintptr_t)&running.call_site));
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1,
                   constant_address(function->pointer, (uintptr_t)native));
}

void lower_call(FunctionBuilder *function, LLVMValueRef call)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAInlineAsm(callee)) {
        lower_assembly(function, call, callee);
        return;
    }
    if (!LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee))
        return;
    const char *name = value_name(callee);
    const NativeFunction *native = native_function_find(function->instrumenter->library, name);
    if (native)
        redirect_to_native(function, call, native->address);
    else if (string_equal(name, "llvm.trap") || string_equal(name, "llvm.debugtrap"))
        redirect_to_native(function, call, trap);
    else if (string_starts_with(name, function->instrumenter->jit->vendor->intrinsic_prefix))
        lower_intrinsic(function, call, name);
    else if (!string_starts_with(name, "llvm."))
        replace_by_giving_up(function, call, "the call to the external device function", readable_name(name));
}
