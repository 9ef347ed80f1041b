"""Tables of measured data."""

import csv
import io
from math import nan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vizdask.errors import InputError
from vizdask.sources.tables import (
    column_names,
    history_columns,
    read_columns,
    read_history,
)


def write(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "x,Cp\n0.5,-1.25\n2,1234.5",
        "\ufeffx,Cp\r\n0.5,-1.25\r\n2,1234.5\r\n",
        "x;Cp\n0,5;−1,25\n2;1.234,5\n",
        "sep=;\nx;Cp\n0,5;-1,25\n2;1\u202f234,5\n",
        "x\tCp\n0,5\t-1,25\n2\t1234,5\n",
        "x Cp\n0,5 -1,25\n2 1234,5\n",
        'x,Cp\n"0,5","-1,25"\n2,"1234,5"\n',
        '  "x"  ,  \'Cp\n0.5, -1.25\n2, "1,234.5"\n',
        "Tunnel run 12,\nRe,1e6\n\nx,Cp\n[m],[-]\n0.5,-1.25\n2,1234.5\n\nSource: report 7\n",
        "x,Cp\nmm,-\n0.5,-1.25\n2,1234.5\n",
        ",,,\n,x,,Cp\n,0.5,,-1.25\n,,,\n,2,,1234.5\n",
        "tap,x,Cp\n#1,0.5,-1.25\n#2,2,1234.5\nTotal,2.5,1233.25\n",
        "# From run 12\n# x Cp\n  0.5  -1.25\n# 1 7\n  2  1.2345D+03\n",
        'VARIABLES = "x", "Cp"\nZONE T="upper", I=2\n0.5 -1.25\n2 1234.5\n',
        "x,Cp\n0.5,-1.25,\nx,Cp\n2,1234.5,doubtful\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    path = write(tmp_path / "cp.csv", text)
    assert column_names(path)[-2:] == ["x", "Cp"]
    assert read_columns(path, ["Cp", "x"]).tolist() == [[-1.25, 0.5], [1234.5, 2]]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ["1", "2"], [[1, 2], [3, 4]]),
        ("Run 12 of 30\n1 2\n3 4\n", ["1", "2"], [[1, 2], [3, 4]]),
        ("x,p,p\n1,2,3\n", ["x", "p", "p (2)"], [[1, 2, 3]]),
        ("x,0,5\n1,2,3\n4,5,6\n", ["x", "0", "5"], [[1, 2, 3], [4, 5, 6]]),
        ("x [m]  p [Pa]\n1 2\n", ["x [m]", "p [Pa]"], [[1, 2]]),
        ("x,p\n1,\n2,N/A\n#N/A,3\n4\n", ["x", "p"], [[1, nan], [2, nan], [nan, 3], [4, nan]]),
        ("x;p\n0,5;1.250\n", ["x", "p"], [[0.5, 1250]]),
        ("x;p\n1,125;1,250\n", ["x", "p"], [[1.125, 1.25]]),
        ('x,p\n0.5,"1,250"\n', ["x", "p"], [[0.5, 1250]]),
    ],
)
def test_names_and_cells(tmp_path, text, names, rows):
    path = write(tmp_path / "a.csv", text)
    assert column_names(path) == names
    np.testing.assert_array_equal(read_columns(path, names), rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,P\n1,2\n", r"a.csv: It has no column 'p'. Did you mean 'P'"),
        ('x,p\n1,"1,250"\n', r"a.csv:2: '1,250' may mean 1250 or 1.250. Save"),
        ("x;p\n1;1.250\n", r"a.csv:2: '1.250' may mean"),
        ("x;p\n1.1;1,250\n", r"a.csv:2: '1,250' may mean"),
        ("x,p\nabout 1,2\n3,4\n5,6\n", r"a.csv:2: 'about 1' is not a number"),
        ("x,p\n1,5,2,5\n", r"a.csv:2: The row '1,5,2,5' has 4 cells for 2 columns"),
        ("x q p\n1 2 3\n4 5 6\n7 8\n", r"a.csv:4: .* 2 cells for 3 columns"),
        ("x,p\n1,2\n3,4\ny,q\n5,6\n7,8\n", r"a.csv:4: There is text between rows"),
        ('tap,p\na,1\nb,2\n"c,3\nd,4\n', r"a.csv:4: A quotation mark is not closed"),
        ("x,p\n", "no rows of numbers"),
        ("x\0,\0p\0\n\0", r"Save it as CSV \(UTF-8\)"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_columns(write(tmp_path / "a.csv", text), ["p"])


def test_workbooks_and_missing_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        column_names(write(tmp_path / "a.xlsx", "PK"))
    with pytest.raises(InputError, match="No such file"):
        column_names(tmp_path / "a.csv")


finite = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9999, 9999)


@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(finite, finite), max_size=5),
    delimiter=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Run 7"], []]]),
    below=st.sampled_from([[], [["m", "Pa"]]]),
)
def test_any_numbers_survive_any_dialect(
    tmp_path_factory, rows, delimiter, mark, quoting, above, below
):
    rows = [*rows, (0.5, 1)]
    cells = [[str(value).replace(".", mark) for value in row] for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([*above, ["x", "p"], *below, *cells])
    path = write(tmp_path_factory.getbasetemp() / "dialect.csv", text.getvalue())
    np.testing.assert_array_equal(read_columns(path, ["x", "p"]), np.array(rows, float))


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*'12,,;.\n\n\t "#()e-x\0', "# Time ", "t,x\n", "1,2\n", "1 2\n"])))
def test_any_text_is_read_or_refused_with_a_message(tmp_path_factory, pieces):
    path = write(tmp_path_factory.getbasetemp() / "any.csv", "".join(pieces))
    try:
        for column in history_columns([path]):
            assert (np.diff(read_history([path], column)[0]) > 0).all()
        names = column_names(path)
        assert read_columns(path, names).shape[1] == len(names)
    except InputError as error:
        assert str(path) in str(error)
