"""Random cases of the claim types that are not about done work. Each takes a generator and an `edit`."""

import base64
from decimal import Decimal, localcontext

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from probity_verify.adapters.source_coverage import _source_text

from .done_cases import RUN, SCOPE, TIME
from .packing import Case, compute_sha256, encode_record, make_witnesses, to_compact_json

CASE_ID = RUN["claim_id"]
WINDOW = {"start": SCOPE["start"], "end": SCOPE["end"]}


def build_simple_case(claim_type, records, edit, pinned=None, **assessment):
    assessment |= {"claim_type": claim_type} | {f"{role}_witness": role for role in records}
    return Case.from_records(CASE_ID, assessment, make_witnesses(records, **pinned or {}), records, edit)


def generate_anchor_case(rng, edit):
    def choose_url_part(default, *others):
        return rng.choice(others) if rng.random() < 0.2 else default

    url = choose_url_part(
        "https://", "HTTPS://", " \x01ht\ttps://", "http://", "https:", "https:/", "x+https://"
    )
    url += choose_url_part("", "@", ":@", "u@", ":p@", "@@")
    url += choose_url_part(
        "port.test", "", "a b", "[::1]", "[::1%e]", "[1.2.3.4]", "[v1.x]", "[x", "x]", "bü.test", "a\u2100b"
    )
    url += choose_url_part("", ":", ":443", ":065535", ":65536", ":+1", ":x", ":1:2") + choose_url_part(
        "/berths", "", "?a@b", "#", "/#f"
    )
    body = {"berths": [{"a/b": "north"}, "south", ""], "~": {"": "north"}, "0": "north"}
    capture = {"request_url": url, "captured_at": TIME, "status": 200, "body": body}
    capture = edit("capture", {"schema_version": "probity-http-capture/v1", **capture})
    pointer = rng.choice(
        ["/berths/0/a~1b", "/berths/1", "/berths/2", "/berths/+1", "/berths/-", "/~0/", "/0", "/~"]
    )
    claim = {"request_url": url, "json_pointer": pointer, "expected_value": "north", "capture_window": WINDOW}
    return build_simple_case("authority_anchor/v1", {"capture": capture}, edit, **claim)


def generate_absence_case(rng, edit):
    events = [{"id": kind, "type": kind, "time": TIME} for kind in rng.sample(["dial", "read", "open"], 1)]
    observation = {"schema_version": "probity-observation/v1", **RUN, "producer": "tap", "scope": SCOPE}
    observation |= rng.choice([{"coverage": "complete"}] * 3 + [{"coverage": "incomplete", "gaps": [WINDOW]}])
    observation |= rng.choice([{}, {"events": events}])
    capability = {"schema_version": "probity-capabilities/v1", **RUN, "producer": "tap"}
    claim, pinned = {"event_type": "dial", "invocation_id": RUN["invocation_id"], "scope": SCOPE}, {}
    if is_v2 := rng.random() < 0.5:
        observation["vantage"], claim["observed_party"] = "independent", "agent"
        pinned = {"observation": {"producer": "tap", "vantage": "independent"}}
    records = {"observation": observation, "capability": capability | {"visible_event_types": ["dial"]}}
    records = {name: edit(name, record) for name, record in records.items()}
    return build_simple_case(f"event_absence/v{1 + is_v2}", records, edit, pinned, **claim)


def generate_lineage_case(rng, edit):
    numbers = ["0", "-0.0", "3", "8", "0.125", "-2.50", "1024", "0.000000000000000001", "9" * 39, "12.5"]
    values_by_ref = {("source", "depth"): rng.choice(numbers), ("constant", "scale"): rng.choice(numbers)}
    source, constants, steps = (
        {"values": {"depth": values_by_ref["source", "depth"]}},
        {"scale": values_by_ref["constant", "scale"]},
        [],
    )
    for name in "abc"[: rng.randint(1, 3)]:
        refs = (
            [list(values_by_ref)[-1], rng.choice(list(values_by_ref))]
            if rng.random() < 0.9
            else [("source", "depth")] * 2
        )
        operation = rng.choice(["add", "subtract", "multiply", "divide"])
        with localcontext(prec=200, traps=[]) as exact:
            result = getattr(exact, operation)(*(Decimal(values_by_ref[ref]) for ref in refs))
        operands = [{"kind": kind, "ref": ref, "value": values_by_ref[kind, ref]} for kind, ref in refs]
        values_by_ref["step", name] = f"{result:.18f}" if result.is_finite() and abs(result) < 10**39 else "1"
        steps.append(
            {"id": name, "operation": operation, "operands": operands, "result": values_by_ref["step", name]}
        )
    execution = {"steps": steps, "figure": steps[-1]["result"]}
    records = {"source": edit("source", source), "execution": edit("execution", execution)}
    return build_simple_case(
        "operand_lineage/v1", records, edit, final_step=steps[-1]["id"], constants=constants
    )


