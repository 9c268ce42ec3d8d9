"""How a kernel is declared and called: its namespace, linkage and prototype, and a rival that shares its name."""
import re

from .choices import indented


class Entry:
    def __init__(self, kernel):
        dice, is_template = kernel.dice, kernel.size_style == "template"
        self.kernel = kernel
        self.scope = dice.weighted({None: 12, "named": 3, "nested": 1, "anonymous": 1, "inline": 0.5})
        self.rival = dice.weighted({None: 12, "overload": 1, "specialisation": is_template and 2})
        self.linkage = dice.weighted({"": 12, "static ": self.rival != "specialisation" and 2,
                                      'extern "C" ': not is_template and not self.rival and self.scope != "anonymous" and 1})
        self.has_prototype = dice.chance(0.12)
        self.has_bounds = dice.chance(0.5 if self.has_prototype else 0.12)
        self.call_style = self.rival or dice.weighted({"chevrons": 16, "pointer": 1, "pasted name": 1, "runtime call": 0.7, "in a lambda": 1})
        kernel.features.update({f"scope:{self.scope}", f"linkage:{self.linkage.strip() or None}", f"call:{self.call_style}"})
        kernel.features.update({"prototype"} if self.has_prototype else ())

    # ---- Device ----

    def in_scope(self, lines):
        """A named namespace has twins of its own for names in idioms.cuh."""
        name = f"{self.kernel.prefix}_space"
        opening = {None: None, "named": f"namespace {name} {{", "nested": f"namespace {name}::detail {{", "anonymous": "namespace {",
                   "inline": f"inline namespace {name} {{"}[self.scope]
        twins = ["constexpr int shift = 11, fixed = 13;"] * (self.scope in ("named", "nested"))
        return [opening] + twins + lines + ["}"] if opening else lines

    def head(self, signature, bounds=""):
        kernel = self.kernel
        return (kernel.template_header(["int MODE"] * (self.rival == "specialisation"))
                + [f"{self.linkage}__global__ void {bounds}{kernel.name}({signature})"])

    def definition(self, signature, body, hint):
        kernel = self.kernel
        bounds = f"__launch_bounds__({max(sizes.threads for sizes in kernel.variants)}) " * self.has_bounds
        lines = self.head(signature, bounds)
        lines = lines[:-1] + [lines[-1] + ";"] + hint + self.head(signature) if self.has_prototype else hint + lines
        lines += ["{"] + indented(body) + ["}"]
        rival_body = ["{", "    atomicAdd(out, 1 + (int)n);", "}"]
        if self.rival == "overload":
            lines += self.head(signature.replace("int n,", "float n,")) + rival_body
        elif self.rival == "specialisation":
            signature = re.sub(r"\bT\b", kernel.sizes.element.name, signature)
            lines += [f"template <> __global__ void {kernel.name}<{', '.join(kernel.template_arguments(kernel.sizes))}, 1>({signature})"] + rival_body
        return lines

    # ---- Host ----

    def callee(self, template_arguments):
        kernel = self.kernel
        qualifier = {"named": f"{kernel.prefix}_space::", "nested": f"{kernel.prefix}_space::detail::"}.get(self.scope, "")
        name = f"PASTE(kernel_, {kernel.seed})" if self.call_style == "pasted name" else kernel.name
        return qualifier + name + (f"<{', '.join(template_arguments)}>" if template_arguments else "")

    def call(self, template_arguments, configuration, arguments, calls_rival):
        """`configuration` is the grid, the block and any dynamic bytes, and `arguments` maps roles to their text."""
        callee, chevrons, listed = self.callee(template_arguments), f"<<<{', '.join(configuration)}>>>", ", ".join(arguments.values())
        if self.call_style == "overload":
            listed = ", ".join({**arguments, "n": "extent"}.values())
            return ([f"auto launch = [&](auto extent) {{ {callee}{chevrons}({listed}); }};", f"launch({arguments['n']});"]
                    + ["launch(512.0f);"] * calls_rival)
        if self.call_style == "specialisation":
            callee = self.callee(template_arguments + ["decltype(mode)::value"])
            return [f"auto launch = [&](auto mode) {{ {callee}{chevrons}({listed}); }};", "launch(Mode<0>());"] + ["launch(Mode<1>());"] * calls_rival
        if self.call_style == "runtime call":
            names = [f"argument{number}" for number in range(len(arguments))]
            grid, block, dynamic_bytes = (configuration + ["0"])[:3]
            return [f"auto {name} = {value};" for name, value in zip(names, arguments.values())] + [
                f"void *arguments[] = {{{', '.join('&' + name for name in names)}}};",
                f"cudaLaunchKernel((const void *){callee}, {grid}, {block}, arguments, {dynamic_bytes}, 0);"]
        return {"pointer": [f"auto *entry = {callee};", f"entry{chevrons}({listed});"],
                "in a lambda": [f"[&] {{ {callee}{chevrons}({listed}); }}();"]}.get(self.call_style, [f"{callee}{chevrons}({listed});"])
