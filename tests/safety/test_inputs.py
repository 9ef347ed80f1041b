"""A run draws what its case holds now, and a vast file is refused for what is wrong with it."""

import os

import numpy as np
import pytest

import vizdask
from tests.support import campaigns, foam, formats
from tests.support.campaigns import succeed, values, write_campaign

CELLS = foam.hexes(3, 2, 2)
TOO_LONG = "the file is too long: it has over 200,000 values"


def merges_of_merges():
    levels = (f"a{n + 1}: &a{n + 1} {{{f'<<: *a{n}, ' * 8}}}\n" for n in range(6))
    return "a0: &a0 {k: 1}\n" + "".join(levels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("[" + "1," * 950_000 + "]", f"1: {TOO_LONG}", id="list"),
        pytest.param("[" * 1_900_000, "1: the file nests deeper than 32 levels", id="nesting"),
        pytest.param(merges_of_merges(), "Check its aliases", id="merges"),
    ],
)
def test_a_vast_campaign_is_refused_for_its_fault(text, message, tmp_path):
    (tmp_path / "vizdask.yaml").write_text(text)
    done = campaigns.vizdask("plan", tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert ("aliases" in done.stderr) == ("aliases" in message)


def test_a_vast_profile_is_refused_for_its_length(tmp_path):
    (tmp_path / "big.yaml").write_text("setup:\n" + "- ls\n" * 200_000)
    campaign = slice_of(tmp_path, solve(tmp_path / "case", 0, "1", level=1))
    with pytest.raises(vizdask.InputError, match=f"big.yaml:200000: {TOO_LONG}"):
        vizdask.plan(campaign, partition="big", profiles=tmp_path)


def solve(path, ranks, times, level):
    piece_of = (lambda centre: ranks * centre[0]) if ranks else None
    return foam.write_case(path, CELLS, {"p": lambda x, y, z, t: level}, times, piece_of)


def slice_of(folder, case):
    return write_campaign(folder, case=case, variables=["p"], views={"v": {"slice": {"z": 0.4}}})


def test_changes_to_a_middle_rank_are_redrawn(tmp_path):
    campaign = slice_of(tmp_path, solve(tmp_path / "case", 3, "1", level=1))
    succeed("run", campaign)
    solve(tmp_path / "other", 3, "1", level=5)
    (tmp_path / "other/processor1/1/p").replace(tmp_path / "case/processor1/1/p")
    succeed("run", campaign)
    assert values(tmp_path, "v/p")[32, 32] == pytest.approx(3)  # smoothed with its neighbours

    points = tmp_path / "case/processor1/constant/polyMesh/points"
    head, bracket, body = points.read_bytes().partition(b"(")
    lowered = np.frombuffer(body[:-2]).reshape(-1, 3) * [1, 0.25, 1]
    points.write_bytes(head + bracket + lowered.tobytes() + body[-2:])
    succeed("run", campaign)
    assert np.isnan(values(tmp_path, "v/p")[32, 32])


def test_a_change_to_the_middle_of_many_vtk_pieces_is_redrawn(tmp_path):
    def save(part, time):
        data = formats.grid(time, (1, 1, 1), (part % 7, part // 7, 0))
        return formats.save(data, tmp_path / f"{part}.vtu").name

    listed = "".join(f'<Piece Source="{save(part, 0)}"/>' for part in range(35))
    index = tmp_path / "all.pvtu"
    index.write_text(f"<VTKFile><PUnstructuredGrid>{listed}</PUnstructuredGrid></VTKFile>")
    succeed("run", slice_of(tmp_path, index))
    before = np.nanmax(values(tmp_path, "v/p"))
    save(17, time=1000)
    succeed("run", tmp_path)
    assert np.nanmax(values(tmp_path, "v/p")) > before + 100


@pytest.mark.parametrize(
    ("first", "second", "old_steps"), [(3, 0, "123"), (0, 3, "123"), (3, 2, "12")]
)
def test_a_case_solved_again_on_other_ranks_shows_the_new_result(
    first, second, old_steps, tmp_path
):
    case = solve(tmp_path / "case", first, old_steps, level=1)
    for file in case.rglob("*"):
        os.utime(file, (1e9, 1e9))
    solve(case, second, "12", level=5)
    said = succeed("run", slice_of(tmp_path, case))
    frames = [np.load(file) for file in (tmp_path / "out/v/p").glob("*.npy")]
    assert len(frames) == 2
    np.testing.assert_allclose(frames, 5, rtol=1e-6)
    assert f"OpenFOAM, {f'decomposed in {second}' if second else 'reconstructed'}, 2 steps" in said
    assert "left out" in said.lower()
