"""Seeded kernels with no shared memory, for --promote: loops whose reads a block shares, and near misses of those.

A host function runs each kernel's loops once more and notes the indices that they read. Each input then ends at the last
of those, and most start at the first, so a tile that reads further faults.
"""
import random
from dataclasses import dataclass

PRELUDE = """#include "harness.h"

#define SIDE 7
#define LANES 3
constexpr int LAST = 2;
#define AT(array, index) array[index]
#define SQUARE(value) ((value) * (value))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

typedef float Real;
template <class T> struct Pair { T first, second; };
struct Point { float x, y; Pair<float> rest; };
struct Vector {
    float x, y, z;
    __device__ Vector(float all) : x(all), y(all), z(all) {}
    __device__ float dot(const Vector &other) const { return x * other.x + y * other.y + z * other.z; }
};

template <class T> __device__ T element(const T *array, int index) { return array[index]; }
template <class T> __device__ float twice(const T &value) { return 2.0f * value; }
__device__ float pull(const Point &point) { return point.x + 2 * point.rest.second; }
template <class T> __device__ float fold(const T *row, int count)
{
    float sum = 0;
    for (int at = 0; at < count; at++)
        sum = 0.5f * sum + row[at];
    return sum;
}

struct Extent {
    long long low = 1 << 30, high = -1;
    void note(long long index) { low = index < low ? index : low, high = index > high ? index : high; }
    // With no offset, the first element that is read starts the allocation.
    template <class T, class Part> T *input(int offset) const
    {
        const long long first = high < 0 || (offset && low > 0) ? 0 : low, parts = sizeof(T) / sizeof(Part);
        return reinterpret_cast<T *>(numbers<Part>((high < 0 ? 1 : high + 1 - first) * parts, offset * parts)) - first;
    }
};
"""


@dataclass
class NaiveKernel:
    text: str
    launches: list
    never_promoted: bool


@dataclass
class Read:
    array: str
    index: str
    condition: str = ""
    form: str = "plain"


def signal(index, limit):
    return f"{index} >= 0 && {index} < {limit}"


# An index and the condition that it is read under. x and y are the thread's, k is the loop's, and d and e are inner loops'.
LINE_READS = [(index, "") for index in (
    "k", "k", "k", "3 * k + 2", "x + k", "x + k", "x + K - k", "k + x + 5", "2 * x + k", "x + 2 * k", "x * K + k", "K - k",
    "k / 2", "x / 2 + k", "2 * (x + k)", "x", "min(max(x + k - 20, 0), N - 1)", "(x + k + 200) % N", "min(x + k, x + 30)")]
LINE_EDGES = (("x + k - 9", signal("x + k - 9", "N + 80")), ("x + 50 - k", "x + 50 >= k && x + 50 - k < N + 30"),
              ("x + k", "x + k < N + 40"), ("x - k", "x - k >= 0"), ("x + k", "x + 2 * k < N + 90"), ("x + k", "(x + k) % 3 != 2"),
              ("k", "k != x"), ("k", "k != x"), ("x", "k != x"), ("k", "k % 4 != 3"), ("k", "k < x"))
PLANE_READS = [(index, "") for index in (
    "y * K + k", "y * K + k", "k * N + x", "k * N + x", "x * K + k", "k * M + y", "k", "2 * k + 1", "(k + 1) * (N + 3) + x",
    "(y + x) * 2 + k", "y * (N + K) + x + k", "(y + k) * N + x", "(y + K - k) * N + x", "y * K + K - k", "y", "(z * M + y) * K + k")]
PLANE_EDGES = (("y * K + k", "y < M - 1 && x < N - 1"), ("k * N + x", "y > 1"), ("y * N + x + k - 9", signal("x + k - 9", "N")),
               ("k * N + x", "x <= y"), ("y * K + k", "k <= y"), ("k * N + x", "k < y + 20"))
