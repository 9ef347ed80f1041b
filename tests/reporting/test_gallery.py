"""The gallery of a study, in a browser. Pictures are told apart by their colour, which is t."""

import functools
import io
import json
import re
import shutil
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from tests.released import projects
from tests.reporting.test_dashboard import LABEL
from tests.support import foam
from tests.support.campaigns import movie_frames, succeed, vizdask, write_campaign
from tests.support.minislurm import wait_for

expect.set_options(timeout=60_000)

FIELDS = {"p": lambda x, y, z, t: t + 0 * x, "U": lambda x, y, z, t: t + x}
STEPS = {"early": "12345678", "late (é) 2+": ["4", "5", "6.5", "8"]}
EARLY, LATE = STEPS
TOOL = """
import pathlib, sys, time
held = b"x" * (300 << 20)
time.sleep(0.3)  # memory is sampled
if pathlib.Path("broken").exists() and sys.argv[1].endswith("early"):
    sys.exit("\\x1b[31mError in <b>\\x1b[0m\\n    ^^^ here")
(folder := pathlib.Path(sys.argv[2], "deep #1")).mkdir()
for number in range(13):
    (folder / f"<{number}> 50%.txt").write_text(str(number))
"""


@pytest.fixture
def browser(shared_browser):
    return shared_browser


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture
def study(folders):
    """A copy of the output of two cases with other steps, without its private folder."""
    if not (copy := folders / "a copy #1 100%").exists():
        cases = {
            name: foam.write_case(folders / name, foam.hexes(2), FIELDS, steps)
            for name, steps in STEPS.items()
        }
        (folders / "early/2/p").unlink()
        (folders / "tool.py").write_text(TOOL)
        variables = {
            "p": {"range": [0, 9], "cmap": "viridis", "label": "Pressure"},
            "U": {"range": [0, 9], "label": f"Speed {LABEL}"},
            "average": {"mean": "p", "range": [0, 9], "label": "Mean pressure"},
        }
        tool = [sys.executable, "-IS", "tool.py", "{case}", "{output}"]
        views = {
            "cut": {"slice": {"z": 0.5}},
            "through": {"sweep": {"x": [0.2, 0.8], "frames": 3}, "variables": "U"},
            "own": {"command": tool, "variables": "U"},
            "level": {"average": {"slice": {"z": 0.5}}, "variables": "p"},
            "wake": {"line": {"from": [0.1, 0.4, 0.4], "to": [0.9, 0.4, 0.4]}, "variables": "U"},
        }
        keys = {"cases": cases, "variables": variables, "views": views}
        succeed("run", write_campaign(folders, formats="mp4", **keys))
        shutil.copytree(folders / "out", copy, ignore=lambda *_: [".vizdask"])
    return copy


@pytest.fixture
def damaged(study, folders):
    """The study after a second run, in which two steps and a command failed. It has been moved."""
    if not (moved := folders / "moved #2").exists():
        for step in "35":
            (folders / f"early/{step}/p").write_text("damaged")
        (folders / "broken").touch()
        (folders / "tool.py").write_text(f"{TOOL}# edited")
        campaign = yaml.safe_load((folders / "vizdask.yaml").read_text())
        campaign["variables"].pop("average")
        campaign["views"] = {view: campaign["views"][view] for view in ("cut", "own")}
        campaign["views"]["cut"]["variables"] = "p"
        write_campaign(folders, **campaign | {"formats": ["mp4", "png"]})
        assert vizdask("run", folders).returncode == 1
        (folders / "out").rename(moved)
    return moved


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(study):
    """By the server of `python -m http.server`, which knows no ranges."""
    handler = functools.partial(_Files, directory=study.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}/{study.as_uri().rpartition('/')[2]}/"
        server.shutdown()


def open_gallery(page, folder):
    page.goto((folder / "index.html").as_uri())


def card(page, name):
    return page.locator(f".card[data-name='{name}']")


def shown(page):
    return page.locator(".card:visible").evaluate_all("all => all.map(card => card.dataset.name)")


def compare(page, *names):
    for name in names:
        card(page, name).locator("input").check()
    page.click("#compare")


