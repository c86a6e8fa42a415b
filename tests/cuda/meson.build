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

module_support_dep = declare_dependency(
  link_with: static_library('module-support', 'module-support.c', dependencies: cuda_dep),
  dependencies: [cuda_dep, math_dep],
)
foreach name : ['double', 'setups']
  program = executable('test-' + name, 'test-' + name + '.c', dependencies: module_support_dep)
  test('cuda-' + name, program, kwargs: cuda_test_options)
endforeach
