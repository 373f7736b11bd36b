#include "cli/submit/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "cli/output.hpp"
#include "core/gate/once_key.hpp"
#include "core/util/strings.hpp"

namespace sgate::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kJournalFormat = 1;

// These differ from one login to the next, and say nothing about the work.
constexpr std::string_view kLoginVariables =
    "_ *PATH *_TTY *_PID *_SOCK COLORTERM COLUMNS DBUS_* DISPLAY HOSTNAME INVOCATION_ID "
    "JOURNAL_STREAM KRB5CCNAME "
    "LANG LC_* LINES LS_COLORS MAIL MOTD_SHOWN NO_COLOR OLDPWD PS1 PWD SGATE_* SHLVL SLURM* SSH_* "
    "STY TERM* TMPDIR "
    "TMUX* VSCODE_* WINDOW* XDG_*";

std::string short_hash(const std::vector<std::string_view>& parts) {
  const std::string hash = once_hash_of(parts);
  return hash.substr(hash.size() - 16);
}

// By name, a hash of the value, so that the file holds no secret.
Json variables_of_the_work() {
  Json variables = Json::object();
  std::vector<std::string_view> items;
  for (char** item = environ; *item != nullptr; ++item) items.emplace_back(*item);
  std::ranges::sort(items);
  for (const std::string_view item : items) {
    const std::string name(item.substr(0, item.find('=')));
    if (std::ranges::none_of(split(kLoginVariables, " "), [&](std::string_view pattern) {
          return fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
        }))
      variables[printable(name, 256)] = short_hash({item});
  }
  return variables;
}

Words differing(const Json& before, const Json& now) {
  Words names;
  for (const auto& [name, hash] : before.items()) {
    if (now.value(name, Json()) != hash) names.push_back(name);
  }
  for (const auto& [name, hash] : now.items()) {
    if (!before.contains(name)) names.push_back(name);
  }
  return names;
}

bool mentions(std::string_view text, const std::string& name) {
  const auto is_in_a_name = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
  };
  for (std::size_t at = text.find(name); at != std::string_view::npos;
       at = text.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !is_in_a_name(text[at - 1])) &&
        (end == text.size() || !is_in_a_name(text[end])))
      return true;
  }
  return false;
}

std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

[[noreturn]] void fail(const fs::path& path) {
  throw Failure(kExitUnavailable,
                fmt::format("cannot keep the run's state in {}: {}", printable(path.string(), 256),
                            std::generic_category().message(errno)));
}

int open_or_fail(const fs::path& path, int flags) {
  const int file = ::open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (file < 0) fail(path);
  return file;
}

void write_through(int file, std::string_view text, const fs::path& path) {
  errno = ENOSPC;  // a short write sets none
  if (write(file, text.data(), text.size()) != static_cast<ssize_t>(text.size()) ||
      fsync(file) != 0)
    fail(path);
}

// Returns false if another process has the lock.
bool try_lock(int file, const fs::path& path) {
  if (flock(file, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail(path);
  return false;
}

// A service account often has no home that it can write to, so the working directory comes last.
fs::path state_folder() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  std::vector<fs::path> folders{fs::absolute(fmt::format(".sgate-split-{}", getuid()))};
  if (home != nullptr && *home == '/')
    folders.insert(folders.begin(), fs::path(home) / ".local/state/sgate");
  if (state != nullptr && *state == '/') folders = {fs::path(state) / "sgate"};
  for (const fs::path& folder : folders) {
    std::error_code error;
    if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
    if (access(folder.c_str(), R_OK | W_OK | X_OK) == 0) return folder;
  }
  fail(folders[0]);
}

}  // namespace

Journal::Journal(const Words& arguments, const ArrayCommand& command, const SbatchFlags& flags,
                 Count max_array_size) {
  const char* const conf = std::getenv("SLURM_CONF");
  const std::string place = fmt::format("{} {} {} {}", getuid(), fs::current_path().string(),
                                        conf != nullptr ? conf : "", flags.clusters);
  std::vector<std::string_view> parts{place,
                                      command.has_file ? "" : std::string_view(command.script)};
  parts.insert(parts.end(), arguments.begin(), arguments.end());
  const Json variables = variables_of_the_work();
  open(short_hash(parts), variables);
  if (!try_lock(file_, path_))
    write_to(stderr, "sgate: another copy of this command is running; this one waits for it\n");
  while (!try_lock(file_, path_)) {
    pause_for(std::chrono::milliseconds(200));
    if (caught_signal() != 0) die_of_caught_signal();
  }
  replay(max_array_size);
  if (!header_.is_null()) {
    if (!finished_ && contents(script_path()) != command.script)
      write_to(
          stderr,
          "sgate: the script has changed, but all tasks run it as it was when this run began\n");
    return;
  }
  std::random_device random;
  const fs::path script =
      path_.parent_path() / fmt::format("{:08x}{:08x}", random(), random()) / command.script_name;
  fs::create_directories(script.parent_path());
  const int copy = open_or_fail(script, O_WRONLY | O_CREAT | O_EXCL);
  write_through(copy, command.script, script);
  close(copy);
  header_ = {{"format", kJournalFormat},   {"array", flags.array},      {"begin", flags.begin},
             {"deadline", flags.deadline}, {"script", script.string()}, {"arguments", arguments},
             {"variables", variables}};
  append(header_);
  slices.unsent = read_indices(flags.array, max_array_size);
}

