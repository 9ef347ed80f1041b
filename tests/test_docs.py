"""The manual says what the product does. test_docs_examples.py runs its YAML."""

import ast
import importlib.util
import inspect
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

import vizdask
from tests.support.campaigns import EXAMPLES, ROOT, write_yaml
from vizdask.cli.main import main
from vizdask.config.campaign.load import load_campaign
from vizdask.config.campaign.schema import Campaign
from vizdask.config.profiles.profile import Profile, find_profile

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def is_profile(keys):
    return keys.keys() <= Profile.model_fields.keys() and keys.keys() != {"stages"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_yaml_beside_the_pictures_is_what_drew_them():
    gallery, shown = yaml.safe_load((EXAMPLES / "gallery.yaml").read_text()), {}
    for view in gallery["views"].values():
        view.pop("variables", None)
    *own, water, spray = blocks(ROOT / "docs/how-to/choose-a-view.md", "yaml")
    hero = blocks(ROOT / "README.md", "yaml")[0]
    for name, block in (("dambreak", water), ("spray", spray), ("motorbike", hero)):
        assert (EXAMPLES / f"tutorials/{name}.yaml").read_text().endswith(block)
    plots = blocks(ROOT / "docs/how-to/plot-forces.md", "yaml")[0]
    assert (EXAMPLES / "plots.yaml").read_text().endswith(plots)
    for block in own:
        for section, entries in yaml.safe_load(block).items():
            shown.setdefault(section, {}).update(entries)
    assert shown == {section: gallery[section] for section in ("cameras", "variables", "views")}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_page_is_listed():
    lists = (ROOT / "README.md", ROOT / "docs/reference/README.md")
    listed = {
        page.parent / target
        for page in lists
        for target in re.findall(r"\]\(([^)#]+\.md)", page.read_text())
    }
    assert set(PAGES) - listed == {ROOT / "README.md"}


def in_the_manual(language):
    return [
        pytest.param(block, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, language))
    ]


@pytest.mark.parametrize("block", in_the_manual("yaml"))
def test_every_yaml_block_is_part_of_a_valid_campaign_or_profile(block, tmp_path):
    keys = yaml.safe_load(block)
    if is_profile(keys):
        write_yaml(tmp_path / "site.yaml", keys)
        assert find_profile("site", tmp_path).profile.model_fields_set == keys.keys()
        return
    shutil.copy(EXAMPLES / "paraview/wake.pvcc", tmp_path)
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


def test_every_verb_and_option_is_in_the_reference():
    manual = (ROOT / "docs/reference/command-line.md").read_text()
    for verb, command in main.commands.items():
        options = [name for option in command.params for name in option.opts if name[0] == "-"]
        assert [word for word in (f"vizdask {verb}", *options) if word not in manual] == []


@pytest.mark.parametrize("model", [Campaign, Profile])
def test_every_key_is_in_the_reference(model):
    text = "".join(page.read_text() for page in PAGES if page.parent.name == "reference")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    schema = model.model_json_schema()
    sections = [schema, *schema["$defs"].values()]
    assert {key for section in sections for key in section.get("properties", ())} <= words
