"""Puts one kernel together from its seed."""
import itertools
import re
from collections import defaultdict
from dataclasses import replace

from . import choices
from .choices import Dice, Sizes, atom, indented, product
from .edits import with_edits
from .entries import Entry
from .launches import Launches
from .loops import Loop
from .operands import Operand
from .traps import TRAPS

MAX_TILE_BYTES = 40 * 1024
DECLARES = re.compile(r"(?!if |else|for )(\w[\w:]*|decltype\(\w+\)) [^=]+ = |using |.* held;$")


class Kernel:
    """`device` and `host` are its text, `name` its name, and `features` the choices that were made."""

    def __init__(self, seed):
        self.seed, self.name, self.prefix = seed, f"kernel_{seed}", f"K{seed}"
        self.pool = f"pool_{seed}"  # the dynamic shared memory, whose name takes the linkage of its kernel
        self.dice = Dice(seed)
        # The traps are drawn first, so that one which suits few kernels still gets its share.
        wanted = list(dict.fromkeys(self.dice.weighted(TRAPS) for _ in range(self.dice.weighted({0: 9, 1: 9, 2: 2}))))
        self.most_elements = self.dice.weighted({384: 14, 2048: 1, MAX_TILE_BYTES: 0.3})  # large tiles are slow to prove and to run
        for attempt in itertools.count(1):
            if self.design(wanted):
                break
            if attempt % 200 == 0:
                wanted = wanted[:-1]
        self.variants = self.choose_variants()
        self.choose_host_style()
        self.entry = Entry(self)
        self.launches = Launches(self)
        self.device = "\n".join(self.write()) + "\n"
        self.host = self.launches.run_function()

    # ---- Choices ----

    def design(self, traps):
        """Returns False if the tiles came out too large, or a trap does not suit the result."""
        dice = self.dice
        self.features, self.traps, self.roles, self.preamble = set(), [], {}, []
        self.choose_style()
        self.choose_sizes()
        self.is_ragged = dice.chance(0.4)
        self.is_dynamic = dice.chance(0.15)
        self.loop = Loop(self)
        self.has_unsigned_indices = not self.names_threads or self.reads_block_dim or self.loop.counter in ("unsigned", "size_t")
        self.barrier_style = dice.weighted({"tail": 24, "head": 6, "extra": 1, "ping-pong": self.loop.exists and 1, "none": 1})
        self.has_barriers, self.is_ping_pong = self.barrier_style != "none", self.barrier_style == "ping-pong"
        self.declares_in_loop = self.loop.exists and not self.is_ping_pong and dice.chance(0.12)
        self.may_keep_contents = not self.declares_in_loop and not self.is_ping_pong
        self.repeats = None
        if self.loop.form != "goto" and not self.is_ping_pong:
            self.repeats = dice.weighted({None: 16, "outer loop": 1.2, "second loop": 0.8})
        self.is_rotated = (not traps and not self.repeats and self.loop.form in ("offset", "while") and self.barrier_style == "tail"
                           and self.may_keep_contents and dice.chance(0.2))
        if self.repeats or self.is_rotated:
            self.loop.may_bump = False
        self.operands = [Operand(self, index, width == 1) for index, width in enumerate(self.sizes.widths)]
        for operand in self.operands:
            operand.choose()
        if not self.fits(self.sizes) or sum(operand.layout.capacity(self.sizes) for operand in self.operands) > self.most_elements:
            return False
        self.features.update({f"barriers:{self.barrier_style}", f"repeats:{'rotated' if self.is_rotated else self.repeats}", f"sizes:{self.size_style}"})
        return self.set_traps(traps)

    def choose_style(self):
        dice = self.dice
        self.size_style = dice.weighted({"literal": 2.5, "macro": 3, "constexpr": 2, "template": 3, "enum": 0.5, "namespace": 1, "member": 1, "local": 1})
        self.has_type_parameter = self.size_style == "template" and dice.chance(0.5)
        self.varies_sizes = self.size_style != "literal"
        self.reads_block_dim = dice.chance(0.45)
        self.takes_any_block = self.reads_block_dim and dice.chance(0.6)
        self.names_threads = dice.chance(0.7)
        self.omits_braces = dice.chance(0.5)
        self.joins_lines = dice.chance(0.15)
        self.takes_addresses = dice.chance(0.5)
        self.uses_c_casts = dice.chance(0.5)
        self.omits_const = dice.chance(0.3)
        self.is_in_helper = dice.chance(0.06)
        self.barrier_spelling = dice.weighted({"__syncthreads();": 30, "block.sync();": 1.5, "cg::sync(block);": 1.5, "BARRIER();": 1,
                                               "barrier();": 1, "acc += __syncthreads_count(acc & 1);": 0.7})

    def choose_sizes(self):
        dice = self.dice
        bx, by = dice.weighted(choices.BLOCKS)
        threads, count = bx * by, dice.weighted({1: 7, 2: 4, 3: 0.4})
        if by > 1 and dice.chance(0.7):
            step = bx * dice.weighted({1: 6, 2: 1})
            widths = [dice.weighted({by: 6, bx: 2, 2 * by: 2, 4 * by: 1}) for _ in range(count)]
        elif by == 1 and dice.chance(0.55):
            step = threads * dice.weighted({1: 8, 2: 2, 4: 1.5})
            widths = [dice.weighted({1: 8, 2: 1, 4: 1}) for _ in range(count)]
        else:
            step = dice.weighted({4: 2, 8: 5, 16: 4, 32: 1.5, 64: 0.3, 12: 1, 7: 0.5, 33: 0.3})
            widths = [dice.weighted({1: 1, 4: 3, 8: 4, 16: 3, 32: 1, 64: 0.2, 6: 0.5, 20: 0.5}) for _ in range(count)]
        self.sizes = Sizes(step, tuple(widths), bx, by, dice.weighted(choices.ELEMENTS))
        self.is_1d = by == 1
        self.step = self.size_name("STEP")
        self.depth = dice.weighted({1: 30, 2: by > 1 and by % 2 == 0 and 3})  # the block's rows are split over y and z
        self.bx, self.by = ("blockDim.x", "blockDim.y") if self.reads_block_dim else (self.size_name("BX"), self.size_name("BY"))
        self.threads = self.bx if self.is_1d else product(self.bx, self.by)
        self.linear_index = "threadIdx.x" if self.is_1d else f"threadIdx.y * {self.bx} + threadIdx.x"
        self.row_index = "threadIdx.y"
        if self.depth > 1:
            self.row_index = "(threadIdx.z * blockDim.y + threadIdx.y)"
            self.by = "(blockDim.y * blockDim.z)" if self.reads_block_dim else self.by
            self.threads, self.linear_index = product(self.bx, self.by), f"{self.row_index} * {self.bx} + threadIdx.x"
        self.tx, self.ty, self.tid = ("tx", "ty", "tid") if self.names_threads else ("threadIdx.x", self.row_index, self.linear_index)
        self.block_index = "(int)blockIdx.x"

    def set_traps(self, traps):
        self.hooks, self.copy_conditions = defaultdict(list), {}
        self.start_needs_barrier = self.needs_whole_warps = self.has_one_block = self.may_overlap_partly = False
        self.dynamic_scratch = 0
        self.takes_more_traps = True
        for trap in traps:
            if not self.takes_more_traps or trap(self) is False:
                return False
            self.traps.append(trap)
            self.features.add(f"trap:{trap.__name__}")
        return True

    def add_role(self, role, declaration):
        """Adds a parameter that the host code fills according to its role; with no declaration, only claims the role."""
        self.roles[role] = declaration

    def has_role(self, role):
        return role in self.roles

    def writes_through_alias(self):
        return any(self.roles.get(role) for role in ("alias", "alias table"))

    def tile_bytes(self, operand, sizes):
        is_doubled = self.is_ping_pong or (self.declares_in_loop and self.repeats == "second loop")
        return operand.layout.capacity(sizes) * max(operand.element_in(sizes).size, 4) * (1 + is_doubled)

    def most_static_bytes(self, sizes):
        tiles = sum(self.tile_bytes(operand, sizes) + 64 for operand in self.operands if operand.layout.home != "dynamic")
        return tiles + sum(4096 for line in self.hooks["start"] if line.startswith("__shared__"))

    def fits(self, sizes):
        return (sum(self.tile_bytes(operand, sizes) for operand in self.operands) <= MAX_TILE_BYTES and sizes.threads <= 1024
                and sizes.by % self.depth == 0 and all(operand.fits(sizes) for operand in self.operands))

    def choose_variants(self):
        """Other sizes for which the same text is right: other blocks, template arguments or values of its constants."""
        dice, base, variants = self.dice, self.sizes, [self.sizes]
        for attempt in range(30):
            sizes = base
            keeps_build = self.reads_block_dim and len(variants) == 1 and attempt < 15
            if self.varies_sizes and not keeps_build and dice.chance(0.7):
                scale = dice.one_of(0.5, 2, 1.5)
                sizes = replace(sizes, step=max(1, int(base.step * scale)), bx=max(1, int(base.bx * dice.one_of(1, scale))),
                                widths=tuple(max(2, int(width * dice.one_of(1, scale))) if width > 1 else 1 for width in base.widths))
            if keeps_build or (self.varies_sizes or self.reads_block_dim) and dice.chance(0.5):
                bx, by = dice.weighted(choices.BLOCKS)
                sizes = replace(sizes, bx=bx, by=1 if self.is_1d else by)
            if self.has_type_parameter and not keeps_build and dice.chance(0.6):
                sizes = replace(sizes, element=dice.weighted(choices.ELEMENTS))
            if sizes not in variants and self.fits(sizes) and not (self.needs_whole_warps and sizes.threads % 32):
                variants.append(sizes)
            if len(variants) == 3 or not self.is_same_build(variants[-1], base):
                break
        return variants

    def is_same_build(self, one, other):
        """Whether two variants differ only in their launch."""
        return self.constants(one) == self.constants(other) and one.element == other.element

    def choose_host_style(self):
        """launches.py describes the styles. `edited_sizes` is the variant whose values the constants have when the program runs."""
        is_template, last = self.size_style == "template", self.variants[-1]
        launches_differ = (any(self.is_same_build(sizes, self.sizes) for sizes in self.variants[1:]) or self.writes_through_alias()
                           or self.dynamic_bytes() != "0")
        builds_differ = not self.is_same_build(last, self.sizes)
        is_asserted = self.size_style == "local" and self.is_in_helper  # no gate can name a helper's own constants
        self.host_style = self.dice.weighted({"plain": 2, "disguised": launches_differ and 4,
                                              "edited launch": 4 if launches_differ else is_template and builds_differ and 2,
                                              "edited tile": builds_differ and not is_template and not is_asserted and 0.9})
        self.edited_sizes = last if self.host_style == "edited tile" else self.sizes

    # ---- Spelling ----

    def constants(self, sizes):
        values = {"STEP": sizes.step, **{f"W{index}": width for index, width in enumerate(sizes.widths) if self.sizes.widths[index] > 1}}
        return values if self.reads_block_dim else {**values, "BX": sizes.bx, "BY": sizes.by}

    def size_name(self, name):
        if self.size_style == "literal":
            return str(self.constants(self.sizes)[name])
        if self.size_style in ("namespace", "member"):
            return f"{self.prefix}_sizes::{name}"
        return name if self.size_style in ("template", "local") else f"{self.prefix}_{name}"

    def size_definitions(self):
        return with_edits(self.define_sizes(self.sizes), self.define_sizes(self.edited_sizes))

    def define_sizes(self, sizes):
        prefix = f"{self.prefix}_" if self.size_style in ("macro", "constexpr", "enum") else ""
        constants = {prefix + name: value for name, value in self.constants(sizes).items()}
        if self.size_style == "macro":
            return [line for name, value in constants.items() for line in (f"#ifndef {name}", f"#define {name} {value}", "#endif")]
        listed = ", ".join(f"{name} = {value}" for name, value in constants.items())
        return {"constexpr": [f"constexpr int {listed};"], "local": [f"constexpr int {listed};"], "enum": [f"enum {{ {listed} }};"],
                "namespace": [f"namespace {self.prefix}_sizes {{ constexpr int {listed}; }}"],
                "member": [f"struct {self.prefix}_base {{ static constexpr int {listed}; }};",
                           f"struct {self.prefix}_sizes : {self.prefix}_base {{}};"]}.get(self.size_style, [])

    def template_header(self, more=()):
        parameters = ["typename T"] * self.has_type_parameter + [f"int {name}" for name in self.constants(self.sizes)] + list(more)
        return [f"template <{', '.join(parameters)}>"] if self.size_style == "template" else []

    def template_parameters(self):
        return ["T"] * self.has_type_parameter + list(self.constants(self.sizes)) if self.size_style == "template" else []

    def template_names(self):
        return f"<{', '.join(self.template_parameters())}>" if self.size_style == "template" else ""

    def template_arguments(self, sizes):
        arguments = [sizes.element.name] * self.has_type_parameter + [str(value) for value in self.constants(sizes).values()]
        return arguments if self.size_style == "template" else []

    def cast(self, to, value):
        return f"({to})({value})" if self.uses_c_casts else f"reinterpret_cast<{to}>({value})"

    def under(self, header, lines):
        is_one = sum(not line.startswith((" ", "}", "else")) for line in lines) == 1 and not lines[0].startswith(("#", "const", "auto"))
        if header and is_one and self.omits_braces:
            return [f"{header} {lines[0]}"] if len(lines) == 1 and self.joins_lines else [header] + indented(lines)
        return [f"{header} {{".lstrip()] + indented(lines) + ["}"]

    def branches(self, condition, then, otherwise):
        return self.under(f"if ({condition})", then) + self.under("else", otherwise)

    def contained(self, lines):
        """The statements, in a block of their own if they declare anything."""
        return self.under("", lines) if any(DECLARES.match(line) for line in lines) else lines

    def unrolled(self):
        return ["#pragma unroll"] if self.dice.chance(0.25) else []

    def barrier(self):
        return [self.barrier_spelling]

    # ---- Text ----

    def pool_offsets(self):
        """Where each tile starts in dynamic shared memory, as text, with gaps that leave the least alignment allowed."""
        offsets, end = [], "0"
        for operand in self.operands:
            size = f"sizeof({operand.tile_type})"
            unit = "16" if operand.lanes > 1 else f"alignof({operand.tile_type})"
            offsets.append(end if end == "0" else f"({end} + {unit} - 1) / {unit} * {unit}")
            if operand.layout.home == "dynamic":
                end = choices.total(offsets[-1], product(str(1 + self.is_ping_pong), operand.layout.spelled_capacity(), size))
        return offsets, end

    def dynamic_bytes(self):
        return choices.total(self.pool_offsets()[1], str(self.dynamic_scratch))

    def tile_declarations(self):
        lines = []
        if any(operand.layout.home == "dynamic" for operand in self.operands):
            lines = [self.dice.one_of(f"extern __shared__ __align__(16) char {self.pool}[];", f"char *{self.pool} = DynamicShared<char>();")]
        for operand, offset in zip(self.operands, self.pool_offsets()[0]):
            lines += operand.layout.declarations(offset)
        return lines

    def loop_body(self, bump_place):
        hooks, style = self.hooks, self.barrier_style
        bumps = defaultdict(list, {bump_place: [line for operand in self.operands for line in operand.bump_statements()]})
        copies = []
        for operand in self.operands:
            condition = self.copy_conditions.get(operand.index)
            copies += self.under(f"if ({condition})", operand.copy()) if condition else operand.copy()
            if self.dice.chance(0.08) and not copies[-1].startswith("#"):
                copies[-1] += self.dice.one_of("  // stage it", " /* a tile */")
        if self.joins_lines and len(copies) == 2 and "/" not in copies[0][-12:] and not copies[0].startswith("#"):
            copies = [f"{copies[0]} {copies[1].strip()}"]
        uses = [line for operand in self.operands for line in operand.consume()]
        closes = style in ("tail", "extra") and (self.loop.exists or self.repeats or hooks["finish"] or hooks["bottom"])
        return (self.tile_declarations() * self.declares_in_loop + self.barrier() * (style in ("head", "extra")) + hooks["top"] + copies
                + hooks["after_copy"] + bumps["copy"] + self.barrier() * self.has_barriers + hooks["after_barrier"] + bumps["barrier"]
                + uses + hooks["after_use"] + bumps["use"] + self.barrier() * bool(closes) + hooks["bottom"] + bumps["end"]
                + ["side ^= 1;"] * self.is_ping_pong)

    def copies_at(self, k):
        """The copy statements again, for the tile at another offset."""
        copies = [line for operand in self.operands for line in operand.copy()]
        return self.under("", [f"const int at = {k};"] + self.under("", ["int k = at;"] + copies))

    def rotated_loop(self):
        """The first tile is copied before the loop, and each trip ends by copying the next."""
        uses = [line for operand in self.operands for line in operand.consume()]
        body = self.barrier() + uses + self.barrier() + self.under(f"if (k + {self.step} < n)", self.copies_at(f"k + {self.step}"))
        return self.under("if (n > 0)", self.copies_at("0")) + self.loop.around(body, [])

    def tile_loop(self):
        bump_place = self.dice.weighted({"copy": 1, "barrier": 2, "use": 1, "end": 2, "header": self.loop.is_plain_for and 2})
        header_bumps = [bump for operand in self.operands for bump in operand.bumps()] if bump_place == "header" else []
        loop = self.rotated_loop() if self.is_rotated else self.loop.around(self.loop_body(bump_place), header_bumps)
        if self.repeats == "outer loop":
            return self.under("for (int pass = 0; pass < 2 + (n & 1); pass++)", loop + ["acc += pass;"])
        return self.under("", loop) + self.under("", loop) if self.repeats else loop

    def body(self):
        lines = self.size_definitions() * (self.size_style == "local") + [line for operand in self.operands for line in operand.unpacking()]
        lines += ["cg::thread_block block = cg::this_thread_block();"] * ("block" in self.barrier_spelling)
        if self.names_threads:
            lines += [f"const int tx = threadIdx.x, ty = {self.row_index};", f"const int tid = {self.linear_index};"]
        lines += [f"const int id = (blockIdx.y * gridDim.x + blockIdx.x) * {atom(self.threads)} + {self.tid};", "unsigned acc = id;"]
        counts = any(operand.addressing == "counting" for operand in self.operands)
        lines += ["int reads = 0;"] * counts + ["int side = 0;"] * self.is_ping_pong
        lines += self.preamble + self.tile_declarations() * (not self.declares_in_loop) + self.hooks["start"]
        initial = [line for operand in self.operands if operand.needs_initial_contents for line in operand.initial_contents()]
        opens_with_barrier = self.barrier_style in ("head", "extra") and not self.hooks["ready"] and self.dice.chance(0.7)
        lines += initial + self.barrier() * bool((initial or self.start_needs_barrier) and not (opens_with_barrier and not self.hooks["finish"]))
        lines += self.hooks["ready"] + [line for operand in self.operands for line in operand.before_loop()]
        return lines + self.tile_loop() + self.hooks["finish"] + [f"out[id] += acc{' + reads' * counts};"]

    def parameters(self):
        listed = [pair for operand in self.operands for pair in operand.parameters()] + [("n", "int n")] + self.loop.parameters()
        return listed + [pair for pair in self.roles.items() if pair[1]] + [("out", "unsigned *out")]

    def write(self):
        body = self.body()
        declarations = [declaration for _, declaration in self.parameters()]
        signature = ", ".join(declarations)
        lines = []
        for operand in self.operands:
            lines += operand.layout.definitions() + operand.helpers
        if self.is_in_helper:
            lines += self.template_header() + [f"__device__ void {self.name}_body({signature})", "{"] + indented(body) + ["}"]
            names = ", ".join(declaration.replace("*", " ").split()[-1] for declaration in declarations)
            body = [f"{self.name}_body{self.template_names()}({names});"]
        hint = ["// copylift: rung=register"] * Dice(f"rung {self.seed}").chance(0.1)
        self.features.update(["register rung"] * len(hint))
        comment = f"// {' '.join(sorted(feature for feature in self.features if not feature.endswith(':None')))}"
        return [comment] + self.size_definitions() * (self.size_style != "local") + self.entry.in_scope(lines + self.entry.definition(signature, body, hint))
