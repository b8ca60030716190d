/* What the forwarding functions, which exports.py writes, and the hand-written ones share. */
#pragma once

#include "api.h"
#include "link.h"

#define WEAK __attribute__((weak))

/* The number in this library's soname. A few answers differ between ROCm's major releases. */
extern const int library_major;

/* Attaches on the first call, so that a program that only links with HIP needs no launcher. */
bool ready(void);

/* Whether this process has attached. */
bool attached(void);

/* Keeps a call's status for hipGetLastError, and returns it. */
hipError_t note(hipError_t status);

#define STATUS(...) note(ready() ? (hipError_t)FORWARD(__VA_ARGS__) : hipErrorNoDevice)
#define RTC_RESULT(...) (ready() ? (hiprtcResult)FORWARD(__VA_ARGS__) : HIPRTC_ERROR_INTERNAL_ERROR)
#define NUMBER(...) (ready() ? (int)FORWARD(__VA_ARGS__) : -1)
#define TEXT(...) (ready() ? (const char *)FORWARD(__VA_ARGS__) : "hipErrorNoDevice")

/* A kernel or variable that the program has registered. In the order of modules.REGISTRATION. */
struct registration {
  const void *host;
  const void *image;
  const char *name;
  struct registration *next;
};

/* The rest is not in libhiprtc. */
WEAK const struct registration *find_registration(const void *host);

/* The launcher changes it when the plans that it has given for launches no longer hold. */
WEAK extern volatile uint64_t plans_generation;
WEAK void forget_plans(void);
