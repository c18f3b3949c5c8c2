"""Read and sign libraries and programs without loading them."""
