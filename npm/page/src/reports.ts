// Renders the core's bundle and record reports as cards. It contains no verification logic.
import type {
  Artifact,
  BundleCheck,
  BundleDecision,
  BundlePart,
  BundleReport,
  RecordFormat,
  RecordReport,
} from "../../src/generated.js";
import {
  type CardView,
  createDefinitionList,
  createDisclosure,
  createRefusalView,
  createStatusIcon,
  createTag,
  getToneForExitCode,
  type Tone,
} from "./card.js";
import { type Child, capitalizeSentence, createElement, formatCount, formatIdentifier } from "./dom.js";

const DECISIONS: Record<BundleDecision, Tone> = {
  supported: "good",
  contradicted: "bad",
  not_established: "plain",
};
const STATUSES = new Map<string, Tone>([
  ["met", "good"],
  ["passed", "good"],
  ["failed", "bad"],
]);
const FORMATS: Record<RecordFormat, string> = {
  agent_manifest: "Agent Manifest",
  agent_manifest_cose: "Agent Manifest (COSE)",
  trace: "TRACE record",
  sbom: "SBOM",
  verification_key: "Verification key",
  verification_context: "Verification context",
};

const renderCode = (text: string | null | undefined) => text && createElement("code", "", text);
const renderTrustTag = (isTrusted: boolean) =>
  isTrusted ? createTag("good", "trusted") : createTag("warning", "not trusted");

export function createBundleView(report: BundleReport): CardView {
  const { decision, pinned, signer, refusal } = report;
  const renderPinTag = (isPinned: boolean) =>
    !refusal && (isPinned ? createTag("good", "pinned") : createTag("plain", "not pinned"));
  const metadata = createDefinitionList(
    ["Claim", renderCode(report.claim_type), renderPinTag(pinned.claim_type)],
    ["Case", report.case_id, renderPinTag(pinned.case_id)],
    ["Policy", renderCode(report.policy_sha256), renderPinTag(pinned.policy)],
    [
      "Signer",
      signer ? renderCode(signer.public_key) : !refusal && "No signature given",
      signer && renderTrustTag(signer.trusted),
    ],
  );
  if (refusal || !decision)
    return createRefusalView(refusal ?? { cause: "the report has no decision", remedy: "" }, metadata);

  const checks = report.checks.concat(report.parts.flatMap((part) => part.checks));
  const failedCount = checks.filter((check) => check.status === "failed").length;
  const explanation =
    report.exit === 0
      ? "Passes: the decision follows from the evidence."
      : "Does not pass: the decision follows from the evidence, but it is not one that you accept.";
  return {
    tone: getToneForExitCode(report.exit),
    title: formatIdentifier(decision),
    subtitle: formatIdentifier(report.reason ?? ""),
    body: [
      createElement("p", "cause", explanation),
      metadata,
      createDisclosure(
        "more",
        [formatCount(checks.length, "check"), failedCount > 0 && createTag("bad", `${failedCount} failed`)],
        () => [
          renderCheckList(report.checks),
          report.parts.map(renderPart),
          createElement("p", "hint", `By the rules of ${report.rules}.`),
        ],
      ),
      createDisclosure("more", formatCount(report.artifacts.length, "artifact"), () =>
        createElement("ul", "artifacts", report.artifacts.map(renderArtifact)),
      ),
    ],
  };
}

function renderPart({ claim_type, decision, reason, checks }: BundlePart): Child {
  const outcome = createTag(DECISIONS[decision], formatIdentifier(decision).toLowerCase());
  return [
    createElement(
      "h3",
      "",
      renderCode(claim_type),
      outcome,
      createElement("span", "hint", formatIdentifier(reason)),
    ),
    renderCheckList(checks),
  ];
}

function renderCheckList(checks: BundleCheck[]): Child {
  const renderRow = ({ id, status, detail }: BundleCheck) => {
    const line = [
      createStatusIcon(STATUSES.get(status) ?? "plain"),
      createElement("span", "label", formatIdentifier(id)),
      createElement("span", "hint", status),
    ];
    return createElement(
      "li",
      "",
      detail
        ? createDisclosure("", line, () => createElement("pre", "", detail))
        : createElement("div", "", line),
    );
  };
  return createElement("ul", "checks", checks.map(renderRow));
}

function renderArtifact({ path, length, sha256 }: Artifact): Child {
  return createElement(
    "li",
    "",
    createElement("span", "label", path),
    createElement("span", "hint", formatCount(length, "byte")),
    renderCode(sha256),
  );
}

export function createRecordView(report: RecordReport): CardView {
  const format = report.claim_type && FORMATS[report.claim_type];
  if (report.refusal) return createRefusalView(report.refusal, createDefinitionList(["Format", format]));
  const isTrusted = report.decision === "trusted";
  const claimedFacts = report.facts.map(({ name, value }): [string, Child] => [
    capitalizeSentence(name),
    value,
  ]);
  return {
    tone: getToneForExitCode(report.exit),
    title: isTrusted ? "Trusted" : "Not trusted",
    subtitle: format ?? "",
    body: [
      createElement(
        "p",
        "cause",
        isTrusted
          ? "Passes: one of your trusted keys signed it."
          : "It agrees with a key that came with it, which anyone could have made.",
      ),
      !isTrusted &&
        createElement("p", "hint", "Get the public key from the signer, and add it under “Trusted keys”."),
      createDefinitionList(["Signer", renderCode(report.signer), renderTrustTag(isTrusted)]),
      !isTrusted && createElement("p", "hint", "Its unverified claims:"),
      createDefinitionList(...claimedFacts),
    ],
  };
}

export function createOfferedKeyView(key: string): CardView {
  const note = "It can show that a record is intact. Dropping it here does not make it trusted.";
  return {
    tone: "plain",
    title: "Public key",
    body: [createElement("p", "cause", note), createDefinitionList(["Key", renderCode(key)])],
  };
}
