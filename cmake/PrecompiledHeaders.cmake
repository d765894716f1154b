# Reading these headers is most of the work of compiling or linting a file. More may be named after the target.
function(tilefuzz_precompile target)
  set(headers algorithm array bit chrono cmath deque filesystem functional map memory optional set span variant vector
              fmt/format.h fmt/ranges.h ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()
