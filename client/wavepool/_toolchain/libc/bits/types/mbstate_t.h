// libc++ needs this type from the C library, even without wide characters.
#pragma once
typedef struct { unsigned __state[2]; } mbstate_t;
