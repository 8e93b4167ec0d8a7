#include "render/soft/options.h"

#include <cmath>
#include <sstream>

#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

void require_positive(const char* name, double value, double usual) {
  if (value > 0 && std::isfinite(value)) return;
  std::ostringstream message;
  message << name << " must be a positive number, not " << value << "; the usual value is " << usual;
  throw ArgumentError(message.str());
}

}  // namespace

void validate(const SoftOptions& options) {
  const SoftOptions usual;
  require_positive("sigma", options.sigma, usual.sigma);
  require_positive("gamma", options.gamma, usual.gamma);
  require_positive("the texture's resolution", options.resolution, usual.resolution);
}

}  // namespace penumbra::internal
