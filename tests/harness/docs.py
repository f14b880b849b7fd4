"""The examples in the manual."""

import re
from collections.abc import Callable, Mapping
from typing import Self

from harness.cache import ROOT
from harness.process import Result

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_FIGURE = re.compile(r"\d[\d.]*( ?(ms|s|bytes|[KM]iB)\b)?")


def blocks(page: str) -> list[tuple[str, str]]:
    """The language and the text of each code block on a page under docs/, in order."""
    return _BLOCK.findall((ROOT / "docs" / page).read_text())


def examples(page: str, language: str) -> list[str]:
    found = [text for kind, text in blocks(page) if kind == language]
    assert found, f"{page} has no example in {language}"
    return found


class Guide:
    """Hands out the code blocks of a guide in order, and fails if any is left at the end.

    `real` has the test's own address or name for each one that the guide shows.
    """

    def __init__(self, name: str, shell: Callable[[str], Result], real: Mapping[str, str]):
        self._left = blocks(f"guides/{name}.md")
        self.shell = shell
        self._real = real

    def take(self, language: str) -> str:
        kind, text = self._left.pop(0)
        assert kind == language, text
        for shown, real in self._real.items():
            text = text.replace(shown, real)
        return text

    def run(self, status: int = 0) -> Result:
        """Runs the next commands. They must print the lines shown after them, but for figures."""
        result = self.shell(self.take("sh")).expect(status)
        if self._left and self._left[0][0] == "text":
            printed = result.stdout + result.stderr
            missing = _without_figures(self.take("text")) - _without_figures(printed)
            assert not missing, printed
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        assert error or self._left == []


def _without_figures(text: str) -> set[str]:
    return {" ".join(_FIGURE.sub("#", line).split()) for line in text.splitlines()} - {""}
