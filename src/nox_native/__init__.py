"""A hermetic toolchain for Rust and native projects, as nox sessions."""
