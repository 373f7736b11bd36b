#include "sbatch.hpp"

#include <set>

#include "core/audit/submit_line.hpp"

namespace sgate {

Request sbatch(std::string_view options) {
  static std::set<std::string> lines;
  const std::string& line = *lines.insert("sbatch " + std::string(options)).first;
  Request request = request_of(read_submit_line(line).options).value();
  request.uid = kAda;
  request.command_line = line;
  return request;
}

}  // namespace sgate
