#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "longgrain/io/ratings.hpp"

namespace longgrain::bindings {
namespace {

// The fields of io::RatingsFormat, in order.
using Format = std::tuple<std::string, char, int, int, int, int, std::optional<int>, std::int64_t,
                          std::string>;

nb::tuple parse_ratings(std::string_view text, const Format& format, std::string_view repeats,
                        const Controls& controls) {
  io::RatingsData data;
  std::int64_t removed = 0;
  {
    const nb::gil_scoped_release released;
    const auto make_format = [](const auto&... fields) { return io::RatingsFormat{fields...}; };
    data = io::parse_ratings(text, std::apply(make_format, format), controls);
    if (repeats != "keep") {
      const auto rule = repeats == "mean" ? io::Repeats::kMean : io::Repeats::kLast;
      removed = io::merge_repeats(data, rule, controls);
    }
  }
  return nb::make_tuple(data.user_ids, data.item_ids, to_numpy(std::move(data.user)),
                        to_numpy(std::move(data.item)), to_numpy(std::move(data.value)),
                        to_numpy(std::move(data.time)), removed);
}

}  // namespace

void bind_io_ratings(nb::module_& module) { module.def("parse_ratings", parse_ratings); }

}  // namespace longgrain::bindings
