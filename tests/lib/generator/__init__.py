"""A seeded generator of race-free CUDA kernels, for differential testing.

Kernel N is the same wherever it appears, so a failure is named by one number. Each kernel stages one to three
operands through shared memory and hashes what it reads, so that any wrong byte reaches its output.

    choices.py     weighted draws, element types and sizes
    layouts.py     where a tile lives, and how an element of it is spelled
    mappings.py    which thread copies which element
    operands.py    one operand: its guards, addresses and copy statement
    loops.py       the forms of the tile loop
    traps.py       near misses, which make some rewrite wrong
    kernel.py      puts a kernel together
    launches.py    its host code: ragged, empty and misaligned problems in buffers of the exact size
    program.py     many kernels in one program
"""
from .kernel import Kernel
from .program import closed_program, open_program

__all__ = ["Kernel", "closed_program", "open_program"]