MARKUP = [
    *(
        "<b>",
        "</b>",
        "<BR/>",
        "<!-- > -->",
        "<!---->",
        "<?pi?>",
        "<!DOCTYPE html>",
        "<![CDATA[ > ]]>",
        "</ p>",
        "</>",
    ),
    *(
        "<a title='>' href=x/>",
        '<a b = "<svg>">',
        "<svg/>",
        "<svg>",
        "</svg>",
        "<noscript>",
        "</noscript>",
        "< ",
    ),
    *(
        "<script>a<b '</p>'</script >",
        "<style><article></STYLE>",
        "<script/>",
        "<article>",
        "</article>",
        "<3",
    ),
    *(
        "&amp;",
        "&amp",
        "&notit;",
        "&#8;",
        "&#x41",
        "&#150;",
        "&#0;",
        "&#xFFFF;",
        "&#;",
        "&nbsp;",
        "&fjlig;",
        "&",
    ),
    *("e\u0301", "\u212b", "\x1d", "\u200b", "\r\n", "\ufeff", " ", "\x00", "<svg x=1/>", "</svg x='>'>"),
]


def generate_coverage_case(rng, edit):
    body = "".join(rng.choice(["high", "water", *rng.sample(MARKUP, 2)]) for _ in range(rng.randint(1, 12)))
    source = f"<head><title>x</title></head><article>ebb{body}</article>".encode()
    kind = rng.choice(["html_article_text/v1"] * 5 + ["text_utf8/v1"])
    # The passage is all that the reference reads, so that any other reading changes the decision.
    text = _source_text(source, kind)
    records = {"source": source, "record": rng.choice([text.encode()] * 4 + [b"ebb", b"\xff"])}
    pinned = {"source": {"captured_at": TIME, "source_url": "https://port.test/", "source_format": kind}}
    claim = {"claim_type": "source_text_coverage/v1", "source_witness": "source", "source_window": WINDOW}
    claim |= {
        "record_artifact": "record",
        "record_sha256": compute_sha256(records["record"]),
        "record_version": "1",
    }
    claim["required_spans"] = [
        {"id": "all", "text": text},
        {"id": "more", "text": rng.choice(["ebb", "highwater"])},
    ]
    return Case.from_records(CASE_ID, claim, make_witnesses(records, **pinned), records, edit)


def generate_spend_case(rng, edit):
    route, name = {"provider": "yard", "model": "tug", "target": "tow\x7f"}, "season"
    rates = {
        "unit": "cent",
        "valid_from": 10,
        "expires_at": rng.choice([14, 90]),
        "input_rate": 2,
        "output_rate": 3,
    }
    prices = edit("prices", [{**route, **rates, "fixed_cost": 1}])
    budget = {"schema_version": "probity-spend-policy/v1", "budget_id": name, "unit": "cent", "limit": 40}
    budget |= {
        "valid_from": 10,
        "expires_at": rng.choice([16, 99, 99]),
        "prices_sha256": compute_sha256(to_compact_json(prices)),
    }
    budget, events, remaining = edit("budget", budget), [], 40

    def append_event(kind, **fields):
        events.append(
            {"sequence": len(events) + 1, "at": 10 + len(events), "kind": kind, "remaining_after": remaining}
        )
        events[-1] |= fields

    for attempt in range(rng.randint(0, 3)):
        call = {
            **route,
            "call_id": "c",
            "attempt": rng.choice([attempt] * 5 + [0]),
            "args_sha256": compute_sha256(""),
        }
        call |= {
            "input_limit": rng.randint(0, 9),
            "output_limit": 2,
            "price_sha256": compute_sha256(to_compact_json(prices[0])),
        }
        maximum = 2 * call["input_limit"] + 7
        reservation = {
            "reservation": compute_sha256(
                to_compact_json({"budget_id": name, "call_id": "c", "attempt": call["attempt"]})
            )
        }
        if maximum > remaining or rng.random() < 0.25:
            invalid_fields, reason = rng.choice(DENIALS)
            append_event("deny", call=call | invalid_fields, reason=reason)
            continue
        remaining -= maximum
        append_event(
            "reserve", **reservation, call=call, maximum=maximum, remaining_before=remaining + maximum
        )
        if rng.random() < 0.2:
            remaining += maximum
            append_event("refund", **reservation, amount=maximum, reason="cancel-before-dispatch")
            continue
        append_event("dispatch", **reservation, call=call, maximum=maximum)
        if rng.random() < 0.8:
            remaining += maximum - 5
            append_event("settle", **reservation, actual=5, bound_exceeded=False)
        if rng.random() < 0.8:
            append_event("refund", **reservation, amount=maximum - 5, reason="unused-reservation")
    trace = {
        "schema_version": "probity-spend-trace/v1",
        "budget_id": name,
        "policy_sha256": compute_sha256(to_compact_json(budget)),
    }
    records = {
        "budget_policy": budget,
        "price_table": prices,
        "trace": edit("trace", trace | {"events": events}),
    }
    return build_simple_case("spend_reservation/v1", records, edit, budget_id=name)


