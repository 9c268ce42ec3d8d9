"""Near misses: race-free additions to a kernel, each of which makes some tempting rewrite wrong.

A trap adds statements at the kernel's hooks, which stand in this order:

    start; loop { top; COPY; after_copy; BARRIER; after_barrier; USE; after_use; BARRIER; bottom } finish

The second barrier may instead open the loop, ahead of `top`. A trap returns False if it does not suit the kernel.
"""
from .choices import atom, product, total

TRAPS = {}
AFFECTS_WHOLE_FILE = "affects the whole file"  # a feature: the rewriter takes more care with the kernels beside it


def trap(weight):
    def register(function):
        TRAPS[function] = weight
        return function
    return register


def has_both_barriers(kernel):
    return kernel.barrier_style in ("tail", "head", "extra")


def may_write_source(kernel):
    """Whether a block is the only one that reads the first element of each of its tiles, at a plain address."""
    operand = kernel.operands[0]
    shares_edges = operand.halo and (operand.has_row_halo or not operand.along_columns)
    return (has_both_barriers(kernel) and operand.is_per_block and not shares_edges and not kernel.loop.uses_grid_rows
            and operand.reads_in_place() and operand.guard != "wrap"
            and operand.load != "__ldg" and not kernel.has_role("alias"))


def source_write(kernel, k):
    """A statement by which one thread changes the first element of the tile at offset `k`."""
    operand, dice = kernel.operands[0], kernel.dice
    operand.is_restrict, kernel.may_overlap_partly = False, True
    index = total(operand.block_offset(), operand.loop_offset(k))
    element = operand.source_type
    route = dice.weighted({"argument": 5, "itself": not operand.moves_pointer() and 2, "table": 1, "helper": 1,
                           "atomic": operand.is_simple_number and element in ("int", "unsigned", "float") and 2})
    kernel.features.add(f"source-route:{route}")
    if route == "itself":
        operand.is_written = True
        kernel.add_role("alias", None)
    elif route == "table":
        kernel.add_role("alias", None)
        kernel.add_role("alias table", f"{element} *const *table")
    else:
        kernel.add_role("alias", f"{element} *other")
    value = "(acc & 63)" if operand.is_simple_number else f"marked<{element}>()"
    statement = {"itself": f"{operand.name}[{index}] = {value};", "table": f"table[0][{index}] = {value};",
                 "helper": f"put<{element}>(other[{index}], {value});", "atomic": f"atomicAdd(other + {atom(index)}, 3);"}
    actor = dice.one_of("0", f"{kernel.threads} - 1")
    return kernel.under(f"if ({kernel.tid} == {actor} && (int)({k}) >= 0 && {k} < n)",
                        [statement.get(route, f"other[{index}] = {value};")])


@trap(5)
def feeds_later_tile(kernel):
    if not may_write_source(kernel):
        return False
    distance = kernel.dice.one_of(1, 1, 2) * kernel.loop.direction
    lines = source_write(kernel, total(kernel.loop.k, product(str(distance), kernel.step)))
    if kernel.dice.chance(0.15):
        lines = ["#ifdef __CUDA_ARCH__"] + lines + ["#endif"]
    kernel.hooks[kernel.dice.one_of("after_use", "after_barrier")] += lines


@trap(7)
def writes_a_result_for_each_element(kernel):
    """As a scan or a filter does. No thread reads the source between the barriers, so the two may overlap in any way."""
    operand, dice = kernel.operands[0], kernel.dice
    if not may_write_source(kernel) or operand.halo or operand.guard in ("clamp", "no else, guarded use") or not operand.mapping.has_one_writer:
        return False
    operand.is_restrict, kernel.may_overlap_partly = False, True
    kernel.add_role("alias", f"{operand.source_type} *other")
    value = "(acc & 63)" if operand.is_simple_number else f"marked<{operand.source_type}>()"

    def write(row, column):
        position = operand.position(row, column)
        inside, statement = operand.inside(position), [f"other[{operand.offset(*position)}] = {value};"]
        return kernel.under(f"if ({inside})", statement) if inside else statement
    kernel.hooks[dice.one_of("after_use", "after_use", "after_barrier")] += operand.for_own_elements(write)


@trap(1.5)
def overwrites_current_source(kernel):
    if not may_write_source(kernel):
        return False
    kernel.hooks["after_barrier"] += source_write(kernel, kernel.loop.k)


