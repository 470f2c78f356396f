site_name: trio-env
site_description: The card game Trio as a reinforcement-learning environment
strict: true
use_directory_urls: false
hooks: [scripts/site_pages.py]

theme:
  name: material
  font: false  # the site loads nothing from the internet
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal}
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., training]
          options:
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 2
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: |
  /examples/
  /license.md

nav:
  - Start:
      - Overview: index.md
      - install.md
      - tutorial.md
  - Guides:
      - learning.md
      - training.md
      - agents.md
      - arena.md
      - comparing.md
      - diagnosis.md
      - memory.md
      - language-models.md
      - toolkits.md
      - belief.md
      - records.md
      - play.md
  - Measurements:
      - baselines.md
      - reference-scores.md
      - champion.md
      - speed.md
  - Reference:
      - environment.md
      - tables.md
      - observations.md
      - config.md
      - results.md
      - policy-files.md
      - record-format.md
      - belief-method.md
      - api.md
      - troubleshooting.md
      - glossary.md
  - API reference: []  # filled from the list in api.md
  - Project:
      - architecture.md
      - contributing.md
      - changelog.md
      - citing.md
