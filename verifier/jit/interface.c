#include "verifier/jit/interface.h"

#include "core/support/text.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARAMETERS = 512,
    MAX_MEMBERS = 4096,
    MAX_INDIRECTIONS = 2,
    MAX_CONSTANTS = 32,
    LARGEST_CONSTANT = 4096,
    LARGEST_VARIABLE_BYTES = 512
};

/* DWARF's tags. */
enum {
    TAG_ARRAY = 0x01,
    TAG_CLASS = 0x02,
    TAG_ENUMERATION = 0x04,
    TAG_MEMBER = 0x0D,
    TAG_POINTER = 0x0F,
    TAG_REFERENCE = 0x10,
    TAG_STRUCT = 0x13,
    TAG_UNION = 0x17,
    TAG_INHERITANCE = 0x1C,
    TAG_BASE = 0x24,
    TAG_RESTRICT = 0x37,
};

/* LLVM's C interface reaches these only as numbered operands. */
enum { VARIABLE_TYPE = 3, SUBPROGRAM_TYPE = 4, BASE_TYPE = 5, SUBROUTINE_TYPES = 5, ELEMENTS = 6 };

typedef VEC(LLVMMetadataRef) Nodes;

typedef struct {
    LLVMContextRef context;
    KernelInterface *interface;
} Reader;

/* Where the scalars that are found belong: in a parameter, or in the elements of a pointer. */
typedef struct {
    int position, pointer;
    unsigned indirections;
    uint32_t offset;
    const char *array, *variable;
} Place;

static Nodes operands_of(const Reader *reader, LLVMMetadataRef node)
{
    Nodes nodes = {0};
    LLVMValueRef value = node ? LLVMMetadataAsValue(reader->context, node) : NULL;
    const unsigned count = value ? LLVMGetMDNodeNumOperands(value) : 0;
    LLVMValueRef *operands = ARENA_ARRAY(&machine_arena, LLVMValueRef, count + 1);
    if (count)
        LLVMGetMDNodeOperands(value, operands);
    for (unsigned i = 0; i < count; i++)
        VEC_PUSH(&machine_arena, nodes, operands[i] ? LLVMValueAsMetadata(operands[i]) : NULL);
    return nodes;
}

static LLVMMetadataRef operand_of(const Reader *reader, LLVMMetadataRef node, size_t index)
{
    const Nodes operands = operands_of(reader, node);
    return index < operands.count ? operands.items[index] : NULL;
}

static const char *name_of(LLVMMetadataRef type)
{
    size_t length;
    const char *name = LLVMDITypeGetName(type, &length);
    return length ? string_slice(&machine_arena, name, length) : "";
}

static bool is_derived(LLVMMetadataRef node)
{
    return LLVMGetMetadataKind(node) == LLVMDIDerivedTypeMetadataKind;
}

static bool is_pointer(LLVMMetadataRef type)
{
    return LLVMGetDINodeTag(type) == TAG_POINTER || LLVMGetDINodeTag(type) == TAG_REFERENCE;
}

/* Without typedefs and qualifiers. NULL for void. */
static LLVMMetadataRef plain_type(const Reader *reader, LLVMMetadataRef type, bool *is_restrict)
{
    for (; type && is_derived(type) && !is_pointer(type); type = operand_of(reader, type, BASE_TYPE))
        if (is_restrict && LLVMGetDINodeTag(type) == TAG_RESTRICT)
            *is_restrict = true;
    return type;
}

static uint32_t size_of(const Reader *reader, LLVMMetadataRef type)
{
    type = plain_type(reader, type, NULL);
    if (!type || LLVMGetMetadataKind(type) == LLVMDISubroutineTypeMetadataKind)
        return 0;
    return is_pointer(type) ? sizeof(uint64_t) : (uint32_t)(LLVMDITypeGetSizeInBits(type) / 8);
}

