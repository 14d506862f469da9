import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest
from coverage import CoverageData

from qtcs import Suite, UsageError
from qtcs.internal.junit import junit_key, read_junit

JSON = {
    "n_statements": 3,
    "cost": [3, 1.5],
    "covers": [[0, 1], [2]],
    "fault": [1, 1],
    "fault_versions": [[4], []],
}
CSV = "test,cost,fault,a.py:1,a.py:2,b.py:1\nfirst,1.5,0,1,1,0\nsecond,2,1,0,7,1\n"
LCOV = (
    "TN:first\nSF:a.py\nFN:1,f\nDA:1,1\nDA:2,3,abc\nLF:2\nend_of_record\nSF:b.py\nDA:1,0\nend_of_record\n"
    "TN:second\nSF:a.py\nDA:1,0\nDA:2,1\nBRDA:2,0,0,-\nend_of_record\nTN:second\nSF:b.py\nDA:1,1\nend_of_record\n"
)
COVERS = ({"a.py:1", "a.py:2"}, {"a.py:2", "b.py:1"})


@pytest.fixture
def write(tmp_path):
    def write(content, name="suite"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def report(*cases):
    body = "".join(
        f'<testcase classname="{place}" name="{name}" time="{time}">{inside}</testcase>'
        for place, name, time, inside in cases
    )
    return f"<testsuites><testsuite>{body}</testsuite></testsuites>"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, b"\xef\xbb\xbf\n".__add__])
def test_json_plain_or_gzipped(write, pack):
    suite = Suite.load(write(pack(json.dumps(JSON).encode())))
    assert (suite.ids, suite.costs.tolist(), suite.covers) == ((0, 1), [3, 1.5], ({0, 1}, {2}))
    assert suite.faults == ({4}, {"failure of 1"})


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n\r\n"),
        CSV.replace(",", ";").replace("1.5", "1,5"),
        "Coverage of 3 May\n\n" + CSV.replace(",", "\t"),
        " Test , Duration (s) ,FAILED,a.py:1,a.py:2,b.py:1\nfirst,1.5,no,x,X,\nsecond,2,TRUE,,x,x\n",
        ",cost,Notes,a.py:1,a.py:2,b.py:1,fault,Test ID\n0,1.5,slow,1,1,0,0,first\n1,2,,0,1,1,1,second\n",
        ",a.py:1,a.py:2,b.py:1,time,fault\nfirst,1.0,1.0,0.0,1.5,\nsecond,0.0,10,1.0,2,1\n",
    ],
)
def test_a_csv_matrix_as_people_save_it(write, text):
    suite = Suite.load(write(text))
    assert (suite.ids, suite.costs.tolist(), suite.covers) == (("first", "second"), [1.5, 2], COVERS)
    assert suite.faults == (set(), {"failure of second"})


@pytest.mark.parametrize(
    ("text", "costs"), [("cost,a,b\n7,1,0\n9,0,1\n", [7, 9]), ("a,b\n1,0\n0,1\n", [1, 1])]
)
def test_a_matrix_without_ids_numbers_its_tests(write, text, costs):
    suite = Suite.load(write(text))
    assert (suite.ids, suite.costs.tolist(), suite.covers) == ((0, 1), costs, ({"a"}, {"b"}))


def test_a_matrix_can_name_its_faults(write):
    suite = Suite.load(write("id,faults,fault:v3,a\nx,v1 v2,0,1\ny,v2,1,1\n"))
    assert suite.faults == ({"v1", "v2"}, {"v2", "v3"})


def test_lcov_in_one_file_or_one_for_each_test(write):
    single = Suite.load(write(LCOV))
    first, second = re.sub(r"TN:\w+", "TN:", LCOV.replace("TN:second", "|", 1)).split("|")
    write(first, "folder/first.info")
    folder = Suite.load(write(second, "folder/second.info").parent)
    for suite in (single, folder):
        assert (suite.ids, suite.covers, suite.total_cost) == (("first", "second"), COVERS, 2)


