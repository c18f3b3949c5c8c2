"""Build TensorRT-RTX engines, and keep engine caches fresh."""
