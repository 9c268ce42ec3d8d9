/* Makes one file's device bitcode runnable on the CPU.
 *
 * Everything is inlined, so that a site has its whole chain of callers, and locals are put in registers. Nothing
 * that could add, merge or move a memory access is run before the checks go in. Variables then become fixed addresses
 * in the device's address space, and each kernel gets an entry that takes its arguments as the runtime passes them. */
#include "verifier/jit/instrument.h"

#include "core/support/text.h"
#include "verifier/jit/interface.h"
#include "verifier/machine/sites.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

enum { DYNAMIC_SHARED_ALIGNMENT = 16, LARGEST_PARAMETER_ALIGNMENT = 128 };

/* sccp removes the loops of no iteration that templates leave, whose copies would count as paths that never ran. */
static const char simplification[] =
    "globaldce,function(sroa),always-inline,globaldce,"
    "function(sroa,sccp,instsimplify,simplifycfg<no-speculate-blocks;no-simplify-cond-branch>,"
    "instsimplify)";

typedef struct {
    LLVMValueRef function;
    DeviceKernel *kernel;
    const char *entry_name;
    VEC(LLVMValueRef) shared_variables;
    uint64_t size_bits; /* their sizes, joined by OR */
} LoadedKernel;

/* A variable's initial bytes stay in the module, from where they are copied once it is compiled. */
typedef struct {
    const char *name;
    const DeviceObject *object;
} Image;

typedef struct {
    const Jit *jit;
    LLVMModuleRef module;
    size_t unit_index;
    DeviceUnit unit;
    VEC(LoadedKernel) kernels;
    VEC(Image) images;
    DeclaredAlignments declared;
} Loader;

static unsigned attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static const char *export_value(const Loader *loader, LLVMValueRef value, const char *role, size_t index)
{
    const char *name = string_format(&machine_arena, "copylift.%s.%zu.%zu", role, loader->unit_index, index);
    LLVMSetValueName2(value, name, strlen(name));
    LLVMSetLinkage(value, LLVMExternalLinkage);
    LLVMSetVisibility(value, LLVMDefaultVisibility);
    LLVMSetComdat(value, NULL);
    return name;
}

/* ---- Functions ---- */

static uint32_t read_launch_bounds(const Loader *loader, LLVMValueRef function)
{
    const char *name = loader->jit->vendor->launch_bounds_attribute;
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                                               name, (unsigned)strlen(name));
    if (!attribute)
        return 0;
    unsigned length;
    const char *value = LLVMGetStringAttributeValue(attribute, &length);
    const Strings extents = string_split(&machine_arena, string_slice(&machine_arena, value, length), ',');
    uint32_t threads = 1;
    VEC_FOR (extent, extents)
        threads *= (uint32_t)strtoul(extent, NULL, 10);
    return threads;
}

static void add_kernel(Loader *loader, LLVMValueRef function)
{
    DeviceKernel *kernel = ARENA_NEW(&machine_arena, DeviceKernel);
    kernel->symbol = string_copy(&machine_arena, value_name(function));
    kernel->name = readable_name(kernel->symbol);
    kernel->dynamic_shared_allowance = -1;
    kernel->max_threads = read_launch_bounds(loader, function);
    LLVMSetFunctionCallConv(function, LLVMCCallConv);
    export_value(loader, function, "kernel", loader->kernels.count);
    VEC_PUSH(&machine_arena, loader->kernels, (LoadedKernel){.function = function, .kernel = kernel});
    VEC_PUSH(&machine_arena, loader->unit.kernels, kernel);
}

