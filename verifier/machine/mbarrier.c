#include "verifier/machine/mbarrier.h"

#include "verifier/machine/bulk.h"
#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/inflight.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/threads.h"

#include <inttypes.h>
#include <string.h>

enum { MBARRIER_BYTES = 8, MAX_COUNT = (1 << 20) - 1 };

/* What a live mbarrier's memory holds, so that a store onto it shows. */
static const char live_mark[MBARRIER_BYTES] = {0x5A, 0x17, 0x3C, 0x69, 0x0F, 0x42, 0x7E, 0x21};

typedef struct {
    uint32_t thread;
    Time time;
    SiteId site;
} ParityWait;

typedef struct {
    uint64_t address; /* zero once invalidated */
    uint64_t phase;
    uint32_t expected, pending;
    uint64_t bytes_expected, bytes_in_flight;
    uint32_t channel; /* of the bulk copies that signal it; zero until one does */
    SiteId copy_site;
    VEC(ParityWait) waits; /* those that have seen the last phase end */
    Clock arrived, completed;
} Mbarrier;

/* Entries past `live_count` are kept for their memory. */
static VEC(Mbarrier *) mbarriers;
static size_t live_count;

void mbarrier_begin_block(void)
{
    live_count = 0;
}

static Mbarrier *find(uint64_t address)
{
    for (size_t i = 0; i < live_count; i++)
        if (mbarriers.items[i]->address == address)
            return mbarriers.items[i];
    return NULL;
}

static DeviceObject *object_at(uint64_t address, SiteId site)
{
    DeviceObject *object = checked_object(address, MBARRIER_BYTES, MBARRIER_BYTES, site, "uses as an mbarrier");
    if (!object)
        threads_abort();
    return object;
}

/* A use counts as a read of what the initialisation wrote, so one that no barrier separates from it is a race. */
static Mbarrier *use(uint64_t address, SiteId site)
{
    DeviceObject *object = object_at(address, site);
    Mbarrier *mbarrier = find(address);
    if (!mbarrier) {
        fault_report(FAULT_BAD_SYNC, site, NULL, "uses an mbarrier in %s that is not initialised", object->name);
        threads_abort();
    }
    shadow_read(object, address, MBARRIER_BYTES, site, true);
    if (memcmp(address_to_pointer(address), live_mark, MBARRIER_BYTES) != 0)
        fault_report(FAULT_BAD_SYNC, site, NULL, "uses an mbarrier in %s that has been overwritten", object->name);
    return mbarrier;
}

void mbarrier_init(uint64_t address, uint32_t count, SiteId site)
{
    shadow_write(object_at(address, site), address, MBARRIER_BYTES, NULL, site, false);
    memcpy(address_to_pointer(address), live_mark, MBARRIER_BYTES);
    if (count == 0 || count > MAX_COUNT)
        fault_report(FAULT_BAD_SYNC, site, NULL, "gives an mbarrier a count of %u, outside 1 to %d", count, MAX_COUNT);
    Mbarrier *mbarrier = find(address);
    if (mbarrier && mbarrier->channel)
        fault_report(FAULT_BAD_SYNC, site, NULL, "initialises an mbarrier again without invalidating it first");
    if (!mbarrier) {
        if (live_count == mbarriers.count)
            VEC_PUSH(&machine_arena, mbarriers, ARENA_NEW(&machine_arena, Mbarrier));
        mbarrier = mbarriers.items[live_count++];
    }
    mbarrier->address = address;
    mbarrier->phase = mbarrier->bytes_expected = mbarrier->bytes_in_flight = 0;
    mbarrier->channel = 0;
    mbarrier->waits.count = 0;
    mbarrier->expected = mbarrier->pending = count;
    clock_clear(&mbarrier->arrived);
    clock_clear(&mbarrier->completed);
}

void mbarrier_invalidate(uint64_t address, SiteId site)
{
    Mbarrier *mbarrier = use(address, site);
    shadow_write(object_at(address, site), address, MBARRIER_BYTES, NULL, site, false);
    if (mbarrier->bytes_in_flight)
        fault_report(FAULT_BAD_SYNC, site, NULL, "invalidates an mbarrier that a copy has yet to signal");
    mbarrier->address = 0;
}

static void end_phase(Mbarrier *mbarrier)
{
    clock_join(&mbarrier->completed, &mbarrier->arrived);
    clock_clear(&mbarrier->arrived);
    mbarrier->pending = mbarrier->expected;
    mbarrier->phase++;
}

