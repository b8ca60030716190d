// Included ahead of every HIP file. Clang would drop a host `main` without a word; this makes it an error.
#pragma once
#pragma clang system_header
extern const int __wp_host_main;
#define main __wp_host_main
