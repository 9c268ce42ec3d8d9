#include "frontend/intrinsics/assembly.h"

#include "frontend/intrinsics/barriers.h"
#include "frontend/intrinsics/groups.h"
#include "frontend/intrinsics/matrix.h"
#include "frontend/intrinsics/vendor.h"
#include "frontend/lower/build.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/places.h"
#include "frontend/lower/types.h"
#include "frontend/parse/macro_arguments.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/tokens.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *opcode; /* with its suffixes */
    Strings operands;
    bool is_predicated;
} Instruction;

typedef struct {
    VEC(Instruction) instructions;
    VEC(Place) outputs;
    Exprs values; /* by operand number: what an input holds, or what an output held before; else NULL */
    size_t first_input;
    const Node *node;
    Span span;
    bool is_understood;
} Assembly;

static const char blanks[] = " \t\r\n{}";

static void add_instruction(Lowering *l, Assembly *assembly, const char *text)
{
    Arena *arena = l->parser->scratch;
    Instruction instruction = {0};
    text += strspn(text, blanks);
    for (size_t label; text[label = strcspn(text, ": \t\r\n")] == ':' && text[label + 1] != ':';)
        text += label + 1 + strspn(text + label + 1, blanks);
    if (*text == '@') {
        instruction.is_predicated = true;
        text += strcspn(text, blanks);
        text += strspn(text, blanks);
    }
    const size_t length = strcspn(text, " \t\r\n{[$");
    instruction.opcode = string_slice(arena, text, length);
    for (text += length; *(text += strspn(text, " \t\r\n,"));) {
        const size_t operand = strcspn(text, ",");
        VEC_PUSH(arena, instruction.operands, string_slice(arena, text, operand));
        text += operand;
    }
    if (length && !string_starts_with(instruction.opcode, ".reg"))
        VEC_PUSH(arena, assembly->instructions, instruction);
}

static void split_instructions(Lowering *l, Assembly *assembly, const char *text)
{
    Text current = {.arena = l->parser->scratch};
    for (const char *at = text;; at++) {
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        if (*at && *at != ';') {
            /* libclang writes a brace as `$(` or `$)`. */
            const bool is_brace = at[0] == '$' && (at[1] == '(' || at[1] == ')');
            text_add_bytes(&current, is_brace ? " " : at, 1);
            at += is_brace;
            continue;
        }
        add_instruction(l, assembly, text_string(&current));
        current = (Text){.arena = l->parser->scratch};
        if (!*at)
            return;
    }
}

static bool has_root(const Instruction *instruction, const char *roots)
{
    char root[16] = "";
    const size_t length = strcspn(instruction->opcode, ".");
    if (length < sizeof root)
        memcpy(root, instruction->opcode, length);
    return word_in(root, roots);
}

static bool is_arithmetic(const Instruction *instruction)
{
    return string_starts_with(instruction->opcode, "wmma.mma.") ||
           has_root(instruction,
                    "mov add addc sub subc mul mad madc mul24 mad24 fma div rem abs neg min max and or xor not cnot "
                    "shl shr shf lop3 prmt cvt cvta set setp selp slct bfe bfi bfind bmsk brev clz popc fns rcp sqrt "
                    "rsqrt ex2 lg2 sin cos tanh copysign testp sad dp2a dp4a mma vadd vsub vabsdiff vabsdiff2 "
                    "vabsdiff4 vadd2 vadd4 vmin vmax vmad vshl vshr vset4 activemask szext isspacep prefetch");
}

/* Reads `$1` or `16` and the blanks around it. NULL for anything else, and for an output, which may have changed. */
static Expr *read_value(Lowering *l, const Assembly *assembly, const char **text)
{
    const char *start = *text + strspn(*text, blanks);
    const bool is_operand = *start == '$';
    char *end;
    const long number = strtol(start + is_operand, &end, is_operand ? 10 : 0);
    *text = end + strspn(end, blanks);
    if (end == start + is_operand)
        return NULL;
    if (!is_operand)
        return expr_integer(l, type_integer(l->parser, 4, true), number);
    return (size_t)number >= assembly->first_input && (size_t)number < assembly->values.count
               ? assembly->values.items[number]
               : NULL;
}

static Expr *operand_value(Lowering *l, const Assembly *assembly, const Instruction *instruction, size_t index)
{
    const char *text = index < instruction->operands.count ? instruction->operands.items[index] : "";
    Expr *value = read_value(l, assembly, &text);
    return *text ? NULL : value;
}