DENIALS = [
    *(
        ({}, reason)
        for reason in ("insufficient-budget", "call-attempt-rebound", "stale-price", "budget-window-closed")
    ),
    ({"model": "barge"}, "unknown-price"),
    ({"price_sha256": compute_sha256("")}, "price-version-mismatch"),
    ({"input_limit": 2**53 - 1}, "invalid-maximum"),
    ({"extra": 1, "call_id": ""}, "invalid-call"),
    ({"call_id": "", "attempt": -1}, "invalid-call_id"),
    ({"output_limit": 1.0}, "invalid-output_limit"),
    ({"args_sha256": "x"}, "invalid-args-sha256"),
]


class Signer:
    def __init__(self, seed):
        self.key = Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32)
        self.id = self.key.public_key().public_bytes_raw().hex()

    def sign(self, domain, body):
        return {
            "keyid": self.id,
            "signature": base64.b64encode(self.key.sign(encode_message(domain, body))).decode(),
        }


def encode_message(domain, body):
    return f"probity-{domain}-v0\0{to_compact_json(body)}".encode()


def build_hash_chain(bodies, domain, edit, sign=lambda body: {}):
    entries = []
    for body in bodies:
        link = {"sequence": len(entries) + 1, "previous": entries[-1]["hash"] if entries else "0" * 64}
        body = edit(domain, link | body)
        entries.append(body | {"hash": compute_sha256(encode_message(domain, body))} | sign(body))
    return entries


