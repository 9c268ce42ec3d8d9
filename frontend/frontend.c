/* Parses a translation unit, collects its errors and kernels, and lowers each kernel. */
#include "frontend/frontend.h"

#include "core/support/files.h"
#include "frontend/lower/kernels.h"
#include "frontend/parse/declared.h"
#include "frontend/parse/directives.h"
#include "frontend/parse/errors.h"
#include "frontend/parse/flags.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/homonyms.h"
#include "frontend/parse/index_names.h"
#include "frontend/parse/instances.h"
#include "frontend/parse/prelude.h"
#include "frontend/parse/references.h"
#include "frontend/parse/repairs.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/architectures.h"
#include "frontend/preprocess/macros.h"
#include "frontend/preprocess/pins.h"
#include "frontend/preprocess/saved_macros.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_REPAIR_ROUNDS = 3 };

typedef struct {
    Parser *parser;
    Cursors declarations; /* those in editable files, instantiations included, with namespaces opened */
    Cursors kernels;
    Table seen; /* the same */
    unsigned order;
} Survey;

static void add_vendor_directory(Parser *parser, const char *root, const char *name)
{
    char *resolved = realpath(string_format(parser->scratch, "%s/%s", root, name), NULL);
    if (resolved)
        VEC_PUSH(parser->scratch, parser->vendor_directories, string_format(parser->scratch, "%s/", resolved));
    free(resolved);
}

static void find_vendor_directories(Parser *parser, const Strings *arguments)
{
    static const char flag[] = "--cuda-path=";
    const char *resources = prelude_resource_directory(arguments);
    if (resources) {
        add_vendor_directory(parser, resources, "include");
        /* The prelude is not on disk, so its path does not resolve. */
        VEC_PUSH(parser->scratch, parser->vendor_directories, string_format(parser->scratch, "%s/include/", resources));
    }
    if (parser->unit->is_hip) {
        Strings system = flags_values(parser->scratch, *arguments, "-isystem");
        strings_append(parser->scratch, &system, flags_values(parser->scratch, *arguments, "-idirafter"));
        const Strings own = flags_values(parser->scratch, *arguments, "-I");
        VEC_FOR (directory, own)
            if (file_exists(path_join(parser->scratch, directory, "hip/amd_detail")))
                VEC_PUSH(parser->scratch, system, directory);
        VEC_FOR (directory, system)
            add_vendor_directory(parser, directory, "hip");
        const Strings forced = flags_values(parser->scratch, *arguments, "-include");
        VEC_FOR (path, forced)
            if (string_ends_with(path_directory(parser->scratch, path), "declarations/hip"))
                add_vendor_directory(parser, path_directory(parser->scratch, path), "..");
    }
    VEC_FOR (argument, *arguments)
        if (string_starts_with(argument, flag)) {
            add_vendor_directory(parser, argument + strlen(flag), "include");
            add_vendor_directory(parser, argument + strlen(flag), "targets");
        }
}

static Span location_span(Parser *parser, CXSourceLocation location)
{
    CXFile handle;
    unsigned offset;
    clang_getFileLocation(location, &handle, NULL, NULL, &offset);
    return file_span(parser, file_of(parser, handle), offset, offset, false);
}

/* Returns false if one was fatal. */
static bool collect_errors(Parser *parser, ParseResult *result)
{
    bool is_usable = true;
    for (unsigned i = 0; i < clang_getNumDiagnostics(parser->clang); i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parser->clang, i);
        const enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
        if (severity >= CXDiagnostic_Error &&
            !error_is_harmless(take_string(parser->scratch, clang_getDiagnosticSpelling(diagnostic)))) {
            const CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
            ParseError error = {location_span(parser, location),
                                take_string(parser->arena, clang_getDiagnosticSpelling(diagnostic)),
                                .instance = instances_blamed(parser, diagnostic)};
            /* An error with no place is about the command line. */
            error.is_fatal = severity == CXDiagnostic_Fatal || clang_equalLocations(location, clang_getNullLocation());
            is_usable = is_usable && !error.is_fatal;
            VEC_PUSH(parser->arena, result->errors, error);
            errors_note(parser, diagnostic);
        }
        clang_disposeDiagnostic(diagnostic);
    }
    VEC_FOR (file, parser->editable) {
        if (file->source->length <= MOST_FILE_BYTES)
            continue;
        const char *message =
            string_format(parser->arena, "'%s' is larger than %d MiB", file->path, MOST_FILE_BYTES >> 20);
        VEC_PUSH(parser->arena, result->errors, (ParseError){.message = message, .is_fatal = true});
        is_usable = false;
    }
    return is_usable;
}

