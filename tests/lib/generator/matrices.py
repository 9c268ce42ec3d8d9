"""Matrix-core kernels for NVIDIA: tiles of halves that ldmatrix, wmma or inline loads read, through pointers and through
addresses held as integers. Each is also launched with blocks and dynamic sizes that its plan was not made for."""
from .boxes import under
from .choices import Dice, indented

READERS = {"x4": 5, "x4.trans": 2, "x2": 2, "x1": 0.5, "ld.shared": 1, "plain": 1, "wmma a": 3, "wmma b": 2}
# How a reader comes by its address.
FORMS = {"subscript": 6, "sum": 3, "row pointer": 2, "early pointer": 2, "early integer": 3, "early xor": 1.5, "stepped": 1, "table": 0.5}
TWISTS = {None: 9, "two phases": 2, "break": 1, "twice": 1, "read after": 1, "epilogue": 4, "resident": 1.5, "kept above": 1, "feeds": 1.5}
BLOCK_COUNT, MOST_THREADS = 2, 128


class Tile:
    def __init__(self, kernel, name):
        dice = kernel.dice
        self.kernel, self.name, self.array = kernel, name, name + "s"
        self.rows, self.columns = dice.one_of(16, 16, 32), dice.one_of(16, 32, 32, 64, 64, 48)
        self.reader = dice.weighted(READERS)
        self.is_wmma = self.reader.startswith("wmma")
        self.storage = "dynamic" if kernel.is_dynamic else dice.one_of("rows", "rows", "flat")
        self.pad = dice.one_of(0, 0, 0, 0, 8, 16)
        can_swizzle = not self.is_wmma and not self.pad and self.columns in (32, 64)
        self.is_swizzled = can_swizzle and dice.chance(0.3)
        self.form = dice.weighted({form: weight for form, weight in FORMS.items() if self.allows(form)})
        self.wrapper = dice.one_of("inline", "macro", "helper", "if constexpr")
        self.filler = dice.weighted({"vector": 6, "counted": 2, "guarded": 2, "helper": 2, "element": 1, "past the row": not self.pad and 1,
                                     "cast": not self.pad and 1.5})
        if self.is_swizzled and self.filler in ("element", "past the row", "cast"):
            self.filler = "vector"
        self.pitch = f"{kernel.constant(name.upper(), self.columns)}{f' + {self.pad}' * bool(self.pad)}"
        self.width = kernel.constant(name.upper(), self.columns)
        self.count = self.rows * (self.columns + self.pad)
        kernel.features.update(f"matrix-{key}:{getattr(self, key)}" for key in ("reader", "storage", "pad", "is_swizzled", "form", "filler"))

    def allows(self, form):
        if form == "early xor":
            return self.is_swizzled and self.reader != "plain" and self.kernel.sizes == "literal"
        if form in ("early integer", "table", "stepped"):
            return not self.is_wmma and self.reader != "plain" and not (form == "stepped" and self.is_swizzled)
        return True

    def declaration(self, offset):
        if self.storage == "dynamic":
            return f"__half *{self.array} = pool + {offset};"
        extents = f"[{self.rows}][{self.pitch}]" if self.storage == "rows" else f"[{self.rows} * ({self.pitch})]"
        return f"__shared__ __align__({128 if self.form == 'early xor' else 32}) __half {self.array}{extents};"

    def column(self, row, chunk):
        return f"swizzle_{self.kernel.seed}<{self.width}>({row}, {chunk}) * 8" if self.is_swizzled else f"({chunk}) * 8"

    def at(self, row, column, is_sum=False):
        if self.storage == "rows":
            return f"({self.array}[{row}] + ({column}))" if is_sum else f"&{self.array}[{row}][{column}]"
        return f"({self.array} + ({row}) * ({self.pitch}) + {column})" if is_sum else f"&{self.array}[({row}) * ({self.pitch}) + {column}]"

    # ---- Filling ----

    def fill(self):
        chunks, source = f"{self.width} / 8", f"&{self.name}[(t * {self.rows} + r) * {self.width} + c * 8]"
        split = f"const int r = i / ({chunks}), c = i % ({chunks});"
        value, loop = f"*(const uint4 *){source}", f"for (int i = threadIdx.x; i < {self.rows} * {chunks}; i += blockDim.x)"
        target = f"*(uint4 *){self.at('r', self.column('r', 'c'))}"
        if self.filler == "helper":
            self.kernel.helpers.append("\n".join(
                [f"__device__ void fill_{self.name}_{self.kernel.seed}(__half *to, const __half *from, int width, int pitch)"]
                + under("", under(f"for (int i = threadIdx.x; i < {self.rows} * width / 8; i += blockDim.x)", [
                    "const int r = i / (width / 8), c = i % (width / 8);",
                    f"*(uint4 *)(to + r * pitch + {self.column('r', 'c').replace(self.width, str(self.columns))}) = ((const uint4 *)from)[i];"]))))
            return [f"fill_{self.name}_{self.kernel.seed}({self.at('0', '0')}, {self.name} + t * {self.rows} * {self.width}, {self.width}, {self.pitch});"]
        if self.filler == "element":
            return under(f"for (int i = threadIdx.x; i < {self.rows} * {self.width}; i += blockDim.x)",
                         [f"{self.at(f'i / {self.width}', f'i % {self.width}')[1:]} = {self.name}[t * {self.rows} * {self.width} + i];"])
        if self.filler == "past the row":
            return under(loop, [split, f"*(uint4 *){self.at('0', 'i * 8')} = {value};"])
        if self.filler == "cast":
            return under(loop, [split, f"((uint4 *){self.array})[i] = {value};"])
        if self.filler == "counted":
            return under(f"for (int pass = 0; pass < ({self.rows} * {chunks} + 31) / 32; pass++)", [
                "const int i = pass * 32 + threadIdx.x;", split, f"if (threadIdx.x < 32 && i < {self.rows} * {chunks}) {target} = {value};"])
        return under(loop, [split, f"{target} = {f't * {self.rows} + r < limit ? {value} : make_uint4(0, 0, 0, 0)' if self.filler == 'guarded' else value};"])

    # ---- Reading ----

    def row(self):
        first = f"warp % {self.rows // 16} * 16"
        return first if self.is_wmma else f"{first} + lane % 16"

    def chunk(self, step):
        return f"2 * {step}" if self.is_wmma else f"2 * {step} + lane / 16"

    def before_loop(self):
        held = self.kernel.to_integer
        first = self.at(self.row(), self.column(self.row(), self.chunk("0")))
        return {"early pointer": [f"const __half *{self.name}_row = {self.at(self.row(), '0')};"],
                "early integer": [f"const unsigned {self.name}_row = {held(self.at(self.row(), '0'))};"],
                "early xor": [f"const unsigned {self.name}_first = {held(first)};"],
                "table": [f"unsigned {self.name}_table[{self.width} / 16];", f"for (int k = 0; k < {self.width} / 16; k++)",
                          f"    {self.name}_table[k] = {held(self.at(self.row(), self.column(self.row(), self.chunk('k'))))};"]}.get(self.form, [])

    def address(self):
        """For step k, and whether it is an integer."""
        column = self.column(self.row(), self.chunk("k"))
        return {"subscript": (self.at(self.row(), column), False), "sum": (self.at(self.row(), column, True), False),
                "row pointer": (f"(row + {column})", False), "early pointer": (f"({self.name}_row + {column})", False),
                "early integer": (f"{self.name}_row + {column} * 2", True), "early xor": (f"{self.name}_first ^ k * 32", True),
                "stepped": ("at", True), "table": (f"{self.name}_table[k]", True)}[self.form]

    def by_assembly(self, address):
        count, seed = {"x2": 2, "x1": 1}.get(self.reader, 4), self.kernel.seed
        opcode = "ld.shared.v4.u32" if self.reader == "ld.shared" else f"ldmatrix.sync.aligned.m8n8.{self.reader}.shared.b16"

        def statement(operand):
            outputs = ", ".join(f'"=r"(r[{i}])' for i in range(count))
            registers = ", ".join(f"%{i}" for i in range(count))
            return f'asm volatile("{opcode} {{{registers}}}, [%{count}];" : {outputs} : "r"({operand}){self.kernel.clobber})'

        name = f"load_{self.name}_{seed}"
        if self.wrapper == "inline":
            return statement(address) + ";"
        if self.wrapper == "if constexpr":
            helper = (f"template <int Width> __device__ void {name}(unsigned *r, unsigned address)\n{{\n"
                      f"    if constexpr (Width > 8)\n        {statement('address')};\n    else\n"
                      '        asm volatile("st.shared.u32 [%0], %1;" :: "r"(address), "r"(r[0]));\n}')
            name += f"<{self.width}>"
        elif self.wrapper == "macro":
            helper = f"#define {name}(r, address) {statement('address')}"
        else:
            helper = f"__device__ void {name}(unsigned *r, unsigned address) {{ {statement('address')}; }}"
        if helper not in self.kernel.helpers:
            self.kernel.helpers.append(helper)
        return f"{name}(r, {address});"

    def use(self):
        address, is_integer = self.address()
        if self.is_wmma:
            order = "col_major" if self.columns > 32 else "row_major"
            lines = [f"wmma::fragment<wmma::matrix_{self.reader[-1]}, 16, 16, 16, __half, wmma::{order}> part;",
                     f"wmma::load_matrix_sync(part, {address}, {self.pitch});",
                     "for (int e = 0; e < part.num_elements; e++) hash = hash * 31 + __half_as_ushort(part.x[e]);",
                     "unsigned r[4] = {hash, hash, hash, hash};"]
        elif self.reader == "plain":
            lines = [f"const uint4 v = *(const uint4 *){address};", "unsigned r[4] = {v.x, v.y, v.z, v.w};"]
        else:
            lines = ["unsigned r[4] = {};", self.by_assembly(address if is_integer else self.kernel.to_integer(address))]
        lines += [f"mma_{self.kernel.seed}(sum, r);", "hash = (((hash * 7 + r[0]) * 7 + r[1]) * 7 + r[2]) * 7 + r[3];"]
        first = {"row pointer": [f"const __half *row = {self.at(self.row(), '0')};"],
                 "stepped": [f"unsigned at = {self.kernel.to_integer(self.at(self.row(), 'lane / 16 * 8'))};"]}.get(self.form, [])
        return under("", first + under(f"for (int k = 0; k < {self.width} / 16; k++)", lines + ["at += 32;"] * (self.form == "stepped")))


