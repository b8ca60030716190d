// A global with a constructor, which must run once; virtual calls; a mapper; a user-defined reduction.
#include "check.h"

#pragma omp begin declare target
int constructed = 0;
struct Counted {
  int value;
  Counted() : value(40 + ++constructed) {}
} counted;

struct Shape {
  virtual int area(int side) const { return side * side; }
};
struct Triangle : Shape {
  int area(int side) const override { return side * side / 2; }
};
#pragma omp end declare target

struct Vector {
  int size;
  int *data;
};
#pragma omp declare mapper(Vector v) map(v, v.data[0 : v.size])

struct Best {
  int value, index;
};
#pragma omp declare reduction(best : Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1, -1})

int main() {
  int seen = 0;
#pragma omp target map(from : seen)
  seen = counted.value * constructed * DEVICE;
  CHECK(seen == 41);

  Vector v{300, new int[300]};
#pragma omp target teams distribute parallel for map(v)
  for (int i = 0; i < 300; i++) {
    Shape square;
    Triangle triangle;
    const Shape *volatile shape = i % 2 ? &triangle : &square;
    v.data[i] = shape->area(i);
  }
  for (int i = 0; i < 300; i++) CHECK(v.data[i] == i * i / (1 + i % 2));

  Best top{-1, -1};
  const int *areas = v.data;
#pragma omp target teams distribute parallel for map(to : areas[0 : 300]) reduction(best : top)
  for (int i = 0; i < 300; i++)
    if (areas[i] > top.value) top = {areas[i], i};
  CHECK(top.index == 298);
  puts("PASS");
}
