"""Kernels that move boxes of a tensor of rank 1 to 5 into shared memory, out of it, or both: what TMA can do, and near
misses. Axis 0 is the innermost. Blocks write disjoint boxes, so no kernel has a race."""
import math
from dataclasses import dataclass

from .box_launches import BoxLaunches
from .choices import BYTE, DOUBLE, FLOAT, FLOAT2, FLOAT4, INT, SHORT, Dice, atom, indented, product, total

MAX_TILE_BYTES = 6 * 1024
ELEMENTS = {FLOAT: 12, INT: 3, DOUBLE: 3, SHORT: 1, BYTE: 1, FLOAT2: 1, FLOAT4: 1}


def under(header, lines):
    return [f"{header} {{".lstrip()] + indented(lines) + ["}"]


@dataclass
class Axis:
    box: int
    walker: str  # what moves the box along it: "loop", "grid" or "argument"
    is_guarded: bool
    grid_axis: int = 0


@dataclass
class Operand:
    name: str
    axes: list  # the numbers of those that it has
    is_pitched: bool
    is_rebased: bool  # the outer axes are added to the pointer first
    is_flat: bool  # its tile has one subscript
    pad: int = 0
    halo: tuple = (0, 0)  # on each side of axes 0 and 1


class BoxKernel:
    """It has the attributes of Kernel that programs are made from."""
    size_style, edited_sizes = "literal", None

    def __init__(self, seed):
        self.seed, self.name, self.dice = seed, f"kernel_{seed}", Dice(seed)
        self.choose_geometry()
        self.choose_operands()
        self.choose_trap()
        self.features = {f"box-{key}:{value}" for key, value in (
            ("rank", len(self.axes)), ("mapping", self.mapping), ("loop", self.loop_axis), ("loads", len(self.loads)),
            ("store", self.store_place), ("trap", self.trap), ("element", self.element.name), ("repeats", self.repeats),
            ("reads-start", self.reads_start))}
        self.device = "\n".join(self.write()) + "\n"
        self.launches = BoxLaunches(self)
        self.host = self.launches.run_function()

    # ---- Choices ----

    def choose_box(self, rank):
        dice = self.dice
        while True:
            width = dice.weighted({64: 3, 128: 3, 256: 2, 512: 2, 96: 1, 100: 0.4, 30: 0.2} if rank == 1 else
                                  {8: 2, 16: 5, 32: 6, 64: 2, 512: 0.7, 24: 0.7, 6: 0.2})
            height = dice.weighted({1: 1.5, 2: 1, 4: 4, 8: 5, 16: 2, 3: 0.5})
            box = [width, height, dice.weighted({1: 6, 2: 1}), 1, 1][:rank]
            if 32 <= math.prod(box) <= MAX_TILE_BYTES // self.element.size:
                return box

    def choose_geometry(self):
        dice, self.element = self.dice, self.dice.weighted(ELEMENTS)
        rank = dice.weighted({1: 3, 2: 6, 3: 3, 4: 2, 5: 2})
        box, is_ragged = self.choose_box(rank), dice.chance(0.65)
        self.loop_axis = int(dice.random() * rank) if dice.chance(0.8) else None
        self.axes, on_grid = [], 0
        for number, size in enumerate(box):
            walker = "loop" if number == self.loop_axis else "argument" if size == 1 and dice.chance(0.15) else "grid"
            self.axes.append(Axis(size, walker, is_ragged and size > 1 and dice.chance(0.85), min(on_grid, 2)))
            on_grid += walker == "grid"
        self.mapping = dice.weighted({"direct": math.prod(box) <= 256 and 5, "strided": 2, "linear": 3})
        self.block = {"direct": (box + [1, 1])[:3],
                      "strided": [dice.one_of(8, 16, 32), dice.one_of(2, 4), 1] if rank > 1 else [dice.one_of(32, 64), 1, 1],
                      "linear": [dice.weighted({32: 3, 64: 4, 128: 1, 48: 0.5}), 1, 1]}[self.mapping]
        self.threads = math.prod(self.block)
        self.repeats = self.loop_axis is not None and dice.chance(0.2)
        # A start that is read from memory rules out a descriptor, and leaves bulk copies.
        self.reads_start = math.prod(box) == box[0] and dice.chance(0.4)
        self.counts_tiles, self.is_restricted = dice.chance(0.4), dice.chance(0.6)

    def choose_operand(self, name, may_drop_axes):
        dice = self.dice
        axes = [number for number, axis in enumerate(self.axes)
                if axis.box > 1 or axis.walker == "loop" or not (may_drop_axes and dice.chance(0.3))]
        pad = dice.weighted({0: 20, 1: 0.6, 4: 1}) if len(self.axes) > 1 else 0
        return Operand(name, axes, dice.chance(0.5), dice.chance(0.3), dice.chance(0.25), pad)

    def choose_operands(self):
        dice = self.dice
        self.loads = [self.choose_operand(name, name == "b") for name in "ab"[:dice.weighted({0: 2, 1: 5, 2: 3})]]
        self.store_place = dice.weighted({None: len(self.loads) and 4, "each trip": 5, "at the end": 2})
        self.store = self.store_place and self.choose_operand("c", False)
        for load in self.loads:
            if self.mapping != "direct" and dice.chance(0.2):
                load.halo = (dice.one_of(0, 1, 4, 4), dice.one_of(0, 1, 2) * (len(self.axes) > 1 and self.axes[1].box > 1))

    def choose_trap(self):
        stores, loads, loops = bool(self.store), bool(self.loads), self.loop_axis is not None
        each_trip = self.store_place == "each trip"
        may_alias = stores and loads and self.loads[0].halo == (0, 0)
        self.trap = self.dice.weighted({
            None: 14, "nonzero fill": loads * 0.7, "no fill": loads * 0.7, "tile modified": loads, "break": loops, "return": loops,
            "guard short by one": 1, "reread": stores, "reread own": stores, "written before": stores, "written after": stores,
            "read before": stores, "interior": stores * 0.7, "some trips": stores, "tile reused": stores, "tile reread": stores,
            "in place": may_alias, "feeds next trip": may_alias and each_trip and loops and 2,
            "stores loaded tile": may_alias and each_trip and 2})
        if self.trap in ("in place", "feeds next trip"):
            self.is_restricted, self.store.is_pitched = False, self.loads[0].is_pitched

    # ---- Spelling ----

    def operands(self):
        return self.loads + [self.store] * bool(self.store)

    def halo(self, operand, number):
        return operand.halo[number] if number < 2 else 0

    def shape(self, operand):
        """The tile's extents, for the axes that have a subscript."""
        return [axis.box + 2 * self.halo(operand, number) for number, axis in enumerate(self.axes[:3]) if number < 2 or axis.box > 1]

    def padded_shape(self, operand):
        return [size + operand.pad * (number == 0) for number, size in enumerate(self.shape(operand))]

    def cell(self, operand, local):
        if not operand.is_flat:
            return f"{operand.name}s" + "".join(f"[{index}]" for index in reversed(local))
        shape = self.padded_shape(operand)
        return f"{operand.name}s[{total(*reversed([product(index, str(math.prod(shape[:i]))) for i, index in enumerate(local)]))}]"

    def coordinate(self, operand, number, local):
        return total(f"o{number}", local[number] if number < len(local) else "0", str(-self.halo(operand, number)))

    def offset(self, operand, coordinates):
        if operand.is_pitched:
            return total(*(product(coordinates[number], f"{operand.name}_stride{number}" if number else "1") for number in reversed(operand.axes)))
        offset = "0"
        for number in reversed(operand.axes):
            offset = total(product(offset, f"n{number}"), coordinates[number])
        return offset

    def is_in_base(self, operand, number):
        return operand.is_rebased and number > 0 and self.axes[number].walker != "loop"

    def base(self, operand):
        return self.offset(operand, {number: f"o{number}" if self.is_in_base(operand, number) else "0" for number in operand.axes})

    def element_at(self, operand, local):
        coordinates = {number: self.coordinate(operand, number, local) for number in operand.axes}
        for number in operand.axes:
            if self.is_in_base(operand, number):
                coordinates[number] = total(local[number] if number < len(local) else "0", str(-self.halo(operand, number)))
        return f"{operand.name}[{self.offset(operand, coordinates)}]"

    def guard(self, operand, local):
        tests = []
        for number in operand.axes:
            coordinate, halo = self.coordinate(operand, number, local), self.halo(operand, number)
            is_short = self.trap == "guard short by one" and number == 0
            tests += [f"{coordinate} >= 0"] * bool(halo)
            tests += [f"{coordinate} < n{number}{' - 1' * is_short}"] * bool(halo or is_short or self.axes[number].is_guarded)
        return " && ".join(tests)

    def for_each_cell(self, operand, statement):
        """Spreads a statement over the tile's cells. A cell always falls to the same thread."""
        shape = self.shape(operand)
        if self.mapping == "direct":
            return statement([index if size > 1 else "0" for index, size in zip(("tx", "ty", "tz"), shape)])
        if self.mapping == "linear":
            return self.linear_loop(shape, "i", statement)
        lines = statement(["x", "y", "z"][:len(shape)])
        for name, start, step, size in zip("xyz", ("tx", "ty", "0"), self.block, shape):
            lines = under(f"for (int {name} = {start}; {name} < {size}; {name} += {step})", lines)
        return lines

    def linear_loop(self, shape, position, statement):
        """Visits the cell at `position`, which is a permutation of the counter i."""
        parts = [f"{atom(position)} / {math.prod(shape[:i])}" if i else atom(position) for i in range(len(shape))]
        named = ", ".join(f"{name} = {part}" + f" % {size}" * (name != "xyz"[len(shape) - 1]) for name, part, size in zip("xyz", parts, shape))
        return under(f"for (int i = tid; i < {math.prod(shape)}; i += {self.threads})", [f"const int {named};"] + statement(list("xyz"[:len(shape)])))

    def for_others_cells(self, operand, statement):
        shape = self.shape(operand)
        return self.linear_loop(shape, f"{math.prod(shape) - 1} - i", statement)

    def fresh_value(self):
        parts = {FLOAT2: 2, FLOAT4: 4}.get(self.element)
        if parts:
            return f"make_{self.element.name}({', '.join(f'acc >> {8 * part} & 255' for part in range(parts))})"
        return f"({self.element.name})(acc >> 7 & 127)"

    # ---- Text ----

    def guarded(self, operand, local, statement, extra=""):
        guard = " && ".join(filter(None, (self.guard(operand, local), extra)))
        return [f"if ({guard})", f"    {statement}"] if guard else [statement]

    def load(self, operand):
        fill = self.element.nonzero[0] if self.trap == "nonzero fill" else self.element.zero
        uses_branches = self.dice.chance(0.3)

        def statement(local):
            cell, source, guard = self.cell(operand, local), self.element_at(operand, local), self.guard(operand, local)
            if guard and self.trap != "no fill" and not uses_branches:
                return [f"{cell} = {guard} ? {source} : {fill};"]
            return self.guarded(operand, local, f"{cell} = {source};") + ["else", f"    {cell} = {fill};"] * bool(guard and self.trap != "no fill")
        return self.for_each_cell(operand, statement)

    def hash_tile(self, operand):
        return self.for_others_cells(operand, lambda local: [f"acc = acc * 31 + bits({self.cell(operand, local)});"])

    def fill_tile(self, operand, spread):
        return spread(operand, lambda local: [f"acc = acc * 1664525 + {local[0]};", f"{self.cell(operand, local)} = {self.fresh_value()};"])

    def at_destination(self, spread, template):
        return spread(self.store, lambda local: self.guarded(self.store, local, template.format(self.element_at(self.store, local))))

    def write_back(self):
        store, trap, barrier = self.store, self.trap, ["__syncthreads();"]
        tile = self.loads[0] if trap == "stores loaded tile" else store
        read, overwrite = "acc = acc * 31 + bits({});", f"if (acc & 64) {{}} = {self.fresh_value()};"
        copy = self.for_each_cell(store, lambda local: self.guarded(
            store, local, f"{self.element_at(store, local)} = {self.cell(tile, local)};", f"{local[0]} > 0" * (trap == "interior")))
        before = {"written before": lambda: self.at_destination(self.for_others_cells, overwrite),
                  "read before": lambda: self.at_destination(self.for_others_cells, read)}
        after = {"reread": lambda: barrier + self.at_destination(self.for_others_cells, read),
                 "reread own": lambda: self.at_destination(self.for_each_cell, read),
                 "written after": lambda: self.at_destination(self.for_each_cell, overwrite),
                 "tile reused": lambda: self.fill_tile(store, self.for_each_cell) + barrier + self.hash_tile(store),
                 "tile reread": lambda: self.hash_tile(store)}
        if trap == "some trips":
            copy = under(f"if ((o{len(self.axes) - 1} / {self.axes[-1].box} + knob) % 2)", copy)
        produce = self.fill_tile(store, self.for_others_cells) + barrier if tile is store else []
        return before.get(trap, list)() + produce + copy + after.get(trap, list)()

    def trip(self):
        barrier, stores = ["__syncthreads();"], self.store_place == "each trip"
        lines = [line for load in self.loads for line in self.load(load)] + barrier * bool(self.loads)
        if self.trap == "tile modified":
            lines += self.for_others_cells(self.loads[0], lambda local: [f"if (i % 3 == 0) {self.cell(self.loads[0], local)} = {self.fresh_value()};"]) + barrier
        lines += [line for load in self.loads for line in self.hash_tile(load)] + (self.write_back() if stores else ["acc += 3;"])
        # The barriers after the loads and before the write-back can stand in for one at the end.
        may_stay_open = stores and self.loads and self.trap not in ("stores loaded tile", "feeds next trip", "in place")
        lines += barrier * (not may_stay_open or self.dice.chance(0.5))
        leave = {"break": "break;", "return": "{ out[id] = acc; return; }"}.get(self.trap)
        return lines + ([f"if (o{self.loop_axis} == knob * {self.axes[self.loop_axis].box}) {leave}"] if leave else [])

    def loop(self):
        if self.loop_axis is None:
            return self.trip()
        origin, extent, step = f"o{self.loop_axis}", f"n{self.loop_axis}", self.axes[self.loop_axis].box
        if self.counts_tiles and step > 1:
            lines = under(f"for (int t = 0; t < ({extent} + {step - 1}) / {step}; t++)", [f"const int {origin} = t * {step};"] + self.trip())
        else:
            lines = under(f"for (int {origin} = 0; {origin} < {extent}; {origin} += {step})", self.trip())
        return under("for (int pass = 0; pass < 2 + (knob & 1); pass++)", lines + ["acc += pass;"]) if self.repeats else lines

    def tiles_along(self, number):
        box = self.axes[number].box
        return f"n{number}" if box == 1 else f"((n{number} + {box - 1}) / {box})"

    def origins(self):
        """Axes beyond the grid's three share blockIdx.z."""
        lines, sharing = [], [number for number, axis in enumerate(self.axes) if axis.walker == "grid" and axis.grid_axis == 2]
        for number, axis in enumerate(self.axes):
            index = f"n{number} - 1" if axis.walker == "argument" else f"blockIdx.{'xyz'[axis.grid_axis]}"
            if number in sharing:
                index += "".join(f" / {self.tiles_along(inner)}" for inner in sharing if inner < number)
                index += f" % {self.tiles_along(number)}" * (number != sharing[-1])
            lines += [f"const int o{number} = {product(index, str(axis.box))};"] * (axis.walker != "loop")
        return lines

    def body(self):
        lines = []
        for operand in self.operands():
            shape = self.padded_shape(operand)
            extents = f"[{math.prod(shape)}]" if operand.is_flat else "".join(f"[{size}]" for size in reversed(shape))
            lines.append(f"__shared__ {self.element.name} {operand.name}s{extents};")
        lines += ["const int tx = threadIdx.x, ty = threadIdx.y, tz = threadIdx.z;",
                  f"const int tid = (tz * {self.block[1]} + ty) * {self.block[0]} + tx;" if self.threads > self.block[0] else "const int tid = tx;",
                  f"const int id = ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * {self.threads} + tid;", "unsigned acc = id;"]
        lines += self.origins() + [f"{operand.name} += {self.base(operand)};" for operand in self.operands() if self.base(operand) != "0"]
        if self.reads_start:
            lines += ["const int start = starts[0];"] + [f"{operand.name} += start;" for operand in self.operands()]
        if self.trap == "no fill":
            lines += [line for load in self.loads for line in self.fill_tile(load, self.for_each_cell)]
        lines += self.loop()
        if self.store_place == "at the end":
            lines += self.write_back() if self.loop_axis is None else under(
                f"if (n{self.loop_axis} > 0)", [f"const int o{self.loop_axis} = 0;"] + self.write_back())
        return lines + ["out[id] = acc;"]

    def strided_axes(self, operand):
        return operand.axes[1:] if operand.is_pitched else []

    def write(self):
        restrict = "__restrict__ " * self.is_restricted
        parameters = []
        for operand in self.operands():
            parameters += [f"{'const ' * (operand is not self.store)}{self.element.name} *{restrict}{operand.name}"]
            parameters += [f"int {operand.name}_stride{number}" for number in self.strided_axes(operand)]
        parameters += [f"int n{number}" for number in range(len(self.axes))] + ["int knob", f"unsigned *{restrict}out"]
        parameters += [f"const int *{restrict}starts"] * self.reads_start
        comment = " ".join(sorted(feature for feature in self.features if not feature.endswith((":None", ":False"))))
        return [f"// {comment}", f"__global__ void {self.name}({', '.join(parameters)})", "{"] + indented(self.body()) + ["}"]
