import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from solvers.errors import InputError
from solvers.io.table import BLOCK
from solvers.problem.describe import describe
from solvers.problem.load import input_files, load_problem
from solvers.problem.reading.data.samples import read_points
from tests.support.stating import state, text_of

CLEAN = [[0.5, 1234.5], [1.25, -0.002]]
SECONDS = {"units": {"t": "s"}}


def logged(text, unknowns="u", axes="t", entry=(), **fields):
    equations = "; ".join(f"{name}_t = {f'{name}_xx' if 'x' in axes else name}" for name in unknowns.split())
    conditions = "; ".join(f"{name} = 1 at t = 0" for name in unknowns.split())
    fields = {"data": {"file": "d.csv", **dict(entry)}, "domain": {"t": [0, 2e5]}} | fields
    return state(equations, conditions, axes, unknowns, files={"d.csv": text}, **fields)


def read(*arguments, **fields):
    data = logged(*arguments, **fields).data
    return np.hstack([data.points, data.values])


@pytest.mark.parametrize(
    "text",
    [
        "t,u\n0.5,1234.5\n1.25,-2e-3",
        "t,u\r\n0.5,1234.5\r\n\r\n,\r\n1.25,-2E-03\r\n",
        'Run 7, rod\n\n U , note, T \n1234.5,"cold, wet", .5\n−0.002,,1.25\n',
        "sep=;\nt;u\n0,5;1.234,5\n1,25;-0,002\n",
        't,u\n0.5,"1,234.5"\n1.25,-0.002\n',
        't,u\n"0,5","1234,5"\n"1,25","-0,002"\n',
        "t (s)\tu [K]\n0.5\t1234.5\n1.25\t-0.002\t\n",
        "# t u\n  0.5   1234.5\n# a pause\n 1.25 -0.002\n",
        '"","t","u"\n"1","0.5","1234.5"\n"","t","u"\n"2",1.25,-0.002\n',
        "u against t\nt,u\n0.5,1234.5\n1.25,-0.002\n",
        "t,u\ns,K\n0.5,1234.5\n1.25,-0.002\n",
        "Time (s),u/K,u_max\n0.5,1234.5,7\n1.25,-0.002,7\n",
        "t_s;u in K\n0,5;1234,5\n1,25;-0,002\n",
        "% Model: a.mph\n% t (s)   u (mol/m^3)\n0.5  1234.5\n1.25  -0.002\n",
        "t;u\n0,5;1 234,5\n1,25;-0,002\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text, domain={"t": [0, 2]}).tolist() == CLEAN


def test_a_missing_measurement_is_never_zero():
    table = read("t,u,v\n1,,2\n2,NA,3\n3,4\n4,-,n/a\n", "u v w")
    assert np.isnan(table[:, 1:]).tolist() == [[1, 0, 1], [1, 0, 1], [0, 1, 1]]


def test_letter_case_tells_time_from_temperature():
    assert read("T,t\n300,1\n", "T").tolist() == [[1, 300]]
    with pytest.raises(InputError, match="no header names the column t"):
        read("T\n300\n", "T")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("0.5,1\n", "no header"),
        ("t,u\n", "no rows"),
        ("t,u,u\n1,2,3\n", "two columns are named u"),
        ("t,u\n1,2\n\n,3\n", "line 4: t is missing"),
        ("t,u\n1,2\n2,3 K\n", "line 3: '3 K' in column u"),
        ("t,u\n#DIV/0!,1\n", "line 2: '#DIV/0!'"),
        ("t,u\n1,inf\n", "line 2: 'inf'"),
        ("t,u\n1,1_0\n", "line 2: '1_0'"),
        ("t,u\n0,5,1,5\n", "line 2 has 4 cells.*semicolons"),
        ('t,u\n1,"1,234"\n', "'1,234' could hold"),
        ("t;u\n0,5;1.234\n", "'1.234' could hold"),
        ("t;u\n1;1.234\n2;2.345\n", "line 2: '1.234' could hold"),
        ("t\tu\n1\t987\n2\t1.234\n", "line 3: '1.234' could hold"),
        ("t,u,note\n0,90.5,start\n60,71,9\n", "line 3: 71,9 could be one number"),
        ("t,u,note\n60,71,9\n", "line 2: 71,9 could be one number"),
        ("t,u,who\n0,90.5,\n0,5,71.9\n", "line 3: 0,5 could be one number"),
        ("t (min),u\n1,2\n", "gives t in min.*units"),
        ("t,u\nmin,K\n1,2\n", "gives t in min"),
        ("t (m),u\n1,2\n", "gives t in m,"),
        ("t (s),u\n1,2\n", "gives t in s,"),
        ("t/h,u\n1,2\n", "gives t in h"),
        ("t_ms,u\n1,2\n", "gives t in ms"),
        ("t,u [%]\n1,2\n", "gives u in %"),
        ("t,u (x1000)\n1,2\n", "gives u in x1000"),
        ("t,u,sigma\n1,2,0\n", "line 2: the standard deviation"),
        ("t,u,sigma\n1,2,1\n2,3,\n", "line 3: the standard deviation"),
        ("t,u\n01/02/2025,1\n02/02/2025,2\n", "day or the month"),
        ("t,u\n01:30,1\n02:30,2\n", "hours and minutes, or minutes and seconds"),
        ("t,u\n2025-01-01,1\n2025-13-01,2\n", "line 3.*not a date"),
        ('t,u,note\n1,2,"open\n2,3,x\n', "line 2"),
        ('t,u,note\n1,2,"two\nlines"\n2,x,\n', "line 4"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_by_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(("decimal", "value"), [(".", 1.234), (",", 1234)])
def test_a_stated_decimal_mark_settles_the_doubt(decimal, value):
    assert read("t;u\n1;1.234\n", entry={"decimal": decimal}).tolist() == [[1, value]]


def test_whole_numbers_beside_a_column_of_runs_are_no_spill():
    assert read("t,u,run\n60,71,1\n90,65,2\n").tolist() == [[60, 71], [90, 65]]


@pytest.mark.parametrize(
    ("header", "units", "row"),
    [
        ("t (min),u (°C)", {"t": "s", "u": "K"}, [120, 278.15]),
        ("t [h],u [°F]", {"t": "min", "u": "degC"}, [120, -15]),
        ("t/µs,u/mmol", {"t": "s", "u": "mol"}, [2e-6, 0.005]),
        ("t (days),u (kW/m²)", {"t": "d", "u": "W/m2"}, [2, 5000]),
        ("t,u (10^-3 m)", {"u": "m"}, [2, 0.005]),
        ("t,u (W/mK)", {"u": "W/(m*K)"}, [2, 5]),
        ("t,u (cells/well)", {"u": "cells/well"}, [2, 5]),
        ("t,u(t)", {}, [2, 5]),
    ],
)
def test_columns_are_converted_to_the_problems_units(header, units, row):
    assert read(f"{header}\n2,5\n", units=units)[0] == pytest.approx(row, rel=1e-12)


def test_a_unit_of_the_wrong_kind_is_refused():
    with pytest.raises(InputError, match="mm cannot be converted to s"):
        read("t (mm),u\n1,2\n", **SECONDS)


def test_a_unit_is_the_problems_own_where_si_would_leave_the_domain():
    assert read("t (min),u\n9,2\n", domain={"t": [0, 10]}).tolist() == [[9, 2]]


@pytest.mark.parametrize(
    ("text", "entry", "times"),
    [
        ("timestamp,u\n2025-03-14T23:59:30Z,1\n2025-03-15T01:00:30+01:00,2\n", {}, [0, 60]),
        ("Date;Time;u\n31.01.2025;23:59:59,5;1\n01.02.2025;00:00:01;2\n", {}, [0, 1.5]),
        ("t,u\n1/31/2025 11:00 PM,1\n2/1/2025 12:30 AM,2\n,\n", {}, [0, 5400]),
        ("t,u\n14 Mar 2025 10:00:00,1\n14 Mar 2025 10:00:07,2\n", {}, [0, 7]),
        ("t,u\n,-\n23:59:50,1\n00:00:10,2\n", {}, [0, 20]),
        ("t,u\n00:01:00,1\n00:02:30,2\n", {}, [60, 150]),
        ("t (mm:ss),u\n01:00,1\n02:30,2\n", {}, [60, 150]),
        ("t,u\n2025-03-14 10:00:30,1\n2025-03-14 10:01:00,2\n", {"start": "2025-03-14 10:00"}, [30, 60]),
    ],
)
def test_timestamps_are_counted_from_the_start(text, entry, times):
    assert read(text, entry=entry)[:, 0].tolist() == times


@pytest.mark.parametrize(
    ("header", "entry"),
    [
        ("t,u(x=0.1),u(x=0.25)", {}),
        ("t,u at x = 100 mm (K),u at x = 25 cm (K)", {}),
        ("t,u(0.1),u(0.25)", {}),
        ("t,u(0.1, t),u(0.25, t)", {}),
        ("t,u@0.1,u@0.25", {}),
        ("t,u_100mm,u_250mm", {}),
        ("t,x=0.1,x=0.25", {}),
        ("t,0.1,0.25", {}),
        ("Zeit,TC1 (K),TC2 (K)", {"columns": {"Zeit": "t", "TC1": "u at x = 0.1", "TC2 (K)": "u at x = 0.25"}}),
    ],
)
def test_each_sensor_may_have_a_column(header, entry):
    table = read(f"{header}\n1,10,20\n2,,21\n", axes="x t", entry=entry, units={"x": "m"})
    assert table == pytest.approx(np.array([[0.1, 1, 10], [0.25, 1, 20], [0.25, 2, 21]]))


@pytest.mark.parametrize("header", ["t,u1,u2", "t,u(0),u(1)", "t,u_1,u_2"])
def test_numbered_sensors_have_no_position(header):
    with pytest.raises(InputError, match=r"column x.*columns = "):
        read(f"{header}\n1,10,20\n", axes="x t")


def test_a_comsol_export_with_a_column_for_each_time():
    text = "% Length unit:  mm\n% X      u (degC) @ t=0 u (degC) @ t=1.5\n250  20  30\n"
    table = read(text, axes="x t", units={"x": "m", "u": "K"})
    assert table == pytest.approx(np.array([[0.25, 0, 293.15], [0.25, 1.5, 303.15]]))


def test_standard_deviations_follow_their_fields_and_units():
    text = "t,u (°F),v,w,σ_u,sigma(v) (%)\n1,50,200,3,0.9,1\n"
    sigmas = logged(text, "u v w", units={"u": "K"}).data.sigmas
    assert sigmas[0] == pytest.approx([0.5, 2, np.nan], nan_ok=True)
    assert logged("t,u\n1,2\n").data.sigmas is None


def test_several_experiments_in_several_files():
    files = {"a.csv": "t,u\n0.5,1\n", "b.csv": "t,k,u,sigma\n0.25,1,2,0.3\n"}
    first = {"file": "a.csv", "at": {"k": 0.5}}
    data = state("u_t = k*u", "u = 1 at t = 0", "t k", data=[first | {"sigma": 0.1}, "b.csv"], files=files).data
    assert np.hstack([data.points, data.values, data.sigmas]).tolist() == [[0.5, 0.5, 1, 0.1], [0.25, 1, 2, 0.3]]
    with pytest.raises(InputError, match="some have none"):
        state("u_t = k*u", "u = 1 at t = 0", "t k", data=[first, "b.csv"], files=files)


def test_experiments_at_other_values_of_a_constant_are_not_merged():
    text = "t,Tb,u\n1,320,1\n2,320,1\n1,370,2\n2,370,2\n"
    with pytest.raises(InputError, match="Tb holds 320 to 370"):
        read(text, constants={"Tb": 370})
    assert len(read(text, constants={"Tb": 370}, entry={"columns": {"Tb": ""}})) == 4


def test_check_says_what_was_used_left_and_covered():
    told = describe(logged("run,t (min),u\n1,1,5\n1,5,3\n", domain={"t": [0, 600]}, **SECONDS))
    assert "'t (min)' is t in min, converted to s" in told
    assert "not used: 'run'" in told
    assert "at t from 60 to 300: 40% of its range" in told


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Cooling, run 7"])
    sheet = book.create_sheet("Log")
    start = datetime.datetime(2025, 3, 14, 9, 30)
    for row in (["Oven"], [], ["Time", "u (K)", "note"], [start, 71, 9], [start.replace(second=30), 1.234, "ok"]):
        sheet.append(row)
    book.save(tmp_path / "lab.xlsx")
    path = tmp_path / "p.toml"
    path.write_text(text_of("u_t = u", "u = 1 at t = 0", "t", data="lab.xlsx", domain={"t": [0, 60]}))
    data = load_problem(path).data
    assert np.hstack([data.points, data.values]).tolist() == [[0, 71], [30, 1.234]]
    assert input_files(path) == [path, tmp_path / "lab.xlsx"]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "lab.xlsx")
    with pytest.raises(InputError, match=r"lab.xlsx: several sheets"):
        load_problem(path)
    (tmp_path / "lab.xlsx").write_text("t,u")
    with pytest.raises(InputError, match=r"lab.xlsx: it is not an Excel workbook"):
        load_problem(path)


DECAY = {"unknowns": "u", "equations": ("u' = -k*u",), "conditions": "u = 1 at t = 0", "domain": {"t": np.arange(2)}}


def test_a_dictionary_with_frames():
    frame = pd.DataFrame({"u": [0.1 + 0.2, np.nan, 3]}, index=pd.Index([0, 0.5, 1], name="t"))
    tables = {"f": pd.Series([1, 3], index=[0.0, 1.0]), "g": {"file": {"t": [0, 1], "g": [2, 4]}, "between": "smooth"}}
    constants = {"k": "f(0.5)*g(0.25)", "a": np.float32(2)}
    problem = load_problem(DECAY | {"data": frame, "tables": tables, "constants": constants, "region": None})
    assert np.hstack([problem.data.points, problem.data.values]).tolist() == [[0, 0.1 + 0.2], [1, 3]]
    assert problem.constants == {"k": 5, "a": 2}


@pytest.mark.parametrize(
    ("problem", "constants", "message"),
    [
        (7, None, "not int"),
        (DECAY | {"define": {"k": np.sin}}, None, "define.k: a ufunc cannot stand here. Write expressions as text"),
        (DECAY | {"constants": {1: 2}}, None, "the key 1 is not text"),
        (DECAY | {"data": 3}, None, "data"),
        (DECAY | {"data": {"t": 1, "u": 2}}, None, "not a table of columns"),
        ("burgers", {"mu": 1}, r"mu is not in \[constants\].*nu"),
        ("burgers", {"nu": [1]}, "not list"),
        ("burgers", {"nu": "x"}, "fixed number"),
        ("burgers", [], "dictionary is needed"),
    ],
)
def test_wrong_types_are_input_errors(problem, constants, message):
    with pytest.raises(InputError, match=message):
        load_problem(problem, constants)


def test_a_constant_that_is_set_reaches_all_that_uses_it_and_stays_in_the_source():
    stated = DECAY | {"constants": {"τ": 1, "k": "1/tau"}, "domain": {"t": [0, "3*τ"]}}
    problem = load_problem(stated, {"tau": "4"})
    assert problem.constants == {"tau": 4, "k": 0.25} and problem.box == ((0, 12),)
    assert problem.source == load_problem(load_problem(stated), {"τ": 4.0}).source


def test_points_come_in_blocks_and_in_the_problems_units(tmp_path):
    problem, path = logged("t,u\n1,1\n", **SECONDS), tmp_path / "p.csv"
    path.write_text("t (ms)\n" + "".join("\n" if row == 5 else f"{row},5\n" for row in range(BLOCK + 9)))
    blocks = list(read_points(problem, path))
    assert len(blocks) == 2
    for lines, points in blocks:
        assert points[:, 0] == pytest.approx((lines - 1.5) / 1000)