/* Every library wraps its 16-bit floats in a struct of its own. */
static NumberKind kind_by_name(const char *name, uint32_t bytes)
{
    if (bytes == 2 && (strcasestr(name, "bfloat") || strstr(name, "bf16")))
        return NUMBER_BFLOAT;
    if ((bytes == 2 && (strcasestr(name, "half") || strstr(name, "16"))) || string_equal(name, "float") ||
        string_equal(name, "double"))
        return strstr(name, "int") ? NUMBER_SIGNED : NUMBER_FLOAT;
    return strstr(name, "unsigned") ? NUMBER_UNSIGNED : NUMBER_SIGNED;
}

static bool is_full(const Reader *reader, Place place)
{
    const KernelInterface *interface = reader->interface;
    return interface->parameters.count >= MAX_PARAMETERS ||
           (place.pointer >= 0 && interface->parameters.items[place.pointer].members.count >= MAX_MEMBERS);
}

static int add_parameter(const Reader *reader, Place place, ParameterKind kind, NumberType type)
{
    VEC_PUSH(&machine_arena, reader->interface->parameters,
             (Parameter){kind, type, place.position, place.offset, place.variable, place.array, .inner_size = -1});
    return (int)reader->interface->parameters.count - 1;
}

static void add_member(const Reader *reader, Place place, NumberType type, int pointer)
{
    Parameter *owner = &reader->interface->parameters.items[place.pointer];
    VEC_PUSH(&machine_arena, owner->members, (Member){place.offset, type, pointer});
    owner->holds_integers |= pointer < 0 && !number_is_float(type);
}

static void add_scalar(const Reader *reader, Place place, NumberType type, bool is_flag)
{
    if (place.pointer >= 0)
        add_member(reader, place, is_flag && type.bits == 8 ? (NumberType){NUMBER_BITS, 8, 1} : type, -1);
    else
        add_parameter(reader, place,
                      is_flag                 ? PARAMETER_FLAG
                      : number_is_float(type) ? PARAMETER_FLOAT
                                              : PARAMETER_INTEGER,
                      type);
}

static void add_type(const Reader *reader, LLVMMetadataRef type, Place place);

static void add_pointer(const Reader *reader, LLVMMetadataRef element, bool is_restrict, Place place)
{
    if (place.indirections == MAX_INDIRECTIONS)
        return;
    const NumberType address = {NUMBER_BITS, 64, 1};
    const int index = add_parameter(reader, place, PARAMETER_POINTER, address);
    const uint32_t bytes = size_of(reader, element);
    reader->interface->parameters.items[index].element_bytes = bytes ? bytes : 1;
    reader->interface->parameters.items[index].is_restrict = is_restrict;
    if (place.pointer >= 0)
        add_member(reader, place, address, index);
    const Place inside = {-1, index, place.indirections + 1, 0, "", NULL};
    if (bytes)
        add_type(reader, element, inside);
    else
        add_scalar(reader, inside, (NumberType){NUMBER_UNSIGNED, 8, 1}, false);
}

static void add_fields(const Reader *reader, LLVMMetadataRef record, Place place)
{
    const Nodes fields = operands_of(reader, operand_of(reader, record, ELEMENTS));
    VEC_FOR (field, fields) {
        if (!field || !is_derived(field) ||
            (LLVMGetDINodeTag(field) != TAG_MEMBER && LLVMGetDINodeTag(field) != TAG_INHERITANCE) ||
            LLVMDITypeGetFlags(field) & (LLVMDIFlagStaticMember | LLVMDIFlagBitField | LLVMDIFlagVirtual))
            continue;
        LLVMMetadataRef type = operand_of(reader, field, BASE_TYPE), plain = plain_type(reader, type, NULL);
        Place inside = place;
        inside.offset += (uint32_t)(LLVMDITypeGetOffsetInBits(field) / 8);
        inside.array = plain && LLVMGetDINodeTag(plain) == TAG_ARRAY ? name_of(field) : "";
        add_type(reader, type, inside);
        if (LLVMGetDINodeTag(record) == TAG_UNION)
            return;
    }
}

