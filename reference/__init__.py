"""Reference writers: a sink, a mirror and a daemon. Standard library only; copy the folder freely."""
