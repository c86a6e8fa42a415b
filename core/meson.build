engine_deps += dependency('libxxhash')
engine_sources += files(
  'device.c', 'dtype.c', 'error.c', 'file.c', 'host.c', 'json.c', 'lexicon.c', 'npy.c', 'pool.c',
  'safetensors.c', 'slab.c', 'tensor.c', 'text.c',
)
