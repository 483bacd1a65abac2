#include "longgrain/train/buckets.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/index.hpp"
#include "base/text.hpp"

namespace longgrain::train {
namespace {

void check_tensor(const TensorSize& tensor, Index index, Index limit_bytes) {
  if (tensor.elements < 0) {
    reject("tensors[", index, "] has ", tensor.elements, " elements, but must have at least 0");
  }
  if (tensor.element_bytes < 1 || tensor.element_bytes > limit_bytes) {
    reject("tensors[", index, "] has elements of ", tensor.element_bytes,
           " bytes, but they must be from 1 to the bucket's limit, ", limit_bytes);
  }
}

}  // namespace

std::vector<Bucket> make_buckets(std::span<const TensorSize> tensors, std::int64_t limit_bytes) {
  std::vector<Bucket> buckets;
  std::map<std::pair<int, int>, Index> open;  // The newest bucket of each kind and element size.
  for (Index index = 0; index < std::ssize(tensors); ++index) {
    const TensorSize& tensor = tensors[index];
    check_tensor(tensor, index, limit_bytes);
    const Index capacity = limit_bytes / tensor.element_bytes;
    const Index least_room = tensor.elements <= capacity ? tensor.elements : 1;
    Index& newest = open.try_emplace({tensor.kind, tensor.element_bytes}, -1).first->second;
    for (Index begin = 0; begin < tensor.elements;) {
      if (newest < 0 || capacity - buckets[newest].size < least_room) {
        newest = std::ssize(buckets);
        if (newest == kMaxBuckets) {
          reject("a limit of ", limit_bytes, " bytes makes more than ", kMaxBuckets,
                 " buckets; raise it");
        }
        buckets.push_back({tensor.kind});
      }
      Bucket& bucket = buckets[newest];
      const Index size = std::min(tensor.elements - begin, capacity - bucket.size);
      bucket.pieces.push_back({index, begin, size, bucket.size});
      bucket.size += size;
      begin += size;
    }
  }
  return buckets;
}

}  // namespace longgrain::train
