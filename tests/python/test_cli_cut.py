import json
import unicodedata

import pytest

from longgrain.cli import main
from saved_forms import FORMS, saved

EDGES = "007 Zoë 5\nZoë c 1.5\nc d 5\nd 007 1\n"
CSV = EDGES.replace(" ", ",")
MARKET = "%%MatrixMarket matrix coordinate real symmetric\n4 4 4\n2 1 5\n3 2 1.5\n4 3 5\n4 1 1\n"
SPELLINGS = {
    "csv": "source,target,weight\n" + CSV,
    "other headings": "person,friend,calls\n" + CSV,
    "title": "Calls among friends\n\nfrom,to,calls\n" + CSV + ",,\n",
    "europe": "sep=;\nvon;nach;Gewicht\n" + EDGES.replace(" ", ";").replace(".", ","),
    "blanks and decimal commas": EDGES.replace(".", ","),
    "snap": "# Nodes: 4\n#FromNodeId\tToNodeId\n% sym\n" + EDGES.replace(" ", "\t"),
    "quoted": '"007", "Zoë", 5\n"Zoë", "c", 1.5\n"c", "d", 5\n"d", "007", 1\n',
    "networkx": "007 Zoë {'weight': 5}\nZoë c {'a': 2, 'weight': 1.5}\nc d {'weight': 5}\nd 007 {}",
    "pandas": ",weight,target,source\n0,5,Zoë,007\n1,1.5,c,Zoë\n2,5,d,c\n3,1,007,d\n",
    "r": '"from" "to" "w"\n' + "".join(f'"{i}" {e}\n' for i, e in enumerate(EDGES.splitlines())),
    "gephi": "Source,Target,Type,Weight\n007,Zoë,U,5\nZoë,c,U,1.5\nc,d,U,5\nd,007,U,1\n",
    "repeats and loops": "007 Zoë 5\nZoë c 1\nZoë c .5\nc Zoë 1.5\nc d 5\nd 007 1\nd d 9",
}


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["cut", *map(str, arguments)])
        return stopped.value.code, *capsys.readouterr()

    return run


def solved(run, *arguments):
    status, out, err = run(*arguments, "--json")
    assert (status, err) == (0, "")
    result = json.loads(out)
    assert result["summary"]["status"] == "optimal"
    parts = [result["terminals"][label] for label in result["labels"]]
    return result["value"], dict(zip(result["nodes"], parts, strict=True))


@pytest.mark.parametrize(
    "content",
    [*SPELLINGS.values(), *(form(EDGES) for form in FORMS.values())],
    ids=[*SPELLINGS, *FORMS],
)
def test_every_form_of_an_edge_list_gives_one_cut(run, tmp_path, content):
    expected = {"007": "007", "Zoë": "007", "c": "c", "d": "c"}
    assert solved(run, saved(tmp_path, content), "007,c") == (2.5, expected)


@pytest.mark.parametrize("header", ["", "source,target\n", "node 1,node 2\n"])
def test_unweighted_names_with_blanks_and_hashes(run, tmp_path, header):
    graph = saved(tmp_path, header + "New York,#ai\n#ai,Oslo\nNew York,Oslo\nOslo,Rome\n")
    value, parts = solved(run, graph, saved(tmp_path, "New York\nRome\n", "terminals"))
    assert (value, list(parts.values())) == (1, ["New York"] * 3 + ["Rome"])


@pytest.mark.parametrize("name", ["g.mtx", "g.txt"])
@pytest.mark.parametrize(
    ("terminals", "parts"),
    [
        ("1\n3\n", "1133"),
        ("1 3", "1133"),
        ("# seeds\nterminal\n1\n3\n", "1133"),
        ("node,class\n1,a\n3,b\n2,a\n", "aabb"),
        (",note,terminal,node\n0,x,a,1\n1,y,b,3\n", "aabb"),
        ("1 a\n3 b\n4 c\n", "aabc"),
    ],
)
def test_matrix_market_and_forms_of_terminals(run, tmp_path, name, terminals, parts):
    _, found = solved(run, saved(tmp_path, MARKET, name), saved(tmp_path, terminals))
    assert found == dict(zip("1234", parts, strict=True))


