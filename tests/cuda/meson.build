# The system's own comes first, since a compiler cache would only slow the double down.
double_compiler = find_program('/usr/bin/g++', 'g++')
subdir('double')

# For test programs that use the device. The loader reads its path only as a process starts.
cuda_test_options = test_options + {
  'env': environment(test_variables + {
    'LD_LIBRARY_PATH': meson.current_build_dir() / 'double',
    'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
    'CUDA_DOUBLE_SOURCES': meson.current_build_dir() / 'sources',
  }),
}
