"""Reads the README, SECURITY.md and the pages in docs/."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token
from sandbox import ROOT


@dataclass
class Command:
    text: str
    # `None` where the page does not show the output.
    output: str | None


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.relative_to(ROOT).as_posix()
        self.tokens = MarkdownIt().enable("table").parse(path.read_text())

    def list_code_blocks(self) -> list[tuple[str, str]]:
        """Returns the language and content of each code block."""
        return [(token.info, token.content) for token in self.tokens if token.type in ("fence", "code_block")]

    def list_commands(self) -> list[Command]:
        """Returns a command for each line of an `sh` block and each prompt of a `console` block."""
        commands = []
        for language, text in self.list_code_blocks():
            if language == "sh":
                lines = text.splitlines()
                commands += [Command(line, None) for line in lines if line and not line.startswith("#")]
            elif language == "console":
                preamble, *prompts = re.split(r"^\$ ", text, flags=re.M)
                assert not preamble, f"{self.name}: a console block must begin with `$ `"
                commands += [Command(*prompt.split("\n", 1)) for prompt in prompts]
        return commands

    def list_inline_tokens(self, token_type: str) -> list[Token]:
        return [child for token in self.tokens for child in token.children or [] if child.type == token_type]

    def list_links(self) -> list[str]:
        images = re.findall(r'<img src="([^"]+)"', self.path.read_text())
        images += [str(image.attrs["src"]) for image in self.list_inline_tokens("image")]
        return images + [str(link.attrs["href"]) for link in self.list_inline_tokens("link_open")]

    def list_anchors(self) -> set[str]:
        """Returns the anchors that GitHub generates for the headings."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        titles = [title.content for token, title in pairs if token.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


PAGES = [Page(path) for path in [ROOT / "README.md", ROOT / "SECURITY.md", *sorted(ROOT.glob("docs/*.md"))]]
