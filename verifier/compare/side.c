#include "verifier/compare/side.h"

#include "core/support/files.h"
#include "core/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MILLISECONDS = 200, MAX_EVENT_BYTES = 1 << 28, MAX_OUTPUT_BYTES = 1 << 30 };

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupted_by;
static bool progress_line_is_open;

static void note_interrupt(int signal_number)
{
    interrupted_by = signal_number;
}

void side_end_if_interrupted(void)
{
    if (!interrupted_by)
        return;
    signal(interrupted_by, SIG_DFL);
    raise(interrupted_by);
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* From the first child's start, however many follow it. */
static double seconds_used(void)
{
    static double start;
    start = start != 0 ? start : seconds_now();
    return seconds_now() - start;
}

static int time_limit(const VerifyRequest *request)
{
    return request->options.total_seconds ? request->options.total_seconds : DEFAULT_TOTAL_SECONDS;
}

bool side_is_out_of_time(const VerifyRequest *request)
{
    return interrupted_by || seconds_used() > time_limit(request);
}

static void end_side(Side *side, SideState state, const char *reason)
{
    side_stop(side);
    side->state = state;
    side->reason = reason;
}

static const char *output_path(const Side *side)
{
    return path_join(side->arena, side->setup->directory, "output");
}

static _Noreturn void become_child(const Side *side, int channel, int64_t start_time)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        signal(interrupts[i], SIG_DFL);
    /* A crash leaves no core, and an endless loop that prints cannot fill the disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES});
    const int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const int output = open(output_path(side), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (input < 0 || output < 0 || dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0)
        _exit(EXIT_BAD_INPUT);
    child_run(side->setup, channel, side->status, start_time);
}

void side_start(Arena *arena, const SideSetup *setup, int64_t start_time, Side *side)
{
    *side = (Side){.arena = arena, .setup = setup, .channel = -1, .start_seconds = seconds_now(), .details = ""};
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        if (signal(interrupts[i], note_interrupt) == SIG_IGN)
            signal(interrupts[i], SIG_IGN);
    int ends[2];
    side->status = mmap(NULL, sizeof *side->status, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    if (side->status == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (side->process = fork()) < 0) {
        end_side(side, SIDE_CANNOT_TELL, string_format(arena, "cannot start a process: %s", strerror(errno)));
        return;
    }
    if (side->process == 0) {
        close(ends[0]);
        become_child(side, ends[1], start_time);
    }
    close(ends[1]);
    side->channel = ends[0];
}

void side_stop(Side *side)
{
    if (side->process > 0) {
        kill(side->process, SIGKILL);
        process_wait(side->process);
    }
    if (side->channel >= 0)
        close(side->channel);
    side->process = 0;
    side->channel = -1;
}

static const char *whereabouts(const Side *side)
{
    if (side->status->phase == PHASE_KERNEL && side->activity)
        return string_format(side->arena, "in %s", side->activity);
    return side->status->phase == PHASE_COMPILING ? "while being compiled" : "in its host code";
}

static void note_exit(Side *side)
{
    const int status = process_wait(side->process);
    side->process = 0;
    /* A program may itself exit with a status that looks like a signal's, but not while it is being compiled. */
    const bool signalled = status > PROCESS_SIGNALLED && status <= PROCESS_SIGNALLED + SIGSYS;
    if (side->status->phase == PHASE_HOST && !signalled) {
        side->exit_status = status;
        end_side(side, SIDE_EXITED, NULL);
        return;
    }
    end_side(side, side->status->phase == PHASE_COMPILING ? SIDE_CANNOT_TELL : SIDE_CRASHED,
             string_format(side->arena, "it crashed %s (%s)", whereabouts(side),
                           signalled ? strsignal(status - PROCESS_SIGNALLED) : "no signal"));
}

/* A terminal gets one line that is redrawn, and a log a new line now and then. */
static void show_progress(const Side *side)
{
    static double last_shown;
    const bool is_terminal = isatty(STDERR_FILENO);
    const double now = seconds_now(), since = last_shown > side->start_seconds ? last_shown : side->start_seconds + 2;
    if (side->setup->request->quiet || now - since < (is_terminal ? 0.5 : 8))
        return;
    last_shown = now;
    fprintf(stderr, "%scopylift: %.0f s: the %s is ", is_terminal ? "\r\033[K" : "", now - side->start_seconds,
            side_label(side->setup->name));
    if (side->status->phase == PHASE_KERNEL && side->activity)
        fprintf(stderr, "at block %" PRIu64 " of %" PRIu64 " of %.*s", side->status->grid.blocks_done + 1,
                side->status->grid.blocks_wanted, is_terminal ? 32 : 200, side->activity);
    else
        fputs(side->status->phase == PHASE_COMPILING  ? "being compiled"
              : side->setup->request->options.no_main ? "trying launches"
                                                      : "in its host code",
              stderr);
    fputs(is_terminal ? "" : "\n", stderr);
    progress_line_is_open = is_terminal;
}

