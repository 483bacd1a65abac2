#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "ot/cost/cost_source.hpp"
#include "ot/tiles/search.hpp"

namespace longgrain::ot::tiles {

// Lists the pairs under a bar for one query at a time, which is too few for a product. So short
// lists come from the known partners, which a search has brought up to date before the pass. For
// a long one, a thread forms the tile of the next few queries, which it is about to be asked for.
class Lister {
 public:
  explicit Lister(Field& field) : field_(&field) {}

  // Comes after the field's `follow`, before each listing.
  void prepare(Context& context);

  // Appends the targets whose slack is under `bar`, in rising order.
  void list(Node query, double bar, PairList& pairs);

 private:
  struct Strip {
    explicit Strip(const Field& field) : tile(field.direction, field.targets) {}

    Tile tile;
    Range queries;
  };

  Strip& own_strip();
  void add_from_tiles(Node query, double bar, std::span<const Range> unproved,
                      std::vector<Partner>& found);

  Field* field_;
  std::atomic<bool> in_use_ = false;
  std::mutex mutex_;
  std::map<std::thread::id, Strip> strips_;
};

}  // namespace longgrain::ot::tiles
