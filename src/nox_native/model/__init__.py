"""The values that pass between layers, and the files that store them."""