/* `[$1]`, `[$1 + 16]` or `[$1 + $2]`, as a pointer; NULL for anything else. */
static Expr *address_value(Lowering *l, const Assembly *assembly, const Instruction *instruction, size_t index)
{
    const char *text = index < instruction->operands.count ? instruction->operands.items[index] : "";
    Expr *address = *text++ == '[' ? read_value(l, assembly, &text) : NULL;
    if (!address)
        return NULL;
    if (address->type->kind != TYPE_POINTER)
        address = expr_convert(l, address, type_pointer_to(l->parser, type_void(l->parser)));
    if (*text == '+') {
        text++;
        Expr *offset = read_value(l, assembly, &text);
        if (!offset || offset->type->kind != TYPE_INTEGER)
            return NULL;
        address = expr_index(l, expr_convert(l, address, type_pointer_to(l->parser, type_of_byte(l->parser))), offset);
    }
    return *text == ']' ? address : NULL;
}

/* The bytes that a lane's address stands for, and how many lanes give one. False unless the instruction is an ordinary
 * load or store of the block's own shared memory. */
static bool read_suffixes(Lowering *l, const Instruction *instruction, int64_t *bytes, int64_t *lanes)
{
    enum { ROW_BYTES = 16, ROWS = 8, WARP_LANES = 32 };
    const bool is_matrix = has_root(instruction, "ldmatrix stmatrix");
    const Strings suffixes = string_split(l->parser->scratch, instruction->opcode, '.');
    int64_t count = 1, bits = 0;
    bool is_shared = is_matrix;
    for (size_t i = 1; i < suffixes.count; i++) {
        const char *suffix = suffixes.items[i];
        if (word_in(suffix, "shared shared::cta"))
            is_shared = true;
        else if (word_in(suffix, "x1 x2 x4 v2 v4"))
            count = suffix[1] - '0';
        else if (word_in(suffix, "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64"))
            bits = strtol(suffix + 1, NULL, 10);
        else if (!word_in(suffix, "sync aligned trans m8n8 weak"))
            return false;
    }
    *bytes = is_matrix ? ROW_BYTES : count * bits / 8;
    *lanes = is_matrix ? count * ROWS : WARP_LANES;
    return is_shared && bits;
}

/* How many operands of the instructions name the statement's operand of this number; `addresses` of them in brackets.
 */
static int count_mentions(Lowering *l, const Assembly *assembly, size_t number, int *addresses)
{
    const char *name = string_format(l->parser->scratch, "$%zu", number);
    int count = 0;
    VEC_FOR (instruction, assembly->instructions) {
        VEC_FOR (operand, instruction.operands) {
            for (const char *at = operand; (at = strstr(at, name)); at++) {
                const bool is_whole = !isdigit((unsigned char)at[strlen(name)]);
                count += is_whole;
                *addresses += is_whole && *operand == '[';
            }
        }
    }
    return count;
}

/* The expression that a conversion of an address takes; NULL for any other node. */
static Node *converted_address(Lowering *l, Node *node)
{
    const bool is_conversion = node->kind == CXCursor_CallExpr &&
                               string_equal(node_name(l->parser, node), "__cvta_generic_to_shared") &&
                               !cursor_is_users(l->parser, node_referenced(node));
    return node_is_wrapper(node) || node_is_cast(node) || is_conversion ? node_last_child(node) : NULL;
}

/* The text behind `[$1]`, if nothing else takes that operand. */
static Span address_span(Lowering *l, const Assembly *assembly, const char *operand)
{
    const char *name = strchr(operand, '$');
    const size_t number = name ? strtoul(name + 1, NULL, 10) : 0;
    if (!name || strchr(operand, '+') || count_mentions(l, assembly, number, &(int){0}) != 1)
        return (Span){0};
    for (Node *node = node_child(assembly->node, number); node && has_written_value(l, node);
         node = converted_address(l, node)) {
        const Span own = node_span(l->parser, node), span = own.exact ? own : macro_argument_span(l->parser, node);
        const TypeKind kind = node_type(l->parser, node)->kind;
        if (span.exact && (kind == TYPE_POINTER || kind == TYPE_INTEGER))
            return span;
    }
    return (Span){0};
}

