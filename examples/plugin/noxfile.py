import nox_native

nox_native.register()
