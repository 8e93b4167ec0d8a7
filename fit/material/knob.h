#pragma once
#include <cstdio>
#include <cstdlib>
inline float knob(const char* name, float value) {
  const char* text = std::getenv(name);
  return text ? std::atof(text) : value;
}
