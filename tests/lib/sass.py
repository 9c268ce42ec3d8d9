"""Static figures of a kernel's machine code. They count instructions; they do not measure time."""
import re

BRANCH = re.compile(r"\bBRA (?:\S+, )?0x(\w+)")


def instructions(listing):
    """The (address, text) of each instruction in the output of cuobjdump -sass, which holds one kernel."""
    return [(int(address, 16), text) for address, text in re.findall(r"(?m)^\s+/\*([0-9a-f]{4})\*/\s+(.*?) ?;", listing)]


def tile_loop(code):
    """The instructions of the longest loop that holds a barrier."""
    loops = []
    for address, text in code:
        branch = BRANCH.search(text)
        if branch and int(branch[1], 16) < address:
            loops.append([line for line in code if int(branch[1], 16) <= line[0] <= address])
    # A spin on an mbarrier lies after the kernel's end, and jumps back into the loop.
    return max((loop for loop in loops if any("BAR.SYNC" in text for _, text in loop) and
                all(text != "EXIT" for _, text in loop)), key=len)


def aligned_path(loop):
    """The instructions of one trip for a warp that makes as many of the widest copies, and as much compute, as any."""
    widest = "LDGSTS.E.BYPASS.128" if any("LDGSTS.E.BYPASS.128" in text for _, text in loop) else "LDGSTS"
    best = {loop[0][0]: (0, 0)}
    for (address, text), (following, _) in zip(loop, loop[1:]):
        if address not in best:
            continue
        skipped_work, length = best[address]
        here = (skipped_work - (widest in text) - ("FFMA" in text), length + 1)
        branch = BRANCH.search(text)
        target = int(branch[1], 16) if branch else 0
        falls_through = target <= address or text.startswith("@")
        for successor in [target] * (target > address) + [following] * falls_through:
            best[successor] = min(best.get(successor, here), here)
    return best[loop[-1][0]][1] + 1


def resident_blocks(threads, registers, shared_bytes, kib_per_sm=164):
    """On sm_80, or with 228 KiB on sm_90."""
    warps = -(-threads // 32)
    registers_per_warp = -(-32 * registers // 256) * 256
    return min(32, 64 // warps, 4 * (16384 // registers_per_warp) // warps, kib_per_sm * 1024 // (shared_bytes + 1024))
