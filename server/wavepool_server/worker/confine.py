"""Confinement: once inside, a process can compute, manage its own memory and threads, and use the sockets it has.

It cannot open or create a file or socket, start a program, or signal, trace or reschedule another process.
"""

import contextlib
import errno
import importlib
import mmap
import os
import resource

_ALLOWED = (
    *("read", "readv", "recvfrom", "recvmsg", "write", "writev", "sendto", "close", "shutdown", "fstat"),
    *("poll", "ppoll", "select", "pselect6"),
    *("brk", "munmap", "mremap", "mprotect", "madvise"),
    *("futex", "set_robust_list", "rseq", "sched_yield", "sched_getaffinity", "getcpu", "getpid", "gettid"),
    *("clock_gettime", "clock_getres", "clock_nanosleep", "nanosleep", "gettimeofday", "getrusage", "getrandom"),
    *("rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "restart_syscall", "exit", "exit_group"),
)
_CLONE_THREAD = 0x10000
_MAP_GROWSDOWN = 0x100
_FIONBIO = 0x5421


def prepare() -> None:
    """Loads libseccomp, so that a machine without it is found out when the server starts."""
    try:
        importlib.import_module("pyseccomp")
    except (RuntimeError, OSError) as error:
        raise SystemExit(
            f"wavepool: cannot confine workers ({error}): install libseccomp2, or pass --no-confine"
        ) from None


def enter(memory_bytes: int) -> None:
    """Confines every thread of this process for good, with at most `memory_bytes` of private writable memory."""
    import pyseccomp as seccomp

    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_DATA, memory_bytes)

    # An error rather than a kill, since C libraries probe for optional calls and carry on without them.
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    rules.set_attr(seccomp.Attr.CTL_TSYNC, 1)
    for name in _ALLOWED:
        with contextlib.suppress(OSError):  # not on this architecture, or newer than this libseccomp
            rules.add_rule(seccomp.ALLOW, name)
    # Shared mappings and stacks do not count towards RLIMIT_DATA. Files may be shared: the gateway sizes them.
    rules.add_rule(seccomp.ALLOW, "mmap", seccomp.Arg(3, seccomp.EQ, mmap.MAP_SHARED))
    rules.add_rule(seccomp.ALLOW, "mmap", seccomp.Arg(3, seccomp.MASKED_EQ, mmap.MAP_SHARED | _MAP_GROWSDOWN, 0))
    rules.add_rule(seccomp.ALLOW, "ioctl", seccomp.Arg(1, seccomp.EQ, _FIONBIO))
    rules.add_rule(seccomp.ALLOW, "tgkill", seccomp.Arg(0, seccomp.EQ, os.getpid()))
    rules.add_rule(seccomp.ALLOW, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    # A filter cannot see clone3's flags. On ENOSYS, glibc starts its thread with clone.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    rules.load()


def _lower(kind: int, limit: int) -> None:
    hard = resource.getrlimit(kind)[1]
    if hard != resource.RLIM_INFINITY:
        limit = min(limit, hard)
    resource.setrlimit(kind, (limit, limit))
