#include "frontend/lower/types.h"

#include "frontend/parse/homonyms.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

#include <string.h>

typedef struct {
    Type type;
    CXType clang; /* of a record; stale once the parse is over */
} KnownType;

typedef struct {
    const void *element; /* or the declaration */
    int64_t kind, detail;
} TypeKey;

static KnownType **slot_for(Parser *parser, TypeKind kind, const void *element, int64_t detail)
{
    const TypeKey key = {element, kind, detail};
    return (KnownType **)table_slot(parser->scratch, &parser->types, &key, sizeof key);
}

static const Type *fill(Parser *parser, KnownType **slot, Type type)
{
    *slot = ARENA_NEW(parser->arena, KnownType);
    (*slot)->type = type;
    (*slot)->type.spelling = string_copy(parser->arena, type.spelling);
    return &(*slot)->type;
}

static const Type *named_type(Parser *parser, TypeKind kind, const char *spelling, int64_t size, bool is_signed)
{
    KnownType **slot = (KnownType **)table_name_slot(parser->scratch, &parser->types, spelling);
    if (*slot)
        return &(*slot)->type;
    return fill(parser, slot,
                (Type){kind, spelling, size, size ? size : 1, is_signed, .copies_bitwise = kind != TYPE_OTHER});
}

const Type *type_void(Parser *parser)
{
    return named_type(parser, TYPE_VOID, "void", 0, false);
}

const Type *type_bool(Parser *parser)
{
    return named_type(parser, TYPE_BOOL, "bool", 1, false);
}

const Type *type_of_byte(Parser *parser)
{
    return named_type(parser, TYPE_INTEGER, "char", 1, true);
}

const Type *type_integer(Parser *parser, int64_t size, bool is_signed)
{
    const char *spelling = size == 8 ? (is_signed ? "long" : "unsigned long") : is_signed ? "int" : "unsigned int";
    return named_type(parser, TYPE_INTEGER, spelling, size == 8 ? 8 : 4, is_signed);
}

static const char *pointer_spelling(Parser *parser, const Type *element)
{
    const char *text = element->spelling, *bracket = strchr(text, '[');
    if (element->kind == TYPE_ARRAY && bracket)
        return string_format(parser->scratch, "%.*s (*)%s", (int)(bracket - text), text, bracket);
    return string_format(parser->scratch, string_ends_with(text, "*") ? "%s*" : "%s *", text);
}

static const Type *pointer_type(Parser *parser, const Type *element, bool is_const, bool is_volatile)
{
    KnownType **slot = slot_for(parser, TYPE_POINTER, element, is_const + 2 * is_volatile);
    if (*slot)
        return &(*slot)->type;
    const char *qualifiers = is_const ? (is_volatile ? "const volatile " : "const ") : is_volatile ? "volatile " : "";
    const char *spelling = element->kind == TYPE_POINTER
                               ? string_format(parser->scratch, "%s%s*", element->spelling, qualifiers)
                               : string_format(parser->scratch, "%s%s", qualifiers, pointer_spelling(parser, element));
    return fill(
        parser, slot,
        (Type){TYPE_POINTER, spelling, 8, 8, .copies_bitwise = true, .holds_pointer = true, .element = element});
}

const Type *type_pointer_to(Parser *parser, const Type *element)
{
    return pointer_type(parser, element, false, false);
}

static int64_t or_else(long long layout, int64_t otherwise)
{
    return layout > 0 ? layout : otherwise;
}

static const char *spelling_of(Parser *parser, CXType type)
{
    return take_string(parser->scratch, clang_getTypeSpelling(type));
}

const Type *type_array_of(Parser *parser, const Type *element, int64_t count)
{
    KnownType **slot = slot_for(parser, TYPE_ARRAY, element, count);
    if (*slot)
        return &(*slot)->type;
    const char *text = element->spelling, *bracket = element->kind == TYPE_ARRAY ? strchr(text, '[') : NULL;
    const int length = (int)(bracket ? (size_t)(bracket - text) : strlen(text));
    const char *extent = count ? string_format(parser->scratch, "%lld", (long long)count) : "";
    return fill(parser, slot,
                (Type){TYPE_ARRAY, string_format(parser->scratch, "%.*s[%s]%s", length, text, extent, text + length),
                       count * element->size, element->alignment, .copies_bitwise = element->copies_bitwise,
                       .holds_pointer = element->holds_pointer, .element = element});
}

