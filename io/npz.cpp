// The offsets of fields are those of PKWARE's APPNOTE, section 4.3.
#include "io/npz.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <memory>
#include <new>

#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

constexpr std::string_view file_mark = "PK\3\4", directory_mark = "PK\1\2", end_mark = "PK\5\6";
constexpr std::string_view zip64_locator_mark = "PK\6\7", zip64_end_mark = "PK\6\6";
constexpr size_t file_header_bytes = 30, directory_record_bytes = 46, end_bytes = 22, zip64_locator_bytes = 20;
constexpr uint16_t stored = 0, deflated = 8, zip64_extra = 1;

}  // namespace

bool is_npz(std::string_view bytes) { return bytes.starts_with(file_mark) || bytes.starts_with(end_mark); }

NpzArchive::NpzArchive(std::string_view bytes, std::string file_name)
    : bytes_(bytes), file_name_(std::move(file_name)) {
  require(bytes.size() >= end_bytes);
  const size_t end = bytes.rfind(end_mark, bytes.size() - end_bytes);
  require(end != std::string_view::npos);
  uint64_t count = field<uint16_t>(end + 10);
  uint64_t at = field<uint32_t>(end + 16);
  if (end >= zip64_locator_bytes && slice(end - zip64_locator_bytes, 4) == zip64_locator_mark) {
    const auto wide_end = field<uint64_t>(end - zip64_locator_bytes + 8);
    require(slice(wide_end, 4) == zip64_end_mark);
    count = field<uint64_t>(wide_end + 32);
    at = field<uint64_t>(wide_end + 48);
  }
  for (; count > 0; --count) at = read_directory_record(at);
}

uint64_t NpzArchive::read_directory_record(uint64_t at) {
  require(slice(at, 4) == directory_mark);
  Entry entry{.method = field<uint16_t>(at + 10),
              .checksum = field<uint32_t>(at + 16),
              .size = field<uint32_t>(at + 24),
              .stored_size = field<uint32_t>(at + 20),
              .offset = field<uint32_t>(at + 42)};
  std::string_view name = slice(at + directory_record_bytes, field<uint16_t>(at + 28));
  uint64_t extra = at + directory_record_bytes + name.size();
  const uint64_t extras_end = extra + field<uint16_t>(at + 30);
  for (; extra + 4 <= extras_end; extra += 4 + field<uint16_t>(extra + 2)) {
    if (field<uint16_t>(extra) != zip64_extra) continue;
    // It holds just those numbers that did not fit.
    uint64_t next = extra + 4;
    for (uint64_t* number : {&entry.size, &entry.stored_size, &entry.offset}) {
      if (*number != UINT32_MAX) continue;
      *number = field<uint64_t>(next);
      next += sizeof(uint64_t);
    }
  }
  constexpr std::string_view extension = ".npy";
  if (name.ends_with(extension)) name.remove_suffix(extension.size());
  entries_.insert_or_assign(std::string(name), entry);
  return extras_end + field<uint16_t>(at + 32);
}

std::vector<std::string> NpzArchive::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& entry : entries_) names.push_back(entry.first);
  return names;
}

NpyArray NpzArchive::array(const std::string& name, uint64_t most_bytes) const {
  const Entry& entry = entries_.at(name);
  const std::string where = fmt::format("{}: {}", file_name_, name);
  if (entry.size > most_bytes) throw Error(fmt::format("{}: is too large, with {} bytes", where, entry.size));
  if (entry.method != stored && entry.method != deflated) {
    throw Error(where + ": its compression is not supported; save it with numpy.savez");
  }
  require(slice(entry.offset, 4) == file_mark);
  const uint64_t start =
      entry.offset + file_header_bytes + field<uint16_t>(entry.offset + 26) + field<uint16_t>(entry.offset + 28);
  std::string_view content = slice(start, entry.stored_size);
  std::string inflated;
  if (entry.method == deflated) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    inflated.resize(entry.size);
    require(libdeflate_deflate_decompress(inflater.get(), content.data(), content.size(), inflated.data(),
                                          inflated.size(), nullptr) == LIBDEFLATE_SUCCESS);
    content = inflated;
  }
  require(content.size() == entry.size && libdeflate_crc32(0, content.data(), content.size()) == entry.checksum);
  return decode_npy(content, where);
}

std::string_view NpzArchive::slice(uint64_t at, uint64_t size) const {
  require(at <= bytes_.size() && size <= bytes_.size() - at);
  return bytes_.substr(at, size);
}

void NpzArchive::require(bool condition) const {
  if (!condition) throw Error(file_name_ + ": the archive is damaged or cut short; copy or save it again");
}

}  // namespace penumbra::internal
