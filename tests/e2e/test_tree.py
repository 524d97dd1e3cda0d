"""The repository keeps to what its docs say of it."""

import re

from harness import ROOT

ROW = re.compile(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$", re.MULTILINE)
LAYOUT = (ROOT / "docs/architecture.md").read_text().split("## Rules")[0]
USES = {folder: re.findall(r"`(\w+)`", uses) for folder, uses in ROW.findall(LAYOUT)}


def reachable(folder):
    return {folder}.union(*map(reachable, USES[folder]))


def test_includes_point_one_way():
    folders = [*ROOT.glob("include/dagcut/*/"), *ROOT.glob("lib/*/")]
    folders = [path for path in folders if path != ROOT / "lib/c"]
    for folder in [*folders, ROOT / "selectors", ROOT / "backends"]:
        for source in folder.rglob("*.[ch]*"):
            for public, used in re.findall(r'#include "(dagcut/)?(\w+)/', source.read_text()):
                assert used in reachable(folder.name), source
                if folder.name == "backends" or "include" in folder.parts[-3:]:
                    assert public or used == "backends", source


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, (page, name, anchor)
