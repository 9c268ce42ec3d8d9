#include "matchers/tiles/gaps.h"

enum { ALL_BITS = 31, LARGEST_SPREAD = 1 << 24 };

/* Over a piece of the tile, a value is a multiple of 2^zero_bits plus something from 0 to `spread`. */
typedef struct {
    int zero_bits;
    int64_t spread;
} Sweep;

typedef struct {
    Point block;
    Sweep row, column;
    const Term *columns; /* if set, the one named constant of which anything is known */
} Piece;

static int zero_bits_of(int64_t value)
{
    return __builtin_ctzll((uint64_t)value | 1ULL << ALL_BITS);
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static Sweep sweep_of(const Piece *piece, const Term *term);

static Sweep sweep_of_operation(const Piece *piece, const Term *term)
{
    const Sweep a = sweep_of(piece, term->a), b = sweep_of(piece, term->b);
    const Sweep unknown = {0, a.spread || b.spread ? LARGEST_SPREAD : 0};
    int64_t factor = 0;
    const bool has_factor =
        point_evaluate(&piece->block, b.spread ? term->a : term->b, &factor) && factor > 0 && factor < LARGEST_SPREAD;
    switch (term->op) {
    case OP_ADD:
    case OP_SUB:
        return term->op == OP_SUB && b.spread
                   ? unknown
                   : (Sweep){(int)smaller(a.zero_bits, b.zero_bits), smaller(a.spread + b.spread, LARGEST_SPREAD)};
    case OP_MUL:
        return unknown.spread && !has_factor ? unknown
                                             : (Sweep){(int)smaller(a.zero_bits + b.zero_bits, ALL_BITS),
                                                       smaller((a.spread + b.spread) * factor, LARGEST_SPREAD)};
    case OP_SHL:
        return unknown.spread || !has_factor || (piece->columns && term->b->constants)
                   ? unknown
                   : (Sweep){(int)smaller(a.zero_bits + factor, ALL_BITS), 0};
    case OP_DIV:
    case OP_REM: /* a row's place along one of several axes */
        return a.zero_bits < ALL_BITS || b.spread || !has_factor || a.spread == LARGEST_SPREAD
                   ? unknown
                   : (Sweep){ALL_BITS, term->op == OP_DIV ? a.spread / factor : smaller(a.spread, factor - 1)};
    default:
        return unknown;
    }
}

static Sweep sweep_of(const Piece *piece, const Term *term)
{
    int64_t value;
    term = term_strip(term);
    if (piece->columns && term_equal(term, piece->columns))
        return (Sweep){piece->column.zero_bits, 0};
    if (piece->columns && term->kind == TERM_INTEGER && term->constants)
        return (Sweep){0, 0};
    if ((!piece->columns || !term->constants) && point_evaluate(&piece->block, term, &value))
        return (Sweep){zero_bits_of(value), 0};
    switch (term->kind) {
    case TERM_TILE_ROW:
        return piece->row;
    case TERM_TILE_COLUMN:
        return piece->column;
    case TERM_CARRIED:
        return (Sweep){
            term->step ? (int)smaller(sweep_of(piece, term->a).zero_bits, sweep_of(piece, term->step).zero_bits) : 0,
            0};
    case TERM_BINARY:
        return sweep_of_operation(piece, term);
    default:
        break;
    }
    if (term->kind == TERM_CAST && term->a->type->kind == TYPE_INTEGER && term->type->size >= 4)
        return sweep_of(piece, term->a);
    const Term *const operands[] = {term->a, term->b, term->c};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (operands[i] && sweep_of(piece, operands[i]).spread)
            return (Sweep){0, LARGEST_SPREAD};
    return (Sweep){0, 0};
}

static bool may_pass_zero(const Piece *piece, const Term *term)
{
    const Sweep value = sweep_of(piece, term);
    return value.spread == LARGEST_SPREAD || value.spread >= 1LL << value.zero_bits;
}

bool widens_unsigned(const Term *term)
{
    return term->kind == TERM_CAST && term->a->type->kind == TYPE_INTEGER && !term->a->type->is_signed &&
           term->type->size > term->a->type->size;
}

/* An unsigned value that wraps makes a jump in any wider type, a signed one too. */
static bool may_jump(const Piece *piece, const Term *term)
{
    if (!term || term->kind == TERM_NAMED || term->kind == TERM_CARRIED)
        return false;
    return (widens_unsigned(term) && may_pass_zero(piece, term->a)) || may_jump(piece, term->a) ||
           may_jump(piece, term->b);
}

static bool may_have_gap(Terms guard, const Piece *piece)
{
    VEC_FOR (condition, guard) {
        if (condition->kind != TERM_BINARY || condition->op < OP_LT || condition->op > OP_GE)
            continue;
        if (condition->a->type->is_signed) {
            if (may_jump(piece, condition))
                return true;
            continue;
        }
        const bool is_below = condition->op <= OP_LE;
        int64_t bound;
        if (point_evaluate(&piece->block, is_below ? condition->b : condition->a, &bound) && bound >= 0 &&
            bound <= INT32_MAX)
            continue;
        if (may_pass_zero(piece, is_below ? condition->a : condition->b))
            return true;
    }
    return false;
}

bool chunk_may_have_gap(const Tile *tile, Shape shape)
{
    const int64_t run = tile->alignment / tile->copy->store->access.type->size;
    return run > 2 && may_have_gap(tile->guard, &(Piece){{.shape = shape}, {0, 0}, {zero_bits_of(run), run - 1}, NULL});
}

bool symbolic_chunk_may_have_gap(const SymbolicTile *tile, int64_t longest_chunk)
{
    /* The chunk's length goes by the element type, but it is a power of two that divides the row. */
    const Sweep longest = {zero_bits_of(longest_chunk), longest_chunk - 1};
    return longest_chunk > 2 && may_have_gap(tile->guard, &(Piece){.column = longest, .columns = tile->columns});
}

bool box_may_have_gap(const Tile *tile, Shape shape)
{
    return may_have_gap(tile->guard,
                        &(Piece){{.shape = shape}, {ALL_BITS, tile->rows - 1}, {ALL_BITS, tile->columns - 1}, NULL});
}