/* With `emits` false it only says whether it could. */
static bool lower_shared_access(Lowering *l, const Assembly *assembly, const Instruction *instruction, bool emits)
{
    const bool loads = has_root(instruction, "ld ldmatrix"), is_matrix = has_root(instruction, "ldmatrix stmatrix");
    const size_t place = loads ? instruction->operands.count - 1 : 0;
    Expr *address = address_value(l, assembly, instruction, place);
    int64_t bytes, lanes;
    if (!address || !read_suffixes(l, instruction, &bytes, &lanes))
        return false;
    if (!emits)
        return true;
    Expr *guard =
        instruction->is_predicated ? expr_new(l, EXPR_UNKNOWN, type_bool(l->parser)) : expr_lane_below(l, lanes);
    /* The lanes meet, but PTX orders no memory by that. */
    if (is_matrix)
        emit_barrier(l, BARRIER_EXCHANGE, 0, assembly->span);
    Stmt *access = emit_raw_access(l, loads ? STMT_LOAD : STMT_STORE, address, bytes, guard, assembly->span);
    access->access.is_in_shared = true;
    access->value_span = address_span(l, assembly, instruction->operands.items[place]);
    if (is_matrix) {
        static const Matrix row = {.rows = 1, .row_bytes = 16};
        access->access.matrix = &row;
        emit_barrier(l, BARRIER_EXCHANGE, 0, assembly->span);
    }
    return true;
}

static bool lower_copy(Lowering *l, const Assembly *assembly, const Instruction *instruction, bool emits)
{
    Expr *destination = address_value(l, assembly, instruction, 0),
         *source = address_value(l, assembly, instruction, 1);
    Expr *bytes = operand_value(l, assembly, instruction, 2);
    if (!destination || !source || !bytes || !emits)
        return destination && source && bytes;
    Stmt *outer = l->block;
    if (instruction->is_predicated) {
        Stmt *guard = emit(l, STMT_IF, assembly->span);
        guard->condition = expr_new(l, EXPR_UNKNOWN, type_bool(l->parser));
        guard->body = stmt_new(l, STMT_BLOCK, assembly->span);
        redirect(l, guard->body);
    }
    Stmt *copy = emit_async(l, ASYNC_COPY, "cp.async", assembly->span);
    copy->address = destination;
    copy->source = source;
    copy->value = bytes;
    if (instruction->operands.count > 3) {
        Expr *read = operand_value(l, assembly, instruction, 3);
        copy->sync.source_bytes =
            read && !strstr(instruction->opcode, "cache_hint") ? read : expr_new(l, EXPR_UNKNOWN, bytes->type);
    }
    redirect(l, outer);
    return true;
}

/* True for the usual wait on an mbarrier, whose branches only lead back to its try_wait. */
static bool spins_on_mbarrier(const Assembly *assembly)
{
    int polls = 0, branches = 0, others = 0;
    VEC_FOR (instruction, assembly->instructions) {
        polls += has_root(&instruction, "mbarrier") && strstr(instruction.opcode, "_wait");
        branches += has_root(&instruction, "bra");
        others += !has_root(&instruction, "nanosleep") && !is_arithmetic(&instruction);
    }
    return polls == 1 && branches && others == polls + branches;
}

/* A tensor's address is `[map, {x, y}]`, which the commas have cut into pieces. */
static Ptx barrier_operands(Lowering *l, const Assembly *assembly, const Instruction *instruction)
{
    Ptx ptx = {.opcode = instruction->opcode, .repeats = spins_on_mbarrier(assembly), .span = assembly->span};
    bool is_in_brackets = false;
    for (size_t i = 0; i < instruction->operands.count; i++) {
        const char *text = instruction->operands.items[i];
        Expr *value =
            *text == '[' ? address_value(l, assembly, instruction, i) : operand_value(l, assembly, instruction, i);
        if (*text == '[' && !strchr(text, ']'))
            value = expr_zero(l, type_pointer_to(l->parser, type_void(l->parser)));
        const bool is_result = !i && has_root(instruction, "mbarrier") && *text != '[';
        if (!is_in_brackets && !is_result)
            VEC_PUSH(l->parser->scratch, ptx.operands, value);
        is_in_brackets = (is_in_brackets || *text == '[') && !strchr(text, ']');
    }
    return ptx;
}

