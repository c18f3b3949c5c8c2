"""Name the cause of a native build or load failure: from files, from live probes, or from a log."""