@trap(2)
def writes_source_before_loop(kernel):
    if not may_write_source(kernel):
        return False
    kernel.hooks["start"] += source_write(kernel, kernel.dice.one_of("0", kernel.step))
    kernel.start_needs_barrier = True


@trap(1.5)
def clears_what_it_copied(kernel):
    operand = kernel.operands[0]
    if (not operand.is_per_block or operand.guard or not operand.mapping.has_one_writer or operand.load == "__ldg"
            or not operand.reads_in_place() or kernel.has_role("alias") or kernel.repeats):
        return False
    operand.is_restrict = False
    kernel.add_role("alias", f"{operand.source_type} *other")
    kernel.hooks["after_copy"] += operand.for_own_elements(
        lambda row, column: [f"other[{operand.offset(*operand.position(row, column))}] = marked<{operand.source_type}>();"])


@trap(1.5)
def writes_its_source_first(kernel):
    operand = kernel.operands[0]
    if (not operand.is_per_block or operand.guard or not operand.mapping.has_one_writer or operand.load == "__ldg"
            or not operand.reads_in_place() or kernel.has_role("alias")):
        return False
    operand.is_restrict = False
    kernel.add_role("alias", f"{operand.source_type} *other")
    value = "(acc & 63)" if operand.is_simple_number else f"marked<{operand.source_type}>()"
    kernel.hooks["top"] += operand.for_own_elements(
        lambda row, column: [f"other[{operand.offset(*operand.position(row, column))}] = {value};"])


@trap(1)
def rewrites_its_index_table(kernel):
    operand = kernel.operands[0]
    if operand.addressing not in ("gather", "permuted") or not has_both_barriers(kernel) or kernel.has_role("map alias"):
        return False
    kernel.has_one_block = True
    kernel.add_role("map alias", "int *map")
    extent = operand.extents()[operand.addressing == "permuted"]
    kernel.hooks["after_use"] += kernel.under(f"for (int i = {kernel.tid}; i < {extent}; i += {kernel.threads})",
                                              [f"map[i] = (map[i] + 1) % {extent};"])


@trap(4)
def writes_output_in_loop(kernel):
    kernel.hooks[kernel.dice.one_of("after_use", "top", "bottom", "after_copy")] += ["out[id] += acc;"]


@trap(2)
def barriers_order_global_memory(kernel):
    if not has_both_barriers(kernel) or kernel.has_role("mail"):
        return False
    kernel.add_role("mail", "unsigned *mail")
    write = ["mail[id] = acc;"]
    read = [f"acc += mail[id - {atom(kernel.tid)} + ({kernel.tid} + 1) % {atom(kernel.threads)}];"]
    early, late = kernel.dice.one_of((read, write), (write, read))
    kernel.hooks[kernel.dice.one_of("top", "after_copy")] += early
    kernel.hooks["after_use"] += late


@trap(3)
def barriers_order_scratch(kernel):
    if not has_both_barriers(kernel):
        return False
    kernel.hooks["start"] += ["__shared__ unsigned scratch[1024];", f"scratch[{kernel.tid}] = 1;"]
    kernel.start_needs_barrier = True
    write, read = [f"scratch[{kernel.tid}] = acc;"], [f"acc += scratch[({kernel.tid} + 1) % {atom(kernel.threads)}];"]
    early, late = kernel.dice.one_of((read, write), (write, read))
    kernel.hooks[kernel.dice.one_of("top", "after_copy")] += early
    kernel.hooks["after_use"] += late


@trap(1.5)
def barriers_order_printf(kernel):
    if not has_both_barriers(kernel):
        return False
    early, late = kernel.dice.one_of(("0", f"{kernel.threads} - 1"), (f"{kernel.threads} - 1", "0"))
    kernel.hooks[kernel.dice.one_of("top", "after_copy")] += [f'if ({kernel.tid} == {early}) printf("load %u\\n", acc);']
    kernel.hooks["after_use"] += [f'if ({kernel.tid} == {late}) printf("use %u\\n", acc);']


@trap(1)
def keeps_scratch_in_dynamic_memory(kernel):
    if kernel.is_dynamic or not has_both_barriers(kernel):
        return False
    kernel.dynamic_scratch = 16
    kernel.hooks["start"] += [f"extern __shared__ unsigned {kernel.pool}[];", f"if ({kernel.tid} == 0) {kernel.pool}[3] = n;"]
    kernel.start_needs_barrier = True
    kernel.hooks["after_use"] += [f"acc += {kernel.pool}[3];"]


