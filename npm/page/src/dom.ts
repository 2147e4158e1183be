// DOM helpers. Every string is inserted through these as text, never as markup.

export type Child = Node | string | null | false | undefined | Child[];

/** Control characters, zero-width characters and bidirectional overrides. */
const INVISIBLE_CHARACTERS = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export function escapeInvisible(text: string): string {
  return text.replace(INVISIBLE_CHARACTERS, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function setChildren<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  const appendChild = (child: Child) => {
    if (Array.isArray(child)) child.forEach(appendChild);
    else if (child) parent.append(typeof child === "string" ? escapeInvisible(child) : child);
  };
  parent.replaceChildren();
  appendChild(children);
  return parent;
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tagName: Tag,
  classes: string,
  ...children: Child[]
) {
  const element = document.createElement(tagName);
  if (classes) element.className = classes;
  return setChildren(element, children);
}

export function createButton(classes: string, label: Child, onClick: () => void): HTMLButtonElement {
  const element = createElement("button", classes, label);
  element.addEventListener("click", onClick);
  return element;
}

export function getElement<ElementType extends HTMLElement = HTMLElement>(id: string): ElementType {
  return document.getElementById(id) as ElementType;
}

/** Formats `not_established` as "Not established". */
export function formatIdentifier(name: string): string {
  return capitalizeSentence(name.replaceAll("_", " "));
}

/** A leading path or field name keeps its case. */
export function capitalizeSentence(text: string): string {
  return text.replace(/^[a-z](?=[a-z]*( |$))/, (first) => first.toUpperCase());
}

export function formatCount(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
