window_dep = declare_dependency(
  sources: [
    files(
      'details.c', 'graph-view.c', 'inspector.c', 'main.c', 'page.c', 'stage-list.c',
      'stage-row.c', 'stage.c', 'window.c',
    ),
    import('gnome').compile_resources('resources', 'resources.xml', c_name: 'anf'),
  ],
  compile_args: [
    '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8', '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
  ],
  dependencies: [scene_dep, adwaita_dep],
)
