"""A kernel's host code. Every buffer ends where its data ends, and launches differ in trips, raggedness, pitch,
alignment, block shape, dynamic shared bytes and the overlap of their arguments.

A kernel's `host_style` says how much of that the rewriter can see:

    plain          all of it
    disguised      the launches seem to agree on the block and to pass separate buffers, and disguises.py changes that
    edited launch  they do agree, until an edit after the rewrite
    edited tile    the same, and the edit also changes the constants that size the tile
"""
import math

from .choices import Dice, indented
from .disguises import DISGUISES, disguised
from .edits import with_edits

DEFAULT_SHARED_BYTES = 48 * 1024
TRIPS = (3, 1, 0, 4, 2, 5)  # by the launch's number


class Problem:
    """The numbers of one launch. `overlap` says where a pointer that the kernel writes through lies against its source."""

    def __init__(self, kernel, dice, sizes, number, overlap):
        loop = kernel.loop
        self.kernel, self.dice, self.sizes, self.overlap = kernel, dice, sizes, overlap
        self.is_tidy = number == 0 or dice.chance(0.25)  # aligned, so that the widest path runs
        self.trips = TRIPS[number]
        if loop.form == "constant":
            self.trips = loop.constant_trips
        elif not loop.may_be_empty:
            self.trips = self.trips or 2
        self.blocks = dice.weighted({1: 5, 2: sizes.threads <= 128 and 4, 3: sizes.threads <= 32 and 1})
        self.grid_rows = {"none": min(self.trips, 3), "grid stride": dice.one_of(1, 2)}.get(loop.form, 1)
        if kernel.has_one_block or overlap not in ("apart", "same", "adjacent"):  # or one block would write another's source
            self.blocks = self.grid_rows = 1
        lanes = math.lcm(*(operand.lanes for operand in kernel.operands if operand.along_columns))
        trips = self.grid_rows if loop.form == "none" else self.trips
        self.n = self.shortened(trips * sizes.step, sizes.step, lanes, kernel.is_ragged and number != 0)
        self.matrices = [self.matrix(operand) for operand in kernel.operands]
        self.shift = self.choose_shift()

    def shortened(self, extent, tile, unit, is_ragged):
        if not is_ragged or extent == 0 or tile <= unit:
            return extent
        return extent - unit * self.dice.one_of(1, tile // unit - 1, int(self.dice.random() * (tile // unit)))

    def matrix(self, operand):
        dice, width, lanes = self.dice, self.sizes.widths[operand.index], operand.lanes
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

    def choose_shift(self):
        """How many elements after the first source the written pointer lies. That source's buffer grows to hold both."""
        source, direction = self.matrices[0], self.kernel.loop.direction
        tile = direction * self.sizes.step * (1 if self.kernel.operands[0].along_columns else source["pitch"])
        shift = {"one element on": direction, "a tile on": tile, "a tile back": -tile, "two tiles on": 2 * tile,
                 "sharing one element": direction * max(source["count"] - 1, 0), "adjacent": source["count"]}.get(self.overlap, 0)
        before = max(-shift, 0)
        source["offset"] += before + -before % 16
        source["count"] += max(shift, 0)
        return shift


class Launch:
    """The statements of one launch. If `is_edited`, its numbers are declared on lines of their own, which can be edited."""

    def __init__(self, launches, sizes, number, overlap, spare_bytes, *, disguise=None, is_edited=False):
        self.launches, self.kernel, self.sizes, self.number = launches, launches.kernel, sizes, number
        self.spare_bytes, self.disguise, self.is_edited = spare_bytes, disguise, is_edited
        self.problem = Problem(self.kernel, Dice(launches.state + number), sizes, number, overlap)
        self.lines, self.arguments = [], {}
        template_arguments = self.template_arguments()
        for role, _ in self.kernel.parameters():
            self.arguments[role] = self.argument(role)
        configuration = [self.named("dim3", "grid", f"dim3({self.problem.blocks}, {self.problem.grid_rows})"), self.block()]
        configuration += self.dynamic_bytes(template_arguments)
        arguments = {role: self.kernel.operands[int(role[-1])].passed(value) if role.startswith("data") else value
                     for role, value in self.arguments.items()}
        self.lines += self.kernel.entry.call(template_arguments, configuration, arguments, number == 0) + ["free_buffers();"]

    def named(self, type_name, name, value):
        if not self.is_edited:
            return str(value)
        self.lines.append(f"{type_name} const {name} = {value};")
        return name

    def misleading(self, type_name, name, shown, value):
        if not self.disguise or shown == value:
            return self.named(type_name, name, value)
        self.lines += disguised(self.disguise, type_name, name, shown, value)
        return name

    def template_arguments(self):
        """A template's parameters are given their values here too, for the expression of the dynamic bytes."""
        kernel, constants = self.kernel, self.kernel.constants(self.sizes)
        if kernel.size_style == "local" or kernel.size_style == "template" and (self.is_edited or kernel.is_dynamic):
            self.lines += [f"typedef {self.sizes.element.name} T;", f"const int {', '.join(f'{name} = {value}' for name, value in constants.items())};"]
        return kernel.template_parameters() if self.is_edited else kernel.template_arguments(self.sizes)

    # ---- Arguments ----

    def allocate(self, name, element, count):
        seed = self.kernel.seed % 100000 * 16 + len(self.lines)
        if self.launches.allocates_in_place:
            self.lines += [f"{element} *{name};", f"cudaMalloc(&{name}, {count} * sizeof({element}));",
                           f"randomise({name}, {count} * sizeof({element}), {seed});"]
        else:
            self.lines.append(f"{element} *{name} = random_buffer<{element}>({count}, {seed});")
        return name

    def integers(self, name, count, formula):
        self.lines.append(f"int *{name} = integer_buffer({count}, [](int i) {{ return {formula}; }});")
        return name

    def operand_argument(self, role, operand):
        matrix, name, element = self.problem.matrices[operand.index], operand.name, operand.element_in(self.sizes).name
        if role == "data":
            self.allocate(name, element, matrix["count"] + matrix["offset"])
            return self.named(f"{element} *", f"{name}_first", f"{name} + {matrix['offset']}" if matrix["offset"] else name)
        if role == "map":
            count = matrix["rows" if operand.addressing == "gather" else "columns"]
            return self.integers(f"{name}_map", count, f"(i * 7 + 3) % {max(count, 1)}")
        return self.named("int", f"{name}_{role}", matrix[role])

    def written_pointer(self):
        problem, element = self.problem, self.sizes.element.name
        pointer = other = self.allocate("other", element, problem.matrices[0]["count"])
        if problem.overlap != "apart":
            pointer = self.arguments["data 0"] + (f" + {problem.shift}".replace("+ -", "- ") if problem.shift else "")
        return self.misleading(f"{element} *", "written", other, pointer)

    def argument(self, role):
        problem, step = self.problem, self.sizes.step
        if role[-1].isdigit():
            return self.operand_argument(role.split()[0], self.kernel.operands[int(role[-1])])
        if role in ("out", "mail", "cells"):
            return self.allocate(role, "unsigned", problem.blocks * problem.grid_rows * self.sizes.threads)
        if role == "alias":
            return self.written_pointer()
        if role == "alias table":
            self.lines.append(f"auto table = pointer_table({self.written_pointer()});")
            return "table"
        if role == "length":
            return self.integers(role, problem.blocks, f"{problem.n} - i * {step}")
        if role == "mask":
            return self.integers(role, 64, "int(i * i % 5 < 3)")
        if role == "stops":
            return self.integers(role, problem.trips, f"int(i == {problem.trips - 1})")
        numbers = {"n": problem.n, "first": step * (problem.trips % 2), "cap": (problem.trips + 3) * step,
                   "knob": problem.dice.one_of(0, 1, 2, 3, 5)}
        if role in numbers:
            return self.named("int", role, numbers[role])
        return {"map alias": "a_map", "view": "make_view()", "counted": "Counted()"}[role]

    # ---- The configuration ----

    def shape(self, sizes):
        kernel = self.kernel
        width = f"at_run_time({sizes.bx})" if self.launches.shape_style == "run time" else str(sizes.bx)
        return [width] if kernel.is_1d else [width, str(sizes.by // kernel.depth)] + [str(kernel.depth)] * (kernel.depth > 1)

    def block(self):
        kernel, shape = self.kernel, self.shape(self.sizes)
        shown = self.shape(kernel.sizes) if kernel.is_same_build(self.sizes, kernel.sizes) else shape
        if self.launches.shape_style == "numbers":
            shape = [self.misleading("int", *values) for values in zip(("width", "height", "depth"), shown, shape)]
            return shape[0] if kernel.is_1d else f"dim3({', '.join(shape)})"
        block = self.misleading("dim3", "shape", f"dim3({', '.join(shown)})", f"dim3({', '.join(shape)})")
        self.lines.append(f"dim3 block = {block};")
        return "block"

    def dynamic_bytes(self, template_arguments):
        """As an expression, so that the size is exact unless the launch is meant to have bytes to spare."""
        kernel, needed = self.kernel, self.kernel.dynamic_bytes()
        if self.launches.spare_style == "opts in":
            callee = kernel.entry.callee(template_arguments)
            self.lines.append(f"cudaFuncSetAttribute((const void *){callee}, cudaFuncAttributeMaxDynamicSharedMemorySize, {DEFAULT_SHARED_BYTES + 2048});")
        wanted = {0: needed, "all": str(DEFAULT_SHARED_BYTES - kernel.most_static_bytes(self.sizes)),
                  "opts in": str(DEFAULT_SHARED_BYTES + 2048)}.get(self.spare_bytes, f"{needed} + {self.spare_bytes}")
        if needed == "0" and not self.launches.spare_style:
            return []
        return [self.misleading("size_t", "bytes", needed, wanted)]


class Launches:
    def __init__(self, kernel):
        self.kernel, dice = kernel, kernel.dice
        self.allocates_in_place = dice.chance(0.7)
        self.shape_style = dice.weighted({"numbers": 5, "dim3": 4, "run time": 1})
        self.disguise = dice.one_of(*DISGUISES) if kernel.host_style == "disguised" else None
        self.is_edited = kernel.host_style.startswith("edited")
        # Stages in static memory cannot know of a later launch that asks for all the rest.
        may_fill = not self.is_edited
        self.spare_style = dice.weighted({
            None: 6 if kernel.dynamic_bytes() != "0" else 60, "some": 3, "all": may_fill and 1.5,
            "opts in": may_fill and not kernel.entry.rival and max(map(kernel.most_static_bytes, kernel.variants)) < 8192 and 1})
        self.state = int(dice.random() * 2 ** 30)
        kernel.features.update({f"host:{kernel.host_style}", f"disguise:{self.disguise}", f"spare bytes:{self.spare_style}"})

    def choose_overlap(self, dice):
        kernel, partly = self.kernel, self.kernel.may_overlap_partly
        if not kernel.writes_through_alias():
            return "apart"
        return dice.weighted({"apart": 2, "same": 4, "adjacent": 1, "one element on": partly, "a tile on": partly * 3, "a tile back": partly,
                              "two tiles on": partly, "sharing one element": partly})

    def launch(self, sizes, number, shown, is_seen):
        """`shown` is the sizes that the launch has before any edit. The first launch is the one that a rewriter would hope for."""
        dice = Dice(self.state - number)
        overlap, spare_bytes = self.choose_overlap(dice) if number else "apart", 0
        if number in (3, 4) and (is_seen or self.spare_style == "some"):
            spare_bytes = dice.one_of(4, 16, 100, 1024) if self.spare_style == "some" else self.spare_style or 0
        if not (is_seen and self.is_edited):
            return Launch(self, sizes, number, overlap, spare_bytes, disguise=is_seen and self.disguise).lines
        return with_edits(Launch(self, shown, number, "apart", 0, is_edited=True).lines,
                          Launch(self, sizes, number, overlap, spare_bytes, is_edited=True).lines)

    def function(self, name, launches):
        return "\n".join([f"void {name}()", "{"] + indented([line for launch in launches for line in ["{"] + indented(launch) + ["}"]]) + ["}"]) + "\n"

    def run_function(self, compiled_as=None):
        """`compiled_as` is given where the rewriter does not see this function: it is the variant whose values the kernel's constants have."""
        kernel, sizes = self.kernel, compiled_as or self.kernel.edited_sizes
        others = [other for other in kernel.variants if other != sizes and (kernel.size_style == "template" or kernel.is_same_build(other, sizes))]
        plan = [(sizes, number) for number in range(4)] + list(zip(others, (4, 5)))
        return self.function(f"run_{kernel.seed}", [self.launch(*step, kernel.sizes, is_seen=not compiled_as) for step in plan])

    def misleading_function(self):
        """One tidy launch, never run, from which a rewriter might wrongly generalise."""
        return self.function(f"sample_{self.kernel.seed}", [Launch(self, self.kernel.sizes, 0, "apart", 0).lines])