@pytest.mark.parametrize(("static", "arcs"), [("", False), ("ci", False), ("", True)])
def test_coverage_data_joins_phases_and_leaves_out_import_time(tmp_path, static, arcs):
    data = CoverageData(str(tmp_path / ".coverage"))
    lines = {"": {"a.py": 9}, "t.py::a|setup": {"a.py": 1}, "t.py::a|run": {"a.py": 2}}
    for context, files in (lines | {"t.py::b[x|y]|run": {"a.py": 2, "b.py": 1}}).items():
        data.set_context("|".join(filter(None, [static, context])))
        if arcs:
            data.add_arcs({file: [(-1, line)] for file, line in files.items()})
        else:
            data.add_lines({file: [line] for file, line in files.items()})
    suite = Suite.load(tmp_path / ".coverage")
    assert (suite.ids, suite.covers) == (("t.py::a", "t.py::b[x|y]"), COVERS)
    data.erase()


def test_coverage_data_without_contexts_says_how_to_record_them(tmp_path):
    data = CoverageData(str(tmp_path / ".coverage"))
    data.add_lines({"a.py": [1]})
    with pytest.raises(UsageError, match="--cov-context=test"):
        Suite.load(tmp_path / ".coverage")
    data.erase()


def test_another_database_is_refused_and_left_untouched(tmp_path):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table things (x)")
    before = path.read_bytes()
    with pytest.raises(UsageError, match=r"other\.db"):
        Suite.load(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('{"covers": [[0]],\n"cost": [1,]}', "line 2, column 1"),
        ('{"covers": [], "covers": []}', '"covers" 2 times'),
        ('{"covers": []}', "holds no tests"),
        ('{"meta": {}, "files": {}}', "keys meta, files"),
        (json.dumps(JSON | {"format_version": 2}), "format_version 2"),
        (json.dumps({"covers": [[0]], "costs": [1]}), 'Rename it to "cost"'),
        (json.dumps(JSON | {"cost": [1]}), "cost has 1 entries for 2 tests"),
        (json.dumps(JSON | {"cost": [1, None]}), "cost[1] is null"),
        (json.dumps(JSON | {"covers": [[0], [3]]}), "covers[1] holds 3"),
        (json.dumps(JSON | {"covers": [[0], [1, 1.5]]}), "covers[1][1] is 1.5"),
        (json.dumps(JSON | {"fault": [0, 1]}), "fault[0] is 0, but"),
        (json.dumps(JSON | {"ids": ["a", "a"]}), "'a' occurs more than once"),
        (gzip.compress(json.dumps(JSON).encode(), mtime=0)[:-9], "cut short"),
        (CSV.replace("1.5", "-1"), "row 2 (test first), column 'cost'"),
        (CSV.replace("7", "maybe"), "row 3 (test second), column 'a.py:2'"),
        (CSV.replace("cost", "effort"), 'name it "cost"'),
        (CSV.replace("fault", "time"), "all look like the cost"),
        (CSV.replace("second", "first"), "duplicate id 'first'"),
        ("first,1,0,1\nsecond,0,1,1\n", "needs a header"),
        ("first,1,0\nsecond,0,1\nthird,1,1\n", "needs a header"),
        ("test,cost\na,1\n", "no test covers any statement"),
        (CSV.encode("utf-16"), "UTF-8"),
        (LCOV.replace("TN:first", "TN:"), "line 2: no TN: line"),
        (LCOV.replace("DA:1,1", "DA:1", 1), "line 4: 'DA:1' is not DA:<line>,<hits>"),
        (LCOV.replace("end_of_record\n", "", 1), "line 7: the section for a.py has no end_of_record"),
        (LCOV.removesuffix("end_of_record\n"), "cut short"),
        (report(), "--junit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "file",
)
def test_a_bad_file_is_named_with_the_place_and_the_cause(write, content, message):
    path = write(content)
    with pytest.raises(UsageError, match=re.escape(message)) as error:
        Suite.load(path)
    assert str(path) in str(error.value)


def test_junit_gives_mean_durations_and_failures(write):
    ids = ["t/test_a.py::TestB::test_c[x.y::z]", "t/test_a.py::test_d"]
    path = write(json.dumps({"ids": ids, "covers": [["x"], ["x"]]}))
    c, d = ("t.test_a.TestB", "test_c[x.y::z]"), ("t.test_a", "test_d")
    old = write(report((*c, 1, "<error/>"), (*d, 0, "<skipped/>")), "old.xml")
    new = write(report((*c, 3, ""), (*d, "1,200.5", "")), "new.xml")
    suite = Suite.load(path, junit=[old, new])
    assert suite.costs.tolist() == [2, 1200.5]
    assert suite.faults == ({f"failure of {ids[0]}"}, set())


def test_junit_matches_the_shorter_names_of_other_tools(write):
    cases = [("t.m", "first[1]", 1, ""), ("t.m", "first[2]", 2, ""), ("t.Suite", "second", 5, "<failure/>")]
    suite = Suite.load(write(LCOV.replace("second", "Suite_second")), junit=write(report(*cases), "r.xml"))
    assert (suite.costs.tolist(), suite.num_faults) == ([3, 5], 1)


def test_what_junit_cannot_match_is_reported(write):
    partial = write(report(("m", "first", 4, ""), ("m", "gone", 1, "<failure/>")), "r.xml")
    with pytest.warns(UserWarning, match="JUnit|r.xml") as caught:
        assert Suite.load(write(LCOV), junit=partial).costs.tolist() == [4, 4]
    assert "cannot be selected: m.gone" in str(caught[0].message)
    assert "no duration for second" in str(caught[1].message)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (report(("m", "other", 1, "")), "its first is 'm.other'"),
        (report(("m", "first", 1, ""), ("n", "first", 1, "")), "could be any of m.first, n.first"),
        (report(("m", "first", "1,5", "")), 'test case 1 (first) has time="1,5"'),
        (report(("m", "first", "-1", "")), 'time="-1"'),
        (report(("", "", 1, "")), "its first is '(nameless test case 1)'"),
        ("<testsuite>\n<testcase", "line 2"),
        ("<coverage/>", "not a JUnit report"),
    ],
)
def test_a_bad_report_is_named(write, content, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        Suite.load(write(LCOV), junit=write(content, "r.xml"))


def test_repeated_cases_add_up_and_keep_the_failure(write):
    text = report(("a.b", "c", 1, "<failure/>"), ("a.b", "c", 2, "")).replace(
        "</testsuite>", "<testcase/></testsuite>"
    )
    (case,) = read_junit(write(text))
    assert (case.key, case.seconds, case.outcome) == (junit_key("a/b.py::c"), 3, "failed")


@pytest.mark.parametrize(
    "text",
    [
        "cost,s1,s2,scenario\n2,1,0,first\n3,1,1,second\n",
        "s1,scenario,s2,cost\n1,first,0,2\n1,second,1,3\n",
        ",scenario,cost,s1,s2\n0,first,2,1,0\n1,second,3,1,1\n",
        "#,cost,s1,s2,Node ID\n1,2,1,0,first\n2,3,1,1,second\n",
    ],
)
def test_a_matrix_may_have_its_ids_in_any_column(write, text):
    suite = Suite.load(write(text))
    assert (suite.ids, suite.costs.tolist()) == (("first", "second"), [2, 3])
    assert suite.covers == ({"s1"}, {"s1", "s2"})


@pytest.mark.parametrize("attributes", ['classname="" name=""', 'classname=" " name=" "', 'file="a.js"'])
def test_a_nameless_case_costs_no_other_and_its_failure_is_not_hidden(write, attributes):
    nameless = f'<testcase {attributes} time="9"><failure/></testcase>'
    xml = report((" first", " first", 1, ""), ("second", "", 2, "")).replace(
        "<testsuite>", f"<testsuite>{nameless}"
    )
    with pytest.warns(UserWarning, match=r"cannot be selected: \(nameless test case 1\)"):
        suite = Suite.load(write(LCOV), junit=write(xml, "r.xml"))
    assert (suite.costs.tolist(), suite.num_faults) == ([1, 2], 0)


@pytest.mark.parametrize("attributes", ['time="NaN"', 'time="undefined"', 'time="0" status="notrun"'])
def test_a_case_that_was_not_timed_is_not_free(write, attributes):
    xml = f'<testsuite><testcase name="first" time="4"/><testcase name="second" {attributes}/></testsuite>'
    with pytest.warns(UserWarning, match="no duration for second"):
        assert Suite.load(write(LCOV), junit=write(xml, "r.xml")).costs.tolist() == [4, 4]
