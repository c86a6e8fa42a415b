test_env = environment({
  'G_TEST_SRCDIR': meson.current_source_dir(),
  'G_TEST_BUILDDIR': meson.current_build_dir(),
  'G_DEBUG': 'gc-friendly',
  'G_SLICE': 'always-malloc',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
})

foreach name : ['core']
  test(
    name, executable('test-' + name, 'test-' + name + '.c', dependencies: engine_dep),
    env: test_env, protocol: 'tap', timeout: 300,
  )
endforeach
