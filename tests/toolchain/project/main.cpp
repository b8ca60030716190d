#include <hip/hip_runtime_api.h>
#include <stdio.h>

int scaled_on_the_device(int value);

int main() { printf("%d\n", scaled_on_the_device(7)); }
