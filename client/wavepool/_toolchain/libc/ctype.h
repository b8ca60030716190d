// Character classes, in the "C" locale.
#pragma once
#include <wavepool/base.h>

__WP_BEGIN_C
__WP_FUNCTION int isdigit(int __c) { return __c >= '0' && __c <= '9'; }
__WP_FUNCTION int islower(int __c) { return __c >= 'a' && __c <= 'z'; }
__WP_FUNCTION int isupper(int __c) { return __c >= 'A' && __c <= 'Z'; }
__WP_FUNCTION int isalpha(int __c) { return islower(__c) || isupper(__c); }
__WP_FUNCTION int isalnum(int __c) { return isalpha(__c) || isdigit(__c); }
__WP_FUNCTION int isxdigit(int __c) { return isdigit(__c) || ((__c | 32) >= 'a' && (__c | 32) <= 'f'); }
__WP_FUNCTION int isblank(int __c) { return __c == ' ' || __c == '\t'; }
__WP_FUNCTION int isspace(int __c) { return __c == ' ' || (__c >= '\t' && __c <= '\r'); }
__WP_FUNCTION int isprint(int __c) { return __c >= ' ' && __c <= '~'; }
__WP_FUNCTION int isgraph(int __c) { return __c > ' ' && __c <= '~'; }
__WP_FUNCTION int ispunct(int __c) { return isgraph(__c) && !isalnum(__c); }
__WP_FUNCTION int iscntrl(int __c) { return (__c >= 0 && __c < ' ') || __c == 127; }
__WP_FUNCTION int tolower(int __c) { return isupper(__c) ? __c + 32 : __c; }
__WP_FUNCTION int toupper(int __c) { return islower(__c) ? __c - 32 : __c; }
__WP_END_C
