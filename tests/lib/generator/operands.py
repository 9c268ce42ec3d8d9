"""One operand: a matrix in global memory, and the statement that copies a tile of it to shared memory.

The loop moves the tile along one axis of the matrix, whose extent is `n`. blockIdx.x moves it along the other, whose
extent is the operand's own `<name>_m`. A line is an operand whose tile has one row.
"""
import re

from . import choices
from .choices import atom, indented, product, total
from .idioms import SOURCES, Spelling, choose_spelling
from .layouts import Layout
from .mappings import MAPPINGS, Grid, any_block

LONGEST_WALK = 20

# Guards that do not describe a box.
ODD_TESTS = ("{column} % 3 != 0", "{column} != 5", "({column} < 2 || {column} > 5)", "{column} <= {row}", "{column} >= knob", "{column} != knob",
             "({row} + {column}) % 4 != 1", "mask[{column} & 63]", "mask[{row} & 63]", "knob > 1", "{tid} % 7 != 3", "{column} * knob < 9",
             "(unsigned char)({column} * 50) < 128", "{column} * {column} - 6 * {column} + 5 != 0")
GUARDS_WITH_TESTS = ("ternary", "inverted ternary", "if else", "else first", "temporary", "zero first", "no else")


class Operand:
    def __init__(self, kernel, index, is_line):
        dice = kernel.dice
        self.kernel, self.index, self.is_line = kernel, index, is_line
        self.name = "abd"[index]
        self.tile_name = dice.one_of(f"{self.name.upper()}s", f"tile_{self.name}", f"s{self.name}")
        self.element = kernel.sizes.element if index == 0 or dice.chance(0.6) else dice.weighted(choices.ELEMENTS)
        self.is_generic = index == 0 and kernel.has_type_parameter
        self.source_type = self.tile_type = "T" if self.is_generic else self.element.name
        self.is_simple_number = self.element.is_number and not self.is_generic
        self.may_take_address = self.element != choices.HANDLE and not self.is_generic
        self.along_columns = is_line or (index % 2 == 0) != dice.chance(0.15)
        self.is_per_block = not is_line or dice.chance(0.5)
        self.is_ragged = not is_line and dice.chance(0.3)
        self.halo = dice.weighted({0: 16, 1: 1, 2: 0.5, 4: 0.5})
        self.has_row_halo = self.halo > 0 and not is_line and dice.chance(0.5)
        self.vector, self.lanes = None, 1
        self.helpers = []
        self.is_written = self.needs_initial_contents = False

    # ---- Choices ----

    def shape(self, sizes):
        width = sizes.widths[self.index]
        rows, columns = (width, sizes.step) if self.along_columns else (sizes.step, width)
        return rows + 2 * self.halo * self.has_row_halo, columns + 2 * self.halo

    def fits(self, sizes):
        rows, columns = self.shape(sizes)
        return columns % self.lanes == 0 and self.mapping.fits(rows, columns // self.lanes, sizes)

    def element_in(self, sizes):
        return sizes.element if self.is_generic else self.element

    def choose(self):
        kernel, dice = self.kernel, self.kernel.dice
        width = "1" if self.is_line else kernel.size_name(f"W{self.index}")
        rows, columns = (width, kernel.step) if self.along_columns else (kernel.step, width)
        self.width = width
        self.rows = total(rows, str(2 * self.halo * self.has_row_halo))
        self.columns = total(columns, str(2 * self.halo))
        self.choose_vector()
        self.layout = Layout(self)
        self.choose_mapping()
        self.choose_statement()
        self.choose_spellings()
        self.pitch = f"{self.name}_ld" if self.is_per_block else "0"
        self.pitch_is_extent = self.is_per_block and self.addressing != "strided" and dice.chance(0.2)
        if self.pitch_is_extent:
            self.pitch = "n" if self.along_columns else f"{self.name}_m"
        self.is_restrict = dice.chance(0.3) and not (self.addressing == "bumped pointer" and self.advance in ("helper", "through pointer"))
        self.passing = dice.weighted({"pointer": 20, "span": 1, "window": 1})
        kernel.features.add(f"passing:{self.passing}")

    def choose_vector(self):
        dice = self.kernel.dice
        columns = self.shape(self.kernel.sizes)[1]
        vectors = [vector for vector in self.element.vectors if columns % vector[1] == 0]
        if vectors and not self.halo and not self.is_generic and dice.chance(0.14 if self.element.size >= 4 else 0.5):
            self.vector, self.lanes = dice.one_of(*vectors)
            self.kernel.features.add("vector")
        self.may_scatter = self.vector in ("float4", "int4", "uint4") and self.lanes == 4

    def choose_mapping(self):
        kernel, dice = self.kernel, self.kernel.dice
        rows, columns = self.shape(kernel.sizes)
        columns //= self.lanes
        self.mapping = dice.weighted({
            mapping: mapping.fits(rows, columns, kernel.sizes) and mapping.weight for mapping in MAPPINGS
            if (mapping.has_one_writer or kernel.has_barriers) and (mapping.covers_tile or kernel.may_keep_contents)
            and (mapping.fits is any_block or not kernel.takes_any_block)})
        self.needs_initial_contents = not self.mapping.covers_tile
        shifts = columns.bit_length() - 1
        uses_shifts = kernel.size_style == "literal" and columns == 1 << shifts and dice.chance(0.5)
        pieces = self.columns if self.lanes == 1 else f"{atom(self.columns)} / {self.lanes}"
        self.grid = Grid(kernel, self.rows, pieces, shifts if uses_shifts else 0, dice.chance(0.07))
        kernel.features.add(f"mapping:{self.mapping.emit.__name__}")

    def choose_statement(self):
        kernel, dice = self.kernel, self.kernel.dice
        scalar, alone = self.lanes == 1, self.mapping.has_one_writer
        self.is_scattered = not scalar and self.layout.order == "transposed"
        self.guard = None
        self.odd_test = dice.weighted({None: 60, **dict.fromkeys(ODD_TESTS, 1)})
        if self.odd_test and "knob" in self.odd_test:
            kernel.add_role("knob", "int knob")
        if self.odd_test and "mask" in self.odd_test:
            kernel.add_role("mask", "const int *mask")
        by_thread = self.odd_test and "{tid}" in self.odd_test
        if by_thread and not alone:
            self.odd_test = None
        if kernel.is_ragged or self.is_ragged or self.halo or self.odd_test:
            self.guard = dice.weighted({
                "ternary": 10, "inverted ternary": 1, "if else": 6, "else first": 1, "temporary": 1.5, "accessor": 0.7,
                "zero first": alone and not self.is_scattered and 1.2, "no else": kernel.may_keep_contents and 2,
                "no else, guarded use": scalar and not by_thread and 2, "clamp": scalar and not self.odd_test and 2,
                "wrap": scalar and not self.odd_test and 0.5})
            self.needs_initial_contents |= self.guard == "no else"
        self.fill = self.zero()
        if scalar and not self.is_generic and self.element.nonzero and dice.chance(0.15):
            self.fill = dice.one_of(*self.element.nonzero)
        number = scalar and self.is_simple_number
        if number and dice.chance(0.12):
            # A fill of another type promotes the element in a ternary, which may lose bits.
            self.fill = dice.one_of("0", "0.0f", "0.0", "0.5", "n", "(n & 1)", "{column}", *["{tid}", "acc"] * alone)
            kernel.features.add("odd fill")
        self.change = dice.weighted({None: 40, "scaled": number and 1, "negated": number and 0.4, "converted": number and 1,
                                     "sliced": self.element == choices.ENTRY and not self.is_generic and 20})
        if self.change == "sliced":
            self.tile_type = "Pair"
        if self.change == "converted":
            self.tile_type = "int" if self.element in (choices.FLOAT, choices.BYTE) else "float"
        self.load = dice.weighted({"subscript": 20, "dereference": 1.5, "__ldg": number and 1.5, "getter": 1,
                                   "volatile": number and 0.2})
        self.store = dice.weighted({"assignment": 20, "temporary": 2, "macro": 1, "pointers": self.may_take_address and 0.7, "reference": 1,
                                    "setter": not self.layout.is_volatile and 0.7, "reused": scalar and 0.7,
                                    "chained": number and not self.layout.is_volatile and 0.3,
                                    "local array": self.element.is_number and 1,
                                    "lane by lane": self.may_copy_lanes() and 10})
        remapped = self.guard in ("clamp", "wrap")
        self.addressing = dice.weighted({
            "index": 10, "wide index": 2, "gather": not self.is_line and 1.2, "permuted": scalar and 0.5,
            "offset pointer": not remapped and 4, "bumped pointer": not remapped and kernel.loop.may_bump and 5,
            "carried index": not remapped and kernel.loop.may_bump and 2, "counting": scalar and 0.3,
            "strided": scalar and 0.5, "mirrored": scalar and 0.6, "rows mirrored": not self.is_line and 0.5, "halved": scalar and 0.3,
            "rotated": scalar and 0.5, "narrowed": scalar and 0.4, "flipped bit": scalar and not self.guard and 0.3})
        self.advance = dice.weighted({"plain": 12, "sum": 1, "helper": 1, "through pointer": 1, "in two steps": 1, "both branches": 1,
                                      "lambda": 0.7, "in a loop": 0.5})
        self.names_indices = dice.chance(0.3)
        self.compares_unsigned = dice.chance(0.25)
        self.guards_as_difference = dice.chance(0.15)
        self.wrapper = dice.weighted({None: 14, "lambda": 1, "function": self.may_be_in_function() and 2.5})
        kernel.features.update({f"guard:{self.guard}", f"change:{self.change}", f"load:{self.load}", f"store:{self.store}",
                                f"odd test:{self.odd_test}", f"addressing:{self.addressing}", f"wrapper:{self.wrapper}", f"element:{self.element.name}"})

    def choose_spellings(self):
        """One value in the copy, and its source, may each be spelled by a C++ idiom."""
        kernel, dice = self.kernel, self.kernel.dice
        self.spelled = dice.weighted({None: 8, "index": 3, "column": 3, "k": 3, "slot": 0.5, "extent": self.guard in GUARDS_WITH_TESTS and 2})
        self.spelling = self.source_spelling = None
        has_counter = self.spelled == "k" and kernel.loop.has_counter_k
        wants_counter = has_counter and dice.chance(0.5)

        def may_use(idiom):
            return not (idiom.needs_kernel_scope and self.wrapper == "function") and not (idiom.keeps_pointer and self.moves_pointer())

        if self.spelled:
            self.spelling = choose_spelling(kernel, f"{self.name}_{self.spelled}", lambda idiom: (
                may_use(idiom) and idiom.needs_counter == wants_counter and (self.spelled in ("column", "k") or not idiom.here)))
        if dice.chance(0.15):
            self.source_spelling = Spelling(kernel, dice.one_of(*filter(may_use, SOURCES)), f"{self.name}_source", self.name)
        kernel.features.add(f"spelled:{self.spelled}")

    def spell(self, what, value):
        return self.spelling.of(value) if self.spelled == what else value

    def may_be_in_function(self):
        layout = self.layout
        return (layout.spelling in ("name", "dereference") and layout.home != "member" and not layout.is_volatile
                and self.kernel.size_style != "local" and not self.kernel.is_ping_pong and self.store != "reused" and self.addressing != "counting")

    def zero(self):
        if self.vector:
            return f"{self.vector}()"
        return "T()" if self.is_generic else self.element.zero

    # ---- Addresses ----

    def extents(self):
        return (f"{self.name}_m", "n") if self.along_columns else ("n", f"{self.name}_m")

    def block_origin(self):
        return product(self.kernel.block_index, self.width) if self.is_per_block else "0"

    def position(self, row, column, k=None):
        """The matrix's row and column for an element of the tile."""
        k = k or self.kernel.loop.k
        first_row, first_column = (self.block_origin(), k) if self.along_columns else (k, self.block_origin())
        return (total(first_row, row, str(-self.halo * self.has_row_halo)), total(first_column, column, str(-self.halo)))

    def offset(self, row, column):
        if self.addressing == "wide index" and row != "0":
            row = f"(size_t){atom(row)}"
        return total(product(row, self.pitch), column)

    def block_offset(self):
        return product(self.block_origin(), self.pitch) if self.along_columns else self.block_origin()

    def loop_offset(self, k):
        return k if self.along_columns else product(k, self.pitch)

    def bounded_axes(self):
        """For rows and for columns: whether an element can lie before the start, and after the end."""
        rows_ragged, columns_ragged = (self.is_ragged, self.kernel.is_ragged)[::1 if self.along_columns else -1]
        return (self.has_row_halo, rows_ragged or self.has_row_halo), (self.halo > 0, columns_ragged or self.halo > 0)

    def inside(self, position):
        tests = []
        for value, extent, (below, above) in zip(position, self.extents(), self.bounded_axes()):
            value, extent = total(value), self.spell("extent", extent)
            if below and self.compares_unsigned:
                tests.append(f"(unsigned)({value}) < (unsigned){extent}")
            elif below:
                tests += [f"(int)({value}) >= 0" if self.kernel.has_unsigned_indices else f"{value} >= 0", f"{value} < {extent}"]
            elif above and self.guards_as_difference and not self.kernel.has_unsigned_indices:
                tests.append(f"{extent} - {atom(value)} > 0")
            elif above:
                tests.append(f"{value} < {extent}")
        if self.odd_test:
            tests.append(self.filled_in(self.odd_test, position))
        return " && ".join(tests)

    def filled_in(self, template, position):
        return template.format(row=atom(position[0]), column=atom(position[1]), tid=atom(self.kernel.tid))

    def brought_inside(self, position):
        def bring(value, extent, below, above):
            if not above:
                return value
            if self.guard == "wrap":
                return f"(int)({value} + 8 * {extent}) % {extent}"
            return f"min(max((int)({value}), 0), {extent} - 1)" if below else f"min((int)({value}), {extent} - 1)"
        return [bring(value, extent, *bounds) for value, extent, bounds in zip(position, self.extents(), self.bounded_axes())]

    def source_index(self, row, column, position):
        if self.guard in ("clamp", "wrap"):
            position = self.brought_inside(position)
        if self.addressing == "gather":
            return self.offset(f"{self.name}_map[{position[0]}]", position[1])
        if self.addressing == "permuted":
            return self.offset(position[0], f"{self.name}_map[{position[1]}]")
        if self.addressing == "counting":
            return f"(reads++, {self.offset(*position)})"
        rows, columns = self.extents()
        moved_column = {"strided": f"{atom(position[1])} * 2", "mirrored": f"{columns} - 1 - {atom(position[1])}",
                        "halved": f"{atom(position[1])} / 2", "rotated": f"({position[1]} + 5) % {columns}",
                        "narrowed": f"(unsigned char)({position[1]} + 250) % {columns}", "flipped bit": f"{atom(position[1])} & ~2"}
        if self.addressing in moved_column:
            return self.offset(position[0], moved_column[self.addressing])
        if self.addressing == "rows mirrored":
            return self.offset(f"{rows} - 1 - {atom(position[0])}", position[1])
        if self.addressing in ("index", "wide index"):
            return self.offset(*position)
        if self.halo and self.kernel.has_unsigned_indices:
            row, column = (index if index == "0" else f"(int){atom(index)}" for index in (row, column))
        within = self.offset(total(row, str(-self.halo * self.has_row_halo)), total(column, str(-self.halo)))
        k = self.spell("k", self.kernel.loop.k)
        moved = {"offset pointer": self.loop_offset(f"(int){atom(k)}" if self.halo else k),
                 "bumped pointer": "0", "carried index": f"{self.name}_at"}
        return total(moved[self.addressing], within)

    def reads_in_place(self):
        """Whether an element of the tile comes from the matching element of the matrix."""
        return self.addressing in ("index", "wide index", "offset pointer", "bumped pointer", "carried index", "counting")

    def moves_pointer(self):
        return self.addressing in ("offset pointer", "bumped pointer")

    def before_loop(self):
        if self.addressing == "carried index":
            return [f"int {self.name}_at = {self.block_offset()};"]
        return [f"{self.name} += {self.block_offset()};"] if self.moves_pointer() and self.is_per_block else []

    def bumps(self):
        variable = {"bumped pointer": self.name, "carried index": f"{self.name}_at"}.get(self.addressing)
        return [f"{variable} += {self.loop_offset(self.kernel.step)}"] if variable else []

    def bump_statements(self):
        if not self.bumps():
            return []
        kernel, (variable, amount) = self.kernel, self.bumps()[0].split(" += ")
        kernel.features.add(f"advance:{self.advance}")
        return {
            "plain": [f"{variable} += {amount};"],
            "sum": [f"{variable} = {variable} + {amount};"],
            "helper": [f"advance({variable}, {amount});"],
            "through pointer": kernel.under("", [f"auto *moving = &{variable};", f"*moving += {amount};"]),
            "in two steps": [f"{variable}++;", f"{variable} += {amount} - 1;"],
            "both branches": kernel.branches("acc & 1", [f"{variable} += {amount};"], [f"{variable} += {amount};"]),
            "lambda": [f"[&] {{ {variable} += {amount}; }}();"],
            "in a loop": kernel.under(f"for (int j = 0; j < {kernel.step}; j++)", [f"{variable} += {self.loop_offset('1')};"]),
        }[self.advance]

    # ---- The copy ----

    def loaded(self, index):
        kernel, index = self.kernel, self.spell("index", index)
        element = self.source_spelling.of(index) if self.source_spelling else f"{self.name}[{index}]"
        address = f"&{element}" if kernel.takes_addresses and self.may_take_address else f"{self.name} + {atom(index)}"
        if self.vector:
            address = kernel.cast(f"const {self.vector} *", address)
            element = f"({address})[0]"
        value = {"subscript": element, "dereference": f"*({address})", "__ldg": f"__ldg({address})", "getter": f"get({address})",
                 "volatile": f"*(const volatile {self.source_type} *)({address})"}[self.load]
        return {"scaled": f"{value} * 3", "negated": f"-{value}"}.get(self.change, value)

    def may_copy_lanes(self):
        """True for a vector that is read from one place, whatever the indices are."""
        return bool(self.vector) and not (self.guard or self.change or self.layout.is_volatile) and self.load == "subscript"

    def stored(self, row, column, value, is_copy=True):
        slot, held_type = self.layout.at(row, self.spell("slot", column)), self.vector or self.tile_type
        if self.is_scattered:
            return [f"const {self.vector} held = {value};"] + [
                f"{self.layout.at(row, total(column, str(lane)))} = held.{field};"
                for lane, field in enumerate("xyzw")]
        if is_copy and self.store == "lane by lane":
            return [f"const auto *lanes = (const {self.tile_type} *)&({value});"] + [
                f"(&{slot})[{lane}] = lanes[{lane}];" for lane in range(self.lanes)]
        if self.vector:
            slot = f"*{self.kernel.cast(self.vector + ' *', '&' + slot)}"
        return {
            "temporary": [f"const {held_type} held = {value};", f"{slot} = held;"],
            "reused": [f"const {held_type} held = {value};", f"{slot} = held;", "acc += bits(held);"],
            "chained": [f"{held_type} held;", f"held = {slot} = {value};"],
            "local array": [f"{held_type} held[2];", f"held[1] = {value};", f"{slot} = held[1];"],
            "macro": [f"ASSIGN({slot}, ({value}));" if "," in value else f"ASSIGN({slot}, {value});"],
            "setter": [f"put<{held_type}>({slot}, {f'({held_type})({value})' if 'volatile' in value else value});"],
            "pointers": [f"auto *to = &{slot};", f"*to = {value};"],
            "reference": [f"auto &to = {slot};", f"to = {value};"],
        }.get(is_copy and self.store, [f"{slot} = {value};"])

    def statement(self, row, column):
        kernel = self.kernel
        column = product(column, str(self.lanes))
        values = {"column": column, "k": kernel.loop.k}
        lines = self.spelling.statements(values[self.spelled]) if self.spelled in values else []
        source_column = self.spell("column", column)
        position = self.position(row, source_column, self.spell("k", kernel.loop.k))
        if self.names_indices:
            lines += [f"const int {name} = {value};" for name, value in zip(("row", "col"), position) if value != "0"]
            position = [name if value != "0" else value for name, value in zip(("row", "col"), position)]
        inside, value = self.inside(position), self.loaded(self.source_index(row, source_column, position))
        filler = self.filled_in(self.fill, position)
        copy, fill = self.stored(row, column, value), self.stored(row, column, filler, False)
        held_type = self.vector or self.source_type
        if self.guard in (None, "clamp", "wrap"):
            return lines + copy
        return lines + {
            "ternary": self.stored(row, column, f"{inside} ? {value} : {filler}"),
            "inverted ternary": self.stored(row, column, f"!({inside}) ? {filler} : {value}"),
            "if else": kernel.branches(inside, copy, fill),
            "else first": kernel.branches(f"!({inside})", fill, copy),
            "zero first": fill + kernel.under(f"if ({inside})", copy),
            "temporary": [f"{held_type} value = {filler};", f"if ({inside}) value = {value};"] + self.stored(row, column, "value"),
            "accessor": [f"auto fetch = [&]() -> {held_type} {{ if ({inside}) return {value}; return {filler}; }};"]
                        + self.stored(row, column, "fetch()"),
        }.get(self.guard, kernel.under(f"if ({inside})", copy))

    def for_own_elements(self, body):
        """Wraps `body(row, column)` so that each thread visits the pieces that it copies."""
        return self.kernel.contained(self.mapping.emit(self.grid, lambda row, column: body(row, product(column, str(self.lanes)))))

    def copy(self):
        """The statements for the loop. May add to `helpers`, which go before the kernel."""
        lines = self.mapping.emit(self.grid, self.statement)
        if self.wrapper == "function":
            return [self.as_function(lines)]
        if self.wrapper == "lambda":
            return [f"auto load_{self.name} = [&] {{"] + indented(lines) + ["};", f"load_{self.name}();"]
        return self.kernel.contained(lines)

    def as_function(self, lines):
        kernel, layout = self.kernel, self.layout
        tile = f"{self.tile_type} {layout.name}{layout.dimensions()}" if layout.is_2d else f"{self.tile_type} *{layout.name}"
        parameters = {layout.name: tile, self.name: f"const {self.source_type} *{self.name}", f"{self.name}_map": f"const int *{self.name}_map",
                      "mask": "const int *mask", "acc": "unsigned acc"}
        for name in ("n", "knob", f"{self.name}_m", f"{self.name}_ld", f"{self.name}_at", "k", "t", "left", "tx", "ty", "tid"):
            parameters[name] = f"int {name}"
        words = set(re.findall(r"(?<![.\w])\w+", "\n".join(lines)))
        used = [name for name in parameters if name in words]
        function = f"{kernel.name}_load_{self.name}"
        if self.helpers:
            return self.call
        self.helpers = kernel.template_header() + [
            f"{kernel.dice.one_of('__device__', 'static __device__', '__device__ __forceinline__')} void "
            f"{function}({', '.join(parameters[name] for name in used)})", "{"] + indented(lines) + ["}", ""]
        self.call = f"{function}{kernel.template_names()}({', '.join(used)});"
        return self.call

    # ---- Uses ----

    def use(self, row, column):
        statement = [f"acc = acc * 31 + bits({self.layout.at(row, column)});"]
        if self.guard == "no else, guarded use":
            return self.kernel.under(f"if ({self.inside(self.position(row, column))})", statement)
        return statement

    def consume(self):
        kernel, count = self.kernel, product(self.rows, self.columns)
        whole = Grid(kernel, self.rows, self.columns, 0, False)
        style = kernel.dice.weighted({"spread": 5, "row": 3, "column": not self.is_line and 3, "own": self.mapping.has_one_writer and 0.5})
        if style == "own" or not kernel.has_barriers:
            return self.for_own_elements(self.use)
        rows, columns = self.shape(kernel.sizes)
        # A long walk along a row or a column by every thread would take most of the time of a run.
        if style == "row" and columns <= LONGEST_WALK:
            row = "0" if self.is_line else f"{atom(kernel.tid)} % {atom(self.rows)}"
            return kernel.unrolled() + kernel.under(f"for (int j = 0; j < {self.columns}; j++)", self.use(row, "j"))
        if style == "column" and rows <= LONGEST_WALK:
            return kernel.under(f"for (int j = 0; j < {self.rows}; j++)", self.use("j", f"{atom(kernel.tid)} % {atom(self.columns)}"))
        index = kernel.dice.one_of(f"{count} - 1 - j", f"(j + 37) % {atom(count)}")
        return kernel.under(f"for (int j = {kernel.tid}; j < {count}; j += {kernel.threads})", self.use(*whole.split(index)))

    def initial_contents(self):
        kernel, whole = self.kernel, Grid(self.kernel, self.rows, self.columns, 0, False)
        value = "5" if self.is_simple_number else f"marked<{self.tile_type}>()"
        return kernel.under(f"for (int i = {kernel.tid}; i < {whole.count}; i += {kernel.threads})",
                            [f"{self.layout.at(*whole.split('i'))} = {value};"])

    # ---- Parameters ----

    def pointee(self):
        return f"{'' if self.is_written or self.kernel.omits_const else 'const '}{self.source_type}"

    def unpacking(self):
        """The statement that takes the pointer out of a parameter which is a struct."""
        field = {"span": "data", "window": f"Span<{self.source_type}>::data"}.get(self.passing)
        return [f"{self.pointee()} *{self.name} = {self.name}_{self.passing}.{field};"] if field else []

    def passed(self, pointer):
        return {"span": f"span_of({pointer})", "window": f"window_on({pointer})"}.get(self.passing, pointer)

    def parameters(self):
        """Pairs of a role, which the host code fills, and a declaration."""
        declaration = f"{self.pointee()} *{'__restrict__ ' * self.is_restrict}{self.name}"
        if self.passing != "pointer":
            declaration = f"{self.passing.title()}<{self.source_type}> {self.name}_{self.passing}"
        result = [(f"data {self.index}", declaration)]
        if not self.is_line:
            result.append((f"extent {self.index}", f"int {self.name}_m"))
        if self.is_per_block and not self.pitch_is_extent:
            result.append((f"pitch {self.index}", f"int {self.name}_ld"))
        if self.addressing in ("gather", "permuted"):
            result.append((f"map {self.index}", f"const int *{self.name}_map"))
        return result
