#include <atomic>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <random>
#include <regex>
#include <sstream>
#include <thread>
#include <typeindex>
#include <vector>

extern "C" void report(const char *name, bool passed);

namespace {

std::atomic<int> alive, made;
struct Counted {
  Counted() { ++alive; }
  Counted(const Counted &) { ++alive; }
  ~Counted() { --alive; }
};

struct Slow {
  int value;
  explicit Slow(bool fails) {
    if (fails) throw 1;
    ++made;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    value = 42;
  }
};
int slow_value(bool fails) {
  static Slow slow(fails);
  return slow.value;
}

// All threads wait for the one that initialises; and an attempt that throws does not count.
bool local_statics() {
  try {
    slow_value(true);
  } catch (int) {
  }
  std::atomic<int> sum{0};
  std::vector<std::thread> threads;
  for (int count = 0; count < 8; count++) threads.emplace_back([&] { sum += slow_value(false); });
  for (auto &thread : threads) thread.join();
  return made == 1 && sum == 8 * 42;
}

struct Failure : std::runtime_error, Counted {
  Failure() : std::runtime_error("failed") {}
};
struct SeesUnwinding {
  int &count;
  ~SeesUnwinding() { count = std::uncaught_exceptions(); }
};

bool exceptions() {
  int unwinding = 0;
  std::string said;
  try {
    try {
      Counted local;
      SeesUnwinding sees{unwinding};
      throw Failure();
    } catch (const std::logic_error &) {
      return false;
    } catch (...) {
      throw;
    }
  } catch (const std::exception &error) {
    said = error.what();
  }
  try {
    std::vector<int>().at(1);
  } catch (const std::out_of_range &) {
    said += "!";
  }
  return said == "failed!" && unwinding == 1 && alive == 0 && std::uncaught_exceptions() == 0;
}

bool exceptions_across_threads() {
  std::string said;
  try {
    std::async(std::launch::async, [] { throw Failure(); }).get();
  } catch (const Failure &error) {
    said = error.what();
  }
  try {
    std::rethrow_exception(std::make_exception_ptr(7));
  } catch (int number) {
    said += std::to_string(number);
  }
  return said == "failed7" && !std::current_exception();
}

struct Base { virtual ~Base() = default; };
struct Left : virtual Base { int left = 1; };
struct Right : virtual Base { int right = 2; };
struct Both : Left, Right {};
struct Other : Base {};
Both both;
Left *volatile as_left = &both;

bool dynamic_casts() {
  try {
    (void)dynamic_cast<Other &>(*static_cast<Base *>(as_left));
    return false;
  } catch (const std::bad_cast &) {
  }
  return dynamic_cast<Right *>(as_left)->right == 2 && !dynamic_cast<Other *>(as_left) &&
         dynamic_cast<void *>(as_left) == &both;
}

bool type_ids() {
  Left *none = nullptr, &left = *as_left;
  try {
    (void)typeid(*none).name();
    return false;
  } catch (const std::bad_typeid &) {
  }
  const std::type_info &type = typeid(left);
  return type == typeid(Both) && type != typeid(Left) && std::string(type.name()).find("Both") != std::string::npos &&
         type.hash_code() == typeid(Both).hash_code() && type.before(typeid(int)) != typeid(int).before(type);
}

bool long_doubles() {
  long double number;
  std::istringstream("2.25") >> number;
  std::ostringstream text;
  text << std::sqrt(number) << ' ' << std::to_string(std::stold("0.5") * std::pow(number, 2));
  return text.str() == "1.5 2.531250";
}

thread_local Counted of_thread;
thread_local int per_thread = 5;
bool thread_locals() {
  (void)&of_thread;
  int before = alive, seen = 0, during = 0;
  per_thread = 6;
  std::thread([&] { (void)&of_thread, seen = per_thread, during = alive; }).join();
  return seen == 5 && per_thread == 6 && during == before + 1 && alive == before;
}

bool files() {
  namespace fs = std::filesystem;
  fs::path folder = fs::u8path("Zo\xc3\xab"), file = folder / "inner" / "a.txt";
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << "first line\n" << 12.5;
  std::string line;
  double number = 0;
  {
    std::ifstream in(file);
    std::getline(in, line) >> number;
  }
  bool is_listed = fs::directory_iterator(file.parent_path())->path() == file && fs::file_size(file) == 15;
  return line == "first line" && number == 12.5 && is_listed && fs::remove_all(folder) == 3;
}

bool regexes() {
  std::smatch match;
  std::string text = "size: 640x480";
  try {
    std::regex("(");
    return false;
  } catch (const std::regex_error &) {
  }
  return std::regex_search(text, match, std::regex(R"((\d+)X([[:digit:]]+))", std::regex::icase)) && match[2] == "480";
}

bool numbers() {
  char text[32] = "";
  std::to_chars(text, text + sizeof text, 0.1);
  std::random_device random;
  return std::string(text) == "0.1" && (random() != random() || random() != random());
}

struct alignas(256) Wide { char bytes[256]; };
bool allocation() {
  volatile std::size_t too_much = ~std::size_t{0} / 4;
  try {
    char *volatile bytes = new char[too_much];
    delete[] bytes;
    return false;
  } catch (const std::bad_alloc &) {
  }
  auto wide = std::make_unique<Wide>();
  return reinterpret_cast<std::uintptr_t>(wide.get()) % 256 == 0;
}

struct Lifetime {
  std::string text = "constructed, and too long for a string to hold in place";
  ~Lifetime() { std::puts("c++-static-destructors ok"); }
} lifetime;

}  // namespace

extern "C" void check_cxx() {
  report("c++-static-constructors", lifetime.text.size() > 50);
  report("c++-thread-locals", thread_locals());
  alive = 0;
  report("c++-exceptions", exceptions());
  report("c++-exceptions-across-threads", exceptions_across_threads());
  report("c++-local-statics", local_statics());
  report("c++-dynamic-cast", dynamic_casts());
  report("c++-typeid", type_ids());
  report("c++-long-double", long_doubles());
  report("c++-files", files());
  report("c++-regex", regexes());
  report("c++-numbers", numbers());
  report("c++-allocation", allocation());
}
