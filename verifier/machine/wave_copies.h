/* Copies that a wave counts. Each counter is a queue of instructions that complete in order, however many lanes took
 * part in each.
 *
 *   oldest first:         [ copy ][ copy ][ copy ]
 *   a wait for 1 covers    ^^^^^^^^^^^^^^
 *
 * As with bulk copies the bytes move at once, but the accesses belong to the queue's channel, which no barrier orders.
 * A wait acquires it for every lane of the wave. */
#pragma once

#include "verifier/machine/waves.h"

typedef enum { QUEUE_DIRECT_LOADS, QUEUE_ASYNC_LOADS, QUEUE_ASYNC_STORES, QUEUE_TENSOR_COPIES, QUEUE_KINDS } QueueKind;

typedef struct {
    uint32_t channel;
    bool is_store;
    SiteId site;
} WaveCopy;

void wave_copies_begin_block(void);
/* Reports copies that nobody waited for. */
void wave_copies_end_block(void);

/* Counts one instruction. Its bytes are then moved by the calls below, each made as the running thread. */
WaveCopy wave_copy_issue(const Wave *wave, QueueKind kind, bool is_store);
void wave_copy_move(const WaveCopy *copy, uint64_t shared, uint64_t global, uint64_t size, uint64_t alignment);
void wave_copy_zero(const WaveCopy *copy, uint64_t shared, uint64_t size, uint64_t alignment);

void wave_copies_wait(const Wave *wave, QueueKind kind, uint64_t left);

/* A lane that took part in the channel's newest copy. */
uint32_t wave_copies_issuer(uint32_t channel);
