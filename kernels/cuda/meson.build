# NVRTC compiles these when they are first used, so the engine holds only their text.
cuda_sources = files(
  'axes.cuh',
  'common.cuh',
  'concat.cu',
  'gather.cu',
  'map.cuh',
  'pad.cu',
  'picks.cuh',
  'range.cu',
  'scalars.cuh',
  'scatter.cu',
  'sort-picks.cu',
  'strided.cu',
  'transpose.cu',
  'uniform.cu',
  'units.cuh',
)

engine_sources += custom_target(
  input: cuda_sources, output: ['sources.c', 'sources.h'],
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', '@INPUT@'],
)
