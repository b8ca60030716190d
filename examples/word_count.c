// Reads a file on the client: wavepool run examples/word_count.c --files . -- README.md
#include <ctype.h>
#include <stdio.h>

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[1], "r") : stdin;
  if (!file) {
    perror(argv[1]);
    return 1;
  }
  static char block[1 << 16];
  long lines = 0, words = 0, bytes = 0;
  int in_word = 0;
  for (size_t size; (size = fread(block, 1, sizeof block, file)); bytes += size) {
    for (size_t at = 0; at < size; at++) {
      lines += block[at] == '\n';
      words += !in_word && !isspace(block[at]);
      in_word = !isspace(block[at]);
    }
  }
  printf("%ld lines, %ld words, %ld bytes\n", lines, words, bytes);
  return fclose(file);
}
