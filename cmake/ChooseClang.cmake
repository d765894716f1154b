# libFuzzer comes with clang, so the newest clang is the default compiler.
# A build by pip is given the compiler that built Python, which is seldom that.
if(NOT CMAKE_CXX_COMPILER AND (NOT DEFINED ENV{CXX} OR (SKBUILD AND NOT "$ENV{CXX}" MATCHES clang)))
  find_program(TILEFUZZ_CLANG NAMES clang++-24 clang++-23 clang++-22 clang++-21 clang++-20 clang++-19 clang++-18 clang++)
  if(TILEFUZZ_CLANG)
    set(CMAKE_CXX_COMPILER ${TILEFUZZ_CLANG})
  endif()
endif()
