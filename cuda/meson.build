has_cuda = false
if get_option('cuda').disabled()
  subdir_done()
endif

# Meson can't read the environment itself.
toolkits = run_command(
  'sh', '-c', 'printf "%s\n" "$CUDA_HOME" "$CUDA_PATH"', check: true,
).stdout().split('\n')
nvcc = find_program('nvcc', required: false)
if nvcc.found()
  toolkits += import('fs').parent(import('fs').parent(nvcc.full_path()))
endif
toolkits += '/usr/local/cuda'

foreach toolkit : toolkits
  if toolkit == '' or not import('fs').is_file(toolkit / 'include/cuda.h')
    continue
  endif
  cuda_args = toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include']
  has_cuda = cc.compiles(
    '''
    #include <cublasLt.h>
    #include <cuda.h>
    #include <nvrtc.h>
    _Static_assert (CUDA_VERSION >= 12000 && CUDA_VERSION < 14000, "");
    ''',
    args: cuda_args, name: 'CUDA 12 or 13 in ' + toolkit,
  )
  if has_cuda
    cuda_toolkit = toolkit
    break
  endif
endforeach

get_option('cuda').require(
  has_cuda,
  error_message: 'no toolkit of CUDA 12 or 13 with cuBLAS and NVRTC was found; set CUDA_HOME',
)
if not has_cuda
  subdir_done()
endif

cuda_dep = declare_dependency(
  compile_args: cuda_args, include_directories: root_includes,
  dependencies: [glib_dep, dependency('threads'), cc.find_library('dl', required: false)],
)

# The engine looks for it beside the binary that holds the engine, and then in LIBDIR/anfora.
cuda_module = shared_module(
  'anfora-cuda',
  'blas.c', 'blas-lt.c', 'compiler.c', 'copies.c', 'device.c', 'disk-cache.c', 'libraries.c',
  'memory.c', 'module.c', 'queue.c',
  c_args: '-DANF_CUDA_TOOLKIT="@0@"'.format(cuda_toolkit),
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map', dependencies: cuda_dep,
  install: not get_option('wheel'), install_dir: get_option('libdir') / 'anfora',
)

# The arguments of a custom_target that puts it in another folder of the build.
cuda_module_copy = {
  'input': cuda_module, 'output': 'libanfora-cuda.so', 'build_by_default': true,
  'command': ['cp', '--remove-destination', '@INPUT@', '@OUTPUT@'],
}
