import csv
import io
import math
import sys
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.enrolment.lists import Request, read_list
from gaitwatch.types import GaitwatchError
from support import error_of


def read(folder, text):
    (folder / "list.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return list(read_list(folder / "list.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "file,person,start_s,end_s\na.mp4,Zoë,1.5,\n",
        "\ufefffile,person,start_s\r\na.mp4,Zoe\u0308,1.5\r\n,,\r\n",
        "sep=;\nFile;Person;Start s;notes\na.mp4;Zoë;1,5;x\n",
        'Walks, May\n\n person , file , start_s\n Zoë , "a.mp4", 1.5\n',
        "file\tperson\tstart_s\ra.mp4\tZoë\t1.5",
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [Request(str(tmp_path / "a.mp4"), "Zoë", 1.5, math.inf)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.mp4,,,", "name is empty"),
        (",ana,,", "file is not given"),
        ("a.mp4,ana,0:05,", "'0:05' is not a number of seconds"),
        ("a.mp4,ana,nan,", "not a number"),
        ("a.mp4,ana,5,2", "not after"),
        ('a.mp4,ana,"1,250",', "decimal or thousands"),
        ("a.mp4,ana,1,5,2,5", "more cells"),
    ],
)
def test_a_bad_row_is_named_and_the_next_is_read(tmp_path, row, message):
    bad, good = read(tmp_path, f"file,person,start_s,end_s\n{row}\n/b.mp4,bo,,\n")
    assert "line 2" in str(bad)
    assert message in str(bad)
    assert good == Request("/b.mp4", "bo")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.mp4,ana\n", "no header row"),
        ("file,person,person\n", "two columns"),
        ("file,person,start_time,end_time\n", "name it start_s"),
        ("file,person,start_s,ends\n", "name it end_s"),
        ("file,person\na.mp4,Zoë\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, text, message):
    with pytest.raises(GaitwatchError, match=message):
        read(tmp_path, text)


HUGE = {
    "short rows": (lambda: "file,person\n" + "a\n" * 8_000_000, "rows at most"),
    "fewer short rows": (lambda: "file,person\n" + "a\n" * 200_000, "rows at most"),
    "blank rows": (lambda: "file,person\r" + "\r" * 16_000_000, "lines"),
    "one line": (lambda: "file,person\n" + "ab," * 5_000_000, "line 2: a row may have"),
    "one row on many lines": (
        lambda: "file,person\n" + ('"\n",' + "ab," * 100) * 50_000,
        "line 2: a row may have",
    ),
    "blank columns": (lambda: "file,person" + "," * 16_000_000, "line 1: a row may have"),
    "named columns": (lambda: "file,person" + ",x" * 20_000, "columns at most"),
    "cells": (lambda: "file,person\n" + ("ab," * 5000 + "\n") * 1000, "cells"),
}


@pytest.mark.parametrize("kind", HUGE)
def test_a_huge_list_is_refused(tmp_path, kind):
    text, message = HUGE[kind]
    with pytest.raises(GaitwatchError, match=message):
        read(tmp_path, text())


def test_empty_rows_and_columns_that_a_spreadsheet_saved_do_not_count(tmp_path):
    wide = "," * 16_000
    assert read(tmp_path, f"file,person{wide}\n/a,Bo{wide}\n" + ",\n" * 150_000) == [
        Request("/a", "Bo")
    ]


def test_an_import_is_refused_within_500_megabytes(tmp_path):
    (tmp_path / "list.csv").write_text("person\n" + "a\n" * 8_000_000)
    capped = ["prlimit", f"--data={500 << 20}", sys.executable, "-m", "gaitwatch"]
    for listed, cause in (
        (tmp_path / "list.csv", "10,000 rows at most"),
        ("/dev/zero", "16 MiB at most"),
    ):
        assert cause in error_of(
            "gallery", "import", listed, "--gallery", tmp_path / "g", program=capped
        )


NAMES = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12)


@given(st.lists(NAMES, min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_name_that_a_csv_writer_saves_comes_back(names, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
        [["file", "person"], *(["/a", n] for n in names)]
    )
    with tempfile.TemporaryDirectory() as folder:
        people = [row.person for row in read(Path(folder), text.getvalue())]
    assert people == [unicodedata.normalize("NFC", name) for name in names]
