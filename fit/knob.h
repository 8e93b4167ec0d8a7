#pragma once

#include <cstdlib>
#include <string>

namespace penumbra {

/// A constant of the fit that the environment variable K_<name> can override, for tuning.
inline float knob(const std::string& name, double value) {
  const char* text = std::getenv(("K_" + name).c_str());
  return static_cast<float>(text != nullptr ? std::strtod(text, nullptr) : value);
}

}  // namespace penumbra
