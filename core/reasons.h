/* Reason codes: why a copy stayed below the highest rung. One table serves remarks, reports and the docs. */
#pragma once

/* X(constant, code, meaning, hint or NULL). Codes are stable: scripts match on them. */
#define REASONS(X)                                                                                                     \
    X(REASON_PARSE_ERROR, "parse-error", "The kernel, or something that it uses, has an error under clang.",           \
      "pass the build's -I and -D flags after '--'")                                                                   \
    X(REASON_NOT_INSTANTIATED, "not-instantiated", "The kernel is a template that this file never instantiates.",      \
      "run copylift on the file that launches it, or pass --instantiate 'NAME<ARGUMENTS>'")                            \
    X(REASON_UNSUPPORTED, "unsupported", "The code uses a construct that copylift does not model.", NULL)              \
    X(REASON_TOO_LARGE, "too-large", "The kernel is beyond a limit on size or depth.", NULL)                           \
    X(REASON_ALREADY_ASYNC, "already-async", "The kernel already uses asynchronous copies.", NULL)                     \
    X(REASON_HAS_RACE, "has-race", "The kernel has a race of its own, which a rewrite could hide or worsen.",          \
      "mend it first; `copylift check --fix` may be able to")                                                          \
    X(REASON_TURNED_OFF, "turned-off", "A `// copylift:` comment rules it out.", NULL)                                 \
    X(REASON_NOT_A_COPY, "not-a-copy", "The value is converted or computed on its way, so its bits change.", NULL)     \
    X(REASON_TEXTURE, "texture", "A texture fetch filters and clamps, and has no address to copy from.", NULL)         \
    X(REASON_VOLATILE, "volatile", "The source or the destination is volatile.", NULL)                                 \
    X(REASON_SOURCE_NOT_GLOBAL, "source-not-global", "The source is not provably global memory.", NULL)                \
    X(REASON_TARGET_NOT_SHARED, "target-not-shared", "The destination is not provably shared memory.", NULL)           \
    X(REASON_NARROW_ELEMENT, "narrow-element",                                                                         \
      "The element is aligned to less than 4 bytes, and is not part of a tile.", NULL)                                 \
    X(REASON_VALUE_REUSED, "value-reused", "The loaded value is also used from its register.",                         \
      "store straight from the load, and read the value back from shared memory")                                      \
    X(REASON_PREFETCHED_BY_HAND, "prefetched-by-hand", "The loop already loads the value early, into registers.",      \
      NULL)                                                                                                            \
    X(REASON_SIDE_EFFECT, "side-effect", "The statement has effects whose order or number would change.",              \
      "give the copy a statement of its own, and compute its indices before it")                                       \
    X(REASON_NOT_EDITABLE, "not-editable",                                                                             \
      "The text to change is in a macro, a system header or a function that cannot be copied.", NULL)                  \
    X(REASON_MANY_WRITERS, "many-writers", "More than one thread may store to the same slot.",                         \
      "guard the store so that one thread makes it, or give the block shape with --block")                             \
    X(REASON_SLOT_STORED_TWICE, "slot-stored-twice",                                                                   \
      "Another store may hit the same slot while the copy is in flight.", "select the value first, and store it once") \
    X(REASON_UNTESTABLE_CONSTANT, "untestable-constant", "The proof rests on a constant that the output cannot test.", \
      "give the value a name, and define that once, before the kernel")                                                \
    X(REASON_SHAPE_UNKNOWN, "shape-unknown", "No block shape could be proved or guessed.", "give it with --block")     \
    X(REASON_NOT_A_TILE, "not-a-tile", "The addresses do not form rows of whole, aligned 16-byte chunks.", NULL)       \
    X(REASON_NOT_ALL_THREADS, "not-all-threads", "Some threads of the block may not get this far.",                    \
      "let all threads get here: guard the work itself, in place of an early return or an `if` around it all")         \
    X(REASON_USED_BEFORE_BARRIER, "used-before-barrier",                                                               \
      "An access with no barrier in between relies on which thread makes the copy.", NULL)                             \
    X(REASON_SOURCE_MAY_BE_WRITTEN, "source-may-be-written", "A store on the way may change the source.",              \
      "declare the pointers __restrict__ if they never overlap, or pass --assume-no-alias")                            \
    X(REASON_LOOP_SYNCHRONISES, "loop-synchronises",                                                                   \
      "The loop uses the result of an atomic, or has a fence, a volatile load or code that copylift cannot see.",      \
      NULL)                                                                                                            \
    X(REASON_LOOP_FORM, "loop-form", "The iterations of the loop cannot be known ahead of time.", NULL)                \
    X(REASON_BREAK_NOT_AHEAD, "break-not-ahead", "Whether the loop goes on depends on what an iteration computes.",    \
      "if the next tile is always valid memory, put `// copylift: in-bounds` before the loop, or pass "                \
      "--assume-in-bounds")                                                                                            \
    X(REASON_TILE_KEEPS_STATE, "tile-keeps-state", "The contents of the tile outlive one iteration of the loop.",      \
      "give a guarded copy an else branch, and use the tile only inside the loop")                                     \
    X(REASON_TILE_ESCAPES, "tile-escapes",                                                                             \
      "The tile is reached by a name or pointer that cannot be redirected to a stage.", NULL)                          \
    X(REASON_ADDRESS_NOT_AHEAD, "address-not-ahead",                                                                   \
      "The address or guard depends on work that cannot run an iteration early.", NULL)                                \
    X(REASON_SHARED_MEMORY_FULL, "shared-memory-full", "A second stage would not fit in shared memory.", NULL)         \
    X(REASON_LAUNCH_NOT_VISIBLE, "launch-not-visible",                                                                 \
      "Descriptors, and stages in dynamic shared memory, need a launch that can be edited.",                           \
      "launch the kernel after its definition, in a file that copylift may edit")                                      \
    X(REASON_OTHER_INSTANTIATION, "other-instantiation",                                                               \
      "The text was rewritten for other instantiations, and this one takes the plain path.", NULL)                     \
    X(REASON_NOT_A_TENSOR, "not-a-tensor", "The tile is not a box that a descriptor or a bulk copy can move.", NULL)   \
    X(REASON_LANES_NOT_CONTIGUOUS, "lanes-not-contiguous",                                                             \
      "A direct-to-LDS load needs the lanes of a wave to fill consecutive slots of 4 or 16 bytes.", NULL)              \
    X(REASON_NOT_PROMOTED, "not-promoted", "The block's threads read the same global data, which could be staged.",    \
      "pass --promote, or put `// copylift: promote` before the kernel or the loop")                                   \
    X(REASON_NO_REUSE, "no-reuse", "No read was found that the block's threads share in every iteration.", NULL)       \
    X(REASON_NO_GAIN, "no-gain", "The cost model expects no gain.", "--all turns the cost model off")

typedef enum {
#define X(constant, code, meaning, hint) constant,
    REASONS(X)
#undef X
        REASON_COUNT
} ReasonCode;

const char *reason_code(ReasonCode reason);
const char *reason_meaning(ReasonCode reason);
const char *reason_hint(ReasonCode reason);
