/* The JIT: turns a program's bitcode, host and device alike, into code in this process. Failures end the run. */
#pragma once

#include "verifier/vendor.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>

typedef struct {
    const Vendor *vendor;
    Strings library_directories; /* code from these is named by the user's line that reached it */
    const char *runtime_header_directory;
    bool is_for_nvcc;
    /* If this is set, only the kernels that it accepts are loaded, and their interfaces are read. */
    bool (*wants_kernel)(const char *name);
    LLVMContextRef context;
    LLVMOrcThreadSafeContextRef shared_context;
    LLVMOrcLLJITRef engine;
} Jit;

void jit_start(Jit *jit);
LLVMModuleRef jit_read_module(const Jit *jit, const char *path);
void jit_run_passes(LLVMModuleRef module, const char *passes);
/* Takes the module. */
void jit_add_module(const Jit *jit, LLVMModuleRef module);
uint64_t jit_lookup(const Jit *jit, const char *name);

typedef struct {
    const char *symbol;
    unsigned bytes;
} DeclaredAlignment;

typedef VEC(DeclaredAlignment) DeclaredAlignments;

/* Gives each access to a shared array through a cast the alignment that nvcc assumes, and returns the arrays that this
 * aligned further. Comes before any pass. */
DeclaredAlignments jit_align_casts(const Jit *jit, LLVMModuleRef module);

/* Loads one file's device code. `unit_index` keeps its symbols apart from those of the others. */
DeviceUnit jit_load_device_code(const Jit *jit, const char *path, size_t unit_index);

typedef struct {
    void (*run_constructors)(void);
    void (*entry)(void); /* NULL if there is none */
} HostProgram;

/* Links and loads the host code. A function that is neither in `functions` nor in the C and C++ libraries ends the
 * run, by name, if it is ever called. With another `entry` than "main", no global object is constructed. */
HostProgram jit_load_host_code(const Jit *jit, Strings paths, NativeFunctions functions, const char *entry);

/* ---- Shared by the loaders ---- */

const char *value_name(LLVMValueRef value);
LLVMValueRef constant_address(LLVMTypeRef pointer_type, uint64_t address);
const NativeFunction *native_function_find(NativeFunctions functions, const char *name);
/* Emits a call to a function of ours whose parameters are all 64-bit integers or pointers. */
LLVMValueRef build_native_call(LLVMBuilderRef builder, LLVMTypeRef result, void (*function)(void),
                               LLVMValueRef *arguments, unsigned count);
/* Emits a call that ends the run with this message. */
void build_give_up(LLVMBuilderRef builder, LLVMContextRef context, const char *message);
/* A C++ name as its source spells it, without parameters or a return type. */
const char *readable_name(const char *symbol);
