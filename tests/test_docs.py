"""The manual says what the product does."""

import re

import pytest
import yaml

from tests.support.campaigns import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_yaml_beside_the_pictures_is_what_drew_them():
    gallery, shown = yaml.safe_load((EXAMPLES / "gallery.yaml").read_text()), {}
    for view in gallery["views"].values():
        del view["variables"]
    for block in blocks(ROOT / "docs/views.md", "yaml"):
        for section, entries in yaml.safe_load(block).items():
            shown.setdefault(section, {}).update(entries)
    assert shown == {section: gallery[section] for section in ("cameras", "variables", "views")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
