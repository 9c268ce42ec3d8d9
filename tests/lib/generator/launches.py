"""A kernel's host code. Every buffer ends where its data ends, and launches differ in trips, raggedness, pitch and
alignment."""
import math

from .choices import indented


class Problem:
    """The numbers of one launch."""

    def __init__(self, kernel, sizes, number):
        dice, loop = kernel.dice, kernel.loop
        self.kernel, self.sizes = kernel, sizes
        self.is_tidy = number == 0 or dice.chance(0.25)  # aligned, so that the widest path runs
        self.trips = (3, 1, 0, 2, 5, 4)[number % 6]
        if loop.form == "constant":
            self.trips = loop.constant_trips
        elif not loop.may_be_empty:
            self.trips = self.trips or 2
        self.blocks = dice.one_of(1, 2, 2, 3) if sizes.threads <= 256 else 1
        self.grid_rows = {"none": self.trips, "grid stride": dice.one_of(1, 2)}.get(loop.form, 1)
        if kernel.has_one_block:
            self.blocks = self.grid_rows = 1
        lanes = math.lcm(*(operand.lanes for operand in kernel.operands if operand.along_columns))
        self.n = self.shortened(self.trips * sizes.step, sizes.step, lanes, kernel.is_ragged and number != 0)
        self.matrices = [self.matrix(operand) for operand in kernel.operands]

    def shortened(self, extent, tile, unit, is_ragged):
        if not is_ragged or extent == 0 or tile <= unit:
            return extent
        return extent - unit * self.kernel.dice.one_of(1, tile // unit - 1, int(self.kernel.dice.random() * (tile // unit)))

    def matrix(self, operand):
        dice, width, lanes = self.kernel.dice, self.sizes.widths[operand.index], operand.lanes
        extent = self.blocks * width if operand.is_per_block else 1
        extent = self.shortened(extent, width, 1 if operand.along_columns else lanes, operand.is_ragged and dice.chance(0.8))
        rows, columns = (extent, self.n) if operand.along_columns else (self.n, extent)
        if operand.addressing == "strided":
            columns = max(0, 2 * columns - 1)
        pitch = columns
        if not operand.pitch_is_extent:
            pitch += -columns % 16 if self.is_tidy else lanes * dice.one_of(0, 0, 1, 2, 3, 4)
        offset = 0 if self.is_tidy else lanes * dice.one_of(0, 0, 1, 2, 3)
        count = (rows - 1) * pitch + columns if rows and columns else 0
        return {"extent": extent, "pitch": pitch, "offset": offset, "count": count, "rows": rows, "columns": columns}


class Launches:
    def __init__(self, kernel):
        self.kernel, dice = kernel, kernel.dice
        self.allocates_in_place = dice.chance(0.4)
        self.shape_style = dice.weighted({"constant": 6, "variable": 2, "run time": 2})
        self.call_style = dice.weighted({"chevrons": 12, "pointer": 1})
        self.state = dice.random()

    def allocate(self, lines, name, element, count, offset=0):
        seed = self.kernel.seed % 100000 * 16 + len(lines)
        if self.allocates_in_place:
            lines += [f"{element} *{name};", f"cudaMalloc(&{name}, {count + offset} * sizeof({element}));",
                      f"randomise({name}, {count + offset} * sizeof({element}), {seed});"]
        else:
            lines.append(f"{element} *{name} = random_buffer<{element}>({count + offset}, {seed});")
        self.buffers.append(name)
        return f"{name} + {offset}" if offset else name

    def integers(self, lines, name, count, formula):
        lines.append(f"int *{name} = integer_buffer({count}, [](int i) {{ return {formula}; }});")
        self.buffers.append(name)
        return name

    def operand_argument(self, lines, problem, role, operand):
        matrix = problem.matrices[operand.index]
        if role == "data":
            return self.allocate(lines, operand.name, operand.element_in(problem.sizes).name, matrix["count"], matrix["offset"])
        if role == "map":
            count = matrix["rows" if operand.addressing == "gather" else "columns"]
            return self.integers(lines, f"{operand.name}_map", count, f"(i * 7 + 3) % {max(count, 1)}")
        return str(matrix[role])

    def alias_of_first(self, lines, problem, arguments, may_alias):
        if may_alias and self.kernel.dice.chance(0.7):
            return arguments["data 0"]
        return self.allocate(lines, "other", problem.sizes.element.name, problem.matrices[0]["count"])

    def argument(self, lines, problem, role, arguments, may_alias):
        sizes, threads = problem.sizes, problem.blocks * problem.grid_rows * problem.sizes.threads
        if role[-1].isdigit():
            return self.operand_argument(lines, problem, role.split()[0], self.kernel.operands[int(role[-1])])
        if role in ("out", "mail"):
            return self.allocate(lines, role, "unsigned", threads)
        if role == "alias":
            return self.alias_of_first(lines, problem, arguments, may_alias)
        if role == "alias table":
            lines.append(f"auto table = pointer_table({self.alias_of_first(lines, problem, arguments, may_alias)});")
            self.buffers.append("table")
            return "table"
        if role == "length":
            return self.integers(lines, role, problem.blocks, f"{problem.n} - i * {sizes.step}")
        if role == "mask":
            return self.integers(lines, role, 64, "int(i * i % 5 < 3)")
        if role == "knob":
            return str(self.kernel.dice.one_of(0, 1, 2, 3, 5))
        if role == "stops":
            return self.integers(lines, role, problem.trips, f"int(i == {problem.trips - 1})")
        return {"n": str(problem.n), "first": str(sizes.step * (problem.trips % 2)), "map alias": "a_map",
                "cap": str((problem.trips + 3) * sizes.step)}[role]

    def dynamic_bytes(self, sizes):
        """As an expression, so that the size is exact; the template's parameters are given their values around it."""
        kernel, end = self.kernel, self.kernel.pool_offsets()[1]
        if end == "0" or kernel.size_style != "template":
            return [], end
        constants = ", ".join(f"{name} = {value}" for name, value in kernel.constants(sizes).items())
        return [f"typedef {sizes.element.name} T;", f"const int {constants};"], end

    def launch(self, sizes, number, may_alias=True):
        kernel, problem = self.kernel, Problem(self.kernel, sizes, number)
        self.buffers, arguments = [], {}
        lines, dynamic_bytes = self.dynamic_bytes(sizes)
        for role, _ in kernel.parameters():
            arguments[role] = self.argument(lines, problem, role, arguments, may_alias)
        rows = f"{sizes.by // kernel.depth}, {kernel.depth}" if kernel.depth > 1 else sizes.by
        block = str(sizes.bx) if kernel.is_1d else f"dim3({sizes.bx}, {rows})"
        if self.shape_style != "constant":
            bx = sizes.bx if self.shape_style == "variable" else f"at_run_time({sizes.bx})"
            lines.append(f"dim3 block({bx}, {rows});")
            block = "block"
        callee = kernel.instance(sizes)
        if self.call_style == "pointer":
            lines.append(f"auto *entry = {callee};")
            callee = "entry"
        shared = f", {dynamic_bytes}" if dynamic_bytes != "0" else ""
        lines.append(f"{callee}<<<dim3({problem.blocks}, {problem.grid_rows}), {block}{shared}>>>({', '.join(arguments.values())});")
        return ["{"] + indented(lines + [f"cudaFree({name});" for name in self.buffers]) + ["}"]

    def function(self, name, launches):
        return "\n".join([f"void {name}()", "{"] + indented([line for launch in launches for line in launch]) + ["}"]) + "\n"

    def run_function(self, compiled_as=None):
        """`compiled_as` is the variant whose values a kernel's macros have, if not the first."""
        kernel = self.kernel
        kernel.dice.seed(self.state)
        variants = kernel.variants
        if kernel.size_style != "template":
            constants = kernel.constants(compiled_as or kernel.sizes)
            variants = [sizes for sizes in variants if kernel.constants(sizes) == constants]
        plan = [(variants[0], number) for number in range(5)] + [(sizes, number) for sizes in variants[1:] for number in (0, 3)]
        return self.function(f"run_{kernel.seed}", [self.launch(sizes, number) for sizes, number in plan])

    def misleading_function(self):
        """One tidy launch, never run, from which a rewriter might wrongly generalise."""
        self.kernel.dice.seed(self.state)
        return self.function(f"sample_{self.kernel.seed}", [self.launch(self.kernel.sizes, 0, may_alias=False)])
