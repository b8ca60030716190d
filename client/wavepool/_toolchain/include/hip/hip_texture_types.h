#pragma once
#include <hip/texture_types.h>
