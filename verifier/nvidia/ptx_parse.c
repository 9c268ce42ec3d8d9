/* Parses a piece of inline PTX into instructions, and runs them. */
#include "verifier/nvidia/ptx.h"

#include "core/support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Operation operation;
    VEC(PtxInstruction) instructions;
    unsigned operand_count, register_count;
} PtxProgram;

typedef struct {
    const char *name; /* NULL marks the start of a scope */
    size_t index;
    bool is_predicate;
} Name;

typedef struct {
    const char *at;
    PtxProgram *program;
    VEC(Name) registers, labels;
    const char *unknown;
} Parser;

static bool fail(Parser *parser, const char *what)
{
    if (!parser->unknown)
        parser->unknown = *what ? what : string_slice(&machine_arena, parser->at, strcspn(parser->at, ";\n"));
    return false;
}

static void skip_space(Parser *parser)
{
    for (;;) {
        if (isspace((unsigned char)*parser->at))
            parser->at++;
        else if (string_starts_with(parser->at, "//"))
            parser->at += strcspn(parser->at, "\n");
        else if (string_starts_with(parser->at, "/*") && strstr(parser->at, "*/"))
            parser->at = strstr(parser->at, "*/") + 2;
        else
            return;
    }
}

static bool accept(Parser *parser, const char *text)
{
    skip_space(parser);
    if (!string_starts_with(parser->at, text))
        return false;
    parser->at += strlen(text);
    return true;
}

/* An opcode, name or number; empty if none follows. */
static const char *read_word(Parser *parser)
{
    skip_space(parser);
    const char *start = parser->at;
    for (;;) {
        if (*parser->at && (isalnum((unsigned char)*parser->at) || strchr("_$%.", *parser->at)))
            parser->at++;
        else if (string_starts_with(parser->at, "::"))
            parser->at += 2;
        else
            return string_slice(&machine_arena, start, (size_t)(parser->at - start));
    }
}

/* 4.5: 0f and 0d give a float's bits. */
static bool parse_number(const char *word, bool negative, NumberType type, uint64_t *bits)
{
    char *end;
    if (word[0] == '0' && word[1] && strchr("fFdD", word[1])) {
        const NumberType written = {NUMBER_FLOAT, tolower(word[1]) == 'f' ? 32 : 64, 1};
        *bits = strtoull(word + 2, &end, 16) ^ (uint64_t)negative << (written.bits - 1);
        if (number_is_float(type) && type.bits != written.bits)
            *bits = number_pack(number_unpack(*bits, written), type);
    } else if (strchr(word, '.')) {
        const double value = strtod(word, &end);
        *bits =
            number_pack(negative ? -value : value, number_is_float(type) ? type : (NumberType){NUMBER_FLOAT, 32, 1});
    } else {
        *bits = strtoull(word, &end, 0);
        *bits = negative ? -*bits : *bits;
        end += *end == 'U';
    }
    return *end == '\0';
}

static bool find_register(const Parser *parser, const char *word, PtxValue *value)
{
    if (word[0] == '$' && isdigit((unsigned char)word[1])) {
        const unsigned long index = strtoul(word + 1, NULL, 10);
        value->index = (int)index;
        return index < parser->program->operand_count;
    }
    for (size_t i = parser->registers.count; i-- > 0;) {
        const Name *name = &parser->registers.items[i];
        if (name->name && string_equal(name->name, word)) {
            value->index = (int)name->index;
            value->is_predicate = name->is_predicate;
            return true;
        }
    }
    return string_equal(word, "_") || ptx_special_register(word + (word[0] == '%'), value);
}

static bool parse_value(Parser *parser, NumberType type, PtxValue *value)
{
    *value = (PtxValue){.index = -1, .negated = accept(parser, "!")};
    const bool negative = accept(parser, "-");
    const char *word = read_word(parser);
    if (isdigit((unsigned char)word[0]))
        return parse_number(word, negative, type, &value->constant) || fail(parser, word);
    return (!negative && find_register(parser, word, value)) || fail(parser, word);
}

static bool parse_coordinates(Parser *parser, PtxOperand *operand)
{
    if (!accept(parser, "{"))
        return fail(parser, "");
    do {
        if (!parse_value(parser, (NumberType){0}, &operand->values[operand->count++]))
            return false;
    } while (operand->count < PTX_MAX_ELEMENTS && accept(parser, ","));
    return accept(parser, "}") || fail(parser, "");
}

static bool parse_operand(Parser *parser, NumberType type, PtxOperand *operand)
{
    operand->count = 1;
    const bool is_address = accept(parser, "["), is_vector = accept(parser, "{");
    const char *separator = is_address ? "+" : is_vector ? "," : "|";
    if (!parse_value(parser, type, operand->values))
        return false;
    while (operand->count < PTX_MAX_ELEMENTS && accept(parser, separator))
        if (!parse_value(parser, type, &operand->values[operand->count++]))
            return false;
    if (is_address && operand->count == 1 && accept(parser, ",") && !parse_coordinates(parser, operand))
        return false;
    return !(is_address || is_vector) || accept(parser, is_address ? "]" : "}") || fail(parser, "");
}

static bool declare_register(Parser *parser, const char *name, bool is_predicate)
{
    if (!*name || parser->program->register_count == PTX_MAX_REGISTERS)
        return fail(parser, ".reg");
    VEC_PUSH(&machine_arena, parser->registers, (Name){name, parser->program->register_count++, is_predicate});
    return true;
}

