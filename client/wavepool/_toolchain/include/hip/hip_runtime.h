// The device side of HIP.
#pragma once
#include <wavepool/builtins.h>
