# The libraries of the Windows program, from the sources in SOURCES. Their own builds would spend
# minutes on probing the compiler, so this uses the settings for Windows that each one ships.
cmake_minimum_required(VERSION 3.25)
project(gpuship_windows_libraries LANGUAGES C CXX)
add_compile_options(-O2 -w)
add_compile_definitions(NDEBUG)

# library(NAME FOLDER SOURCES PATTERN... [EXCEPT REGEX] HEADERS PATTERN... [INTO FOLDER]
#         [INCLUDES FOLDER...] [DEFINES MACRO...] [PRECOMPILE HEADER])
function(library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXCEPT;INTO;PRECOMPILE" "SOURCES;HEADERS;INCLUDES;DEFINES")
  foreach(kind SOURCES HEADERS INCLUDES PRECOMPILE)
    list(TRANSFORM arg_${kind} PREPEND "${SOURCES}/${folder}/")
  endforeach()
  file(GLOB sources ${arg_SOURCES})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCEPT}")
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PRIVATE "${SOURCES}/${folder}" ${arg_INCLUDES})
  target_compile_definitions(${name} PRIVATE ${arg_DEFINES})
  # Most of a small file's time goes into windows.h.
  if(arg_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE "${arg_PRECOMPILE}")
  endif()
  install(TARGETS ${name})
  file(GLOB headers ${arg_HEADERS})
  install(FILES ${headers} DESTINATION "include/${arg_INTO}")
endfunction()

library(bz2 bzip2 HEADERS bzlib.h
        SOURCES blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c)
library(deflate libdeflate HEADERS libdeflate.h SOURCES lib/*.c lib/x86/*.c)
library(iberty libiberty HEADERS include/ansidecl.h include/demangle.h include/libiberty.h
        INTO libiberty SOURCES libiberty/cp-demangle.c INCLUDES include
        DEFINES HAVE_LIMITS_H HAVE_STDLIB_H HAVE_STRING_H)
library(lz4 lz4 HEADERS lib/lz4.h lib/lz4hc.h SOURCES lib/lz4.c lib/lz4hc.c)
library(utf8proc utf8proc HEADERS utf8proc.h SOURCES utf8proc.c DEFINES UTF8PROC_STATIC)
library(zstd libzstd HEADERS lib/zstd.h lib/zstd_errors.h DEFINES ZSTD_MULTITHREAD
        SOURCES lib/common/*.c lib/compress/*.c lib/decompress/*.c)

library(re2 re2 HEADERS re2/*.h INTO re2 SOURCES re2/*.cc util/rune.cc util/strutil.cc
        PRECOMPILE re2/prog.h DEFINES NOMINMAX WIN32_LEAN_AND_MEAN)
set_target_properties(re2 PROPERTIES CXX_STANDARD 17)

file(WRITE "${SOURCES}/expat/expat/expat_config.h" "")
library(expat expat/expat HEADERS lib/expat.h lib/expat_external.h
        SOURCES lib/xmlparse.c lib/xmlrole.c lib/xmltok.c
        DEFINES BYTEORDER=1234 XML_CONTEXT_BYTES=1024 XML_DTD=1 XML_GE=1 XML_NS XML_STATIC)

set(parts api check common delta lz lzma rangecoder simple)
list(TRANSFORM parts PREPEND liblzma/)
library(lzma xz-utils/src HEADERS liblzma/api/lzma.h SOURCES liblzma/*/*.c common/tuklib_*core*.c
        EXCEPT "(_small|tablegen|physmem)\\.c$" PRECOMPILE common/mythread.h
        INCLUDES ${parts} common ../windows/vs2019 DEFINES HAVE_CONFIG_H LZMA_API_STATIC)
install(DIRECTORY "${SOURCES}/xz-utils/src/liblzma/api/lzma" DESTINATION include)

# gpuship reads tar and 7z with it, and writes three kinds of stream.
set(parts acl check_magic entry entry_sparse entry_xattr options ppmd7 read read_open_memory string
          read_support_format_7zip read_support_format_tar read_support_filter_none string_sprintf
          util virtual windows write write_add_filter_bzip2 write_add_filter_xz
          write_add_filter_zstd write_set_format_raw write_set_options random)
list(TRANSFORM parts REPLACE ".+" "libarchive/archive_\\0.c")
library(archive libarchive HEADERS libarchive/archive.h libarchive/archive_entry.h SOURCES ${parts}
        PRECOMPILE libarchive/archive_platform.h
        INCLUDES contrib/android/config ../bzip2 ../libzstd/lib ../xz-utils/src/liblzma/api
        DEFINES PLATFORM_CONFIG_H="windows_host.h" LIBARCHIVE_STATIC LZMA_API_STATIC HAVE_BZLIB_H
                HAVE_LIBLZMA HAVE_LZMA_H HAVE_LIBZSTD_COMPRESSOR HAVE_ZSTD_H HAVE_ZLIB_H
                HAVE_DECL_INT32_MAX HAVE_DECL_INT32_MIN HAVE_DECL_INTMAX_MAX HAVE_DECL_INTMAX_MIN
                HAVE_DECL_UINTMAX_MAX HAVE_STRNLEN HAVE_WMEMMOVE)

# Schannel is the TLS of Windows, which trusts what the machine trusts.
set(unused ALTSVC COOKIES DOH HSTS NETRC NTLM)
list(TRANSFORM unused PREPEND CURL_DISABLE_)
library(curl curl HEADERS include/curl/*.h INTO curl SOURCES lib/*.c lib/v[aqt]*/*.c
        PRECOMPILE lib/curl_setup.h INCLUDES include lib
        DEFINES BUILDING_LIBCURL CURL_STATICLIB HTTP_ONLY USE_SCHANNEL USE_WINDOWS_SSPI ENABLE_IPV6
                UNICODE _UNICODE ${unused})
