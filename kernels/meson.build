engine_sources += files(
  'cpu/conv.c', 'cpu/isa.c', 'cpu/map.c', 'cpu/pack.c', 'cpu/pool.c', 'cpu/softmax.c',
  'cpu/transpose.c',
)
subdir('reference')

instruction_sets = {'portable': ['-DLANES=4', '-DTILE_VECTORS=2']}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-DLANES=8', '-DTILE_VECTORS=2', '-mavx2', '-mfma'],
    'avx512': ['-DLANES=16', '-DTILE_VECTORS=4', '-mavx512f', '-mfma'],
  }
endif

foreach isa, flags : instruction_sets
  engine_objects += static_library(
    'inner-' + isa, 'cpu/inner.c',
    # ISO C mode would keep each multiplication and addition apart, and traps would keep
    # conditions from being vectorised. Neither flag changes how NaN or infinities come out.
    c_args: flags + ['-DISA=' + isa, '-ffp-contract=fast', '-fno-trapping-math'],
    override_options: get_option('b_sanitize') == 'none' ? ['optimization=3'] : [],
    include_directories: root_includes, dependencies: glib_dep, pic: true,
  )
endforeach
