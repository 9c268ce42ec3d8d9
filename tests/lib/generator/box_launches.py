"""The host code of a box kernel: problems that TMA can serve, and ones that must take the fallback."""
import math

from .choices import indented

# Whole boxes; edges at multiples of 16 bytes; edges anywhere; rows that overlap; a pointer and a pitch off 16 bytes.
PROBLEMS = (("whole", 3), ("ragged", 5), ("ragged", 1), ("odd", 2), ("overlapping", 2), ("misaligned", 2), ("whole", 0))
MAX_BLOCKS = 4


class BoxLaunches:
    def __init__(self, kernel):
        self.kernel, self.state = kernel, kernel.dice.random()
        self.unit = max(1, 16 // kernel.element.size)

    def extents(self, problem, trips):
        dice, axes = self.kernel.dice, self.kernel.axes
        while True:
            tiles = [trips if axis.walker == "loop" else dice.one_of(1, 2, 2) for axis in axes]
            if math.prod(count for count, axis in zip(tiles, axes) if axis.walker == "grid") <= MAX_BLOCKS:
                break
        extents = [count * axis.box for count, axis in zip(tiles, axes)]
        for number, axis in enumerate(axes):
            unit = self.unit if number == 0 and problem != "odd" else 1
            if axis.is_guarded and problem != "whole":
                extents[number] -= unit * int(dice.random() * (axis.box // unit))
        return tiles, extents

    def strides(self, operand, problem, extents):
        dice, strides, spanned = self.kernel.dice, {0: 1}, extents[0]
        may_overlap = problem == "overlapping" and operand is not self.kernel.store and self.kernel.is_restricted
        for number in operand.axes[1:]:
            strides[number] = spanned
            if operand.is_pitched:
                strides[number] += -spanned % self.unit + self.unit * dice.one_of(0, 0, 1, 2) + (problem == "misaligned") * dice.one_of(0, 1)
            if operand.is_pitched and may_overlap:
                strides[number] = dice.one_of(0, self.unit, strides[number])
            spanned = strides[number] * extents[number]
        return strides

    def launch(self, problem, trips):
        kernel, dice, element = self.kernel, self.kernel.dice, self.kernel.element.name
        tiles, extents = self.extents(problem, trips)
        lines, arguments = [], []
        alias = None
        is_aliased = kernel.trap in ("in place", "feeds next trip")
        for operand in kernel.operands():
            if operand is kernel.store and is_aliased:
                pointer, strides = alias
            else:
                room = list(extents)
                ahead = kernel.axes[kernel.loop_axis].box if kernel.trap == "feeds next trip" and operand.name == "a" else 0
                # A dense tensor has no room for the store to run ahead in, unless the loop is on its outermost axis.
                if ahead and (operand.is_pitched or kernel.loop_axis == len(extents) - 1):
                    room[kernel.loop_axis] += ahead
                strides, offset = self.strides(operand, problem, room), (problem == "misaligned") * dice.one_of(0, 1, 1)
                count = 1 + sum((room[number] - 1) * strides[number] for number in operand.axes) if all(room) else 0
                lines.append(f"{element} *{operand.name} = random_buffer<{element}>({count + offset}, {kernel.seed % 100000 * 4 + len(lines)});")
                pointer = f"{operand.name} + {offset}"
                if operand.name == "a":
                    alias = f"a + {offset + (ahead * strides[kernel.loop_axis] if room != extents else 0)}", strides
            arguments += [pointer] + [strides[number] for number in kernel.strided_axes(operand)]
        grid = [math.prod(count for count, axis in zip(tiles, kernel.axes) if axis.walker == "grid" and axis.grid_axis == i) for i in range(3)]
        lines.append(f"unsigned *out = random_buffer<unsigned>({math.prod(grid) * kernel.threads}, 1);")
        if kernel.reads_start:
            lines.append("int *starts = integer_buffer(1, [](int) { return 0; });")
        names = ["out"] + ["starts"] * kernel.reads_start
        listed = ", ".join(str(argument) for argument in arguments + extents + [dice.one_of(0, 1, 2, 3)] + names)
        lines.append(f"{kernel.name}<<<dim3{tuple(grid)}, dim3{tuple(kernel.block)}>>>({listed});")
        return ["{"] + indented(lines + ["free_buffers();"]) + ["}"]

    def function(self, name, problems):
        self.kernel.dice.seed(self.state)
        body = [line for problem in problems for line in self.launch(*problem)]
        return "\n".join([f"void {name}_{self.kernel.seed}()", "{"] + indented(body) + ["}"]) + "\n"

    def run_function(self, _compiled_as=None):
        return self.function("run", PROBLEMS)

    def misleading_function(self):
        """One tidy launch, never run, from which a rewriter might wrongly generalise."""
        return self.function("sample", PROBLEMS[:1])
