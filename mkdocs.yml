site_name: jtc
site_description: Tensor completion and Bayesian optimisation, in JAX

theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another host. Pygments colours the code instead.

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            # A model becomes a dataclass only when it is imported, so its arguments cannot be seen from here.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            docstring_section_style: list
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Home: index.md
  - Getting started:
      - First steps: getting-started.md
      - from-a-spreadsheet.md
      - from-optuna.md
  - Predict:
      - tables.md
      - report.md
      - completing.md
  - Optimise:
      - search.md
      - contexts.md
      - stopping.md
      - tune.md
      - optuna.md
      - sklearn.md
  - Do research:
      - models.md
      - forks.md
      - experiments.md
      - comparing.md
      - generating.md
      - pure.md
  - SQL and graphs:
      - cardinality.md
      - cardinality-grids.md
      - sql-sources.md
      - graphs.md
  - Methods and measurements:
      - default-model.md
      - search-benchmarks.md
      - paper.md
      - scaling.md
      - graph-benchmarks.md
  - Reference:
      - Completion and search: reference.md
      - reference-tools.md
      - reference-research.md
      - formats.md
      - secrets.md
      - architecture.md