static void add_type(const Reader *reader, LLVMMetadataRef type, Place place)
{
    bool is_restrict = false;
    type = plain_type(reader, type, &is_restrict);
    const uint32_t bytes = size_of(reader, type);
    if (!bytes || is_full(reader, place))
        return;
    const unsigned tag = LLVMGetDINodeTag(type);
    const NumberType number = {kind_by_name(name_of(type), bytes), bytes * 8, 1};
    if (is_pointer(type)) {
        add_pointer(reader, operand_of(reader, type, BASE_TYPE), is_restrict, place);
    } else if (tag == TAG_ARRAY) {
        LLVMMetadataRef element = operand_of(reader, type, BASE_TYPE);
        const uint32_t step = size_of(reader, element), end = place.offset + bytes;
        for (; step && place.offset + step <= end && !is_full(reader, place); place.offset += step)
            add_type(reader, element, place);
    } else if (bytes <= sizeof(uint64_t) && (tag == TAG_BASE || tag == TAG_ENUMERATION || number_is_float(number))) {
        add_scalar(reader, place, number, tag == TAG_ENUMERATION || string_equal(name_of(type), "bool"));
    } else if (tag == TAG_STRUCT || tag == TAG_CLASS || tag == TAG_UNION) {
        add_fields(reader, type, place);
    }
}

enum { USE_READS = 1, USE_OTHER = 2 };

/* What the kernel does with the address, and with those made from it. */
static unsigned uses_in(LLVMValueRef kernel, LLVMValueRef address)
{
    unsigned uses = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAConstantExpr(user) || LLVMIsAGetElementPtrInst(user) || LLVMIsAAddrSpaceCastInst(user))
            uses |= uses_in(kernel, user);
        else if (LLVMIsAInstruction(user) && LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) == kernel)
            uses |= LLVMIsALoadInst(user) || (LLVMIsAMemCpyInst(user) && LLVMGetOperand(user, 0) != address)
                        ? USE_READS
                        : USE_OTHER;
    }
    return uses;
}

static LLVMMetadataRef type_of_variable(const Reader *reader, LLVMValueRef variable)
{
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(variable, &count);
    LLVMMetadataRef type = NULL;
    for (unsigned i = 0; i < count; i++) {
        LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
        if (LLVMGetMetadataKind(node) == LLVMDIGlobalVariableExpressionMetadataKind)
            type = operand_of(reader, LLVMDIGlobalVariableExpressionGetVariable(node), VARIABLE_TYPE);
    }
    LLVMDisposeValueMetadataEntries(entries);
    return type;
}

/* A table of floats steers nothing, and gets seeded values without being an argument. */
static void add_variable(const Reader *reader, LLVMValueRef variable)
{
    KernelInterface *interface = reader->interface;
    LLVMMetadataRef type = type_of_variable(reader, variable);
    const size_t first = interface->parameters.count;
    if (size_of(reader, type) <= LARGEST_VARIABLE_BYTES)
        add_type(reader, type, (Place){-1, -1, 0, 0, "", string_copy(&machine_arena, value_name(variable))});
    bool is_table = interface->parameters.count > first + 1;
    for (size_t i = first; i < interface->parameters.count; i++)
        is_table &= interface->parameters.items[i].kind == PARAMETER_FLOAT;
    if (is_table)
        interface->parameters.count = first;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(value_name(*(const LLVMValueRef *)a), value_name(*(const LLVMValueRef *)b));
}

/* In the order of their names, which is the same in a rewrite. */
static void add_variables(const Reader *reader, const Vendor *vendor, LLVMValueRef kernel)
{
    VEC(LLVMValueRef) variables = {0};
    for (LLVMValueRef variable = LLVMGetFirstGlobal(LLVMGetGlobalParent(kernel)); variable;
         variable = LLVMGetNextGlobal(variable)) {
        if (LLVMIsDeclaration(variable) || !LLVMIsExternallyInitialized(variable) ||
            !LLVMIsNull(LLVMGetInitializer(variable)))
            continue;
        const unsigned uses = uses_in(kernel, variable);
        if (uses == USE_READS ||
            (uses && LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == vendor->constant_address_space))
            VEC_PUSH(&machine_arena, variables, variable);
    }
    if (variables.count)
        qsort((void *)variables.items, variables.count, sizeof(LLVMValueRef), compare_names);
    VEC_FOR (variable, variables)
        add_variable(reader, variable);
}

