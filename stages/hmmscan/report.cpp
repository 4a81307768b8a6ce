#include "stages/hmmscan/report.hpp"

#include <algorithm>
#include <numeric>

#include "libcore/io/text.hpp"

namespace warpseq::hmmscan {
namespace {

/// About how many queries and hits one thread formats at a time.
constexpr size_t kBlockSize = 512;

std::vector<std::string> inputs_of(const Options& options) {
  std::vector<std::string> inputs = options.sequences;
  inputs.insert(inputs.end(), {options.profiles, options.patterns});
  return inputs;
}

/// Hits by query, and the queries in blocks of similar work.
struct Index {
  std::vector<Hit*> hits;
  std::vector<size_t> starts, blocks{0};

  template <class QueryOf>
  Index(Findings& findings, QueryOf query_of) : hits(findings.hits.size()), starts(findings.passed.size() + 1) {
    for (const Hit& hit : findings.hits) ++starts[query_of(hit)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Hit& hit : findings.hits) hits[--starts[query_of(hit)]] = &hit;
    for (size_t end = 1; end < starts.size(); ++end) {
      const size_t work = end - blocks.back() + starts[end] - starts[blocks.back()];
      if (work >= kBlockSize || end + 1 == starts.size()) blocks.push_back(end);
    }
  }

