// JSON whose fields keep the order in which they were written.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace sgate {

using Json = nlohmann::ordered_json;

// One line of ASCII. Bytes that are not UTF-8, which users can put into any name, are replaced.
inline std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace sgate
