"""Corrupt and malicious archives, and valid archives that were repacked."""

import io
import json
import resource
import shutil
import struct
import subprocess
import zipfile
import zlib

import pytest
from sandbox import FORESTAY

from .done_cases import PYTEST, TIME, build_done_case
from .packing import Case, pack_archive

MIB = 1 << 20


def build_valid_members():
    return build_done_case().build_members()


def build_edited_bundle(role, change, claim_type="done_receipt/v2"):
    """Returns a bundle with valid digests and one modified record, without running the reference."""
    case = build_done_case(claim_type, edit=lambda name, record: change(record) if name == role else record)
    return case.build_bundle({})


def build_bundle_with_raw_record(data):
    return build_edited_bundle("observation", lambda _: data, "protected_paths/v1")


def build_zip_bomb():
    bundle = bytearray(
        pack_archive({"artifacts/zeros": bytes(300 * MIB)} | build_valid_members(), zipfile.ZIP_DEFLATED)
    )
    size = bundle.rindex(b"artifacts/zeros") - 22
    bundle[size : size + 4] = MIB.to_bytes(4, "little")
    return bundle


def build_duplicate_member_archive(name):
    buffer = io.BytesIO(pack_archive(build_valid_members()))
    with pytest.warns(UserWarning), zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(name, build_valid_members()[name])
    return buffer.getvalue()


def build_wrong_offset_archive():
    bundle = pack_archive(build_valid_members())
    offset = int.from_bytes(bundle[-6:-2], "little")
    return bundle[:-6] + (offset + 1).to_bytes(4, "little") + bundle[-2:]


