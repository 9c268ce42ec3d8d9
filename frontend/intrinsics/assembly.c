/* Inline PTX. Arithmetic on registers, block barriers and cp.async are modelled; the rest touches everything. */
#include "frontend/lower/lower.h"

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
    Span span;
    bool is_understood;
} Assembly;

static const char blanks[] = " \t\r\n{}";

static void add_instruction(Lowering *l, Assembly *assembly, const char *text)
{
    Arena *arena = l->parser->scratch;
    Instruction instruction = {0};
    text += strspn(text, blanks);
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
    return has_root(instruction,
                    "mov add addc sub subc mul mad madc mul24 mad24 fma div rem abs neg min max and or xor not cnot "
                    "shl shr shf lop3 prmt cvt cvta set setp selp slct bfe bfi bfind bmsk brev clz popc fns rcp sqrt "
                    "rsqrt ex2 lg2 sin cos tanh copysign testp sad dp2a dp4a mma vadd vsub vabsdiff vabsdiff2 "
                    "vabsdiff4 vadd2 vadd4 vmin vmax vmad vshl vshr vset4 activemask");
}

/* `$1`, `[$1]` or `16`; NULL for anything else. */
static Expr *operand_value(Lowering *l, const Assembly *assembly, const Instruction *instruction, size_t index)
{
    const char *text = index < instruction->operands.count ? instruction->operands.items[index] : "";
    text += strspn(text, "[ ");
    const bool is_operand = *text == '$';
    char *end;
    const long number = strtol(text + is_operand, &end, 10);
    if (end == text + is_operand || end[strspn(end, "] \t\r\n}")] || number < 0)
        return NULL;
    if (!is_operand)
        return expr_integer(l, type_integer(l->parser, 4, true), number);
    return (size_t)number < assembly->values.count ? assembly->values.items[number] : NULL;
}

static Expr *address_value(Lowering *l, const Assembly *assembly, const Instruction *instruction, size_t index)
{
    Expr *value = operand_value(l, assembly, instruction, index);
    return value && value->type->kind != TYPE_POINTER
               ? expr_convert(l, value, type_pointer_to(l->parser, type_void(l->parser)))
               : value;
}

/* With `emits` false it only says whether it could. */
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
        copy->source_bytes =
            read && !strstr(instruction->opcode, "cache_hint") ? read : expr_new(l, EXPR_UNKNOWN, bytes->type);
    }
    redirect(l, outer);
    return true;
}

static bool lower_instruction(Lowering *l, const Assembly *assembly, const Instruction *instruction, bool emits)
{
    const char *opcode = instruction->opcode;
    if (is_arithmetic(instruction))
        return true;
    if (string_starts_with(opcode, "cp.async.ca.") || string_starts_with(opcode, "cp.async.cg."))
        return lower_copy(l, assembly, instruction, emits);
    Expr *operand = operand_value(l, assembly, instruction, 0);
    const bool is_barrier = word_in(opcode, "bar.sync barrier.sync barrier.sync.aligned bar.cta.sync") &&
                            instruction->operands.count == 1 && operand && expr_is_zero(operand);
    const bool is_wait = string_equal(opcode, "cp.async.wait_group") && operand;
    if (instruction->is_predicated ||
        !(is_barrier || is_wait || word_in(opcode, "cp.async.commit_group cp.async.wait_all")))
        return false;
    if (emits && is_barrier)
        emit_barrier(l, BARRIER_BLOCK, 0, assembly->span);
    else if (emits)
        emit_async(l,
                   is_wait                                ? ASYNC_WAIT
                   : string_ends_with(opcode, "wait_all") ? ASYNC_WAIT_ALL
                                                          : ASYNC_COMMIT,
                   opcode, assembly->span)
            ->value = operand;
    return true;
}

static void lower_operands(Lowering *l, Node *node, Assembly *assembly)
{
    const size_t outputs = clang_Cursor_getGCCAssemblyNumOutputs(node->cursor);
    if (node->children.count != outputs + clang_Cursor_getGCCAssemblyNumInputs(node->cursor) ||
        clang_Cursor_isGCCAssemblyHasGoto(node->cursor)) {
        refuse_node(l, node, "an asm statement is not modelled");
        return;
    }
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

static void emit_unknown_effects(Lowering *l, const Assembly *assembly, bool touches_anything)
{
    Opaque opaque = {.kind = OPAQUE_ASSEMBLY,
                     .what = "inline assembly",
                     .touches_anything = touches_anything,
                     .is_observable = reads_timing(assembly)};
    VEC_FOR (value, assembly->values)
        if (value)
            VEC_PUSH(l->arena, opaque.uses, value);
    VEC_FOR (output, assembly->outputs)
        VEC_PUSH(l->arena, opaque.clobbers, variable_new(l, NULL, output.type));
    emit_opaque(l, &opaque, assembly->span);
    for (size_t i = 0; i < opaque.clobbers.count; i++)
        place_write(l, assembly->outputs.items[i], expr_variable(l, opaque.clobbers.items[i]), assembly->span);
}

void lower_assembly(Lowering *l, Node *node)
{
    Assembly assembly = {.span = node_span(l->parser, node), .is_understood = true};
    split_instructions(l, &assembly,
                       take_string(l->parser->scratch, clang_Cursor_getGCCAssemblyTemplate(node->cursor)));
    lower_operands(l, node, &assembly);
    if (converts_address(&assembly)) {
        place_write(l, assembly.outputs.items[0], assembly.values.items[1], assembly.span);
        return;
    }
    bool only_computes = true, has_pointer = false;
    VEC_FOR (instruction, assembly.instructions) {
        assembly.is_understood = assembly.is_understood && lower_instruction(l, &assembly, &instruction, false);
        only_computes = only_computes && is_arithmetic(&instruction);
        if (has_root(&instruction, "exit ret"))
            refuse_node(l, node, "an asm statement ends the thread");
    }
    VEC_FOR (value, assembly.values)
        has_pointer = has_pointer || (value && value->type->holds_pointer);
    if (!assembly.is_understood || only_computes || assembly.outputs.count) {
        emit_unknown_effects(l, &assembly,
                             !assembly.is_understood || !only_computes || has_pointer || clobbers_memory(l, node));
        return;
    }
    VEC_FOR (instruction, assembly.instructions)
        lower_instruction(l, &assembly, &instruction, true);
}
