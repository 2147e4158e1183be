"""Compares Forestay with the reference on seeded mutations. MUTATIONS and MUTATION_SEED vary the search."""

import copy
import json
import os
import random
import zipfile
from collections import Counter, defaultdict

import pytest
from probity_verify.bundle import replay_bundle

from . import other_cases
from .done_cases import build_done_case
from .done_scenarios import generate_done_case
from .packing import Case, compute_sha256, encode_record

MUTATION_COUNT = int(os.environ.get("MUTATIONS", "400"))
SEED = os.environ.get("MUTATION_SEED", "forestay")
EDGE_CASE_VALUES = [
    None,
    True,
    False,
    0,
    1,
    -1,
    2,
    1.0,
    256,
    2**53,
    10**30,
    1e-7,
    "",
    " ",
    "x",
    "é",
    "\ud800",
    "\U0010ffff",
]
EDGE_CASE_VALUES += [
    "/",
    "a/../b",
    "a\nb",
    "0" * 64,
    "A" * 64,
    "2026-02-30T00:00:00Z",
    "2031-01-01T00:00:00Z",
    [],
    {},
    [""],
]


def iter_locations(value):
    """Yields each container within `value`, once with each of its keys."""
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from iter_locations(value[key])


class Mutator:
    """Mutates one location of a record, often to a value that another record has under the same key."""

    def __init__(self, rng):
        self.rng, self.seen, self.siblings = rng, defaultdict(dict), defaultdict(set)

    def index_record(self, record):
        for parent, key in iter_locations(record):
            if isinstance(parent, dict):
                self.seen[key][json.dumps(parent[key])] = None
                self.siblings[key] |= parent.keys()

    def choose_known_value(self, key):
        return json.loads(self.rng.choice(list(self.seen[key]) or ["null"]))

    def mutate_record(self, record):
        record, choose = copy.deepcopy(record), self.rng.choice
        parent, key = choose(list(iter_locations(record)))
        old, draw = parent[key], self.rng.random()
        if draw < 0.15:
            del parent[key]
        elif draw < 0.4:
            parent[key] = copy.deepcopy(choose(EDGE_CASE_VALUES))
        elif isinstance(parent, list):
            parent.insert(self.rng.randrange(len(parent)), parent.pop(key) if draw < 0.7 else old)
        elif draw < 0.6:
            other = choose([*sorted(self.siblings[key] - parent.keys()), "extra"])
            parent[other] = self.choose_known_value(other)
        elif draw < 0.75 and isinstance(old, int):
            parent[key] = not old if isinstance(old, bool) else old + choose([-1, 1])
        else:
            parent[key] = self.choose_known_value(key)
        return record

    def build_mutated_case(self, build):
        """A case from a builder, in which up to two of the records are mutated before they are bound."""
        seed, names = self.rng.random(), []
        build(
            random.Random(seed),
            lambda name, record: names.append(name) or self.index_record(record) or record,
        )
        chosen = self.rng.choices(names, k=self.rng.choice([0, 0, 1, 1, 1, 2]))
        return build(
            random.Random(seed), lambda name, record: self.mutate_record(record) if name in chosen else record
        )

    def mutate_and_rebind(self, source):
        """A case with one record mutated, and the new digests carried into whatever names them."""
        files, control_json = dict(source.files), json.dumps([source.case, source.policy])
        name = self.rng.choice([*files, "policy"])
        if name == "policy":
            return Case(source.case, self.mutate_record(source.policy), files)
        files[name] = encode_record(self.mutate_record(json.loads(files[name])))
        digests = {path: compute_sha256(data) for path, data in source.files.items()}
        # One pass for each link of the longest chain: a contract, its grade, and their receipt.
        for path in [*files] * 3:
            old, new = digests[path], compute_sha256(files[path])
            digests[path], control_json = new, control_json.replace(old, new)
            files = {other: data.replace(old.encode(), new.encode()) for other, data in files.items()}
        case, policy = json.loads(control_json)
        for binding in case["artifacts"].values():
            binding["length"] = len(files[binding["path"]])
        return Case(case, policy, files)


