"""Build TensorRT-RTX engines, and prove that tests ran on a GPU."""
