#include "stages/hmmscan/hits.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace warpseq::hmmscan {
namespace {

/// What a composition score takes off, in nats, given a prior of 1/256. HMMER looks the sum of logarithms up in steps
/// of a thousandth.
float bias_of(float correction, const Options& options) {
  if (!options.null2) return 0;
  const auto weighted = static_cast<float>(std::log(1.0 / 256) + correction);
  const float larger = std::max(weighted, 0.0F), gap = std::abs(weighted);
  if (!(gap < 15.7F)) return larger;
  return larger + static_cast<float>(std::log(1 + std::exp(static_cast<int>(gap * 1000) / -1000.0)));
}

/// Adds the cost of the residues outside the envelopes.
float with_flanks(float score, int inside, int length) {
  const float loop = static_cast<float>(length) / static_cast<float>(length + 3);
  return static_cast<float>(score + (length - inside) * std::log(double{loop}));
}

Domain make_domain(Envelope& envelope, const Profile& profile, const hmm::Target& target, const uint8_t* codes,
                   const Options& options) {
  const hmm::Alignment& found = envelope.alignment;
  const int inside = envelope.to - envelope.from + 1;
  const float bias = bias_of(found.correction, options);
  const float bits = hmm::bits_over(with_flanks(found.score, inside, target.length), target.null_score + bias);
  Domain domain{{bits, bias * 1.44269504088896341, profile.log_pvalue(bits)},
                envelope.from,
                envelope.to,
                found.from,
                found.to,
                found.node_from,
                found.node_to,
                static_cast<float>(found.accuracy / static_cast<double>(inside)),
                std::move(envelope.columns)};
  if (!domain.columns.empty()) domain.codes.assign(codes + found.from - 1, codes + found.to);
  return domain;
}

/// Forward's score, or the sum of the domains that survive their corrections if that is more.
Score score_sequence(const Match& match, const Profile& profile, const hmm::Target& target, const Options& options) {
  float uncorrected = hmm::bits_over(match.forward, target.null_score);
  float bits = hmm::bits_over(match.forward, target.null_score + bias_of(match.correction, options));
  float sum = 0, correction = 0;
  int inside = 0;
  for (const Envelope& envelope : match.envelopes) {
    const hmm::Alignment& found = envelope.alignment;
    if (!found.valid || !(found.score - (options.null2 ? found.correction : 0) > 0)) continue;
    sum += found.score;
    correction += found.correction;
    inside += envelope.to - envelope.from + 1;
  }
  sum = with_flanks(sum, inside, target.length);
  const float summed_bits = hmm::bits_over(sum, target.null_score + bias_of(correction, options));
  if (inside > 0 && summed_bits > bits) {
    bits = summed_bits;
    uncorrected = hmm::bits_over(sum, target.null_score);
  }
  return {bits, uncorrected - bits, profile.log_pvalue(bits)};
}

bool passes(const Score& score, const Threshold& threshold, double space, const Profile& profile,
            float ScorePair::* level) {
  if (profile.curated) return score.bits >= (*profile.curated).*level;
  return threshold.bits ? score.bits >= *threshold.bits : score.evalue(space) <= threshold.evalue;
}

void withdraw(Score& score) { score.reported = score.included = false; }

void mark_domains(Hit& hit, double space, const Options& options) {
  for (Domain& domain : hit.domains) {
    const auto reaches = [&](const Threshold& threshold) {
      return passes(domain.score, threshold, space, *hit.profile, &ScorePair::domain);
    };
    domain.score.reported = hit.score.reported && reaches(options.report_domain);
    domain.score.included = hit.score.included && reaches(options.include_domain);
  }
  // Envelopes that overlap can give the same alignment twice.
  for (auto one = hit.domains.begin(); hit.overlaps > 0 && one != hit.domains.end(); ++one) {
    for (auto other = one + 1; other != hit.domains.end(); ++other) {
      if (one->from != other->from || one->to != other->to) continue;
      withdraw(one->score.bits >= other->score.bits ? other->score : one->score);
    }
  }
}

}  // namespace