  Span<Hit*> hits_of(size_t query) { return {hits.data() + starts[query], hits.data() + starts[query + 1]}; }
};

}  // namespace

Report::Report(const Options& options, const Profiles& profiles, const PatternLibrary& patterns, int threads)
    : options_(options),
      profiles_(profiles),
      patterns_(patterns),
      printers_(threads),
      outputs_(inputs_of(options)),
      counts_file_(options.counts.empty() ? nullptr : &outputs_.open(options.counts)),
      json_file_(options.json.empty() ? nullptr : &outputs_.open(options.json)),
      orfs_file_(open(options.orfs)),
      patterns_file_(open(options.pattern_table)) {
  const auto with_options = [&](auto append) -> Append {
    return [append, &options](std::string& out, const Query& query) { append(out, query, options); };
  };
  const auto fixed = [](const std::string& text) -> Append {
    return [text](std::string& out, const Query&) { out += text; };
  };
  const std::string trailer = table_trailer(options);
  add_listing(options.table, append_table, append_table_header, trailer);
  add_listing(options.domain_table, append_domain_table, append_domain_table_header, trailer);
  add_listing(options.pfam_table, with_options(append_pfam_table), fixed(""), trailer);
  add_listing(options.text, with_options(append_text), fixed(text_header(options)), "[ok]\n");
  add_listing(options.stockholm, with_options(append_stockholm), fixed(""), "");
  add_listing(options.gff, append_gff, fixed("##gff-version 3\n"), "");
  if (!options.gff.empty()) pattern_features_ = &listings_.back().trailer;
}

BatchWriter* Report::open(const std::string& path) {
  return path.empty() ? nullptr : &writers_.emplace_back(outputs_.open(path), Encoding{has_bgzf_extension(path)});
}

void Report::add_listing(const std::string& path, Append append, Append append_header, std::string trailer) {
  if (!path.empty()) listings_.push_back({open(path), std::move(append), std::move(append_header), std::move(trailer)});
}

bool Report::shows_alignments() const {
  return !options_.stockholm.empty() || (!options_.text.empty() && options_.show_alignments);
}

void Report::add_chunk(const Chunk& chunk, Findings& findings, std::vector<hmm::PatternMatch>& pattern_matches) {
  result_.sequences += chunk.size();
  result_.residues += chunk.residues();
  if (orfs_file_ != nullptr) write_orfs(chunk);
  write_patterns(chunk, pattern_matches);
  if (options_.mode == Mode::scan) write_queries(findings, &chunk);
}

void Report::write_orfs(const Chunk& chunk) {
  std::string text;
  for (size_t entry = 0; entry < chunk.size(); ++entry) {
    print(text, ">{}\n", chunk.sequence(entry).name);
    append_residues(text, chunk.codes(entry));
    text += '\n';
  }
  orfs_file_->write_now(bytes_of(text));
}

void Report::write_patterns(const Chunk& chunk, std::vector<hmm::PatternMatch>& matches) {
  result_.pattern_matches += matches.size();
  std::ranges::sort(matches, {}, [&](const hmm::PatternMatch& match) {
    return std::tuple(chunk.entry_of(match.target), match.from, match.to, match.pattern);
  });
  std::string rows;
  for (const hmm::PatternMatch& match : matches) {
    const Sequence sequence = chunk.sequence(chunk.entry_of(match.target));
    const PatternLibrary::Entry& entry = patterns_.entries[match.pattern];
    Label pattern;
    std::tie(pattern.name, pattern.accession, pattern.description) =
        std::tie(entry.name, entry.accession, entry.description);
    if (pattern_features_ != nullptr)
      append_pattern_feature(*pattern_features_, sequence, pattern, match.from, match.to);
    if (patterns_file_ == nullptr) continue;
    append_pattern_row(rows, sequence, pattern, match.from,
                       chunk.codes(chunk.entry_of(match.target)).first(match.to).subspan(match.from - 1));
  }
  write_pattern_rows(rows);
}

void Report::write_pattern_rows(std::string_view rows) {
  if (patterns_file_ == nullptr) return;
  if (!std::exchange(has_pattern_header_, true)) patterns_file_->write_now(bytes_of(kPatternTableHeader));
  patterns_file_->write_now(bytes_of(rows));
}

void Report::write_headers(const Query& first) {
  if (std::exchange(has_headers_, true)) return;
  for (const Listing& listing : listings_) {
    std::string text;
    listing.append_header(text, first);
    listing.file->write_now(bytes_of(text));
  }
}

void Report::write_queries(Findings& findings, const Chunk* chunk) {
  Index index(findings, [&](const Hit& hit) -> size_t {
    return chunk != nullptr ? hit.sequence.index - chunk->first_index() : hit.profile->index;
  });
  Query shared{options_.mode};
  shared.target_count = chunk != nullptr ? profiles_.size() : result_.sequences;
  shared.target_length = chunk != nullptr ? count_nodes(profiles_) : result_.residues;
  shared.space = options_.search_space.value_or(static_cast<double>(shared.target_count));

  std::vector<double> domain_spaces(findings.passed.size());
  printers_.for_each_on_host(index.blocks.size() - 1, [&](Worker&, size_t block) {
    for (size_t query = index.blocks[block]; query < index.blocks[block + 1]; ++query) {
      domain_spaces[query] = rank_hits(index.hits_of(query), shared.space, options_);
    }
  });
  if (options_.best_per_region) keep_best_per_region(findings.hits);
  count(findings.hits);

  const auto with_query = [&](size_t number, const auto& use) {
    const Sequence sequence = chunk != nullptr ? chunk->sequence(number) : Sequence{};
    Query query = shared;
    query.label = chunk != nullptr ? Label(sequence) : Label(profiles_[number]);
    query.hits = index.hits_of(number);
    query.passed = findings.passed[number];
    query.domain_space = domain_spaces[number];
    use(query);
  };
  with_query(0, [&](const Query& query) { write_headers(query); });
  const bool lists_every_query = !options_.text.empty() || !options_.pfam_table.empty();
  printers_.for_each_on_host(index.blocks.size() - 1, [&](Worker& worker, size_t block) {
    std::vector<std::string> texts(listings_.size());
    for (size_t number = index.blocks[block]; number < index.blocks[block + 1]; ++number) {
      if (!lists_every_query && index.hits_of(number).empty()) continue;
      with_query(number, [&](const Query& query) {
        for (size_t listing = 0; listing < texts.size(); ++listing) listings_[listing].append(texts[listing], query);
      });
    }
    for (size_t listing = 0; listing < texts.size(); ++listing)
      listings_[listing].file->write(worker, bytes_of(texts[listing]));
  });
}

void Report::count(const std::vector<Hit>& hits) {
  counts_.resize(profiles_.size());
  for (const Hit& hit : hits) {
    result_.hits += hit.score.reported ? 1 : 0;
    result_.domains += hit.count_domains(&Score::reported);
    ProfileCount& of_profile = counts_[hit.profile->index];
    of_profile.hits += hit.score.included ? 1 : 0;
    of_profile.domains += hit.count_domains(&Score::included);
  }
}

Result Report::finish(Findings& findings, ReadCounts reads, const std::string& device) {
  if (options_.mode == Mode::search) write_queries(findings, nullptr);
  write_headers({});
  write_pattern_rows("");
  result_.patterns = patterns_.patterns.size();
  counts_.resize(profiles_.size());
  result_.profiles = profiles_.size();
  result_.nodes = count_nodes(profiles_);
  result_.reads = reads.all;
  result_.sampled_reads = reads.sampled;
  if (counts_file_ != nullptr) counts_file_->write(count_table(profiles_, counts_));
  if (json_file_ != nullptr) json_file_->write(json_report(options_, result_, device, profiles_, counts_));
  for (const Listing& listing : listings_) listing.file->write_now(bytes_of(listing.trailer));
  outputs_.commit();
  return result_;
}

}  // namespace warpseq::hmmscan
