// The device side of HIP.
#pragma once
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavepool/atomics.h>
#include <wavepool/builtins.h>
#include <wavepool/reduce.h>
#include <wavepool/shuffle.h>
