#include "cli/output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/output/protocol.hpp"
#include "core/util/json.hpp"
#include "core/util/strings.hpp"
#include "slurm/api.hpp"

namespace sgate::cli {

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

void write_to(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::string paint(std::string_view text, Colour colour) {
  const bool plain = !is_terminal(stdout) || !slurm::as_text(std::getenv("NO_COLOR")).empty() ||
                     slurm::as_text(std::getenv("TERM")) == "dumb";
  return plain ? std::string(text)
               : fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

std::string usage_bar(Count used, Count value) {
  if (!is_terminal(stdout)) return "";
  constexpr Count kCells = 8;
  const Count filled =
      used >= value ? kCells : std::min(divide_up(multiply(used, kCells), value), kCells - 1);
  const Colour colour = used >= value          ? Colour::Red
                        : filled + 1 == kCells ? Colour::Yellow
                                               : Colour::Green;
  return fmt::format("[{}{}] ", paint(std::string(filled, '#'), colour),
                     std::string(kCells - filled, '.'));
}

std::string bar(Count amount, Count most) {
  constexpr Count kCells = 16;
  const Count filled = std::min(divide_up(multiply(amount, kCells), most), kCells);
  return std::string(filled, '#') + std::string(kCells - filled, '.');
}

void Progress::show(Count done, Count all, const std::function<std::string()>& describe) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (drawn_ && now - drawn_at_ < std::chrono::milliseconds(100)) return;
  drawn_at_ = now;
  drawn_ = true;
  fmt::print(stderr, "\r[{}] {}\x1b[K", bar(done, all), describe());
}

void Progress::clear() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
  drawn_ = false;
}

std::string wrapped(std::string_view text, std::size_t indent) {
  std::string result(indent, ' ');
  std::size_t column = indent;
  for (const std::string_view word : split(text, " ")) {
    if (column > indent && column + 1 + word.size() > kWidth) {
      column = indent + 4;
      result += '\n' + std::string(column, ' ');
    } else if (column > indent) {
      result += ' ';
      ++column;
    }
    result += word;
    column += word.size();
  }
  return result;
}

void print_error(const char* message, Format format) noexcept {
  std::fprintf(stderr, "sgate: error: %s\n", message);
  if (format == Format::Json)
    std::puts(dump({{"schema", kJsonSchema}, {"error", message}}).c_str());
}

std::string version_line() {
  return fmt::format("sgate {}, for Slurm {}", PACKAGE_VERSION,
                     slurm::release(SLURM_VERSION_NUMBER));
}

}  // namespace sgate::cli
