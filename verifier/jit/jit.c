#include "verifier/jit/jit.h"

#include "core/support/text.h"
#include "verifier/machine/numbers.h"

#include <dlfcn.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <string.h>

static void check(LLVMErrorRef error)
{
    if (error)
        machine_give_up("the program cannot be compiled for this CPU: %s", LLVMGetErrorMessage(error));
}

static void on_session_error(void *context, LLVMErrorRef error)
{
    (void)context;
    check(error);
}

static void on_fatal_error(const char *reason)
{
    machine_give_up("the program cannot be compiled for this CPU: %s", reason);
}

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context)
{
    (void)context;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        machine_give_up("the program cannot be loaded: %s", LLVMGetDiagInfoDescription(diagnostic));
}

/* Checked code spends its time in the checks, so optimising it would cost more than it saves. */
static LLVMTargetMachineRef create_host_machine(void)
{
    char *triple = LLVMGetDefaultTargetTriple(), *error = NULL;
    LLVMTargetRef target;
    if (LLVMGetTargetFromTriple(triple, &target, &error))
        on_fatal_error(error);
    return LLVMCreateTargetMachine(target, triple, LLVMGetHostCPUName(), LLVMGetHostCPUFeatures(), LLVMCodeGenLevelNone,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}

/* A __bf16 is returned in the low bits of a floating-point register. */
static float double_to_bfloat(double value)
{
    const union {
        uint32_t bits;
        float value;
    } result = {(uint32_t)number_pack(value, (NumberType){NUMBER_BFLOAT, 16, 1})};
    return result.value;
}

static float float_to_bfloat(float value)
{
    return double_to_bfloat(value);
}

/* The back end calls these, and libgcc has them only from version 13. */
static void define_conversions(const Jit *jit)
{
    const LLVMJITSymbolFlags flags = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
    LLVMOrcCSymbolMapPair symbols[] = {
        {LLVMOrcLLJITMangleAndIntern(jit->engine, "__truncsfbf2"), {(uintptr_t)float_to_bfloat, flags}},
        {LLVMOrcLLJITMangleAndIntern(jit->engine, "__truncdfbf2"), {(uintptr_t)double_to_bfloat, flags}},
    };
    check(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit->engine),
                                LLVMOrcAbsoluteSymbols(symbols, COUNT_OF(symbols))));
}

void jit_start(Jit *jit)
{
    LLVMInstallFatalErrorHandler(on_fatal_error);
    if (LLVMInitializeNativeTarget() || LLVMInitializeNativeAsmPrinter() || LLVMInitializeNativeAsmParser())
        on_fatal_error("LLVM lacks a back end for it");
    jit->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(jit->context, on_diagnostic, NULL);
    jit->shared_context = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(jit->context);

    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
        builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(create_host_machine()));
    check(LLVMOrcCreateLLJIT(&jit->engine, builder));
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit->engine), on_session_error, NULL);
    define_conversions(jit);
}

LLVMModuleRef jit_read_module(const Jit *jit, const char *path)
{
    LLVMMemoryBufferRef buffer;
    LLVMModuleRef module;
    char *error = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &error))
        machine_give_up("cannot read %s: %s", path, error);
    if (LLVMParseBitcodeInContext2(jit->context, buffer, &module))
        machine_give_up("%s is not LLVM bitcode", path);
    LLVMDisposeMemoryBuffer(buffer);
    LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(jit->engine));
    LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(jit->engine));
    return module;
}

void jit_run_passes(LLVMModuleRef module, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    check(LLVMRunPasses(module, passes, NULL, options));
    LLVMDisposePassBuilderOptions(options);
}

void jit_add_module(const Jit *jit, LLVMModuleRef module)
{
    check(LLVMOrcLLJITAddLLVMIRModule(jit->engine, LLVMOrcLLJITGetMainJITDylib(jit->engine),
                                      LLVMOrcCreateNewThreadSafeModule(module, jit->shared_context)));
}

uint64_t jit_lookup(const Jit *jit, const char *name)
{
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(jit->engine, &address, name));
    return address;
}

const char *value_name(LLVMValueRef value)
{
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

LLVMValueRef constant_address(LLVMTypeRef pointer_type, uint64_t address)
{
    return LLVMConstIntToPtr(LLVMConstInt(LLVMInt64TypeInContext(LLVMGetTypeContext(pointer_type)), address, false),
                             pointer_type);
}

const NativeFunction *native_function_find(NativeFunctions functions, const char *name)
{
    for (size_t i = 0; i < functions.count; i++)
        if (string_equal(functions.items[i].name, name))
            return &functions.items[i];
    return NULL;
}

LLVMValueRef build_native_call(LLVMBuilderRef builder, LLVMTypeRef result, void (*function)(void),
                               LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef parameters[8];
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMValueRef callee =
        constant_address(LLVMPointerTypeInContext(LLVMGetTypeContext(result), 0), (uintptr_t)function);
    return LLVMBuildCall2(builder, LLVMFunctionType(result, parameters, count, false), callee, arguments, count, "");
}

static void give_up_with(const char *message)
{
    machine_give_up("%s", message);
}

void build_give_up(LLVMBuilderRef builder, LLVMContextRef context, const char *message)
{
    LLVMValueRef argument = constant_address(LLVMPointerTypeInContext(context, 0), (uintptr_t)message);
    build_native_call(builder, LLVMVoidTypeInContext(context), (void (*)(void))give_up_with, &argument, 1);
}

static const char *demangle(const char *symbol)
{
    typedef char *Demangler(const char *symbol, char *buffer, size_t *length, int *status);
    Demangler *demangler = (Demangler *)dlsym(RTLD_DEFAULT, "__cxa_demangle"); /* LLVM brings the C++ library */
    int status;
    char *demangled = demangler && string_starts_with(symbol, "_Z") ? demangler(symbol, NULL, NULL, &status) : NULL;
    const char *result = string_copy(&machine_arena, demangled ? demangled : symbol);
    free(demangled);
    return result;
}

const char *readable_name(const char *symbol)
{
    const char *name = demangle(symbol), *start = name, *end = name + strlen(name);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (*at == '(' && depth == 0 && at > start && at[-1] != ':')
            end = at;
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        /* Skip a return type, and the function that a static variable is in. */
        if (depth == 0 && *at == ' ' && at < end)
            start = at + 1;
        if (depth == 0 && (string_starts_with(at, ")::") || string_starts_with(at, ") const::"))) {
            at = strstr(at, "::") + 1;
            start = at + 1;
            end = name + strlen(name);
        }
    }
    return string_slice(&machine_arena, start, (size_t)(end - start));
}
