"""MkDocs hook: brings the pages at the repository's root into the site, and lists pages that the navigation lacks."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
ROOT_PAGES = {"index.md": "README.md", "CHANGELOG.md": "CHANGELOG.md", "CONTRIBUTING.md": "CONTRIBUTING.md"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    assert config.nav is not None
    listed = set(re.findall(r"[\w/-]+\.md", str(config.nav)))
    guides = next(section["Guides"] for section in config.nav if "Guides" in section)
    guides += [
        page.src_uri for page in files.documentation_pages() if "/" not in page.src_uri and page.src_uri not in listed
    ]

    for page, source in ROOT_PAGES.items():
        text = (ROOT / source).read_text().replace("](docs/", "](").replace("](LICENSE)", "](LICENSE.txt)")
        files.append(File.generated(config, page, content=text))
    files.append(File.generated(config, "LICENSE.txt", abs_src_path=str(ROOT / "LICENSE")))
    return files
