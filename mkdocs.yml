site_name: Beltrami
site_description: Manifold learning on one neighbour graph
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            heading_level: 3
            docstring_options: {warnings: false}
markdown_extensions: [admonition, pymdownx.highlight, pymdownx.superfences, tables]
