"""Seeded kernels with no shared memory, for --promote: loops whose reads a block shares, and near misses of those.

Each input ends at the last element that the original reads, so a tile that reads further faults. Indices and conditions
are written so that Python can evaluate them too.
"""
import random
from dataclasses import dataclass, field


@dataclass
class Read:
    array: str
    index: str
    condition: str = "True"


@dataclass
class NaiveKernel:
    seed: int
    text: str = ""
    launches: list = field(default_factory=list)
    near_miss: str = ""  # of its only loop


# Reads that a block of rows and columns shares, and some that it does not.
PLANE_INDICES = ("row * K + k", "k * N + col", "col * K + k", "k * M + row", "k", "2 * k + 1", "(k + 1) * (N + 3) + col",
                 "row * K + k", "k * N + col", "(row + col) * 2 + k")
LINE_INDICES = ("k", "k", "3 * k + 2", "i + k", "i + k", "i + K - k", "k + i + 5", "2 * i + k", "i + 2 * k", "i * K + k",
                "K - k", "k / 2", "i / 2 + k")
# Windows that run past the ends of a signal of N samples: the index, and the condition on it.
EDGES = (("i + k - 9", "i + k - 9 >= 0 && i + k - 9 < N + 80"), ("i + 50 - k", "i + 50 >= k && i + 50 - k < N + 30"),
         ("i + k", "i + k < N + 40"), ("i - k", "i - k >= 0"), ("i + k", "i + 2 * k < N + 90"), ("i + k", "(i + k) % 3 != 2"),
         ("min(max(i + k - 20, 0), N - 1)", ""), ("(i + k) % N", ""), ("min(i + k, i + 30)", ""))
STRIDES = {"k": "1", "row * K + k": "1", "k * N + col": "N", "3 * k + 2": "3", "K - k": "-1", "i + k": "1"}
NEST_INDICES = ("k * D + d", "k * D + d", "d * (K + 2) + k", "k * (D + 1) + d", "D * k + d + 3", "k + d")
PLANE_GUARDS = ("row < M && col < N", "row < M && col < N", "row < M", "col < N && row < M && row > 2",
                "row < M && col < N && col <= row", "row < M && col < N && col % 3 != 1", "row + col < M", "")
LINE_GUARDS = ("i < N", "i < N", "i < N && i > 4", "i < N && i % 2 == 0", "i == N - 1", "")
NEAR_MISSES = ("break", "return", "conditional", "writes source", "volatile", "fence", "own bound", "own start",
               "two steps", "bumps counter", "side effect", "aliased output")


def as_python(text):
    return text.replace("&&", " and ").replace("/", "//") or "True"