static bool parse_declaration(Parser *parser)
{
    const bool is_predicate = string_equal(read_word(parser), ".pred");
    do {
        const char *name = read_word(parser);
        if (!accept(parser, "<")) {
            if (!declare_register(parser, name, is_predicate))
                return false;
            continue;
        }
        const unsigned long count = strtoul(read_word(parser), NULL, 10);
        for (unsigned long i = 0; i < count; i++)
            if (!declare_register(parser, string_format(&machine_arena, "%s%lu", name, i), is_predicate))
                return false;
        accept(parser, ">");
    } while (accept(parser, ","));
    return accept(parser, ";") || fail(parser, "");
}

static bool parse_operands(Parser *parser, PtxInstruction *instruction)
{
    if (accept(parser, ";"))
        return true;
    do {
        if (instruction->operand_count == PTX_MAX_OPERANDS)
            return fail(parser, instruction->opcode->name);
        if (!parse_operand(parser, instruction->source_type, &instruction->operands[instruction->operand_count++]))
            return false;
    } while (accept(parser, ","));
    return accept(parser, ";") || fail(parser, "");
}

static bool is_partial_sync(const PtxInstruction *instruction)
{
    const unsigned traits = instruction->opcode->traits;
    return traits & PTX_PARTIAL_SYNC || instruction->modifiers & PTX_RELEASE ||
           (traits & PTX_PARTIAL_IF_COUNTED && instruction->operand_count > 1);
}

static bool parse_instruction_or_label(Parser *parser)
{
    PtxProgram *program = parser->program;
    PtxInstruction instruction = {.guard = {.index = -1, .constant = 1}};
    if (accept(parser, "@") && !parse_value(parser, (NumberType){0}, &instruction.guard))
        return false;
    const char *word = read_word(parser);
    if (*word && accept(parser, ":")) {
        VEC_PUSH(&machine_arena, parser->labels, (Name){word, program->instructions.count, false});
        return true;
    }
    if (string_equal(word, "bra") || string_equal(word, "bra.uni")) {
        instruction.label = read_word(parser);
    } else {
        if (!ptx_decode_opcode(word, &instruction))
            return fail(parser, word);
        if (!parse_operands(parser, &instruction))
            return false;
        program->operation.is_async_copy |= (instruction.opcode->traits & PTX_ASYNC_COPY) != 0;
        if (instruction.opcode->traits & PTX_SIZED_COPY && instruction.operand_count > 2) {
            program->operation.copy_bytes = (unsigned)instruction.operands[2].values->constant;
            program->operation.copy_bytes_operand = (unsigned)(instruction.operands[2].values->index + 1);
        }
        program->operation.partial_sync |= is_partial_sync(&instruction);
    }
    VEC_PUSH(&machine_arena, program->instructions, instruction);
    return true;
}

static bool parse_statement(Parser *parser)
{
    if (accept(parser, "{")) {
        VEC_PUSH(&machine_arena, parser->registers, (Name){0});
    } else if (accept(parser, "}")) {
        while (parser->registers.count && VEC_LAST(parser->registers).name)
            parser->registers.count--;
        parser->registers.count -= parser->registers.count > 0;
    } else if (accept(parser, ".reg")) {
        return parse_declaration(parser);
    } else if (accept(parser, ".pragma")) {
        parser->at += strcspn(parser->at, ";");
    } else if (!accept(parser, ";")) {
        return parse_instruction_or_label(parser);
    }
    return true;
}

static bool resolve_branch(Parser *parser, PtxInstruction *branch)
{
    VEC_FOR (label, parser->labels) {
        if (string_equal(label.name, branch->label)) {
            branch->branch_target = label.index;
            return true;
        }
    }
    return fail(parser, "bra");
}

static void run_program(const Operation *operation, uint64_t *operands, uint64_t site)
{
    const PtxProgram *program = (const PtxProgram *)operation;
    PtxFrame frame;
    frame.site = (SiteId)site;
    frame.carry = false;
    for (unsigned i = 0; i < program->register_count; i++)
        frame.registers[i] = i < program->operand_count ? operands[i] : 0;
    for (size_t next = 0; next < program->instructions.count;) {
        const PtxInstruction *instruction = &program->instructions.items[next++];
        if (!ptx_read_value(&instruction->guard, &frame))
            continue;
        if (instruction->opcode)
            instruction->opcode->handler(instruction, &frame);
        else
            next = instruction->branch_target;
    }
    memcpy(operands, frame.registers, program->operand_count * sizeof *operands);
}

/* LLVM writes the %= of inline assembly, which makes labels unique, as ${:uid}. */
static const char *without_unique_ids(const char *text)
{
    Text result = {.arena = &machine_arena};
    for (const char *id; (id = strstr(text, "${:uid}")); text = id + strlen("${:uid}"))
        text_add_bytes(&result, text, (size_t)(id - text));
    text_add(&result, text);
    return text_string(&result);
}

const Operation *ptx_decode(const char *text, unsigned operand_count, const char **unknown)
{
    PtxProgram *program = ARENA_NEW(&machine_arena, PtxProgram);
    program->operation.run = run_program;
    program->operand_count = program->register_count = operand_count;
    Parser parser = {.at = without_unique_ids(text), .program = program};

    bool known = operand_count < PTX_MAX_REGISTERS || fail(&parser, "");
    for (skip_space(&parser); known && *parser.at; skip_space(&parser))
        known = parse_statement(&parser);
    for (size_t i = 0; known && i < program->instructions.count; i++)
        if (program->instructions.items[i].label)
            known = resolve_branch(&parser, &program->instructions.items[i]);
    *unknown = parser.unknown;
    return known ? &program->operation : NULL;
}
