engine_sources += files('diff.c', 'find.c', 'lineage.c', 'matching.c', 'memory.c', 'structure.c')
