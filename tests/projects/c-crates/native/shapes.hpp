#include <cstddef>
#include <cstdint>
#ifdef _WIN32
#include <Windows.h>
#endif

struct Size {
  std::int8_t width;
  long height;
};
std::size_t area(Size size);
