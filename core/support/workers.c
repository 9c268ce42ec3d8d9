#include "core/support/workers.h"

#include "core/support/diagnostics.h"
#include "core/support/text.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Address space, not memory: only the pages that a task touches exist. */
#define LARGEST_REGION ((size_t)16 << 30)
#define SMALLEST_REGION ((size_t)16 << 20)
#define COPY_STEP ((size_t)4 << 20)

/* The first page of a region; the arena has the rest. */
typedef struct {
    Arena arena;
    void *result;
    size_t extent;
} Header;

typedef struct {
    Task *task; /* NULL if the worker is idle */
    pid_t child;
    char *region;
    size_t size;
    int messages; /* the stderr of a whole job */
} Worker;

/* In the process of a whole job, and in those of its tasks: the start of its region. */
static Header *job;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool map_region(Worker *worker, size_t workers)
{
    struct rlimit limit;
    size_t size = LARGEST_REGION;
    while (getrlimit(RLIMIT_AS, &limit) == 0 && size > SMALLEST_REGION && size > limit.rlim_cur / 4 / workers)
        size /= 2;
    for (; size >= SMALLEST_REGION; size /= 2) {
        worker->region = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        worker->size = size;
        if (worker->region != MAP_FAILED)
            return true;
    }
    return false;
}

/* On a small unit, page faults would take longer than the work: each of Z3's contexts alone touches megabytes. So the
 * heap is one for all threads, starts out in huge pages, and is not handed back between kernels. */
static void prepare_heap(void)
{
    enum { FIRST_BYTES = 30 << 20, HUGE_PAGE = 2 << 20 };
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, FIRST_BYTES + HUGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 4 * FIRST_BYTES);
    mallopt(M_TOP_PAD, HUGE_PAGE);
    char *first = malloc(FIRST_BYTES);
    if (first)
        madvise(first - (uintptr_t)first % page_size(), FIRST_BYTES, MADV_HUGEPAGE);
    free(first);
}

static _Noreturn void run_in_child(const Worker *worker)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    madvise(worker->region, worker->size, MADV_DONTDUMP);
    prepare_heap();
    Header *header = (Header *)worker->region;
    char *memory = worker->region + page_size();
    header->arena = arena_in(memory, worker->size - page_size());
    if (worker->task->is_whole_job) {
        job = header;
        diagnostics_choose_colour(diagnostics_use_colour(stderr) ? COLOUR_ALWAYS : COLOUR_NEVER);
        dup2(worker->messages, STDERR_FILENO);
    }
    header->result = worker->task->run(&header->arena, worker->task->input);
    header->extent = arena_extent(&header->arena, memory);
    fflush(NULL);
    _exit(0);
}

static bool start(Arena *arena, Worker *worker, Task *task, size_t workers)
{
    worker->task = task;
    fflush(NULL);
    worker->messages = task->is_whole_job ? memfd_create("messages", MFD_CLOEXEC) : 0;
    const bool mapped = worker->messages >= 0 && map_region(worker, workers);
    worker->child = mapped ? fork() : -1;
    if (worker->child == 0)
        run_in_child(worker);
    if (worker->child > 0)
        return true;
    task->failure = string_format(arena, "cannot start a process: %s", strerror(errno));
    if (mapped)
        munmap(worker->region, worker->size);
    worker->task = NULL;
    return false;
}

/* Replaces the shared region with a private copy of its used part, which later children cannot change. */
static bool keep_privately(const Worker *worker, size_t extent)
{
    const size_t used = (page_size() + extent + page_size() - 1) / page_size() * page_size();
    void *copy = mmap(NULL, used, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    /* Step by step, so that a large result is never held twice. */
    for (size_t done = 0; done < used; done += COPY_STEP) {
        const size_t step = used - done < COPY_STEP ? used - done : COPY_STEP;
        memcpy((char *)copy + done, worker->region + done, step);
        madvise(worker->region + done, step, MADV_REMOVE);
    }
    munmap(worker->region, worker->size);
    return mremap(copy, used, used, MREMAP_MAYMOVE | MREMAP_FIXED, worker->region) != MAP_FAILED;
}

static const char *describe_end(Arena *arena, int status)
{
    return WIFSIGNALED(status) ? string_copy(arena, strsignal(WTERMSIG(status)))
                               : string_format(arena, "exit status %d", WEXITSTATUS(status));
}

static const char *take_messages(Arena *arena, int descriptor)
{
    const off_t length = lseek(descriptor, 0, SEEK_END);
    char *text = arena_alloc(arena, (size_t)length + 1);
    const bool is_read = pread(descriptor, text, (size_t)length, 0) == length;
    close(descriptor);
    return is_read ? text : "";
}

static void finish(Arena *arena, Worker *worker, int status)
{
    const Header header = *(const Header *)worker->region;
    Task *task = worker->task;
    if (task->is_whole_job)
        task->messages = take_messages(arena, worker->messages);
    if (WIFSIGNALED(status) || !header.result)
        task->failure = describe_end(arena, status);
    else if (!header.extent || !keep_privately(worker, header.extent))
        task->failure = "out of memory";
    else
        task->result = header.result;
    if (task->failure)
        munmap(worker->region, worker->size);
    worker->task = NULL;
}

static void finish_one(Arena *arena, Worker *workers, size_t count)
{
    for (;;) {
        int status = 0;
        const pid_t child = wait(&status);
        for (size_t i = 0; i < count; i++) {
            if (workers[i].task && (workers[i].child == child || (child < 0 && errno == ECHILD))) {
                finish(arena, &workers[i], status);
                return;
            }
        }
    }
}

static size_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

/* The job's region is shared with its children as it is with its parent. */
static void run_within_job(Task *task)
{
    void **result = ARENA_NEW(&job->arena, void *);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        *result = task->run(&job->arena, task->input);
        fflush(NULL);
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    /* An arena that outgrew the region went on in memory that was the child's alone. */
    if (!arena_extent(&job->arena, (char *)job + page_size())) {
        diagnose_error("out of memory");
        _exit(2);
    }
    task->result = WIFSIGNALED(status) ? NULL : *result;
    if (!task->result)
        task->failure = child < 0 ? "cannot start a process" : describe_end(&job->arena, status);
}

void workers_run(Arena *arena, Task *tasks, size_t count, int jobs)
{
    if (getenv("COPYLIFT_NO_FORK")) {
        for (size_t i = 0; i < count; i++)
            tasks[i].result = tasks[i].run(arena, tasks[i].input);
        return;
    }
    if (job) {
        for (size_t i = 0; i < count; i++)
            run_within_job(&tasks[i]);
        return;
    }
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, there would be no status to wait for */
    const bool shows_progress = count > 1 && tasks[0].label && isatty(STDERR_FILENO);
    const size_t width = jobs ? (size_t)jobs : core_count();
    Worker *workers = ARENA_ARRAY(arena, Worker, width);
    size_t running = 0;
    for (size_t next = 0, shown = 0; next < count || running;) {
        if (next == count || running == width) {
            finish_one(arena, workers, width);
            running--;
            for (; shown < next && (tasks[shown].result || tasks[shown].failure); shown++)
                fputs(tasks[shown].messages ? tasks[shown].messages : "", stderr);
            continue;
        }
        Worker *idle = workers;
        while (idle->task)
            idle++;
        if (shows_progress)
            fprintf(stderr, "\r\033[K[%zu/%zu] %.60s", next + 1, count, tasks[next].label);
        running += start(arena, idle, &tasks[next++], width);
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
}