typedef struct {
    Arena *arena;
    Cursors found;
} Collector;

static enum CXVisitorResult collect(CXCursor cursor, CXClientData data)
{
    Collector *collector = data;
    VEC_PUSH(collector->arena, collector->found, cursor);
    return CXVisit_Continue;
}

static Cursors members(Parser *parser, const Type *record, unsigned (*visit)(CXType, CXFieldVisitor, CXClientData))
{
    Collector collector = {.arena = parser->scratch};
    if (record->kind == TYPE_RECORD && record->size > 0)
        visit(type_in_clang(record), collect, &collector);
    return collector.found;
}

Cursors record_fields(Parser *parser, const Type *record)
{
    return members(parser, record, clang_Type_visitFields);
}

Cursors record_bases(Parser *parser, const Type *record)
{
    return members(parser, record, clang_visitCXXBaseClasses);
}

Cursors record_methods(Parser *parser, const Type *record)
{
    return members(parser, record, clang_visitCXXMethods);
}

static bool changes_copying(CXCursor method)
{
    if (clang_CXXMethod_isVirtual(method))
        return true;
    const bool is_special = method.kind == CXCursor_Destructor || clang_CXXConstructor_isCopyConstructor(method) ||
                            clang_CXXConstructor_isMoveConstructor(method) ||
                            clang_CXXMethod_isCopyAssignmentOperator(method) ||
                            clang_CXXMethod_isMoveAssignmentOperator(method);
    return is_special && !clang_CXXMethod_isDefaulted(method);
}

static bool has_field_named(Parser *parser, const Type *record, const char *name)
{
    const Cursors fields = record_fields(parser, record), bases = record_bases(parser, record);
    VEC_FOR (field, fields) {
        const Type *type = type_of(parser, clang_getCursorType(field));
        const bool is_anonymous = type->kind == TYPE_RECORD &&
                                  clang_Cursor_isAnonymousRecordDecl(clang_getTypeDeclaration(type_in_clang(type)));
        if (is_anonymous ? has_field_named(parser, type, name) : string_equal(cursor_name(parser, field), name))
            return true;
    }
    VEC_FOR (base, bases)
        if (has_field_named(parser, type_of(parser, clang_getCursorType(base)), name))
            return true;
    return false;
}

/* True if `owner` declares a member with the name of a field of `base`. */
static bool hides_field(Parser *parser, const Type *owner, const Type *base)
{
    const CXCursor declaration = clang_getTypeDeclaration(type_in_clang(owner));
    const Node *root = tree_of(parser, declaration);
    /* An instantiation's tree is empty. */
    const CXCursor pattern = clang_getSpecializedCursorTemplate(declaration);
    root =
        clang_Cursor_isNull(pattern) || node_child_of_kind(root, CXCursor_FieldDecl) ? root : tree_of(parser, pattern);
    for (const Node *node = node_next(root, root); node;) {
        if (clang_isDeclaration(node->kind) && node->kind != CXCursor_UsingDeclaration &&
            has_field_named(parser, base, node_name(parser, node)))
            return true;
        const bool shares_scope = node->kind == CXCursor_EnumDecl || clang_Cursor_isAnonymousRecordDecl(node->cursor);
        node = shares_scope ? node_next(root, node) : node_after(root, node);
    }
    return false;
}

static bool has_hidden_field(Parser *parser, const Type *record)
{
    const Cursors bases = record_bases(parser, record);
    VEC_FOR (specifier, bases) {
        const Type *base = type_of(parser, clang_getCursorType(specifier));
        if (hides_field(parser, record, base))
            return true;
        VEC_FOR (other, bases)
            if (other_at != specifier_at && hides_field(parser, type_of(parser, clang_getCursorType(other)), base))
                return true;
    }
    return false;
}