static void retarget_function(Loader *loader, LLVMValueRef function)
{
    static const char *const gpu_attributes[] = {"target-cpu", "target-features", "denormal-fp-math-f32"};
    const LLVMAttributeIndex itself = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;
    for (size_t i = 0; i < COUNT_OF(gpu_attributes); i++)
        LLVMRemoveStringAttributeAtIndex(function, itself, gpu_attributes[i], (unsigned)strlen(gpu_attributes[i]));
    LLVMRemoveEnumAttributeAtIndex(function, itself, attribute_kind("optnone"));
    LLVMRemoveEnumAttributeAtIndex(function, itself, attribute_kind("noinline"));
    if (LLVMGetFunctionCallConv(function) == loader->jit->vendor->kernel_calling_convention) {
        const char *name = readable_name(value_name(function));
        if (!loader->jit->wants_kernel || loader->jit->wants_kernel(name)) {
            add_kernel(loader, function);
            return;
        }
        VEC_PUSH(&machine_arena, loader->unit.left_out, name);
        LLVMSetFunctionCallConv(function, LLVMCCallConv);
    }
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMSetComdat(function, NULL);
    LLVMAddAttributeAtIndex(function, itself,
                            LLVMCreateEnumAttribute(loader->jit->context, attribute_kind("alwaysinline"), 0));
}

static LoadedKernel *find_kernel(const Loader *loader, LLVMValueRef function)
{
    for (size_t i = 0; i < loader->kernels.count; i++)
        if (loader->kernels.items[i].function == function)
            return &loader->kernels.items[i];
    return NULL;
}

static void instrument_module(Loader *loader)
{
    Instrumenter instrumenter = {.jit = loader->jit};
    loader->jit->vendor->add_device_functions(&machine_arena, &instrumenter.library);
    bool helpers_sync_partly = false; /* of the functions that could not be inlined, which any kernel may call */
    for (LLVMValueRef function = LLVMGetFirstFunction(loader->module); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMIsDeclaration(function))
            continue;
        const SiteId first_site = (SiteId)code_sites.count;
        const bool partial_sync = instrument_function(&instrumenter, function);
        const LoadedKernel *loaded = find_kernel(loader, function);
        if (loaded) {
            loaded->kernel->first_site = first_site;
            loaded->kernel->end_site = (SiteId)code_sites.count;
            loaded->kernel->partial_sync = partial_sync;
        } else {
            helpers_sync_partly |= partial_sync;
        }
    }
    VEC_FOR (kernel, loader->unit.kernels)
        kernel->partial_sync |= helpers_sync_partly;
}

/* The runtime's copy is in host memory, which a kernel may not read. */
static LLVMValueRef copy_to_stack(const Loader *loader, LLVMBuilderRef builder, LLVMValueRef address, LLVMTypeRef type)
{
    LLVMValueRef copy = LLVMBuildAlloca(builder, type, "");
    const uint64_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(loader->module), type);
    LLVMSetAlignment(copy, LARGEST_PARAMETER_ALIGNMENT);
    LLVMBuildMemCpy(builder, copy, 1, address, 1,
                    LLVMConstInt(LLVMInt64TypeInContext(loader->jit->context), size, false));
    return copy;
}

static LLVMValueRef build_argument(const Loader *loader, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned index,
                                   LLVMValueRef arguments)
{
    LLVMTypeRef pointer = LLVMTypeOf(arguments);
    LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(LLVMGetTypeContext(pointer)), index, false);
    LLVMValueRef address =
        LLVMBuildLoad2(builder, pointer, LLVMBuildGEP2(builder, pointer, arguments, &offset, 1, ""), "");
    if (LLVMGetEnumAttributeAtIndex(kernel, index + 1, attribute_kind("byval")))
        return address;
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(kernel, index));
    LLVMAttributeRef by_reference = LLVMGetEnumAttributeAtIndex(kernel, index + 1, attribute_kind("byref"));
    if (by_reference)
        return LLVMBuildPointerCast(
            builder, copy_to_stack(loader, builder, address, LLVMGetTypeAttributeValue(by_reference)), type, "");
    LLVMValueRef value = LLVMBuildLoad2(builder, type, address, "");
    LLVMSetAlignment(value, 1);
    return value;
}

