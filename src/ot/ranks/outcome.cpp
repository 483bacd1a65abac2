#include "ot/ranks/outcome.hpp"

#include <cstdint>
#include <string>

#include "comm/failure.hpp"
#include "longgrain/base/errors.hpp"
#include "longgrain/ot/infeasible.hpp"
#include "ot/ranks/exchange.hpp"

namespace longgrain::ot {
namespace {

struct Fault {
  enum Kind : std::uint8_t { kNone, kInfeasible, kBadInput, kMemory, kCancelled, kOther };

  Kind kind = kNone;
  std::string message;
  Infeasible::Indices rows;
  Infeasible::Indices columns;
};

Fault describe(const std::exception_ptr& thrown) {
  if (!thrown) return {};
  try {
    std::rethrow_exception(thrown);
  } catch (const Infeasible& error) {
    return {Fault::kInfeasible, error.what(), error.rows(), error.columns()};
  } catch (const std::invalid_argument& error) {
    return {Fault::kBadInput, error.what()};
  } catch (const std::bad_alloc& error) {
    return {Fault::kMemory, error.what()};
  } catch (const Cancelled&) {
    return {Fault::kCancelled};
  } catch (...) {
    return {Fault::kOther, comm::current_failure(0)};
  }
}

[[noreturn]] void raise(const Fault& fault) {
  if (fault.kind == Fault::kInfeasible) throw Infeasible(fault.message, fault.rows, fault.columns);
  if (fault.kind == Fault::kBadInput) throw std::invalid_argument(fault.message);
  if (fault.kind == Fault::kMemory) throw OutOfMemory(fault.message);
  if (fault.kind == Fault::kCancelled) throw Cancelled();
  throw std::runtime_error(fault.message);
}

}  // namespace

Result share_outcome(comm::Communicator& ranks, Result result, const std::exception_ptr& error) {
  const auto share_all = [&ranks](auto&... fields) { (share(ranks, fields), ...); };
  Fault fault = describe(error);
  share(ranks, fault.kind);
  if (fault.kind != Fault::kNone) {
    share_all(fault.message, fault.rows, fault.columns);
    if (error) std::rethrow_exception(error);
    raise(fault);
  }
  Plan& plan = result.plan;
  Summary& summary = result.summary;
  share_all(result.value, result.cost, result.gap, result.mass_price, result.u, result.v);
  share_all(plan.rows, plan.columns, plan.row_start, plan.column, plan.mass);
  share_all(summary.status, summary.iterations, summary.seconds, summary.method, summary.device,
            summary.threads);
  return result;
}

}  // namespace longgrain::ot
