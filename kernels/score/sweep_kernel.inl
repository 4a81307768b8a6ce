// The affine recurrence (align/affine.inl) with a pair of sequences in each lane. A thread keeps a tile of columns in
// registers and sweeps it down all rows. The threads of a team hold neighbouring tiles, each a row behind the last, and
// the team's last column goes through memory. Bound by the integer pipes: 7 operations a cell on a GPU, 12 on a CPU.
//
// Lanes that are shorter than their neighbours are padded. Padding only loses, so it never holds a local best.
//
// Include it after sweep.hpp and affine.inl, inside the namespace that uses it.

template <class Lanes>
struct SweepRow {
  typename Lanes::Vector code, h, f;
};

/// Substitution scores of DNA, without a table: equal codes leave -1, and all others less than -256.
template <class Lanes, int kColumns>
struct BaseScores {
  using Vector = typename Lanes::Vector;

  Vector column[kColumns], match, mismatch;

  static WARPSEQ_INLINE int row_code(int code) { return code << 8; }

  template <class Codes>
  WARPSEQ_INLINE BaseScores(const Scheme& scheme, Codes code_at)
      : match(Lanes::splat(scheme.match + 1)), mismatch(Lanes::splat(-scheme.mismatch)) {
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      column[j] = Lanes::gather([&](int lane) {
        const int code = code_at(lane, j);
        return ~row_code(code < kAmbiguousBase ? code : kAmbiguousBase + 1);
      });
    }
  }

  WARPSEQ_INLINE void look_up(const Vector& code, Vector (&scores)[kColumns]) const {
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) scores[j] = Lanes::add_max(Lanes::bit_xor(code, column[j]), match, mismatch);
  }
};

template <class Lanes>
struct BestEnd {
  using Vector = typename Lanes::Vector;

  Vector score, rows, columns;

  WARPSEQ_INLINE void offer(const BestEnd& other) {
    const auto take = [&](typename Lanes::Mask better) {
      rows = Lanes::select(better, other.rows, rows);
      columns = Lanes::select(better, other.columns, columns);
    };
    const auto tied = Lanes::equal(other.score, score);
    take(Lanes::both(tied, Lanes::both(Lanes::equal(other.rows, rows), Lanes::greater(columns, other.columns))));
    take(Lanes::both(tied, Lanes::greater(rows, other.rows)));
    take(Lanes::greater(other.score, score));
    score = Lanes::max(score, other.score);
  }
};

/// The tasks in one team's lanes.
template <class Lanes, class Team, class Scores, bool kLocal>
class SweepGroup {
 public:
  using Vector = typename Lanes::Vector;

  WARPSEQ_INLINE SweepGroup(const Sweep& job, Team team, size_t first_task, SweepRow<Lanes>* boundary)
      : job_(job), team_(team), first_task_(first_task), boundary_(boundary) {
    for (int lane = 0; lane < Lanes::kCount; ++lane) {
      const size_t task = first_task + lane;
      tasks_[lane] = task < job.tasks.size() ? job.tasks[task] : Task{};
      rows_ = std::max(rows_, tasks_[lane].rows);
      columns_ = std::max(columns_, tasks_[lane].columns);
      if (task < job.tasks.size()) band_ = std::max(band_, tasks_[lane].band);
    }
    rows_ = team.longest(rows_);
    band_ = team.longest(band_);
    columns_ = team.longest(columns_);
  }

  WARPSEQ_INLINE void run() {
    for (int row = team_.rank(); row < rows_; row += team_.size()) {
      const Vector code = Lanes::gather([&](int lane) {
        return Scores::row_code(code_of(job_.targets + tasks_[lane].target, tasks_[lane].rows, row));
      });
      const int left = row < band_ ? border(row + 1) : kFloor;
      boundary_[row] = {code, Lanes::splat(left), Lanes::splat(left - job_.scheme.gap.of(1))};
    }
    BestEnd<Lanes> best{Lanes::splat(kFloor), Lanes::splat(0), Lanes::splat(0)};
    for (int column = 0; column < columns_; column += team_.size() * kColumns) {
      team_.synchronize();
      sweep_tile(column, best);
    }
    for (int distance = 1; distance < team_.size(); distance *= 2) {
      best.offer({team_.exchange(best.score, distance), team_.exchange(best.rows, distance),
                  team_.exchange(best.columns, distance)});
    }
    typename Lanes::Score scores[Lanes::kCount], rows[Lanes::kCount], columns[Lanes::kCount];
    Lanes::store(best.score, scores);
    Lanes::store(best.rows, rows);
    Lanes::store(best.columns, columns);
    for (int lane = 0; lane < Lanes::kCount; ++lane) {
      const size_t task = first_task_ + lane;
      if (team_.rank() == 0 && task < job_.tasks.size()) job_.ends[task] = {scores[lane], columns[lane], rows[lane]};
    }
  }

 private:
  static constexpr int kColumns = Team::kColumns;
  static constexpr int kFloor = kLocal ? 0 : kLowest<typename Lanes::Score>;

