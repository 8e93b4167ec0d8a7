# `.ci/docs site` builds the manual into build/manual.
site_name: Penumbra
site_description: A differentiable mesh renderer in C++20 and CUDA
site_dir: build/manual
# So that the pages also open from a folder. Searching needs a web server.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/tools/pages.py, docs/tools/commands.py, docs/tools/headers.py, docs/tools/package.py]
extra_css: [tools/style.css]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  icon: { logo: material/circle-half-full }
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: black }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: black }

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [docs/tools/package.py:FieldComments]
            filters: ["!^_"]
            heading_level: 3
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# A page that is not listed here goes to the end of the guides.
nav:
  - Start:
      - Overview: index.md
      - install.md
      - Tutorials:
          - tutorials/first-fit.md
          - tutorials/phone-photos.md
          - tutorials/pytorch.md
          - tutorials/migrating.md
  - Guides:
      - Make a model from photos: [reconstruct.md, cameras.md, segment.md, photos.md, colour.md, relighting.md]
      - Draw pictures: [render.md, materials.md, objects.md, soft.md]
      - Fit and measure: [fit.md, sdf.md, remeshing.md, pose.md, distance.md]
      - Use it in a program: [python.md, nvdiffrast.md, pytorch3d.md, cpp.md, grid-sampling.md]
      - Bring your files: [command-line.md, scenes.md, images.md, meshes.md]
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/cpp.md
  - Project: [performance.md, architecture.md, CONTRIBUTING.md, CHANGELOG.md]