NEST_READS = [(index, "") for index in (
    "k * D + d", "k * D + d", "d * (K + 2) + k", "k * (D + 1) + d", "D * k + d + 3", "k + d", "d", "k * SIDE + d", "k",
    "k * (N + D) + x + d", "(y + k) * (N + D) + x + d", "(y + k) * (N + D) + x + d", "(y + K - k) * (N + D) + x + D - d",
    "(y + d) * (N + K) + x + k", "(y * 7 + d) * K + k", "x * D + d", "x * SIDE + d", "d * N + x", "min(max(y + k, 0), M - 1) * N + min(max(x + d, 0), N - 1)")]
NEST_EDGES = (("(y + k) * N + x + d", f"{signal('y + k', 'M + 9')} && {signal('x + d', 'N')}"),
              ("(y - k) * N + x - d", f"{signal('y - k', 'M')} && {signal('x - d', 'N')}"),
              ("k * N + x + d", signal("x + d", "N")), ("k * D + d", "d != 1"), ("(y + k) * N + x + d", "x + d < N + k"))
DEEP_READS = [(index, "") for index in ("(k * D + d) * D + e", "(k * (M + D) + y + d) * (N + D) + x + e", "(k * D + e) * D + d", "k * D + e")]
LINE_GUARDS = ("x < N", "x < N", "x < N", "x < N && x > 4", "x >= 3 && x < N - 2", "x < N && x % 2 == 0", "x == N - 1", "")
PLANE_GUARDS = ("y < M && x < N", "y < M && x < N", "y < M && x < N", "y < M", "x < N && y < M && y > 2", "x >= 2 && x < N - 1 && y > 0 && y < M",
                "y < M && x < N && x <= y", "y < M && x < N && x % 3 != 1", "y + x < M", "")
# The first value, the test and the step.
HEADERS = (("0", "k < K", "k++"),) * 5 + (
    ("0", "k < K", "++k"), ("1", "k <= K", "k += 1"), ("D", "k < K", "k++"), ("0", "k != K", "k++"), ("0", "K > k", "k++"),
    ("0", "k < K", "k += 2"), ("0", "k < 3 * K", "k += 3"), ("K", "k > 0", "k--"), ("K - 1", "k >= 0", "--k"),
    ("K", "k >= 1", "k -= 2"), ("-R", "k <= R", "k++"), ("0", "k < 70", "k++"), ("0", "k < 2 * SIDE", "k++"))
INNER_HEADERS = (("0", "< D"),) * 3 + (("-D", "<= D"), ("0", "< SIDE"), ("0", "< 4"), ("1", "<= D"), ("2", "< D"), ("-2", "<= 2"))
FORMS = ("plain",) * 6 + ("named", "star", "macro", "argument", "arguments", "ldg", "running", "accessor", "reference", "local reference", "field", "fields",
                          "record", "record reference", "class", "lanes", "named lanes", "row", "row pointer", "cursor", "cursor++")
NEVER_PROMOTED = ("break", "return", "volatile", "fence", "own bound", "own start")
NEAR_MISSES = NEVER_PROMOTED + ("conditional", "writes source", "bumps counter", "side effect", "aliased output", "inner break")


def block_of(header, lines):
    return [f"{header} {{".lstrip(), *("    " + line for line in lines), "}"]


