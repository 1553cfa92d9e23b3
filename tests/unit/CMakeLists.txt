find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${test_sources})
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ${GPUSHIP_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# Optimising the tests themselves only makes them slow to build.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE gpuship_core GTest::gmock "${RAPIDCHECK}")
