"""Fields as people write them: macros, includes, patterns and code."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.foam import Encoding, first_reader
from vizdask.errors import InputError
from vizdask.mesh.topology import selection_of
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

OTHERS = '".*" { type zeroGradient; }'


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Writes `0/f`, and gives its values in the only cell and on the wall 'body'."""
    foam.write_case(tmp_path, foam.hexes([0, 0.5], 1, 1), {})
    (tmp_path / "0/include").mkdir(parents=True)
    (tmp_path / "0/include/start").write_text('#include "more"\nb $a;')
    (tmp_path / "0/include/more").write_text("a 7;")
    (tmp_path / "0/include/list").write_text("1(7)")
    (tmp_path / "0/include/wall").write_text("body { type fixedValue; value uniform 8; }")
    monkeypatch.setenv("SETTINGS", str(tmp_path / "0/include"))
    monkeypatch.delenv("NOWHERE", raising=False)
    monkeypatch.delenv("WM_PROJECT_DIR", raising=False)

    def read(text, patches=OTHERS, kind="volScalarField", on_wall=True):
        text += f"\nboundaryField {{\n{patches}\n}}" if patches else ""
        Encoding(binary=False).write(tmp_path / "0/f", kind, text.encode())
        case = open_case(tmp_path)
        mesh = first_reader(case).mesh(0)
        faces = mesh.faces_of([patch for patch in mesh.patches if patch.name == "body" and on_wall])
        probe, _ = selection_of(mesh, 0, np.arange(1), faces)
        return first_reader(case).read("f", case.steps()[0], probe).squeeze().tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a 7; internalField uniform $a; a 9;",
        "a 1; a 7; b uniform ${a}; internalField $b;",
        "d { e { a 7; } } internalField uniform $d.e.a;",
        "d { e { a 7; } } internalField uniform $!d/e/a;",
        "a 7; d { a 1; b $:a; } internalField uniform $d/b;",
        "a 7; d { a 1; e { b $../../a; } } internalField uniform ${d/e/b};",
        "a 1; d { a 7; e { a 2; b $..a; } } internalField uniform $d.e.b;",
        "alpha.water 7; internalField uniform $alpha.water;",
        "name a; a 7; internalField uniform ${${name}};",
        "d { a 7; } d { b 1; } e { $d; } internalField uniform $e.a;",
        "d { internalField uniform 7; } $d",
        "a 7; #default a 1; internalField uniform $a;",
        '#include "include/start"\ninternalField uniform $b;',
        '#include "$SETTINGS/start"\ninternalField uniform $b;',
        '#include "${NOWHERE:-include}/start"\ninternalField uniform $b;',
        '#include "<case>/0/include/start"\ninternalField uniform $b;',
        '#include "$FOAM_CASE/0/include/start"\ninternalField uniform $b;',
        'internalField nonuniform List<scalar> #include "include/list";',
        'a 7; #sinclude "absent"\n#includeIfPresent "absent"\ninternalField uniform $a;',
        '#include "$NOWHERE/start"\n#includeEtc "absent"\ninternalField uniform 7;',
        'x #calc "1/0"; y #eval{ sqrt(2) }; z #codeStream { code #{ }; #}; }; internalField 7;',
        "#if 1\nx 1;\n#else\nx 2;\n#endif\ninternalField uniform 7 [m/s];",
    ],
)
def test_macros_and_includes_are_filled_in(text, start):
    assert start(text) == [7, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('#include "absent"\ninternalField uniform $a;', r'\$a is not defined.*"absent" is not'),
        ('a 1; #include "absent"\ninternalField uniform $a;', '"absent" is not found'),
        ('#include "$NOWHERE/start"', r"needs \$NOWHERE, which is not set"),
        ('a #calc "7"; internalField uniform $a;', "#calc is code"),
        ("internalField uniform #eval{ 3 + 4 };", "#eval is code"),
        ("internalField uniform ${{ 3 + 4 }};", "is code"),
        ("internalField #codeStream { code #{ os << 7; #}; };", "#codeStream is code"),
        ("a 1;\n#ifeq x y\na 7;\n#endif\ninternalField uniform $a;", "#if is code"),
        ("a 7; #remove a\ninternalField uniform $a;", "not defined"),
        ("internalField uniform 7 [bar];", "SI units"),
        ("internalField uniform (7 7 7);", "plain number"),
        ('#include "f"', "includes itself"),
        ("a " + "(" * 5000, "nested over 40 deep"),
        ("a {" * 5000, "nested over 40 deep"),
        ("a 1;" + "a ($a);" * 5000, "nested over 40 deep"),
        ("a 1;" + "a $a $a $a $a;" * 30, "over 500,000 words"),
        ("a {b 1;}" + "a {x {$a;} y {$a;} z {$a;}}" * 18, "over 500,000 words"),
        ('#include "include/more"\n' * 200, "over 100 files"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_worked_out_is_refused_with_its_cause(text, message, start):
    with pytest.raises(InputError, match=f"0/f.*{message}"):
        start(text)


def fixed(key, value):
    return f"{key} {{ type fixedValue; value uniform {value}; }}\n"


@pytest.mark.parametrize(
    "patches",
    [
        fixed("body", 8) + fixed("wall", 1) + fixed('".*"', 2),
        fixed("wall", 8) + fixed('"body"', 1),
        fixed('".*"', 1) + fixed('"(?i)B[[:alpha:]]+"', 8) + fixed('"bod"', 2),
        fixed("(xmin body)", 8),
        fixed("xmin", 8) + "body { $xmin; }",
        fixed("body", 1) + "body { value uniform 8; }",
        '#include "include/wall"\n' + fixed('".*"', 1),
        fixed('".*"', 8) + '#includeEtc "caseDicts/setConstraintTypes"',
        fixed("body", 8) + '#include "absent"\nxmin { type coded; code #{ exit(1); #}; }',
        "body { type uniformFixedValue; uniformValue constant 8; }",
    ],
)
def test_a_patch_takes_its_name_then_its_group_then_the_last_pattern(patches, start):
    assert start("internalField uniform 7;", patches) == [7, 8]


@pytest.mark.parametrize(
    ("patches", "message"),
    [
        ('#include "absent"\n' + OTHERS, '"absent" is not found'),
        ("body { type codedFixedValue; code #{ x #}; }", "codedFixedValue is never run"),
        (fixed('"(.*)*x"', 1), "too involved"),
    ],
)
def test_a_patch_that_cannot_be_worked_out_fails_only_what_shows_it(patches, message, start):
    assert start("internalField uniform 7;", patches, on_wall=False) == 7
    with pytest.raises(InputError, match=f"faces on 'body'.*{message}"):
        start("internalField uniform 7;", patches)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("type zeroFixedValue;", 0),
        ("type inletOutlet; inletValue uniform 1;", 7),
        ("type totalPressure; p0 uniform 3;", 3),
        ("type uniformTotalPressure; p0 table ((-1 10) (3 50));", 20),
        ("type uniformFixedValue; uniformValue table ((1 4) (2 5));", 4),
        ("type uniformFixedValue; uniformValue { type table; values ((-1 0) (1 4)); }", 2),
        ("type uniformFixedValue; uniformValue { type linearRamp; start -1; duration 4; }", 0.25),
        # The cell's centre is 0.25 from the wall.
        ("type fixedGradient; gradient uniform 8; value uniform 0;", 9),
        ("type uniformFixedGradient; uniformGradient constant -4;", 6),
        ("type mixed; refValue uniform 1; refGradient uniform 8; valueFraction uniform 0.25;", 7),
    ],
)
def test_start_conditions_without_values_are_worked_out_in_silence(entries, expected, start):
    said = []
    with remarks_to(said.append):
        assert start("internalField uniform 7;", f"body {{ {entries} }}") == [7, expected]
    assert not said


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("type functionalFixedValue;", "its type, functionalFixedValue, stores none"),
        ("type ourOwnInlet; speed 3;", "its type, ourOwnInlet, stores none"),
        ("type uniformFixedValue; uniformValue { type sine; }", "'uniformValue' is not a constant"),
    ],
)
def test_other_conditions_without_values_show_their_cells_and_say_so(entries, cause, start):
    said = []
    with remarks_to(said.append):
        assert start("internalField uniform 7;", f"body {{ {entries} }}") == [7, 7]
    (note,) = said
    assert "'f' on patch 'body'" in note and cause in note and "its cells' values" in note