/* Gives the parameter an object of its own, which the entry fills. A tensor map may be read from there. */
static void place_constant_parameter(const Loader *loader, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned index,
                                     LLVMValueRef argument)
{
    const char *name = loader->jit->vendor->constant_parameter_attribute;
    LLVMAttributeRef by_value = LLVMGetEnumAttributeAtIndex(kernel, index + 1, attribute_kind("byval"));
    if (!name || !by_value || !LLVMGetStringAttributeAtIndex(kernel, index + 1, name, (unsigned)strlen(name)))
        return;
    LLVMAttributeRef aligned = LLVMGetEnumAttributeAtIndex(kernel, index + 1, attribute_kind("align"));
    const uint64_t size =
        LLVMABISizeOfType(LLVMGetModuleDataLayout(loader->module), LLVMGetTypeAttributeValue(by_value));
    const DeviceObject *object =
        space_allocate(OBJECT_LITERAL, size, aligned ? LLVMGetEnumAttributeValue(aligned) : 1, "a kernel parameter");
    if (!object)
        machine_give_up("the program has too many kernel parameters");
    LLVMValueRef address = constant_address(LLVMTypeOf(argument), object->base);
    LLVMReplaceAllUsesWith(LLVMGetParam(kernel, index), address);
    LLVMBuildMemCpy(builder, address, 1, argument, 1,
                    LLVMConstInt(LLVMInt64TypeInContext(loader->jit->context), size, false));
}

static void add_entry(const Loader *loader, LoadedKernel *loaded, size_t index)
{
    LLVMContextRef context = loader->jit->context;
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    LLVMValueRef entry =
        LLVMAddFunction(loader->module, "", LLVMFunctionType(LLVMVoidTypeInContext(context), &pointer, 1, false));
    loaded->entry_name = export_value(loader, entry, "entry", index);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, entry, ""));

    LLVMValueRef kernel = loaded->function;
    const unsigned count = LLVMCountParams(kernel);
    LLVMValueRef *arguments = ARENA_ARRAY(&machine_arena, LLVMValueRef, count + 1);
    for (unsigned i = 0; i < count; i++) {
        arguments[i] = build_argument(loader, builder, kernel, i, LLVMGetParam(entry, 0));
        place_constant_parameter(loader, builder, kernel, i, arguments[i]);
    }
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(kernel), kernel, arguments, count, "");
    static const char *const passing[] = {"byval", "align", "signext", "zeroext"};
    for (unsigned i = 1; i <= count; i++) {
        for (size_t kind = 0; kind < COUNT_OF(passing); kind++) {
            LLVMAttributeRef attribute = LLVMGetEnumAttributeAtIndex(kernel, i, attribute_kind(passing[kind]));
            if (attribute)
                LLVMAddCallSiteAttribute(call, i, attribute);
        }
    }
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
}

/* ---- Variables ---- */

static uint64_t variable_size(const Loader *loader, LLVMValueRef variable)
{
    return LLVMABISizeOfType(LLVMGetModuleDataLayout(loader->module), LLVMGlobalGetValueType(variable));
}

static uint64_t variable_alignment(const Loader *loader, LLVMValueRef variable)
{
    const unsigned declared = LLVMGetAlignment(variable);
    return declared ? declared
                    : LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(loader->module), LLVMGlobalGetValueType(variable));
}

static bool is_in_space(LLVMValueRef variable, unsigned address_space)
{
    return LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == address_space;
}

static bool is_dynamic_shared(const Loader *loader, LLVMValueRef variable)
{
    return LLVMIsDeclaration(variable) && is_in_space(variable, loader->jit->vendor->shared_address_space);
}

static bool is_static_shared(const Loader *loader, LLVMValueRef variable)
{
    const char *section = LLVMGetSection(variable);
    return (section && string_equal(section, EXTERN_SHARED_SECTION)) ||
           (!LLVMIsDeclaration(variable) && is_in_space(variable, loader->jit->vendor->shared_address_space));
}

static DeviceObject *allocate(ObjectKind kind, uint64_t size, uint64_t alignment, const char *name)
{
    DeviceObject *object = space_allocate(kind, size, alignment, name);
    if (!object)
        machine_give_up("%s is too large, or the program has too many variables", name);
    return object;
}

/* Adds the variable to the static shared memory of each kernel that uses `value`. Padding is left out, since the
 * assembler is free to choose the order. */
