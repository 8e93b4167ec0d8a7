// The library's own code, compiled here so that the binary needs no shared library.
#define TINYOBJLOADER_IMPLEMENTATION
#include "io/mesh/obj/tinyobjloader.h"
