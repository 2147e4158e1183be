// The first tab: one card per file, rechecked whenever the pins or related files change.
import { type CardView, createErrorView, renderCard, type Tone } from "./card.js";
import {
  createButton,
  createElement,
  escapeInvisible,
  formatIdentifier,
  getElement,
  setChildren,
} from "./dom.js";
import { classifyFile, type FileClassification, SIGNATURE_SUFFIX } from "./files.js";
import { getKeyError, readPins, watchPins } from "./pins.js";
import { createBundleView, createOfferedKeyView, createRecordView } from "./reports.js";
import { decompressBase64, WorkerClient } from "./worker-client.js";

type Entry = FileClassification & {
  file: File;
  card: HTMLElement;
  signature?: File;
  /** Its category in the summary. */
  status?: Tone | "unchecked";
  /** Incremented for each check, so that only the latest result is shown. */
  requestId: number;
};

const CHECKING: CardView = { tone: "plain", title: "Checking…" };
const UNMATCHED_SIGNATURE: CardView = {
  tone: "plain",
  title: "Signature",
  subtitle: "Add the bundle that it belongs to",
};

const CONTEXT: CardView = {
  tone: "plain",
  title: "Not used",
  subtitle: "It is unsigned, and only repeats the manifest",
};

const workerClient = new WorkerClient();
/** The newest first. */
let entries: Entry[] = [];

async function computeView(entry: Entry, isCurrent: () => boolean): Promise<CardView | undefined> {
  if (entry.kind === "signature") return UNMATCHED_SIGNATURE;
  if (entry.kind === "context") return CONTEXT;
  if (entry.kind === "key") return createOfferedKeyView(entry.key);
  if (getKeyError()) return createErrorView(getKeyError());
  if (entry.kind === "bundle") {
    const report = await workerClient.runJob(isCurrent, "bundle", entry.file, entry.signature, readPins());
    return report && createBundleView(report);
  }
  const [offered_key] = entries.flatMap((other) => (other.kind === "key" ? [other.key] : []));
  const report = await workerClient.runJob(isCurrent, "record", entry.file, {
    keys: readPins().keys ?? [],
    offered_key,
  });
  return report && createRecordView(report);
}

async function checkEntry(entry: Entry): Promise<void> {
  const requestId = ++entry.requestId;
  const isCurrent = () => entry.requestId === requestId;
  // A stale passing result must not stay visible while the new pins are checked.
  renderEntry(entry, CHECKING);
  const view = await computeView(entry, isCurrent).catch(createErrorView);
  if (view && isCurrent()) renderEntry(entry, view);
}

function renderEntry(entry: Entry, view: CardView): void {
  const closeButton = createButton("close", "×", () => {
    removeEntries([entry]);
    getElement("choose").focus();
  });
  closeButton.setAttribute("aria-label", `Remove ${escapeInvisible(entry.file.name)}`);
  entry.status = view.isUnchecked ? "unchecked" : view.tone;
  entry.card.setAttribute("aria-busy", String(view === CHECKING));
  renderCard(entry.card, view, entry.file.name, closeButton);
  updateSummary();
}

function updateSummary(): void {
  const labels = { good: "passed", warning: "did not pass", bad: "refused", unchecked: "not checked" };
  const counts = Object.entries(labels).flatMap(([status, label]) => {
    const entryCount = entries.filter((entry) => entry.status === status).length;
    return entryCount > 0 ? [`${entryCount} ${label}`] : [];
  });
  setChildren(getElement("summary"), counts.join(", "));
  getElement("clear").hidden = entries.length === 0;
}

function removeEntries(removedEntries: Entry[]): void {
  entries = entries.filter((entry) => !removedEntries.includes(entry));
  for (const entry of removedEntries) {
    entry.requestId++;
    entry.card.remove();
  }
  if (removedEntries.some(({ kind }) => kind === "key"))
    entries.filter(({ kind }) => kind === "record").forEach(checkEntry);
  updateSummary();
}

export async function addFiles(files: File[]): Promise<void> {
  const createEntry = async (file: File): Promise<Entry> => ({
    ...(await classifyFile(file)),
    file,
    card: createElement("article", ""),
    requestId: 0,
  });
  const added = await Promise.all(files.map(createEntry));
  entries = [...added, ...entries];
  getElement("cards").prepend(...added.map(({ card }) => card));

  const pendingEntries = new Set(added);
  // A bundle may have any name, in which case its signature was classified as a record.
  for (const signature of entries.filter(({ file }) => file.name.endsWith(SIGNATURE_SUFFIX))) {
    const bundle = entries.find(
      ({ kind, file }) => kind === "bundle" && file.name + SIGNATURE_SUFFIX === signature.file.name,
    );
    if (!bundle) continue;
    bundle.signature = signature.file;
    pendingEntries.add(bundle).delete(signature);
    removeEntries([signature]);
  }
  const hasNewKey = added.some(({ kind }) => kind === "key");
  await Promise.all(
    entries
      .filter((candidate) => pendingEntries.has(candidate) || (hasNewKey && candidate.kind === "record"))
      .map(checkEntry),
  );
  added.find(({ card }) => card.isConnected)?.card.firstElementChild?.scrollIntoView({ block: "nearest" });
}

export function initVerifyTab(): void {
  const picker = getElement<HTMLInputElement>("files");
  getElement("choose").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    addFiles(Array.from(picker.files ?? []));
    picker.value = "";
  });
  getElement("clear").addEventListener("click", () => {
    removeEntries(entries);
    getElement("choose").focus();
  });
  for (const [name, base64] of Object.entries(SAMPLES)) {
    const loadSample = async () =>
      addFiles([new File([await decompressBase64(base64)], `${name}.decision.zip`)]);
    getElement("samples").append(createButton("chip", formatIdentifier(name), loadSample));
  }
  watchPins(() => entries.forEach(checkEntry));
}
