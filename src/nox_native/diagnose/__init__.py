"""Name the cause of a build or load failure, from binaries, live probes or a log."""
