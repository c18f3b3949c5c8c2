"""Commands in the local Debian images that ci/docker/make-image.sh makes."""

import functools
import os
import shutil
import ssl
import uuid

from support import REPOSITORY, run, unavailable

_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_TRUST = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO")
_MIRRORS = (
    "PIP_INDEX_URL",
    "NOX_NATIVE_PYPI_INDEX",
    "NOX_NATIVE_CONDA_MIRROR",
    "RUSTUP_DIST_SERVER",
    "HTTP_PROXY",
    "HTTPS_PROXY",
)


@functools.cache
def image(variant):
    """The name of the image, made if need be. "bare" has only Python (`python3`, with venv); "cxx" adds g++."""
    if not shutil.which("docker") or run(["docker", "info"], code=None).returncode:
        unavailable("no Docker daemon is running")
    made = run(["bash", REPOSITORY / "ci/docker/make-image.sh", variant], code=None)
    if made.returncode:
        unavailable(f"the {variant} image cannot be made: {made.stderr}")
    return f"nox-native-test:{variant}"


def network_arguments():
    """What gives a container this machine's network, certificates and mirrors."""
    bundle = os.environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile or _BUNDLE
    return [
        "--network=host",
        f"--volume={bundle}:{_BUNDLE}:ro",
        *(f"--env={name}={_BUNDLE}" for name in _TRUST),
        *(f"--env={name}" for name in _MIRRORS if name in os.environ),
    ]


def run_in(
    variant, script, *arguments, mounts=None, env=None, workdir="/", network=True, **options
):
    """Run a bash script in a new container; `arguments` are its $1, $2, ...

    `mounts` maps a path here to one in the container, which may end in ":ro". `options` are those of `support.run`.
    """
    name = f"nox-native-test-{uuid.uuid4().hex}"
    command = [
        *("docker", "run", "--rm", f"--name={name}", f"--workdir={workdir}"),
        *(network_arguments() if network else ["--network=none"]),
        *(f"--volume={here}:{there}" for here, there in (mounts or {}).items()),
        *(f"--env={key}={value}" for key, value in (env or {}).items()),
        *(image(variant), "bash", "-euo", "pipefail", "-c", script, "bash", *arguments),
    ]
    try:
        return run(command, **options)
    finally:
        run(
            ["docker", "rm", "--force", name], code=None
        )  # a container outlives a client that timed out
