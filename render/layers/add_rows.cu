#include "render/layers/add_rows.h"

#include "compute/algorithm/scatter.cuh"
#include "compute/runtime/arguments.h"

namespace penumbra::internal {
namespace {

struct WeightedTerms {
  WeightedRows terms;
  Table<const float> values;
  Rows guard;

  [[nodiscard]] PENUMBRA_HD int32_t peek(const Item& item) const { return terms.rows[item.index]; }
  template <class Sink>
  PENUMBRA_HD bool select(const Item& /*item*/, int32_t row, Sink& /*sink*/) const {
    return guard.has(row);
  }

  template <class Sink>
  PENUMBRA_HD void operator()(const Item& item, Sink& sink) const {
    const int32_t row = item.live ? terms.rows[item.index] : -1;
    const float weight = terms.weights.empty() ? 1 : terms.weights[item.index];
    for (int first = 0; first < terms.channels; first += 4)
      sink.add(RowTerms<float, 1>{{row}, {values.load(item.index / terms.repeats, first) * weight}}, first);
  }
};

}  // namespace

void add_rows(Lease& lease, const WeightedRows& terms, Span<float> out, Update how) {
  const Device& device = lease.device();
  require(terms.rows.size() <= INT32_MAX, "rows", "are too many");
  require_size("values", terms.values.size(), terms.rows.size() / terms.repeats * terms.channels);
  require_size_or_none("weights", terms.weights.size(), terms.rows.size());
  const int64_t rows = out.size() / terms.channels;
  const RowSums<float> sums(lease, rows, terms.channels, {1, static_cast<int>(terms.rows.size())});
  scatter(lease, "add rows", sums,
          WeightedTerms{terms, {terms.values, terms.channels}, {rows, fault_of(device, "rows: one is out of range")}});
  sums.flush(device, out, terms.channels, how);
  throw_fault(device);
}

}  // namespace penumbra::internal
