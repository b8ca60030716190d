/* The line from a program's threads to the launcher, and the memory that the two share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define MAX_ARGUMENTS 14
#define MAX_POSTS 1024

struct post {
  uint64_t kind, arguments[5];
};

/* The launcher stores a signal's value, then raises `epoch` and wakes the futex on it. */
struct control {
  _Atomic uint32_t epoch;
  _Atomic uint32_t waits, endless_waits;
  _Atomic uint32_t publishing; /* Set while several values that must be seen together are being stored. */
  _Atomic uint32_t registered; /* Set once the program has registered memory of its own. */
  _Atomic uint32_t alarm;      /* How soon the launcher will start on posts: 0 not at all, 1 in a moment, 2 at once. */
  _Atomic uint64_t posted, carried_out;
  struct post posts[MAX_POSTS];
};
extern struct control *control;

/* Introduces this process to the launcher, unless that is done; a forked child must do it again. `library` is the name
 * of a DropIn. If it fails, it has said why on stderr. */
bool link_attach(const char *library);

/* Each library defines what `forward` returns until then. */
extern const uint64_t link_unattached_result;

/* Has the launcher carry out `name`, running whatever it asks this thread to run meanwhile. */
uint64_t forward(const char *name, const uint64_t *arguments, size_t count);

/* Has the launcher carry out something, without waiting. It starts when a thread sleeps, or else in a moment, so that
 * a launch and the wait for it go together. The posts of all threads are carried out in order, and before any later
 * call. Returns what `carried_out` will have reached then, when the epoch is raised too. */
uint64_t post(struct post what);

/* The steady clock, in nanoseconds. */
uint64_t link_now(void);

/* Sleeps until `control->epoch` is no longer `epoch`, or the deadline. `endless` is for finding deadlocks. */
void link_sleep(uint32_t epoch, uint64_t deadline, bool endless);

#define FORWARD(name, ...) \
  forward(name, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
