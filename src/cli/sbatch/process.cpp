#include "cli/sbatch/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kTickMilliseconds = 100;
volatile std::sig_atomic_t last_signal = 0;

template <class Result>
Result checked(Result result, const char* task) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), task);
  return result;
}

std::string find_sbatch() {
  const char* const path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "/usr/bin", ":")) {
    const fs::path candidate = fs::path(folder) / "sbatch";
    std::error_code ignored;
    if (access(candidate.c_str(), X_OK) == 0 &&
        !fs::equivalent(candidate, "/proc/self/exe", ignored) &&
        fs::canonical(candidate, ignored).filename() != "sgate") {
      return candidate;
    }
  }
  throw Failure(kExitUnavailable, "Slurm's sbatch is not on PATH");
}

// Copies a pipe into a memfd, because sbatch may have to read the script more than once.
int copy_to_memory(int source) {
  const int copy = checked(memfd_create("script", MFD_CLOEXEC), "keeping the script");
  std::array<char, 65536> buffer{};
  while (const ssize_t size = read(source, buffer.data(), buffer.size())) {
    if (caught_signal() != 0) die_of_caught_signal();
    checked(
        write(copy, buffer.data(), static_cast<std::size_t>(checked(size, "reading the script"))),
        "keeping the script");
  }
  return copy;
}

// Replaces each /dev/fd/N argument that is a pipe, as in `sbatch <(make-script)`, by a copy that
// can be read again.
void keep_substituted_files(const Words& arguments) {
  constexpr std::string_view kFolder = "/dev/fd/";
  for (const std::string& argument : arguments) {
    const auto number =
        argument.starts_with(kFolder) ? parse_count(argument.substr(kFolder.size())) : std::nullopt;
    std::error_code ignored;
    if (number <= Count{STDERR_FILENO} || !fs::is_fifo(argument, ignored)) continue;
    const int descriptor = static_cast<int>(*number);
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) continue;
    const int copy = copy_to_memory(descriptor);
    dup2(copy, descriptor);
    close(copy);
  }
}

[[noreturn]] void exec_sbatch(const std::string& path, Words words, std::string variable,
                              const std::array<int, 3>& streams) {
  // sbatch gets its own process group, so that Ctrl-C cannot kill it after it has sent the job and
  // before it has printed the id.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (std::size_t i = 0; i < streams.size(); ++i) dup2(streams.at(i), static_cast<int>(i));
  if (!variable.empty()) putenv(variable.data());
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(path.c_str(), argv.data());
  std::perror("sgate: error: cannot run sbatch");
  _exit(kExitUnavailable);
}

}  // namespace

Sbatch::Sbatch(Words arguments) : path_(find_sbatch()), arguments_(std::move(arguments)) {
  keep_substituted_files(arguments_);
}

Output Sbatch::run(const Words& leading, const std::string& variable, const Watcher& watch) {
  Output output = run_once(leading, variable, watch);
  // stdin is read only if sbatch wants its script from there. Otherwise sgate would swallow the
  // input of a `while read` loop around it.
  if (script_ >= 0 || !reads_input_ || !contains(output.err, "Batch script is empty"))
    return output;
  script_ = copy_to_memory(STDIN_FILENO);
  return run_once(leading, variable, watch);
}

std::optional<std::string> Sbatch::piped_script() const {
  if (script_ < 0) return std::nullopt;
  std::ifstream file(fmt::format("/proc/self/fd/{}", script_), std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(file), {});
}

Output Sbatch::run_once(const Words& leading, const std::string& variable,
                        const Watcher& watch) const {
  Words words{"sbatch"};
  words.insert(words.end(), leading.begin(), leading.end());
  words.insert(words.end(), arguments_.begin(), arguments_.end());
  std::array<int, 2> out{};
  std::array<int, 2> err{};
  checked(pipe2(out.data(), O_CLOEXEC), "running sbatch");
  checked(pipe2(err.data(), O_CLOEXEC), "running sbatch");
  if (script_ >= 0) lseek(script_, 0, SEEK_SET);
  const pid_t child = checked(fork(), "running sbatch");
  if (child == 0)
    exec_sbatch(path_, words, variable,
                {script_ >= 0 ? script_ : open("/dev/null", O_RDONLY | O_CLOEXEC), out[1], err[1]});
  close(out[1]);
  close(err[1]);

  Output output;
  std::array<pollfd, 2> pipes{{{err[0], POLLIN, 0}, {out[0], POLLIN, 0}}};
  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    const bool ready = poll(pipes.data(), pipes.size(), kTickMilliseconds) > 0;
    for (pollfd& pipe : pipes) {
      if (!ready || pipe.revents == 0) continue;
      std::array<char, 65536> buffer{};
      const ssize_t size = read(pipe.fd, buffer.data(), buffer.size());
      if (size > 0)
        (pipe.fd == out[0] ? output.out : output.err)
            .append(buffer.data(), static_cast<std::size_t>(size));
      if (size == 0) close(std::exchange(pipe.fd, -1));
    }
    if (watch && !watch(output)) {
      kill(-child, SIGKILL);
      output.killed = true;
    }
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  output.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return output;
}

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action = {};
    action.sa_handler = [](int caught) { last_signal = caught; };
    sigaction(number, &action, nullptr);
  }
}

int caught_signal() { return last_signal; }

void pause_for(std::chrono::milliseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (last_signal == 0 && std::chrono::steady_clock::now() < end)
    poll(nullptr, 0, kTickMilliseconds / 2);
}

void die_of_caught_signal() {
  std::fflush(nullptr);
  std::signal(last_signal, SIG_DFL);
  std::raise(last_signal);
  _exit(128 + last_signal);
}

}  // namespace sgate::cli
