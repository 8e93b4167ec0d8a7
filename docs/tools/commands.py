"""MkDocs hook: fills reference/commands.md from `penumbra help`."""

import html
import re
import subprocess

from mkdocs.structure.pages import Page

# CLI11 starts each description in this column, on the next line if the name is too long.
COLUMN = 30


def help_text(*command: str) -> str:
    return subprocess.run(["penumbra", "help", *command], check=True, capture_output=True, text=True).stdout


def section(text: str, heading: str) -> str:
    found = re.search(rf"^{heading}:\n((?: .*\n)+)", text, re.MULTILINE | re.IGNORECASE)
    return found[1] if found else ""


def entries(lines: str) -> list[tuple[str, str]]:
    """The names and descriptions in a section."""
    result = []
    for entry in re.findall(rf"^  \S.*\n(?: {{{COLUMN}}}.*\n)*", lines, re.MULTILINE):
        first, _, rest = entry.partition("\n")
        name, description = (first, rest) if rest else (first[:COLUMN], first[COLUMN:])
        result.append((name.strip(), " ".join(description.split())))
    return result


def option_row(name: str, description: str) -> str:
    flag, *rules = re.split(r" (?=REQUIRED|Excludes:|Needs:)", name)
    notes = "".join(f"<br><em>{rule.replace('REQUIRED', 'Required')}</em>" for rule in rules)
    flag = re.sub("([,|])", r"\1<wbr>", html.escape(flag))
    return f"<tr><td><code>{flag}</code></td><td>{html.escape(description)}{notes}</td></tr>"


def command_text(command: str) -> str:
    text = help_text(command)
    summary, usage = text.splitlines()[:2]
    options = entries(section(text, "Positionals") + section(text, "Options"))
    rows = "\n".join(option_row(*option) for option in options if "--help" not in option[0])
    examples = re.sub(r"^  (penumbra .*)\n +(.*)", r"# \2\n\1", section(text, "Examples"), flags=re.MULTILINE)
    return (
        f"## {command}\n\n{summary}.\n\n```sh\n{usage.removeprefix('Usage: ')}\n\n{examples}```\n\n"
        f"<table>\n<tr><th>Argument</th><th>Meaning</th></tr>\n{rows}\n</table>\n"
    )


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri != "reference/commands.md":
        return markdown
    commands = [name for name, _ in entries(section(help_text(), "Subcommands"))]
    assert commands, "`penumbra help` lists no commands"
    return "\n".join([markdown, *map(command_text, commands)])