double Score::evalue(double space) const {
  const double pvalue = std::exp(log_pvalue);
  return pvalue < std::numeric_limits<double>::min() ? 0 : pvalue * space;
}

const Domain& Hit::best_domain() const {
  return *std::ranges::max_element(domains, {}, [](const Domain& domain) { return domain.score.bits; });
}

int Hit::count_domains(bool Score::* flag) const {
  return static_cast<int>(std::ranges::count_if(domains, [&](const Domain& domain) { return domain.score.*flag; }));
}

std::optional<Hit> make_hit(Match& match, const Profile& profile, const Chunk& chunk, const Options& options) {
  const hmm::Target& target = chunk.targets().targets[match.target];
  const uint32_t entry = chunk.entry_of(match.target);
  const Score score = score_sequence(match, profile, target, options);
  const uint64_t earlier = options.mode == Mode::scan ? profile.index : chunk.first_index() + entry;
  const double space = options.search_space.value_or(static_cast<double>(earlier + 1));
  if (!passes(score, options.report, space, profile, &ScorePair::sequence)) return std::nullopt;

  Hit hit{&profile, chunk.sequence(entry), score, match.expected_domains, match.regions, match.split_regions};
  hit.envelopes = static_cast<int>(match.envelopes.size());
  int region = 0, last_end = 0;
  for (Envelope& envelope : match.envelopes) {
    if (envelope.region_from == region && envelope.from <= last_end) ++hit.overlaps;
    if (!envelope.alignment.valid) continue;
    region = envelope.region_from;
    last_end = envelope.to;
    hit.domains.push_back(make_domain(envelope, profile, target, chunk.codes(entry).data(), options));
  }
  if (hit.domains.empty()) return std::nullopt;
  return hit;
}

bool ranks_higher(const Score& one, const Score& other, const Options& options) {
  const bool by_bits = options.include.bits || options.curated != Curated::none;
  return by_bits ? one.bits > other.bits : one.log_pvalue < other.log_pvalue;
}

double rank_hits(Span<Hit*> hits, double space, const Options& options) {
  const auto tie_break = [&](const Hit& hit) {
    const Domain& first = hit.domains.front();
    return std::tuple(std::string_view(options.mode == Mode::scan ? hit.profile->name : hit.sequence.name),
                      first.from == first.to, first.from, hit.profile->index, hit.sequence.index);
  };
  std::ranges::sort(hits, [&](const Hit* one, const Hit* other) {
    if (ranks_higher(one->score, other->score, options)) return true;
    return !ranks_higher(other->score, one->score, options) && tie_break(*one) < tie_break(*other);
  });
  double reported = 0;
  for (Hit* hit : hits) {
    Score& score = hit->score;
    score.reported = passes(score, options.report, space, *hit->profile, &ScorePair::sequence);
    score.included = score.reported && passes(score, options.include, space, *hit->profile, &ScorePair::sequence);
    reported += score.reported ? 1 : 0;
  }
  const double domain_space = options.domain_space.value_or(reported);
  for (Hit* hit : hits) mark_domains(*hit, domain_space, options);
  return domain_space;
}

void keep_best_per_region(std::vector<Hit>& hits) {
  std::vector<std::pair<Hit*, Domain*>> candidates;
  for (Hit& hit : hits) {
    for (Domain& domain : hit.domains) {
      if (domain.score.reported) candidates.emplace_back(&hit, &domain);
    }
  }
  std::ranges::sort(candidates, {}, [](const auto& candidate) {
    const auto [hit, domain] = candidate;
    return std::tuple(hit->sequence.index, -domain->score.bits, hit->profile->index, domain);
  });
  std::map<int, int> start_by_end;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const auto [hit, domain] = candidates[index];
    if (index > 0 && hit->sequence.index != candidates[index - 1].first->sequence.index) start_by_end.clear();
    const auto next = start_by_end.lower_bound(domain->from);
    if (next == start_by_end.end() || next->second > domain->to) {
      start_by_end[domain->to] = domain->from;
      continue;
    }
    withdraw(domain->score);
    if (hit->count_domains(&Score::reported) == 0) withdraw(hit->score);
  }
}

}  // namespace warpseq::hmmscan
