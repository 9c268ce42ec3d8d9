"""Weighted draws, element types and the sizes that a kernel is compiled and launched with."""
import random
from dataclasses import dataclass


class Dice(random.Random):
    """Only random() is drawn on, since it alone gives the same numbers in every version of Python."""

    def chance(self, probability):
        return self.random() < probability

    def one_of(self, *values):
        return values[int(self.random() * len(values))]

    def weighted(self, weights):
        """A key of the dictionary. A weight may be False, which rules its key out."""
        point = self.random() * sum(weights.values())
        for key, weight in weights.items():
            point -= weight
            if point < 0:
                return key
        raise ValueError("every choice is ruled out")


@dataclass(frozen=True)
class Element:
    name: str
    size: int
    zero: str
    nonzero: tuple = ()  # fills that are not all zero bits
    vectors: tuple = ()  # (type, lanes) that a run of it may be cast to
    is_number: bool = False


FLOAT = Element("float", 4, "0.0f", ("-0.0f", "1.0f", "-INFINITY"), (("float4", 4), ("float2", 2)), True)
INT = Element("int", 4, "0", ("-1", "7"), (("int4", 4), ("int2", 2)), True)
UNSIGNED = Element("unsigned", 4, "0u", ("~0u",), (("uint4", 4),), True)
DOUBLE = Element("double", 8, "0.0", ("-0.0", "2.5"), (("double2", 2),), True)
LONG = Element("long long", 8, "0", ("-1",), (), True)
SHORT = Element("short", 2, "0", ("-1",), (("int4", 8), ("int", 2)), True)
BYTE = Element("unsigned char", 1, "0", ("255",), (("uint4", 16), ("unsigned", 4)), True)
HALF = Element("__half", 2, "__float2half(0.0f)", ("__float2half(1.0f)",), (("float4", 8), ("__half2", 2)))
FLOAT2 = Element("float2", 8, "make_float2(0, 0)", ("make_float2(0, -0.0f)",))
FLOAT4 = Element("float4", 16, "make_float4(0, 0, 0, 0)", ("make_float4(0, 0, 0, 1)",))
UCHAR4 = Element("uchar4", 4, "make_uchar4(0, 0, 0, 0)")
POINT = Element("Point", 12, "Point()")
PAIR = Element("Pair", 8, "Pair()")  # aligned to 4
BOX = Element("Box", 32, "Box()")
SHORTS = Element("Shorts", 4, "Shorts()")  # aligned to 2
TAGGED = Element("Tagged", 4, "Tagged()")  # its assignment changes the bits
INNER_POINT = Element("inner::Point", 8, "inner::Point()")  # not ::Point
HANDLE = Element("Handle", 8, "Handle()")  # overloads unary &
STRICT = Element("Strict", 4, "Strict(0)", ("Strict(7)",))  # its constructors are explicit
ENTRY = Element("Entry", 16, "Entry()")  # derives from Pair, and hides a field of it

ELEMENTS = {FLOAT: 44, INT: 14, UNSIGNED: 4, DOUBLE: 8, LONG: 2, SHORT: 2, BYTE: 3, HALF: 4, FLOAT2: 3, FLOAT4: 6,
            UCHAR4: 2, POINT: 2, PAIR: 1.5, BOX: 1, SHORTS: 1, TAGGED: 1, INNER_POINT: 1.5, HANDLE: 2.5, STRICT: 2, ENTRY: 2}

# Mostly small, since the time to prove a rewrite and to run it grows with the block.
BLOCKS = {(32, 1): 16, (64, 1): 10, (16, 1): 4, (128, 1): 2, (256, 1): 0.4, (96, 1): 1, (48, 1): 1.5, (20, 1): 1.5, (1, 1): 0.3,
          (8, 8): 8, (8, 4): 8, (16, 2): 2, (16, 4): 4, (32, 2): 2, (4, 4): 4, (16, 8): 0.7, (16, 16): 0.5, (32, 4): 0.7, (12, 6): 0.7,
          (5, 3): 1, (4, 16): 1, (32, 32): 0.05}


@dataclass(frozen=True)
class Sizes:
    """One configuration. The loop advances by `step`, and each block takes `widths[i]` of operand i's other axis."""
    step: int
    widths: tuple
    bx: int
    by: int
    element: Element  # of the first operand

    @property
    def threads(self):
        return self.bx * self.by


def indented(lines):
    return [line if line.startswith("#if") or line.startswith("#e") else "    " + line for line in lines]


def atom(expression):
    """The expression, safe to use as an operand of `*`."""
    depth = 0
    for character in expression:
        depth += (character in "([") - (character in ")]")
        if character == " " and depth == 0:
            return f"({expression})"
    return expression


def total(*terms):
    """The sum of the terms that are not zero."""
    kept = [term if not any(f" {sign} " in term for sign in ("&", ">>", "^", "?")) else atom(term)
            for term in terms if term != "0"]
    return " + ".join(kept).replace("+ -", "- ") or "0"


def product(*factors):
    if "0" in factors:
        return "0"
    return " * ".join(atom(factor) for factor in factors if factor != "1") or "1"
