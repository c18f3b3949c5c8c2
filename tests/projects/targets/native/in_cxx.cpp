#include <map>
#include <sstream>
#include <stdexcept>
#ifndef __wasi__
#include <thread>
#endif

static std::map<std::string, int> made_at_start{{"answer", 42}};

extern "C" const char *in_cxx() {
  static std::string text;
  std::ostringstream out;
  out << "C++: " << made_at_start["answer"];
#ifndef __wasi__
  std::thread([&] {
    try {
      made_at_start.at("question");
    } catch (const std::out_of_range &) {
      out << ", caught in a thread";
    }
  }).join();
#endif
  text = out.str();
  return text.c_str();
}
