"""Optima that others have proved or published."""

import csv

import numpy as np
import pytest

import longgrain as lg


def read_rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def images(folder, collection, row):
    with np.load(folder / f"{collection}{row['resolution']}.npz") as classes:
        return [classes[row["class"]][int(row[side]) - 1] for side in ("image_a", "image_b")]


def test_dotmark_proved_optima(transport_data):
    rows = read_rows(transport_data / "exact_sqeuclidean.csv")
    assert {row["resolution"] for row in rows} == {"32", "64"}
    for row in rows:
        result = lg.ot.solve_grid(*images(transport_data, "dotmark", row))
        assert result.summary.status == "optimal"
        assert result.value == int(row["optimal_cost"]), row
        assert result.gap <= 1e-9 * result.value


@pytest.mark.parametrize(("resolution", "stride"), [("32", 11), ("64", 83)])
def test_a_sample_of_the_published_costs(transport_data, resolution, stride):
    rows = read_rows(transport_data / "published_costs.csv")
    sample = [row for row in rows if row["resolution"] == resolution][::stride]
    assert len({row["metric"] for row in sample}) == 3
    for row in sample:
        a, b = (image / image.max() for image in images(transport_data, "pictures", row))
        lighter = min(a.sum(), b.sum())
        a, b = a * (lighter / a.sum()), b * (lighter / b.sum())
        value = lg.ot.solve_grid(a, b, metric=row["metric"]).value
        assert value == pytest.approx(float(row["cost_lemon"]), abs=0.003), row