static void describe_members(Parser *parser, Type *record)
{
    const Cursors parts[] = {record_fields(parser, record), record_bases(parser, record)};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        VEC_FOR (part, parts[i]) {
            const Type *type = type_of(parser, clang_getCursorType(part));
            record->copies_bitwise = record->copies_bitwise && type->copies_bitwise;
            record->holds_pointer = record->holds_pointer || type->holds_pointer;
            record->holds_plain_pointer |=
                type->kind == TYPE_RECORD
                    ? type->holds_plain_pointer
                    : type->holds_pointer &&
                          !clang_isRestrictQualifiedType(clang_getCanonicalType(clang_getCursorType(part)));
            record->has_private_part |= type->has_private_part || clang_getCXXAccessSpecifier(part) > CX_CXXPublic;
            record->overloads_address |= part.kind == CXCursor_CXXBaseSpecifier && type->overloads_address;
        }
    record->has_private_part |= has_hidden_field(parser, record);
    record->is_constructed = type_is_users_record(parser, record) && !clang_isPODType(type_in_clang(record));
    const Cursors methods = record_methods(parser, record);
    VEC_FOR (method, methods) {
        record->copies_bitwise = record->copies_bitwise && !changes_copying(method);
        record->overloads_address |=
            !clang_Cursor_getNumArguments(method) && string_equal(cursor_name(parser, method), "operator&");
    }
    /* The vendors' vectors and small floating-point types spell out operators that only copy. */
    static const char *const plain[] = {"__half", "__nv_", "__hip_bfloat", "__hip_fp", "HIP_vector_type<"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (string_starts_with(record->spelling, plain[i]) && !type_is_users_record(parser, record))
            record->copies_bitwise = true;
}

static const Type *declared_type(Parser *parser, CXType type)
{
    const CXCursor declaration = clang_getTypeDeclaration(type);
    const bool is_record = type.kind == CXType_Record;
    KnownType **slot = slot_for(parser, TYPE_RECORD, declaration_key(declaration), 0);
    if (*slot)
        return &(*slot)->type;
    const int64_t size = or_else(clang_Type_getSizeOf(type), 0);
    fill(parser, slot,
         (Type){is_record ? TYPE_RECORD : TYPE_INTEGER, spelling_of(parser, type), size,
                or_else(clang_Type_getAlignOf(type), 1), .copies_bitwise = size > 0,
                .has_operators = !is_record && type_has_operators(parser, declaration),
                .overloads_address = unit_overloads_address(parser)});
    (*slot)->clang = type;
    if (is_record)
        describe_members(parser, &(*slot)->type);
    else
        (*slot)->type.is_signed = type_of(parser, clang_getEnumDeclIntegerType(declaration))->is_signed;
    return &(*slot)->type;
}

static const Type *vector_type(Parser *parser, CXType type)
{
    const char *spelling = spelling_of(parser, type);
    KnownType **slot = (KnownType **)table_name_slot(parser->scratch, &parser->types, spelling);
    if (*slot)
        return &(*slot)->type;
    return fill(parser, slot,
                (Type){TYPE_VECTOR, spelling, or_else(clang_Type_getSizeOf(type), 0),
                       or_else(clang_Type_getAlignOf(type), 1), .copies_bitwise = true,
                       .element = type_of(parser, clang_getElementType(type))});
}

const Type *type_of(Parser *parser, CXType written)
{
    if (written.kind == CXType_Invalid)
        return type_void(parser);
    const CXType type = clang_getUnqualifiedType(clang_getCanonicalType(written));
    switch (type.kind) {
    case CXType_Void:
        return type_void(parser);
    case CXType_Bool:
        return type_bool(parser);
    case CXType_Pointer:
    case CXType_LValueReference:
    case CXType_RValueReference: {
        const CXType pointee = clang_getPointeeType(type);
        return pointer_type(parser, type_of(parser, pointee), clang_isConstQualifiedType(pointee),
                            clang_isVolatileQualifiedType(pointee));
    }
    case CXType_NullPtr:
        return type_pointer_to(parser, type_void(parser));
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
        return type_array_of(parser, type_of(parser, clang_getArrayElementType(type)),
                             or_else(clang_getArraySize(type), 0));
    case CXType_Record:
    case CXType_Enum:
        return declared_type(parser, type);
    case CXType_Float:
    case CXType_Double:
    case CXType_Float16:
    case CXType_Half:
    case CXType_BFloat16:
        return named_type(parser, TYPE_FLOAT, spelling_of(parser, type), clang_Type_getSizeOf(type), true);
    case CXType_Vector:
    case CXType_ExtVector:
        return vector_type(parser, type);
    default:
        break;
    }
    const bool is_builtin = type.kind > CXType_Bool && type.kind <= CXType_LongDouble;
    const bool is_integer = is_builtin && type.kind <= CXType_LongLong && type.kind != CXType_UInt128;
    return named_type(parser, is_integer ? TYPE_INTEGER : TYPE_OTHER, spelling_of(parser, type),
                      is_builtin ? or_else(clang_Type_getSizeOf(type), 0) : 0,
                      is_integer && type.kind >= CXType_Char_S);
}

static bool is_array_type(CXType type)
{
    return clang_getArrayElementType(clang_getCanonicalType(type)).kind != CXType_Invalid;
}

/* libclang gives a parameter written as an array, and whatever takes its type, the array type that was written. */
static bool is_decayed(const Node *node)
{
    const Node *last = node_last_child(node);
    if (!is_array_type(clang_getCursorType(node->cursor)))
        return clang_getCanonicalType(clang_getCursorType(node->cursor)).kind == CXType_Pointer;
    switch (node->kind) {
    case CXCursor_ParmDecl:
    case CXCursor_CompoundAssignOperator:
        return true;
    case CXCursor_VarDecl:
        return node_initializer(node) && is_decayed(last);
    case CXCursor_DeclRefExpr: {
        const CXCursor declaration = node_referenced(node);
        if (is_reference_type(clang_getCursorType(declaration)))
            return false;
        const CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
        return declaration.kind == CXCursor_ParmDecl || initializer.kind == CXCursor_UnexposedExpr;
    }
    case CXCursor_UnaryOperator:
        return clang_getCursorUnaryOperatorKind(node->cursor) != CXUnaryOperator_Deref;
    case CXCursor_BinaryOperator:
        return clang_getCursorBinaryOperatorKind(node->cursor) != CXBinaryOperator_Comma || (last && is_decayed(last));
    case CXCursor_ParenExpr:
    case CXCursor_UnexposedExpr:
    case CXCursor_ConditionalOperator:
        return last && clang_isExpression(last->kind) && is_decayed(last);
    default:
        return false;
    }
}

const Type *node_type(Parser *parser, const Node *node)
{
    const CXType written = clang_getCursorType(node->cursor);
    const Type *type = type_of(parser, written);
    if (type->kind != TYPE_ARRAY || !is_decayed(node))
        return type;
    const CXType array = clang_getCanonicalType(written);
    return pointer_type(parser, type->element, clang_isConstQualifiedType(array), clang_isVolatileQualifiedType(array));
}

CXType type_in_clang(const Type *type)
{
    return ((const KnownType *)type)->clang;
}

bool type_is_integral(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL;
}

bool type_is_scalar(const Type *type)
{
    return type_is_integral(type) || type->kind == TYPE_FLOAT || type->kind == TYPE_POINTER;
}

bool type_is_users_record(Parser *parser, const Type *type)
{
    return type->kind == TYPE_RECORD && cursor_is_users(parser, clang_getTypeDeclaration(type_in_clang(type)));
}

bool is_reference_type(CXType type)
{
    const enum CXTypeKind kind = clang_getCanonicalType(type).kind;
    return kind == CXType_LValueReference || kind == CXType_RValueReference;
}

int64_t type_wrap(const Type *type, int64_t value)
{
    if (type->kind == TYPE_BOOL)
        return value != 0;
    if (type->size <= 0 || type->size >= 8)
        return value;
    const uint64_t range = (uint64_t)1 << (8 * type->size), low = (uint64_t)value & (range - 1);
    return type->is_signed && low >= range / 2 ? (int64_t)low - (int64_t)range : (int64_t)low;
}

int64_t record_base_offset(Parser *parser, const Type *derived, const Type *base)
{
    if (derived == base)
        return 0;
    const Cursors bases = record_bases(parser, derived);
    VEC_FOR (specifier, bases) {
        const int64_t inner = record_base_offset(parser, type_of(parser, clang_getCursorType(specifier)), base);
        if (inner < 0 || clang_isVirtualBase(specifier))
            continue;
        const long long bits = clang_getOffsetOfBase(clang_getTypeDeclaration(type_in_clang(derived)), specifier);
        return bits < 0 ? -1 : bits / 8 + inner;
    }
    return -1;
}
