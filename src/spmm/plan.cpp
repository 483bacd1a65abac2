// A product has the same steps in every algorithm: bring B into the ranks' frames, run the rounds,
// and bring C out of its frames. All memory is taken first, while an error can still be agreed on.
#include "longgrain/spmm/plan.hpp"

#include "comm/share.hpp"
#include "comm/together.hpp"
#include "spmm/checks.hpp"
#include "spmm/choose.hpp"
#include "spmm/lease.hpp"
#include "spmm/placement.hpp"
#include "spmm/rounds.hpp"

namespace longgrain::spmm {
namespace {

// What a rank brings to a product.
struct Call {
  Index layout;
  Index columns;  // Of the whole of B.
  Index b_rows;
  Index b_columns;

  bool operator==(const Call&) const = default;
};

Block as_block(const Rectangle& part) {
  return {part.rows.begin, part.rows.end, part.columns.begin, part.columns.end};
}

Index checked_columns(Index columns) {
  constexpr Index kMost = Index{1} << 40U;
  if (columns < 0 || columns > kMost)
    reject("B has ", columns, " columns, but must have from 0 to 2^40");
  return columns;
}

}  // namespace

template <class T>
class Plan<T>::State {
 public:
  State(comm::Communicator& parent, const Operand<T>& a, const Options& options)
      : communicator_(parent.split(0)),
        layout_(options.layout == Layout::kRows ? Layout::kRows : Layout::kWhole),
        memory_limit_(options.memory_limit) {
    check_options(communicator_, options, sizeof(T));
    const comm::NodeShare share = comm::share_of_node(communicator_);
    ranks_on_node_ = share.ranks;
    controls_ = {.threads = options.threads.value_or(share.cores),
                 .cancelled = parent.options().cancelled};

    Monitor monitor(controls_);
    Pulse pulse(monitor);
    const Survey survey = survey_of(communicator_, a, layout_ == Layout::kRows, pulse);
    shards_ = survey.shards;
    const Choice choice = choose_grid(communicator_, a, survey, options, ranks_on_node_, pulse);
    schedule_ = std::make_unique<Schedule>(survey.schedule(choice.grid));
    workload_ = choice.workload;
    setup_.replicate.seconds = seconds_of([&] {
      rounds_ =
          make_rounds(place_tile(communicator_, a, survey, *schedule_, Reservation(ranks_on_node_),
                                 pulse, setup_.replicate.traffic),
                      pulse);
    });
  }

  Report multiply(MatrixView<T> b, std::span<T> c, Layout layout, Index columns) {
    std::optional<Lease> lease;
    Job<T> job{};
    const auto prepare = [&] {
      check_alike(calls_);
      check_dense(b, "B");
      workload_.layout = layout;
      workload_.columns = columns;
      if (memory_limit_) require_within(*memory_limit_, grid(), workload_);
      job = {.context = &lease.emplace(controls_).context()};
      Reservation reserve(ranks_on_node_);
      prepare_b(b, layout, calls_, job, reserve);
      prepare_c(c, layout, columns, job, reserve);
      rounds_->prepare(job, reserve);
    };
    agree_on({static_cast<Index>(layout), columns, b.rows, b.columns}, prepare);

    Report report;
    report.replicate = phase_of(communicator_, [&] { bring_b_.run(communicator_); });
    report.propagate = phase_of(communicator_, [&] { rounds_->run(job); });
    report.compute.seconds = job.compute_seconds;
    report.propagate.seconds -= job.compute_seconds;
    report.imbalance.seconds = seconds_of([&] { communicator_.barrier(); });
    report.collect = phase_of(communicator_, [&] {
      bring_c_.run(communicator_);
      if (layout == Layout::kWhole && grid().sums_c()) spread_c_.run(communicator_);
    });
    return report;
  }

  [[nodiscard]] int self() const { return communicator_.rank(); }
  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] const Schedule& schedule() const { return *schedule_; }
  [[nodiscard]] const Grid& grid() const { return schedule_->grid(); }
  [[nodiscard]] int threads() const { return controls_.threads.value_or(1); }
  [[nodiscard]] const Report& setup() const { return setup_; }