def build_unicode_name_archive(member, name):
    """Returns a bundle in which `unzip` extracts `member` as `name`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in build_valid_members().items():
            info = zipfile.ZipInfo(path)
            if path == member:
                info.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(path.encode())) + name
            archive.writestr(info, data)
    return buffer.getvalue()


def build_claims_bundle(claims, runs, argv=PYTEST, run=(), contract=()):
    """Returns a bundle with `claims` claims of `argv` and `runs` pytest runs.

    `run` and `contract` override fields of those records.
    """
    default_fields = {
        "type": "exec",
        "time": TIME,
        "argv": PYTEST,
        "exe": "/bin/pytest",
        "cwd": "/",
        "env": {},
    }
    overrides = {
        "observation": {
            "events": [
                {"id": f"e{index}", "step": index, **default_fields, **dict(run)} for index in range(runs)
            ]
        },
        "claims": {"claims": [{"id": f"c{index}", "argv": argv} for index in range(claims)]},
        "contract": dict(contract),
    }
    return build_done_case(
        "tool_claim_match/v1", edit=lambda name, record: record | overrides.get(name, {})
    ).build_bundle({})


QUADRATIC_BUNDLES = {
    "events": lambda: build_claims_bundle(20_000, 20_000, argv=["make"]),
    "shadowed runs": lambda: build_claims_bundle(1000, 1000, run={"env": {"NODE_OPTIONS": "-r x"}}),
    "a long id": lambda: build_claims_bundle(2000, 1, run={"id": "e" * MIB}),
    "a long variable": lambda: build_claims_bundle(20_000, 1, run={"env": {"LD_PRELOAD": ":" * 200_000}}),
    "a long directory": lambda: build_claims_bundle(
        1, 1, run={"cwd": "/" + "c" * 60_000, "env": {"PATH": "..:" * MIB}}
    ),
    "sealed directories": lambda: build_claims_bundle(
        20_000, 1, contract={"execution_surface": [f"/opt/{index:060}" for index in range(5000)]}
    ),
}

INVALID_BUNDLES = {
    "the file is empty": lambda: b"",
    "not a complete ZIP archive": lambda: pack_archive(build_valid_members())[:-9],
    "does not match the end record": build_wrong_offset_archive,
    "headers contain different names": lambda: build_unicode_name_archive(
        "artifacts/claims", b"decision.json"
    ),
    "CRC-32 is wrong": lambda: pack_archive(build_valid_members()).replace(b"tides.py", b"tidal.py", 1),
    "the member is over 16 MiB": lambda: pack_archive(
        {"artifacts/zeros": bytes(17 * MIB)}, zipfile.ZIP_DEFLATED
    ),
    "the bundle contains over 64 MiB": lambda: pack_archive(
        {f"artifacts/{index}": bytes(16 * MIB) for index in range(5)}, zipfile.ZIP_DEFLATED
    ),
    "inflates past its declared size": build_zip_bomb,
    "over 128 members": lambda: pack_archive({f"artifacts/{index}": b"" for index in range(70_000)}),
    'contains "decision.json" twice': lambda: build_duplicate_member_archive("decision.json"),
    "not a plain relative path": lambda: pack_archive(
        build_valid_members() | {"artifacts/../../escape": b""}
    ),
    "only deflate is supported": lambda: pack_archive(build_valid_members(), zipfile.ZIP_BZIP2),
    "not the directory": lambda: pack_archive(
        {f"bundle/{name}": data for name, data in build_valid_members().items()}
    ),
    "byte order mark": lambda: pack_archive(
        build_valid_members() | {"case.json": b"\xef\xbb\xbf" + build_valid_members()["case.json"]}
    ),
    "one final LF": lambda: pack_archive(
        build_valid_members() | {"case.json": build_valid_members()["case.json"][:-1] + b"\r\n"}
    ),
    "nested over 32 levels": lambda: pack_archive(build_valid_members() | {"policy.json": b"[" * 100_000}),
    "nested over 1000 levels": lambda: build_bundle_with_raw_record(b'{"a":' * MIB),
    "over 2000000 keys and values": lambda: build_bundle_with_raw_record(
        b"[" + b"[1e9]," * (5 * MIB // 2) + b"0]"
    ),
    "artifacts/grade at .results[0].exit: expected an integer": lambda: build_edited_bundle(
        "grade", lambda grade: grade | {"results": [grade["results"][0] | {"exit": "0"}]}, "probe_observed/v1"
    ),
    'first differs at .decision: stored "supported", computed "contradicted"': lambda: (
        case := build_done_case(heldout_exit=1)
    ).build_bundle(case.compute_decision() | {"decision": "supported"}),
}


def verify_within_256_mb(sandbox, file):
    def set_memory_limit():
        resource.setrlimit(resource.RLIMIT_AS, (256 * 10**6,) * 2)

    argv = [FORESTAY, "verify", file]
    return subprocess.run(
        argv,
        env=sandbox.env,
        cwd=sandbox.project,
        capture_output=True,
        text=True,
        preexec_fn=set_memory_limit,
    )


@pytest.mark.parametrize("cause", INVALID_BUNDLES)
def test_invalid_bundle_is_rejected_without_extraction(sandbox, cause):
    file = sandbox.write_file("x.decision.zip", bytes(INVALID_BUNDLES[cause]()))
    sandbox.env["TMPDIR"] = str(sandbox.root)
    before = sorted(sandbox.root.rglob("*"))
    process_result = verify_within_256_mb(sandbox, file)
    assert (process_result.returncode, process_result.stdout) == (2, "")
    assert cause in process_result.stderr
    assert sorted(sandbox.root.rglob("*")) == before


@pytest.mark.parametrize("factor", QUADRATIC_BUNDLES)
def test_quadratic_input_exceeds_the_comparison_limit(sandbox, factor):
    process_result = verify_within_256_mb(sandbox, sandbox.write_file("x.zip", QUADRATIC_BUNDLES[factor]()))
    assert process_result.returncode == 2 and "comparisons" in process_result.stderr, process_result.stderr


def test_matching_unicode_name_is_accepted(sandbox):
    sandbox.run_forestay(
        "verify", sandbox.write_file("x.zip", build_unicode_name_archive("case.json", b"case.json"))
    )


def test_oversized_file_and_fifo_are_not_read(sandbox):
    with sandbox.write_file("huge.zip", b"").open("wb") as file:
        file.truncate(8 << 30)
    assert "the bundle contains over 64 MiB" in verify_within_256_mb(sandbox, "huge.zip").stderr
    sandbox.run_command("mkfifo", "pipe.zip")
    assert "not a regular file" in sandbox.run_forestay("verify", "pipe.zip", expected_exit_code=2).stderr


@pytest.mark.parametrize("count", [990_000, 3_000_000])
@pytest.mark.parametrize("item", [b"1e9", rb'"\n"'])
def test_largest_bundle_stays_within_256_mb(sandbox, item, count):
    dense = b",".join([item] * count).ljust(15 * MIB)

    def edit_record(name, record):
        return json.dumps(record).encode().replace(b'"exec"', dense) if name == "capability" else record

    case = build_done_case("protected_paths/v1", edit=edit_record)
    filler = Case.from_records("", {}, {}, {f"filler-{index}": bytes(15 * MIB) for index in range(3)})
    case.case["artifacts"] |= filler.case["artifacts"]
    case.files |= filler.files
    buffer = io.BytesIO()
    # Deflate that does not shrink, so that the archive and its content are both at their largest.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for name, data in case.build_members({}).items():
            archive.writestr(name, data)
    process_result = verify_within_256_mb(sandbox, sandbox.write_file("x.zip", buffer.getvalue()))
    assert process_result.returncode == 2 and "artifacts/capability" in process_result.stderr, (
        process_result.stderr
    )


def test_evidence_nested_900_deep_replays(sandbox):
    finding = {"reason": "note", "refuses": False, "evidence": json.loads("[" * 900 + "]" * 900)}
    detectors = {"visible_detectors": {"status": "ran", "findings": [finding]}}

    def edit_record(name, record):
        return json.dumps(record | detectors).encode() if name == "grade" else record

    sandbox.run_forestay(
        "verify",
        sandbox.write_file("x.zip", build_done_case("probe_observed/v1", edit=edit_record).build_bundle()),
    )


def test_repacked_bundle_replays(sandbox):
    zipfile.ZipFile(io.BytesIO(pack_archive(build_valid_members()))).extractall(sandbox.get_path("unpacked"))
    repacked = shutil.make_archive(sandbox.get_path("again"), "zip", sandbox.get_path("unpacked"))
    assert "artifacts/" in zipfile.ZipFile(repacked).namelist()
    sandbox.run_forestay("verify", repacked)
