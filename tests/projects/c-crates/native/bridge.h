#pragma once
#include "cxx.h"

void refuse(rust::Str what);
