#include "frontend/preprocess/arithmetic.h"

#include "frontend/parse/tokens.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Tokens *tokens;
    size_t at;
    unsigned depth;
    bool failed, saw_unsigned, saw_negative;
} Reader;

enum { DEPTH_LIMIT = 100 };

static int64_t read_binary(Reader *reader, size_t level);

static int64_t checked(Reader *reader, int64_t value)
{
    reader->saw_negative = reader->saw_negative || value < 0;
    if (value >= INT32_MIN && value <= INT32_MAX)
        return value;
    reader->failed = true;
    return 0;
}

static int64_t read_operand(Reader *reader)
{
    const Token *token = token_at(reader->tokens, reader->at++);
    int64_t value = 0;
    if (++reader->depth > DEPTH_LIMIT) {
        reader->failed = true;
    } else if (token_is(token, "(")) {
        value = read_binary(reader, 0);
        reader->failed = reader->failed || !token_is(token_at(reader->tokens, reader->at++), ")");
    } else if (token_in(token, "+ - ~ !")) {
        value = read_operand(reader);
        value = token_is(token, "-") ? -value : token_is(token, "~") ? ~value : token_is(token, "!") ? !value : value;
    } else {
        char *suffix;
        value = strtoll(token->text, &suffix, 0);
        reader->failed = reader->failed || suffix == token->text || suffix[strspn(suffix, "uUlL")] != '\0';
        reader->saw_unsigned = reader->saw_unsigned || strpbrk(suffix, "uU");
    }
    reader->depth--;
    return checked(reader, value);
}

static int64_t apply(Reader *reader, char op, int64_t a, int64_t b)
{
    const bool is_shift = op == '<' || op == '>';
    if (((op == '/' || op == '%') && b == 0) || (is_shift && (a < 0 || b < 0 || b > 31))) {
        reader->failed = true;
        return 0;
    }
    switch (op) {
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case '&':
        return a & b;
    case '<':
        return a << b;
    case '>':
        return a >> b;
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    default:
        return a % b;
    }
}

static bool holds(const Token *op, int64_t a, int64_t b)
{
    if (token_in(op, "&& ||"))
        return token_is(op, "&&") ? a && b : a || b;
    return token_in(op, a < b ? "< <= !=" : a > b ? "> >= !=" : "<= >= ==");
}

static int64_t read_binary(Reader *reader, size_t level)
{
    static const char *const levels[] = {"||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};
    if (level == COUNT_OF(levels))
        return read_operand(reader);
    int64_t value = read_binary(reader, level + 1);
    while (!reader->failed && token_in(token_at(reader->tokens, reader->at), levels[level])) {
        const Token *op = &reader->tokens->items[reader->at++];
        const int64_t right = read_binary(reader, level + 1);
        value = token_in(op, "|| && == != < <= > >=") ? holds(op, value, right)
                                                      : checked(reader, apply(reader, op->text[0], value, right));
    }
    return value;
}

bool tokens_evaluate(const Tokens *tokens, int64_t *value)
{
    Reader reader = {.tokens = tokens};
    *value = read_binary(&reader, 0);
    return !reader.failed && reader.at == tokens->count && !(reader.saw_unsigned && reader.saw_negative);
}
