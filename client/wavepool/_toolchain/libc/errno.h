// errno is one variable for the whole code object, not one per work-item. The numbers are Linux's.
#pragma once
#include <wavepool/rpc.h>

#define errno __wp_errno
#define EPERM 1
#define ENOENT 2
#define EIO 5
#define EBADF 9
#define ENOMEM 12
#define EACCES 13
#define EEXIST 17
#define ENOTDIR 20
#define EISDIR 21
#define EINVAL 22
#define EMFILE 24
#define ENOSPC 28
#define ESPIPE 29
#define EDOM 33
#define ERANGE 34
#define EILSEQ 84
