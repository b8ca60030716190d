/* Each thread has its own socket to the launcher, on which calls nest like a stack: while a thread waits for its
 * answer, the launcher may have it run a function, and that function may call the launcher again.
 *
 * The launcher reads arguments and writes results through this process's /proc/self/mem, so nothing is marshalled. */
#define _GNU_SOURCE
#include "link.h"
#include "pages.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* To the launcher. With no name it is the result of a function, in the first argument. */
struct call {
  uint64_t process;
  uint64_t arguments[MAX_ARGUMENTS];
  char name[72];
};

/* From the launcher. With no function it is the result of a call, in the first argument. */
struct order {
  uint64_t (*function)(uint64_t, uint64_t, uint64_t, uint64_t);
  uint64_t arguments[4];
};

struct control *control;

static pthread_mutex_t attaching = PTHREAD_MUTEX_INITIALIZER, posting = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t process; /* The launcher's number for us; 0 until attached. */
static struct sockaddr_un launcher = {.sun_family = AF_UNIX};
static pthread_key_t socket_key; /* Holds the descriptor plus one. */
static pthread_key_t forking_key; /* Set while the launcher has been told of this thread's fork. */
static int shared = -1;
static int timer = -1;    /* Tells the launcher of posts. */
static int lifeline = -1; /* Its closing tells the launcher that this process has ended. */

static _Noreturn void lose_launcher(void) {
  static atomic_flag said = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&said)) pause();
  dprintf(STDERR_FILENO, "wavepool: %s cannot reach `wavepool exec` any more\n", program_invocation_short_name);
  _exit(1);
}

static void close_socket(void *stored) { close((int)(intptr_t)stored - 1); }

static int dial(void) {
  int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (fd < 0 || TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&launcher, sizeof launcher)) == 0) return fd;
  close(fd);
  return -1;
}

static int thread_socket(void) {
  int fd = (int)(intptr_t)pthread_getspecific(socket_key) - 1;
  if (fd >= 0) return fd;
  if ((fd = dial()) < 0) lose_launcher();
  pthread_setspecific(socket_key, (void *)(intptr_t)(fd + 1));
  return fd;
}

static void send_call(int fd, const char *name, const uint64_t *arguments, size_t count) {
  struct call call = {.process = process};
  memcpy(call.arguments, arguments, count * sizeof *arguments);
  memcpy(call.name, name, strlen(name));
  if (TEMP_FAILURE_RETRY(send(fd, &call, sizeof call, MSG_NOSIGNAL)) != sizeof call) lose_launcher();
}

static uint64_t await_result(int fd) {
  for (;;) {
    struct order order;
    if (TEMP_FAILURE_RETRY(recv(fd, &order, sizeof order, 0)) != sizeof order) lose_launcher();
    if (!order.function) return order.arguments[0];
    uint64_t result = order.function(order.arguments[0], order.arguments[1], order.arguments[2], order.arguments[3]);
    send_call(fd, "", &result, 1);
  }
}

uint64_t forward(const char *name, const uint64_t *arguments, size_t count) {
  if (!process) return link_unattached_result;
  int fd = thread_socket();
  send_call(fd, name, arguments, count);
  return await_result(fd);
}

enum { IN_A_MOMENT = 1, AT_ONCE = 2, MOMENT_NS = 300000 };

/* With `posting` held, so that a later time never replaces an earlier. */
static void set_alarm(uint32_t urgency) {
  if (control->alarm >= urgency) return;
  control->alarm = urgency;
  struct itimerspec when = {.it_value.tv_nsec = urgency == AT_ONCE ? 1 : MOMENT_NS};
  if (timerfd_settime(timer, 0, &when, NULL) < 0) lose_launcher();
}

uint64_t post(struct post what) {
  pthread_mutex_lock(&posting);
  while (control->posted - control->carried_out == MAX_POSTS) {
    pthread_mutex_unlock(&posting);
    FORWARD("await_posts", 0);
    pthread_mutex_lock(&posting);
  }
  control->posts[control->posted % MAX_POSTS] = what;
  uint64_t count = ++control->posted;
  set_alarm(IN_A_MOMENT);
  pthread_mutex_unlock(&posting);
  return count;
}

uint64_t link_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void link_sleep(uint32_t epoch, uint64_t deadline, bool endless) {
  struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};
  if (control->alarm == IN_A_MOMENT) {
    pthread_mutex_lock(&posting);
    set_alarm(AT_ONCE);
    pthread_mutex_unlock(&posting);
  }
  control->waits++, control->endless_waits += endless;
  syscall(SYS_futex, &control->epoch, FUTEX_WAIT_BITSET, epoch, &until, NULL, FUTEX_BITSET_MATCH_ANY);
  control->waits--, control->endless_waits -= endless;
}

/* Helpers: what the launcher needs done inside this process. */

/* The next datagram on this thread's socket carries a descriptor. */
static long receive_file(void) {
  char byte;
  _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))];
  struct iovec body = {&byte, 1};
  struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof space};
  if (TEMP_FAILURE_RETRY(recvmsg(thread_socket(), &message, MSG_CMSG_CLOEXEC)) != 1) lose_launcher();
  int file = -1;
  if (CMSG_FIRSTHDR(&message)) memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof file);
  return file;
}