class Maker:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.seed = seed
        self.type = rng.choice(("float", "float", "int", "double", "unsigned", "short"))
        self.layout = rng.choice(("line", "line", "line", "plane", "plane", "split"))
        self.block = rng.choice(((32, 1), (64, 1), (48, 1), (128, 1)) if self.layout == "line" else ((16, 8), (8, 8), (16, 16), (32, 4)))
        self.guard = rng.choice(LINE_GUARDS if self.layout == "line" else PLANE_GUARDS)
        self.miss = rng.choice(NEAR_MISSES) if rng.random() < 0.3 else ""
        self.first, self.test = rng.choice((("0", "<"), ("0", "<"), ("0", "<"), ("1", "<="), ("D", "<"), ("0", "<=")))
        self.step = 2 if self.miss in ("two steps", "bumps counter") else 1
        self.bound = "K"
        if self.miss == "own bound":
            self.bound = "K - i % 5"
        if self.miss == "own start":
            self.first = "i % 5"
        indices = LINE_INDICES if self.layout == "line" else PLANE_INDICES
        self.reads = [Read("A", rng.choice(indices)), Read("B", rng.choice(indices))]
        self.is_nest = rng.random() < 0.25
        if self.is_nest:
            self.reads[1].index = rng.choice(NEST_INDICES)
        may_skip = self.layout == "line" and self.miss != "bumps counter"
        self.skips = may_skip and rng.random() < 0.2
        self.edge = ""
        if may_skip and not self.is_nest and rng.random() < 0.35:
            self.reads[1].index, self.edge = rng.choice(EDGES)
        for read in self.reads:
            read.condition = f"{'k != i' if self.skips else 'True'} and {as_python(self.edge)}"
            if self.miss in ("break", "return"):
                read.condition += " and k < 40 + i % 7"
        if self.miss == "conditional":
            self.reads[0].condition += " and k < 40 + i % 7"
        # An index or a pointer that the loop advances, in place of the first read's expression.
        has_cursor = self.reads[0].index in STRIDES and not (self.miss or self.skips or self.edge) and rng.random() < 0.4
        self.cursor = rng.choice(("*cursor", "cursor[0]", "A[cursor]")) if has_cursor else ""

    def coordinates(self):
        if self.layout == "line":
            return ["const int i = blockIdx.x * blockDim.x + threadIdx.x;"]
        columns, rows = self.block
        x, y = (f"threadIdx.x % {columns}", f"threadIdx.x / {columns}") if self.layout == "split" else ("threadIdx.x", "threadIdx.y")
        width, height = (columns, rows) if self.layout == "split" else ("blockDim.x", "blockDim.y")
        return [f"const int row = blockIdx.y * {height} + {y}, col = blockIdx.x * {width} + {x};", "const int i = row * 64 + col;"]

    def body(self):
        rng, (a, b) = self.random, self.reads
        lines = [rng.choice(("if (k == i) continue;", "if (!(i != k)) continue;"))] if self.skips else []
        if self.miss in ("break", "return"):
            lines.append(f"if (k >= 40 + i % 7) {self.miss};")
        if self.edge:
            lines.append(f"if (!({self.edge})) continue;")
        first = f"A[{a.index}]"
        if self.cursor:
            first = self.cursor
        elif rng.random() < 0.2:
            lines.append(f"const int at = {a.index};")
            first = "A[at]"
        elif rng.random() < 0.2:
            first = f"*(A + ({a.index}))"
        first = {"conditional": f"(k < 40 + i % 7 ? {first} : 1)", "volatile": f"((const volatile {self.type} *)A)[{a.index}]",
                 "side effect": f"A[(sum += 1, {a.index})]"}.get(self.miss, first)
        lines.append(f"const float a = {first};")
        update = f"sum = sum * 0.75f + a * B[{b.index}] + own;"
        lines.append(f"for (int d = 0; d < D; d++) {update}" if self.is_nest else update)
        if self.cursor:
            lines.append(f"cursor += {STRIDES[a.index]};")
        lines += {"writes source": ["out[i] = sum;"], "aliased output": ["out[i] += a;"], "fence": ["__threadfence();"],
                  "bumps counter": ["k++;"]}.get(self.miss, [])
        return lines

    def loop(self):
        rng = self.random
        counter = rng.choice(("int", "int", "int", "unsigned", "long long", ""))
        if self.reads[1].index in dict(EDGES) or self.miss == "own bound":  # where Python's integers must behave like the kernel's
            counter = "int"
        step = "k += 2" if self.miss == "two steps" else rng.choice(("k++", "++k", "k += 1"))
        lines = [rng.choice(("float own = 1;", "const float own = seeds[i];", "const float own = seeds[i], twice = own + own;",
                             "float own;\nown = seeds[i];", "float own = 2;\nif (seeds[i] > 9) own = seeds[i] / (i + 1);")),
                 "float sum = 0;"]
        if rng.random() < 0.15:
            lines.append("out[i] = 3;")
        if self.cursor:
            start = self.reads[0].index.replace("k", self.first)
            declared = "int cursor =" if self.cursor == "A[cursor]" else f"const {self.type} *cursor = A +"
            lines += rng.choice(([f"{declared} ({start});"], [f"{declared} 0;", f"cursor += {start};"]))
        repeats = not self.guard and not self.cursor and rng.random() < 0.3
        if not counter:
            lines.append("int k = 0;")
        if repeats:
            lines.append("for (int pass = 0; pass < 2; pass++)")
        lines += [f"for ({counter} k = {self.first}; k {self.test} {self.bound}; {step}) {{".replace("( ", "("),
                  *("    " + line for line in self.body()), "}", f"out[i] += sum{'' if counter else ' + k'};"]
        return "\n".join(lines).split("\n")

    def guarded(self, lines):
        rng, parts = self.random, self.guard.split(" && ")
        if not self.guard:
            return lines

        def under(condition, inner):
            return [f"if ({condition}) {{", *("    " + line for line in inner), "}"]

        head, rest = parts[0], " && ".join(parts[1:])
        form = rng.choice(("if", "return", "returns", "nested", "mixed") if rest else ("if", "return"))
        if form == "if":
            return [*under(self.guard, lines), *(["out[i] += 1;"] if rng.random() < 0.3 else [])]
        if form == "return":
            return [f"if (!({self.guard})) return;", *lines]
        if form == "returns":
            return [*(f"if (!({part})) {{ return; }}" for part in parts), *lines]
        inner = [*under(rest, lines), "out[i] += 2;"]
        return under(head, inner) if form == "nested" else [f"if (!({head})) return;", *inner]

    def extent(self, read, sizes, grid, block):
        """One more than the largest index that the original reads."""
        if self.layout == "line":
            threads = f"for i in range({grid[0] * block[0]})"
        else:
            threads = f"for row in range({grid[1] * block[1]}) for col in range({grid[0] * block[0]}) for i in [row * 64 + col]"
        stop = f"{self.bound} + {int(self.test == '<=')}"
        # Every index is monotonic in d, and in k unless it wraps.
        steps = f"[k for k in range({self.first}, {stop}, {self.step}) if {read.condition}]"
        inner = "for d in range(D)[-1:]" if self.is_nest and read.array == "B" else ""
        ends = "ks" if "%" in read.index else "ks[:1] + ks[-1:]"
        largest = f"max(({as_python(read.index)} {threads} if {as_python(self.guard)} for ks in [{steps}] for k in {ends} {inner}), default=0)"
        return eval(largest, dict(sizes)) + 1

    def launch(self, name, block):
        rng, is_line = self.random, self.layout == "line"
        sizes = {"M": rng.randint(1, 2 * block[1]), "N": rng.randint(1, min(2 * block[0], 200 if is_line else 64)),
                 "K": rng.choice((0, 7, 64, 65, 100, 131, 140) if is_line else (0, 5, 16, 33, 67, 70)), "D": rng.choice((0, 1, 3, 4, 17))}
        grid = (-(-sizes["N"] // block[0]), 1 if is_line else -(-sizes["M"] // block[1]))
        slots = grid[0] * block[0] if is_line else grid[1] * block[1] * 64
        inputs = [f"numbers<{self.type}>({self.extent(read, sizes, grid, block)}, {rng.choice((0, 0, 1))})" for read in self.reads]
        shape = (block[0] * block[1], 1) if self.layout == "split" else block
        return (f"{name}<<<dim3{grid}, dim3{shape}>>>({', '.join(inputs)}, numbers<float>({slots}), numbers<float>({slots}), "
                f"{', '.join(map(str, sizes.values()))});")

    def make(self):
        name = f"kernel_{self.seed}"
        restrict = "__restrict__ " if self.miss == "writes source" else ""
        lines = [*self.coordinates(), *self.guarded(self.loop())]
        text = (f"__global__ void {name}(const {self.type} *A, const {self.type} *{restrict}B, const float *seeds, float *out,\n"
                "    int M, int N, int K, int D)\n{\n" + "".join(f"    {line}\n" for line in lines) + "}\n")
        blocks = [self.block] * 3
        if self.layout != "split":  # a shape that the plan was not made for
            blocks.append((24, 1) if self.layout == "line" else (4, 4))
        return NaiveKernel(self.seed, text, [self.launch(name, block) for block in blocks], "" if self.is_nest else self.miss)


def naive_kernel(seed):
    return Maker(seed).make()


def naive_program(kernels):
    launches = "".join(f"    {launch}\n" for kernel in kernels for launch in kernel.launches)
    return '#include "harness.h"\n\n' + "\n".join(kernel.text for kernel in kernels) + f"\nint main()\n{{\n{launches}    return finish();\n}}\n"
