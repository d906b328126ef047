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
nav:
  - Getting started: index.md
  - Choosing a method: choosing.md
  - Reading the report: report.md
  - Tables and figures: handing-on.md
  - Clusters: clusters.md
  - Few labels: few-labels.md
  - Diagnostics:
      - Shape and distortion: diagnostics.md
      - Intrinsic dimension: dimension.md
      - Angles, curvature and flat maps: geometry.md
      - Odd rows, novelty and drift: odd-rows.md
      - Findings and chance: null.md
      - The sphere's spectrum: sphere-spectrum.md
  - Methods:
      - The faithful map: methods/faithful.md
      - Laplacian eigenmaps: methods/eigenmaps.md
      - Diffusion maps: methods/diffusion.md
      - PHATE: methods/phate.md
      - LPP: methods/lpp.md
      - Kernel PCA: methods/kernel-pca.md
      - Isomap: methods/isomap.md
      - Classical MDS: methods/classical-mds.md
      - MDS: methods/mds.md
      - LLE: methods/lle.md
      - SNE: methods/sne.md
      - t-SNE: methods/tsne.md
      - UMAP: methods/umap.md
      - Cluster tree: methods/cluster-tree.md
      - Spectral clustering: methods/spectral-clustering.md
      - Spherical k-means: methods/spherical-kmeans.md
      - Label propagation: methods/propagation.md
      - Manifold regularisation: methods/manifold-regularization.md
  - Neighbours: neighbours.md
  - Graphs: graphs.md
  - Files and tables: files.md
  - From columns to features: tables.md
  - Command line: command-line.md
  - Model files: model-files.md
  - Pipelines: pipelines.md
  - Large data: large-data.md
  - Coming from other libraries: migration.md
  - Benchmarks: benchmarks.md
  - Architecture: architecture.md
  - Reference: reference.md
