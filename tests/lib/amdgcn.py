"""Static figures of AMD assembly that holds one kernel. They count instructions; they do not measure time."""
import re
import sys

DMA = re.compile(r"global_load_lds_|global_load_dword .* lds|global_load_async_to_lds|tensor_load_to_lds")
LDS_READ = re.compile(r"ds_(read|load)")


def figure(listing, name):
    return int(re.search(rf"; {name}: (\d+)", listing)[1])


def flow_graph(listing):
    """The instructions, and for each the indices of those that may follow it."""
    code, labels = [], {}
    for line in listing.split("s_code_end")[0].split(".Lfunc_end")[0].split("\n"):
        text = line.split(";")[0].strip()
        if text.endswith(":"):
            labels[text[:-1]] = len(code)
        elif text and not text.startswith("."):
            code.append(text)
    successors = []
    for index, text in enumerate(code):
        jump = [labels[text.split()[1]]] if re.match(r"s_c?branch", text) else []
        successors.append(jump if re.match(r"s_branch|s_endpgm", text) else [*jump, index + 1])
    return code, successors


def best_trip(listing, cost):
    """The path from a barrier back to it whose instructions cost least. It takes an inner loop at most once."""
    code, successors = flow_graph(listing)
    sys.setrecursionlimit(len(code) + 1000)

    def rest_from(index, start, known):
        if index not in known:
            known[index] = None
            rests = [(0, []) if following == start else rest_from(following, start, known)
                     for following in successors[index]]
            total, path = min(filter(None, rests), default=(None, None))
            known[index] = None if path is None else (total + cost(code[index]), [code[index], *path])
        return known[index]

    barriers = [index for index, text in enumerate(code) if re.match(r"s_barrier(_wait)?\b", text)]
    return min(filter(None, (rest_from(start, start, {}) for start in barriers)))[1]


def aligned_trip(listing, wanted):
    """The shortest trip of those with the most copies of the wanted kind, and all the reads of the tile."""
    return best_trip(listing, lambda text: 1 - 10**7 * (wanted in text) - 10**4 * bool(LDS_READ.match(text)))


def waits_before_reads(trip):
    """The waits between the trip's first copy and its last read of a tile, on a counter that copies use."""
    first = next(index for index, text in enumerate(trip) if DMA.match(text))
    last = max(index for index, text in enumerate(trip) if LDS_READ.match(text))
    assert first < last, "the reads come before the copies"
    return [text for text in trip[first:last] if re.search(r"vmcnt|asynccnt|tensorcnt", text)]
