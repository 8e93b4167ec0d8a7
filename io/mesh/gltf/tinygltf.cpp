// The library's own code, compiled here so that the binary needs no shared library.
#define TINYGLTF_IMPLEMENTATION
#define TINYGLTF_NO_INCLUDE_JSON
#include <fstream>  // The library needs it even without a file system, and does not include it then.
#include <nlohmann/json.hpp>

#include "io/mesh/gltf/tinygltf.h"
