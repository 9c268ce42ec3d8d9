"""Kernels that are hard on waves and descriptors: blocks that end in a partial wave, masked lanes, and tiles of rank 1
to 5 that are padded, swizzled or have halos. Axis 0 is the innermost. Each block has tensors of its own."""
import math

from .boxes import under
from .choices import BYTE, DOUBLE, FLOAT, FLOAT2, FLOAT4, HALF, INT, PAIR, POINT, SHORT, SHORTS, UCHAR4, Dice, atom, indented, product, total

MAX_TILE_BYTES = 4 * 1024
BLOCKS = {(64, 1, 1): 3, (128, 1, 1): 3, (96, 1, 1): 2, (100, 1, 1): 1, (65, 1, 1): 1, (33, 1, 1): 1, (20, 1, 1): 1, (32, 1, 1): 1,
          (16, 8, 1): 2, (10, 10, 1): 1, (48, 3, 1): 1, (32, 5, 1): 1, (8, 4, 4): 1, (5, 3, 7): 1}
ELEMENTS = {FLOAT: 10, INT: 2, DOUBLE: 2, SHORT: 2, BYTE: 2, HALF: 2, FLOAT2: 1, FLOAT4: 3, UCHAR4: 0.5, POINT: 0.7, PAIR: 0.7, SHORTS: 0.7}
# The trips, whether edges cut the tiles, and whether pointers and strides are off 16 bytes.
PROBLEMS = ((5, False, False), (4, True, False), (1, True, False), (3, True, True), (2, False, True), (0, False, False))
BLOCK_COUNT = 2


