"""Tables as people save them give the clean file's rows, or a message with the row and cause."""

import csv
import io

import pytest
from hypothesis import given, settings, strategies as st

from kb import InputError
from kb.io import streams
from kb.io.tables import read_columns, read_table

PAIR = ("entity", "type")
SCORED = (*PAIR, "score")
ROWS = [("Ada King", "Poet"), ("Bo Lind", "Actor")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, columns=PAIR, name="table.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, columns).drop("line").rows()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffAda King\tPoet\r\n\r\n Bo Lind \t Actor\r\n",
        "Ada King\tPoet\rBo Lind\tActor",
        "Ada King\tPoet\t7\nBo Lind\tActor\t0\n",
        "Ada King, Poet\nBo Lind, Actor\n",
        "sep=;\nAda King;Poet\nBo Lind;Actor\n",
        "sep=|\nAda King|Poet\nBo Lind|Actor\n",
        "Our list;\n;\nFull name;Profession\nAda King;Poet\nBo Lind;Actor\n",
        "Exported, 2024\n\nperson,job\nAda King,Poet\nBo Lind,Actor\n",
        "# made by hand\nAda King\tPoet\nBo Lind\tActor\n",
        ",type,id,name\n0,Poet,m.1,Ada King\n1,Actor,m.2,Bo Lind\n",
        "name,cuisine,score\nAda King,Poet,1\nBo Lind,Actor,2\n",
        ",Ada King,Poet,\n,Bo Lind,Actor,\n",
        "name\ttype\nAda King\tPoet\n\ufeffname\ttype\nBo Lind\tActor\n",
    ],
)
def test_forms_of_one_table(read, text):
    assert read(text) == ROWS


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(
    "first",
    [
        ("NA", "1984"),
        ('"Weird Al" Yankovic', "Actor"),
        ('Alfred "Centennial" Johnson', "Sailor"),
        ("Motown", "Label"),
        ("Name", "Actor"),
        ("My Name", "Working class"),
    ],
)
def test_a_real_first_row_is_kept(read, first, separator):
    assert read("\n".join(map(separator.join, [first, *ROWS]))) == [first, *ROWS]


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("list.csv", "Davis, Jr.\nKing, Ada\n", ["Davis, Jr.", "King, Ada"]),
        ("list.csv", 'name\n"Davis, Jr."\nAda\n', ["Davis, Jr.", "Ada"]),
        ("list.csv", "Ada,1\nBo,2\n", ["Ada", "Bo"]),
        ("list.txt", "urn:Paris,_Texas\n", ["urn:Paris,_Texas"]),
        ("list.txt", "Our list\n\nentity\nAda\n", ["Ada"]),
        ("list.txt", "label;name\nx;Ada\n", ["Ada"]),
        ("list.csv", '"Ada\nKing"\nBo\n', ["Ada\nKing", "Bo"]),
        ("list.txt", "", []),
    ],
)
def test_lists(read, name, text, names):
    assert read(text, ("entity",), name) == [(name,) for name in names]


def test_the_relations_own_column_wins(tmp_path):
    (tmp_path / "wide.csv").write_text("name,profession,nationality\nAda,Poet,Peru\n")
    assert (
        read_table(tmp_path / "wide.csv", PAIR, headings=["nationality"])["type"].item() == "Peru"
    )


