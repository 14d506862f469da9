import os
from pathlib import Path

import pytest

from isingcore import UsageError, WAOr, read_table
from isingcore.internal.files import write_atomically

CLEAN = "test,time,rate\na,1200.5,0.123\nb,3,0.5\n"
SAVED = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "test;time;rate\na;1200,5;0,123\nb;3;0,5\n",
    "quoted decimal commas": 'test,time,rate\na,"1200,5","0,123"\nb,3,"0,5"\n',
    "grouped": 'test,time,rate\na,"1,200.5",0.123\nb,3,.5\n',
    "grouped by points": "test;time;rate\na;1.200,5;0,123\nb;3;5,0E-01\n",
    "grouped by spaces": "test;time;rate\na;1\u202f200,5;12,3\u00a0%\nb;3;50 %\n",
    "percent": "test,time,rate\na,1200.5,12.3%\nb,3,50%\n",
    "blank rows": "\n,,\ntest,time,rate\n\na,1200.5,0.123\n,,\nb,3,0.5\n  \n",
    "titles": "Nightly run; May\nBy QA,,\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "header spelling": CLEAN.replace("time,rate", " TIME , Rate "),
    "unnamed id": CLEAN.removeprefix("test"),
    "empty columns": ",test,time,,rate,\n,a,1200.5,,0.123,\n,b,3,,0.5,\n",
    "other columns": 'test,note,rate,time\na,"x, ""y""\nz",0.123,1200.5\nb,,0.5,3\n',
}


def table(text, **options):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table("t.csv", **options)


@pytest.mark.parametrize("columns", [(), ("time", "rate")])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_spreadsheets_save_it_reads_like_the_clean_one(form, columns):
    read = table(SAVED[form], columns=columns)
    assert read.ids == ("a", "b")
    assert read.numbers("time").tolist() == [1200.5, 3]
    assert read.numbers("rate").tolist() == [0.123, 0.5]


