engine_sources += files('diff.c', 'lineage.c', 'matching.c', 'structure.c')
