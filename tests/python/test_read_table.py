"""Tables as people save them give the same numbers, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import longgrain as lg

VALUES = [[0.5, 1.25], [1250.75, -2.5], [3.0, 4.0]]
CLEAN = "x,y\n0.5,1.25\n1250.75,-2.5\n3,4\n"
BODY = CLEAN.removeprefix("x,y\n")
NAMED = "name,x,y\nZoë,0.5,1.25\nSite 4,1250.75,-2.5\n#3,3,4\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return lg.io.read_table(path, **options)

    return read_content


SAME_NUMBERS = {
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": 'x,y\n"0,5","1,25"\n"1250,75","-2,5"\n3,4\n',
    "thousands commas": CLEAN.replace("1250.75", '"1,250.75"'),
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u00a0250"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponents": CLEAN.replace("1250.75", "1.25075E+3").replace("0.5", "5D-1"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + BODY,
    "utf-16": NAMED.encode("utf-16"),
    "utf-16 with no mark": NAMED.encode("utf-16-be"),
    "utf-32": NAMED.encode("utf-32"),
    "latin-1": NAMED.encode("latin-1"),
    "gzip": gzip.compress(EUROPEAN.encode("utf-16")),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n \n,\n"),
    "title": "Survey, 2024 edition\n\n" + CLEAN,
    "padded title": "Survey 2024;\n;\n" + EUROPEAN,
    "title and no header": "Survey 2024\n" + BODY,
    "title and spaces": "Survey 2024\n" + CLEAN.replace(",", " "),
    "metadata": "Year,2024\nRows,3\n\n" + NAMED,
    "metadata of the same width": "Year,2024\nRows,3\n\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\nkm,km\n"),
    "comments": "# made by hand\n" + CLEAN.replace("3,4", "# 9,9\n3,4"),
    "excel's hint": "sep=;\n" + EUROPEAN,
    "footnote": CLEAN + "\nSource: our survey of 2024\n",
    "repeated header": CLEAN.replace("3,4", "x,y\n3,4"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "names": NAMED,
    "names and no header": NAMED.split("\n", 1)[1],
    "names and tabs": "Site 1\t0.5\t1.25\nSite 2\t1250.75\t-2.5\nSite 3\t3\t4\n",
    "quoted names": 'name,x,y\n"a, b",0.5,1.25\n"c\nd",1250.75,-2.5\n"e ""1""",3,4\n',
    "dates": "day,x,y\n2024-01-31,0.5,1.25\n2024-02-01 10:30,1250.75,-2.5\n2024-02-02,3,4\n",
    "dotted dates": "day;x;y\n31.01.2024;0,5;1,25\n01.02.2024;1250,75;-2,5\n2.2.24;3;4\n",
    "id column": "id,x,y\n17,0.5,1.25\n5,1250.75,-2.5\n6,3,4\n",
    "pandas": pd.DataFrame(VALUES, columns=["x", "y"]).to_csv(),
    "pandas with no names": pd.DataFrame(VALUES).to_csv(),
    "pandas with row names": pd.DataFrame(VALUES, index=list("abc")).to_csv(),
    "r's write.csv": '"","x","y"\n"1",0.5,1.25\n"2",1250.75,-2.5\n"3",3,4\n',
    "r's write.table": '"x" "y"\n"1" 0.5 1.25\n"2" 1250.75 -2.5\n"3" 3 4\n',
    "r's matrix": '"1" "2"\n"1" 0.5 1.25\n"2" 1250.75 -2.5\n"3" 3 4\n',
    "quoted numbers as headings": '"1","2"\n' + BODY,
    "pandas with a repeated index": pd.DataFrame(VALUES, [0, 1, 0], ["x", "y"]).to_csv(),
    "pandas under a title": "Costs,,\n" + pd.DataFrame(VALUES).to_csv(),
    "starting at B2": ",,,\n,,1,2\n,P,0.5,1.25\n,Q,1250.75,-2.5\n,R,3,4\n",
    "crossed corner": "from/to,1,2\n1,0.5,1.25\n2,1250.75,-2.5\n3,3,4\n",
    "packed dates": "date,x,y\n20240131,0.5,1.25\n20240201,1250.75,-2.5\n20240202,3,4\n",
    "numpy's savetxt": "# x y\n" + BODY.replace(",", " "),
}


