window_dep = declare_dependency(
  sources: [
    files(
      'base-chooser.c', 'graph-pane.c', 'history.c', 'minimap.c', 'progress.c', 'recents.c',
      'search-bar.c', 'session.c', 'shortcuts.c', 'watcher.c', 'window-actions.c', 'window-files.c',
      'scrolling.c', 'window-sides.c',
    ),
    files(
      'details.c', 'graph-view.c', 'inspector.c', 'main.c', 'page.c', 'reading.c', 'stage-list.c',
      'stage-row.c', 'stage.c', 'window.c',
    ),
    files(
      'detail-list.c', 'details-history.c', 'details-stage.c', 'graph-item.c', 'graph-row.c',
      'graph-tree.c', 'job.c', 'labels.c', 'listing-view.c', 'memory-chart.c', 'memory-plot.c',
      'memory-view.c', 'pane.c', 'sections.c', 'stage-counter.c', 'syntax.c', 'text-view.c',
    ),
    import('gnome').compile_resources('resources', 'resources.xml', c_name: 'anf'),
  ],
  compile_args: [
    '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8', '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
  ],
  dependencies: [scene_dep, adwaita_dep, source_view_dep],
)