class Maker:
    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.name = f"kernel_{seed}"
        self.type = rng.choice(("float", "float", "int", "double", "unsigned", "short"))
        self.layout = rng.choice(("line",) * 5 + ("plane",) * 5 + ("split", "cube"))
        self.is_line = self.layout == "line"
        self.block = rng.choice({"line": ((32, 1, 1), (64, 1, 1), (48, 1, 1), (128, 1, 1)), "cube": ((8, 4, 2), (8, 2, 4))}.get(
            self.layout, ((16, 8, 1), (8, 8, 1), (16, 16, 1), (32, 4, 1))))
        self.guard = rng.choice(LINE_GUARDS if self.is_line else PLANE_GUARDS)
        self.miss = rng.choice(NEAR_MISSES) if rng.random() < 0.25 else ""
        self.inner = [(name, *rng.choice(INNER_HEADERS)) for name in "de"[:rng.choice((0, 0, 0, 0, 0, 1, 1, 1, 2))]]
        self.choose_loop()
        self.choose_reads()

    def choose_loop(self):
        rng = self.random
        self.first, self.test, self.step = rng.choice(HEADERS)
        if self.miss in ("own bound", "own start", "bumps counter"):
            self.first, self.test, self.step = HEADERS[0]
            self.first = "x % 5" if self.miss == "own start" else "0"
            self.test = "k < K - x % 5" if self.miss == "own bound" else "k < K"
        # The counters run over the window itself, as in `for (at = x - R; at <= x + R; at++)`.
        self.slides = not self.miss and rng.random() < 0.08
        if self.slides:
            axis = "x" if self.is_line else "y"
            self.first, self.test, self.step = f"{axis} - R", f"k <= {axis} + R", "k++"
            self.inner = [] if self.is_line else [("d", "x - D", "< x + D + 1")]

    def choose_reads(self):
        rng, depth = self.random, len(self.inner)
        plain = (LINE_READS if self.is_line else PLANE_READS, NEST_READS, DEEP_READS)[depth]
        edges = (LINE_EDGES if self.is_line else PLANE_EDGES, NEST_EDGES, ())[depth]
        self.reads = [Read(array, *rng.choice(plain)) for array in "AB"]
        if edges and rng.random() < 0.35:
            self.reads[1].index, self.reads[1].condition = rng.choice(edges)
            self.reads[0].condition = self.reads[1].condition if rng.random() < 0.7 else ""
        if self.slides:
            self.reads[0] = Read("A", "k - x + R" if self.is_line else "(k - y + R) * (2 * D + 1) + d - x + D")
            self.reads[1] = Read("B", "k", signal("k", "N")) if self.is_line else Read("B", "k * N + d", f"{signal('k', 'M')} && {signal('d', 'N')}")
        if self.miss == "conditional":
            self.reads[0].condition = "k < 40 + x % 7"
        for read in self.reads:
            read.form = rng.choice(FORMS)
            moves_evenly = not depth and not read.condition and not set(read.index) & set("/%m") and self.miss != "bumps counter"
            if read.form.startswith("cursor") and not moves_evenly:
                read.form = "plain"
            if read.form == "cursor++" and self.stride(read) != "1":
                read.form = "cursor"
        if self.miss in ("volatile", "side effect"):
            self.reads[0].form = self.miss
        is_natural = "-" not in "".join(read.index + read.condition for read in self.reads) + self.first + str(self.inner)
        is_natural &= "-" not in self.guard and "m" not in self.reads[0].index + self.reads[1].index and "-" not in self.test + self.step
        self.counter = rng.choice(("int", "int", "int", "unsigned", "long long", "size_t") if is_natural else ("int",))
        self.coordinate = rng.choice(("int", "int", "int", "unsigned") if is_natural else ("int",))
        self.declares = rng.choice(("in the header",) * 4 + ("before", "while", "no init"))
        self.skips_by_continue = self.declares != "while" and rng.random() < 0.5 and not any("cursor" in r.form for r in self.reads)

    def stride(self, read):
        """What an iteration adds to the index."""
        step = {"k += 2": 2, "k += 3": 3, "k -= 2": -2}.get(self.step, -1 if "--" in self.step else 1)
        if step == 1 and read.index in ("k", "x + k", "y * K + k", "x * K + k"):
            return "1"
        return f"int({read.index.replace('k', str(step + 8))}) - int({read.index.replace('k', '8')})"

    def type_of(self, read):
        return "Point" if read.form.startswith(("field", "record")) else "Vector" if read.form == "class" else self.type

    def use(self, read, notes):
        """Statements that add what is read to `sum`, or that note its indices."""
        a, index, form = read.array, read.index, read.form
        if notes and form == "running":
            return [f"{a}.note(running{a}++);"]
        if notes:
            more = [f"3 * ({index})", f"3 * ({index}) + 2"] if form.endswith("lanes") else [index]
            if form.startswith("row"):
                return [f"for (int at = 0; at < D; at++) {a}.note(({index}) * D + at);"]
            return [f"{a}.note({each});" for each in more]
        before, value = {
            "named": ([f"const auto at{a} = {index};"], f"{a}[at{a}]"),
            "star": ([], f"*({a} + ({index}))"),
            "macro": ([], f"AT({a}, {index})"),
            "argument": ([], f"SQUARE({a}[{index}] - 3.0f)"),
            "arguments": ([], f"LARGER(0.5f * {a}[{index}], SQUARE(seeds[i]))"),
            "running": ([], f"{a}[running{a}++]"),
            "ldg": ([], f"__ldg(&{a}[{index}])"),
            "accessor": ([], f"element({a}, {index})"),
            "reference": ([], f"twice({a}[{index}])"),
            "local reference": ([f"const auto &one{a} = {a}[{index}];"], f"one{a}"),
            "field": ([], f"{a}[{index}].rest.first"),
            "fields": ([], f"({a}[{index}].x - {a}[{index}].y + {a}[{index}].rest.second)"),
            "record": ([f"const Point point{a} = {a}[{index}];"], f"point{a}.y"),
            "record reference": ([], f"pull({a}[{index}])"),
            "class": ([], f"{a}[{index}].dot(Vector(0.5f))"),
            "lanes": ([], f"({a}[3 * ({index}) + 1] - 2.0f * {a}[3 * ({index})] + {a}[3 * ({index}) + 2])"),
            "named lanes": ([], f"({a}[({index}) * LANES] + {a}[({index}) * LANES + 1] * 0.5f - {a}[({index}) * LANES + LAST])"),
            "row": ([], f"fold({a} + ({index}) * D, D)"),
            "row pointer": ([f"const auto *row{a} = &{a}[({index}) * D];", f"for (int at = 0; at < D; at++) sum += row{a}[at];"], "1"),
            "cursor": ([], f"*cursor{a}"),
            "cursor++": ([], f"*cursor{a}++"),
            "volatile": ([], f"((const volatile {self.type} *){a})[{index}]"),
            "side effect": ([], f"{a}[(sum += 1, {index})]"),
        }.get(form, ([], f"{a}[{index}]"))
        return [*before, f"sum = sum * 0.75f + own * {value};", *([f"cursor{a} += {self.stride(read)};"] if form == "cursor" else [])]

    def body(self, notes):
        first, second = (self.use(read, notes) for read in self.reads)
        conditions = [read.condition for read in self.reads]
        if conditions[0] and conditions[0] == conditions[1] and self.skips_by_continue:
            lines = [f"if (!({conditions[0]})) continue;", *first, *second]
        else:
            lines = [line for use, test in zip((first, second), conditions) for line in (block_of(f"if ({test})", use) if test else use)]
        if self.miss == "inner break" and self.inner:
            lines.insert(0, "if (d > x % 3) break;")
        for name, start, test in reversed(self.inner):
            lines = block_of(f"for (int {name} = {start}; {name} {test}; {name}++)", lines)
        if self.miss in ("break", "return"):
            lines.insert(0, f"if (k >= 40 + x % 7) {'break' if notes else self.miss};")
        effects = {"writes source": ["out[i] = sum;"], "aliased output": ["out[i] += sum;"], "fence": ["__threadfence();"]}
        lines += [] if notes else effects.get(self.miss, [])
        if not notes and any(read.form.startswith("cursor") for read in self.reads):
            lines.append("sum += shift++;")  # the cursor's first value was made of it
        return lines + (["k++;"] if self.miss == "bumps counter" else [])

    def loop(self, notes):
        return [*(f"int running{read.array} = 2;" for read in self.reads if read.form == "running"), *self.bare_loop(notes)]

    def bare_loop(self, notes):
        declaration, body = f"{self.counter} k = {self.first};", self.body(notes)
        if self.declares == "in the header" or notes:
            return block_of(f"for ({declaration} {self.test}; {self.step})", body)
        if self.declares == "while":
            return [declaration, *block_of(f"while ({self.test})", [*body, f"{self.step};"]), "sum += k;"]
        start = f"k = {self.first}" if self.declares == "before" else ""
        return [declaration, *block_of(f"for ({start}; {self.test}; {self.step})", body), "sum += k;"]

    def work(self):
        rng = self.random
        lines = [*rng.choice((["float own = 1;"], ["const float own = seeds[i];"], ["const float own = seeds[i], more = own + own, none = 0;"],
                              ["Real own = seeds[i];"],
                              ["const Vector mine = *reinterpret_cast<const Vector *>(seeds + i);", "const float own = mine.z;"],
                              ["float own;", "own = seeds[i];"], ["float own = 2;", "if (seeds[i] > 9) own = seeds[i] / (i + 1);"])),
                 "float sum = 0;"]
        if rng.random() < 0.15:
            lines.append("out[i] = 3;")
        self.has_second_loop = rng.random() < 0.15
        if self.has_second_loop:
            lines += ["for (int j = 0; j < K; j++)", "    sum = sum * 0.5f + seeds[j] * seeds[i];"]
        cursors = [f"const {self.type} *cursor{read.array} = {read.array} + shift + ({read.index.replace('k', f'({self.first})')});"
                   for read in self.reads if read.form.startswith("cursor")]
        loop = [*(["int shift = 0;"] if cursors else []), *cursors, *self.loop(False)]
        if rng.random() < 0.12:
            loop = block_of("for (int pass = 0; pass < 2; pass++)", loop)
        return [*lines, *loop, "out[i] += sum;"]

    def guarded(self, lines):
        rng, guard, parts = self.random, self.guard, self.guard.split(" && ")
        if not guard:
            return lines
        head, rest, aside = parts[0], " && ".join(parts[1:]), ["out[i] = -1;"]
        opposite = " || ".join(part.replace(" < ", " >= ") for part in parts) if guard.count(" < ") == len(parts) else f"!({guard})"
        form = rng.choice(("if", "if", "return", "return", "else", "else first", "aside") + (("returns", "nested", "bare", "mixed") if rest else ()))
        inner = [*block_of(f"if ({rest})", lines), "out[i] += 2;"]
        return {
            "if": [*block_of(f"if ({guard})", lines), *(["out[i] += 1;"] if rng.random() < 0.3 else [])],
            "return": [f"if ({opposite}) return;", *lines],
            "returns": [*(f"if (!({part})) {{ return; }}" for part in parts), *lines],
            "else": [*block_of(f"if ({guard})", lines)[:-1], *block_of("} else", aside)],
            "else first": [f"if ({opposite})", f"    {aside[0]}", *block_of("else", lines)],
            "aside": [*block_of(f"if ({opposite})", [*aside, "return;"]), *lines],
            "nested": block_of(f"if ({head})", inner),
            "bare": [f"if ({head})", *block_of(f"if ({rest})", lines)],
            "mixed": [f"if (!({head})) return;", *inner],
        }[form]

    def kernel_body(self):
        rng, (columns, rows, _) = self.random, self.block
        start = {axis: f"blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}" for axis in "xyz"}
        if self.layout == "split":
            start.update(x=f"blockIdx.x * {columns} + threadIdx.x % {columns}", y=f"blockIdx.y * {rows} + threadIdx.x / {columns}")
        start.update({axis: "0" for axis in {"line": "yz", "cube": ""}.get(self.layout, "z")})
        slot = "const int i = (z * 32 + y) * 64 + x;"
        self.strides = self.guard in ("x < N", "y < M && x < N") and self.layout != "split" and rng.random() < 0.3
        if not self.strides:
            return [f"const {self.coordinate} {', '.join(f'{axis} = {start[axis]}' for axis in 'xyz')};", slot, *self.guarded(self.work())]
        lines = [slot, *self.work()]
        for axis, bound in (("x", "N"),) if self.is_line else (("x", "N"), ("y", "M")):
            first, step = f"{self.coordinate} {axis} = {start.pop(axis)};", f"{axis} += blockDim.{axis} * gridDim.{axis}"
            if rng.random() < 0.3:
                lines = [first, *block_of(f"while ({axis} < {bound})", [*lines, f"{step};"])]
            elif lines[0].startswith("for") and rng.random() < 0.5:
                lines = [f"for ({first} {axis} < {bound}; {step})", *("    " + line for line in lines)]
            else:
                lines = block_of(f"for ({first} {axis} < {bound}; {step})", lines)
        return [f"const int {', '.join(f'{axis} = {value}' for axis, value in start.items())};", *lines]

    def launcher(self):
        """A host function that finds the extents, and launches the kernel on inputs of just that size."""
        shape = "block.x * block.y" if self.layout == "split" else "block"
        notes = [f"for ({self.coordinate} {axis} = 0; {axis} < int(threads.{axis}); {axis}++)" for axis in "zyx"]
        inputs = ", ".join(f"{read.array}.input<{self.type_of(read)}, {self.type if self.type_of(read) == self.type else 'float'}>(offset)" for read in self.reads)
        arguments = f"({inputs}, numbers<float>(slots), numbers<float>(slots), M, N, K, D, R);"
        launches = [f"{self.name}<<<grid, {shape}>>>{arguments}"]
        if self.random.random() < 0.85 or self.layout == "split":
            own = (self.block[0] * self.block[1],) if self.layout == "split" else self.block
            other = (24,) if self.is_line else (4, 4)
            launches = [f"if (block.x == {self.block[0]} && block.y == {self.block[1]}) {self.name}<<<grid, dim3({', '.join(map(str, own))})>>>{arguments}"]
            if self.layout != "split":
                launches.append(f"else {self.name}<<<grid, dim3({', '.join(map(str, other))})>>>{arguments}")
        return block_of(f"static void run_{self.name}(dim3 block, int M, int N, int K, int D, int offset)", [
            "dim3 grid((N - 1) / block.x + 1, (M - 1) / block.y + 1);",
            "const dim3 threads(grid.x * block.x, grid.y * block.y, block.z);",
            "const int R = K / 2, slots = ((threads.z - 1) * 32 + threads.y) * 64 + threads.x + K + 2;",
            "Extent A, B;", *notes, *block_of(f"if ({self.guard or 'true'})", self.loop(True)),
            *(["grid = 1;"] if self.strides else []), *launches])

    def launch(self, block):
        rng = self.random
        counts = (0, 3, 9, 17, 35) if self.inner else (0, 7, 64, 65, 100, 131, 140) if self.is_line else (0, 5, 16, 33, 67, 70)
        sizes = (1 if self.is_line else rng.randint(1, 2 * block[1]), rng.randint(1, min(2 * block[0], 200 if self.is_line else 64)),
                 rng.choice(counts[:3] if len(self.inner) > 1 else counts), rng.choice((0, 1, 3, 4, 4) if len(self.inner) > 1 else (0, 1, 3, 4, 4, 17)))
        return f"run_{self.name}(dim3{block}, {', '.join(map(str, sizes))}, {rng.choice((0, 0, 1))});"

    def make(self):
        restrict = "__restrict__ " if self.miss == "writes source" else ""
        a, b = map(self.type_of, self.reads)
        header = (f"__global__ void {self.name}(const {a} *A, const {b} *{restrict}B, const float *seeds, float *out,\n"
                  "    int M, int N, int K, int D, int R)")
        text = "\n".join([*block_of(header, self.kernel_body()), *self.launcher(), ""])
        blocks = [self.block] * 3
        if self.layout != "split":  # a shape that the plan was not made for
            blocks.append((24, 1, 1) if self.is_line else (4, 4, 1))
        is_alone = not self.inner and not self.has_second_loop and not any(read.form.startswith("row") for read in self.reads)
        return NaiveKernel(text, [self.launch(block) for block in blocks], is_alone and "pass" not in text and self.miss in NEVER_PROMOTED)


def naive_kernel(seed):
    return Maker(seed).make()


def naive_program(kernels):
    launches = "".join(f"    {launch}\n" for kernel in kernels for launch in kernel.launches)
    return PRELUDE + "\n" + "\n".join(kernel.text for kernel in kernels) + f"\nint main()\n{{\n{launches}    return finish();\n}}\n"
