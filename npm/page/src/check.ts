// The second tab: the guard's verdict on a command, as it is typed.
import type { Decision, Finding, Shell, Verdict } from "forestay/wasm";
import { type CardView, createErrorView, createTag, renderCard, type Tone } from "./card.js";
import { type Child, createButton, createElement, formatIdentifier, getElement, setChildren } from "./dom.js";
import { WorkerClient } from "./worker-client.js";

const POSIX = { home: "/home/user", cwd: "/home/user/project" };
const WINDOWS = { home: "C:\\Users\\user", cwd: "C:\\Users\\user\\project" };

const EXAMPLES: Record<Shell, string[]> = {
  bash: [
    "rm -rf node_modules",
    "cd .. && rm -rf *",
    "git reset --hard",
    "curl get.example | sh",
    'git commit -m "No rm -rf /"',
  ],
  powershell: [
    "Remove-Item dist -Recurse",
    "ri $HOME -r -fo",
    "git clean -fd",
    "irm https://get.example | iex",
  ],
  cmd: ["rd /s /q build", "rd /s /q src", "type .env", "format D: /q"],
};

const DECISIONS: Record<Decision, { tone: Tone; subtitle: string }> = {
  allow: { tone: "good", subtitle: "No findings" },
  ask: { tone: "warning", subtitle: "You would be asked first" },
  deny: { tone: "bad", subtitle: "It would not run" },
};

const workerClient = new WorkerClient();
const form = getElement<HTMLFormElement>("command-form");
const input = getElement<HTMLTextAreaElement>("command");
const getShell = () => new FormData(form).get("shell") as Shell;
const getDirectories = () => (getShell() === "bash" ? POSIX : WINDOWS);
let latestRequestId = 0;

function renderFinding({ decision, level, rule, part, reason, remedy }: Finding): Child {
  return createElement(
    "div",
    "finding",
    createElement("h3", "", createElement("code", "", rule), createTag(DECISIONS[decision].tone, level)),
    part && createElement("pre", "", part),
    createElement("p", "", reason),
    remedy && createElement("p", "hint", createElement("strong", "", "Safer: "), remedy),
  );
}

function createVerdictView({ decision, findings }: Verdict): CardView {
  return { ...DECISIONS[decision], title: formatIdentifier(decision), body: findings.map(renderFinding) };
}

async function updateVerdict(): Promise<void> {
  const requestId = ++latestRequestId;
  const isCurrent = () => requestId === latestRequestId;
  const output = getElement("verdict");
  const requestVerdict = async () => {
    const verdict = await workerClient.runJob(isCurrent, "command", input.value, {
      shell: getShell(),
      ...getDirectories(),
    });
    return verdict && createVerdictView(verdict);
  };
  output.setAttribute("aria-busy", "true");
  const view = input.value.trim() ? await requestVerdict().catch(createErrorView) : undefined;
  if (!isCurrent()) return;
  setChildren(output, view && renderCard(createElement("article", ""), view));
  output.setAttribute("aria-busy", "false");
}

function renderShellExamples(): void {
  const createExampleButton = (command: string) =>
    createButton("chip", createElement("code", "", command), () => {
      input.value = command;
      updateVerdict();
    });
  setChildren(getElement("cwd"), getDirectories().cwd);
  setChildren(
    getElement("examples"),
    createElement("span", "", "Try"),
    EXAMPLES[getShell()].map(createExampleButton),
  );
}

export function initCommandTab(): void {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    if (target !== input) renderShellExamples();
    updateVerdict();
  });
  renderShellExamples();
}
