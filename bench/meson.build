executable('time-layout', 'time-layout.c', dependencies: layout_dep)
executable(
  'time-steps', 'time-steps.c', '../viewer/gtk/outcome.c', '../viewer/gtk/page.c',
  '../viewer/gtk/reading.c', dependencies: scene_dep,
)
executable('time-frames', 'time-frames.c', dependencies: scene_dep)
executable('peak', 'peak.c', c_args: '-ffp-contract=fast', dependencies: glib_dep)
