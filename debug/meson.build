engine_sources += files(
  'changes.c', 'chapter.c', 'diff.c', 'find.c', 'lineage.c', 'lookup.c', 'matching.c', 'memory.c',
  'listing.c', 'listing-diff.c', 'memory-map.c', 'outline.c', 'snippet.c', 'tally.c', 'words.c',
  'plans.c', 'search.c', 'shelf.c', 'stages.c', 'step.c', 'story.c',
  'profile/measure.c', 'profile/profile.c', 'profile/record.c', 'profile/snapshot.c',
  'profile/stopwatch.c', 'profile/table.c', 'profile/trace.c',
  'infer/clones.c', 'infer/counterparts.c', 'infer/duplicates.c', 'infer/fusions.c',
  'infer/matcher.c', 'infer/traits.c', 'infer/votes.c',
  'run/bisect.c', 'run/claims.c', 'run/deviation.c', 'run/finding.c', 'run/guard.c', 'run/inputs.c',
  'run/kernel-check.c', 'run/locate.c', 'run/nan.c', 'run/plain.c', 'run/plan-check.c',
  'run/record.c', 'run/rounding.c', 'run/runnable.c', 'run/series.c', 'run/summary.c',
  'run/values.c',
  'reduce/case.c', 'reduce/cut.c', 'reduce/freeze.c', 'reduce/reduce.c', 'reduce/region.c',
)
