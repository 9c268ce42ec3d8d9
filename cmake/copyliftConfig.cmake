# find_package(copylift) gives copylift::copylift, copylift::runtime and copylift_rewrite().
include("${CMAKE_CURRENT_LIST_DIR}/copyliftTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/copyliftRewrite.cmake")
