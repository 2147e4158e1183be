// Reads the user's pins from the form.
import type { BundleDecision, Trust } from "../../src/generated.js";
import { formatCount, getElement, setChildren } from "./dom.js";

const form = getElement<HTMLFormElement>("pin-form");

/** An empty field pins nothing. */
function readLines(id: string): string[] | undefined {
  const lines = getElement<HTMLTextAreaElement>(id)
    .value.split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return lines.length > 0 ? lines : undefined;
}

export function readPins(): Trust {
  return {
    allow: new FormData(form).getAll("allow") as BundleDecision[],
    keys: readLines("keys"),
    claim_types: readLines("claim-types"),
    case_ids: readLines("case-ids"),
    policies: readLines("policies"),
  };
}

/** The core also rejects a malformed key, but this message includes its index. */
export function getKeyError(): string {
  const index = readLines("keys")?.findIndex((key) => !/^[0-9a-f]{64}$/i.test(key)) ?? -1;
  return index < 0 ? "" : `Trusted key ${index + 1} is not 64 hex digits`;
}

export function watchPins(onChange: () => void): void {
  getElement<HTMLDetailsElement>("pins").open = matchMedia("(min-width: 56rem)").matches;
  form.addEventListener("input", () => {
    const { allow: _, ...lists } = readPins();
    const pinCount = Object.values(lists).filter(Boolean).flat().length;
    setChildren(getElement("pin-count"), pinCount > 0 && formatCount(pinCount, "pin"));
    setChildren(getElement("pin-error"), getKeyError());
    getElement("keys").setAttribute("aria-invalid", String(getKeyError() !== ""));
    onChange();
  });
}
