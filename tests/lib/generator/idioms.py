"""C++ spellings of a value, whose meaning changes if a rewrite prints them carelessly or moves them to another scope.

Each gives the value $e again, by way of a name that has a near twin with another value: in another namespace, in a
derived class, in another overload, or after a capture. The twins are in idioms.cuh. $v is a name of the idiom's own.
"""
from dataclasses import dataclass
from string import Template

from .choices import atom


@dataclass(frozen=True)
class Idiom:
    kind: str
    expression: str
    start: tuple = ()  # statements for the start of the kernel
    here: tuple = ()  # statements for just before the copy
    takes_view: bool = False  # uses the kernel's parameter `view`
    needs_counter: bool = False  # $e must be the loop's counter, which is not const
    keeps_pointer: bool = False  # holds a copy of $a, which must therefore not move

    @property
    def needs_kernel_scope(self):
        return bool(self.start) or self.takes_view


VALUES = [
    Idiom("namespace", "($e + inner::shift - 3)"),
    Idiom("namespace", "($e + inner::deep::shift - 5)"),
    Idiom("namespace", "($e + inner::fixed - 3)"),
    Idiom("namespace", "inner::unshifted($e)"),
    Idiom("namespace", "($e + ::shift - 7)", start=("const int shift = n + 1;", "acc += shift;")),
    Idiom("namespace", "($e + $v::shift - 5)", start=("namespace $v = inner::deep;",)),
    Idiom("namespace", "($e + $v::shift - 5)", here=("namespace $v = inner::deep;",)),
    Idiom("namespace", "($e + fixed - 3)", here=("using inner::fixed;",)),
    Idiom("namespace", "($e + Limits<int>::fixed - Limits<char>::fixed - 3)"),
    Idiom("namespace", "($e + int(Side::fixed) - 2)"),
    Idiom("namespace", "($e + size_of<float> - 4)"),

    Idiom("inheritance", "view.at($e)", takes_view=True),
    Idiom("inheritance", "($e + view.Origin::first - 3)", takes_view=True),
    Idiom("inheritance", "($e + static_cast<const Margin &>(view).first - 5)", takes_view=True),
    Idiom("inheritance", "($e + margin_of(view) - 5)", takes_view=True),
    Idiom("inheritance", "view.within($e)", takes_view=True),
    Idiom("inheritance", "($e + $v.first - 3)", start=("const Origin &$v = view;",), takes_view=True),
    Idiom("inheritance", "($e + $v->first - 5)", start=("const Margin *$v = &view;",), takes_view=True),
    Idiom("inheritance", "($e + $v.first - 5)", here=("const Margin $v = view;",), takes_view=True),
    Idiom("inheritance", "$v.at($e)", start=("const View $v = make_view();",)),
    Idiom("inheritance", "Cursor().at($e)"),

    Idiom("reference", "$v", here=("const int &$v = $e;",)),
    Idiom("reference", "$v", here=("int $v = 1;", "int &also_$v = $v;", "also_$v = $e;")),
    Idiom("reference", "$v", here=("int $v = $e + 3;", "advance($v, -3);")),
    Idiom("reference", "second_of<int>(1, $e)"),
    Idiom("reference", "($e + $v - 3)", start=("int ${v}_is = 9;", "const int &$v = ${v}_is;", "${v}_is = 3;")),
    Idiom("reference", "($e + (int)$v - 3)", start=("int ${v}_was = 3;", "const long &$v = ${v}_was;", "${v}_was = 9;", "acc += ${v}_was;")),
    Idiom("reference", "($v - ${v}_more)", here=("const auto [$v, ${v}_more] = make_int2($e + 3, 3);",)),
    Idiom("reference", "$v", here=("auto &$v = $e;",), needs_counter=True),

    Idiom("lambda", "$v($e)", start=("auto $v = [](int i) { return i; };",)),
    Idiom("lambda", "$v($e)", start=("int ${v}_by = 3;", "auto $v = [=](int i) { return i + ${v}_by - 3; };", "${v}_by = 9;")),
    Idiom("lambda", "$v($e)", start=("int ${v}_by = 9;", "auto $v = [&](int i) { return i + ${v}_by - 3; };", "${v}_by = 3;")),
    Idiom("lambda", "$v($e)", start=("auto $v = [n = 3](int i) { return i + n - 3; };",)),
    Idiom("lambda", "$v($e - n)", start=("auto $v = [&size = n](int i) { return i + size; };",)),
    Idiom("lambda", "$v($e + 3)", start=("auto $v = [](auto i, int by = 3) { return i - by; };",)),
    Idiom("lambda", "([](int n) { return n; })($e)"),
    Idiom("lambda", "$v", here=("const int $v = [was = (int)$e]() mutable { return was++; }();",)),
    Idiom("lambda", "$v", here=("const int $v = [=]() mutable { $e += 3; return $e - 3; }();",), needs_counter=True),

    Idiom("overload", "by_type((int)$e)"),
    Idiom("overload", "by_type((long)(int)$e + 3)"),
    Idiom("overload", "inner::by_type((int)$e + 5)"),
    Idiom("overload", "value_of(inner::Index((int)$e))"),
    Idiom("overload", "(inner::Index((int)$e) + 3).value"),
    Idiom("overload", "static_cast<int>(inner::Index((int)$e + 2))"),
    Idiom("overload", "specialised<short>($e + 3)"),
    Idiom("overload", "$v.at($e)", start=("ByConstness $v;",)),
    Idiom("overload", "$v.at($e + 3)", start=("const ByConstness $v{};",)),
    Idiom("overload", "($e + if_const($e))", needs_counter=True),

    Idiom("decltype", "($v - 3)", here=("decltype($e) $v = $e;", "$v += 3;"), needs_counter=True),
    Idiom("decltype", "($v - 3)", here=("decltype(auto) $v = $e;", "$v += 3;"), needs_counter=True),
    Idiom("decltype", "($e + Kind<decltype($e)>::qualifiers)", needs_counter=True),
    Idiom("decltype", "($e + Kind<decltype(n)>::qualifiers)"),
    Idiom("decltype", "decltype(n)($e)"),
    Idiom("decltype", "(int)$v", here=("using Number = long;", "const Number $v = (int)$e + (sizeof(Number) - 8);")),
]