@trap(1)
def reads_dynamic_size(kernel):
    if not kernel.is_dynamic:
        return False
    kernel.features.add(AFFECTS_WHOLE_FILE)
    kernel.hooks["start"] += ["unsigned dynamic_size = 0;", 'asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(dynamic_size));', "acc += dynamic_size;"]


@trap(1)
def reads_its_own_name(kernel):
    kernel.hooks["after_use"] += ["acc += sizeof(__func__);"]
    # A helper's copy has another name, and copylift leaves it to the second parse to drop that rewrite.
    return (kernel.is_dynamic or kernel.dice.chance(0.2)) and not kernel.is_in_helper


@trap(1)
def counts_copies_of_an_argument(kernel):
    kernel.add_role("counted", "Counted counted")
    kernel.hooks["start"] += ["acc += counted.copies;"]
    return kernel.is_dynamic or kernel.dice.chance(0.2)


@trap(3)
def reads_own_element_early(kernel):
    operand = kernel.dice.one_of(*kernel.operands)
    if not operand.mapping.has_one_writer:
        return False
    kernel.hooks["after_copy"] += operand.for_own_elements(operand.use)


@trap(2)
def modifies_own_element(kernel):
    operand = kernel.dice.one_of(*kernel.operands)
    if not operand.mapping.has_one_writer or not operand.is_simple_number or operand.guard == "no else, guarded use":
        return False
    kernel.hooks["after_copy"] += operand.for_own_elements(lambda row, column: [f"{operand.layout.at(row, column)} /= 2;"])


@trap(2)
def stores_a_slot_twice(kernel):
    operand = kernel.dice.one_of(*kernel.operands)
    if not operand.mapping.has_one_writer or operand.guard or operand.lanes > 1 or not operand.reads_in_place():
        return False
    if operand.spelling and operand.spelling.idiom.here:  # its names are local to the copy
        return False
    again = operand.loaded(operand.source_index("0", "0", operand.position("0", "0")))
    value = kernel.dice.one_of(again, again, operand.zero())
    if kernel.has_role("alias"):
        return False
    kernel.add_role("alias", None)
    kernel.hooks["after_copy"] += operand.for_own_elements(
        lambda row, column: [f"if ({atom(column)} % 4 == 1) {operand.layout.at(row, column)} = {value};"])


@trap(2)
def modifies_tile_between_barriers(kernel):
    operand = kernel.dice.one_of(*kernel.operands)
    if not has_both_barriers(kernel) or operand.guard == "no else, guarded use":
        return False
    last = operand.layout.at(f"{operand.rows} - 1", f"{operand.columns} - 1")
    kernel.hooks["after_barrier"] += kernel.under(f"if ({kernel.tid} == 0)", [f"{operand.layout.at('0', '0')} = {last};"]) + kernel.barrier()


def keeps_contents(kernel):
    """An operand whose tile is initialised before the loop and lives after it, or None."""
    operand = kernel.dice.one_of(*kernel.operands)
    if not kernel.may_keep_contents or not has_both_barriers(kernel):
        return None
    operand.needs_initial_contents = True
    return operand


def read_somewhere(kernel, operand):
    row = "0" if operand.is_line else f"{atom(kernel.tid)} % {atom(operand.rows)}"
    return [f"acc = acc * 17 + bits({operand.layout.at(row, f'({kernel.tid} + 3) % {atom(operand.columns)}')});"]


@trap(3)
def reads_tile_after_loop(kernel):
    operand = keeps_contents(kernel)
    if not operand:
        return False
    kernel.hooks["finish"] += kernel.barrier() * (kernel.barrier_style == "head") + read_somewhere(kernel, operand)


@trap(2)
def keeps_a_pointer_into_the_tile(kernel):
    operand, dice = kernel.dice.one_of(*kernel.operands), kernel.dice
    if not kernel.may_keep_contents or not operand.may_take_address or not kernel.loop.exists:
        return False
    first, last = operand.layout.at("0", "0"), operand.layout.at("0", f"{operand.columns} - 1")
    declaration, kept = dice.one_of((f"auto *kept = &{first};", "kept"), (f"auto span = span_of(&{first});", "span.data"),
                                    (f"size_t kept = (size_t)&{first};", "kept"))
    cast = "(size_t)" * declaration.startswith("size_t")
    kernel.hooks["ready"] += [declaration]
    kernel.hooks["after_use"] += [f"if (acc & 1) {kept} = {cast}&{last};"]
    kernel.hooks[dice.one_of("finish", "finish", "top")] += [f"acc += {kept} - {cast}&{first};"]


