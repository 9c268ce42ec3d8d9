"""Many kernels in one program, so that the cost of starting the compilers is shared."""
from pathlib import Path

SUPPORT = "".join((Path(__file__).parent / name).read_text() for name in ("support.cuh", "idioms.cuh"))


def includes(text):
    """The large headers are included only where they are used."""
    headers = ["cuda_runtime.h", "math.h", "stdio.h"] + ["cuda_fp16.h"] * ("__half" in text) + ["cooperative_groups.h"] * ("cg::" in text)
    headers += ["mma.h"] * ("wmma::" in text)
    return "".join(f"#include <{header}>\n" for header in headers)


def prelude(text):
    half_bits = "__device__ inline unsigned bits(__half v) { return __half_as_ushort(v); }\n"
    return includes(text) + "namespace wmma = nvcuda::wmma;\n" * ("wmma::" in text) + "namespace cg = cooperative_groups;\n" * ("cg::" in text) + half_bits * ("__half" in text) + SUPPORT


def main(kernels):
    calls = "".join(f"    run_{kernel.seed}();\n" for kernel in kernels)
    return f"int main()\n{{\n    fill_tables();\n{calls}    return cudaGetLastError() != cudaSuccess;\n}}\n"


def closed_program(kernels):
    """One file with a main, in which every launch can be seen."""
    text = "\n".join(kernel.device + "\n" + kernel.host for kernel in kernels)
    return f"{prelude(text)}\n{text}\n{main(kernels)}"


def open_program(kernels, library_name="kernels.cu"):
    """The text of a library with no main, and of a program that includes it. The program launches the kernels in ways
    that the library does not show: other blocks, aliased buffers, other template arguments and other macro values."""
    library, macros, runs = [], [], []
    for kernel in kernels:
        library.append(kernel.device)
        if kernel.size_style == "template" or kernel.seed % 4:
            library.append(kernel.launches.misleading_function())
        sizes = kernel.variants[-1] if kernel.size_style == "macro" and kernel.seed % 3 == 0 else kernel.edited_sizes
        if sizes != kernel.edited_sizes:
            macros += [f"#define {kernel.prefix}_{name} {value}\n" for name, value in kernel.constants(sizes).items()]
        runs.append(kernel.launches.run_function(sizes))
    library_text, runs_text = "\n".join(library), "\n".join(runs)
    return (f"{prelude(library_text + runs_text)}\n{library_text}",
            f"{includes(library_text + runs_text)}{''.join(macros)}#include \"{library_name}\"\n\n{runs_text}\n{main(kernels)}")
