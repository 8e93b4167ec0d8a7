#include "python/binding/core/arrays.h"

#include <cstring>

#include "python/binding/core/conversions.h"

namespace penumbra::internal::python {
namespace {

HostArray laid_out(Object tensor, Type type) {
  HostArray array{std::move(tensor)};
  array.tensor = describe({array.owner, {}}, {});
  if (Object copy = lay_out(array.tensor, type); !copy.is_none()) array.owner = std::move(copy);
  return array;
}

HostArray fractions_as_bytes(const Value& value, const Object& tensor) {
  const HostArray fractions = laid_out(tensor, Type::float32);
  const Span<const float> numbers = fractions.tensor.in<float>();
  require_fractions(value, numbers);
  HostArray bytes = laid_out(empty_tensor(-1, fractions.tensor.shape, Type::uint8), Type::uint8);
  std::transform(numbers.data(), numbers.data() + numbers.size(), bytes.tensor.out<uint8_t>().data(), [](float number) {
    return static_cast<uint8_t>(number > 0 ? std::rint(255 * std::min(number, 1.0F)) : 0);
  });
  return bytes;
}

}  // namespace

HostArray on_host(const Value& value, Type type, Patterns patterns) {
  const Tensor given = describe(value, patterns);
  gpu_of(value);
  Object tensor = value.object.call("detach").call("cpu");
  if (type == Type::uint8) {
    if (given.is_floating() || given.type == Type::boolean) return fractions_as_bytes(value, tensor);
    if (given.type != type) refuse_dtype(value, "of bytes, booleans or floats");
  } else if (type == Type::int32) {
    if (given.type != type && given.type != Type::int64) refuse_dtype(value, "torch.int32 or torch.int64");
    if (given.type != type) tensor = tensor["clamp"]({Object::whole(INT32_MIN), Object::whole(INT32_MAX)});
  } else if (!given.is_floating()) {
    refuse_dtype(value, "of a floating type");
  }
  return laid_out(std::move(tensor), type);
}

void require_fractions(const Value& value, Span<const float> numbers) {
  // Optimizers and filters overshoot 1 a little.
  constexpr float too_large = 2;
  int64_t balance = 0;
  for (int64_t k = 0; k < numbers.size(); ++k) balance += numbers[k] > too_large ? 1 : numbers[k] > 0 ? -1 : 0;
  if (balance > 0) value.refuse(floats_to_255);
}

std::vector<Image8> read_rgba(const Value& value, const Pattern& size) {
  Pattern rgb = size;
  Pattern rgba = size;
  rgb.emplace_back(3);
  rgba.emplace_back(4);
  const HostArray array = on_host(value, Type::uint8, {rgb, rgba});
  const Tensor& tensor = array.tensor;
  std::vector images(tensor.rank() > 3 ? tensor.size(0) : 1, Image8(tensor.size(-2), tensor.size(-3), 4, 255));
  const int channels = tensor.size(-1);
  const uint8_t* pixel = tensor.in<uint8_t>().data();
  for (Image8& image : images) {
    if (channels == 4) std::copy_n(pixel, image.values.size(), image.values.begin());
    for (size_t at = 0; channels == 3 && at < image.values.size(); at += 4)
      std::copy_n(pixel + at / 4 * 3, 3, &image.values[at]);
    pixel += image.values.size() / 4 * channels;
  }
  return images;
}

Object to_tensor(const void* data, const Shape& shape, Type type) {
  const HostArray array = laid_out(empty_tensor(-1, shape, type), type);
  if (array.tensor.data != nullptr) std::memcpy(array.tensor.data, data, array.tensor.bytes());
  return array.owner;
}

}  // namespace penumbra::internal::python
