#include "shapes.hpp"

#include <vector>

std::size_t area(Size size) { return std::vector<char>(size.width * size.height).size(); }
