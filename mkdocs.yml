site_name: bayes-compare
site_description: Error bars for a regression, and a verdict on which to believe
site_dir: build/manual
# The site then works from a folder, with no server.
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: _build/
hooks: [docs/_build/hooks.py]

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [docs/_build/arguments.py]
            heading_level: 3
            members_order: source
            separate_signature: false
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as where the pages are read in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Start:
      - index.md
      - install.md
      - tutorial.md
      - five-minutes.md
      - coming-from.md
  - Worked examples:
      - examples/calibration-line.md
      - examples/rival-equations.md
      - examples/ec50-over-runs.md
      - examples/treatments-in-blocks.md
      - examples/proportions.md
      - examples/seasonal-series.md
      - examples/no-equation.md
      - examples/your-own-method.md
  - Guide:
      - choosing.md
      - report.md
      - findings.md
      - simulation.md
      - sharing.md
      - limits.md
  - Topics:
      - tables.md
      - equations.md
      - quantities.md
      - log-scales.md
      - dependent-rows.md
      - mixed-models.md
      - counts-and-limits.md
      - extensions.md
      - external.md
      - studies.md
      - lessons.md
  - Reference:
      - reference.md
      - commands.md
      - python.md
      - saved-format.md
      - glossary.md
      - CHANGELOG.md
  - Background:
      - methods.md
      - gaussian-process.md
      - networks.md
      - defaults.md
      - checks.md
      - calibration.md
      - benchmarks.md
      - The studies' reports: reports/index.html
      - development.md