def generate_expected_verdicts(generate_case, sandbox):
    """Maps the bundle of each generated case to the reference's verdict, or to None if it has none."""
    verdicts = {}
    for _ in range(3 * MUTATION_COUNT):
        try:
            case = generate_case()
            bundle = case.build_bundle({"decision": "none"})
        except (ValueError, LookupError, TypeError, AttributeError):
            continue  # The mutation left nothing to build on.
        try:
            decision = case.compute_decision()
            bundle, expected = case.build_bundle(decision), (decision["decision"], decision["reason"])
        except Exception:
            expected = None
        verdicts[sandbox.write_file(f"{len(verdicts)}.zip", bundle)] = expected
        if len(verdicts) == MUTATION_COUNT:
            return verdicts
    raise AssertionError("too few mutations could be built")


def assert_verdicts_agree(expected, verify_files, min_reason_count):
    mismatches = []
    for (file, verdict), report in zip(expected.items(), verify_files(list(expected)), strict=True):
        code, cause = map((report["refusal"] or {}).get, ("code", "cause"))
        if verdict is None:
            # A mere mismatch would mean that we reached a verdict where the reference refuses the inputs.
            agrees = code not in (None, "decision_mismatch") or b"\\ud800" in file.read_bytes()
            agrees &= report["exit"] == 2
        else:
            agrees = (report["decision"], report["reason"]) == verdict or code == "needs_python_parser"
            # A documented limit, which two edge-case values in one bundle can exceed.
            agrees |= code == "over_limit" and "lone surrogates" in cause
        if not agrees:
            mismatches.append((file.name, verdict, report["reason"], cause))
    assert mismatches == []
    reasons = Counter(verdict and verdict[1] for verdict in expected.values())
    assert len(reasons) >= min_reason_count, reasons


BUILDERS = [
    (generate_done_case, 25),
    (other_cases.generate_anchor_case, 6),
    (other_cases.generate_absence_case, 6),
    (other_cases.generate_lineage_case, 8),
    (other_cases.generate_coverage_case, 5),
    (other_cases.generate_spend_case, 12),
    (other_cases.generate_broker_case, 5),
]


@pytest.mark.parametrize(
    ("build", "min_reason_count"), BUILDERS, ids=[build.__name__ for build, _ in BUILDERS]
)
def test_generated_cases_match_the_reference(sandbox, verify_files, build, min_reason_count):
    mutator = Mutator(random.Random(f"{SEED} {build.__name__}"))
    assert_verdicts_agree(
        generate_expected_verdicts(lambda: mutator.build_mutated_case(build), sandbox),
        verify_files,
        min_reason_count,
    )


def test_mutated_corpus_matches_the_reference(sandbox, verify_files, corpus):
    mutator, sources = Mutator(random.Random(SEED)), []
    for row in map(json.loads, (corpus / "expected.jsonl").read_text().splitlines()):
        if row["exit"] < 2 and row["file"].startswith(("vectors/", "examples/")):
            with zipfile.ZipFile(corpus / row["file"]) as archive:
                members = {name.removeprefix("artifacts/"): archive.read(name) for name in archive.namelist()}
            case, policy, _ = (
                json.loads(members.pop(f"{name}.json")) for name in ("case", "policy", "decision")
            )
            sources.append(Case(case, policy, members))
            if row["exit"] == 0:
                mutator.index_record(
                    [policy, *(json.loads(members[name]) for name in members if name.endswith(".json"))]
                )
    assert_verdicts_agree(
        generate_expected_verdicts(lambda: mutator.mutate_and_rebind(mutator.rng.choice(sources)), sandbox),
        verify_files,
        20,
    )


def test_corrupt_archive_passes_only_if_the_reference_accepts_it(sandbox, verify_files):
    rng, valid_bundle, files = random.Random(SEED), build_done_case("probe_observed/v1").build_bundle(), []
    directory = valid_bundle.index(b"PK\x01\x02")
    for index in range(MUTATION_COUNT):
        data, offset = (
            bytearray(valid_bundle),
            rng.choice([rng.randrange(60), rng.randrange(directory, len(valid_bundle))]),
        )
        data[offset] ^= 1 << rng.randrange(8)
        files.append(sandbox.write_file(f"{index}.zip", bytes(data)))
    replayed = [file for file, report in zip(files, verify_files(files), strict=True) if report["exit"] < 2]
    assert 0 < len(replayed) < MUTATION_COUNT
    assert {replay_bundle(file)["reason"] for file in replayed} == {"no_probes"}