/* Ends the phase if only bytes in flight hold it up. */
static void deliver_bytes(Mbarrier *mbarrier, SiteId site)
{
    if (mbarrier->pending || !mbarrier->bytes_in_flight || mbarrier->bytes_in_flight < mbarrier->bytes_expected)
        return;
    if (mbarrier->bytes_in_flight > mbarrier->bytes_expected) {
        const FaultParty other = {mbarrier->copy_site, bulk_issuer(mbarrier->channel), "starts the last of them"};
        fault_report(FAULT_BAD_SYNC, site, &other,
                     "waits for a phase that expects %" PRIu64 " bytes, but its copies bring %" PRIu64,
                     mbarrier->bytes_expected, mbarrier->bytes_in_flight);
    }
    mbarrier->bytes_expected = mbarrier->bytes_in_flight = 0;
    clock_cover(&mbarrier->arrived, mbarrier->channel);
    threads_note_progress();
    end_phase(mbarrier);
}

/* A parity names only the last phase, so a thread that may still be waiting for it when the next one ends can hang. */
static void check_waits_are_over(Mbarrier *mbarrier, SiteId site)
{
    VEC_FOR (wait, mbarrier->waits)
        if (!order_precedes(wait.thread, wait.time))
            fault_report(FAULT_BAD_SYNC, site,
                         &(FaultParty){wait.site, wait.thread, "may still be waiting for the one before"},
                         "lets a phase of an mbarrier end");
    mbarrier->waits.count = 0;
}

static void note_parity_wait(Mbarrier *mbarrier, SiteId site)
{
    if (mbarrier->pending)
        VEC_PUSH(&machine_arena, mbarrier->waits, (ParityWait){running.thread, order_now, site});
    else
        fault_report(FAULT_BAD_SYNC, site, NULL, "waits for a phase of an mbarrier when the next one may have ended");
}

static void count_arrivals(Mbarrier *mbarrier, uint32_t count, SiteId site)
{
    if (count > mbarrier->pending) {
        fault_report(FAULT_BAD_SYNC, site, NULL, "arrives at an mbarrier more often than its phase expects");
        threads_abort();
    }
    threads_note_progress();
    mbarrier->pending -= count;
    check_waits_are_over(mbarrier, site);
    if (!mbarrier->pending && !mbarrier->bytes_expected && !mbarrier->bytes_in_flight)
        end_phase(mbarrier);
}

uint64_t mbarrier_arrive(uint64_t address, uint32_t count, bool drop, SiteId site)
{
    Mbarrier *mbarrier = use(address, site);
    const uint64_t phase = mbarrier->phase;
    order_release(running.thread, &mbarrier->arrived);
    if (drop)
        mbarrier->expected -= count;
    count_arrivals(mbarrier, count, site);
    return phase;
}

void mbarrier_track_copies(uint64_t address, bool arrives, SiteId site)
{
    Mbarrier *mbarrier = use(address, site);
    inflight_hand_over(&mbarrier->arrived);
    if (arrives)
        count_arrivals(mbarrier, 1, site);
}

void mbarrier_expect_bytes(uint64_t address, uint32_t bytes, SiteId site)
{
    Mbarrier *mbarrier = use(address, site);
    mbarrier->bytes_expected += bytes;
    if (mbarrier->bytes_expected > MAX_COUNT)
        fault_report(FAULT_BAD_SYNC, site, NULL, "makes an mbarrier expect more than %d bytes", MAX_COUNT);
}

void mbarrier_track_bytes(uint64_t address, uint64_t bytes, uint32_t channel, SiteId site)
{
    Mbarrier *mbarrier = use(address, site);
    mbarrier->bytes_in_flight += bytes;
    mbarrier->channel = channel;
    mbarrier->copy_site = site;
    threads_note_progress();
}

static bool has_ended(const Mbarrier *mbarrier, uint64_t phase, bool by_parity)
{
    return by_parity ? (mbarrier->phase ^ phase) & 1 : mbarrier->phase > phase;
}

bool mbarrier_test(uint64_t address, uint64_t phase, bool by_parity, SiteId site)
{
    Mbarrier *mbarrier = use(address, site);
    if (!has_ended(mbarrier, phase, by_parity))
        deliver_bytes(mbarrier, site);
    const bool ended = has_ended(mbarrier, phase, by_parity);
    /* Where many threads arrive, the waiters are usually among them and so hold the next phase up. */
    if (ended && by_parity && mbarrier->channel && mbarrier->expected == 1)
        note_parity_wait(mbarrier, site);
    if (ended)
        order_acquire(running.thread, &mbarrier->completed);
    else
        threads_poll_failed(site);
    return ended;
}