static void note_kernel(Survey *survey, CXCursor cursor)
{
    const bool is_function = cursor_is_function(cursor) || cursor.kind == CXCursor_FunctionTemplate;
    if (!is_function || !cursor_has_attribute(cursor, CXCursor_CUDAGlobalAttr))
        return;
    /* An explicit instantiation is listed before its body is made, as well as after. */
    if (!function_body(tree_of(survey->parser, cursor)) &&
        !(clang_isInvalidDeclaration(cursor) && clang_isCursorDefinition(cursor)))
        return;
    void **known = table_pointer_slot(survey->parser->scratch, &survey->seen, cursor.data[0]);
    if (*known)
        return;
    *known = survey;
    VEC_PUSH(survey->parser->scratch, survey->kernels, cursor);
}

/* HIP allows a kernel to be a static member. */
static void note_member_kernels(Survey *survey, const Node *record)
{
    VEC_FOR (member, record->children) {
        if (cursor_is_record(member->cursor))
            note_member_kernels(survey, member);
        else
            note_kernel(survey, member->cursor);
    }
}

static enum CXChildVisitResult survey_cursor(CXCursor cursor, CXCursor parent, CXClientData data)
{
    (void)parent;
    Survey *survey = data;
    Parser *parser = survey->parser;
    if (clang_isPreprocessing(cursor.kind)) {
        macros_note(parser, cursor, survey->order += 4);
        return CXChildVisit_Continue;
    }
    if (!cursor_is_users(parser, cursor)) {
        instances_note(parser, cursor);
        return CXChildVisit_Continue;
    }
    if (cursor.kind == CXCursor_Namespace)
        homonyms_note(parser, cursor);
    if (cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec)
        return CXChildVisit_Recurse;
    if (table_find_pointer(&parser->trees, cursor.data[0]))
        return CXChildVisit_Continue;
    homonyms_note(parser, cursor);
    VEC_PUSH(parser->scratch, survey->declarations, cursor);
    note_kernel(survey, cursor);
    if (cursor_is_record(cursor) && parser->unit->is_hip)
        note_member_kernels(survey, tree_of(parser, cursor));
    if (cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor) &&
        string_equal(cursor_name(parser, cursor), "main") &&
        clang_getCursorSemanticParent(cursor).kind == CXCursor_TranslationUnit)
        parser->unit->has_main = true;
    return CXChildVisit_Continue;
}

static bool is_instantiated(const Survey *survey, CXCursor template)
{
    VEC_FOR (kernel, survey->kernels)
        if (kernel.kind != CXCursor_FunctionTemplate && clang_equalCursors(function_pattern(kernel), template))
            return true;
    return false;
}

static size_t file_rank(const Unit *unit, const SourceFile *file)
{
    size_t rank = 0;
    while (rank < unit->files.count && unit->files.items[rank] != file)
        rank++;
    return rank;
}

static bool stands_before(const Unit *unit, const Kernel *a, const Kernel *b)
{
    const Span first = a->function->name_span, second = b->function->name_span;
    return first.file == second.file ? first.begin < second.begin
                                     : file_rank(unit, first.file) < file_rank(unit, second.file);
}

/* Instantiations come last in the tree. They keep their order among themselves. */
static void insert_in_source_order(Arena *arena, Unit *unit, Kernel *kernel)
{
    VEC_PUSH(arena, unit->kernels, kernel);
    size_t at = unit->kernels.count - 1;
    for (; at > 0 && stands_before(unit, kernel, unit->kernels.items[at - 1]); at--)
        unit->kernels.items[at] = unit->kernels.items[at - 1];
    unit->kernels.items[at] = kernel;
}

