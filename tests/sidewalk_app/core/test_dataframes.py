"""Bulk inserts and reads."""

import pandas as pd
import pytest

from sidewalk_app.core.bulk_writes import ROWS_PER_INSERT, insert_frame
from sidewalk_app.core.dataframes import build_pk_list, read_typed_frame
from sidewalk_app.studies.models import ModelSet

VERSIONS = pd.DataFrame({"detector": ["a", "b"], "distance": "c", "coder": "d", "judge": "e"})
DEFAULTED = ["coder_kind", "coder_checkpoint", "coder_network", "judge_kind", "missing_inputs"]


def test_a_missing_column_is_an_error():
    with pytest.raises(ValueError, match=r"lacks the columns \['judge'\] of ModelSet"):
        insert_frame(ModelSet, VERSIONS.drop(columns="judge"), defaulted=DEFAULTED)


def test_an_unknown_defaulted_column_is_an_error():
    with pytest.raises(ValueError, match=r"defaulted names \['colour'\]"):
        insert_frame(ModelSet, VERSIONS, defaulted=[*DEFAULTED, "colour"])


def test_a_defaulted_column_takes_its_default_only_if_absent(db):
    pks = insert_frame(ModelSet, VERSIONS.assign(coder_kind="vllm"), defaulted=DEFAULTED)
    rows = ModelSet.objects.order_by("pk").values_list("pk", "detector", "coder_kind", "judge_kind")
    assert list(rows) == [(pks[0], "a", "vllm", ""), (pks[1], "b", "vllm", "")]


def test_many_rows_are_read_as_they_were_inserted(db):
    row_count = 2 * ROWS_PER_INSERT + 1
    detectors = [f"50%s '{index}' é" for index in range(row_count)]
    kinds = [""] * (row_count - 1) + ["vllm"]
    frame = pd.DataFrame({"detector": detectors, "coder_kind": kinds})
    pks = insert_frame(
        ModelSet, frame.assign(distance="", coder="d", judge="e"), defaulted=DEFAULTED
    )
    rows = ModelSet.objects.filter(pk__in=build_pk_list(pks.tolist())).order_by("pk")
    codes = {name: name for name in ("distance", "coder_kind")}
    stored = read_typed_frame(rows, {"pk": "pk", "detector": "detector"}, codes)
    pd.testing.assert_frame_equal(stored, frame.assign(pk=pks, distance="")[list(stored)])
    assert read_typed_frame(rows.none(), {"pk": "pk"}, codes).shape == (0, 3)
    assert ModelSet.objects.create(detector="next").pk > pks.max()
