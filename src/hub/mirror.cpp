#include "hub/mirror.hpp"

#include <cstring>
#include <utility>

namespace longgrain::hub {

Mirror::Mirror(std::shared_ptr<const Blueprint> blueprint, std::vector<std::byte*> parameters)
    : blueprint_(std::move(blueprint)),
      parameters_(std::move(parameters)),
      values_(blueprint_->chunk_count()),
      drafts_(values_.size()) {}

std::vector<Kept> Mirror::read_parameters() const {
  std::vector<Kept> kept;
  if (!blueprint_->job.has_parameters) return kept;
  for (int chunk = 0; chunk < blueprint_->chunk_count(); ++chunk) {
    const Block values(blueprint_->arithmetic.exact_bytes(blueprint_->size_of(chunk)));
    std::memcpy(values.data(), place_in(parameters_, chunk), values.size());
    kept.push_back({values, Moments{}});
  }
  return kept;
}

void Mirror::draft_values(const Piece& piece) {
  std::memcpy(place_in(parameters_, piece.chunk), piece.block.data(), piece.block.size());
  drafts_[piece.chunk] = piece.block;
}

void Mirror::settle_values(const std::vector<Block>& values) {
  for (int chunk = 0; chunk < blueprint_->chunk_count(); ++chunk) {
    const Block draft = std::exchange(drafts_[chunk], {});
    const bool given = chunk < std::ssize(values) && !values[chunk].empty();
    if (given) values_[chunk] = values[chunk];
    const Block& whole = values_[chunk];
    if ((given || !draft.empty()) && draft.data() != whole.data()) {
      std::memcpy(place_in(parameters_, chunk), whole.data(), whole.size());
    }
  }
}

void Mirror::draft_sum(const Piece& piece, Arrays out) {
  if (std::byte* to = place_in(out, piece.chunk)) blueprint_->arithmetic.decode(piece.block, to);
  drafts_[piece.chunk] = piece.block;
}

void Mirror::settle_sums(const std::vector<Block>& sums, Arrays out) {
  for (int chunk = 0; chunk < blueprint_->chunk_count(); ++chunk) {
    const Block& sum = sums[chunk];
    if (!sum.empty() && sum.data() != drafts_[chunk].data()) draft_sum({chunk, sum}, out);
    drafts_[chunk] = {};
  }
}

std::byte* Mirror::place_in(Arrays arrays, int chunk) const {
  const Chunk& part = blueprint_->chunks.all[chunk];
  std::byte* tensor = arrays[part.tensor];
  return tensor == nullptr ? nullptr
                           : tensor + (part.offset * element_bytes(blueprint_->job.precision));
}

}  // namespace longgrain::hub