def test_scores_as_spreadsheets_save_them(read):
    assert [row[2] for row in read("A;x;7,0\nB;x;3.0\nA;x;7\n", SCORED)] == [7, 3, 7]
    assert read("Wer;Was;Score\nA;x;1\n", SCORED) == [("A", "x", 1)]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("A\tx\t1\nB\tx\t8\n", SCORED, 'line 2: the score is "8"'),
        ("A\tx\tNA\nB\tx\t1\n", SCORED, 'line 1: the score is "NA"'),
        ("A\tx\t1\n\na\tX\t2\n", SCORED, "line 3: .* score 2 here and 1 on line 1"),
        ("Ada King\nBo\tActor\n", PAIR, "line 1: the type is missing.*title"),
        ("Davis, Jr.,Actor\nBo,Actor\n", PAIR, "line 1: .*more than 2 values"),
        ("King, Ada,Poet\nLind, Bo,Actor\n", PAIR, "line 1: the comma in a name"),
        ("Ada,Odes\nBo\n", ("entity", "text"), "line 2: the text is missing"),
        ("Ada,Odes, and songs\n", ("entity", "text"), "line 1: .*more than 2 values"),
        ('Bo,Actor\n"Ada,Poet\n', PAIR, "line 2: a quote opens"),
        ("Wer\tWas\tPunkte\nA\tx\t1\n", PAIR, "line 1: this could be a header"),
        ("name\tBeruf\nA\tx\n", PAIR, "line 1: this could be a header"),
        ("Wer\tKennung\nA\tm.1\n", ("entity", "id"), "line 1: this could be a header"),
        ("Ada\tPoet\nname\ttype\nBo\tActor\n", PAIR, "line 2: .*header, with data above"),
        ("A\tx\nRené\tx\n".encode("latin-1"), PAIR, "line 2: .*UTF-8"),
        ("A\tx\n".encode("utf-16"), PAIR, "line 1: .*UTF-8"),
        ("A\tx\n".encode("utf-16-le"), PAIR, "line 1: .*UTF-8"),
    ],
)
def test_faults_name_their_row(read, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(content, columns)


def test_a_tab_in_a_quoted_name_does_not_shift_the_row(read):
    with pytest.raises(InputError, match="line 2: a quoted name has a tab"):
        read('Bo\tActor\n"Ada\tKing"\tPoet\n', name="a.kb")


def test_a_trailing_separator_adds_no_column(tmp_path):
    (path := tmp_path / "a.csv").write_text("name,,sales,\nAda,x,1,\nBo,,2,\n")
    assert read_columns(path).columns == ["name", "column 2", "sales"]


def test_the_limit_on_a_line(read):
    with pytest.raises(InputError, match=r"line 2: .*longer than 16 MB"):
        read(b"A\tx\n" + b"B" * streams.MAX_LINE_BYTES + b"\tx\nC\tx\n")


names = st.text(" ,;\"'.-éß漢Nab1", min_size=1, max_size=8).map(lambda text: f"X{text}".strip())


@settings(max_examples=300)
@given(
    rows=st.lists(st.tuples(names, names), min_size=1, max_size=5),
    separator=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    top=st.sampled_from([[PAIR], [("A title",), (), PAIR]]),
)
def test_whatever_a_spreadsheet_writes_is_read_back(read, rows, separator, quoting, end, top):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(top + rows)
    assert read(text.getvalue()) == rows


@given(st.lists(st.tuples(names, names), max_size=5))
def test_tabbed_files_need_no_quotes(read, rows):
    assert read("".join(f"{entity}\t{type}\n" for entity, type in rows), name="a.kb") == rows


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*'\t,;"\n\r 7a#', "name", "type", "score", "sep=", "id"])),
    st.sampled_from([("entity",), PAIR, SCORED, ("entity", "id"), ("entity", "text")]),
)
def test_any_text_gives_rows_or_a_message(read, pieces, columns):
    try:
        rows = read("".join(pieces), columns)
    except InputError as error:
        assert ", line " in str(error)
    else:
        assert all(row[0] for row in rows)


@settings(max_examples=200)
@given(text=st.text("ab\r\n", max_size=30), size=st.integers(1, 9))
def test_blocks_hold_whole_numbered_lines(tmp_path_factory, text, size):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_bytes(text.encode())
    numbered = [
        row
        for first, block in streams.line_blocks(path, size)
        for row in enumerate(block.decode().splitlines(), first)
    ]
    assert numbered == list(enumerate(text.splitlines(), 1))