def go_to(page, time):
    page.fill("#time [type=text]", str(time))
    page.keyboard.press("Enter")


def expect_captions(page, *captions):
    expect(page.locator("#stage .moment")).to_have_text(list(captions))


def expect_pictures(page, study, *times, panes="#stage :is(video, img)"):
    """Of p, on the screen."""
    frames = movie_frames(study / "early/cut/p.mp4")
    colours = dict(zip([1, 3, 4, 5, 6, 7, 8], (frame[32, 32] for frame in frames), strict=True))
    colours[6.5] = movie_frames(study / LATE / "cut/p.mp4")[2][32, 32]

    def seen():
        screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        for pane in page.locator(panes).all()[: len(times)]:
            box = pane.bounding_box()
            colour = screen.getpixel((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))
            yield min(colours, key=lambda time: np.abs(colours[time] - colour).sum())

    wait_for(lambda: tuple(seen()) == times, 20)


def target(link):
    return unquote(urlsplit(link.evaluate("link => link.href")).path)


@pytest.mark.parametrize("place", ["disk", "server"])
def test_cases_with_other_steps_show_one_time_or_say_that_they_lack_it(page, study, served, place):
    page.goto(served if place == "server" else (study / "index.html").as_uri())
    page.locator(".group", has=card(page, "early/cut/p")).get_by_text("Compare 2").click()
    go_to(page, 5)
    expect_captions(page, "t = 5", "t = 5")
    expect_pictures(page, study, 5, 5)
    assert page.locator("#stage .nearest").count() == 0
    assert page.locator("#stage b").all_inner_texts() == [EARLY, LATE]

    page.locator("#time [type=range]").fill("0")
    expect_captions(page, "t = 1", "nearest: t = 4")
    expect_pictures(page, study, 1, 4)
    assert page.locator("#stage .nearest b").all_inner_texts() == [LATE]
    go_to(page, 6.4)
    expect_captions(page, "nearest: t = 6", "t = 6.5")
    expect_pictures(page, study, 6, 6.5)


def test_a_variable_that_skips_a_step_is_marked_there_and_a_sweep_has_its_own_slider(page, study):
    open_gallery(page, study)
    compare(page, "early/cut/p", "early/cut/U", "early/cut/average", "early/through/U")
    go_to(page, 2)
    page.locator("#frame [type=range]").fill("2")
    expect_captions(page, "nearest: t = 1", "t = 2", "", "frame 2")
    go_to(page, 3)
    expect_captions(page, "t = 3", "t = 3", "", "frame 2")
    expect_pictures(page, study, 3)
    assert page.locator("#stage img").evaluate("image => image.naturalWidth") == 64
    assert LABEL in page.inner_text("#stage")
    assert page.evaluate("window.hit") is None


@pytest.mark.parametrize("names", [["early/cut/p"], ["early/cut/p", f"{LATE}/cut/p"]])
def test_space_plays_and_pauses_on_the_frame_that_is_named(page, study, names):
    open_gallery(page, study)
    compare(page, *names)
    box = page.locator("#time [type=text]")
    expect(box).not_to_have_value("")
    page.keyboard.press("Home")
    page.keyboard.press("Space")
    expect(page.locator("#time button")).to_have_text("Pause")
    wait_for(lambda: box.input_value() not in ("1", "3"))
    page.keyboard.press("Space")
    expect(page.locator("#time button")).to_have_text("Play")
    expect_pictures(page, study, int(float(box.input_value())))
    page.click("#time button")  # which now has the focus, and must not be pressed twice
    page.keyboard.press("Space")
    expect(page.locator("#time button")).to_have_text("Play")


def test_a_comparison_has_an_address_and_goes_on_to_the_next_variable(page, study):
    open_gallery(page, study)
    compare(page, "early/cut/p", f"{LATE}/cut/p")
    go_to(page, 7)
    page.wait_for_url(re.compile("time=7$"))
    page.reload()
    expect_captions(page, "t = 7", "nearest: t = 6.5")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#viewer h2")).to_contain_text("cut / U")
    expect_captions(page, "t = 7", "nearest: t = 6.5")
    page.keyboard.press("Escape")
    page.wait_for_url(re.compile("html$"))
    assert not page.is_visible("#viewer")


