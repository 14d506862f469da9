"""The program that a page of the manual shows. To pin those of a release:

python -m tests.released.programs CHECKOUT tests/released/stored/VERSION/programs
"""

import re
import sys
from pathlib import Path

from tests.pages import commands_of, parsed

TALLY = re.compile(r"\b\d+ (passed|failed|skipped|xfailed|deselected)(,| in | \.\.\.)")


def program_of(page):
    """Return the page's files, Python blocks and commands, as Markdown.

    Of a command's output only pytest's tally stays, since wording may change. Its exit code still counts.
    """
    blocks = [f"{note}\n\n" for note in re.findall(r"<!--\s*needs:.*?-->", page.read_text(encoding="utf-8"))]
    for block in (token for token in parsed(page) if token.type == "fence"):
        language = block.info.partition(" ")[0]
        if "title=" in block.info or language == "python":
            blocks.append(f"```{block.info}\n{block.content}```\n\n")
        elif language == "console":
            for command, shown in commands_of(block.content):
                tallies = [line for line in shown if TALLY.search(line)]
                blocks.append("\n".join(["```console", f"$ {command}", *tallies, "```\n\n"]))
    return "".join(blocks)


def pages_of(checkout):
    return [*sorted(checkout.glob("*.md")), *sorted(checkout.glob("docs/**/*.md"))]


if __name__ == "__main__":
    checkout, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True)
    for page in pages_of(checkout):
        if program := program_of(page):
            name = "-".join(page.relative_to(checkout).with_suffix(".txt").parts[-2:])
            (folder / name).write_text(program, encoding="utf-8")
