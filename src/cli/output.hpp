// Printing for a terminal, a pipe or a program.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

#include "cli/commands.hpp"
#include "core/util/count.hpp"

namespace sgate::cli {

constexpr std::size_t kWidth = 80;

enum class Colour { Red = 31, Green = 32, Yellow = 33, Bold = 1 };

bool is_terminal(std::FILE* stream);
// Writes at once, as a caller may be waiting for the line.
void write_to(std::FILE* stream, std::string_view text);
// Plain unless stdout is a terminal and NO_COLOR is unset.
std::string paint(std::string_view text, Colour colour);
// "[###..]", or nothing unless stdout is a terminal.
std::string usage_bar(Count used, Count value);

// "#####...............", for comparing `amount` with the largest of its kind.
std::string bar(Count amount, Count most);

// A line on stderr that is redrawn in place, and only on a terminal.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  // It may be called as often as one likes. `describe` is called only for a redraw.
  void show(Count done, Count all, const std::function<std::string()>& describe);
  void clear();

 private:
  bool on_terminal_ = is_terminal(stderr), drawn_ = false;
  std::chrono::steady_clock::time_point drawn_at_;
};

// Breaks at spaces to fit the width, indenting the later lines a little more.
std::string wrapped(std::string_view text, std::size_t indent);

void print_error(const char* message, Format format) noexcept;
std::string version_line();

}  // namespace sgate::cli
