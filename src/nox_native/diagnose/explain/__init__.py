"""Turn the output of a failed build or run into findings."""