Journal::~Journal() { close(file_); }

// A run is known by its command and its environment, since a sweep may differ in nothing but a
// variable. A new login changes variables too. So a run that nobody is running is taken over,
// unless its command or script names a variable that differs.
void Journal::open(const std::string& command_hash, const Json& variables) {
  const fs::path folder = state_folder();
  const int guard = open_or_fail(folder / "lock", O_RDWR | O_CREAT);
  if (flock(guard, LOCK_EX) != 0) fail(folder);
  path_ = folder / fmt::format("{}-{}.json", command_hash, short_hash({dump(variables)}));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (fs::exists(path_) || !entry.path().filename().string().starts_with(command_hash + '-'))
      continue;
    const std::string text = contents(entry.path());
    const Json header = Json::parse(text.substr(0, text.find('\n')), nullptr, false);
    if (!header.is_object()) continue;
    const std::string words =
        contents(header.value("script", "")) + dump(header.value("arguments", Json()));
    const Words names = differing(header.value("variables", Json::object()), variables);
    const int other = ::open(entry.path().c_str(), O_RDWR | O_CLOEXEC);
    const bool is_the_same =
        other >= 0 &&
        std::ranges::none_of(names,
                             [&](const std::string& name) {
                               return name.starts_with("SBATCH_") || mentions(words, name);
                             }) &&
        try_lock(other, entry.path());
    if (is_the_same) fs::rename(entry.path(), path_);
    if (other >= 0) close(other);
    if (is_the_same && !names.empty())
      write_to(stderr, fmt::format("sgate: these variables have changed since this run began: {}\n",
                                   listed(names, 8)));
  }
  file_ = open_or_fail(path_, O_RDWR | O_CREAT | O_APPEND);
  close(guard);
}

void Journal::replay(Count max_array_size) {
  // Through the descriptor, since the copy that this one waited for has removed the name.
  std::string text(static_cast<std::size_t>(std::max<off_t>(lseek(file_, 0, SEEK_END), 0)), '\0');
  if (pread(file_, text.data(), text.size(), 0) != static_cast<ssize_t>(text.size())) fail(path_);
  text.resize(text.rfind('\n') + 1);  // a kill may have cut the last line short
  if (ftruncate(file_, static_cast<off_t>(text.size())) != 0) fail(path_);
  for (const std::string_view row : split(text, "\n")) {
    const Json line = Json::parse(row, nullptr, false);
    if (!line.is_object() || (header_.is_null() && line.value("format", 0) != kJournalFormat))
      throw Failure(
          kExitUnavailable,
          fmt::format("{} is damaged; look in squeue and sacct for what has run, and remove it",
                      printable(path_.string(), 256)));
    const auto job = line.value("job", std::uint32_t{0});
    if (header_.is_null()) {
      header_ = line;
      slices.unsent = read_indices(array(), max_array_size);
    } else if (line.contains("indices")) {
      slices.add(
          {job, read_indices(line.value("indices", ""), kLargestCount), line.at("submitted")});
    } else if (line.contains("lost")) {
      slices.take_back(job);
    } else if (Slice* const slice = slices.find(job)) {
      slice->share = line.at("share");
      slice->released = line.at("released");
      slice->has_started = line.value("started", false);
      slice->ended = line.at("ended");
      if (slice->ended) slice->active = 0;
      if (line.at("exit_code").is_number()) slice->exit_code = line.at("exit_code").get<int>();
    }
    finished_ |= line.contains("finished");
  }
}

void Journal::append(const Json& line) const { write_through(file_, dump(line) + '\n', path_); }

void Journal::add(Slice slice) {
  // A controller that lost a job in a crash gives its id to the next.
  if (slices.find(slice.job) != nullptr) take_back(slice.job);
  append({{"job", slice.job},
          {"indices", format_indices(slice.indices)},
          {"submitted", slice.submitted}});
  slices.add(std::move(slice));
}

void Journal::save(const Slice& slice) {
  append({{"job", slice.job},
          {"share", slice.share},
          {"released", slice.released},
          {"started", slice.has_started},
          {"ended", slice.ended},
          {"exit_code", slice.exit_code ? Json(*slice.exit_code) : Json()}});
}

void Journal::take_back(std::uint32_t job) {
  append({{"job", job}, {"lost", true}});
  slices.take_back(job);
}

void Journal::finish() {
  if (!std::exchange(finished_, true)) append({{"finished", true}});
}

void Journal::remove() {
  // The name may be that of a new run by now, if another copy has removed this one.
  struct stat own {};
  if (fstat(file_, &own) != 0 || own.st_nlink == 0) return;
  std::error_code ignored;
  fs::remove(script_path(), ignored);
  fs::remove(fs::path(script_path()).parent_path(), ignored);
  fs::remove(path_, ignored);
}

}  // namespace sgate::cli
