#include "verifier/machine/mbarrier.h"

#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/inflight.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/threads.h"

enum { MBARRIER_BYTES = 8 };

typedef struct {
    uint64_t address; /* zero once invalidated */
    uint64_t phase;
    uint32_t expected, pending;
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
    return mbarrier;
}

void mbarrier_init(uint64_t address, uint32_t count, SiteId site)
{
    shadow_write(object_at(address, site), address, MBARRIER_BYTES, NULL, site, false);
    Mbarrier *mbarrier = find(address);
    if (!mbarrier) {
        if (live_count == mbarriers.count)
            VEC_PUSH(&machine_arena, mbarriers, ARENA_NEW(&machine_arena, Mbarrier));
        mbarrier = mbarriers.items[live_count++];
    }
    mbarrier->address = address;
    mbarrier->phase = 0;
    mbarrier->expected = mbarrier->pending = count;
    clock_clear(&mbarrier->arrived);
    clock_clear(&mbarrier->completed);
}

void mbarrier_invalidate(uint64_t address, SiteId site)
{
    use(address, site)->address = 0;
}

static void count_arrivals(Mbarrier *mbarrier, uint32_t count, SiteId site)
{
    if (count > mbarrier->pending) {
        fault_report(FAULT_BAD_SYNC, site, NULL, "arrives at an mbarrier more often than its phase expects");
        threads_abort();
    }
    threads_note_progress();
    mbarrier->pending -= count;
    if (mbarrier->pending)
        return;
    clock_join(&mbarrier->completed, &mbarrier->arrived);
    clock_clear(&mbarrier->arrived);
    mbarrier->pending = mbarrier->expected;
    mbarrier->phase++;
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

bool mbarrier_test(uint64_t address, uint64_t phase, bool by_parity, SiteId site)
{
    const Mbarrier *mbarrier = use(address, site);
    const bool ended = by_parity ? (mbarrier->phase ^ phase) & 1 : mbarrier->phase > phase;
    if (ended)
        order_acquire(running.thread, &mbarrier->completed);
    else
        threads_poll_failed(site);
    return ended;
}