bool parse_error_is_missing_header(const ParseError *error)
{
    return strstr(error->message, "' file not found");
}

/* It may call any function. */
static void allow_for_missing_header(Parser *parser, Span inclusion)
{
    VEC_FOR (described, parser->described)
        if (!described.function->is_lambda)
            VEC_PUSH(parser->arena, described.function->references, inclusion);
}

static void quote_error(Arena *arena, const ParseResult *result, Kernel *kernel)
{
    VEC_FOR (error, result->errors) {
        if (span_same(error.span, kernel->problem_span)) {
            kernel->problem_text = string_format(arena, "%s: %s", kernel->problem_text, error.message);
            return;
        }
    }
}

static void lower_unit(Parser *parser, ParseResult *result)
{
    const Precompiled *precompiled = parser->request->precompiled;
    Survey survey = {.parser = parser, .order = precompiled ? precompiled_add_macros(parser, precompiled) : 0};
    clang_visitChildren(clang_getTranslationUnitCursor(parser->clang), survey_cursor, &survey);
    macros_finish(parser);
    architectures_classify(parser);
    pins_write_guards(parser);
    directives_check(parser, result);
    references_note_hidden_names(parser);
    VEC(Lowering *) lowered = {0};
    VEC_FOR (definition, survey.kernels) {
        if (parser->request->earlier
                ? !table_find_pointer(&parser->instances, declaration_key(definition))
                : definition.kind == CXCursor_FunctionTemplate && is_instantiated(&survey, definition))
            continue;
        Lowering *lowering = lower_kernel(parser, definition);
        arena_release(&parser->passing);
        lowering->kernel->wave_lanes = parser->wave_lanes;
        if (lowering->kernel->problem == KERNEL_HAS_ERRORS)
            quote_error(parser->arena, result, lowering->kernel);
        VEC_PUSH(parser->scratch, lowered, lowering);
        insert_in_source_order(parser->arena, parser->unit, lowering->kernel);
    }
    references_find(parser, survey.declarations, lowered.items, lowered.count);
    declared_kernels_find(parser, survey.declarations);
    VEC_FOR (error, result->errors)
        if (parse_error_is_missing_header(&error))
            allow_for_missing_header(parser, error.span);
    arena_release(&parser->passing);
}

bool parser_run_clang(Parser *parser, CXIndex index, const ParseRequest *request, unsigned options)
{
    struct CXUnsavedFile *unsaved = ARENA_ARRAY(parser->scratch, struct CXUnsavedFile, request->overlays.count + 1);
    for (size_t i = 0; i < request->overlays.count; i++) {
        const Overlay *overlay = &request->overlays.items[i];
        unsaved[i] = (struct CXUnsavedFile){overlay->path, overlay->bytes, overlay->length};
    }
    options |= CXTranslationUnit_DetailedPreprocessingRecord;
    /* At the end of a complete unit, clang loads every device function of a precompiled header to look for calls of
     * host code, which takes longer than all else. An incomplete one still gets its instantiations: see prelude.c. */
    options |= CXTranslationUnit_Incomplete;
    options |= request->keeps_going ? CXTranslationUnit_KeepGoing : 0;
    return clang_parseTranslationUnit2(index, request->path, request->arguments.items, (int)request->arguments.count,
                                       unsaved, (unsigned)request->overlays.count, options,
                                       &parser->clang) == CXError_Success;
}

/* Leaves the unit NULL if there is nothing to trust. */
static ParseResult parse_once(Parser *parser, CXIndex index)
{
    const ParseRequest *request = parser->request;
    ParseResult result = {0};
    parser->unit = ARENA_NEW(parser->arena, Unit);
    parser->unit->is_hip = prelude_is_hip(&request->arguments);
    parser->unit->is_included = request->is_included;
    parser->wave_lanes = request->wave_lanes ? request->wave_lanes : 32;
    if (parser_run_clang(parser, index, request, 0)) {
        find_vendor_directories(parser, &request->arguments);
        files_collect(parser, request->path);
        if (collect_errors(parser, &result) && parser->unit->main_file)
            result.unit = parser->unit;
    }
    if (!result.unit && !result.errors.count) {
        const char *message =
            string_format(parser->arena, "clang could not parse '%s' with these flags", request->path);
        VEC_PUSH(parser->arena, result.errors, (ParseError){.message = message, .is_fatal = true});
    }
    return result;
}

