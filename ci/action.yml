name: Set up nox-native
description: Installs nox and nox-native at this action's own revision, turns on locked mode, and restores the caches.

inputs:
  working-directory:
    description: The folder of the project's noxfile.
    default: .
  cache-label:
    description: Tells this job's caches from those of jobs that build something else, such as its features.
    default: ""
  cache-nvidia:
    description: Whether NVIDIA's libraries are cached too. Read their licences first.
    default: "false"
  python-version:
    description: The Python that runs nox, and that `nox -s wheel` builds for.
    default: "3.12"

outputs:
  root:
    description: The project's folder, which holds nox-native.lock and dist.
    value: ${{ steps.caches.outputs.root }}
  python:
    description: The Python in which nox-native is installed.
    value: ${{ steps.install.outputs.python }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: ${{ inputs.python-version }}

    - id: install
      name: Install nox-native
      shell: python -I {0} # a self-hosted Windows machine may have no bash
      run: |
        import os, runpy
        runpy.run_path(os.path.join(os.environ["GITHUB_ACTION_PATH"], "install_action.py"), run_name="__main__")

    - id: caches
      name: Name the caches
      shell: python -I {0}
      working-directory: ${{ inputs.working-directory }}
      env:
        LABEL: ${{ github.job }} ${{ inputs.working-directory }} ${{ inputs.cache-label }}
        NVIDIA: ${{ inputs.cache-nvidia }}
      run: |
        from nox_native.cli.github import steps
        steps.name_caches()

    - name: Cache the toolchain
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.caches.outputs.toolchain-key }}
        path: ${{ steps.caches.outputs.toolchain-paths }}

    - name: Cache cargo's downloads and output
      if: steps.caches.outputs.cargo-key != ''
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.caches.outputs.cargo-key }}
        restore-keys: ${{ steps.caches.outputs.cargo-prefix }}
        path: ${{ steps.caches.outputs.cargo-paths }}
