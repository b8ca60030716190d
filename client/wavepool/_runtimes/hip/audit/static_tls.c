/* Undoes a side effect of auditing. With an auditor, glibc lays out static thread-local storage before it has read the
 * program's libraries, so one that needs much, such as jemalloc or ThreadSanitizer, fails to load. Such a program is
 * started again with room for it. None of its code has run by then. */
#define _GNU_SOURCE
#include <asm/unistd.h>
#include <link.h>
#include <linux/limits.h>

#include "audit.h"

#define SETTING "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0x"

enum { ALWAYS_THERE = 1024 };

static char **arguments, **environment;
static bool starting = true;
static size_t needed;

__attribute__((constructor)) static void remember(int count, char **given_arguments, char **given_environment) {
  arguments = given_arguments, environment = given_environment;
}

static long system_call(long number, long a, long b, long c, long d) {
#ifdef __x86_64__
  register long r10 __asm__("r10") = d;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
  return number;
#else
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#endif
}

static size_t static_tls(const struct link_map *library) {
  bool is_static = false;
  for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag; entry++)
    is_static |= entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_STATIC_TLS;
  if (!is_static || !library->l_addr || !*library->l_name) return 0;
  const ElfW(Ehdr) *header = (const void *)library->l_addr;
  const ElfW(Phdr) *segments = (const void *)(library->l_addr + header->e_phoff);
  for (unsigned i = 0; i < header->e_phnum; i++)
    if (segments[i].p_type == PT_TLS) return segments[i].p_memsz + segments[i].p_align;
  return 0;
}

/* Returns if there is room already, or if it fails; the linker then has the last word. */
static void restart_with(size_t room) {
  static char setting[] = SETTING "00000000", program[PATH_MAX];
  for (char *digit = setting + sizeof setting - 2; room; room /= 16) *digit-- = "0123456789abcdef"[room % 16];
  size_t count = 0;
  while (environment[count]) count++;
  char *changed[count + 2], **end = changed;
  for (char **entry = environment; *entry; entry++) {
    const char *given = after(*entry, SETTING), *wanted = after(setting, SETTING);
    while (given && *given && *given == *wanted) given++, wanted++;
    if (given && *given >= *wanted) return;
    if (!given) *end++ = *entry;
  }
  end[0] = setting, end[1] = NULL;
  if (system_call(__NR_readlinkat, 0, (long)"/proc/self/exe", (long)program, sizeof program - 1) > 0)
    system_call(__NR_execve, (long)program, (long)arguments, (long)changed, 0);
}

EXPORT unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie) {
  if (starting && (needed += static_tls(library)) > ALWAYS_THERE) restart_with(needed);
  return 0;
}

EXPORT void la_activity(uintptr_t *cookie, unsigned what) { starting &= what != LA_ACT_CONSISTENT; }
