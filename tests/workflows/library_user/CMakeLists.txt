# A project of a user's, which knows warpseq only as an installed package.
cmake_minimum_required(VERSION 3.20)
project(library_user LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(warpseq REQUIRED)
add_executable(trim-one main.cpp)
target_link_libraries(trim-one PRIVATE warpseq::trim)
