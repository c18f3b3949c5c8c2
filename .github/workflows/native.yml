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
        shell: bash
        working-directory: ${{ inputs.working-directory }}
    steps:
      - name: Turn on long paths
        if: runner.os == 'Windows'
        working-directory: .
        run: git config --global core.longpaths true

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      # The revision in the caller's `uses:`. actionlint does not know these two properties of `job` yet.
      - name: Check out nox-native
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .nox/action
          persist-credentials: false

      - id: setup
        uses: ./.nox/action/ci # zizmor: ignore[self-repository] actionlint rejects `$/`
        with:
          working-directory: ${{ inputs.working-directory }}
          cache-label: ${{ matrix.system }} ${{ inputs.features }} ${{ inputs.wheels }} ${{ inputs.cibuildwheel }}
          cache-nvidia: ${{ inputs.cache-nvidia }}

      - name: Check
        run: nox -s "${SESSION_PREFIX}check" -- --all-targets ${FEATURES:+"--features=$FEATURES"}

      - name: Test against the mock API
        if: inputs.mock
        run: nox -s "${SESSION_PREFIX}mock" -- ${FEATURES:+"--features=$FEATURES"}

      - name: Build wheels
        if: inputs.wheels
        env:
          SESSION: ${{ inputs.cibuildwheel && 'cibuildwheel' || 'wheel' }}
        run: nox -s "$SESSION_PREFIX$SESSION" -- ${FEATURES:+"--features=$FEATURES"}

      - name: Upload wheels
        if: inputs.wheels
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: wheels-${{ matrix.system }}
          path: ${{ steps.setup.outputs.root }}/dist/*.whl
          if-no-files-found: error

      - name: Report doctor's findings
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: |
          { nox-native doctor --json ${FEATURES:+"--features=$FEATURES"} || true; } | python -I -m nox_native.cli.github annotate

  gpu:
    name: GPU
    # A GPU runner is usually someone's own machine, so a fork's code never reaches it.
    if: inputs.gpu-runner != '' && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ${{ inputs.gpu-runner }}
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
        working-directory: ${{ inputs.working-directory }}
    steps:
      - name: Turn on long paths
        if: runner.os == 'Windows'
        working-directory: .
        run: git config --global core.longpaths true

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Check out nox-native
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ fromJSON(toJSON(job)).workflow_repository }}
          ref: ${{ fromJSON(toJSON(job)).workflow_sha }}
          path: .nox/action
          persist-credentials: false

      - id: setup
        uses: ./.nox/action/ci # zizmor: ignore[self-repository] actionlint rejects `$/`
        with:
          working-directory: ${{ inputs.working-directory }}
          cache-label: ${{ inputs.features }}
          cache-nvidia: ${{ inputs.cache-nvidia }}

      - name: Test on the GPU
        run: nox -s "${SESSION_PREFIX}gpu" -- ${FEATURES:+"--features=$FEATURES"}

      - name: Report doctor's findings
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: |
          { nox-native doctor --json ${FEATURES:+"--features=$FEATURES"} || true; } | python -I -m nox_native.cli.github annotate