def test_a_patch_without_an_entry_shows_its_cells_and_says_so(start):
    said = []
    with remarks_to(said.append):
        assert start("internalField uniform 7;", fixed("xmin", 1)) == [7, 7]
    assert "no entry for patch 'body'" in said[0]


def test_other_classes_of_field(start):
    assert start("value uniform 7;", None, "volScalarField::Internal") == [7, 7]
    assert start("internalField uniform (7);", OTHERS, "volSphericalTensorField") == [7, 7]
    tensor, slip = "internalField uniform (1 2 3 4 5 6);", "body { type slip; }"
    assert start(tensor, slip, "volSymmTensorField")[1] == [1, 0, 0, 4, 5, 6]
    with pytest.raises(InputError, match="it is a surfaceScalarField"):
        start("internalField uniform 7;", OTHERS, "surfaceScalarField")


@pytest.mark.parametrize(
    ("dimensions", "units"),
    [
        *(("0 2 -2 0 0", "m²/s²"), ("velocity", "m/s"), ("pressure/density", "m²/s²")),
        *(("kg m^-1 s^-2", "Pa"), ("1/s", "1/s"), ("", ""), ("mm", ""), ("0 0.5 0 0 0 0 0", "")),
    ],
)
def test_dimensions_become_units(dimensions, units, start, tmp_path):
    start(f"dimensions [{dimensions}]; internalField uniform 7;")
    case = open_case(tmp_path)
    assert case.field_info("f", case.steps()[0]).units == units


def test_a_start_condition_is_a_template_only_while_its_include_is_missing(start, tmp_path):
    start('#include "$SETTINGS/more"\ninternalField uniform $a;')
    case = open_case(tmp_path)
    (step,) = case.steps()
    assert case.templates(step) == set()
    before = case.field_version("f", step)
    (tmp_path / "0/include/more").write_text("a 70;")
    assert case.field_version("f", step) != before
    (tmp_path / "0/include/more").unlink()
    assert case.templates(step) == {"f"}
