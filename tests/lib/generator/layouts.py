"""Where a tile lives in shared memory, and how an element of it is spelled."""
from .choices import atom, product, total


class Layout:
    def __init__(self, operand):
        kernel, dice = operand.kernel, operand.kernel.dice
        self.operand = operand
        self.name = operand.tile_name
        plain, is_flat = operand.lanes == 1, operand.is_line
        self.order = dice.weighted({
            "rows": 20,
            "transposed": not is_flat and (plain or operand.may_scatter) and 3,
            "skewed": plain and 0.7,
            "swizzled": plain and 0.5,
            "shifted": plain and 0.8,
        })
        self.pad = 0 if is_flat else dice.weighted({0: 14, 1: plain and 3, 2: plain and 1, 4 * operand.lanes: 3})
        self.home = "dynamic" if kernel.is_dynamic and dice.chance(0.85) else "static"
        if self.home == "static" and dice.chance(0.04):
            self.home = "member"
        elif self.home == "static" and kernel.size_style not in ("template", "local") and dice.chance(0.04):
            self.home = "namespace"
        self.is_2d = not is_flat and self.order in ("rows", "transposed") and self.home != "dynamic" and dice.chance(0.7)
        self.spelling = dice.weighted({"name": 20, "macro": 1.5, "pointer": not kernel.is_ping_pong and 1.5,
                                       "dereference": not self.is_2d and 0.7, "reference": not kernel.is_ping_pong and 1.2,
                                       "decltype": not kernel.is_ping_pong and 0.7, "lambda": 0.7})
        # Outside the kernel, or outside the loop, the alias names another type.
        self.has_type_alias = operand.index == 0 and self.home == "static" and dice.chance(0.5 if kernel.declares_in_loop else 0.05)
        self.is_aligned = not plain or dice.chance(0.15)
        self.is_volatile = plain and operand.is_simple_number and self.home == "static" and dice.chance(0.01)
        kernel.features.update({f"layout:{self.order}", f"home:{self.home}", f"tile-spelling:{self.spelling}"})

    def extents(self, rows, columns):
        return (columns, rows) if self.order == "transposed" else (rows, columns)

    def capacity(self, sizes):
        """An upper bound on the elements of one buffer."""
        outer, inner = self.extents(*self.operand.shape(sizes))
        count = outer * (inner + self.pad)
        return count + {"skewed": count // 8, "swizzled": 8, "shifted": 1}.get(self.order, 0)

    def spelled_capacity(self):
        outer, inner = self.extents(self.operand.rows, self.operand.columns)
        count = product(outer, total(inner, str(self.pad)))
        return total(count, {"skewed": f"{atom(count)} / 8", "swizzled": "8", "shifted": "1"}.get(self.order, "0"))

    def dimensions(self):
        outer, inner = self.extents(self.operand.rows, self.operand.columns)
        return f"[{outer}][{total(inner, str(self.pad))}]" if self.is_2d else f"[{self.spelled_capacity()}]"

    def shared_array(self, element, name, volatile=""):
        stages = "[2]" if self.operand.kernel.is_ping_pong else ""
        return f"{'__align__(16) ' * self.is_aligned}{volatile}{element} {name}{stages}{self.dimensions()};"

    def declarations(self, pool_offset):
        """`pool_offset` is in bytes, for a tile that is carved from dynamic shared memory."""
        kernel, element = self.operand.kernel, self.operand.tile_type
        if self.home == "dynamic":
            lines = [f"{element} *{self.name} = {kernel.cast(element + ' *', total(kernel.pool, pool_offset))};"]
        elif self.home == "member":
            lines = [f"__shared__ struct {{ int before; {self.shared_array(element, 'data')} }} {self.name};"]
        elif self.home == "namespace":
            lines = [f"using {kernel.prefix}_tiles::{self.name};"]
        else:
            volatile = "volatile " if self.is_volatile else ""
            lines = [f"using Cell = {element};"] * self.has_type_alias
            lines.append(f"__shared__ {self.shared_array('Cell' if self.has_type_alias else element, self.name, volatile)}")
        view, array = f"{self.name}_view", self.array()
        return lines + {"pointer": [f"auto *{view} = {array};"], "reference": [f"auto &{view} = {array};"],
                        "decltype": [f"decltype({array}) &{view} = {array};"],
                        "lambda": [f"auto {view} = [&](int r, int c) -> auto & {{ return {self.subscripted(array, 'r', 'c')}; }};"]}.get(self.spelling, [])

    def array(self):
        """The current buffer, as something to subscript."""
        name = f"{self.name}.data" if self.home == "member" else self.name
        if not self.operand.kernel.is_ping_pong:
            return name
        return f"({name} + side * {atom(self.spelled_capacity())})" if self.home == "dynamic" else f"{name}[side]"

    def subscripted(self, array, row, column):
        outer, inner = self.extents(row, column)
        if self.is_2d:
            return f"{array}[{outer}][{inner}]"
        pitch = total(self.extents(self.operand.rows, self.operand.columns)[1], str(self.pad))
        index = total(product(outer, pitch), inner)
        if self.order == "skewed":
            index = f"{atom(index)} + ({atom(index)} >> 3)"
        elif self.order == "swizzled":
            index = f"{atom(index)} ^ ({atom(index)} >> 3 & 7)"
        elif self.order == "shifted":
            index = total(index, "1")
        return f"*({array} + {atom(index)})" if self.spelling == "dereference" else f"{array}[{index}]"

    def at(self, row, column):
        if self.spelling == "macro":
            return f"{self.macro_name()}({row}, {column})"
        if self.spelling == "lambda":
            return f"{self.name}_view({row}, {column})"
        return self.subscripted(self.array() if self.spelling in ("name", "dereference") else f"{self.name}_view", row, column)

    def macro_name(self):
        return f"{self.operand.kernel.prefix}_{self.name.upper()}"

    def definitions(self):
        array = f"namespace {self.operand.kernel.prefix}_tiles {{ __shared__ {self.shared_array(self.operand.tile_type, self.name)} }}"
        macro = f"#define {self.macro_name()}(r, c) {self.subscripted(self.array(), '(r)', '(c)')}"
        return [array] * (self.home == "namespace") + [macro] * (self.spelling == "macro")
