"""Host code that gives a variable one value in plain sight and then another, which is the one that the launch gets.

In each, $v is the variable, $t its type, and $old and $new the values.
"""
from string import Template

DECLARATION = "$t $v = $old;"

DISGUISES = {
    "init-capture": [DECLARATION, "auto change_$v = [&, &target = $v] { target = $new; };", "change_$v();"],
    "captured address": [DECLARATION, "[&, target = &$v] { *target = $new; }();"],
    "capture by reference": [DECLARATION, "[&] { $v = $new; }();"],
    "designated reference": [DECLARATION, "Referring<$t> to_$v{.target = $v};", "to_$v.target = $new;"],
    "designated pointer": [DECLARATION, "Setting<$t *> to_$v = {.wanted = &$v};", "*to_$v.wanted = $new;"],
    "designated field": ["const Setting<$t> ${v}_setting = {.usual = $old, .wanted = $new};", "$t $v = ${v}_setting.wanted;"],
    "token pasting": [DECLARATION, "PASTE($head, $tail) = $new;"],
    "reference": [DECLARATION, "auto &also_$v = $v;", "also_$v = $new;"],
    "structured binding": [DECLARATION, "auto [also_$v] = Referring<$t>{$v};", "also_$v = $new;"],
    "conditional operand": [DECLARATION, "$t spare_$v = $old;", "(at_run_time(1) ? $v : spare_$v) = $new;"],
    "comma operand": [DECLARATION, "(at_run_time(1), $v) = $new;"],
    "reference parameter": [DECLARATION, "change<$t>($v, $new);"],
    "destructor": [DECLARATION, "ChangesLast<$t>{$v, $new};"],
    "const cast": [DECLARATION, "auto const &seen_$v = $v;", "const_cast<$t &>(seen_$v) = $new;"],
    "host only": [DECLARATION, "#ifndef __CUDA_ARCH__", "$v = $new;", "#endif"],
    "other on the device": ["#ifdef __CUDA_ARCH__", "$t const $v = $old;", "#else", "$t const $v = $new;", "#endif"],
    "default argument": ["auto choose_$v = [&](bool is_usual = false) -> $t { if (is_usual) return $old; return $new; };", "$t $v = choose_$v();"],
}


def disguised(disguise, type_name, name, old, new):
    values = {"t": type_name, "v": name, "old": old, "new": new, "head": name[:2], "tail": name[2:]}
    return [Template(line).substitute(values) for line in DISGUISES[disguise]]