def test_the_report_and_the_file_of_parts(run, tmp_path):
    graph, output = saved(tmp_path, "=1+1 -2 3\n-2 c 1\n"), tmp_path / "parts.csv"
    status, out, _ = run(graph, "=1+1,c", "-o", output)
    assert status == 0
    for line in "3 nodes in 2 rows, from columns 1, 2, 3", "value   1\n", "status  optimal":
        assert line in out
    assert output.read_text() == "node,part\n'=1+1,'=1+1\n-2,'=1+1\nc,c\n"


def test_flags_settle_what_is_ambiguous(run, tmp_path):
    assert solved(run, saved(tmp_path, "a b 2\nb a 3\n"), "a,b", "--add-directions")[0] == 5
    assert solved(run, saved(tmp_path, "a b 9 2\n"), "a,b", "--columns", "1,2,4")[0] == 2
    assert solved(run, saved(tmp_path, "a;b;1,500\n"), "a,b", "--decimal", ",")[0] == 1.5
    assert solved(run, saved(tmp_path, "2 1\na b 7\n"), "a,b", "--skip-rows", "1")[0] == 7
    assert solved(run, saved(tmp_path, "u v\n"), "u,v", "--no-header")[0] == 1


def test_a_limit_exits_with_one(run, tmp_path):
    status, out, err = run(saved(tmp_path, EDGES), "007,c", "--max-iter", 0)
    assert (status, "iteration_limit" in out, "--max-iter" in err) == (1, True, True)


@pytest.mark.parametrize(
    ("graph", "terminals", "message"),
    [
        (EDGES + "c e -1\n", "c\nd", "graph, line 5: the weight is '-1'"),
        (EDGES + "c e heavy\n", "c\nd", "graph, line 5: the weight is 'heavy'"),
        ("c e heavy\n" + EDGES, "c\nd", "graph, line 1: the weight is 'heavy'"),
        ("x y nan\n" + EDGES, "c\nd", "graph, line 1: the weight is 'nan'"),
        (EDGES + "c e\n", "c\nd", "graph, line 5: this row fills 2"),
        ("4 4\n" + EDGES, "c\nd", "--skip-rows"),
        (EDGES + "d c 6\n", "c\nd", "line 5: the edge from d to c weighs 6, and the one back 5"),
        ("a b 9 2\n", "a\nb", "--columns"),
        ("a;b;1,500\n", "a\nb", "--decimal"),
        ("", "a\nb", "there are no edges"),
        (MARKET.replace("1.5", "-1"), "1\n2", "row 2, column 3: the weight is -1"),
        (MARKET, "0\n3", "line 1: '0' is not a node of"),
        (EDGES, "7\nc\nd", "terminals, line 1: '7' is not a node of"),
        (EDGES, "c", "at least 2 terminals"),
        (EDGES, "", "at least 2 terminals"),
        (EDGES, "c x\nc y", "line 2: 'c' is in both 'x' and 'y'"),
        (EDGES, "c x\nd", "line 2: every row must hold"),
    ],
    ids=range(17),
)
def test_bad_input_is_named_in_one_line(run, tmp_path, graph, terminals, message):
    status, out, err = run(saved(tmp_path, graph, "graph"), saved(tmp_path, terminals, "terminals"))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize("heading", ["timestamp", "Year", "edge_id", "key"])
def test_a_time_or_an_id_is_no_weight(run, tmp_path, heading):
    graph = tmp_path / "graph.csv"
    graph.write_text(f"source,target,{heading}\na,b,2019\nb,c,2020\n")
    assert json.loads(run(graph, "a,c", "--json")[1])["value"] == 1


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_terminal_is_found_however_its_accents_are_written(run, tmp_path, forms):
    graph = saved(tmp_path, unicodedata.normalize(forms[0], EDGES))
    assert solved(run, graph, unicodedata.normalize(forms[1], "Zoë,c"))[0] == 2.5
