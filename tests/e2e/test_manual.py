"""The README and the pages in doc/: their links lead somewhere, and their commands parse."""

import re
import shlex

from support import ROOT

DOC = ROOT / "doc"
PAGES = [ROOT / "README", *sorted(DOC.rglob("*.md"))]


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_leads_to_a_page_and_heading():
    links = [(page, *link) for page in PAGES
             for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text())]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.is_file() and (not anchor or anchor in anchors(target)), (page, path, anchor)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"doc/([\w./-]*\w)", PAGES[0].read_text().split("## Manual")[1]))
    assert listed == {str(page.relative_to(DOC)) for page in DOC.rglob("*") if page.is_file()}


def test_every_page_that_the_source_or_a_man_page_names_exists():
    files = [*DOC.glob("*.[158]"), *(ROOT / "src").rglob("*"), *(ROOT / "ui").rglob("*")]
    cited = [(path, name) for path in files if path.is_file()
             for name in re.findall(r"(?:doc/(?:sandboxvm/)?|\.Pa |see )([\w/-]+\.md)\b",
                                    path.read_text(errors="replace"))]
    assert cited
    assert [(path, name) for path, name in cited if not (DOC / name).is_file()] == []


def test_every_command_that_is_shown_parses(lab):
    nowhere = lab.cli()
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    lines = re.findall(r"^    (?:\$ |sudo )?sandboxvm (.*)", text, re.M)
    assert lines
    for line in lines:
        line = re.sub(r"\bID\b", "1", re.match(r"('[^']*'|(?! [<>#] ).)*", line)[0])
        complaint = nowhere.run(*shlex.split(line)).err
        assert not complaint or re.search(
            "No service is running|Can't read|needs a terminal", complaint), line
