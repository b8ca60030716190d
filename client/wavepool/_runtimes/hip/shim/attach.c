/* The first call of a process, in libamdhip64 and libhiprtc alike. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "shim.h"

const uint64_t link_unattached_result = hipErrorNoDevice;

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum { UNTRIED, ATTACHED, FAILED } state;

/* This library may have been opened with RTLD_LOCAL, so it is asked by name. */
static void *find_own_export(const char *name) {
  Dl_info self;
  return dladdr(&library_major, &self) ? dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), name) : NULL;
}

/* In the order of program.Addresses. libhiprtc lacks the last two. */
static const void *const addresses[] = {malloc, free, getenv, find_own_export, find_registration, (void *)&plans_generation};

static void start_afresh(void) {
  pthread_mutex_init(&starting, NULL);
  state = UNTRIED;
  if (forget_plans) forget_plans();
}

__attribute__((constructor)) static void watch_forks(void) {
  extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
  __register_atfork(NULL, NULL, start_afresh, NULL);
}

bool attached(void) { return state == ATTACHED; }

bool ready(void) {
  if (state != UNTRIED) return attached();
  pthread_mutex_lock(&starting);
  if (state == UNTRIED) {
    bool linked = link_attach("hip");
    if (linked) FORWARD("introduce", (uint64_t)addresses, library_major);
    state = linked ? ATTACHED : FAILED;
  }
  pthread_mutex_unlock(&starting);
  return attached();
}
