#!/usr/bin/env python3
"""The overlap oracle against brute force, on seeded random indices, guards and loops.

A pair of accesses that `check` clears must not collide in any run.
$SEEDS sets how many kernels are tried."""
import itertools
import json
import os
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from harness import COPYLIFT, Case, kernels_of, main  # noqa: E402

SIZE, MAX_TRIPS, BLOCK = 4096, 12, 40


class Undefined(Exception):
    pass


def wrap(value, unsigned):
    return value % 2**32 if unsigned else (value + 2**31) % 2**32 - 2**31


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATIONS = {
    "+": int.__add__, "-": int.__sub__, "*": int.__mul__, "&": int.__and__, "|": int.__or__, "^": int.__xor__,
    "<<": int.__lshift__, ">>": int.__rshift__, "/": quotient, "%": lambda a, b: a - b * quotient(a, b),
    "<": int.__lt__, ">=": int.__ge__, "==": int.__eq__, "!=": int.__ne__, "min": min,
}
UNSIGNED_NAMES = {"u", "m", "blockDim.x"}


def spell(tree):
    if not isinstance(tree, tuple):
        return f"({tree})"
    if tree[0] == "min":
        return f"min({spell(tree[1])}, {spell(tree[2])})"
    return f"({spell(tree[1])} {tree[0]} {spell(tree[2])})"


def evaluate(tree, names):
    """The value by C's rules, and whether its type is unsigned."""
    if not isinstance(tree, tuple):
        return (tree, False) if isinstance(tree, int) else (names[tree], tree in UNSIGNED_NAMES)
    op, (a, unsigned), (b, other_unsigned) = tree[0], evaluate(tree[1], names), evaluate(tree[2], names)
    if op not in ("<<", ">>"):
        unsigned |= other_unsigned
        a, b = wrap(a, unsigned), wrap(b, unsigned)
    if (op in ("/", "%") and b == 0) or (op in ("<<", ">>") and not 0 <= b < 32):
        raise Undefined
    value = OPERATIONS[op](a, b)
    if isinstance(value, bool):
        return int(value), False
    if not unsigned and value != wrap(value, False):
        raise Undefined
    return wrap(value, unsigned), unsigned


class Kernel:
    """A loop with a guarded store and a guarded load, a barrier after each or not, and a toggled or wrapped variable."""
    LOOPS = [("t", ("<", "i", "n"), ("+", "i", "blockDim.x")), (0, ("<", "i", "n"), ("+", "i", 1)),
             (16, (">=", "i", 1), (">>", "i", 1)), (1, ("<", "i", "n"), ("*", "i", 2)), (0, ("<", "i", 1), ("+", "i", 1)),
             ("n", (">=", "i", 0), ("-", "i", 3)), (("/", "blockDim.x", 2), (">=", "i", 1), ("/", "i", 2))]

    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.loop = self.random.choice(self.LOOPS)
        self.turn = self.random.choice([("^", "r", 1), ("%", ("+", "r", 1), 3), ("-", "n", "r"), ("+", "r", "m")])
        self.barriers = [self.loop[0] != "t" and self.random.random() < 0.4 for _ in range(2)]
        store = (self.random.choice("++^"), self.random.choice(["t", "u", ("*", "t", 2)]), self.index(3))
        self.indices = [store, self.random.choice([self.varied(store), ("+", store, self.leaf()), store])]
        self.guards = [self.random.choice([1, (self.random.choice(["<", ">=", "==", "!="]), self.index(1), self.index(1))])
                       for _ in range(2)]

    def leaf(self):
        return self.random.choice(["t", "u", "i", "i", "r", "r", "n", "m", "blockDim.x", 1, 2, 3, 7, 64, -1])

    def index(self, depth):
        if not depth or self.random.random() < 0.3:
            return self.leaf()
        op = self.random.choice(["+", "+", "-", "*", "*", "*", "/", "%", "&", "&", "|", "^", "<<", ">>", "min"])
        other = self.random.choice([1, 2, 5]) if op in ("<<", ">>") else self.index(depth - 1)
        return op, self.index(depth - 1), ("-", "i", 1) if op == "&" and self.random.random() < 0.5 else other

    def varied(self, tree):
        if not isinstance(tree, tuple):
            return self.leaf()
        side = self.random.choice([1, 2])
        return tuple(self.varied(part) if position == side else part for position, part in enumerate(tree))

    def source(self):
        first, test, step = map(spell, self.loop)
        after = ["__syncthreads();" * has_barrier for has_barrier in self.barriers]
        return f"""__global__ void k{self.seed}(int *out, int n, unsigned m) {{
    __shared__ int s[{SIZE}]; const int t = threadIdx.x; const unsigned u = threadIdx.x;
    for (int i = {first}, r = 0; {test}; i = {step}, r = {spell(self.turn)}) {{
        if ({spell(self.guards[0])}) s[{spell(self.indices[0])}] = t + 1024 * i; {after[0]}
        if ({spell(self.guards[1])}) out[t] += s[{spell(self.indices[1])}]; {after[1]}
    }} }}
"""

    def touches(self, thread, names):
        """Each access of one thread that is defined and within bounds, as (epoch, element, is_load)."""
        names = {**names, "t": thread, "u": thread, "r": 0}
        names["i"], epoch = wrap(evaluate(self.loop[0], names)[0], False), 0
        for _ in range(MAX_TRIPS):
            if not evaluate(self.loop[1], names)[0]:
                return
            for is_load in (0, 1):
                if evaluate(self.guards[is_load], names)[0]:
                    element = evaluate(self.indices[is_load], names)[0]
                    if 0 <= element < SIZE:
                        yield epoch, element, is_load
                epoch += self.barriers[is_load]
            names.update(i=wrap(evaluate(self.loop[2], names)[0], False), r=wrap(evaluate(self.turn, names)[0], False))

    def collisions(self, blocks, sizes, others):
        """Which pairs collide in some run: 0 for two stores, 1 for the store and the load."""
        found = set()
        for block, n, m in itertools.product(blocks, sizes, others):
            threads = {}
            try:
                for thread in range(block):
                    for key in self.touches(thread, {"blockDim.x": block, "n": n, "m": m}):
                        threads.setdefault(key, set()).add(thread)
            except Undefined:
                continue
            for (epoch, element, is_load), own in threads.items():
                writers = threads.get((epoch, element, 0), set())
                if writers and len(own | writers) > 1:
                    found.add(is_load)
        return found


class Overlap(Case):
    def test_no_pair_that_collides_is_cleared(self):
        kernels = [Kernel(seed) for seed in range(int(os.environ.get("SEEDS", 30)))]
        self.write("a.cu", "".join(kernel.source() for kernel in kernels))
        for options, blocks in (([], (3, BLOCK)), (["--block", BLOCK], (BLOCK,))):
            report = kernels_of(json.loads(self.call(COPYLIFT, "check", "--format", "json", *options, "a.cu", status=1).stdout))
            cleared = 0
            for kernel, entry in zip(kernels, report, strict=True):
                self.assertEqual(entry["reasons"], [])
                open_pairs = {int(hazard["line"] != hazard["other_line"]) for hazard in entry["hazards"]}
                cleared += 2 - len(open_pairs)
                if len(open_pairs) < 2:
                    colliding = kernel.collisions(blocks, (-3, 1, 5, 70), (0, 3, 2**32 - 2))
                    self.assertLessEqual(colliding, open_pairs, kernel.source())
            self.assertGreater(cleared, len(kernels) // 2)


if __name__ == "__main__":
    main()