static void count_shared_use(Loader *loader, LLVMValueRef variable, LLVMValueRef value)
{
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAConstantExpr(user))
            count_shared_use(loader, variable, user);
        if (!LLVMIsAInstruction(user))
            continue;
        LoadedKernel *loaded = find_kernel(loader, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)));
        if (loaded && !VEC_HAS(loaded->shared_variables, variable)) {
            VEC_PUSH(&machine_arena, loaded->shared_variables, variable);
            loaded->size_bits |= variable_size(loader, variable);
            loaded->kernel->static_shared_bytes += variable_size(loader, variable);
        }
    }
}

static const char *quoted_name(LLVMValueRef variable)
{
    return string_format(&machine_arena, "'%s'", readable_name(value_name(variable)));
}

/* ptxas packs a kernel's variables from an aligned start, so in any order each is as aligned as all their sizes are.
 * Many kernels rely on that for vectors and ldmatrix. */
static uint64_t alignment_by_packing(const Loader *loader, LLVMValueRef variable)
{
    enum { WIDEST_ACCESS = 16 };
    uint64_t bits = 0;
    VEC_FOR (loaded, loader->kernels)
        if (VEC_HAS(loaded.shared_variables, variable))
            bits |= loaded.size_bits | WIDEST_ACCESS;
    return loader->jit->is_for_nvcc ? bits & -bits : 0;
}

static const DeviceObject *place_shared_variable(Loader *loader, LLVMValueRef variable)
{
    const uint64_t own = variable_alignment(loader, variable), packed = alignment_by_packing(loader, variable);
    DeviceObject *object =
        allocate(OBJECT_SHARED, variable_size(loader, variable), packed > own ? packed : own, quoted_name(variable));
    object->declared_alignment = packed > own ? own : 0;
    VEC_FOR (declared, loader->declared)
        if (string_equal(declared.symbol, value_name(variable)))
            object->declared_alignment = declared.bytes;
    return object;
}

/* Such as those of float[9] or float4[2]. */
static NumberType type_of_floats(LLVMTypeRef type)
{
    const LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind)
        return type_of_floats(LLVMGetElementType(type));
    const unsigned fields = kind == LLVMStructTypeKind ? LLVMCountStructElementTypes(type) : 0;
    for (unsigned i = 1; i < fields; i++)
        if (LLVMStructGetTypeAtIndex(type, i) != LLVMStructGetTypeAtIndex(type, 0))
            return (NumberType){0};
    if (fields)
        return type_of_floats(LLVMStructGetTypeAtIndex(type, 0));
    return (NumberType){NUMBER_FLOAT, kind == LLVMFloatTypeKind ? 32 : kind == LLVMDoubleTypeKind ? 64 : 0, 1};
}

static const DeviceObject *place_global_variable(Loader *loader, LLVMValueRef variable)
{
    const char *symbol = string_copy(&machine_arena, value_name(variable));
    ObjectKind kind =
        is_in_space(variable, loader->jit->vendor->constant_address_space) ? OBJECT_CONSTANT : OBJECT_VARIABLE;
    if (LLVMGetLinkage(variable) == LLVMPrivateLinkage)
        kind = OBJECT_LITERAL;
    DeviceObject *object =
        allocate(kind, variable_size(loader, variable), variable_alignment(loader, variable), quoted_name(variable));
    const bool is_unset =
        kind == OBJECT_CONSTANT && LLVMIsExternallyInitialized(variable) && LLVMIsNull(LLVMGetInitializer(variable));
    VEC_PUSH(&machine_arena, loader->unit.variables,
             (DeviceVariable){symbol, object,
                              is_unset ? type_of_floats(LLVMGlobalGetValueType(variable)) : (NumberType){0}});
    const Image image = {export_value(loader, variable, "image", loader->images.count), object};
    VEC_PUSH(&machine_arena, loader->images, image);
    return object;
}

/* address_swizzle moves nothing unless this array starts a line. On a GPU it does, after whole lines of static memory.
 */
