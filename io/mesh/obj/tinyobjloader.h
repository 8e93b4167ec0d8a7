// tinyobjloader, as it is configured here.
#pragma once

#define TINYOBJLOADER_USE_DOUBLE
#include <tiny_obj_loader.h>
