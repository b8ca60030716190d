// Prints what the C library computes, for comparison with test_cli.py's expectations. argv[1] is " -0x1F,2.5e3;x".
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static void farewell(void) { puts("farewell"); }

int main(int argc, char **argv) {
  atexit(farewell);
  char *text = strdup(argv[1]), *end, line[32];
  long integer = strtol(text, &end, 0);
  double real = strtod(end + 1, &end);
  printf("%ld %g %s %zu %s\n", integer, real, end, strlen(text), strstr(text, "e3"));
  for (char *word = strtok(text, " ,;"); word; word = strtok(NULL, " ,;")) printf("<%s>", word);
  int numbers[] = {5, argc, 9, 1, 7}, key = 7;
  qsort(numbers, 5, sizeof(int), by_value);
  printf("\n%d %d %td\n", numbers[0], numbers[1], (int *)bsearch(&key, numbers, 5, sizeof(int), by_value) - numbers);
  strcat(strcpy(line, argv[1] + 7), "!");
  memmove(line + 1, line, strlen(line) + 1);
  printf("%s %d %d\n", line, strcmp(line, "3") < 0, fibonacci(argc + 10));
  integer = strtol("99999999999999999999", NULL, 10);
  printf("%ld %d\n", integer, errno == ERANGE);
  char word[8], rest[8];
  short small;
  float single;
  int used, count = sscanf("-0x10 1.5e+2x,abc]9 50%", "%hi%fx,%2s%[]a-c]%*d %d%%%n", &small, &single, word, rest, &key, &used);
  printf("%d: %d %g %s %s %d %d\n", count, small, single, word, rest, key, used);
  count = scanf("%lf %d", &real, &key);
  printf("%d: %g, then %d\n", count, real, sscanf(" ", "%d", &key));
  while (fgets(line, sizeof line, stdin)) printf("read %s", line);
  exit(256 + 7);
}