static bool lower_instruction(Lowering *l, const Assembly *assembly, const Instruction *instruction, bool emits)
{
    const char *opcode = instruction->opcode;
    if (is_arithmetic(instruction))
        return true;
    if (string_starts_with(opcode, "cp.async.ca.") || string_starts_with(opcode, "cp.async.cg."))
        return lower_copy(l, assembly, instruction, emits);
    if (has_root(instruction, "ld st ldmatrix stmatrix"))
        return lower_shared_access(l, assembly, instruction, emits);
    if (has_root(instruction, "shfl vote match redux movmatrix")) {
        if (emits)
            emit_barrier(l, BARRIER_EXCHANGE, 0, assembly->span);
        return true;
    }
    if (has_root(instruction, "bra nanosleep"))
        return spins_on_mbarrier(assembly);
    if (instruction->is_predicated)
        return false;
    Expr *operand = operand_value(l, assembly, instruction, 0);
    const bool is_wait = string_equal(opcode, "cp.async.wait_group") && operand;
    if (!is_wait && !word_in(opcode, "cp.async.commit_group cp.async.wait_all"))
        return lower_barrier_instruction(l, barrier_operands(l, assembly, instruction), emits);
    if (emits)
        emit_async(l,
                   is_wait                                ? ASYNC_WAIT
                   : string_ends_with(opcode, "wait_all") ? ASYNC_WAIT_ALL
                                                          : ASYNC_COMMIT,
                   opcode, assembly->span)
            ->value = operand;
    return true;
}

bool is_assembly_on_registers(Lowering *l, const Tokens *tokens, size_t index)
{
    index += 1 + token_in(token_at(tokens, index + 1), "volatile __volatile__");
    if (!token_is(token_at(tokens, index), "("))
        return false;
    Text text = {.arena = l->parser->scratch};
    for (index++; token_at(tokens, index)->text[0] == '"'; index++) {
        const char *literal = token_at(tokens, index)->text;
        for (size_t i = 1; i + 1 < strlen(literal); i++) {
            const bool is_escape = literal[i] == '\\';
            text_add_bytes(&text, is_escape ? "\n" : literal + i, 1);
            i += is_escape;
        }
    }
    Assembly assembly = {0};
    split_instructions(l, &assembly, text_string(&text));
    VEC_FOR (instruction, assembly.instructions)
        if (!has_root(&instruction,
                      "mma cvt fma add sub mul mad max min abs neg ex2 lg2 rcp sqrt rsqrt sin cos tanh dp4a "
                      "mov prmt lop3 and or xor not shl shr bfe bfi"))
            return false;
    return assembly.instructions.count && token_in(token_at(tokens, index), ": ::");
}

static void lower_operands(Lowering *l, Node *node, Assembly *assembly)
{
    const size_t outputs = clang_Cursor_getGCCAssemblyNumOutputs(node->cursor);
    if (node->children.count != outputs + clang_Cursor_getGCCAssemblyNumInputs(node->cursor) ||
        clang_Cursor_isGCCAssemblyHasGoto(node->cursor)) {
        refuse_node(l, node, "an asm statement is not modelled");
        return;
    }
    assembly->first_input = outputs;
    for (unsigned i = 0; i < node->children.count; i++) {
        CXString raw;
        CXCursor expression;
        if (i < outputs)
            clang_Cursor_getGCCAssemblyOutput(node->cursor, i, &raw, &expression);
        else
            clang_Cursor_getGCCAssemblyInput(node->cursor, i - (unsigned)outputs, &raw, &expression);
        const char *constraint = take_string(l->parser->scratch, raw);
        Node *operand = node->children.items[i];
        Expr *value = NULL;
        if (strchr(constraint, 'm')) {
            assembly->is_understood = false;
            value = place_address(l, lower_place(l, operand));
        } else if (i < outputs) {
            const Place place = lower_place(l, operand);
            VEC_PUSH(l->parser->scratch, assembly->outputs, place);
            value = strchr(constraint, '+') ? place_read(l, place) : NULL;
        } else {
            const Place place = lower(l, operand);
            value = place.type->kind == TYPE_ARRAY ? place_decay(l, place) : place_read(l, place);
        }
        VEC_PUSH(l->parser->scratch, assembly->values, value);
    }
}

static bool clobbers_memory(Lowering *l, const Node *node)
{
    for (unsigned i = 0; i < clang_Cursor_getGCCAssemblyNumClobbers(node->cursor); i++)
        if (string_equal(take_string(l->parser->scratch, clang_Cursor_getGCCAssemblyClobber(node->cursor, i)),
                         "memory"))
            return true;
    return false;
}

/* The usual way to make a shared-memory address for cp.async or ldmatrix. */
static bool converts_address(const Assembly *assembly)
{
    if (assembly->outputs.count != 1 || assembly->values.count != 2 || !assembly->instructions.count ||
        !assembly->values.items[1])
        return false;
    VEC_FOR (instruction, assembly->instructions)
        if (instruction.is_predicated ||
            !(has_root(&instruction, "cvta") || string_equal(instruction.opcode, "cvt.u32.u64")))
            return false;
    return has_root(&assembly->instructions.items[0], "cvta");
}

