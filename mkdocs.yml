site_name: nox-native
theme: readthedocs
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Overview: index.md
  - Using it:
      - quickstart.md
      - windows.md
      - libraries.md
      - targets.md
      - bundles.md
      - doctor.md
      - engines.md
      - gpu.md
      - python.md
      - ci.md
  - Reference:
      - commands.md
      - configuration.md
      - tools.md
      - crates.md
      - findings.md
      - platforms.md
  - Working on it:
      - architecture.md
      - recipes.md
      - development.md
