/* Finds the user's line for an instruction by walking its chain of inlined calls outwards. */
#include "verifier/jit/builder.h"

#include "core/support/files.h"
#include "core/support/text.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

typedef struct {
    LLVMMetadataRef metadata;
    const char *path;
    bool is_library, is_runtime_header;
} KnownFile;

static VEC(KnownFile) known_files;

static KnownFile describe_file(const Jit *jit, LLVMMetadataRef file)
{
    VEC_FOR (known, known_files)
        if (known.metadata == file)
            return known;
    unsigned name_length, directory_length;
    const char *name = LLVMDIFileGetFilename(file, &name_length);
    const char *directory = LLVMDIFileGetDirectory(file, &directory_length);
    name = string_slice(&machine_arena, name, name_length);
    directory = directory_length ? string_slice(&machine_arena, directory, directory_length) : NULL;

    KnownFile known = {.metadata = file,
                       .path = path_resolve(&machine_arena, path_join(&machine_arena, directory, name))};
    /* A project may hold its own copy of the runtime headers. */
    for (const char *at = known.path; (at = strstr(at, "/copylift/")); at++)
        known.is_runtime_header |= file_exists(path_join(&machine_arena, jit->runtime_header_directory, at + 1));
    known.is_runtime_header |= path_within(jit->runtime_header_directory, known.path) != NULL;
    known.is_library = known.is_runtime_header;
    VEC_FOR (library, jit->library_directories)
        known.is_library |= path_within(library, known.path) != NULL;
    VEC_PUSH(&machine_arena, known_files, known);
    return known;
}

SiteId site_for_instruction(const Jit *jit, LLVMValueRef instruction, SiteKind kind)
{
    CodeSite site = {.kind = kind};
    SourceLine outermost = {0};
    for (LLVMMetadataRef at = LLVMInstructionGetDebugLoc(instruction); at; at = LLVMDILocationGetInlinedAt(at)) {
        LLVMMetadataRef metadata = LLVMDIScopeGetFile(LLVMDILocationGetScope(at));
        if (!metadata)
            continue;
        const KnownFile file = describe_file(jit, metadata);
        outermost = (SourceLine){file.path, LLVMDILocationGetLine(at)};
        site.is_in_runtime_header |= file.is_runtime_header;
        site.is_in_memcpy_async |= file.is_library && strstr(file.path, "/cuda/__memcpy_async/");
        site.tests_alignment |= file.is_runtime_header && strstr(file.path, "/neighbours.h");
        if (site.place.path)
            site.caller = file.is_library ? site.caller : outermost;
        else if (!file.is_library)
            site.place = outermost;
        else if (file.is_runtime_header && kind == SITE_STORE)
            site.kind = SITE_FALLBACK_STORE;
    }
    if (!site.place.path)
        site.place = outermost;
    if (site.caller.line == site.place.line && site.caller.path == site.place.path)
        site.caller = (SourceLine){0};
    return code_site_add(site);
}
