"""The examples in the manual."""

import re

from harness.cache import ROOT


def examples(page: str, language: str) -> list[str]:
    """The code blocks of one language on a page under docs/, in order."""
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(rf"^ *```{language}\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no example in {language}"
    return blocks