@pytest.mark.parametrize("form", SAME_NUMBERS)
def test_every_form_gives_the_same_numbers(read, form):
    assert read(SAME_NUMBERS[form]).values.tolist() == VALUES


def test_the_table_says_what_it_used(read):
    table = read("Survey\n\n" + NAMED.replace("\n", ",ok\n"))
    assert (table.columns, table.ignored, table.has_header) == (["x", "y"], ["name", "ok"], True)
    assert (table.row_names, list(table.lines)) == (["Zoë", "Site 4", "#3"], [4, 5, 6])
    assert read(SAME_NUMBERS["units"]).columns == ["x", "y"]
    assert read(",depot,x\n0,Lille,5\n1,Paris,6\n").row_names == ["Lille", "Paris"]
    assert (read(BODY).columns, read(BODY).has_header) == (["1", "2"], False)


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("0,1\n1,0\n", {}, [[0, 1], [1, 0]]),
        ("# cost matrix\n1 2 3\n4 5 6\n", {}, [[1, 2, 3], [4, 5, 6]]),
        ("Cost matrix\n0 2 3\n2 0 6\n", {}, [[0, 2, 3], [2, 0, 6]]),
        ("# name: C\n# rows: 2\n# columns: 3\n 1 2 3\n 4 5 6\n", {}, [[1, 2, 3], [4, 5, 6]]),
        ("row,NO\n1,5\n2,3\n", {}, [[1, 5], [2, 3]]),
        ('"x"\n"1" 0.2\n"2" 0.8\n', {}, [[0.2], [0.8]]),
        ("x y\n1 5 6\n2 7 8\n", {"header": True}, [[5, 6], [7, 8]]),
        ("x y\n1 5 6\n2 7 8\n", {"header": False}, [[1, 5, 6], [2, 7, 8]]),
        ("Plant,A\n1,4\n2,7\n", {"row_names": True}, [[4], [7]]),
        ("id,A\n1,4\n2,7\n", {"row_names": False}, [[1, 4], [2, 7]]),
        ("7", {}, [[7]]),
        ("weight\n0.5\n2\n", {}, [[0.5], [2]]),
        ("0,05\n1,5\n", {}, [[0.05], [1.5]]),
        ("inf,1\n1,Infinity\n", {}, [[np.inf, 1], [1, np.inf]]),
        ("w\n0,25\n0,75\n", {"decimal": ","}, [[0.25], [0.75]]),
        ("w\n0,25\n0,75\n", {"delimiter": "comma"}, [[0, 25], [0, 75]]),
        ("1,234;5\n6;7\n", {"decimal": "."}, [[1234, 5], [6, 7]]),
        ("0,1\n0.5,2.5\n", {"header": True}, [[0.5, 2.5]]),
        ("0,1\n0.5,2.5\n", {"header": False}, [[0, 1], [0.5, 2.5]]),
        ("2 3\n1 2 3\n4 5 6\n", {"skip_rows": 1}, [[1, 2, 3], [4, 5, 6]]),
        (NAMED, {"columns": ["Y", 2]}, [[1.25, 0.5], [-2.5, 1250.75], [4, 3]]),
        ("x,share\n1,5%\n2,6%\n", {"columns": ["x"]}, [[1], [2]]),
        ("имя,x\nа,1\n".encode("koi8-r"), {"encoding": "koi8-r", "columns": ["x"]}, [[1]]),  # noqa: RUF001
    ],
)
def test_small_tables_and_the_options_that_settle_doubt(read, content, options, values):
    assert read(content, **options).values.tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("x,y\n", "no rows of numbers"),
        (CLEAN.replace("1250.75", ""), "line 3, column x: the value is missing"),
        (CLEAN.replace("0.5,1.25", "NA,NA"), "line 2, column x: the value is missing"),
        (CLEAN.replace("0.5,1.25", "ND,ND"), "line 2, column x: 'ND' is not a number"),
        ("a,b,c\nND,<LOD,NA\n1,2,3\n4,5,6\n", "line 2, column a: 'ND' is not a number"),
        ("day,x,y\nMon,,\nTue,,\nWed,1,2\n", "line 2, column x: the value is missing"),
        ("P,C,C\nT,x,y\nDate,,\n2024-01,,\n2024-02,1,2\n", "line 4, column x: the value is"),
        (CLEAN.replace("0.5", "O.5"), "line 2, column x: 'O.5' is not a number"),
        (CLEAN.replace("1250.75", "#DIV/0!"), "line 3, column x: the value is missing"),
        ("#N/A,2,3\n4,5,6\n7,8,1\n", "line 1, column 1: the value is missing"),
        ("1;2;3\n#NV;5;6\n7;8;1\n", "line 2, column 1: the value is missing"),
        ("1;2;3\n######;5;6\n7;8;1\n", "line 2, column 1: the value is missing"),
        ("1;2;3\n#Wert;5;6\n7;8;1\n", "line 2, column 1: '#Wert' is not a number"),
        ("A,B,C\n4,x,1\n7,x,2\n1,2,3\n", "line 2, column B: 'x' is not a number"),
        ("[[1 2 3 4]\n [4 5 6 7]]\n", "line 1, column 1: .* is not a number"),
        ('x\n0.5\n""\n1.5\n', "line 3, column x: the value is missing"),
        ("w\n20%\n80%\n", "line 2, column w: '20%' is not a number"),
        ("Menge\n1.200\n950\n", "line 2: '1.200' could have decimals or thousands"),
        ("x y\n1 5 6\n2 7 8\n", "line 1: this could be a header or a title"),
        ("0,1,2\n4.5,5.25,6\n7.5,8.5,9.5\n", "line 1: this could be a header"),
        (CLEAN.replace("1250.75", "1_250"), "line 3, column x: '1_250' is not a number"),
        (CLEAN + "5", "line 5: this row has 1 cells, but the others have 2"),
        (CLEAN.replace("3,4", "3,4,5"), "line 4: this row has 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1: this row does not match.*--skip-rows"),
        (CLEAN.replace("3,4", "Part: two\n3,4"), "line 4: 'Part: two' interrupts the table"),
        (CLEAN + "NA,\n", "line 5, column x: the value is missing"),
        (NAMED + "Site 5,,\n", "line 5, column x: the value is missing"),
        (NAMED + "Total,1254.25,2.75\n", "line 5: 'Total' looks like a totals row"),
        (NAMED.replace("Zoë", '"Zoë'), "line 2: a quotation mark opens here"),
        ("x,share\n1,5%\n2,6%\n", "line 2, column share: '5%' is not a number.*--columns"),
        ("x;y\n1,5;2\n2.5;3\n", "line 3, column x: '2.5' does not have ',' as its decimal mark"),
        ("x;y\n1,234;2\n5;3\n", "line 2: '1,234' could have decimals or thousands.*--decimal"),
        ("x;y\n1.234;2\n5;3\n", "line 2: '1.234' could have decimals or thousands.*--decimal"),
        ("w\n0,25\n0,75\n", "line 2: '0,25' could be one number or two.*--decimal"),
        ("0,1\n0.5,2.5\n", "line 1: this could be a header.*--header"),
        ("site,2020,2021\na,0.5,2.5\n", "line 1: this could be a header.*--header"),
        (BODY.replace("0.5", "O.5"), "line 1: this could be a header.*--header"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (b"PK\x03\x04....", "Excel workbook.*save it as CSV"),
        (bytes(range(256)), "binary data"),
    ],
)
def test_doubt_and_damage_are_named(read, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "top",
    [
        "day,Ca,Na,K",
        "day,Ca,Na,K\n,mmol/L,-,kPa",
        "day,Ca,Na,K\nunit,mg/dL,mg/dL,ppm",
        "day,Ca,Na,K\n,-,-,-",
        "day,Ca,Na,K\n,$,-,-",
        "day,Ca,Na,K\n,mEq,mEq,NTU",
        "day,Ca,Na,K\nUnits,mEq,IU,NTU",
        "day,Ca,Na,K\nUTC,mEq,mg/L,NTU",
        "Price,Close,Close,Close\nTicker,Ca,Na,K\nDate,,,",
    ],
)
def test_the_row_of_names_is_found(read, top):
    table = read(top + "\n2024-01-01,0.5,1,2\n2024-01-02,3,4,5\n")
    assert (table.columns, table.values.tolist()) == (["Ca", "Na", "K"], [[0.5, 1, 2], [3, 4, 5]])


