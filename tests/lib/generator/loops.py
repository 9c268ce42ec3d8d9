"""The forms of the tile loop. Each gives `k`, the tile's offset along the axis of extent `n`."""
from .choices import atom, indented
from .idioms import choose_spelling


class Loop:
    def __init__(self, kernel):
        dice = kernel.dice
        self.kernel = kernel
        self.form = dice.weighted({
            "offset": 30, "trips": 12, "none": 5, "while": 3, "do": 1.5, "down": 2, "not equal": not kernel.is_ragged and 2,
            "at most": 2, "remaining": 1.5, "constant": 2.5, "grid stride": 2, "from argument": 1.5, "endless": 1,
            "loaded bound": 1.5, "two counters": 1.5, "decrementing test": 0.7, "outer counter": 1.5, "goto": 0.3})
        self.counter = dice.weighted({"int": 16, "unsigned": 2, "size_t": 0.7, "long": 0.7, "short": 0.3})
        if self.form not in ("offset", "trips", "while", "not equal"):
            self.counter = "int"
        self.names_offset = dice.chance(0.5)
        self.constant_trips = dice.one_of(1, 2, 3, 3, 4, 4)
        self.k = "k"
        if self.form == "trips" and not self.names_offset:
            self.k = f"t * {atom(kernel.step)}"
        elif self.form == "remaining" and not self.names_offset:
            self.k = "n - left"
        self.exists = self.form != "none"
        self.direction = -1 if self.form == "down" else 1
        self.is_plain_for = self.form in ("offset", "trips", "down", "not equal", "at most", "constant", "grid stride", "from argument")
        self.may_bump = self.exists and self.form not in ("down", "grid stride", "from argument")
        self.may_be_empty = self.form not in ("none", "do", "constant", "goto")
        self.uses_grid_rows = self.form in ("none", "grid stride")
        self.has_counter_k = self.form not in ("none", "trips", "remaining")  # rather than a constant or an expression
        self.bound, self.bound_spelling = "n", None
        if self.exists and dice.chance(0.06):
            self.bound_spelling = choose_spelling(kernel, "loop_end", lambda idiom: not idiom.here and not idiom.needs_counter)
        kernel.features.update({f"loop:{self.form}", f"counter:{self.counter}"})

    def parameters(self):
        return {"from argument": [("first", "int first")], "loaded bound": [("length", "const int *length")]}.get(self.form, [])

    def around(self, body, header_bumps):
        """`header_bumps` are expressions for the increment of a plain `for`."""
        kernel, counter, step, n = self.kernel, self.counter, atom(self.kernel.step), self.bound
        n = self.bound_spelling.of(n) if self.bound_spelling else n
        trips = f"({n} + {step} - 1) / {step}" if kernel.is_ragged or kernel.dice.chance(0.3) else f"{n} / {step}"
        also = "".join(f", {bump}" for bump in header_bumps)
        advance = [f"k += {step};"]

        def braced(header, lines, footer="}"):
            return [f"{header} {{"] + indented(lines) + [footer]

        def offset_from(expression):
            return [f"const int k = {expression};"] if self.k == "k" else []

        return {
            "none": [f"const int k = blockIdx.y * {step};"] + body,
            "offset": braced(f"for ({counter} k = 0; k < {n}; k += {step}{also})", body),
            "trips": braced(f"for ({counter} t = 0; t < {trips}; ++t{also})", offset_from(f"t * {step}") + body),
            "while": [f"{counter} k = 0;"] + braced(f"while (k < {n})", body + advance),
            "do": ["int k = 0;"] + braced("do", body + advance, f"}} while (k < {n});"),
            "down": braced(f"for (int k = ({trips} - 1) * {step}; k >= 0; k -= {step})", body),
            "not equal": braced(f"for ({counter} k = 0; k != {n}; k += {step}{also})", body),
            "at most": braced(f"for (int k = 0, last = {n} - 1; k <= last; k += {step}{also})", body),
            "remaining": braced(f"for (int left = n; left > 0; left -= {step})", offset_from("n - left") + body),
            "constant": kernel.unrolled() + braced(f"for (int k = 0; k < {self.constant_trips} * {step}; k += {step}{also})", body),
            "grid stride": braced(f"for (int k = blockIdx.y * {step}; k < {n}; k += gridDim.y * {step})", body),
            "from argument": braced(f"for (int k = first; k < {n}; k += {step})", body),
            "endless": ["int k = 0;"] + braced("for (;;)", [f"if (k >= {n}) break;"] + body + advance),
            "loaded bound": braced(f"for (int k = 0; k < length[blockIdx.x]; k += {step})", body),
            "two counters": braced(f"for (int t = 0, k = 0; t < {trips}; t++, k += {step})", body),
            "decrementing test": [f"int k = 0, trips = {trips};"] + braced("while (trips--)", body + advance),
            "outer counter": ["int k;"] + braced(f"for (k = 0; k < {n}; k += {step})", body) + ["acc += k;"],
            "goto": ["int k = 0;"] + braced("again:", body) + advance + [f"if (k < {n}) goto again;"],
        }[self.form]