def generate_broker_case(rng, edit):
    observer, witness = Signer(1), Signer(2)
    authority = edit("authority", {"intervalId": "watch", "scope": "/log", "operation": "write-file"})
    start = {"intervalId": "watch", "authorityDigest": compute_sha256(encode_message("authority", authority))}
    before, after, content = compute_sha256("before"), compute_sha256("after"), compute_sha256(b"fair wind")
    prior = edit(
        "prior", {"preimage": {**start, "beforeRoot": before, "witnessNonce": before}, "committedAt": TIME}
    )
    commitment = prior | observer.sign("prior-commitment", prior)
    request = {"requestId": "r1", "path": "/log/day"}
    intent = {"kind": "write-intent", **request, "contentDigest": content, "beforeRoot": before}
    writes = rng.choice([[], *[[intent | {"kind": "write", "afterRoot": after}]] * 3])
    gaps = rng.choice([[], [], ["restart"]])
    events = [
        {
            "kind": "begin",
            "commitment": commitment,
            "commitmentDigest": compute_sha256(encode_message("prior-commitment", prior)),
        }
    ]
    events += [intent, *writes] * len(writes) + [{"kind": "gap", "reason": gap} for gap in gaps]
    events += rng.choice(
        [[]] * 4 + [[{"kind": "retry", **request}], [{"kind": "denied", **request, "reason": "no"}], [intent]]
    )
    coverage = {
        "scope": "/log",
        "noDetectedGap": not gaps,
        "knownGaps": gaps,
        "unmediatedEffects": "not-established",
    }
    claim = {"format": "probity-observer-prototype-v0", **start, "beforeRoot": before, "writes": writes}
    claim |= {"afterRoot": after if writes else before, "witnessScope": "PEER", "sealedAt": SCOPE["end"]}
    claim["coverage"] = coverage | {"observedPopulation": "broker-write-calls-with-valid-request-id"}
    claim["doesNotAssert"] = [
        "reads",
        "transient-writes",
        "file-modes",
        "network-effects",
        "host-operator-independence",
    ]
    claim = edit("claim", claim)
    claimed = {"claimDigest": compute_sha256(encode_message("claim", claim))}
    sealed = rng.random() < 0.75
    events = edit("events", events + [{"kind": "seal", **claimed}] * sealed)
    history = build_hash_chain([{"event": event} for event in events], "history-entry", edit)

    checkpoints = [
        edit("checkpoint", {"count": index, "head": history[index - 1]["hash"]})
        for index in (1, len(history))
    ]
    checkpoints = [checkpoint | witness.sign("checkpoint", checkpoint) for checkpoint in checkpoints][
        : rng.choice([2] if sealed else [0, 1, 1, 2])
    ]
    phases = zip(("begin", "terminal"), checkpoints, strict=False)
    receipts = [
        {**start, "observerKey": observer.id, "phase": phase, "checkpoint": checkpoint}
        for phase, checkpoint in phases
    ]
    ledger = build_hash_chain(
        receipts, "witness-receipt", edit, lambda body: witness.sign("witness-receipt", body)
    )
    head_count = rng.randint(0, len(ledger))
    head = {
        "format": "probity-witness-ledger-head-v0",
        "count": head_count,
        "head": ledger[head_count - 1]["hash"] if head_count else "0" * 64,
    }
    head = edit("head", head)

    def to_json_lines(entries):
        return "".join(to_compact_json(entry) + "\n" for entry in entries).encode()

    records = {"history": to_json_lines(history)}
    if not sealed or rng.random() < 0.6:
        records |= {
            "ledger": to_json_lines(ledger),
            "head": to_compact_json(head | witness.sign("witness-ledger-head", head)).encode(),
        }
        checkpoints = [
            checkpoint | {"ledgerReceipt": receipt}
            for checkpoint, receipt in zip(checkpoints, ledger, strict=True)
        ]
    if sealed:
        packet = {"authority": authority, "commitment": commitment, "claim": claim, "claimKeyid": observer.id}
        packet |= {"claimSignature": observer.sign("claim", claim)["signature"]}
        packet |= {"startCheckpoint": checkpoints[0], "checkpoint": checkpoints[1]}
        if rng.random() < 0.3:
            authorized_request = dict.fromkeys(["attempt_id", "tenant_id", "principal_id", "tool_id"], "x")
            authorized_request |= {
                "run_id": "watch",
                "request_id": "r1",
                "target_path": "/log/day",
                "content_sha256": content,
            }
            grant = {
                "profile": "probity-protected-action-reference-v0",
                "request": authorized_request,
                "authorizedAt": TIME,
            }
            grant = edit("grant", grant | claimed | {"grantDigest": after, "intervalId": "watch"})
            packet["authorizationBinding"] = {"payload": grant} | observer.sign(
                "protected-action-binding", grant
            )
        records["packet"] = to_compact_json(edit("packet", packet)).encode()

    def make_reference(name):
        return {"artifact": name, "sha256": compute_sha256(encode_record(records[name]))}

    selected = {"state": "sealed" if sealed else "missing_terminal", "ledger": None, "head": None}
    pin = {"observer_key": observer.id, "witness_key": witness.id, "witness_scope": "PEER"}
    pin["record"] = selected | {name: make_reference(name) for name in records}
    request_context = {"interval_id": "watch", "request_id": "r1", "path": "/log/day"}
    report = {"schema_version": "brokered-file-write-report/v1", **request_context, "content_sha256": content}
    records["report"] = edit("report", report | {"completion_recorded": rng.random() < 0.7})
    assessment = {
        "claim_type": "brokered_file_write/v1",
        "report": make_reference("report"),
        "broker_witness": "broker",
    }
    assessment |= {
        "context": request_context | {"intended_content_sha256": content, "authority_scope": "/log"},
        "retained_target": None,
    }
    if rng.random() < 0.5:
        records["target"] = rng.choice([b"fair wind", b"gale"])
        assessment["retained_target"] = make_reference("target") | {"captured_at": TIME}
    return Case.from_records(CASE_ID, assessment, {"broker": pin}, records, edit)