  [[nodiscard]] WARPSEQ_INLINE int code_of(const uint8_t* codes, int length, int place) const {
    return place >= 0 && place < length ? codes[static_cast<ptrdiff_t>(place * job_.direction)] : kPadding;
  }

  /// The score before the first row or column, after `length` of the other.
  [[nodiscard]] WARPSEQ_INLINE int border(int length) const {
    if (kLocal || job_.start != Bound::corner || length == 0) return 0;
    return std::max(-job_.scheme.gap.of(length), int{kFloor});
  }

  WARPSEQ_INLINE void sweep_tile(int team_column, BestEnd<Lanes>& best) const {
    const int first_column = team_column + team_.rank() * kColumns;
    const GapCost gap = job_.scheme.gap;
    const AffineRecurrence<Lanes> recurrence(gap, gap, kFloor);
    const Scores scores(job_.scheme, [&](int lane, int j) {
      return code_of(job_.queries + tasks_[lane].query, tasks_[lane].columns, first_column + j);
    });
    const Vector own_rows = Lanes::gather([&](int lane) { return tasks_[lane].rows; });
    const Vector own_columns = Lanes::gather([&](int lane) { return tasks_[lane].columns; });
    const auto columns_to = [&](int j) { return Lanes::splat(first_column + j); };

    // The first row lies outside the band, so that the next has its diagonal. Rows after the last still hold the floor.
    const int first_row = std::max(team_column - band_ - 1, 0);
    const int rows = std::min(team_column + team_.size() * kColumns + band_, rows_);
    const auto before_first_row = [&](int length) { return first_row == 0 ? border(length) : kFloor; };

    // A local sweep keeps its best row in `kept`, and the others their last row. `top` is the best of the rows so far,
    // or of their last columns.
    Vector h[kColumns], e[kColumns], kept[kColumns];
    typename Lanes::Mask is_last[kColumns];
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      h[j] = Lanes::splat(before_first_row(first_column + j + 1));
      e[j] = Lanes::add(h[j], recurrence.open_deletion);
      kept[j] = recurrence.floor;
      is_last[j] = Lanes::equal(own_columns, columns_to(j + 1));
    }
    Vector top = kLocal ? Lanes::add_max(best.score, Lanes::splat(-1), recurrence.floor) : recurrence.floor;
    Vector top_rows = Lanes::splat(0), corner = Lanes::splat(before_first_row(first_column)), f = recurrence.floor;
    const auto keep = [&](typename Lanes::Mask lanes) {
      WARPSEQ_UNROLL
      for (int j = 0; j < kColumns; ++j) kept[j] = Lanes::select(lanes, h[j], kept[j]);
    };

    SweepRow<Lanes>* const boundary = boundary_;
    SweepRow<Lanes> ahead = boundary[std::min(first_row, rows_ - 1)];
    for (int step = first_row; step < rows + team_.size() - 1; ++step) {
      const Vector passed_h = team_.from_before(h[kColumns - 1]), passed_f = team_.from_before(f);
      const int row = step - team_.rank();
      if (row < first_row || row >= rows) continue;
      Vector gains[kColumns], diagonal = corner, value = recurrence.floor;
      const SweepRow<Lanes>& own = Team::kLoadsAhead ? ahead : boundary[row];
      scores.look_up(own.code, gains);
      corner = team_.rank() == 0 ? own.h : passed_h;
      f = team_.rank() == 0 ? own.f : passed_f;
      if (Team::kLoadsAhead && row + 1 < rows) ahead = boundary[row + 1];
      WARPSEQ_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        const Vector above = h[j];
        h[j] = recurrence.cell(diagonal, gains[j], e[j], f);
        diagonal = above;
        if (!kLocal) value = Lanes::select(is_last[j], h[j], value);
        if (kLocal && j % 2 == 1) value = Lanes::max3(value, h[j - 1], h[j]);
      }
      if (team_.rank() == team_.size() - 1) {
        boundary[row].h = h[kColumns - 1];
        boundary[row].f = f;
      }
      if (Lanes::any_greater(value, top)) {
        auto better = Lanes::greater(value, top);
        if (!kLocal) better = Lanes::both(better, Lanes::greater(own_rows, Lanes::splat(row)));
        top = Lanes::select(better, value, top);
        top_rows = Lanes::select(better, Lanes::splat(row + 1), top_rows);
        if (kLocal) keep(better);
      }
      if constexpr (!kLocal) {
        const auto ending = Lanes::equal(own_rows, Lanes::splat(row + 1));
        if (Lanes::any(ending)) keep(ending);
      }
    }

    if (!kLocal && job_.end == Bound::edge) best.offer({top, top_rows, own_columns});
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      if constexpr (!kLocal) {
        const auto inside = Lanes::greater(own_columns, columns_to(j));
        kept[j] = Lanes::select(job_.end == Bound::edge ? inside : is_last[j], kept[j], recurrence.floor);
      }
      best.offer({kept[j], kLocal ? top_rows : own_rows, columns_to(j + 1)});
    }
  }

  const Sweep& job_;
  Team team_;
  size_t first_task_;
  SweepRow<Lanes>* boundary_;
  Task tasks_[Lanes::kCount];
  int rows_ = 0, columns_ = 0, band_ = 0;
};
