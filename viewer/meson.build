layout_dep = declare_dependency(
  link_with: static_library(
    'anfora-layout',
    'layout/buckets.c', 'layout/diagram.c', 'layout/layers.c', 'layout/order.c', 'layout/place.c',
    'layout/rank.c', 'layout/route.c',
    include_directories: root_includes, dependencies: [gio_dep, math_dep],
  ),
  include_directories: root_includes, dependencies: [gio_dep, math_dep],
)
