"""Results as files."""

import polars as pl
import pytest

from kb import InputError
from kb.io.tables import read_table
from triplescore.cli.output import write_table


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_csv_holds_no_formula_and_reads_back(tmp_path, dtype):
    names = ["=1+1", "+44", "-M-", "@home"]
    table = pl.DataFrame({"name": pl.Series(names, dtype=dtype), "type": "x", "=n": -1})
    write_table(table, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["name,type,'=n", *(f"'{name},x,-1" for name in names)]
    assert read_table(tmp_path / "out.csv", ("entity", "type"))["entity"].to_list() == names


def test_a_table_cannot_steer_a_terminal(capsys):
    write_table(pl.DataFrame({"name": ["a\x1b[2J", None], "n": [1.0, 10.5]}), format="table")
    assert capsys.readouterr().out == "name        n\n─────  ──────\na [2J   1.000\n-      10.500\n"


def test_an_output_keeps_its_permissions(tmp_path):
    (tmp_path / "out").touch(0o600)
    write_table(pl.DataFrame({"a": ["x\ty"]}), tmp_path / "out", header=False)
    assert (tmp_path / "out").read_text() == "x y\n"
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", [".", "absent/out.csv"])
def test_an_output_that_cannot_be_written(tmp_path, name):
    with pytest.raises(InputError, match="folder"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / name)
