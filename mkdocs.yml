site_name: lfseg
site_description: Depth, regions and objects for every view of a 4D light field
exclude_docs: |
  scripts/
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
hooks: [docs/scripts/commands.py]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.snippets: { base_path: [docs, .], check_paths: true }
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            inherited_members: true
            members_order: source
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Tasks:
      - review.md
      - cut-out.md
      - datasets.md
      - point-cloud.md
      - microscope.md
      - phone.md
      - video.md
      - effects.md
  - Reference:
      - workbench.md
      - formats.md
      - clicks.md
      - scribbles.md
      - projects.md
      - metrics.md
      - library.md
      - commands.md
  - Method:
      - geometry.md
      - depth.md
      - bundles.md
      - hierarchy.md
      - training.md
  - Evidence:
      - figures.md
      - experiments.md
  - contributing.md
