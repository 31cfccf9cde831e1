import io
from itertools import islice

import numpy as np
import pytest

from solvers.errors import InputError
from solvers.io.table import BLOCK, read_table

CLEAN = [[0.5, 1234.5], [1.25, -0.002]]


def read(text, required=("t",), optional=("u",)):
    return np.vstack([table for _, table in read_table(io.StringIO(text, newline=None), required, optional)])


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
        "t;u\n0,5;1 234,5\n1,25;-0,002\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text).tolist() == CLEAN


def test_one_column_with_decimal_commas():
    assert read("t\n0,5\n1,25\n", optional=()).tolist() == [[0.5], [1.25]]


def test_a_missing_reading_is_never_zero():
    table = read("t,u,v\n1,,2\n2,NA,3\n3,4\n4,-,n/a\n", optional=("u", "v", "w"))
    assert np.isnan(table[:, 1:]).tolist() == [[1, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]


def test_letter_case_tells_time_from_temperature():
    assert read("T,t\n300,1\n", optional=("T",)).tolist() == [[1, 300]]
    with pytest.raises(InputError, match="no header names the column t"):
        read("T\n300\n", optional=("T",))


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
        ('t,u,note\n1,2,"open\n2,3,x\n', "line 2"),
        ('t,u,note\n1,2,"two\nlines"\n2,x,\n', "line 4"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_by_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_long_tables_come_in_blocks_as_they_are_read():
    lines = iter(["t,u\n", *("\n" if row == BLOCK + 5 else f"{row},1\n" for row in range(4 * BLOCK))])
    for numbers, table in islice(read_table(lines, ["t"]), 2):
        assert np.array_equal(numbers, table[:, 0] + 2)
    assert len(list(lines)) >= BLOCK
