/* nvcc takes `*(float4 *)&tile[r][c]` to be aligned as a float4 is, and clang only as the array's elements are. This
 * gives such accesses nvcc's alignment, so that a padded row which breaks it is a fault.
 *
 * The array gets that alignment too. Many kernels do not ask for it, and have it by their place in shared memory.
 * Async copies are still held to what it declares. */
#include "verifier/jit/jit.h"

#include "core/support/text.h"

#include <string.h>

enum { WIDEST_ACCESS = 16 };

typedef struct {
    LLVMValueRef variable;
    LLVMTargetDataRef layout;
    uint64_t element_bytes;
} Array;

static bool is_cast_access(const Array *array, uint64_t bytes)
{
    if (bytes <= array->element_bytes || bytes > WIDEST_ACCESS || bytes & (bytes - 1))
        return false;
    if (LLVMGetAlignment(array->variable) < bytes)
        LLVMSetAlignment(array->variable, (unsigned)bytes);
    return true;
}

static void align_copy(const Array *array, LLVMValueRef call, LLVMValueRef pointer)
{
    LLVMValueRef size = LLVMGetOperand(call, 2);
    if (!LLVMIsAConstantInt(size) || !is_cast_access(array, LLVMConstIntGetZExtValue(size)))
        return;
    const unsigned kind = LLVMGetEnumAttributeKindForName("align", strlen("align"));
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(call));
    for (unsigned i = 0; i < 2; i++)
        if (LLVMGetOperand(call, i) == pointer)
            LLVMAddCallSiteAttribute(call, i + 1,
                                     LLVMCreateEnumAttribute(context, kind, LLVMConstIntGetZExtValue(size)));
}

static void align_uses(const Array *array, LLVMValueRef pointer)
{
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        const bool is_store = LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == pointer;
        if (LLVMIsAConstantExpr(user) || LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user)) {
            if (LLVMGetTypeKind(LLVMTypeOf(user)) == LLVMPointerTypeKind)
                align_uses(array, user);
        } else if (is_store || LLVMIsALoadInst(user)) {
            const uint64_t bytes =
                LLVMStoreSizeOfType(array->layout, LLVMTypeOf(is_store ? LLVMGetOperand(user, 0) : user));
            if (is_cast_access(array, bytes))
                LLVMSetAlignment(user, (unsigned)bytes);
        } else if (LLVMIsACallInst(user) && string_starts_with(value_name(LLVMGetCalledValue(user)), "llvm.memcpy.")) {
            align_copy(array, user, pointer);
        }
    }
}

DeclaredAlignments jit_align_casts(const Jit *jit, LLVMModuleRef module)
{
    DeclaredAlignments raised = {0};
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(module);
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable; variable = LLVMGetNextGlobal(variable)) {
        LLVMTypeRef element = LLVMGlobalGetValueType(variable);
        const unsigned declared = LLVMGetAlignment(variable);
        while (LLVMGetTypeKind(element) == LLVMArrayTypeKind)
            element = LLVMGetElementType(element);
        if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == jit->vendor->shared_address_space &&
            LLVMTypeIsSized(element))
            align_uses(&(Array){variable, layout, LLVMABISizeOfType(layout, element)}, variable);
        if (LLVMGetAlignment(variable) != declared)
            VEC_PUSH(&machine_arena, raised,
                     (DeclaredAlignment){string_copy(&machine_arena, value_name(variable)), declared});
    }
    return raised;
}
