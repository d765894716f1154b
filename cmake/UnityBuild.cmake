# Most of the time to compile or lint a file goes to the templates that all of them use. So the files of a folder are
# compiled as one, and their private names must differ.
option(TILEFUZZ_UNITY "Compile each folder as one file. It halves a clean build, and slows one after an edit." ON)

function(tilefuzz_unify target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TILEFUZZ_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
