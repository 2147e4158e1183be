// The components of a result card.
import { type Child, capitalizeSentence, createElement, setChildren } from "./dom.js";

export type Tone = "good" | "warning" | "bad" | "plain";

export interface CardView {
  tone: Tone;
  title: string;
  /** One line beside the title. */
  subtitle?: string;
  body?: Child;
  /** Styled as a failure, although the file was not checked. */
  isUnchecked?: true;
}

/** `exit` is the exit code of `forestay verify`. */
export const getToneForExitCode = (exit: number): Tone =>
  exit === 0 ? "good" : exit === 1 ? "warning" : "bad";

export const createStatusIcon = (tone: Tone) => createElement("span", `mark ${tone}`);

export function renderCard(card: HTMLElement, view: CardView, name?: string, action?: Node): HTMLElement {
  card.className = `card ${view.tone}`;
  const heading = createElement(
    "div",
    "heading",
    createElement(
      "h2",
      "",
      createElement("span", "title", view.title),
      " ",
      view.subtitle && createElement("span", "subtitle", view.subtitle),
    ),
    name && createElement("p", "name", name),
  );
  const body = createElement("div", "body", view.body);
  return setChildren(
    card,
    createElement("header", "", createStatusIcon(view.tone), heading, action),
    body.hasChildNodes() && body,
  );
}

export function createRefusalView(
  { cause, remedy }: { cause: string; remedy: string },
  details?: Child,
): CardView {
  const body = [
    createElement("p", "cause", `${capitalizeSentence(cause)}.`),
    createElement("p", "hint", remedy),
    details,
  ];
  return { tone: "bad", title: "Refused", body };
}

export function createErrorView(error: unknown): CardView {
  const cause = error instanceof Error ? error.message : String(error);
  return {
    tone: "bad",
    title: "Not checked",
    isUnchecked: true,
    body: createElement("p", "cause", `${capitalizeSentence(cause)}.`),
  };
}

export const createTag = (tone: Tone, text: string) => createElement("span", `tag ${tone}`, text);

/** Renders name-value rows, omitting those without a value. */
export function createDefinitionList(...rows: [string, Child, Child?][]): Child {
  const presentRows = rows.filter(([, value]) => value);
  const createRow = ([name, value, note]: (typeof rows)[number]) =>
    createElement(
      "div",
      "",
      createElement("dt", "", name),
      createElement("dd", "", createElement("span", "", value), note),
    );
  return presentRows.length > 0 && createElement("dl", "facts", presentRows.map(createRow));
}

/** Creates the content on first open, because a large bundle has megabytes of it. */
export function createDisclosure(classes: string, summary: Child, createContent: () => Child): HTMLElement {
  const details = createElement("details", classes, createElement("summary", "", summary));
  details.addEventListener("toggle", () => details.append(createElement("div", "", createContent())), {
    once: true,
  });
  return details;
}