class Tile:
    def __init__(self, kernel, name, is_store):
        dice = kernel.dice
        self.kernel, self.name, self.is_store = kernel, name, is_store
        self.element = dice.weighted({FLOAT: 6, INT: 1, DOUBLE: 1, SHORT: 1, BYTE: 1} if is_store else ELEMENTS)
        self.choose_shape(dice.weighted({1: 3, 2: 7, 3: 2, 4: 1.5, 5: 1.5}))
        axes, unit = range(len(self.shape)), max(1, 16 // self.element.size)
        self.pad = dice.weighted({0: 8, 1: 2, 2: 1, unit: 3, 2 * unit: 1}) if len(self.shape) > 1 else 0
        self.swizzle = dice.one_of(1, 2, unit, unit) if len(self.shape) == 2 and dice.chance(0.3) else 0
        self.phases = math.gcd(8, self.shape[0] // self.swizzle) if self.swizzle and self.shape[0] % self.swizzle == 0 else 1
        self.loop_axis = int(dice.random() * len(self.shape))
        has_halo, is_ragged = not is_store and dice.chance(0.2), dice.chance(0.6)
        self.halo = [dice.one_of(0, 1, unit) % self.shape[axis] * has_halo for axis in axes]
        self.is_guarded = [is_ragged and dice.chance(0.8) for _ in axes]
        self.fill = dice.weighted({"zero": 5, "branch": 2, "nonzero": len(self.element.nonzero) and 2, "none": 1})
        self.mask = dice.weighted({None: 14, "i % 3 != 0": 1, "i >= 5": 1, "i % 64 >= 32": 0.5, "i != knob": 0.5, "i >= knob": 0.5})
        self.mapping = dice.weighted({"strided": 5, "counted": 5, "reversed": 1, "chunked": 1, "last threads": 1})
        kernel.features.update(f"wave-{key}:{value}" for key, value in (
            ("rank", len(self.shape)), ("element", self.element.name), ("padded", bool(self.pad)), ("swizzled", self.phases > 1),
            ("halo", any(self.halo)), ("fill", self.fill), ("mask", self.mask), ("mapping", self.mapping), ("store", is_store)))

    def choose_shape(self, rank):
        dice, threads = self.kernel.dice, self.kernel.threads
        while True:
            width = dice.one_of(threads, threads, 2 * threads, 64, 256, 100, 36) if rank == 1 else dice.one_of(4, 8, 16, 16, 32, 32, 64, 12, 18)
            self.shape = [width] + [dice.one_of(2, 3, 4, 8, 16) if rank == 2 else dice.one_of(2, 2, 3, 4) for _ in range(rank - 1)]
            self.count = math.prod(self.shape)
            if self.count * self.element.size <= MAX_TILE_BYTES:
                return

    # ---- Device ----

    def axes(self):
        return range(len(self.shape))

    def parameters(self):
        pointer = f"{'const ' * (not self.is_store)}{self.element.name} *{'__restrict__ ' * self.kernel.is_restricted}{self.name}"
        return [pointer] + [f"int {self.name}_{what}{axis}" for axis in self.axes() for what in ("n", "step")]

    def declarations(self):
        extents = "".join(f"[{size + self.pad * (axis == 0)}]" for axis, size in reversed(list(enumerate(self.shape))))
        return [f"__shared__ {self.element.name} {self.name}s{extents};", f"{self.name} += blockIdx.x * {self.name}_step0;"]

    def cell(self):
        column = f"x0 ^ (x1 % {self.phases} * {self.swizzle})" if self.phases > 1 else "x0"
        return f"{self.name}s" + "".join(f"[x{axis}]" for axis in reversed(self.axes()[1:])) + f"[{column}]"

    def coordinate(self, axis):
        return total(f"t * {self.shape[axis]}" if axis == self.loop_axis else "0", f"x{axis}", str(-self.halo[axis]))

    def in_global(self):
        terms = (product(self.coordinate(axis), f"{self.name}_step{axis}" if axis else "1") for axis in reversed(self.axes()))
        return f"{self.name}[{total(*terms)}]"

    def guard(self):
        tests = [f"{self.coordinate(axis)} >= 0" for axis in self.axes() if self.halo[axis]]
        return " && ".join(tests + [f"{self.coordinate(axis)} < {self.name}_n{axis}" for axis in self.axes() if self.is_guarded[axis]])

    def spread(self, mapping, lines):
        count, threads = self.count, self.kernel.threads
        rounds = -(-count // threads)
        places = ", ".join(f"x{axis} = i" + f" / {math.prod(self.shape[:axis])}" * (axis > 0) + f" % {size}" * (axis + 1 < len(self.shape))
                           for axis, size in enumerate(self.shape))
        lines = [f"const int {places};"] + (under(f"if ({self.mask})", lines) if self.mask else lines)
        if mapping == "strided":
            return under(f"for (int i = tid; i < {count}; i += {threads})", lines)
        if mapping == "last threads":
            return under(f"if (tid >= {threads // 3})", under(f"for (int i = tid - {threads // 3}; i < {count}; i += {threads - threads // 3})", lines))
        index = {"counted": f"j * {threads} + tid", "reversed": f"j * {threads} + {threads - 1} - tid", "chunked": f"tid * {rounds} + j"}[mapping]
        return under(f"for (int j = 0; j < {rounds}; j++)", [f"const int i = {index};"] + (under(f"if (i < {count})", lines) if count % threads else lines))

    def copy(self):
        cell, element, guard = self.cell(), self.in_global(), self.guard()
        fill = self.element.nonzero[0] if self.fill == "nonzero" else self.element.zero
        lines = [f"{element} = {cell};" if self.is_store else f"{cell} = {element};"]
        if guard and (self.is_store or self.fill in ("branch", "none")):
            lines = under(f"if ({guard})", lines) + under("else", [f"{cell} = {fill};"]) * (self.fill == "branch" and not self.is_store)
        elif guard:
            lines = [f"{cell} = {guard} ? {element} : {fill};"]
        return self.spread(self.mapping, lines)

    def use(self):
        """Other threads than those that copy make or read each cell."""
        lines = [f"acc = acc * 31 + bits({self.cell()});"]
        if self.is_store:
            lines = ["acc = acc * 1664525 + i;", f"{self.cell()} = ({self.element.name})(acc >> 7 & 127);"]
        elif self.fill == "none" and self.guard():
            lines = under(f"if ({self.guard()})", lines)
        return self.spread("strided" if self.mapping == "reversed" else "reversed", lines)

    # ---- Host ----

    def buffer(self, trips, is_ragged, is_misaligned):
        """Its declaration and its arguments."""
        dice, unit, arguments, spanned = self.kernel.dice, max(1, 16 // self.element.size), [], 1
        for axis, size in enumerate(self.shape):
            extent = size * (max(trips, 1) if axis == self.loop_axis else 1)
            extent -= int(dice.random() * min(extent + 1, 1.3 * size)) * (is_ragged and self.is_guarded[axis])
            step = spanned + (dice.one_of(0, 1, 2) if is_misaligned else -spanned % unit) * (axis > 0)
            arguments += [extent, step]
            spanned = step * max(extent, 1)
        arguments[1] = spanned + (not is_misaligned) * (-spanned % unit)  # from block to block
        count = (BLOCK_COUNT - 1) * arguments[1] + spanned + is_misaligned
        return (f"auto *{self.name} = random_buffer<{self.element.name}>({count}, {ord(self.name) + trips});",
                [f"{self.name} + {int(is_misaligned)}"] + [str(number) for number in arguments])


class WaveKernel:
    """It has the attributes of Kernel that programs are made from, and is its own `launches`."""
    size_style, edited_sizes = "literal", None

    def __init__(self, seed):
        self.seed, self.name, self.dice, self.launches = seed, f"kernel_{seed}", Dice(seed), self
        dice = self.dice
        self.block, self.is_restricted = dice.weighted(BLOCKS), dice.chance(0.85)
        self.threads = math.prod(self.block)
        self.twist = dice.weighted({None: 12, "break": 1, "return": 1, "continue": 1, "twice": 1.5, "some trips": 1, "shuffle": 1})
        self.features = {f"wave-block:{self.block}", f"wave-twist:{self.twist}"}
        self.loads = [Tile(self, name, False) for name in "abc"[:dice.weighted({1: 4, 2: 4, 3: 1})]]
        self.stores = [Tile(self, name, True) for name in "de"[:dice.weighted({0: 6, 1: 3, 2: 0.5})]]
        self.device, self.state = "\n".join(self.write()) + "\n", dice.random()
        self.host = self.run_function()

    def trip(self):
        barrier = ["__syncthreads();"]
        copies, uses = [tile.copy() for tile in self.loads], [tile.use() for tile in self.loads + self.stores]
        if self.twist == "some trips":
            last = len(self.loads) - 1
            copies[last], uses[last] = (under("if ((t + knob) % 3)", lines) for lines in (copies[last], uses[last]))
        lines = sum(copies, []) + barrier + sum(uses, []) + ["acc += __shfl_xor_sync(0xffffffffu, acc, 0);"] * (self.twist == "shuffle") + barrier
        lines += [line for tile in self.stores for line in tile.copy()]
        leave = {"break": "break;", "return": "{ out[id] = acc; return; }"}.get(self.twist)
        return ["if (t == knob) continue;"] * (self.twist == "continue") + lines + [f"if (t == knob) {leave}"] * bool(leave)

    def write(self):
        tiles, (width, height, depth) = self.loads + self.stores, self.block
        rows = total("threadIdx.y" if height > 1 else "0", product(str(height), "threadIdx.z" if depth > 1 else "0"))
        loop = under("for (int t = 0; t < trips; t++)", self.trip())
        body = [line for tile in tiles for line in tile.declarations()]
        body += [f"const int tid = {total('threadIdx.x', product(str(width), atom(rows)))}, id = blockIdx.x * {self.threads} + tid;", "unsigned acc = id;"]
        body += (under("for (int pass = 0; pass < 2; pass++)", loop) if self.twist == "twice" else loop) + ["out[id] = acc;"]
        parameters = [name for tile in tiles for name in tile.parameters()] + ["int trips", "int knob", f"unsigned *{'__restrict__ ' * self.is_restricted}out"]
        return [f"__global__ void {self.name}({', '.join(parameters)})", "{"] + indented(body) + ["}"]

    def launch(self, trips, is_ragged, is_misaligned):
        tiles = self.loads + self.stores
        buffers = [tile.buffer(trips, is_ragged, is_misaligned) for tile in tiles]
        arguments = ", ".join([argument for _, arguments in buffers for argument in arguments] + [str(trips), str(self.dice.one_of(0, 1, 2, 70)), "out"])
        return under("", [line for line, _ in buffers] + [
            f"unsigned *out = random_buffer<unsigned>({BLOCK_COUNT * self.threads}, 1);",
            f"{self.name}<<<{BLOCK_COUNT}, dim3{self.block}>>>({arguments});", "free_buffers();"])

    def function(self, name, problems):
        self.dice.seed(self.state)
        return "\n".join([f"void {name}_{self.seed}()"] + under("", [line for problem in problems for line in self.launch(*problem)])) + "\n"

    def run_function(self, _compiled_as=None):
        return self.function("run", PROBLEMS)

    def misleading_function(self):
        return self.function("sample", PROBLEMS[:1])
