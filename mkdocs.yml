site_name: bco-gym
strict: true
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            filters: ["!^_", "!^(cut|inner|kernels|minimize_each|newton_steps|routes|times_added|values)$"]  # internal
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
nav:
  - index.md
  - For students:
      - Tutorial: tutorial.md
      - glossary.md
      - gymnasium.md
      - agents.md
  - "For researchers: agents":
      - own-agents.md
      - compiled-learners.md
      - wrappers.md
      - tuning.md
      - adversarial.md
      - outside-agents.md
      - rl.md
  - "For researchers: problems":
      - The catalogue: environments.md
      - rules.md
      - constraints.md
      - own-environments.md
      - own-domains.md
      - data.md
  - "For researchers: papers":
      - results.md
      - sweeps.md
      - figures.md
      - scoring.md
      - reports.md
  - For engineers:
      - live.md
      - optuna.md
      - auto.md
  - Measurements:
      - leaderboard.md
      - measurements.md
      - performance.md
  - Reference:
      - api.md
      - learners.md
      - bounds.md
      - guarantee.md
      - store.md
      - changelog.md
  - For contributors:
      - architecture.md
      - contributing.md
