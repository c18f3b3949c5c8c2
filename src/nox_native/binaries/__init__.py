"""Read libraries and programs without loading them."""
