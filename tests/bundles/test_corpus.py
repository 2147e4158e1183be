"""Forestay against the reference's results on the public vectors, their variants and their forgeries."""

import json

import pytest


def get_verdict(result):
    return result["exit"], result["decision"], result["reason"]


def is_documented_difference(row, report):
    """Each of these is listed in docs/bundles.md."""
    name = row["file"].removesuffix(".decision.zip")
    if name.startswith("repacked/") and name.endswith(("/deflated", "/directory-entry")):
        assert (row["exit"], report["exit"]) == (2, 0), name
        return True
    if "/equivalence-with-sources." in name and report["refusal"]:
        assert report["refusal"]["code"] == "needs_python_parser", name
        return True
    return False


@pytest.mark.parametrize(
    ("listing", "row_count", "difference_count"), [("expected", 2429, 6), ("later", 93, 0)]
)
def test_results_match_the_reference(corpus, verify_files, listing, row_count, difference_count):
    rows = [json.loads(line) for line in (corpus / f"{listing}.jsonl").read_text().splitlines()]
    assert len(rows) == row_count
    results = zip(rows, verify_files([corpus / row["file"] for row in rows]), strict=True)
    compared = [(row, report) for row, report in results if not is_documented_difference(row, report)]
    assert len(rows) - len(compared) == difference_count
    assert [
        (row, report["refusal"]) for row, report in compared if get_verdict(row) != get_verdict(report)
    ] == []
    assert all(row["claim_type"] == report["claim_type"] for row, report in compared if row["exit"] < 2)


def test_no_tampered_bundle_passes(corpus, verify_files):
    files = sorted((corpus / "tampered").rglob("*.zip"))
    assert len(files) > 300
    assert {report["exit"] for report in verify_files(files)} == {2}
