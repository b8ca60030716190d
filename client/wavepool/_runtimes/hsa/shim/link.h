/* The line from a program's threads to the launcher, and the memory that the two share. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define MAX_ARGUMENTS 10

/* The launcher stores a signal's value, then raises `epoch` and wakes the futex on it. */
struct control {
  _Atomic uint32_t epoch;
  _Atomic uint32_t endless_waits;
  _Atomic uint32_t publishing; /* Set while several values that must be seen together are being stored. */
};
extern struct control *control;

/* Has the launcher carry out `name`, running whatever it asks this thread to run meanwhile. */
uint64_t forward(const char *name, const uint64_t *arguments, size_t count);

#define FORWARD(name, ...) \
  forward(name, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
