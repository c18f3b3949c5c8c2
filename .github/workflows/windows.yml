# What Wine cannot show: Windows' own loader and runtime, Microsoft's compiler, Git for Windows, Windows PowerShell and the real path limit.
name: Windows

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: windows-${{ github.ref }}
  cancel-in-progress: true

jobs:
  setup-windows:
    name: ${{ matrix.system }}, ${{ matrix.visual-studio && 'with' || 'without' }} Visual Studio
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: windows-2022, visual-studio: true, compiler: C++ Build Tools }
          - { system: windows-latest, visual-studio: true, compiler: C++ Build Tools }
          - { system: windows-latest, visual-studio: false, compiler: C++ compiler }
    permissions:
      contents: read
    env:
      NOX_NATIVE_LOCKED: "1"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install .

      - name: Hide Visual Studio from every way of finding it
        if: ${{ !matrix.visual-studio }}
        shell: powershell
        run: |
          Rename-Item "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer" hidden
          Rename-Item "$env:ProgramData\Microsoft\VisualStudio\Packages" hidden
          Rename-Item "${env:ProgramFiles(x86)}\Windows Kits\10\Lib" hidden

      - name: Set up, twice
        env:
          COMPILER: ${{ matrix.compiler }}
        run: |
          nox -s setup-windows
          nox-native setup-windows | tee checklist.txt
          grep -E '^already fine +git core.longpaths' checklist.txt
          grep -F "already fine  $COMPILER" checklist.txt

      - name: Build trtx, and load both runtimes
        run: |
          nox -s run -- --features onnx-runtime,trtx-runtime | tee run.txt
          grep -F '[303.0, 348.0, 483.0, 528.0]' run.txt
          grep -F '1.6.1.120' run.txt
          nox -s mock

      - name: Link ONNX Runtime in a deep folder
        run: |
          deep="$RUNNER_TEMP/$(printf 'deep-folder-%.0s' {1..12})"
          cp -r tests/projects/windows "$deep"
          cd "$deep"
          NOX_NATIVE_LOCKED=0 nox-native exec -- cargo run -F generates,links-ort | grep -F 'linked ONNX Runtime "1.29.0"'

      - name: C, C++ and real crates
        run: bash ci/build_samples.sh

      - name: Activate Git Bash
        run: |
          eval "$(nox-native env --shell git-bash)"
          protoc --version

      - name: Activate Windows PowerShell
        shell: powershell
        run: |
          nox-native env --shell powershell | Invoke-Expression
          protoc --version

      - name: Diagnose and undo
        run: |
          nox-native doctor
          nox-native setup-windows --undo