/* Stores only the bytes that the mask names, so that other threads' stores beside them survive. */
static void merge(volatile uint8_t *to, const uint8_t *from, const uint8_t *mask, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (mask[i / 8] >> i % 8 & 1) to[i] = from[i];
}

static void *serve(void *role) {
  FORWARD("lend_thread", (uintptr_t)role);
  return NULL;
}

static long spawn(void *role) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&thread, NULL, serve, role);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error ? error : pthread_detach(thread);
}

/* Through the program's own streams, so that device output stays in order with its printf and follows redirection. */
static void print(long stream, const char *text, size_t size) {
  FILE *file = stream == 2 ? stderr : stdout;
  if (stream == 2) fflush(stdout);
  /* This thread blocks signals, so the one for a closed pipe has to be sent to the others. */
  if ((fwrite(text, 1, size, file) < size || fflush(file)) && errno == EPIPE) kill(getpid(), SIGPIPE);
}

static size_t read_line(char *line, size_t capacity) {
  size_t size = 0;
  for (int c = 0; size < capacity && c != '\n' && (c = getchar()) != EOF;) line[size++] = (char)c;
  return size;
}

static long thread_id(void) { return syscall(SYS_gettid); }

static void *find_export(const char *name) { return dlsym(RTLD_DEFAULT, name); }

/* Exit handlers would take the runtime apart under the threads that are still waiting on it. */
static void leave(long status) {
  fflush(stdout);
  _exit((int)status);
}

/* The return addresses of this thread's calls, and then a null one. */
static void **callers(void) {
  static _Thread_local void *addresses[32];
  addresses[backtrace(addresses, sizeof addresses / sizeof *addresses - 1)] = NULL;
  return addresses;
}

/* In the order of process.Helpers. */
static void *const helpers[] = {
    map_pages, unmap_pages, replace_pages, overlay_pages, drop_pages, reserve_addresses, receive_file, close, thread_id,
    merge,     spawn,       print,         read_line,     find_export, pread,            leave,        abort,
    callers,   memcpy,
};

static bool attach(const char *library) {
  const char *path = getenv("WAVEPOOL_EXEC_SOCKET");
  if (!path || strlen(path) >= sizeof launcher.sun_path) {
    fputs("wavepool: this GPU runtime works only under `wavepool exec`, and WAVEPOOL_EXEC_SOCKET is not set\n", stderr);
    return false;
  }
  strcpy(launcher.sun_path, path);
  int fd = lifeline = dial();
  shared = memfd_create("wavepool", MFD_CLOEXEC), timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  int files[] = {open("/proc/self/mem", O_RDWR | O_CLOEXEC), shared, timer};
  if (fd < 0 || files[0] < 0 || shared < 0 || timer < 0 || ftruncate(shared, (off_t)1 << 48) < 0 ||
      !(control = map_pages(NULL, sizeof *control, shared, 0))) {
    perror("wavepool: cannot attach to `wavepool exec`");
    close(fd), close(files[0]), close(shared), close(timer);
    return false;
  }
  struct call call = {.arguments = {(uintptr_t)helpers, (uint64_t)getpid(), (uint64_t)shared}};
  strcpy(call.name, library);
  _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof files)] = {0};
  struct iovec body = {&call, sizeof call};
  struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof space};
  struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
  *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof files), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(rights), files, sizeof files);
  if (TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL)) != sizeof call) lose_launcher();
  close(files[0]);
  process = await_result(fd);
  await_result(fd); /* The launcher sets up its helper. */
  return true;
}

/* A forked child starts afresh: it may attach again, for a session of its own. */
static void detach_child(void) {
  void *stored = pthread_getspecific(socket_key);
  if (stored) close_socket(stored);
  if (process) close(shared), close(timer), close(lifeline);
  pthread_setspecific(socket_key, NULL);
  pthread_setspecific(forking_key, NULL);
  pthread_mutex_init(&attaching, NULL);
  pthread_mutex_init(&posting, NULL);
  process = 0;
}

/* Registered memory is shared with the server, and must not be with a child. */
static void before_fork(void) {
  if (!process || !control->registered) return;
  pthread_setspecific(forking_key, &forking_key);
  FORWARD("fork", 1);
}

static void after_fork(void) {
  if (!pthread_getspecific(forking_key)) return;
  pthread_setspecific(forking_key, NULL);
  FORWARD("fork", 0);
}

static void set_up(void) {
  pthread_key_create(&socket_key, close_socket);
  pthread_key_create(&forking_key, NULL);
  /* pthread_atfork itself is in the part of glibc that is linked statically. */
  extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
  __register_atfork(before_fork, after_fork, detach_child, NULL);
}

bool link_attach(const char *library) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  pthread_mutex_lock(&attaching);
  bool attached = process || attach(library);
  pthread_mutex_unlock(&attaching);
  return attached;
}