# Spellings of the element $a[$e] of a source.
SOURCES = [
    Idiom("overload", "span_of($a)[$e]"),
    Idiom("overload", "$v[$e]", start=("const auto $v = span_of($a);",), keeps_pointer=True),
    Idiom("inheritance", "$v.at($e)", start=("const auto $v = window_on($a);",), keeps_pointer=True),
    Idiom("reference", "$v[$e]", start=("auto &$v = $a;",)),
    Idiom("reference", "inner::element($a, $e)"),
    Idiom("lambda", "$v($e)", start=("auto $v = [&](int i) -> auto & { return $a[i]; };",)),
    Idiom("lambda", "$v($e)", start=("auto $v = [from = $a](int i) -> auto & { return from[i]; };",), keeps_pointer=True),
    Idiom("decltype", "static_cast<decltype(+$a)>($a)[$e]"),
]


class Spelling:
    """One use of an idiom in a kernel, which gets the statements and the parameter that it needs."""

    def __init__(self, kernel, idiom, name, source=""):
        self.idiom, self.names = idiom, {"v": name, "a": source}
        start = self.filled_in(idiom.start, "")
        if not set(start) <= set(kernel.preamble):
            kernel.preamble += start
        if idiom.takes_view:
            kernel.add_role("view", "View view")
        kernel.features.add(f"idiom:{idiom.kind}")

    def filled_in(self, lines, value):
        return [Template(line).substitute(self.names, e=atom(value)) for line in lines]

    def statements(self, value):
        return self.filled_in(self.idiom.here, value)

    def of(self, value):
        return self.filled_in([self.idiom.expression], value)[0]


def choose_spelling(kernel, name, suits):
    """A spelling of a value by one of the idioms that the predicate `suits` accepts."""
    return Spelling(kernel, kernel.dice.one_of(*filter(suits, VALUES)), name)
