"""The part of a table that the gallery shows."""

from vizdask.reporting.web.excerpts import excerpt


def test_names_stay_as_they_are_and_numbers_are_shortened(tmp_path):
    text = "case,time,'=a,\"b,c\"\r\n007,1000.00125,0.123456789,\r\n'-5 deg,2,nan,1e-12\r\n"
    (tmp_path / "t.csv").write_text(text)
    assert excerpt(tmp_path / "t.csv") == (
        ["case", "time", "=a", "b,c"],
        [["007", "1000.00125", "0.123457", ""], ["-5 deg", "2", "nan", "1e-12"]],
        [],
        4,
    )


def test_a_large_table_gives_whole_rows_from_both_ends(tmp_path):
    rows = [",".join(["time"] + ["v"] * 39)] + [",".join([str(n)] * 40) for n in range(5000)]
    (tmp_path / "t.csv").write_text("\n".join(rows) + "\n")
    found = excerpt(tmp_path / "t.csv")
    assert found.first + found.last == [[str(n)] * 24 for n in [*range(12), *range(4988, 5000)]]
    assert (len(found.header), found.columns) == (24, 40)


def test_an_empty_or_absent_file_has_none(tmp_path):
    (tmp_path / "empty.csv").touch()
    assert excerpt(tmp_path / "empty.csv") is excerpt(tmp_path / "absent.csv") is None
