"""The manual says what the product does."""

import ast
import importlib.util
import inspect
import re
import shlex
import subprocess

import pytest
import yaml

import vizdask
from tests.support.campaigns import EXAMPLES, ROOT, write_yaml
from vizdask.cli.main import main
from vizdask.config.campaign.load import load_campaign
from vizdask.config.profiles.profile import find_profile

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_yaml_beside_the_pictures_is_what_drew_them():
    gallery, shown = yaml.safe_load((EXAMPLES / "gallery.yaml").read_text()), {}
    for view in gallery["views"].values():
        view.pop("variables", None)
    *own, water, spray = blocks(ROOT / "docs/views.md", "yaml")
    hero = blocks(ROOT / "README.md", "yaml")[0]
    for name, block in (("dambreak", water), ("spray", spray), ("motorbike", hero)):
        assert (EXAMPLES / f"tutorials/{name}.yaml").read_text().endswith(block)
    assert (EXAMPLES / "plots.yaml").read_text().endswith(blocks(ROOT / "docs/plots.md", "yaml")[0])
    for block in own:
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


def in_the_manual(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, language))
    ]


@pytest.mark.parametrize("block", in_the_manual("yaml"))
def test_every_yaml_block_is_part_of_a_valid_campaign_or_profile(block, tmp_path):
    keys = yaml.safe_load(block)
    if not keys.keys() & {"variables", "views", "cases", "cameras", "keep"}:
        write_yaml(tmp_path / "site.yaml", keys)
        assert find_profile("site", tmp_path).profile.model_fields_set == keys.keys()
        return
    whole = yaml.safe_load((EXAMPLES / "gallery.yaml").read_text())
    if "cases" in keys:
        del whole["case"]
    for key, value in keys.items():
        is_list = key == "variables" and isinstance(value, list)
        value = {name: {} for name in value} if is_list else value
        are_merged = isinstance(value, dict) and isinstance(whole.get(key), dict)
        whole[key] = whole[key] | value if are_merged else value
    loaded = load_campaign(write_yaml(tmp_path / "vizdask.yaml", whole)).campaign
    assert loaded.views.keys() >= keys.get("views", {}).keys()


@pytest.mark.parametrize("block", in_the_manual("sh"))
def test_every_command_is_one_that_exists(block):
    subprocess.run(["bash", "-n"], input=block, text=True, check=True)
    for verb, rest in re.findall(r"\bvizdask (\w+)([^#&'\n]*)", block):
        main.commands[verb].make_context(verb, shlex.split(rest))
    for module in re.findall(r"python -m (\S+)", block):
        assert importlib.util.find_spec(module)
    for target in re.findall(r"^make (\w+)", block, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for path in re.findall(r"\bexamples/\S+", re.sub("#.*", "", block)):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("block", in_the_manual("python"))
def test_every_python_call_fits_the_public_interface(block):
    for call in (node for node in ast.walk(ast.parse(block)) if isinstance(node, ast.Call)):
        if re.fullmatch(r"vizdask\.\w+", name := ast.unparse(call.func)):
            function = getattr(vizdask, name.partition(".")[2])
            inspect.signature(function).bind(*call.args, **{k.arg: k for k in call.keywords})


def test_every_verb_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    for verb, command in main.commands.items():
        options = [name for option in command.params for name in option.opts if name[0] == "-"]
        assert [word for word in (f"vizdask {verb}", *options) if word not in manual] == []
