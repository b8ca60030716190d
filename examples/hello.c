// An ordinary C program on the GPU: wavepool run examples/hello.c -- Ada Grace
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s NAME...\n", argv[0]);
    return 2;
  }
  for (int i = 1; i < argc; i++) {
    char *loud = malloc(strlen(argv[i]) + 1);
    for (size_t at = 0; at <= strlen(argv[i]); at++) loud[at] = toupper(argv[i][at]);
    printf("Hello, %s!\n", loud);
    free(loud);
  }
}
