"""Previews, and restyling without reading again."""

import av
import numpy as np
import pytest
from PIL import Image

from tests.support import foam
from tests.support.campaigns import (
    EXAMPLES,
    movie_frames,
    published_files,
    render,
    succeed,
    values,
    vizdask,
    write_campaign,
)
from vizdask import api
from vizdask.errors import InputError
from vizdask.sources.openfoam.reader import FoamReader

FIELDS = {name: lambda x, y, z, t, n=n: n * x + y + t / 100 for n, name in enumerate("abc", 1)}


@pytest.fixture
def case(tmp_path):
    return foam.write_case(tmp_path / "case", foam.hexes(4), FIELDS, ["1", "2", "3"])


@pytest.mark.parametrize(
    "view",
    [
        {"slice": {"z": 0.5}},
        {"surface": "zmax"},
        {"iso": {"a": 1}},
        {"sweep": {"z": [0, 1], "frames": 3}},
    ],
    ids=lambda view: next(iter(view)),
)
def test_restyling_reads_only_fields_that_were_not_read_before(view, case, tmp_path, monkeypatch):
    reader, read = FoamReader, []
    original = reader.read
    monkeypatch.setattr(
        reader,
        "read",
        lambda self, field, *rest: read.append(field) or original(self, field, *rest),
    )

    def fields_read(folder=tmp_path, **variable):
        read.clear()
        render(folder, case=case, variables={"v": variable}, views={"v": view})
        return set(read)

    assert fields_read(expr="a + b") == {"a", "b"}
    assert fields_read(expr="a + b", range=[0, 9], cmap="viridis", bands=4) == set()
    assert fields_read(expr="b", percentile=[1, 99]) == set()
    assert fields_read(expr="a * b - c") == {"c"}
    fields_read(tmp_path / "fresh", expr="a * b - c")
    np.testing.assert_array_equal(values(tmp_path, "v/v", 2), values(tmp_path / "fresh", "v/v", 2))


def test_a_preview_has_every_render_on_one_sheet_and_publishes_nothing_else(tmp_path):
    said = succeed("preview", EXAMPLES / "gallery.yaml", "--output", tmp_path)
    assert said.endswith(f"The sheet is {tmp_path / 'preview.png'}\n")
    assert list(published_files(tmp_path)) == ["preview.png"]
    sheet = np.asarray(Image.open(tmp_path / "preview.png"))
    frames = [np.asarray(Image.open(p)) for p in (tmp_path / ".vizdask/preview").glob("*/*/*.png")]
    assert len(frames) == 21
    for frame in frames:
        assert frame.shape == (450, 800, 3)
        assert frame[50:380].std() > 10
        assert frame[225].tobytes() in sheet.tobytes()


def test_a_preview_shows_which_camera_sees_nothing(case, tmp_path):
    away = {"position": [0, 0, 5], "target": [0, 0, 9], "projection": "perspective"}
    views = {"good": {"slice": {"z": 0.5}}, "lost": {"slice": {"z": 0.5}, "camera": away}}
    done = vizdask("preview", write_campaign(tmp_path, case=case, variables="a", views=views))
    assert done.returncode == 1
    assert "lost/a" in done.stdout
    assert "Check 'region' and 'camera'" in done.stdout
    assert (tmp_path / "out/preview.png").exists()


def test_a_preview_refuses_what_the_run_would(case, tmp_path):
    baseline = foam.write_case(tmp_path / "baseline", foam.hexes(1), FIELDS, ["2", "3"])
    keys = {"variables": {"d": {"delta": "a"}}, "views": {"v": {"surface": "*"}}}
    done = vizdask("preview", write_campaign(tmp_path, case=case, baseline=baseline, **keys))
    assert (done.returncode, "no step for t = 1" in done.stderr) == (2, True)


def test_a_missing_encoder_is_found_before_any_job(case, tmp_path, monkeypatch):
    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libx264"})
    with pytest.raises(InputError, match="no x264 encoder"):
        render(tmp_path, case=case, variables="a", views={"v": {"surface": "*"}}, formats="mp4")


def test_a_movie_has_the_size_and_every_frame_that_was_planned(case, tmp_path):
    keys = {"case": case, "variables": "a", "views": {"v": {"slice": {"z": 0.5}}}}
    keys["formats"] = ["mp4", "png"]
    refused = vizdask("run", write_campaign(tmp_path, size=[1921, 1081], **keys))
    assert refused.returncode == 2
    assert "Use [1920, 1080]" in refused.stderr
    assert not (tmp_path / "out").exists()

    succeed("run", write_campaign(tmp_path, size=[1920, 1080], **keys))
    movie, frames = tmp_path / "out/v/a.mp4", sorted((tmp_path / "out/v/a").iterdir())
    sound = [frame.read_bytes() for frame in frames]
    frames[0].unlink()
    for cut in (frames[1], movie, *(tmp_path / "out/.vizdask").rglob("*.mp4")):
        cut.write_bytes(cut.read_bytes()[:-900])
    assert "damaged, missing" in succeed("plan", tmp_path)
    succeed("run", tmp_path)
    assert [frame.read_bytes() for frame in frames] == sound
    assert [frame.shape for frame in movie_frames(movie)] == [(1080, 1920, 3)] * 3
    with av.open(str(movie)) as container:
        assert container.streams.video[0].frames == 3


def test_only_a_delta_that_masks_pixels_says_so(tmp_path):
    fields, keys = {"p": lambda x, y, z, t: x + t}, {"variables": {"d": {"delta": "p"}}}
    foam.write_case(tmp_path / "case", foam.hexes(4), fields)
    foam.write_case(tmp_path / "half", foam.hexes([0, 0.25, 0.5], 4, 4), fields)
    views = {"whole": {"slice": {"x": 0.3}}, "part": {"slice": {"z": 0.4}}}
    said = succeed(
        "run", write_campaign(tmp_path, case="case", baseline="half", views=views, **keys)
    )
    assert "part/d: the baseline covers 50.0%" in said and "whole/d: the baseline" not in said


def test_a_campaign_that_is_no_path_is_named():
    with pytest.raises(InputError, match="a path or a dict, not a list"):
        api.run(["runs/variant"])