def test_the_filter_and_the_ticks_still_apply_after_going_back(page, study):
    open_gallery(page, study)
    page.fill("#filter", "p")
    card(page, "early/cut/p").locator("input").check()
    card(page, "early/cut/p").locator(".picture").click()
    page.wait_for_selector("#stage video")
    page.go_back()
    page.wait_for_selector("#viewer", state="hidden")
    card(page, "early/cut/p").locator(".file").click()
    page.wait_for_url("**/p.mp4")
    page.go_back()
    assert shown(page) == ["level/p.png", "early/cut/p", f"{LATE}/cut/p"]
    page.click("#compare:text('Compare 1')")
    expect(page.locator("#viewer h2")).to_have_text("early / cut / p Pressure")


def test_a_name_in_the_filter_means_just_that_and_other_words_search_the_labels(page, study):
    open_gallery(page, study)
    for words, expected in {
        "early U own cut": ["cut/U", "own/U"],
        "u early cut": ["cut/U"],
        "early p U cut": ["cut/p", "cut/U"],
        "early cut PRESS": ["cut/p", "cut/average"],
    }.items():
        page.fill("#filter", words)
        assert shown(page) == [f"early/{name}" for name in expected]
    page.fill("#filter", LATE)
    page.select_option("#variable", "p")
    assert shown(page) == ["level/p.png", f"{LATE}/cut/p"]


def test_the_cases_stand_side_by_side_and_the_tools_stay_in_view(page, study):
    open_gallery(page, study)
    one, other = (card(page, f"{case}/cut/U").bounding_box() for case in STEPS)
    assert (other["y"], other["x"]) == (one["y"], pytest.approx(one["x"] + one["width"], abs=12))
    page.fill("#filter", "cut p")
    assert page.locator(".card:visible small").all_inner_texts() == ["t = 6", "t = 6.5"]
    expect_pictures(page, study, 6, 6.5, panes=".card:visible img")
    page.fill("#filter", "")
    page.select_option("#grouping", "By case and view")
    assert page.locator(".group h3").all_inner_texts()[:4] == [
        "level",
        "wake",
        "early / cut",
        "early / through",
    ]
    page.select_option("#across", "1")
    card(page, f"{LATE}/through/U").locator("input").check()
    assert page.evaluate("scrollY") > 2000
    expect(page.locator("#compare")).to_be_in_viewport(ratio=1)


def test_a_shared_plot_has_its_table_and_a_curve_keeps_time_with_a_picture(page, study):
    open_gallery(page, study)
    assert not [name for name in shown(page) if name.endswith(".csv")]
    for name in ("level/p", "wake/U"):
        assert target(card(page, f"{name}.png").get_by_text("csv").first) == f"{study}/{name}.csv"
    links = card(page, "level/p.png").locator("details a").all()
    assert list(map(target, links)) == [f"{study}/{case}/level/p.csv" for case in STEPS]

    compare(page, f"{LATE}/cut/p", "level/p.png", "wake/U")
    go_to(page, 6.5)
    expect_captions(page, "", "nearest: t = 6", "t = 6.5")
    assert page.locator("#stage img").evaluate("image => image.naturalWidth") > 0


def test_each_table_is_a_link_under_the_plot_that_shows_its_numbers(page, tmp_path):
    keys = {
        key: foam.write_case(tmp_path / key, foam.hexes(2), FIELDS, "12345678")
        for key in ("case", "baseline")
    }
    views = {"tap": {"probes": {"a": [0.3, 0.3, 0.3]}, "spectrum": True}}
    succeed("run", write_campaign(tmp_path, variables=["p"], views=views, **keys))

    def tables():
        open_gallery(page, tmp_path / "out")
        links = {name: card(page, name).locator("[download]").all() for name in shown(page)}
        return {
            name: [(link.inner_text(), target(link).rpartition("/out/")[2]) for link in found]
            for name, found in links.items()
        }

    assert tables() == {
        "tap/p.png": [("csv", "tap/p.csv"), ("baseline.csv", "tap/p-baseline.csv")],
        "tap/p-spectrum.png": [("csv", "tap/p-spectrum.csv")],
    }
    for plot in (tmp_path / "out/tap").glob("*.png"):
        plot.unlink()
    succeed("report", tmp_path / "out")
    assert [text for text, _ in tables()["tap/p"]] == ["csv", "spectrum.csv", "baseline.csv"]


