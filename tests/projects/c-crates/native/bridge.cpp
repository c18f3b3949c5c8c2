#include "bridge.h"

#include <stdexcept>

void refuse(rust::Str what) { throw std::runtime_error("no " + std::string(what)); }
