"""MkDocs hook: makes a page of each public header. It relies on the layout that clang-format gives them."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

HEADERS = sorted((Path(__file__).parents[2] / "include" / "penumbra").glob("*.h"))
# What is no part of the interface.
HIDDEN = [
    r"^namespace internal \{.*?^\}.*?\n",
    r"^ private:.*?(?=^\};)",
    r"^(#pragma|#include|namespace penumbra|\}  // namespace|struct \w+;).*?\n",
]
# A declaration starts in the first column, after an empty line.
BETWEEN_DECLARATIONS = r"\n\n+(?=[^\s}])"
NAME = (
    r"^(?:struct|class|enum class|enum|using|concept|#define) (?:alignas\(.*\) )?(\w+)"
    r"|^(?!template)\S.*?(operator\W+?|\w+)(?:\(| =)"
)


def split_comment(text: str) -> tuple[str, str]:
    """The comment with which the text starts, as Markdown, and the rest."""
    found = re.match(r"(//.*\n)*", text)
    assert found
    prose = re.sub(r"^//+ ?", "", found[0], flags=re.MULTILINE)
    prose = re.sub(r"(^  .*\n)+", r"\n```text\n\g<0>```\n\n", prose, flags=re.MULTILINE)
    return re.sub(r"<penumbra/(\w+)\.h>", r"[`\1.h`](\1.md)", prose), text[found.end() :]


def header_page(header: Path) -> str:
    introduction, body = split_comment(header.read_text())
    for pattern in HIDDEN:
        body = re.sub(pattern, "", body, flags=re.MULTILINE | re.DOTALL)
    parts = [f"# {header.name}\n\n`#include <penumbra/{header.name}>`\n\n{introduction}"]
    for declaration in re.split(BETWEEN_DECLARATIONS, body.strip()):
        prose, code = split_comment(declaration)
        names = dict.fromkeys("".join(name) for name in re.findall(NAME, re.sub(r"//.*", "", code), re.MULTILINE))
        if names:
            parts.append(f"## {', '.join(f'`{name}`' for name in names)}\n\n{prose}\n```cpp\n{code}\n```\n")
        else:
            assert not code, f"{header.name} has a declaration without a name: {code}"
    return "\n".join(parts)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    assert config.nav is not None
    pages = {f"reference/cpp/{header.stem}.md": header_page(header) for header in HEADERS}
    for uri, content in pages.items():
        files.append(File.generated(config, uri, content=content))
    next(section["Reference"] for section in config.nav if "Reference" in section).append({"Headers": list(pages)})
    return files
