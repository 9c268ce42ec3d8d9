"""What the tests of the command line share: a scratch directory for each test, and small sources to put in it."""
import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[2]
COPYLIFT = os.environ["COPYLIFT"]


def kernel(name="multiply", prefix=""):
    """A tile loop that the default plan pipelines."""
    return f"""{prefix}__global__ void {name}(const float *a, const float *b, float *c, int n)
{{
    __shared__ float as[16][16];
    __shared__ float bs[16][16];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int k = 0; k < n; k += 16) {{
        as[ty][tx] = a[row * n + k + tx]; // left tile
        bs[ty][tx] = b[(k + ty) * n + col];
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum += as[ty][i] * bs[i][tx]; // product
        __syncthreads();
    }}
    c[row * n + col] = sum;
}}
"""


def launch(name="multiply", function="run", block="dim3(16, 16)"):
    return f"""void {function}(const float *a, const float *b, float *c, int n)
{{
    {name}<<<dim3(n / 16, n / 16), {block}>>>(a, b, c, n);
}}
"""


# It has a reason with a hint: a copy that is waited for at once gains nothing.
LONE_COPY = """__global__ void reverse(const float *in, float *out)
{
    __shared__ float line[64];
    line[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = line[63 - threadIdx.x];
}
"""

INCLUDE = "#include <copylift/async.h>"


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name).resolve()

    def write(self, name, contents):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def read(self, name):
        return (self.dir / name).read_bytes().decode(errors="surrogateescape")

    def call(self, *command, status=0, env=None, **keywords):
        """Runs a command in the scratch directory and checks its status. Output keeps its bytes and line ends."""
        words = [str(word) for word in command]
        keywords.setdefault("cwd", self.dir)
        environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        done = subprocess.run(words, capture_output=True, env=environment, **keywords)
        done.stdout, done.stderr = (said.decode(errors="surrogateescape") for said in (done.stdout, done.stderr))
        if status is not None:
            self.assertEqual(done.returncode, status, ascii(shlex.join(words)) + "\n" + done.stderr + done.stdout[-2000:])
        return done

    def rewrite(self, *arguments, **keywords):
        return self.call(COPYLIFT, "rewrite", *arguments, **keywords)

    def report(self, *arguments, **keywords):
        return json.loads(self.rewrite("--format", "json", *arguments, **keywords).stdout)

    def snapshot(self, name="."):
        """Every file under a directory, hidden ones too, with its bytes."""
        root = self.dir / name
        return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}

    def rewritten_files(self):
        return sorted(name for name, contents in self.snapshot().items() if b"copylift::" in contents)

    def assertHasAsyncCopies(self, binary, expected=True):
        self.assertEqual("LDGSTS" in self.call("cuobjdump", "-sass", binary).stdout, expected, binary)


def cuda_flags():
    """What clang needs to find nvcc's toolkit. nvcc is asked, since the one on PATH may be a wrapper."""
    said = subprocess.run(["nvcc", "--dryrun", "-c", "none.cu"], capture_output=True, text=True, check=True).stderr
    top, headers = (Path(re.search(pattern, said)[1]).resolve() for pattern in (r"TOP=(.*)", r'INCLUDES="-I(.*?)"'))
    root = next(path for path in (top, *top.parents) if (path / "nvvm").is_dir())
    return [f"--cuda-path={root}", f"-isystem{headers}", "-Wno-unknown-cuda-version"]


def hip_compiler(*targets):
    """clang with Debian's HIP headers, as a command that compiles device code."""
    return ["clang++-22", "-x", "hip", "-nogpulib", "-include", SOURCE_DIR / "frontend/declarations/hip/compatibility.h",
            *(f"--offload-arch={target}" for target in targets), "--cuda-device-only", "-O3"]


def kernels_of(report):
    return [entry for file in report["files"] for entry in file["kernels"]]


def main():
    unittest.main(verbosity=2)
