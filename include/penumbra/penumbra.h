// All of Penumbra's C++ interface. docs/cpp.md says how its operators are called.
#pragma once

#include "penumbra/antialias.h"
#include "penumbra/asset.h"
#include "penumbra/cause.h"
#include "penumbra/distance.h"
#include "penumbra/fit.h"
#include "penumbra/grid.h"
#include "penumbra/interpolate.h"
#include "penumbra/io.h"
#include "penumbra/losses.h"
#include "penumbra/photos.h"
#include "penumbra/rasterize.h"
#include "penumbra/remesh.h"
#include "penumbra/render.h"
#include "penumbra/soft.h"
#include "penumbra/texture.h"
