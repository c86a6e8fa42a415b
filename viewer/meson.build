layout_dep = declare_dependency(
  link_with: static_library(
    'anfora-layout',
    'layout/buckets.c', 'layout/diagram.c', 'layout/layers.c', 'layout/order.c', 'layout/place.c',
    'layout/rank.c', 'layout/route.c',
    include_directories: root_includes, dependencies: [gio_dep, math_dep],
  ),
  include_directories: root_includes, dependencies: [gio_dep, math_dep],
)

scene_deps = [engine_dep, layout_dep, dependency('pangocairo', include_type: 'system')]
scene_dep = declare_dependency(
  link_with: static_library(
    'anfora-scene',
    'scene/arrange.c', 'scene/brush.c', 'scene/camera.c', 'scene/export.c', 'scene/gather.c',
    'scene/label.c', 'scene/legend.c', 'scene/paint.c', 'scene/palette.c', 'scene/scene.c',
    dependencies: scene_deps,
  ),
  dependencies: scene_deps,
)

adwaita_dep = dependency(
  'libadwaita-1', version: '>= 1.2', required: get_option('gtk'), include_type: 'system',
)
if adwaita_dep.found()
  subdir('gtk')
endif
