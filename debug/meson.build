engine_sources += files(
  'changes.c', 'chapter.c', 'diff.c', 'find.c', 'lineage.c', 'lookup.c', 'matching.c', 'memory.c',
  'listing.c', 'listing-diff.c', 'memory-map.c', 'outline.c', 'snippet.c', 'tally.c', 'words.c',
  'plans.c', 'search.c', 'shelf.c', 'stages.c', 'step.c', 'story.c',
  'infer/clones.c', 'infer/counterparts.c', 'infer/duplicates.c', 'infer/fusions.c',
  'infer/matcher.c', 'infer/traits.c', 'infer/votes.c',
  'run/deviation.c', 'run/inputs.c', 'run/summary.c',
)
