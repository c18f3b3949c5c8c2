# The quick half of `nox -s lint`. Turn it on with `pre-commit install`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: python
        additional_dependencies: [ruff]
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: python
        additional_dependencies: [ruff]
        types: [python]
      - id: layers
        name: layers
        entry: python -c "import sys; sys.path.insert(0, 'src'); from importlinter.cli import lint_imports; sys.exit(lint_imports())"
        language: python
        additional_dependencies: [import-linter]
        files: ^(src/|pyproject\.toml)
        pass_filenames: false
