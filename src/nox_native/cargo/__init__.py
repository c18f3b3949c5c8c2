"""Ask cargo what a build uses, and tell plain cargo about the toolchain."""