@pytest.mark.parametrize("top", ["day,Ions,Ions\n,Mg,Ca", "when,first,second\nday,Fe,Ca"])
def test_a_second_row_of_names_is_not_taken_for_units(read, top):
    assert read(top + "\nMon,0.5,1\nTue,3,4\n").columns == top.split(",")[-2:]


def test_a_fault_far_below_the_sampled_rows_is_found(read):
    with pytest.raises(ValueError, match="line 5002, column y"):
        read("x,y\n" + "1,2\n" * 5000 + "1,two\n")


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.integers(2, 5).flatmap(
        lambda width: st.lists(
            st.lists(st.floats(-1e9, 1e9), min_size=width, max_size=width), min_size=1, max_size=6
        )
    ),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", ".")]),
    st.booleans(),
    st.booleans(),
)
def test_what_pandas_writes_is_read_exactly_or_refused(
    tmp_path_factory, rows, marks, header, named
):
    frame = pd.DataFrame(rows).add_prefix("c").add_prefix("r", axis=0)
    path = tmp_path_factory.getbasetemp() / "frame.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], header=header, index=named)
    try:
        table = lg.io.read_table(path)
    except ValueError as error:
        if "could have decimals or thousands" not in str(error):
            raise
        table = lg.io.read_table(path, decimal=marks[1])
    assert table.values.tolist() == rows


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(st.text('01.,;\t "#e-x\n', max_size=30))
def test_any_text_gives_a_table_or_names_the_file(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_text(text)
    try:
        outcome = lg.io.read_table(path).values.size > 0
    except ValueError as error:
        outcome = str(error).startswith(str(path))
    assert outcome


def test_accents_are_kept_unless_the_file_writes_them_both_ways(read):
    apart, composed = "Zoe\u0308", "Zo\u00eb"
    assert read(f"name,x\n{apart},1\nAl,2\n").row_names == [apart, "Al"]
    assert read(f"name,x\n{apart},1\n{composed},2\n").row_names == [composed, composed]
    assert read(f"name,x\n\u2126,1\n{composed},2\n").row_names == ["\u2126", composed]


def test_short_lines_are_reckoned_before_they_are_split(read, monkeypatch):
    asked = []
    monkeypatch.setattr(lg._core, "require_memory", lambda size, *_: asked.append(size))
    read("1\n" * 1000)
    assert max(asked) == 2000 + 64 * 1000


def test_only_a_table_is_sent_to_npy_for_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(lg.io._text, "MAX_BYTES", 4)
    (path := tmp_path / "large.csv").write_text("a,b,1\n")
    with pytest.raises(ValueError, match=r"4 GiB; save it as \.npy"):
        lg.io.read_table(path)
    with pytest.raises(ValueError, match="4 GiB; use part of the file"):
        lg.io.read_ratings(path)
