"""irview bisect and irview reduce, on planted faults."""
