// A sample's modules in each of the forms that are written.
#pragma once

#include "stages/qc/modules.hpp"

namespace warpseq::qc {

using Modules = std::vector<Module>;

/// FastQC's word for a grade: pass, warn or fail.
const char* grade_name(report::Grade grade);

/// FastQC's fastqc_data.txt.
std::string data_text(const Modules& modules);
/// FastQC's summary.txt.
std::string summary_text(const Sample& sample, const Modules& modules);
std::string json_report(const Sample& sample, const Modules& modules, const std::string& device);
std::string html_report(const Sample& sample, const Modules& modules, const std::string& device);

struct NamedText {
  std::string name, text;
};

/// Writes a zip file that holds `folder` with these files; `name` is for messages. Throws `Exit::output`.
void write_zip(const std::string& path, const std::string& name, const std::string& folder,
               const std::vector<NamedText>& files);

/// A file's name, with U+FFFD for the bytes that are not UTF-8.
std::string as_utf8(const std::string& name);

}  // namespace warpseq::qc
