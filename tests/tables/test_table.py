import csv

import numpy as np
import pytest

from streamsal import StreamsalError
from streamsal.tables.reading import read_table
from streamsal.tables.writing import write_table

CLEAN = "name,start_ms,x\na.mp4,1234,10.5\nb.mp4,20,3\n"


def read(tmp_path, content):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["name", "x"], ["start_ms", "absent"])
    return table.texts("name").tolist(), table.numbers("start_ms").tolist(), table.numbers("x").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("10.5", "10,5"),
        CLEAN.replace(",", "\t").replace("10.5", "10,5"),
        CLEAN.replace("10.5", '"10,5"'),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\r\n") + ",,,\n  \n",
        CLEAN.replace("\n", "\r\r"),
        CLEAN.replace("name,start_ms,x", "Study 3; x, final\n\nNAME ,Start (ms),X"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("Größe\n" + CLEAN).encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, content):
    assert read(tmp_path, content) == (["a.mp4", "b.mp4"], [1234, 20], [10.5, 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("name,x\n", "no rows"),
        ("name,y\na,1\n", "no column x"),
        (b"PK\x03\x04\x00\xff\x00", "not a CSV"),
        ("name,x,X\na,1,2\n", "row 1: two columns are named x"),
        ("title\n\n" + CLEAN.replace(",3", ",abc"), "row 5: x is 'abc'"),
        (CLEAN.replace(",3", ",inf"), "row 3: x is 'inf'"),
        (CLEAN.replace(",3", ""), "row 3: x is empty"),
        (CLEAN.replace("10.5", "10,5"), "row 2: 4 cells under 3"),
        (CLEAN.replace("a.mp4", '"a.mp4'), "row 2: a quote"),
        (CLEAN.replace("1234", '"1,234"'), "row 2: start_ms is '1,234'.*thousands"),
        ("name;start_ms;x\na;1.234;10,5\n", "row 2: start_ms is '1.234'.*thousands"),
        ("name;start_ms;x\na;1.234;10\n", "thousands"),
        (CLEAN.replace("a.mp4", "é.mp4").encode("cp1252"), "row 2.*not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_file_row_and_cause(tmp_path, content, message):
    with pytest.raises(StreamsalError, match=f"t.csv.*{message}"):
        read(tmp_path, content)


def test_other_cells_settle_whether_a_comma_marks_decimals(tmp_path):
    assert read(tmp_path, "name;start_ms;x\na;1,234;10,5\n")[1] == [1.234]


def test_written_text_is_never_a_formula_and_reads_back_the_same(tmp_path):
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("=+-@'\",;a1é"), rng.integers(1, 5))) for _ in range(300)]
    write_table(tmp_path / "t.csv", ["name", "x"], [(name, -1.5) for name in names])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert all(name[0] not in "=+-@" and x == "-1.5" for name, x in list(csv.reader(file))[1:])
    assert read_table(tmp_path / "t.csv", ["name", "x"]).texts("name").tolist() == names


def test_a_thousands_point_between_tabs_is_not_taken_for_a_decimal_one(tmp_path):
    (tmp_path / "a.tsv").write_text("time\tx\n997\t1.250\n1.005\t2.500\n")
    table = read_table(tmp_path / "a.tsv", ["time", "x"])
    assert table.numbers("x").tolist() == [1.25, 2.5]
    with pytest.raises(StreamsalError, match="row 3: time is"):
        table.numbers("time")
