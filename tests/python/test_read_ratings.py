import gzip
import itertools

import numpy as np
import pandas as pd
import pytest

import longgrain as lg

ROWS = [
    ("007", "0104257", 4.5),
    ("7", "104257", 3.0),
    ("Zoë", "tt-9", -1.0),
    ("NA", "0104257", 10.0),
    ("007", "1e3", 0.0),
    ("A3SGXH7AUHU8GW", "72048431380967004", 2.5),
    ("A3SGXH7AUHU8GX", "72048431380967005", 2.5),
]


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "ratings.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return lg.io.read_ratings(path, **options)

    return read_content


def triples(ratings):
    return list(zip(ratings.users, ratings.items, ratings.values, strict=True))


def as_text(delimiter=",", header=(), timed=False, line_end="\n", quote=""):
    rows = [
        [quote + user + quote, quote + item + quote, f"{value:g}", *["1365029107"] * timed]
        for user, item, value in ROWS
    ]
    return "".join(delimiter.join(row) + line_end for row in [*([header] if header else []), *rows])


@pytest.mark.parametrize("delimiter", ["::", "\t", ",", ";", "|", " ", "   ", ", ", " :: "])
def test_ids_are_kept_as_written_in_every_form(read, delimiter):
    headers = [(), ("userId", "movieId", "rating", "timestamp"), ("wer", "was", "wie", "time")]
    for header, timed, line_end, quote in itertools.product(
        headers, (False, True), ("\n", "\r\n", "\r", "\n\n"), ("", '"')
    ):
        ratings = read(as_text(delimiter, header[: 3 + timed], timed, line_end, quote))
        assert triples(ratings) == ROWS
        assert ratings.columns == list((header or "1234")[: 3 + timed])
        assert (ratings.times is not None) == timed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
def test_encodings_and_gzip(read, encoding):
    content = as_text("::").encode(encoding)
    assert triples(read(content)) == triples(read(gzip.compress(content))) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "Ratings of May 2024\n\nuser,item,rating\nann,x,4.5\nbob,y,2",
        "% bip weighted\n% 2 2 2\nann x 4.5\n#later\n# cy z 1\nbob\ty 2 \n",
        "user,item,rating\nann,x,4.5\n,,\nuser,item,rating\nbob,y,2\n",
        "user,item,rating,,\nann,x,4.5,,\nbob,y,2,,\n",
        "```csv\nann,x,4.5\nbob,y,2\n```\n",
        "sep=;\nuser;item;rating\nann;x;4,5\nbob;y;2\n",
        'ann,x,"4,5"\nbob,y,+2\n',
        "Rating,Movie,Critic\n4.5,x,ann\n2,y,bob\n",
        "# item user rating\nx ann 4.5\ny bob 2\n",
        ",who,what,how\n0,ann,x,4.5\n1,bob,y,2\n",
        '"who" "what" "how"\n"1" "ann" "x" 4.5\n"2" "bob" "y" 2\n',
        "Id,ProductId,UserId,ProfileName,Votes,Score,Time\n1,x,ann,A,0,4.5,9\n2,y,bob,B,1,2,9\n",
        'user,item,rating,review\nann,x,4.5,"Good, and ""long"".\nVery."\nbob,y,2,\n',
        "user,item,genres,rating\nann,x,a|b|c,4.5\nbob,y,d|e|f,2\n",
    ],
)
def test_what_surrounds_the_ratings(read, text):
    assert triples(read(text)) == [("ann", "x", 4.5), ("bob", "y", 2)]


def test_names_with_blanks_commas_and_quotation_marks(read):
    names = ['Good, the "Bad"', "2001: A Space Odyssey", "#Alive", "=1+1", "Apollo 13", "a::b"]
    frame = pd.DataFrame({"user": names, "item": names[::-1], "rating": np.arange(6.0)})
    for delimiter in ",\t;":
        found = read(frame.to_csv(sep=delimiter, index=False))
        assert triples(found) == list(frame.itertuples(index=False, name=None))
    assert read('ann::"Crocodile" Dundee::4\n').items[0] == '"Crocodile" Dundee'


