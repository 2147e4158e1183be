// The tabs, and dropping files anywhere on the page.

import { initCommandTab } from "./check.js";
import { getElement } from "./dom.js";
import { addFiles, initVerifyTab } from "./verify.js";

const TABS = ["verify", "check"] as const;
type Tab = (typeof TABS)[number];

function selectTab(selectedTab: Tab): void {
  for (const name of TABS) {
    const tab = getElement(`tab-${name}`);
    tab.setAttribute("aria-selected", String(name === selectedTab));
    tab.tabIndex = name === selectedTab ? 0 : -1;
    getElement(name).hidden = name !== selectedTab;
  }
}

for (const name of TABS) {
  const other = name === "verify" ? "check" : "verify";
  const tabsByKey: Record<string, Tab> = {
    ArrowLeft: other,
    ArrowRight: other,
    Home: "verify",
    End: "check",
  };
  getElement(`tab-${name}`).addEventListener("click", () => selectTab(name));
  getElement(`tab-${name}`).addEventListener("keydown", (event) => {
    const next = tabsByKey[event.key];
    if (!next) return;
    event.preventDefault();
    selectTab(next);
    getElement(`tab-${next}`).focus();
  });
}

function addFileDragListener(
  type: "dragover" | "dragleave" | "drop",
  onFiles?: (files: FileList) => void,
): void {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    onFiles?.(event.dataTransfer.files);
  });
}

addFileDragListener("dragover");
addFileDragListener("dragleave");
addFileDragListener("drop", (files) => {
  selectTab("verify");
  addFiles(Array.from(files));
});

initVerifyTab();
initCommandTab();
