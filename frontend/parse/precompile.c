#include "frontend/parse/precompile.h"

#include "frontend/parse/prelude.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/saved_macros.h"

typedef struct {
    Parser *parser;
    Strings *inputs;
} Saver;

static void save_input(CXFile file, CXSourceLocation *stack, unsigned depth, CXClientData data)
{
    (void)stack, (void)depth;
    const Saver *saver = data;
    const char *path = take_string(saver->parser->arena, clang_getFileName(file));
    if (!strings_contain(*saver->inputs, path))
        VEC_PUSH(saver->parser->arena, *saver->inputs, path);
}

static bool has_errors(CXTranslationUnit unit)
{
    bool found = false;
    for (unsigned i = 0; i < clang_getNumDiagnostics(unit); i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(unit, i);
        found |= clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error;
        clang_disposeDiagnostic(diagnostic);
    }
    return found;
}

PrecompileOutcome frontend_precompile(Arena *arena, const ParseRequest *request, const char *output, Strings *inputs,
                                      Text *macros)
{
    ParseRequest full = prelude_apply(arena, request);
    Parser parser = {.arena = arena, .scratch = arena, .request = &full};
    CXIndex index = clang_createIndex(0, 0);
    PrecompileOutcome outcome = PRECOMPILE_NOT_WRITTEN;
    if (parser_run_clang(&parser, index, &full, CXTranslationUnit_ForSerialization)) {
        Saver saver = {&parser, inputs};
        clang_getInclusions(parser.clang, save_input, &saver);
        if (has_errors(parser.clang)) {
            outcome = PRECOMPILE_HAS_ERRORS;
        } else if (clang_saveTranslationUnit(parser.clang, output, CXSaveTranslationUnit_None) == CXSaveError_None) {
            macros_save(&parser, macros);
            outcome = PRECOMPILE_DONE;
        }
        clang_disposeTranslationUnit(parser.clang);
    }
    clang_disposeIndex(index);
    return outcome;
}