/* Closes the parse, and gives a parser for the same files. */
static Parser parser_after(Parser *parser, Arena *scratch)
{
    clang_disposeTranslationUnit(parser->clang);
    parser->clang = NULL;
    return (Parser){.arena = parser->arena,
                    .scratch = scratch,
                    .request = parser->request,
                    .earlier = parser->unit,
                    .appended = parser->appended};
}

static void parse_each_architecture(Parser *parser, CXIndex index, ParseRequest *request)
{
    const Architectures architectures = architectures_to_parse(parser);
    architectures_add_stand_ins(parser, request);
    VEC_FOR (architecture, architectures) {
        Arena scratch = {0};
        Parser other = parser_after(parser, &scratch);
        other.architecture = architecture;
        VEC_PUSH(parser->scratch, request->arguments, architectures_flag(parser->scratch, architecture));
        ParseResult result = parse_once(&other, index);
        if (result.unit)
            lower_unit(&other, &result);
        architectures_attach(parser, result.unit);
        request->arguments.count--;
        clang_disposeTranslationUnit(other.clang);
        arena_release(&scratch);
    }
}

/* Returns false if there were none. An error in a helper is reported only for the first probe that meets it. */
static bool drop_failed_probes(Arena *arena, const ParseResult *result, Instantiations *instances)
{
    Instantiations kept = {0};
    for (size_t i = 0; i < instances->count; i++) {
        bool has_failed = false;
        VEC_FOR (error, result->errors)
            has_failed = has_failed || (error.instance == i + 1 && instances->items[i].is_probe);
        if (!has_failed)
            VEC_PUSH(arena, kept, instances->items[i]);
    }
    const bool any = kept.count < instances->count;
    *instances = kept;
    return any;
}

/* Returns false, having lowered nothing, if it had to drop some of `instances`. */
static bool parse_with(Arena *arena, const ParseRequest *request, Instantiations *instances, ParseResult *result)
{
    Arena scratch = {0};
    ParseRequest full = prelude_apply(&scratch, request);
    Parser parser = {.arena = arena, .scratch = &scratch, .request = &full, .earlier = request->earlier};
    full.instances = *instances;
    instances_add_header(&parser, &full);
    /* Asking for local declarations only is what makes libclang list every instantiated function. */
    CXIndex index = clang_createIndex(1, 0);
    *result = parse_once(&parser, index);
    while (result->unit && (full.is_included || full.keeps_going) &&
           repairs_add_usual_headers(&parser, result, &full)) {
        parser = parser_after(&parser, &scratch);
        *result = parse_once(&parser, index);
    }
    /* One repair can let clang instantiate code that needs another. */
    for (int round = 0; round < MOST_REPAIR_ROUNDS && result->unit && repairs_add(&parser, result, &full); round++) {
        parser = parser_after(&parser, &scratch);
        *result = parse_once(&parser, index);
    }
    result->removed_apis = full.removed_apis;
    const bool is_final = !drop_failed_probes(arena, result, instances);
    if (is_final && result->unit) {
        if (!request->lowers_nothing)
            lower_unit(&parser, result);
        result->names = index_names(&parser);
        if (request->by_architecture && !request->lowers_nothing)
            parse_each_architecture(&parser, index, &full);
    }
    clang_disposeTranslationUnit(parser.clang);
    clang_disposeIndex(index);
    arena_release(&scratch);
    return is_final;
}

ParseResult frontend_parse(Arena *arena, const ParseRequest *request)
{
    ParseResult result;
    Instantiations instances = request->instances;
    while (!parse_with(arena, request, &instances, &result))
        continue;
    result.instances = instances;
    return result;
}