def test_repeats_keep_the_latest_or_the_mean_or_all(read):
    text = "a,x,1,300\nb,x,5,100\na,x,2,100\na,x,6,200\n"
    assert triples(read(text)) == [("a", "x", 1), ("b", "x", 5)]
    assert triples(read(text, columns=[1, 2, 3])) == [("b", "x", 5), ("a", "x", 6)]
    assert triples(read(text, repeats="mean")) == [("a", "x", 3), ("b", "x", 5)]
    assert (read(text).repeats, read(text, repeats="keep").repeats) == (2, 0)
    assert read(text, repeats="keep").values.tolist() == [1, 5, 2, 6]


def test_iso_dates_are_read_and_doubtful_ones_are_not(read):
    dates = [
        "2024-02-29",
        "2024-02-29 13:05",
        "2024-02-29T13:05:07.5Z",
        "1999-12-31T23:00:00-05:30",
    ]
    ratings = read("".join(f"u,{date[::-1]},3,{date}\n" for date in [*dates, "2023-02-29"]))
    assert ratings.times[:4].tolist() == [pd.Timestamp(date).timestamp() for date in dates]
    assert np.isnan(ratings.times[4])
    assert read("u,i,3,01/02/2024\n").times is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of a user, an item and a rating"),
        ("user,item,rating\n", "no rows of"),
        ("1,2\n3,4\n", "no rows of"),
        ("1,2,3\n1,3,good\n", "line 2: the rating 'good' is not a finite number"),
        ("1,2,good\n1,3,4\n", "line 1: the rating 'good' is not"),
        ("ann,x,N/A\nbob,y,4\n", "line 1: the rating 'N/A' is not"),
        ("ann,x,\nann,y,4\n", "line 1: the rating is missing"),
        ("1,2,3\n1,3,nan\n", "line 2: the rating 'nan' is not"),
        ("1,2,3\n1,3,1e999\n", "line 2: the rating '1e999' is not"),
        ("1,2,3\n,3,4\n", "line 2: the user is missing"),
        ("1::2::3\n1::4::5\n1::3", "line 3: this row has 2 cells, but the others have 3"),
        ("1,2\n1,3,4\n1,4,5\n", "line 1: this row has 2 cells"),
        ("u,a,3\nu,b,4\nu,Good, Bad,4\n", "line 3: this row has 4 cells"),
        ('u,a,3\nu,"b,4\nu,c,4\n', "line 2: a quotation mark opens here"),
        ("u;a;3.5\nu;b;4,5\n", "line 2: the rating '4,5' does not have '.' as its decimal mark"),
        ("u;a;1,234\n", "decimals or thousands"),
        ("0,1,2\n5,6,3\n", "line 1: .* --header or --no-header"),
        ("1,2,881250949,3\n", "the columns are 1, 2, 3, 4; name the user"),
        ("a,b,c,d,e\n1,2,3,4,5\n", "the columns are a, b, c, d, e; name the user"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=f"ratings.txt.*{message}"):
        read(text)


def test_options_settle_what_is_in_doubt(read):
    assert len(read("0,1,2\n5,6,3\n", header=False)) == 2
    assert triples(read("0,1,2\n5,6,3\n", header=True)) == [("5", "6", 3)]
    assert triples(read("a,b,c,d,e\n1,2,3,4,5\n", columns=["E", "a", 3])) == [("5", "1", 3)]
    assert triples(read("9 9 9\nu~a~1,234\n", delimiter="~", decimal=",", skip_rows=1)) == [
        ("u", "a", 1.234)
    ]
    for options in ({"columns": [1, 1, 2]}, {"repeats": "first"}, {"delimiter": "->"}):
        with pytest.raises(ValueError, match=f"{next(iter(options))} is"):
            read("u,a,3\n", **options)


def test_a_long_file_and_a_fault_far_down_it(read):
    users = np.random.default_rng(0).integers(0, 10**9, 20_000).astype(str)
    text = "".join(f"{user}\t{at % 3000}\t{at % 5}\n" for at, user in enumerate(users))
    ratings = read(text)
    assert ratings.users.tolist() == users.tolist()
    assert ratings.item_ids.tolist() == [str(item) for item in range(3000)]
    assert triples(ratings[ratings.values == 4][:1]) == [(users[4], "4", 4)]
    with pytest.raises(ValueError, match="line 20001: the item is missing"):
        read(text + "5\t\t3\n")


def test_a_log_of_times_is_not_taken_for_ratings(read):
    text = "1,10,1365029107\n2,11,1365029342\n"
    with pytest.raises(ValueError, match="--columns"):
        read(text)
    assert read(text, columns=[1, 2, 3]).values[0] == 1365029107
