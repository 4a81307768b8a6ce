// The files that other programs know from FastQC.
#include <fmt/format.h>
#include <minizip/zip.h>

#include <cmath>

#include "libcore/cli/fail.hpp"
#include "stages/qc/reports.hpp"

namespace warpseq::qc {
namespace {

/// With a point even if it is whole, as FastQC prints it.
std::string text_of(double number) {
  if (std::isnan(number)) return "NaN";
  std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string text_of(uint64_t number) { return fmt::to_string(number); }

std::string text_of(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

}  // namespace

const char* grade_name(report::Grade grade) { return std::array{"pass", "warn", "fail"}[static_cast<size_t>(grade)]; }

std::string data_text(const Modules& modules) {
  // The version whose figures and layout these are.
  std::string text = "##FastQC\t0.11.9\n";
  for (const Module& module : modules) {
    text += fmt::format(">>{}\t{}\n", module.name, grade_name(module.grade));
    for (const auto& [name, value] : module.figures) text += fmt::format("#{}\t{}\n", name, text_of(value));
    if (!module.columns.empty()) text += fmt::format("#{}\n", fmt::join(module.columns, "\t"));
    for (const Row& row : module.rows) {
      for (const Cell& cell : row) text += std::visit([](const auto& value) { return text_of(value); }, cell) + '\t';
      text.back() = '\n';
    }
    text += ">>END_MODULE\n";
  }
  return text;
}

std::string summary_text(const Sample& sample, const Modules& modules) {
  std::string text;
  for (const Module& module : modules) {
    text += fmt::format("{}\t{}\t{}\n", std::array{"PASS", "WARN", "FAIL"}[static_cast<size_t>(module.grade)],
                        module.name, text_of(sample.summary.file_name));
  }
  return text;
}

void write_zip(const std::string& path, const std::string& name, const std::string& folder,
               const std::vector<NamedText>& files) {
  constexpr uLong kMadeOnUnix = 3 << 8, kNamesAreUtf8 = 1 << 11;
  constexpr int kLevel = 3;
  const zipFile zip = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  const auto add = [&](const std::string& entry, const std::string& text, uLong mode) {
    zip_fileinfo info{};
    info.tmz_date.tm_mday = 1;
    info.external_fa = mode << 16;
    return zipOpenNewFileInZip4(zip, as_utf8(entry).c_str(), &info, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED, kLevel,
                                0, -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, nullptr, 0, kMadeOnUnix,
                                kNamesAreUtf8) == ZIP_OK &&
           zipWriteInFileInZip(zip, text.data(), static_cast<unsigned>(text.size())) == ZIP_OK &&
           zipCloseFileInZip(zip) == ZIP_OK;
  };
  // MultiQC takes the first entry for the folder.
  bool written = zip != nullptr && add(folder + "/", "", 040755);
  for (const auto& [file, text] : files) written = written && add(folder + "/" + file, text, 0100644);
  if (zip == nullptr || zipClose(zip, nullptr) != ZIP_OK || !written) {
    fail(Exit::output, "{} could not be written: {}.", name, system_message(errno));
  }
}

}  // namespace warpseq::qc