@pytest.mark.parametrize(
    ("cells", "ids"), [("7 0", (7, 0)), ("07 7", ("07", "7")), ("1.0 NA", ("1.0", "NA"))]
)
def test_ids_become_integers_only_when_nothing_is_lost(cells, ids):
    assert table("id,x\n" + "".join(f"{cell},1\n" for cell in cells.split())).ids == ids


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        ("id,x\na,1.234\n", {}, 1.234),
        ("id\tx\na\t1.234\n", {}, 1.234),
        ("id;x;y\na;1.234;0,5\n", {}, 1234),
        ("id;x;y\na;1.234;0.5\n", {}, 1.234),
        ("id;x\na;1,234\nb;2,5\n", {}, 1.234),
        ("id;x\na;1.234\n", {"decimal": ","}, 1234),
        ("id;x\na;1.234\n", {"decimal": "."}, 1.234),
    ],
)
def test_the_rest_of_the_file_or_an_option_settles_the_decimal_mark(text, options, value):
    assert table(text, **options).numbers("x")[0] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN + "c,,0.1\n", r"row 6 \(test c\), column 'time': the value is missing"),
        (CLEAN + "c,1\n", "row 4 .*'rate': the value is missing"),
        (CLEAN + "c,-1,0.1\n", "row 4 .*'time': '-1' is negative"),
        (CLEAN + "c,5 s,0.1\n", "row 4 .*'time': '5 s' is not a number"),
        (CLEAN + "c,nan,0.1\n", "'nan' is not a number"),
        (CLEAN + "c,1_0,0.1\n", "'1_0' is not a number"),
        (CLEAN + "c,1e999,0.1\n", "too large"),
        (CLEAN + 'c,"2,5",0.1\n', "'2,5' does not fit the decimal point"),
        (CLEAN + "".join(f"t{i},?,1\n" for i in range(9)), "and 4 more"),
        (CLEAN + "a,1,0.1\n", "rows 2 and 4, column 'test': duplicate id 'a'"),
        (CLEAN + ",1,0.1\n", "row 4, column 'test': the id is missing"),
        (CLEAN + "Total,1203.5,0.623\n", "row 4.*summary row"),
        (CLEAN + "c,1,5,0,1\n", "row 4: 5 cells"),
        ('test,time,rate,note\na,1,1,"oops\nb,2,1,fine\n', "row 2.*quote"),
        ("test,time,rate\na,1,0\nb,2,0\n", "rows 2 to 3, column 'rate': every value is 0"),
        ("test,time,rate\na,1,5%\nb,2,7\n", "row 3 .*'7' is ambiguous.*percent"),
        ("test;time;rate\na;1.234;1\n", "'1.234' is ambiguous.*decimal="),
        ('test,time,rate\na,"1,234",1\n', "'1,234' is ambiguous"),
        ("test;duration;rate\na;1;1\n", "no column 'time'.*'test', 'duration', 'rate'"),
        ("test,time,Time,rate\na,1,2,1\n", "2 columns named 'time'"),
        ("time,rate\n1,1\n", "no column holds the test ids"),
        ("test,time,rate\n", "no tests below its header"),
        ("\n", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_by_row_and_column(text, message):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(UsageError, match=message):
        WAOr("t.csv", effectiveness="rate", cost="time")


def test_text_columns_and_zero_columns_are_there_for_those_who_ask():
    read = table("id,Covered Lines,faults\na," + "1 " * 100_000 + ",0\n")
    assert read.text("covered_lines") == read.text("Covered Lines")
    with pytest.raises(UsageError, match="cost"):
        read.text("cost")
    assert len(read.text("covered-lines")[0].split()) == 100_000
    assert read.numbers("faults", allow_all_zero=True).tolist() == [0]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), UsageError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_every_old_file_and_nothing_else(monkeypatch, failure, raised):
    first, second = Path("out/a.json"), Path("out/b.png")
    write_atomically({first: "é", second: b"old"})
    outcomes = iter([None, failure])

    def fsync(descriptor):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(raised):
        write_atomically({first: "new", second: b"new"})
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == {
        first: "é".encode(),
        second: b"old",
    }


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("rate,time,test", "0.5,4,a", "0.1,30,b"),
        ("time,Test Name,rate", "4,a,0.5", "30,b,0.1"),
        ("rate;time;scenario", "0,5;4;a", "0,1;30;b"),
        ("rate,time,notes,scenario", "0.5,4,slow,a", "0.1,30,flaky,b"),
        ("rate,time,owner,scenario", "0.5,4,me,a", "0.1,30,me,b"),
        ("size,rate,time,scenario", "1.5,0.5,4,a", "2.5,0.1,30,b"),
        ("priority,rate,time,scenario", "1,0.5,4,a", "1,0.1,30,b"),
        ("lines,test,rate,time", "12,a,0.5,4", "80,b,0.1,30"),
        (",test,rate,time", "0,a,0.5,4", "1,b,0.1,30"),
        ("file,name,rate,time", "x.py,a,0.5,4", "x.py,b,0.1,30"),
        ("scenario,name,rate,time", "a,x,0.5,4", "b,y,0.1,30"),
    ],
)
def test_the_ids_are_found_in_any_column(header, first, second):
    Path("t.csv").write_text(f"{header}\n{first}\n{second}\n")
    table = read_table("t.csv", columns=["rate", "time"])
    assert (table.ids, table.text(table.header[0])) == (("a", "b"), ["a", "b"])
    assert (table.numbers("rate").tolist(), table.numbers("time").tolist()) == ([0.5, 0.1], [4, 30])
    assert WAOr("t.csv", effectiveness="rate", cost="time").get_selected_test_case([0, 1]) == ["b"]


@pytest.mark.parametrize(
    "text",
    [
        "rate,time,id\n0.5,4,7\n0.1,30,9\n",
        "id,name,rate,time\n7,a,0.5,4\n9,b,0.1,30\n",
        ",id,rate,time\n7,a,0.5,4\n9,a,0.1,30\n",
        "case,owner,rate,time\n7,a,0.5,4\n9,b,0.1,30\n",
    ],
)
def test_ids_may_be_numbers(text):
    Path("t.csv").write_text(text)
    assert read_table("t.csv", columns=["rate", "time"]).ids == (7, 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate,time,left,right\n0.5,4,a,c\n0.1,30,b,d\n", "'left' or 'right' could hold the test ids"),
        ("rate,time,test,owner\n0.5,4,a,c\n0.1,30,a,d\n", "column 'test': duplicate id 'a'"),
        ("test,name,rate,time\na,c,0.5,4\na,d,0.1,30\n", "column 'test': duplicate id 'a'"),
        ("case,owner,rate,time\na,c,0.5,4\na,d,0.1,30\n", "column 'case': duplicate id 'a'"),
        ("rate,time\n0.5,4\n0.5,30\n", "no column holds the test ids"),
        ("rate,time,test\n0.5,4,a\n0.5,4,Total\n", "looks like a summary row"),
    ],
)
def test_doubtful_ids_are_never_replaced_by_another_column(text, message):
    Path("t.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        WAOr("t.csv", effectiveness="rate", cost="time")
