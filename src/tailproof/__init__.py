"""Check size-capped logs and traces under disk, rename and stream faults."""
