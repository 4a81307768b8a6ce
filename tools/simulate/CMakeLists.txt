find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
warpseq_executable(warpseq-simulate "${sources}" fmt::fmt-header-only CLI11::CLI11 PkgConfig::isal
                   PkgConfig::libdeflate ZLIB::ZLIB Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0) # CLI11 is slow to optimise.