/* A tensor accessor holds an array of sizes and then one of strides, which are made those of a dense tensor. */
static void link_strides(KernelInterface *interface)
{
    Parameter *parameters = interface->parameters.items;
    for (size_t first = 0, rank; first < interface->parameters.count; first += rank) {
        for (rank = 1;
             first + rank < interface->parameters.count && parameters[first + rank].array == parameters[first].array;)
            rank++;
        if (parameters[first].kind != PARAMETER_INTEGER || !strcasestr(parameters[first].array, "stride") ||
            rank > first || !*parameters[first - 1].array ||
            parameters[first - rank].array != parameters[first - 1].array)
            continue;
        for (size_t i = 0; i + 1 < rank; i++)
            parameters[first + i].inner_size = (int)(first - rank + i + 1);
        parameters[first + rank - 1].is_unit_stride = true;
    }
}

static void add_constant(KernelInterface *interface, LLVMValueRef operand)
{
    const bool is_number = LLVMIsAConstantInt(operand) && LLVMGetIntTypeWidth(LLVMTypeOf(operand)) <= 64;
    const int64_t value = is_number ? LLVMConstIntGetSExtValue(operand) : 0;
    VEC_FOR (known, interface->constants)
        if (known == value)
            return;
    if (value > 1 && value <= LARGEST_CONSTANT && interface->constants.count < MAX_CONSTANTS)
        VEC_PUSH(&machine_arena, interface->constants, value);
}

static void read_instruction(const Vendor *vendor, LLVMValueRef instruction, KernelInterface *interface)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMICmp || opcode == LLVMMul) {
        add_constant(interface, LLVMGetOperand(instruction, 0));
        add_constant(interface, LLVMGetOperand(instruction, 1));
    }
    const char *callee = opcode == LLVMCall ? value_name(LLVMGetCalledValue(instruction)) : "";
    const void *read = string_starts_with(callee, vendor->intrinsic_prefix) ? vendor->find_register(callee) : NULL;
    const uint32_t *const thread[] = {&running.thread_index.x, &running.thread_index.y, &running.thread_index.z};
    const uint32_t *const block[] = {&running.block_index.x, &running.block_index.y, &running.block_index.z};
    for (size_t i = 0; i < COUNT_OF(thread); i++) {
        interface->reads_thread[i] |= read == thread[i];
        interface->reads_block[i] |= read == block[i];
    }
}

const KernelInterface *interface_of_kernel(const Jit *jit, LLVMValueRef kernel)
{
    KernelInterface *interface = ARENA_NEW(&machine_arena, KernelInterface);
    const Reader reader = {jit->context, interface};
    LLVMMetadataRef type = operand_of(&reader, LLVMGetSubprogram(kernel), SUBPROGRAM_TYPE);
    const Nodes types = operands_of(&reader, operand_of(&reader, type, SUBROUTINE_TYPES)); /* the result's is first */
    if (types.count != LLVMCountParams(kernel) + 1)
        return NULL;
    const unsigned no_alias = LLVMGetEnumAttributeKindForName("noalias", strlen("noalias"));
    for (unsigned i = 1; i < types.count; i++) {
        const size_t first = interface->parameters.count;
        VEC_PUSH(&machine_arena, interface->sizes, size_of(&reader, types.items[i]));
        add_type(&reader, types.items[i], (Place){(int)i - 1, -1, 0, 0, "", NULL});
        if (first < interface->parameters.count && LLVMGetEnumAttributeAtIndex(kernel, i, no_alias))
            interface->parameters.items[first].is_restrict = true;
    }
    interface->first_variable = interface->parameters.count;
    add_variables(&reader, jit->vendor, kernel);
    link_strides(interface);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(kernel); block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            read_instruction(jit->vendor, at, interface);
    return interface;
}
