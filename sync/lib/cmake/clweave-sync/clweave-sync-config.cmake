# find_package(clweave-sync) gives the targets clweave::sync and clweave::sync_static.

if(TARGET clweave::sync)
  return()
endif()

# Through links, as from /lib to /usr/lib.
get_filename_component(_clweave_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_clweave_prefix "${_clweave_prefix}/../../.." ABSOLUTE)

add_library(clweave::sync SHARED IMPORTED)
set_target_properties(clweave::sync PROPERTIES
  IMPORTED_LOCATION "${_clweave_prefix}/lib/libclweave_sync.so.@VERSION@"
  IMPORTED_SONAME "@SONAME@"
  INTERFACE_INCLUDE_DIRECTORIES "${_clweave_prefix}/include")

add_library(clweave::sync_static STATIC IMPORTED)
set_target_properties(clweave::sync_static PROPERTIES
  IMPORTED_LOCATION "${_clweave_prefix}/lib/libclweave_sync.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_clweave_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl")

unset(_clweave_prefix)
