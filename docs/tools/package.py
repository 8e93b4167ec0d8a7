"""MkDocs hook and Griffe extension for reference/python.md, which mkdocstrings fills from the docstrings."""

import re
from itertools import takewhile
from pathlib import Path

import griffe
from mkdocs.structure.pages import Page

PACKAGE = Path(__file__).parents[2] / "python" / "penumbra"


class FieldComments(griffe.Extension):
    """Lists the comments beside or above a dataclass's fields in its docstring."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: object) -> None:
        assert attr.lineno is not None and attr.endlineno is not None
        lines = attr.module.lines
        above = takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[: attr.lineno - 1]))
        text = " ".join(line.partition("# ")[2] for line in [*reversed(list(above)), lines[attr.endlineno - 1]])
        if text.strip() and not attr.is_private and isinstance(attr.parent, griffe.Class) and attr.parent.docstring:
            gap = "\n" if "\n- `" in attr.parent.docstring.value else "\n\n"
            attr.parent.docstring.value += f"{gap}- `{attr.name}`: {text.strip()}"


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Adds the public names that the page has not placed in a section."""
    if page.file.src_uri != "reference/python.md":
        return markdown
    public = re.findall(r'^    "(\w+)",$', (PACKAGE / "__init__.py").read_text(), re.MULTILINE)
    assert public, "the package has no __all__"
    others = [f"::: penumbra.{name}\n" for name in public if f"::: penumbra.{name}\n" not in markdown]
    return "\n".join([markdown, "## Others\n", *others]) if others else markdown
