/* Links the program's host bitcode into one module, and binds what it calls to us or to the system's libraries. */
#include "verifier/jit/jit.h"

#include "core/support/text.h"

#include <dlfcn.h>
#include <llvm-c/Linker.h>
#include <stdlib.h>
#include <string.h>

static const char constructors_name[] = "copylift.constructors";

/* With a per-thread default stream the runtime's functions have other names. */
static const char *without_stream_suffix(const char *name)
{
    const bool has_suffix = string_ends_with(name, "_ptsz") || string_ends_with(name, "_ptds");
    return has_suffix ? string_slice(&machine_arena, name, strlen(name) - strlen("_ptsz")) : name;
}

static void define_as_unknown(LLVMBuilderRef builder, LLVMValueRef function)
{
    LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
    const char *message =
        string_format(&machine_arena, "the program calls %s, which is not modelled and is in none of the given files",
                      readable_name(value_name(function)));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
    build_give_up(builder, context, message);
    LLVMBuildUnreachable(builder);
}

static bool is_library_call(LLVMValueRef function)
{
    static const char *const prefixes[] = {"cublas", "curand", "hipblas", "hiprand", "rocblas_", "rocrand_"};
    const bool gives_status =
        LLVMGetTypeKind(LLVMGetReturnType(LLVMGlobalGetValueType(function))) == LLVMIntegerTypeKind;
    for (size_t i = 0; gives_status && i < COUNT_OF(prefixes); i++)
        if (string_starts_with(value_name(function), prefixes[i]))
            return true;
    return false;
}

/* Both programs then go on with the same memory, so their kernels can still be compared. */
static void define_as_succeeding(LLVMBuilderRef builder, LLVMValueRef function)
{
    LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
    const char *name = value_name(function);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
    if (!strstr(name, "Set") && !strstr(name, "Create") && !strstr(name, "Destroy")) {
        const char *note = string_format(&machine_arena, "%s is not modelled, and did nothing in either program", name);
        LLVMValueRef argument = constant_address(LLVMPointerTypeInContext(context, 0), (uintptr_t)note);
        build_native_call(builder, LLVMVoidTypeInContext(context), (void (*)(void))machine_note, &argument, 1);
    }
    LLVMBuildRet(builder, LLVMConstNull(LLVMGetReturnType(LLVMGlobalGetValueType(function))));
}

static void bind_functions(LLVMModuleRef module, LLVMBuilderRef builder, NativeFunctions functions)
{
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
        const char *name = value_name(function);
        if (!LLVMIsDeclaration(function) || !LLVMGetFirstUse(function) || string_starts_with(name, "llvm."))
            continue;
        const NativeFunction *native = native_function_find(functions, without_stream_suffix(name));
        if (native)
            LLVMReplaceAllUsesWith(function, constant_address(LLVMTypeOf(function), (uintptr_t)native->address));
        else if (is_library_call(function))
            define_as_succeeding(builder, function);
        else if (!dlsym(RTLD_DEFAULT, name) && LLVMGetLinkage(function) != LLVMExternalWeakLinkage)
            define_as_unknown(builder, function);
        else
            LLVMSetVisibility(function, LLVMDefaultVisibility);
    }
}

/* The C++ library only compares this address, to tell one shared object's destructors from another's. */
static void bind_dso_handle(LLVMModuleRef module)
{
    static char handle;
    LLVMValueRef variable = LLVMGetNamedGlobal(module, "__dso_handle");
    if (variable)
        LLVMReplaceAllUsesWith(variable, constant_address(LLVMTypeOf(variable), (uintptr_t)&handle));
}

typedef struct {
    uint64_t priority;
    LLVMValueRef function;
} Constructor;

/* Replaces the list of constructors by a function that calls them. The kernels are registered by the last of a file's
 * constructors, but a global object's may already launch one, so those that register go first. */
static void gather_constructors(LLVMModuleRef module, LLVMBuilderRef builder, bool only_registers)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false);
    LLVMPositionBuilderAtEnd(
        builder, LLVMAppendBasicBlockInContext(context, LLVMAddFunction(module, constructors_name, type), ""));
    LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global_ctors");
    VEC(Constructor) sorted = {0};
    for (int i = 0; list && i < LLVMGetNumOperands(LLVMGetInitializer(list)); i++) {
        LLVMValueRef entry = LLVMGetOperand(LLVMGetInitializer(list), (unsigned)i);
        Constructor constructor = {LLVMConstIntGetZExtValue(LLVMGetOperand(entry, 0)), LLVMGetOperand(entry, 1)};
        if (strstr(value_name(constructor.function), "_module_ctor"))
            constructor.priority = 0;
        else if (only_registers)
            continue;
        VEC_PUSH(&machine_arena, sorted, constructor);
        for (size_t at = sorted.count - 1; at > 0 && sorted.items[at - 1].priority > constructor.priority; at--) {
            sorted.items[at] = sorted.items[at - 1];
            sorted.items[at - 1] = constructor;
        }
    }
    VEC_FOR (constructor, sorted)
        LLVMBuildCall2(builder, type, constructor.function, NULL, 0, "");
    LLVMBuildRetVoid(builder);
    if (list)
        LLVMDeleteGlobal(list);
}

/* Lets globaldce drop what the entry cannot reach, which would otherwise be compiled. */
static void hide_definitions(LLVMModuleRef module, const char *entry)
{
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
        const char *name = value_name(function);
        if (!LLVMIsDeclaration(function) && !string_equal(name, entry) && !string_equal(name, constructors_name))
            LLVMSetLinkage(function, LLVMInternalLinkage);
    }
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable; variable = LLVMGetNextGlobal(variable))
        if (!LLVMIsDeclaration(variable) && !string_starts_with(value_name(variable), "llvm."))
            LLVMSetLinkage(variable, LLVMInternalLinkage);
}

HostProgram jit_load_host_code(const Jit *jit, Strings paths, NativeFunctions functions, const char *entry)
{
    LLVMModuleRef module = jit_read_module(jit, paths.items[0]);
    for (size_t i = 1; i < paths.count; i++)
        if (LLVMLinkModules2(module, jit_read_module(jit, paths.items[i])))
            machine_give_up("the given files cannot be linked together");
    LLVMValueRef function = LLVMGetNamedFunction(module, entry);
    if (!function || LLVMIsDeclaration(function))
        return (HostProgram){0};

    LLVMBuilderRef builder = LLVMCreateBuilderInContext(jit->context);
    gather_constructors(module, builder, !string_equal(entry, "main"));
    hide_definitions(module, entry);
    jit_run_passes(module, "globaldce,function(mem2reg)");
    bind_functions(module, builder, functions);
    bind_dso_handle(module);
    LLVMDisposeBuilder(builder);
    jit_add_module(jit, module);
    return (HostProgram){
        .run_constructors = (void (*)(void))(uintptr_t)jit_lookup(jit, constructors_name),
        .entry = (void (*)(void))(uintptr_t)jit_lookup(jit, entry),
    };
}