/* The usual wrapper of elect.sync, whose result is 1 in the elected lane and 0 in the others. */
static bool elects_a_lane(const Assembly *assembly)
{
    const Instruction *first = assembly->instructions.items, *second = first + 1;
    if (assembly->instructions.count != 2 || assembly->outputs.count != 1 || !has_root(first, "elect") ||
        second->operands.count < 2 || !string_equal(second->operands.items[1], "1"))
        return false;
    const Expr *before = assembly->values.items[0];
    return second->is_predicated
               ? has_root(second, "mov") && before
               : has_root(second, "selp") && second->operands.count > 2 && string_equal(second->operands.items[2], "0");
}

/* PTX does not say which lane it is. */
static void lower_election(Lowering *l, const Assembly *assembly)
{
    const Place result = assembly->outputs.items[0];
    const Type *word = type_integer(l->parser, 4, false);
    Expr *lanes = expr_integer(l, word, 32), *before = assembly->values.items[0];
    Expr *elected = expr_binary(l, OP_EQ, expr_binary(l, OP_REM, block_rank(l), lanes),
                                expr_binary(l, OP_REM, expr_pure(l, word, NULL, 0), lanes));
    Expr *otherwise = assembly->instructions.items[1].is_predicated ? before : expr_integer(l, result.type, 0);
    emit_barrier(l, BARRIER_EXCHANGE, 0, assembly->span);
    place_write(l, result, expr_select(l, elected, expr_integer(l, result.type, 1), otherwise), assembly->span);
}

static bool reads_timing(const Assembly *assembly)
{
    VEC_FOR (instruction, assembly->instructions) {
        if (has_root(&instruction, "activemask"))
            return true;
        VEC_FOR (operand, instruction.operands)
            if (string_starts_with(operand, "%clock") || string_starts_with(operand, "%globaltimer"))
                return true;
    }
    return false;
}

/* True if some instruction takes the operand other than as the address that it accesses. */
static bool is_data(Lowering *l, const Assembly *assembly, size_t number)
{
    int addresses = 0;
    return count_mentions(l, assembly, number, &addresses) > addresses || !addresses;
}

static void emit_unknown_effects(Lowering *l, const Assembly *assembly, bool touches_anything)
{
    Opaque opaque = {.kind = OPAQUE_ASSEMBLY,
                     .what = "inline assembly",
                     .touches_anything = touches_anything,
                     .is_observable = reads_timing(assembly)};
    for (size_t i = 0; i < assembly->values.count; i++)
        if (assembly->values.items[i] && (touches_anything || is_data(l, assembly, i)))
            VEC_PUSH(l->arena, opaque.uses, assembly->values.items[i]);
    VEC_FOR (output, assembly->outputs)
        VEC_PUSH(l->arena, opaque.clobbers, variable_new(l, NULL, output.type));
    emit_opaque(l, &opaque, assembly->span);
    VEC_FOR (instruction, assembly->instructions)
        VEC_LAST(l->block->children)->multiplies_matrices |= has_root(&instruction, "mma wmma");
    for (size_t i = 0; i < opaque.clobbers.count; i++)
        place_write(l, assembly->outputs.items[i], expr_variable(l, opaque.clobbers.items[i]), assembly->span);
}

void lower_assembly(Lowering *l, Node *node)
{
    Assembly assembly = {.node = node, .span = node_span(l->parser, node), .is_understood = true};
    split_instructions(l, &assembly,
                       take_string(l->parser->scratch, clang_Cursor_getGCCAssemblyTemplate(node->cursor)));
    lower_operands(l, node, &assembly);
    if (converts_address(&assembly)) {
        place_write(l, assembly.outputs.items[0], assembly.values.items[1], assembly.span);
        return;
    }
    if (elects_a_lane(&assembly)) {
        lower_election(l, &assembly);
        return;
    }
    bool uses_registers = assembly.outputs.count || !assembly.instructions.count;
    VEC_FOR (instruction, assembly.instructions) {
        assembly.is_understood = assembly.is_understood && lower_instruction(l, &assembly, &instruction, false);
        uses_registers |= !has_root(&instruction, "cp bar barrier mbarrier bra fence membar setp");
        if (has_root(&instruction, "exit ret"))
            refuse_node(l, node, "an asm statement ends the thread");
    }
    /* With no instruction, a clobber can only be there to order memory. */
    if (!assembly.is_understood || (!assembly.instructions.count && clobbers_memory(l, node))) {
        emit_unknown_effects(l, &assembly, true);
        return;
    }
    VEC_FOR (instruction, assembly.instructions)
        lower_instruction(l, &assembly, &instruction, true);
    if (uses_registers)
        emit_unknown_effects(l, &assembly, false);
}