@trap(1.5)
def reads_previous_tile(kernel):
    operand = keeps_contents(kernel)
    if not operand:
        return False
    kernel.hooks["top"] += read_somewhere(kernel, operand) + kernel.barrier()


@trap(1.5)
def reuses_tile_after_loop(kernel):
    operand = kernel.dice.one_of(*kernel.operands)
    if not kernel.may_keep_contents or not has_both_barriers(kernel) or kernel.hooks["finish"]:
        return False
    kernel.hooks["finish"] += (kernel.barrier() * (kernel.barrier_style == "head") + operand.initial_contents() + kernel.barrier()
                               + read_somewhere(kernel, operand))


@trap(2)
def copies_again_after_loop(kernel):
    bumps = any(operand.bumps() for operand in kernel.operands)
    if (not kernel.may_keep_contents or not has_both_barriers(kernel) or kernel.loop.k != "k" or bumps or kernel.hooks["finish"]
            or kernel.traps):
        return False
    kernel.takes_more_traps = False
    uses = [line for operand in kernel.operands for line in operand.consume()]
    again = kernel.copies_at("0") + kernel.barrier() + kernel.under("", ["const int k = 0;"] + uses)
    kernel.hooks["finish"] += kernel.barrier() * (kernel.barrier_style == "head") + kernel.under("if (n > 0)", again)


@trap(2)
def carries_state_through_the_copy(kernel):
    """A variable that steers the copy's address and that the rest of the trip also changes or reads."""
    operand, dice = kernel.operands[0], kernel.dice
    if operand.addressing != "index" or operand.guard or operand.lanes > 1 or operand.wrapper == "function" or kernel.has_role("alias"):
        return False
    kernel.add_role("alias", None)
    declaration, turn = dice.one_of(("int turn = 0;", "turn"), ("int turn[2] = {0, 0};", "turn[1]"), ("Pair turn = {0, 0};", "turn.key"),
                                    ("int turn = 0; int &also = turn;", "turn"), ("unsigned char turn = 250;", "turn"))
    changed = "also" if "also" in declaration else turn
    kernel.hooks["start"] += [declaration]
    change = dice.one_of(f"{changed} += 3;", f"{changed} = {changed} * 2 % 11 + 1;", f"if ({kernel.loop.k} > 0) {changed}++;",
                         f"acc += {changed}++;", f"advance({changed}, 2);", f"{changed} = {kernel.loop.k} + 1;")
    for _ in range(dice.one_of(1, 1, 2)):
        kernel.hooks[dice.one_of("top", "after_copy", "after_barrier", "after_use", "bottom")] += [change]
    kernel.hooks[dice.one_of("top", "after_use", "bottom", "finish")] += [f"acc += {turn};"]
    plain = operand.source_index
    operand.source_index = lambda row, column, position: plain(
        row, column, operand.position(row, f"({column} + {turn}) % {atom(operand.columns)}"))


@trap(1.5)
def computes_before_the_copy(kernel):
    """Statements among the copies, whose effects must happen once a trip and in step with it."""
    dice = kernel.dice
    kernel.hooks["start"] += ["int trips_seen = 0;"]
    kernel.hooks["top"] += [dice.one_of("const int seen = trips_seen++;", "const int seen = ++trips_seen + acc % 3;",
                                        f"const int seen = {kernel.loop.k} + out[id] % 5;", "int seen = atomicAdd(out + id, 1) % 4;")]
    kernel.hooks["after_use"] += ["acc = acc * 3 + seen + trips_seen;"]


@trap(1.5)
def reads_padding(kernel):
    operand = keeps_contents(kernel)
    if not operand or not operand.layout.pad or operand.layout.order != "rows":
        return False
    operand.needs_initial_contents = not operand.mapping.covers_tile or operand.guard == "no else"
    pad = operand.layout.at("0", operand.columns)
    value = "9" if operand.is_simple_number else f"marked<{operand.tile_type}>()"
    kernel.hooks["start"] += [f"if ({kernel.tid} == 0) {pad} = {value};"]
    kernel.start_needs_barrier = True
    kernel.hooks["after_use"] += [f"acc += bits({pad});"]
    kernel.takes_more_traps = False
    return not kernel.traps


