"""A seeded generator of race-free CUDA kernels, for differential testing.

Kernel N is the same wherever it appears, so a failure is named by one number. Each kernel stages one to three
operands through shared memory and hashes what it reads, so that any wrong byte reaches its output.

    choices.py     weighted draws, element types and sizes
    layouts.py     where a tile lives, and how an element of it is spelled
    mappings.py    which thread copies which element
    operands.py    one operand: its guards, addresses and copy statement
    loops.py       the forms of the tile loop
    idioms.py      C++ spellings of a value: namespaces, inheritance, references, lambdas, overloads, decltype
    traps.py       near misses, which make some rewrite wrong
    entries.py     how a kernel is declared and called
    kernel.py      puts a kernel together
    launches.py    its host code: ragged, empty and misaligned problems in buffers of the exact size
    disguises.py   host code that changes a launch out of plain sight
    edits.py       edits made after the rewrite
    boxes.py       another family, numbered from FIRST_BOX_KERNEL: tensors of rank 1 to 5, and write-backs
    box_launches.py  their host code
    waves.py       a third, from FIRST_WAVE_KERNEL: partial waves, masked lanes, padding, swizzles and halos
    matrices.py    a fourth, from FIRST_MATRIX_KERNEL: ldmatrix, mma.sync and wmma, and shared addresses in integers
    program.py     many kernels in one program
"""
from .boxes import BoxKernel
from .edits import edited, edited_lines
from .kernel import Kernel
from .matrices import MatrixKernel
from .program import closed_program, open_program
from .traps import AFFECTS_WHOLE_FILE
from .waves import WaveKernel

__all__ = ["AFFECTS_WHOLE_FILE", "FIRST_BOX_KERNEL", "FIRST_MATRIX_KERNEL", "FIRST_WAVE_KERNEL", "Kernel", "closed_program",
           "edited", "edited_lines", "make_kernel", "open_program"]

FIRST_BOX_KERNEL, FIRST_WAVE_KERNEL, FIRST_MATRIX_KERNEL = 1000000, 2000000, 3000000


def make_kernel(seed):
    if seed >= FIRST_MATRIX_KERNEL:
        return MatrixKernel(seed)
    return WaveKernel(seed) if seed >= FIRST_WAVE_KERNEL else BoxKernel(seed) if seed >= FIRST_BOX_KERNEL else Kernel(seed)
