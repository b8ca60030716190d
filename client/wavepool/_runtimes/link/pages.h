/* What the launcher has a thread of this process do to its address space. Other threads may be stopped meanwhile, so
 * none of it takes a lock. Those that return a pointer return NULL on failure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where reservations go: above the server's allocations, and below where Linux loads programs. */
#define RESERVATIONS_START ((uintptr_t)0x5000 << 32)
#define RESERVATIONS_END ((uintptr_t)0x5400 << 32)

/* At `address`, which must be free, or anywhere if that is NULL. A forked child does not get them. */
void *map_pages(void *address, size_t size, long file, long offset);
long unmap_pages(void *address, size_t size);

/* Puts zeroed pages of a file, or private ones if `file` is -1, in the place of others, whose contents they get. */
void *replace_pages(void *address, size_t size, long file, long offset);

/* The same, but the file keeps its own contents. */
void *overlay_pages(void *address, size_t size, long file, long offset);

/* Takes shared pages out of the page table. Returns 0 on success. */
long drop_pages(void *address, size_t size);

/* The start of a 4 GiB window that is likely to be free, where kernels reach memory fastest. */
void *fresh_window(size_t size);

/* Addresses with no memory behind them, at `wish` if there is room. */
void *reserve_addresses(size_t size, size_t alignment, void *wish);
