# Builds examples/inference through the reusable workflow, as any project would.
name: Example

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: example-${{ github.ref }}
  cancel-in-progress: true

jobs:
  native:
    uses: ./.github/workflows/native.yml # zizmor: ignore[self-repository] actionlint rejects `$/`
    permissions:
      contents: read
    with:
      features: onnx-runtime
      wheels: true