def test_the_movies_of_a_release_that_recorded_no_times_go_by_frame(page, tmp_path):
    project = projects.unpack("finished", tmp_path)
    succeed("report", project / "out")
    open_gallery(page, project / "out")
    page.locator(".card:has(.file:text('mp4')) .picture").first.click()
    page.locator("#frame [type=range]").fill("1")
    expect_captions(page, "frame 1")
    assert not page.is_visible("#time")


def test_frames_have_a_viewer_and_are_counted_on_disk(page, study, damaged):
    open_gallery(page, damaged)
    words = card(page, "early/cut/p").inner_text()
    assert len(list(damaged.glob("early/cut/p/*.png"))) == 5
    assert "5 of 7 frames" in words
    assert "p.mp4 from an earlier run" in words
    assert "earlier" not in card(page, f"{LATE}/cut/p").inner_text()
    card(page, "early/cut/p").locator(".picture").click()
    expect(page.locator("#time")).to_be_visible()
    for key, time in (("Home", 1), ("ArrowRight", 4), ("ArrowRight", 6), ("End", 8)):
        page.keyboard.press(key)
        expect_captions(page, f"t = {time}")
    expect_pictures(page, study, 8)
    assert target(page.locator("#stage .file")) == f"{damaged}/early/cut/p/000007.png"


def test_all_of_a_commands_files_have_links_and_old_ones_are_marked(page, damaged):
    open_gallery(page, damaged)
    for case, old in ((EARLY, 13), (LATE, 0)):
        files = card(page, f"{case}/own/U")
        links = set(map(target, files.locator(".sheet a").all()))
        assert links == {f"{damaged}/{case}/own/U/deep #1/<{n}> 50%.txt" for n in range(13)}
        assert files.text_content().count("from an earlier run") == old


def test_a_failure_links_the_moved_log_and_quotes_it_plainly(page, damaged):
    open_gallery(page, damaged)
    failure = page.locator("#problems p:has-text('early/own/U')")
    log = target(failure.locator("a"))
    assert log.startswith(f"{damaged}/.vizdask/logs/")
    assert "^^^ here" in (damaged / log).read_text()
    quoted = failure.locator("+ pre")
    assert quoted.inner_text() == "Error in <b>\n    ^^^ here"
    assert "monospace" in quoted.evaluate("text => getComputedStyle(text).fontFamily")


def test_the_advice_names_the_enforced_limit_and_outlasts_a_failure(page, damaged):
    open_gallery(page, damaged)
    jobs = json.loads((damaged / "run.json").read_text())["jobs"]
    share = max(job["share_bytes"] for job in jobs) / 2**30
    advice = page.inner_text("#advice")
    peak, limit = re.search(r"at (\d+) MB, within .* of ([\d.]+) GB \(auto\)", advice).groups()
    assert 300 < int(peak) < 500
    assert float(limit) == pytest.approx(share - 0.2, rel=0.02)
    assert f"{limit} GB" in page.inner_text("#memory tbody")
    assert "Tasks that failed or did not run may need more." in advice


def test_the_advice_of_a_run_that_is_done_speaks_of_no_failure(page, tmp_path):
    """An iso-surface needs no map, so none may be counted on."""
    case = foam.write_case(tmp_path / "case", foam.hexes(2), FIELDS, "1")
    views = {"level": {"iso": {"U": 1.5}}}
    succeed("run", write_campaign(tmp_path, case=case, variables=["p"], views=views))
    open_gallery(page, tmp_path / "out")
    assert "peaked" in (advice := page.inner_text("#advice")) and "failed" not in advice
