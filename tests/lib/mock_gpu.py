"""A machine that seems to have a GPU: the vendors' queries answer, and programs link with tests/bench/mock_runtime.cpp."""
import os

from harness import SOURCE_DIR, Case, kernel, launch

PROGRAM = kernel() + launch() + """
int main(int count, char **)
{
    float *a, *b, *c;
    cudaMalloc((void **)&a, 4096), cudaMalloc((void **)&b, 4096), cudaMalloc((void **)&c, 4096);
    run(a, b, c, 32);
    run(a, b, c, 32);
    if (count > 1)
        run(a, b, c, 16);
}
"""


class MockCase(Case):
    def program(self, name, text):
        self.write(name, f"#!/bin/sh\n{text}\n").chmod(0o755)

    def mock_gpu(self, **settings):
        """The environment to run in. The flags that link the mock are in self.link_flags."""
        if not (self.dir / "libmock.a").exists():
            self.call("c++", "-c", "-fPIC", SOURCE_DIR / "tests/bench/mock_runtime.cpp")
            self.call("ar", "rc", "libmock.a", "mock_runtime.o")
            self.program("bin/__nvcc_device_query", "printf 80")
            self.program("bin/amdgpu-arch", "echo gfx950")
        self.link_flags = ["-O0", "-cudart", "none", "-cudadevrt", "none", "-L.", "-lmock"]
        return {"PATH": f"{self.dir}/bin:{os.environ['PATH']}", **settings}
