"""MkDocs hooks that add the pages which are not files in docs/, and point links to them."""

import posixpath
import re
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# From a file of the repository to its page.
BORROWED = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "LICENSE": "license.md",
} | {f"examples/{one.name}": f"examples/{one.stem}.md" for one in ROOT.glob("examples/*.py")}
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_ROW_OF_NAMES = re.compile(r"^\| `(trio_[\w.]+)` \| (.+?) \|", re.MULTILINE)


def public_names() -> dict[str, list[str]]:
    """By module, the names that docs/api.md lists."""
    names: dict[str, list[str]] = {}
    for module, listed in _ROW_OF_NAMES.findall(_text_of("docs/api.md")):
        names.setdefault(module, []).extend(re.findall(r"`(\w+)`", listed))
    return names


def _text_of(source: str) -> str:
    return (ROOT / source).read_text(encoding="utf-8")


def _borrowed_page(source: str) -> str:
    if source.endswith(".md"):
        return _text_of(source)
    language = "python" if source.endswith(".py") else "text"
    return f"# {source}\n\n````{language}\n{_text_of(source)}````\n"


def _reference_page(module: str, names: list[str]) -> str:
    return "\n\n".join([f"# `{module}`", *(f"::: {module}.{name}" for name in names)])


def on_config(config: Any) -> None:
    section = next(entry["API reference"] for entry in config.nav if "API reference" in entry)
    section[:] = [{module: f"reference/{module}.md"} for module in public_names()]


def on_files(files: Any, config: Any) -> None:
    from mkdocs.structure.files import File  # the tests read this module without MkDocs

    pages = {page: _borrowed_page(source) for source, page in BORROWED.items()}
    for module, names in public_names().items():
        pages[f"reference/{module}.md"] = _reference_page(module, names)
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Links are written for the repository, where they work as they stand."""
    here = page.file.src_uri
    source = next((one for one in BORROWED if BORROWED[one] == here), f"docs/{here}")

    def on_the_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        target = BORROWED.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(target, posixpath.dirname(here) or ".")

    return _LINK.sub(on_the_site, markdown) if source.endswith(".md") else markdown