static uint64_t dynamic_alignment(LLVMValueRef variable)
{
    enum { SWIZZLED_LINE = 128 };
    return strstr(value_name(variable), "copylift_swizzled_lines") ? SWIZZLED_LINE : LLVMGetAlignment(variable);
}

/* Every extern __shared__ array starts at the same address. */
static DeviceObject *place_dynamic_shared(const Loader *loader)
{
    uint64_t alignment = DYNAMIC_SHARED_ALIGNMENT;
    for (LLVMValueRef variable = LLVMGetFirstGlobal(loader->module); variable; variable = LLVMGetNextGlobal(variable))
        if (is_dynamic_shared(loader, variable) && dynamic_alignment(variable) > alignment)
            alignment = dynamic_alignment(variable);
    return allocate(OBJECT_SHARED, 0, alignment, "dynamic shared memory");
}

static void place_variables(Loader *loader)
{
    DeviceObject *dynamic_shared = place_dynamic_shared(loader);
    VEC_FOR (kernel, loader->unit.kernels)
        kernel->dynamic_shared = dynamic_shared;
    for (LLVMValueRef variable = LLVMGetFirstGlobal(loader->module); variable; variable = LLVMGetNextGlobal(variable))
        if (is_static_shared(loader, variable))
            count_shared_use(loader, variable, variable);
    for (LLVMValueRef variable = LLVMGetFirstGlobal(loader->module), next; variable; variable = next) {
        next = LLVMGetNextGlobal(variable);
        const bool is_shared = is_static_shared(loader, variable) || is_dynamic_shared(loader, variable);
        const bool is_defined = !LLVMIsDeclaration(variable);
        const DeviceObject *object = dynamic_shared;
        if (is_static_shared(loader, variable)) {
            object = place_shared_variable(loader, variable);
        } else if (is_defined) {
            object = place_global_variable(loader, variable);
        } else if (!is_shared) {
            if (LLVMGetFirstUse(variable) && LLVMGetLinkage(variable) != LLVMExternalWeakLinkage)
                machine_give_up("%s is a device variable from another file, which is not modelled",
                                quoted_name(variable));
            object = allocate(OBJECT_LITERAL, 0, 1, quoted_name(variable));
        }
        LLVMReplaceAllUsesWith(variable, constant_address(LLVMTypeOf(variable), object->base));
        if (is_shared || !is_defined)
            LLVMDeleteGlobal(variable);
    }
}

static void drop_lists_of_used_values(LLVMModuleRef module)
{
    static const char *const lists[] = {"llvm.used", "llvm.compiler.used"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (LLVMGetNamedGlobal(module, lists[i]))
            LLVMDeleteGlobal(LLVMGetNamedGlobal(module, lists[i]));
}

DeviceUnit jit_load_device_code(const Jit *jit, const char *path, size_t unit_index)
{
    Loader loader = {.jit = jit, .module = jit_read_module(jit, path), .unit_index = unit_index};
    for (LLVMValueRef function = LLVMGetFirstFunction(loader.module); function;
         function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function))
            retarget_function(&loader, function);
    if (jit->is_for_nvcc)
        loader.declared = jit_align_casts(jit, loader.module);
    jit_run_passes(loader.module, simplification);
    drop_lists_of_used_values(loader.module);
    for (size_t i = 0; jit->wants_kernel && i < loader.kernels.count; i++)
        loader.kernels.items[i].kernel->interface = interface_of_kernel(jit, loader.kernels.items[i].function);
    place_variables(&loader);
    instrument_module(&loader);
    LLVMStripModuleDebugInfo(loader.module);
    for (size_t i = 0; i < loader.kernels.count; i++)
        add_entry(&loader, &loader.kernels.items[i], i);
    jit_add_module(jit, loader.module);

    VEC_FOR (loaded, loader.kernels)
        loaded.kernel->entry = (KernelEntry *)(uintptr_t)jit_lookup(jit, loaded.entry_name);
    VEC_FOR (image, loader.images)
        if (image.object->size)
            memcpy(address_to_pointer(image.object->base), address_to_pointer(jit_lookup(jit, image.name)),
                   image.object->size);
    return loader.unit;
}