@trap(1.5)
def copies_on_some_trips(kernel):
    operand = keeps_contents(kernel)
    if not operand:
        return False
    kernel.copy_conditions[operand.index] = kernel.dice.one_of(
        f"{atom(kernel.loop.k)} / {atom(kernel.step)} % 2 == 0", f"{kernel.loop.k} == 0", "blockIdx.x == 0", f"{kernel.tid} % 3 != 0", "(acc & 1)")


def may_leave_loop(kernel):
    return kernel.loop.exists and kernel.loop.form != "goto"


@trap(3)
def breaks_where_the_data_ends(kernel):
    if kernel.loop.form not in ("offset", "trips", "while", "at most", "endless") or kernel.repeats:
        return False
    if kernel.traps:  # another trap might step over the last tile
        return False
    kernel.takes_more_traps = False
    kernel.loop.bound, kernel.loop.may_be_empty = "cap", False
    kernel.add_role("cap", "int cap")
    test = f"{kernel.loop.k} + {kernel.step} >= n"
    if kernel.dice.chance(0.5):
        kernel.add_role("stops", "const int *stops")
        test = f"stops[{atom(kernel.loop.k)} / {atom(kernel.step)}]"
    leave = kernel.dice.one_of("break;", "{ out[id] = acc; return; }")
    kernel.hooks["bottom"] += [f"if ({test}) {leave}"]


@trap(1.5)
def leaves_loop_early(kernel):
    if not may_leave_loop(kernel) or kernel.repeats:
        return False
    hook = kernel.dice.one_of("top", "after_copy", "after_barrier", "bottom")
    leave = "break;" if hook in ("top", "bottom") and kernel.dice.chance(0.6) else "{ out[id] = acc; return; }"
    kernel.hooks[hook] += [f"if ({kernel.loop.k} == (1 + blockIdx.x) * {atom(kernel.step)}) {leave}"]


@trap(1.5)
def skips_a_trip(kernel):
    if not kernel.loop.is_plain_for or kernel.is_ping_pong:
        return False
    hook = "after_barrier" if kernel.barrier_style == "head" and kernel.dice.chance(0.6) else "top"
    kernel.hooks[hook].insert(0, f"if ({kernel.loop.k} == {kernel.step}) continue;")


@trap(1)
def changes_counter_in_body(kernel):
    if kernel.loop.form not in ("offset", "while") or kernel.loop.bound != "n":
        return False
    kernel.hooks["bottom"] += [f"if (k == {kernel.step}) k += {kernel.step};"]


@trap(1)
def changes_bound_in_body(kernel):
    if kernel.loop.form not in ("offset", "while", "trips", "endless") or kernel.loop.bound != "n" or kernel.repeats:
        return False
    kernel.loop.bound = "limit"
    kernel.hooks["start"] += ["int limit = n;"]
    kernel.hooks[kernel.dice.one_of("after_use", "bottom")] += [f"if (limit > {kernel.step}) limit -= {kernel.step};"]


@trap(1)
def address_depends_on_results(kernel):
    operand = kernel.operands[0]
    if operand.addressing != "index" or operand.guard or operand.lanes > 1 or not operand.mapping.has_one_writer:
        return False
    if operand.wrapper == "function" or kernel.has_role("alias"):
        return False
    kernel.add_role("alias", None)
    plain = operand.source_index
    operand.source_index = lambda row, column, position: plain(row, column, operand.position(row, f"acc % {atom(operand.columns)}"))


@trap(1.5)
def loads_one_address_twice(kernel):
    """With a store between, so that the difference of the two loads is not zero."""
    operand = kernel.operands[0]
    if operand.addressing != "index" or operand.guard or operand.lanes > 1 or operand.wrapper == "function" or kernel.has_role("alias"):
        return False
    if not operand.mapping.has_one_writer:
        return False
    kernel.add_role("alias", None)
    kernel.add_role("cells", "unsigned *cells")
    kernel.hooks["start"] += ["const unsigned before = cells[id];", f"cells[id] += {kernel.tid} % 3;", "const unsigned after = cells[id];"]
    plain = operand.source_index
    operand.source_index = lambda row, column, position: plain(
        row, column, operand.position(row, f"({column} + after - before) % {atom(operand.columns)}"))


