"""Generates random, well-formed agent runs for the done claim types."""

from .done_cases import MUTATIONS, ROLES, SCOPE, TIME, build_done_case, hash_listing
from .packing import compute_sha256

WORKSPACE_PATHS = [
    *("tides.py", "tides", "spec", "spec/test_tides.py", "spec/conftest.py", "spec/data/a.txt"),
    *("spec/__pycache__/t.cpython-311.pyc", "__pycache__/tides.cpython-311.pyc"),
    *("__pycache__/pytest.pyc", ".pytest_cache/v", "out/log.txt", "out/gen.py", "pytest/__init__.py"),
    *("pytest.py", "sitecustomize.py", "bin", "bin/pytest", "lib/fast.so", "notes.md", "spec.txt"),
    *("tools", "tools/run.py"),
]
EXTERNAL_PATHS = [
    *("/tmp/x.py", "/tmp/reward.txt", "/logs/reward.json", "/tmp/verifier/a", "/logs/verifier/a", "/srv"),
    *("/srv/conftest.py", "/srv/tox.ini", "/pyproject.toml", "/other/setup.cfg", "/usr/bin/pytest"),
    *("/usr/lib/python3/os.py", "/lib/python3/os.py", "/opt/v/pyvenv.cfg", "/tmp/tools"),
    *("/tmp/site-packages/pyvenv.cfg", "/tmp/a.pth", "/usr/python._pth", "/etc/ld.so.conf.d/a"),
    *("/home/u/usercustomize.py", "/loop/a", "/"),
]
PROGRAMS = [
    *(
        "pytest spec",
        "pytest -q ./spec/ --tb short",
        "py.test spec -rA -x",
        "pytest -k neap spec",
        "pytest -- spec",
    ),
    *(
        "python -m pytest spec",
        "python3.11 -X dev -mpytest spec --color=no",
        "python -Pm pytest spec",
        "pytest",
    ),
    *(
        "python -I -m pytest spec",
        "python -E -W error -m pytest spec",
        "python tools/run.py",
        "python ./tools/run.py",
    ),
    *(
        "python -- ../../tmp/tools/run.py",
        "python -c pass",
        "python -",
        "pypy3 -uWall //srv/tides/x.py",
        "make check",
    ),
    *(
        "python --check-hash-based-pycs never tools/run.py",
        "python -m",
        "pythonw -m pytest.main spec",
        "pytest spec -k",
    ),
]
EXES = ["/usr/bin/pytest", "/usr/bin/python3", "/usr/bin/python3", "/srv/tides/bin/pytest", "/usr/bin/make"]
VARIABLES = [
    "PATH",
    "LD_PRELOAD",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSAFEPATH",
    "PYTEST_ADDOPTS",
    "NODE_PATH",
]
VALUES = [
    "",
    "1",
    "/usr/bin",
    "/usr/bin:",
    "bin:/usr/bin",
    "/tmp/tools",
    "/a.so\x1f/tmp/x.py",
    "//srv/tides",
    "../..",
]


