"""Which thread copies which element of a tile.

A mapping works on a grid of `rows` by `columns` pieces, each an element or a vector. `fits` says whether it covers a
grid exactly with a given block, and `emit` wraps `body(row, column)`, a list of statements, in its loops and guards.
"""
from dataclasses import dataclass
from typing import Callable

from .choices import atom, product, total


@dataclass(frozen=True)
class Grid:
    kernel: object
    rows: str
    columns: str
    shifts: int  # log2 of a literal power-of-two `columns` that is to be spelled with shifts; else 0
    by_columns: bool  # consecutive threads go down a column

    @property
    def count(self):
        return product(self.rows, self.columns)

    def split(self, index):
        if self.rows == "1":
            return "0", index
        if self.by_columns:
            return f"{atom(index)} % {atom(self.rows)}", f"{atom(index)} / {atom(self.rows)}"
        if self.shifts:
            return f"{atom(index)} >> {self.shifts}", f"{atom(index)} & {(1 << self.shifts) - 1}"
        return f"{atom(index)} / {atom(self.columns)}", f"{atom(index)} % {atom(self.columns)}"


def direct(grid, body):
    return body("0" if grid.rows == "1" else grid.kernel.ty, grid.kernel.tx)


def crossed(grid, body):
    return body(grid.kernel.tx, grid.kernel.ty)


def linear(grid, body):
    return body(*grid.split(grid.kernel.tid))


def reversed_lanes(grid, body):
    return body(*grid.split(f"{grid.count} - 1 - {atom(grid.kernel.tid)}"))


def first_threads(grid, body):
    return grid.kernel.under(f"if ({grid.kernel.tid} < {grid.count})", linear(grid, body))


def block_stride(grid, body):
    kernel = grid.kernel
    return kernel.under(f"for (int i = {kernel.tid}; i < {grid.count}; i += {kernel.threads})", body(*grid.split("i")))


def while_stride(grid, body):
    kernel = grid.kernel
    loop = kernel.under(f"while (i < {grid.count})", body(*grid.split("i")) + [f"i += {kernel.threads};"])
    return kernel.under("", [f"int i = {kernel.tid};"] + loop)


def counted(grid, body):
    kernel = grid.kernel
    header = f"for (int j = 0; j < {grid.count} / {atom(kernel.threads)}; ++j)"
    return kernel.unrolled() + kernel.under(header, body(*grid.split(total(kernel.tid, product("j", kernel.threads)))))


def counted_with_tail(grid, body):
    kernel = grid.kernel
    inner = [f"const int i = base + {kernel.tid};"] + kernel.under(f"if (i < {grid.count})", body(*grid.split("i")))
    return kernel.under(f"for (int base = 0; base < {grid.count}; base += {kernel.threads})", inner)


def chunked(grid, body):
    kernel = grid.kernel
    each = f"({grid.count} / {atom(kernel.threads)})"
    return kernel.under(f"for (int j = 0; j < {each}; j++)", body(*grid.split(total(product(kernel.tid, each), "j"))))


def nested(grid, body):
    kernel = grid.kernel
    inner = kernel.under(f"for (int c = {kernel.tx}; c < {grid.columns}; c += {kernel.bx})", body("r", "c"))
    return kernel.under(f"for (int r = {kernel.ty}; r < {grid.rows}; r += {kernel.by})", inner)


def row_offsets(grid, body):
    kernel, columns = grid.kernel, atom(grid.columns)
    header = f"for (int offset = 0; offset < {grid.rows}; offset += {atom(kernel.threads)} / {columns})"
    return kernel.under(header, body(f"{atom(kernel.tid)} / {columns} + offset", f"{atom(kernel.tid)} % {columns}"))


def own_column(grid, body):
    return grid.kernel.unrolled() + grid.kernel.under(f"for (int r = 0; r < {grid.rows}; r++)", body("r", grid.kernel.tid))


def own_row(grid, body):
    return grid.kernel.under(f"for (int c = 0; c < {grid.columns}; c++)", body(grid.kernel.tid, "c"))


def scoped(kernel, lines):
    return lines if len(lines) == 1 else kernel.under("", lines)


def two_statements(grid, body):
    kernel = grid.kernel
    indices = (kernel.tid, total(kernel.tid, kernel.threads))
    return [line for index in indices for line in scoped(kernel, body(*grid.split(index)))]


def centre_and_rest(grid, body):
    kernel = grid.kernel
    rest = kernel.under(f"if ({kernel.tid} < {grid.count} - {atom(kernel.threads)})",
                        body(*grid.split(total(kernel.tid, kernel.threads))))
    return scoped(kernel, linear(grid, body)) + rest


def first_warp(grid, body):
    kernel = grid.kernel
    loop = kernel.under(f"for (int i = {kernel.tid}; i < {grid.count}; i += 32)", body(*grid.split("i")))
    return kernel.under(f"if ({kernel.tid} < 32)", loop)


def one_thread(grid, body):
    kernel = grid.kernel
    return kernel.under(f"if ({kernel.tid} == 0)", kernel.under(f"for (int i = 0; i < {grid.count}; i++)", body(*grid.split("i"))))


def every_row_of_threads(grid, body):
    kernel = grid.kernel
    return kernel.under(f"for (int i = {kernel.tx}; i < {grid.count}; i += {kernel.bx})", body(*grid.split("i")))


def as_far_as_the_block_goes(grid, body):
    kernel = grid.kernel
    return kernel.under(f"if ({kernel.ty} < {grid.rows} && {kernel.tx} < {grid.columns})", body(kernel.ty, kernel.tx))


@dataclass(frozen=True)
class Mapping:
    emit: Callable
    weight: float
    fits: Callable  # of rows, columns and Sizes
    has_one_writer: bool = True
    covers_tile: bool = True


def any_block(_rows, _columns, _sizes):
    return True


MAPPINGS = [
    Mapping(direct, 70, lambda rows, columns, s: (rows, columns) == (s.by, s.bx)),
    Mapping(crossed, 4, lambda rows, columns, s: (rows, columns) == (s.bx, s.by) and rows > 1),
    Mapping(linear, 12, lambda rows, columns, s: rows * columns == s.threads),
    Mapping(reversed_lanes, 1.5, lambda rows, columns, s: rows * columns == s.threads),
    Mapping(first_threads, 10, lambda rows, columns, s: rows * columns <= s.threads),
    Mapping(block_stride, 8, any_block),
    Mapping(while_stride, 1, any_block),
    Mapping(counted, 8, lambda rows, columns, s: rows * columns % s.threads == 0),
    Mapping(counted_with_tail, 2, any_block),
    Mapping(chunked, 2, lambda rows, columns, s: rows * columns % s.threads == 0),
    Mapping(nested, 3, any_block),
    Mapping(row_offsets, 6, lambda rows, columns, s: s.threads % columns == 0 and rows * columns % s.threads == 0),
    Mapping(own_column, 6, lambda rows, columns, s: columns == s.threads),
    Mapping(own_row, 3, lambda rows, columns, s: rows == s.threads),
    Mapping(two_statements, 16, lambda rows, columns, s: rows * columns == 2 * s.threads),
    Mapping(centre_and_rest, 10, lambda rows, columns, s: s.threads < rows * columns <= 2 * s.threads),
    Mapping(first_warp, 0.7, lambda rows, columns, s: s.threads >= 32),
    Mapping(one_thread, 0.5, lambda rows, columns, s: rows * columns <= 128),
    Mapping(every_row_of_threads, 0.8, any_block, has_one_writer=False),
    Mapping(as_far_as_the_block_goes, 0.7, any_block, covers_tile=False),
]
