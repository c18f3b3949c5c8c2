"""Package indexes and downloads. Only this package uses the network."""