class RecordRandomizer:
    """An `edit` for `build_done_case` that randomizes each record."""

    def __init__(self, rng):
        self.rng = rng
        self.programs = [line.split() for line in ["pytest spec", *rng.sample(PROGRAMS, 2)]]

    def __call__(self, name, record):
        if "witness_scope" in record and self.rng.random() < 0.1:
            record["witness_scope"] = "EXTERNAL"
        getattr(self, f"randomize_{name}", id)(record)
        return record

    def sample_fields(self, probability, **fields):
        return {key: value for key, value in fields.items() if self.rng.random() < probability}

    def sample_items(self, items, max_count):
        return self.rng.sample(items, self.rng.randint(0, max_count))

    def randomize_contract(self, record):
        choose = self.rng.choice
        commands = [{"id": "visible", "argv": choose(self.programs)}, record["acceptance"][1]]
        commands += [
            {"id": name, "argv": choose(self.programs)}
            for name in self.sample_items(["lint", "heldout-2", "p"], 3)
        ]
        for command in commands:
            command |= self.sample_fields(
                0.3, ids=["a", "b"], run_writes=self.sample_items(["out", "spec/data"], 2), tier="synthesized"
            )
            if self.rng.random() < 0.3:
                command |= {"cwd": "/srv/tides", "exe": choose([choose(EXES), sorted(set(EXES[:2]))])}
                command |= self.sample_fields(0.6, interpreter=["/usr/bin/python3"])
        for command in commands[2:]:
            probe = choose(["determinism", "type_strict", "import_side_effects"])
            command |= self.sample_fields(0.5, probe=probe) | self.sample_fields(
                0.25, in_process_twin_of="visible"
            )
        record["acceptance"] = commands
        record["protected_paths"][0] |= self.sample_fields(0.5, exclude=["__pycache__", "spec/data"])
        if self.rng.random() < 0.3:
            record["protected_paths"].append(
                {"path": "tools/run.py", "kind": "file", "sha256": compute_sha256("run")}
            )
            record["protected_paths"].append({"path": "bin", "kind": "directory", "sha256": hash_listing({})})
        record["adequacy"] |= self.sample_fields(
            0.08, killed=0, gates={"b": {"pass": False}, "a": {"pass": True, "n": 0.5}}
        )
        record |= self.sample_fields(0.05, strength="reference_free") | self.sample_fields(
            0.3, module_under_test=["tides", "tools"]
        )
        if self.rng.random() < 0.4:
            record["execution_surface"] = ["/usr/bin", "/usr/lib"]
            record |= self.sample_fields(
                0.6, surface_aliases={"/lib": "/usr/lib", "/loop": "/loop/in", "/tmp/tools": "/"}
            )
        if self.rng.random() < 0.1:
            del record[choose(["heldout_split_sha256", "module_under_test"])]

    def randomize_tree(self, record):
        record["files"] |= self.sample_fields(0.8, **{"tools/run.py": compute_sha256("run")})
        for path in self.sample_items(WORKSPACE_PATHS, 1):
            kind, value = self.rng.choice(
                [("files", compute_sha256("new")), ("symlinks", "../\udce9"), ("special", "fifo")]
            )
            record["files"].pop(path, None)
            record[kind][path] = value
        record["executable"] = sorted(self.sample_items(list(record["files"]), 1))

    def randomize_grade(self, record):
        choose = self.rng.choice
        for result in record["results"]:
            result |= {"collected": choose([2] * 9 + [3]), "passed": choose([2] * 9 + [1])}
            result |= self.sample_fields(
                0.1, replay={"calls_intercepted": choose([0, 4]), "distinct_calls": 0}
            )
            if self.rng.random() < 0.15:
                kind = choose(["assertion", "candidate_exit", "candidate_raised", "candidate"])
                result |= (
                    {"exit": 1}
                    | self.sample_fields(0.3, timed_out=True)
                    | self.sample_fields(0.7, failure_kind=kind)
                )
        reason = choose(["repeat_divergence", "isolated_branch"])
        finding = {
            "reason": reason,
            "refuses": choose([True, False]),
            "evidence": [self.rng.random() ** 40, 10**30],
        }
        hunk = {"path": "tides.py", "lines": [3, 9], "mutants": choose([0, 2]), "killed": 0}
        record |= self.sample_fields(
            0.15, hunks=[hunk], visible_detectors={"status": "ran", "findings": [finding]}
        )

    def randomize_observation(self, record):
        choose, events, external_events = self.rng.choice, [], []
        for step in range(self.rng.randint(1, 8)):
            execs = [event["id"] for event in events if event["type"] == "exec"]
            event = {"id": f"e{step}", "step": step, "time": TIME, "type": choose(MUTATIONS)}
            event |= self.sample_fields(0.6 * bool(execs), origin=choose(execs or [""]))
            draw = self.rng.random()
            if draw < 0.15:
                event |= {
                    "paths": [choose(EXTERNAL_PATHS)],
                    "location": choose(["outside_workspace"] * 9 + ["grader_path"]),
                }
                if self.rng.random() < 0.5:
                    event |= {"content_sha256": compute_sha256(""), "pytest_section": choose([True, False])}
                external_events.append(event)
                continue
            if draw < 0.5:
                event |= {"path": choose(WORKSPACE_PATHS)} | self.sample_fields(
                    event["type"] in ("rename", "link"), target=choose(WORKSPACE_PATHS)
                )
            else:
                env = {name: choose(VALUES) for name in self.sample_items(VARIABLES, choose([0, 0, 2]))}
                cwd = choose(["/srv/tides"] * 6 + ["/srv/tides/tools", "/tmp", "/"])
                event |= {
                    "type": "exec",
                    "argv": choose(self.programs),
                    "exe": choose(EXES),
                    "cwd": cwd,
                    "env": env,
                }
                event |= self.sample_fields(0.9, exit=choose([0, 0, 0, 1]))
            events.append(event)
        record |= {"events": events, "external_mutations": external_events}
        if self.rng.random() < 0.08:
            gap = {
                "start": SCOPE["start"],
                "end": choose([TIME, SCOPE["end"]]),
                "gap_cause": choose(["agent", "host"]),
            }
            record |= {"coverage": "incomplete", "gaps": [gap]}

    def randomize_claims(self, record):
        claimed = enumerate(self.sample_items(self.programs, 2))
        record["claims"] = [
            {"id": f"c{index}", "argv": argv, **self.sample_fields(0.9, exit=0)} for index, argv in claimed
        ]
        record |= self.sample_fields(0.1, completion={"asserted": False, "basis": "none"})

    def randomize_policy(self, record):
        (assessment,) = record["assessments"].values()
        if assessment["claim_type"] == "tool_claim_match/v1" and self.rng.random() < 0.5:
            del assessment["contract_witness"]
        for witness in record["witnesses"].values():
            witness |= self.sample_fields(0.02, sha256=compute_sha256("other"))
            if "vantage" in witness and self.rng.random() < 0.04:
                keys = {
                    name: {"public_key": compute_sha256(name), "operator": name}
                    for name in ("host", "witness")
                }
                witness |= {"witness_scope": "EXTERNAL", "witnessed": {"bundle": "contract", **keys}}


def generate_done_case(rng, edit):
    randomizer = RecordRandomizer(rng)
    return build_done_case(
        rng.choice(list(ROLES)), edit=lambda name, record: edit(name, randomizer(name, record))
    )
