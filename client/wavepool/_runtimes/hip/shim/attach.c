/* The first call of a process, in libamdhip64 and libhiprtc alike. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim.h"

#define SOCKET_VARIABLE "WAVEPOOL_EXEC_SOCKET"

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

/* Starts standalone.py. If that fails, it or this has said why. */
static bool start_launcher(void) {
  int lifeline[2], answer[2];
  if (pipe2(lifeline, O_CLOEXEC) || pipe2(answer, O_CLOEXEC)) return perror("wavepool: cannot make a pipe"), false;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, lifeline[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, answer[1], STDOUT_FILENO);
  char *command[] = {PYTHON, "-P", "-m", "wavepool._runtimes.hip.standalone", BUILD, NULL};
  pid_t child;
  int error = posix_spawn(&child, PYTHON, &actions, NULL, command, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(lifeline[0]), close(answer[1]);
  char path[PATH_MAX] = {0};
  if (error) dprintf(STDERR_FILENO, "wavepool: cannot run %s: %s\n", PYTHON, strerror(error));
  while (!error && read(answer[0], path, sizeof path - 1) < 0 && errno == EINTR) continue;
  while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
  close(answer[0]);
  if (!*path) return close(lifeline[1]), false;
  fcntl(lifeline[1], F_SETFD, 0); /* Children use the same launcher, so that they can share memory. */
  return setenv(SOCKET_VARIABLE, path, 1) == 0;
}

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
    bool linked = (getenv(SOCKET_VARIABLE) || start_launcher()) && link_attach("hip");
    if (linked) FORWARD("introduce", (uint64_t)addresses, library_major);
    state = linked ? ATTACHED : FAILED;
  }
  pthread_mutex_unlock(&starting);
  return attached();
}
