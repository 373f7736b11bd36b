// Printing for a terminal, a pipe or a program.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "cli/commands.hpp"
#include "core/util/count.hpp"

namespace sgate::cli {

constexpr std::size_t kWidth = 80;

enum class Colour { Red = 31, Green = 32, Yellow = 33, Bold = 1 };

bool is_terminal(std::FILE* stream);
// Plain unless stdout is a terminal and NO_COLOR is unset.
std::string paint(std::string_view text, Colour colour);
// "[###..]", or nothing unless stdout is a terminal.
std::string usage_bar(Count used, Count value);

// Breaks at spaces to fit the width, indenting the later lines a little more.
std::string wrapped(std::string_view text, std::size_t indent);

void print_error(const char* message, Format format) noexcept;
std::string version_line();

}  // namespace sgate::cli
