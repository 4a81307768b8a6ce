find_package(ZLIB REQUIRED)
warpseq_unit_tests(deflate ZLIB::ZLIB)
