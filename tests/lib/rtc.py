"""NVRTC and hipRTC, as CuPy and Jitify call them: one string of source, and no headers but those on the options' path."""
import ctypes
import ctypes.util
from pathlib import Path

from harness import cuda_flags


def compiled(library, prefix, product, source, options):
    def call(name, *arguments):
        return getattr(library, prefix + name)(*arguments)

    def fetch(what):
        size = ctypes.c_size_t()
        call(f"Get{what}Size", program, ctypes.byref(size))
        contents = ctypes.create_string_buffer(size.value + 1)
        call(f"Get{what}", program, contents)
        return contents.raw.rstrip(b"\0")

    program = ctypes.c_void_p()
    call("CreateProgram", ctypes.byref(program), source.encode(), b"kernel", 0, None, None)
    status = call("CompileProgram", program, len(options), (ctypes.c_char_p * len(options))(*map(str.encode, options)))
    assert (status, fetch("ProgramLog")) == (0, b""), fetch("ProgramLog").decode()
    return fetch(product)


def nvrtc_ptx(source, *options):
    root = Path(cuda_flags()[0].split("=")[1])
    return compiled(ctypes.CDLL(str(min(root.glob("lib*/libnvrtc.so*")))), "nvrtc", "PTX", source, options).decode()


def hiprtc_code(source, *options):
    library = ctypes.util.find_library("hiprtc") or ctypes.util.find_library("amdhip64")  # they were one before ROCm 5.3
    return compiled(ctypes.CDLL(library), "hiprtc", "Code", source, options)
