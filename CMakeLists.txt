cmake_minimum_required(VERSION 3.22)
project(weir VERSION 0.1.0 LANGUAGES C)

option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")
set(DUCKDB_DIR "${CMAKE_SOURCE_DIR}/.deps/duckdb" CACHE PATH "Holds libduckdb.so and duckdb.h")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
# Without NDEBUG: assertions stay on in every build.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE WEIR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral
                    -Wstrict-prototypes -Wmissing-prototypes -fstack-protector-strong)
if(WEIR_WERROR)
  add_compile_options(-Werror)
endif()
if(WEIR_SANITIZE)
  add_compile_options(-O1 -fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  expat gnutls jansson libcrypto libcurl libmicrohttpd libssl libutf8proc libuv
                  libseccomp libxxhash lua5.4 sqlite3 yaml-0.1 zlib)
find_library(WSLAY wslay REQUIRED)
add_library(duckdb SHARED IMPORTED)
set_target_properties(duckdb PROPERTIES IMPORTED_LOCATION "${DUCKDB_DIR}/libduckdb.so"
                                        INTERFACE_INCLUDE_DIRECTORIES "${DUCKDB_DIR}")

find_program(NODE node REQUIRED)
file(GLOB_RECURSE CONSOLE CONFIGURE_DEPENDS console/src/* console/static/*)
add_custom_command(OUTPUT console_files.c COMMENT "Bundling the console"
                   COMMAND ${NODE} ${CMAKE_SOURCE_DIR}/console/build.js console_files.c
                   DEPENDS ${CONSOLE} console/build.js console/package-lock.json)

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM SOURCES "${CMAKE_SOURCE_DIR}/src/cli/main.c")
add_library(weir_core STATIC ${SOURCES} console_files.c)
target_include_directories(weir_core PUBLIC src)
target_link_libraries(weir_core PUBLIC PkgConfig::LIBRARIES ${WSLAY} duckdb Threads::Threads m)

add_executable(weir src/cli/main.c)
target_link_libraries(weir PRIVATE weir_core)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  enable_testing()
  file(GLOB SUPPORT CONFIGURE_DEPENDS tests/unit/support/*.c)
  add_library(test_support STATIC ${SUPPORT})
  target_link_libraries(test_support PUBLIC weir_core PkgConfig::CMOCKA)
  file(GLOB TESTS CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  add_executable(store_probe tests/e2e/store_probe.c)
  target_link_libraries(store_probe PRIVATE weir_core)
endif()
