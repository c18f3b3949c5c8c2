import nox_native

nox_native.register(only=["setup", "lock", "exec"])
