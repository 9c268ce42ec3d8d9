#include "frontend/parse/errors.h"

#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <stdlib.h>
#include <string.h>

static void add_place(Parser *parser, CXDiagnostic diagnostic)
{
    unsigned offset;
    File *file = location_expansion(parser, clang_getDiagnosticLocation(diagnostic), &offset);
    VEC_PUSH(parser->scratch, parser->error_places,
             (ErrorPlace){.span = file_span(parser, file, offset, offset, false)});
}

/* Each note names the instantiation that holds the place before it. clang does not repeat them for its next error. */
void errors_note(Parser *parser, CXDiagnostic error)
{
    static const char of_function[] = "in instantiation of function template specialization '";
    const size_t own = parser->error_places.count;
    add_place(parser, error);
    CXDiagnosticSet notes = clang_getChildDiagnostics(error);
    for (unsigned i = 0; i < clang_getNumDiagnosticsInSet(notes); i++) {
        CXDiagnostic note = clang_getDiagnosticInSet(notes, i);
        const char *text = take_string(parser->scratch, clang_getDiagnosticSpelling(note));
        ErrorPlace *place = &VEC_LAST(parser->error_places);
        if (string_starts_with(text, of_function))
            *place = (ErrorPlace){place->span, text + strlen(of_function), place->span};
        if (strstr(text, "requested here") || strstr(text, "required here"))
            add_place(parser, note);
        clang_disposeDiagnostic(note);
    }
    ErrorPlace *place = &parser->error_places.items[own];
    if (parser->error_places.count == own + 1)
        *place = (ErrorPlace){place->span, parser->last_error.instantiation, parser->last_error.named_for};
    parser->last_error = *place;
}

/* ---- Telling instantiations apart ---- */

static const char *end_of_argument(const char *at)
{
    for (int depth = 0; *at && (depth || (*at != ',' && *at != '>')); at++)
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    return at;
}

static bool is_builtin_spelling(const char *text)
{
    return word_in(text, "bool char short int long float double");
}

/* Only numbers and built-in types are sure to be spelled one way. */
static bool argument_differs(Parser *parser, CXCursor function, unsigned index, const char *text)
{
    if (clang_Cursor_getTemplateArgumentKind(function, index) == CXTemplateArgumentKind_Type) {
        const CXType type = clang_getCanonicalType(clang_Cursor_getTemplateArgumentType(function, index));
        const char *own = take_string(parser->scratch, clang_getTypeSpelling(type));
        return (is_builtin_spelling(own) || is_builtin_spelling(text)) && !string_equal(own, text);
    }
    char *rest;
    const long long number = strtoll(text, &rest, 10), own = clang_Cursor_getTemplateArgumentValue(function, index);
    if (word_in(text, "true false"))
        return string_equal(text, "true") != (own != 0);
    return rest != text && number >= 0 && own >= 0 && number != own;
}

/* True if `named`, as in "ns::scale<double, 4>'", is surely another instantiation of the function's template. */
static bool names_sibling(Parser *parser, const char *named, CXCursor function)
{
    const char *at = strchr(named, '<'), *name = cursor_name(parser, function);
    const char *scoped = at ? string_slice(parser->scratch, named, (size_t)(at - named)) : "";
    if (!string_equal(scoped, name) && !string_ends_with(scoped, string_format(parser->scratch, "::%s", name)))
        return false;
    for (int i = 0; at && i < clang_Cursor_getNumTemplateArguments(function) && (!i || *at == ','); i++) {
        const enum CXTemplateArgumentKind kind = clang_Cursor_getTemplateArgumentKind(function, (unsigned)i);
        const char *begin = at + (i ? strlen(", ") : 1);
        at = end_of_argument(begin);
        if (kind != CXTemplateArgumentKind_Type && kind != CXTemplateArgumentKind_Integral)
            return false;
        if (at > begin &&
            argument_differs(parser, function, (unsigned)i, string_slice(parser->scratch, begin, (size_t)(at - begin))))
            return true;
    }
    return false;
}

static Span extent_of(Parser *parser, CXCursor declaration)
{
    Node node = {.cursor = declaration, .kind = declaration.kind};
    node_locate(parser, &node);
    return file_span(parser, node.file, node.begin, node.end, false);
}

static bool is_of_sibling(Parser *parser, ErrorPlace error, CXCursor declaration)
{
    for (CXCursor at = declaration; error.instantiation && clang_isDeclaration(at.kind);
         at = clang_getCursorSemanticParent(at))
        if (at.kind == CXCursor_FunctionDecl && span_contains(extent_of(parser, at), error.named_for) &&
            names_sibling(parser, error.instantiation, at))
            return true;
    return false;
}

/* ---- Declarations ---- */

static bool text_has_errors(Parser *parser, CXCursor text, CXCursor declaration, Span *where)
{
    if (!parser->error_places.count)
        return false;
    const Span span = extent_of(parser, text);
    *where = span;
    VEC_FOR (error, parser->error_places) {
        if (span_contains(span, error.span) && !is_of_sibling(parser, error, declaration)) {
            *where = error.span;
            return true;
        }
    }
    return clang_isInvalidDeclaration(text);
}

bool declaration_has_errors(Parser *parser, CXCursor declaration, Span *where)
{
    return text_has_errors(parser, declaration, declaration, where);
}

bool function_has_errors(Parser *parser, CXCursor function, Span *where)
{
    return text_has_errors(parser, function, function, where) ||
           text_has_errors(parser, function_pattern(function), function, where);
}