void side_clear_progress(void)
{
    if (progress_line_is_open)
        fputs("\r\033[K", stderr);
    progress_line_is_open = false;
}

static void wait_until_readable(Side *side)
{
    const VerifyOptions *options = &side->setup->request->options;
    const int stall = options->stall_seconds ? options->stall_seconds : DEFAULT_STALL_SECONDS;
    const int total = time_limit(side->setup->request);
    double last_progress = seconds_now();
    uint64_t blocks_done = side->status->grid.blocks_done;
    while (side->state == SIDE_RUNNING) {
        const int ready = poll(&(struct pollfd){.fd = side->channel, .events = POLLIN}, 1, POLL_MILLISECONDS);
        const double now = seconds_now();
        if (side->status->phase == PHASE_COMPILING || side->status->grid.blocks_done != blocks_done)
            last_progress = now;
        blocks_done = side->status->grid.blocks_done;
        show_progress(side);
        if (interrupted_by)
            end_side(side, SIDE_CANNOT_TELL, "it was interrupted");
        else if (seconds_used() > total)
            end_side(side, SIDE_CANNOT_TELL,
                     string_format(side->arena,
                                   "it had not finished after %d s; see --time-limit, --blocks and --launches", total));
        else if (ready > 0)
            return;
        else if (now - last_progress > stall)
            end_side(side, SIDE_CRASHED,
                     string_format(side->arena,
                                   "it made no progress for %d s %s; if that is no endless loop, raise --timeout",
                                   stall, whereabouts(side)));
    }
}

static bool receive(Side *side, void *bytes, size_t size)
{
    for (size_t done = 0; done < size && side->state == SIDE_RUNNING;) {
        wait_until_readable(side);
        const ssize_t count = side->state == SIDE_RUNNING ? read(side->channel, (char *)bytes + done, size - done) : 0;
        if (count > 0)
            done += (size_t)count;
        else if (side->state == SIDE_RUNNING && (count == 0 || errno != EINTR))
            note_exit(side);
    }
    return side->state == SIDE_RUNNING;
}

static bool receive_attachment(Side *side)
{
    if (!side->attached)
        side->attached = arena_alloc(side->arena, MAX_ATTACHED_BYTES);
    return receive(side, &side->attached_size, sizeof side->attached_size) &&
           side->attached_size <= MAX_ATTACHED_BYTES && receive(side, side->attached, side->attached_size);
}

json_t *side_next_event(Side *side)
{
    uint64_t length = 0;
    if (!receive(side, &length, sizeof length))
        return NULL;
    Arena arena = {0};
    char *text = length < MAX_EVENT_BYTES ? arena_alloc(&arena, length + 1) : NULL;
    json_t *event = text && receive(side, text, length) ? json_loads(text, 0, NULL) : NULL;
    arena_release(&arena);
    const char *reason = NULL, *details = "";
    if (event && json_unpack(event, "{s:s, s:s}", "reason", &reason, "details", &details) != 0 &&
        receive_attachment(side))
        return event;
    if (side->state == SIDE_RUNNING)
        end_side(side, SIDE_CANNOT_TELL,
                 string_copy(side->arena, reason ? reason : "it wrote to a file descriptor that is not its own"));
    side->details = string_copy(side->arena, details);
    json_decref(event);
    return NULL;
}

/* A child that has died is noticed by the next read. */
static void send_request(const Side *side, MemoryRequest request)
{
    if (side->state == SIDE_RUNNING)
        send(side->channel, &request, sizeof request, MSG_NOSIGNAL);
}

bool side_read_memory(Side *side, MemoryRequest request, void *bytes)
{
    char held = 0;
    send_request(side, request);
    return receive(side, &held, 1) && held && receive(side, bytes, request.size);
}

void side_resume(Side *side)
{
    send_request(side, (MemoryRequest){0});
}

void side_send_message(Side *side, const json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT);
    const uint64_t length = strlen(text);
    if (side->state == SIDE_RUNNING && send(side->channel, &length, sizeof length, MSG_NOSIGNAL) > 0)
        send(side->channel, text, length, MSG_NOSIGNAL);
    free(text);
}

const char *side_output(const Side *side)
{
    const char *output = file_read(side->arena, output_path(side), NULL);
    return output ? output : "";
}
