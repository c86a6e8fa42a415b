# The sanitizers don't follow its fibers, and its speed is the tests' speed.
cuda_double = shared_library(
  'cuda',
  'counts.c', 'cublas.c', 'cublas-lt.c', 'driver.c', 'gemm.c', 'grid.c', 'launch.c', 'memory.c',
  'nvrtc.c', 'streams.c',
  soversion: 1, dependencies: [cuda_dep, math_dep],
  c_args: [
    '-DDOUBLE_FOLDER="@0@"'.format(meson.current_source_dir()),
    '-DDOUBLE_COMPILER="@0@"'.format(double_compiler.full_path()),
    '-O3', '-fno-sanitize=all', cc.get_supported_arguments('-fcf-protection=none'),
  ],
)

foreach name : ['libcublas.so.13', 'libcublasLt.so.13', 'libnvrtc.so.13']
  custom_target(
    name, output: name, depends: cuda_double, build_by_default: true,
    command: ['ln', '-sf', 'libcuda.so.1', '@OUTPUT@'],
  )
endforeach
