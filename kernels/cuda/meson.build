# NVRTC compiles these when they are first used, so the engine holds only their text.
cuda_sources = files(
  'common.cuh',
)

engine_sources += custom_target(
  input: cuda_sources, output: ['sources.c', 'sources.h'],
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'],
)
