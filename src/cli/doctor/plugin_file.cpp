#include "cli/doctor/plugin_file.hpp"

#include <link.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/util/strings.hpp"

namespace sgate::cli::doctor {
namespace {

using Section = ElfW(Shdr);
using Symbol = ElfW(Sym);

constexpr char kVersionSymbol[] = "plugin_version";

// Returns nothing past the end of the file, so a wrong offset in a damaged ELF file is harmless.
template <class Value>
std::optional<Value> read_at(std::istream& file, std::uint64_t offset) {
  Value value{};
  file.clear();
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(reinterpret_cast<char*>(&value), sizeof value)) return std::nullopt;
  return value;
}

std::vector<Section> sections_of(std::istream& file) {
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN ||
      header->e_shentsize != sizeof(Section))
    return {};
  std::vector<Section> sections;
  for (std::size_t i = 0; i < header->e_shnum; ++i) {
    const auto section = read_at<Section>(file, header->e_shoff + i * sizeof(Section));
    if (!section) return {};
    sections.push_back(*section);
  }
  return sections;
}

std::optional<std::uint32_t> version_in(std::istream& file) {
  const std::vector<Section> sections = sections_of(file);
  const auto table = std::ranges::find_if(
      sections, [](const Section& section) { return section.sh_type == SHT_DYNSYM; });
  if (table == sections.end() || table->sh_link >= sections.size()) return std::nullopt;
  for (std::uint64_t i = 0; i < table->sh_size / sizeof(Symbol); ++i) {
    const auto symbol = read_at<Symbol>(file, table->sh_offset + i * sizeof(Symbol));
    if (!symbol) break;
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= sections.size()) continue;
    const auto name = read_at<std::array<char, sizeof kVersionSymbol>>(
        file, sections[table->sh_link].sh_offset + symbol->st_name);
    if (!name || std::memcmp(name->data(), kVersionSymbol, name->size()) != 0) continue;
    const Section& home = sections[symbol->st_shndx];
    return read_at<std::uint32_t>(file, home.sh_offset + symbol->st_value - home.sh_addr);
  }
  return std::nullopt;
}

PluginFile read_plugin(const std::string& path) {
  using State = PluginFile::State;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    return {path, error == std::errc::permission_denied ? State::Forbidden : State::Absent};
  std::ifstream file(path, std::ios::binary);
  if (!file) return {path, State::Forbidden};
  const auto version = version_in(file);
  return {path, version ? State::Read : State::NoPlugin, version.value_or(0)};
}

}  // namespace

std::vector<PluginFile> find_plugins(const Words& folders, const std::string& name) {
  std::vector<PluginFile> found;
  for (const std::string& folder : name.starts_with("/") ? Words{"/"} : folders) {
    PluginFile file = read_plugin(std::filesystem::path(folder) / name);
    if (file.state != PluginFile::State::Absent) found.push_back(std::move(file));
  }
  return found;
}

}  // namespace sgate::cli::doctor
