engine_sources += files(
  'combine.c', 'convert.c', 'isa.c', 'matmul.c', 'output.c', 'pack.c', 'pool.c', 'product.c',
  'transpose.c', 'winograd.c',
)

integer_inner_sources = files(
  'inner/depthwise.c', 'inner/lookup.c', 'inner/pack.c', 'inner/pool.c', 'inner/product.c',
  'inner/round.c', 'inner/table.c', 'inner/winograd.c',
)

integer_sets = {'portable': ['-DFLOAT_ISA=portable', '-DLANES=4', '-DHAS_VNNI=0']}
if host_machine.cpu_family() == 'x86_64'
  integer_sets += {
    'avx2': ['-DFLOAT_ISA=avx2', '-DLANES=8', '-DHAS_VNNI=0', '-mavx2', '-mfma'],
    'avx-vnni': ['-DFLOAT_ISA=avx2', '-DLANES=8', '-DHAS_VNNI=1', '-mavx2', '-mfma', '-mavxvnni'],
    'avx512-vnni': [
      '-DFLOAT_ISA=avx512', '-DLANES=16', '-DHAS_VNNI=1', '-mavx512bw', '-mavx512vnni', '-mfma',
    ],
  }
endif

# GCC would else put the operations of each chain back together, and the CPU would wait for them.
# The tiles' loops lose a few percent where they straddle one more line.
integer_flags = inner_flags + cc.get_supported_arguments('-fno-tree-ter', '-falign-loops=64')

foreach isa, flags : integer_sets
  engine_objects += static_library(
    'integer-' + isa, integer_inner_sources,
    c_args: flags + integer_flags + ['-DISA=' + isa.underscorify(), '-DISA_NAME="@0@"'.format(isa)],
    override_options: get_option('b_sanitize') == 'none' ? ['optimization=3'] : [],
    include_directories: root_includes, dependencies: glib_dep, pic: true,
  )
endforeach