class MatrixKernel:
    size_style, edited_sizes, variants = "literal", None, (None,)

    def __init__(self, seed):
        self.seed, self.name, self.dice, self.launches = seed, f"kernel_{seed}", Dice(seed), self
        dice = self.dice
        self.threads, self.is_dynamic = dice.one_of(32, 64, 64, 128), dice.chance(0.3)
        self.sizes, self.twist = dice.one_of("literal", "literal", "macro", "constexpr"), dice.weighted(TWISTS)
        self.clobber, self.converts_by_assembly = dice.one_of("", ' : "memory"'), dice.chance(0.3)
        self.features = {f"matrix-twist:{self.twist}", f"matrix-sizes:{self.sizes}"}
        self.definitions, self.helpers = {}, []
        self.tiles = [Tile(self, name) for name in "ab"[:dice.one_of(1, 2, 2)]]
        self.tile_halves = sum(tile.count for tile in self.tiles)
        # What the epilogue passes through shared memory, or what is kept there all through the loop, in halves.
        self.other_halves = dice.one_of(2048, 3 * self.tile_halves) if self.twist == "epilogue" else 256
        body = self.write()
        self.device = "\n".join([*self.definitions.values(), *self.common_helpers(), *self.helpers, *body]) + "\n"
        self.host = self.run_function()

    def constant(self, name, value):
        if self.sizes == "literal":
            return str(value)
        name = f"{name}_{self.seed}"
        self.definitions[name] = f"#define {name} {value}" if self.sizes == "macro" else f"constexpr int {name} = {value};"
        return name

    def to_integer(self, pointer):
        return f"address_{self.seed}({pointer})" if self.converts_by_assembly else f"(unsigned)__cvta_generic_to_shared({pointer})"

    def common_helpers(self):
        return [f"__device__ unsigned address_{self.seed}(const void *pointer)", "{", "    unsigned address;",
                '    asm("{ .reg .u64 t; cvta.to.shared.u64 t, %1; cvt.u32.u64 %0, t; }" : "=r"(address) : "l"(pointer));',
                "    return address;", "}",
                f"template <int Width> __device__ int swizzle_{self.seed}(int row, int chunk)", "{",
                "    if constexpr (Width >= 64) return chunk ^ row % 8;", "    else return chunk ^ row / 2 % 4;", "}",
                f"__device__ void mma_{self.seed}(int *d, const unsigned *r)", "{",
                '    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"',
                f'                 : "+r"(d[0]), "+r"(d[1]) : "r"(r[0]), "r"(r[1]){self.clobber});', "}"]

    def iteration(self):
        barrier = ["__syncthreads();"]
        if self.twist == "two phases":
            return [line for tile in self.tiles for line in tile.fill() + barrier + tile.use()] + barrier
        first = self.tiles[0]
        extra = {"resident": ["hash += other[(threadIdx.x + t) % 128];"], "break": ["if (t == limit % 4) break;"],
                 "feeds": [f"if constexpr (Feeds) ((unsigned *)a)[(t + 1) * {first.rows} * {first.width} / 2 + threadIdx.x] = hash;"]}
        lines = [line for tile in self.tiles for line in tile.fill()] + barrier + [line for tile in self.tiles for line in tile.use()]
        return lines + barrier + extra["break"] if self.twist == "break" else lines + extra.get(self.twist, []) + barrier

    def after_loop(self):
        if self.twist == "read after":
            return under("if (steps)", self.tiles[0].use())
        if self.twist == "epilogue":
            words = self.other_halves // 2
            return [f"for (int i = threadIdx.x; i < {words}; i += blockDim.x) other[i] = hash + i;", "__syncthreads();",
                    f"for (int i = threadIdx.x; i < {words}; i += blockDim.x) hash = hash * 3 + other[{words - 1} - i];"]
        return ["hash += other[127 - threadIdx.x];"] * (self.twist == "kept above")

    def write(self):
        offsets = [sum(tile.count for tile in self.tiles[:i]) for i in range(len(self.tiles))]
        body = ["extern __shared__ __align__(128) __half pool[];"] * self.is_dynamic
        body += [tile.declaration(offset) for tile, offset in zip(self.tiles, offsets)]
        if self.twist in ("epilogue", "resident", "kept above"):
            body.append(f"unsigned *other = (unsigned *)(pool + {0 if self.twist == 'epilogue' else self.tile_halves});" if self.is_dynamic
                        else f"__shared__ unsigned other[{self.other_halves // 2}];")
        body += ["const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;", "unsigned hash = threadIdx.x;", "int sum[2] = {};"]
        body += [f"{tile.name} += blockIdx.x * (steps + 1) * {tile.rows} * {tile.width};" for tile in self.tiles]
        if self.twist in ("resident", "kept above"):
            body += ["for (int i = threadIdx.x; i < 128; i += blockDim.x) other[i] = i * limit;", "__syncthreads();"]
        body += [line for tile in self.tiles for line in tile.before_loop()]
        loop = under("for (int t = 0; t < steps; t++)", self.iteration())
        body += (under("for (int round = 0; round < 2; round++)", loop) if self.twist == "twice" else loop) + self.after_loop()
        body.append("out[blockIdx.x * blockDim.x + threadIdx.x] = hash + sum[0] * 3 + sum[1];")
        pointers = [f"__half *{tile.name}" if self.twist == "feeds" else f"const __half *__restrict__ {tile.name}" for tile in self.tiles]
        return ["template <bool Feeds>"] * (self.twist == "feeds") + [
            f"__global__ void {self.name}({', '.join(pointers)}, int steps, int limit, unsigned *out)", "{", *indented(body), "}"]

    # ---- Host ----

    def launch(self, steps, threads, spare_halves=0, feeds=False):
        needed = {"epilogue": max(self.tile_halves, self.other_halves), "resident": self.tile_halves + 256,
                  "kept above": self.tile_halves + 256}.get(self.twist, self.tile_halves)
        dynamic = f", {2 * (needed + spare_halves)}" * self.is_dynamic
        buffers = [f"random_buffer<__half>({BLOCK_COUNT * (steps + 1) * tile.rows * tile.columns}, {i})" for i, tile in enumerate(self.tiles)]
        name = self.name + f"<{str(feeds).lower()}>" * (self.twist == "feeds")
        return [f"{name}<<<{BLOCK_COUNT}, {threads}{dynamic}>>>({', '.join(buffers)}, {steps}, {16 * steps - 5}, "
                f"random_buffer<unsigned>({BLOCK_COUNT * threads}, 9));", "free_buffers();"]

    def function(self, name, launches):
        return "\n".join([f"void {name}_{self.seed}()"] + under("", [line for launch in launches for line in launch])) + "\n"

    def run_function(self, _compiled_as=None):
        other_threads = 96 if self.threads == MOST_THREADS else 2 * self.threads
        return self.function("run", [self.launch(4, self.threads), self.launch(3, self.threads, feeds=True), self.launch(0, self.threads),
                                     self.launch(3, other_threads),
                                     self.launch(2, self.threads, self.tile_halves + 64)])

    def misleading_function(self):
        return self.function("sample", [self.launch(4, self.threads, 2 * self.tile_halves * (self.seed % 2))])