 private:
  std::unique_ptr<Rounds<T>> make_rounds(Tile<T> tile, Pulse& pulse) {
    if (grid().algorithm == Algorithm::kSumma)
      return make_summa(communicator_, *schedule_, std::move(tile));
    if (grid().algorithm != Algorithm::kStationary)
      return make_shifts(communicator_, *schedule_, std::move(tile));
    return make_stationary(communicator_, *schedule_, std::move(tile), Reservation(ranks_on_node_),
                           pulse);
  }

  // A rank that repeats its last call prepares as if all did. If they did, one round is enough.
  void agree_on(const Call& own, const std::function<void()>& prepare) {
    struct Word {
      Call call;
      Index ready;
    };
    bool ready = !calls_.empty() && calls_[self()] == own;
    try {
      if (ready) prepare();
    } catch (const std::exception&) {
      ready = false;  // The error comes again below, where all ranks hear of it.
    }
    const std::vector<Word> words = communicator_.all_gather(Word{own, ready ? 1 : 0});
    if (std::ranges::count(words, 0, &Word::ready) == 0) return;
    calls_.resize(words.size());
    std::ranges::transform(words, calls_.begin(), &Word::call);
    comm::together(communicator_, prepare);
  }

  static void check_alike(const std::vector<Call>& calls) {
    for (Index rank = 0; rank < std::ssize(calls); ++rank) {
      if (calls[rank].layout != calls[0].layout) {
        reject("of ranks 0 and ", rank, ", only one called multiply_block, but all or none must");
      }
      if (checked_columns(calls[rank].columns) != calls[0].columns) {
        reject("B has ", calls[0].columns, " columns on rank 0 and ", calls[rank].columns,
               " on rank ", rank, ", but must have as many on all");
      }
    }
  }

  // Where the caller has B. This checks that it is all there.
  [[nodiscard]] Holdings given_b(Layout layout, const std::vector<Call>& calls) const {
    const Index n = calls[0].columns;
    const Index depth = schedule_->depth().total();
    const Call& own = calls[self()];
    if (layout == Layout::kBlocks) {
      const Rectangle home = schedule_->b_home(self(), n);
      if (own.b_rows != home.rows.size() || own.b_columns != home.columns.size()) {
        reject("the block of B is ", own.b_rows, " x ", own.b_columns, ", but must be ",
               home.rows.size(), " x ", home.columns.size());
      }
      return [this, n](int rank) { return std::vector{schedule_->b_home(rank, n)}; };
    }
    if (layout == Layout::kWhole) {
      check_depth(schedule_->rows().total(), depth, own.b_rows, n);
      return [=](int /*rank*/) { return std::vector<Rectangle>{{{0, depth}, {0, n}}}; };
    }
    std::vector<Index> sizes(calls.size());
    std::ranges::transform(calls, sizes.begin(), &Call::b_rows);
    const Cuts shards = Cuts::of_sizes(sizes);
    check_depth(schedule_->rows().total(), depth, shards.total(), n);
    return [=](int rank) { return std::vector<Rectangle>{{shards[rank], {0, n}}}; };
  }

  void prepare_b(MatrixView<T> b, Layout layout, const std::vector<Call>& calls, Job<T>& job,
                 Reservation& reserve) {
    const Index n = calls[0].columns;
    const Holdings have = given_b(layout, calls);
    const Source<T> source{b, have(self())[0]};
    const Rectangle frame = schedule_->b_frame(self(), n);
    const bool in_place = source.frame.holds(frame) && has_no_gaps(source.part(frame));
    // A source that is its own target is only read.
    const Target<T> target{in_place ? const_cast<T*>(source.part(frame).data)
                                    : reserve(b_frame_, frame.rows.size(), frame.columns.size()),
                           frame};
    job.b = target.as_source();
    const Holdings want = [&](int rank) { return schedule_->b_read(rank, n); };
    if (layout == Layout::kWhole) {
      job.whole_b = b;
      bring_b_.prepare(communicator_, alone(have), source, alone(want), target, false, reserve);
    } else {
      bring_b_.prepare(communicator_, have, source, want, target, false, reserve);
    }
  }

