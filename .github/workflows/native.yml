# The reusable workflow. docs/ci.md describes it.
name: nox-native

on:
  workflow_call:
    inputs:
      systems:
        description: The runners' labels, as a JSON list.
        type: string
        default: '["ubuntu-latest", "windows-latest"]'
      features:
        description: Cargo features, separated by commas or spaces.
        type: string
        default: ""
      working-directory:
        description: The folder of the project's noxfile.
        type: string
        default: .
      mock:
        description: Run the tests against the mock API.
        type: boolean
        default: true
      wheels:
        description: Build, verify and upload a wheel on each system.
        type: boolean
        default: false
      cibuildwheel:
        description: With `wheels`, build the release matrix rather than one wheel.
        type: boolean
        default: false
      bundle-targets:
        description: The Rust targets to build, verify and upload a bundle for, as a JSON list.
        type: string
        default: "[]"
      artifact-name:
        description: The wheels are uploaded as this name, a dash and the system. Each call in one run needs its own.
        type: string
        default: wheels
      bundle-artifact-name:
        description: The same for the bundles, with the target.
        type: string
        default: bundle
      gpu-runner:
        description: The label of a runner with an NVIDIA GPU. Without one, nothing runs on a GPU.
        type: string
        default: ""
      cache-nvidia:
        description: Cache NVIDIA's libraries too. Read their licences first.
        type: boolean
        default: false
      session-prefix:
        description: The `prefix` that the noxfile gives to register().
        type: string
        default: ""

permissions: {}

env:
  FEATURES: ${{ inputs.features }}
  SESSION_PREFIX: ${{ inputs.session-prefix }}

jobs:
  build:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        system: ${{ fromJSON(inputs.systems) }}
    defaults:
      run:
        shell: python -I {0}
        working-directory: ${{ inputs.working-directory }}
    steps:
      - name: Turn on long paths
        if: runner.os == 'Windows'
        shell: cmd # zizmor: ignore[misfeature] a machine may lack bash, and forbid PowerShell scripts
        working-directory: .
        run: git config --global core.longpaths true

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - id: setup
        uses: $/ci # from this workflow's own repository and revision
        with:
          working-directory: ${{ inputs.working-directory }}
          cache-label: ${{ matrix.system }} ${{ inputs.features }} ${{ inputs.wheels }} ${{ inputs.cibuildwheel }}
          cache-nvidia: ${{ inputs.cache-nvidia }}

      - name: Check
        run: |
          from nox_native.cli.github import steps
          steps.run_session("check", "--all-targets")

      - name: Test against the mock API
        if: inputs.mock
        run: |
          from nox_native.cli.github import steps
          steps.run_session("mock")

      - name: Build wheels
        if: inputs.wheels
        env:
          SESSION: ${{ inputs.cibuildwheel && 'cibuildwheel' || 'wheel' }}
        run: |
          import os
          from nox_native.cli.github import steps
          steps.run_session(os.environ["SESSION"])

      - name: Upload wheels
        if: inputs.wheels
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.artifact-name }}-${{ matrix.system }}
          path: ${{ steps.setup.outputs.root }}/dist/*.whl
          if-no-files-found: error

      - name: Report doctor's findings
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: |
          from nox_native.cli.github import steps
          steps.report_findings()

  bundle:
    name: Bundle for ${{ matrix.target }}
    if: toJSON(fromJSON(inputs.bundle-targets)) != '[]'
    runs-on: ${{ contains(matrix.target, 'windows') && 'windows-latest' || contains(matrix.target, 'apple') && 'macos-latest' || 'ubuntu-latest' }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(inputs.bundle-targets) }}
    defaults:
      run:
        shell: python -I {0}
        working-directory: ${{ inputs.working-directory }}
    steps:
      - name: Turn on long paths
        if: runner.os == 'Windows'
        shell: cmd # zizmor: ignore[misfeature] a machine may lack bash, and forbid PowerShell scripts
        working-directory: .
        run: git config --global core.longpaths true

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - id: setup
        uses: $/ci # from this workflow's own repository and revision
        with:
          working-directory: ${{ inputs.working-directory }}
          cache-label: bundle ${{ matrix.target }} ${{ inputs.features }}
          cache-nvidia: ${{ inputs.cache-nvidia }}

      - name: Build the bundle
        env:
          BUNDLE_TARGET: ${{ matrix.target }}
        run: |
          import os
          from nox_native.cli.github import steps
          steps.run_session("bundle", "--target=" + os.environ["BUNDLE_TARGET"])

      - name: Upload the bundle
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ inputs.bundle-artifact-name }}-${{ matrix.target }}
          path: ${{ steps.setup.outputs.root }}/dist/*-${{ matrix.target }}.*
          if-no-files-found: error

  gpu:
    name: GPU
    # A GPU runner is usually someone's own machine, so a fork's code never reaches it.
    if: inputs.gpu-runner != '' && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ${{ inputs.gpu-runner }}
    permissions:
      contents: read
    defaults:
      run:
        shell: python -I {0}
        working-directory: ${{ inputs.working-directory }}
    steps:
      - name: Turn on long paths
        if: runner.os == 'Windows'
        shell: cmd # zizmor: ignore[misfeature] a machine may lack bash, and forbid PowerShell scripts
        working-directory: .
        run: git config --global core.longpaths true

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - id: setup
        uses: $/ci # from this workflow's own repository and revision
        with:
          working-directory: ${{ inputs.working-directory }}
          cache-label: ${{ inputs.features }}
          cache-nvidia: ${{ inputs.cache-nvidia }}

      - name: Test on the GPU
        run: |
          from nox_native.cli.github import steps
          steps.run_session("gpu")

      - name: Report doctor's findings
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: |
          from nox_native.cli.github import steps
          steps.report_findings()
