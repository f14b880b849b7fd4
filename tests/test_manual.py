"""The manual names every flag, and its links lead somewhere."""

import re

from harness.cache import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_flag_is_in_the_manual(widescan):
    manual = "".join(page.read_text() for page in PAGES)
    commands = ("export", "count", "describe", "reindex", "verify", "discard", "load", "ls", "sql")
    helps = "".join(widescan(command, "--help").expect(0).stdout for command in commands)
    flags = set(re.findall(r"--[a-z][a-z-]+", helps))
    assert len(flags) > 30
    assert {flag for flag in flags if f"`{flag}" not in manual} <= {"--help"}


def test_links_lead_to_files_and_headings():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), re.M) if target.exists() else None
            )
            if headings is None or (anchor and anchor not in map(slug, headings)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []


def test_the_readmes_examples_are_those_of_the_guides():
    """Other tests follow the guides, and check what each command prints."""
    guides = "".join(page.read_text() for page in PAGES if page.parent.name == "guides")
    shown = re.findall(r"```text\n\$ (.*?\n)(.*?```)", PAGES[0].read_text(), re.DOTALL)
    assert len(shown) == 3
    for command, output in shown:
        assert f"```sh\n{command}```\n\n```text\n{output}" in guides


def slug(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