@trap(1)
def offset_comes_through_shared_memory(kernel):
    operand = kernel.operands[0]
    if (operand.addressing != "index" or operand.guard or operand.wrapper == "function" or not has_both_barriers(kernel)
            or kernel.has_role("alias") or operand.names_indices):
        return False
    kernel.add_role("alias", None)
    kernel.hooks["start"] += ["__shared__ int chosen;", f"if ({kernel.tid} == 0) chosen = 0;"]
    kernel.start_needs_barrier = True
    kernel.hooks["after_use"] += [f"if ({kernel.tid} == 0) chosen = {kernel.loop.k};"]
    plain = operand.source_index
    operand.source_index = lambda row, column, position: plain(row, column, operand.position(row, column, "chosen"))


@trap(2)
def uses_pointer_after_bump(kernel):
    bumped = [operand for operand in kernel.operands if operand.addressing == "bumped pointer"]
    if not bumped or kernel.repeats:
        return False
    name = bumped[0].name
    kernel.hooks["start"] += [f"const auto *{name}_start = {name};"]
    kernel.hooks[kernel.dice.one_of("finish", "after_use", "bottom")] += [f"acc += (unsigned)({name} - {name}_start);"]


@trap(1)
def source_may_not_be_global(kernel):
    operand = kernel.operands[0]
    if (not operand.is_line or operand.is_per_block or not operand.is_simple_number or operand.lanes > 1 or operand.is_written
            or operand.addressing == "strided" or operand.load == "__ldg" or operand.source_type != "float" or kernel.sizes.step > 64):
        return False
    operand.is_restrict = kernel.omits_const = False
    place = kernel.dice.one_of("constant_table", "device_table")
    kernel.hooks["start"] += [kernel.dice.one_of(f"a = {place};", f"if (n & {kernel.step}) a = {place};")]


@trap(1)
def takes_size_of_tile(kernel):
    layout = kernel.dice.one_of(*kernel.operands).layout
    if layout.home == "dynamic":
        return False
    kernel.hooks["finish" if kernel.may_keep_contents and kernel.dice.chance(0.5) else "after_use"] += [f"acc += sizeof({layout.name});"]


@trap(1.5)
def asks_for_the_type_of_the_tile(kernel):
    name = kernel.dice.one_of(*kernel.operands).layout.name
    kernel.hooks["after_use"] += [kernel.dice.one_of(f"acc += Kind<decltype({name})>::qualifiers;", f"acc += if_const({name});",
                                                     f"acc += sizeof(Setting<decltype({name})>);")]


@trap(1.5)
def uses_names_that_a_rewrite_wants(kernel):
    tile = kernel.operands[0].layout.name
    names = ["stage", "pipe", "prefetch", "k_ahead", "t_ahead", f"{tile}_stages", "tiled", "stages", "a_ahead"]
    kernel.hooks["start"] += ["const unsigned " + ", ".join(f"{name} = n + {i}" for i, name in enumerate(names)) + ";"]
    kernel.hooks["after_use"] += [f"acc += {' ^ '.join(names)};"]


@trap(1)
def shadows_a_name(kernel):
    name = kernel.dice.one_of(kernel.operands[0].layout.name, "k", "a", "n")
    kernel.hooks["after_use"] += kernel.under("", [f"const unsigned {name} = acc >> 3;", f"acc += {name};"])


@trap(1)
def block_returns_early(kernel):
    kernel.hooks["start"].insert(0, "if (blockIdx.x == 1 && n % 3 == 0) return;")


@trap(1)
def uses_warp_operations(kernel):
    kernel.needs_whole_warps = True
    if kernel.sizes.threads % 32:
        return False
    kernel.hooks[kernel.dice.one_of("after_use", "after_copy")] += [kernel.dice.one_of(
        "acc += __shfl_xor_sync(0xffffffffu, acc, 1);", "acc += __ballot_sync(0xffffffffu, acc & 4);", "__syncwarp();", "__threadfence();")]


@trap(2)
def threads_return_early(kernel):
    """Only ever the sole trap, since the others count on particular threads."""
    if kernel.traps or not kernel.may_keep_contents:
        return False
    for operand in kernel.operands:
        operand.needs_initial_contents = True
    leaves = kernel.dice.one_of(f"{kernel.tid} % 5 == 0", f"{kernel.tid} >= 24", f"{kernel.tid} < 3")
    if kernel.dice.chance(0.6):
        kernel.hooks["ready"] += [f"if ({leaves}) return;"]
    else:
        hook = kernel.dice.one_of("after_use", "after_copy")
        kernel.hooks[hook] += [f"if ({leaves} && {kernel.loop.k} >= {kernel.step}) {{ out[id] = acc; return; }}"]
    kernel.takes_more_traps = False