  [[nodiscard]] Holdings alone(const Holdings& holdings) const {
    return [this, holdings](int rank) {
      return rank == self() ? holdings(rank) : std::vector<Rectangle>{};
    };
  }

  void prepare_c(std::span<T> c, Layout layout, Index n, Job<T>& job, Reservation& reserve) {
    const Holdings written = [&](int rank) { return schedule_->c_written(rank, n); };
    const Holdings homes = [&](int rank) { return std::vector{schedule_->c_home(rank, n)}; };
    const Holdings rows = [&](int rank) {
      const Range all{0, schedule_->rows().total()};
      return std::vector<Rectangle>{{layout == Layout::kRows ? shards_[rank] : all, {0, n}}};
    };
    const Holdings& want = layout == Layout::kBlocks ? homes : rows;
    const Target<T> target{c.data(), want(self())[0]};
    check_output(std::ssize(c), target.frame.rows.size(), target.frame.columns.size());

    const bool sum = grid().sums_c();
    const Rectangle frame = schedule_->c_frame(self(), n);
    const bool in_place = !sum && target.frame.holds(frame);
    const Target<T> work =
        in_place ? target
                 : Target<T>{reserve(c_frame_, frame.rows.size(), frame.columns.size()), frame};
    job.c = work.part(frame);
    // A sum is formed on one rank and then spread, so that all get the same bits.
    const bool twice = sum && layout == Layout::kWhole;
    bring_c_.prepare(communicator_, written, work.as_source(), twice ? homes : want, target, sum,
                     reserve);
    if (twice)
      spread_c_.prepare(communicator_, homes, target.as_source(), want, target, false, reserve);
  }

  comm::Communicator communicator_;
  Layout layout_;
  std::optional<double> memory_limit_;
  Workload workload_;
  int ranks_on_node_ = 1;
  Controls controls_;
  Cuts shards_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<Rounds<T>> rounds_;
  Report setup_;
  std::vector<Call> calls_;  // Each rank's latest.

  // Kept from one product to the next, which then takes no page faults.
  Scratch<T> b_frame_;
  Scratch<T> c_frame_;
  Relayout<T> bring_b_;
  Relayout<T> bring_c_;
  Relayout<T> spread_c_;
};

template <class T>
Plan<T>::Plan(comm::Communicator& communicator, const Operand<T>& a, const Options& options)
    : state_(std::make_unique<State>(communicator, a, options)) {}

template <class T>
Plan<T>::Plan(Plan&&) noexcept = default;
template <class T>
Plan<T>& Plan<T>::operator=(Plan&&) noexcept = default;
template <class T>
Plan<T>::~Plan() = default;

template <class T>
Report Plan<T>::multiply(MatrixView<T> b, std::span<T> c) {
  return state_->multiply(b, c, state_->layout(), b.columns);
}

template <class T>
Report Plan<T>::multiply_block(MatrixView<T> b, std::span<T> c, std::int64_t columns) {
  return state_->multiply(b, c, Layout::kBlocks, columns);
}

template <class T>
Block Plan<T>::b_block(std::int64_t columns) const {
  return as_block(state_->schedule().b_home(state_->self(), checked_columns(columns)));
}

template <class T>
Block Plan<T>::c_block(std::int64_t columns) const {
  return as_block(state_->schedule().c_home(state_->self(), checked_columns(columns)));
}

template <class T>
Algorithm Plan<T>::algorithm() const {
  return state_->grid().algorithm;
}

template <class T>
int Plan<T>::replication() const {
  return state_->grid().copies;
}

template <class T>
int Plan<T>::threads() const {
  return state_->threads();
}

template <class T>
const Report& Plan<T>::setup() const {
  return state_->setup();
}

template class Plan<float>;
template class Plan<double>;

}  // namespace longgrain::spmm
