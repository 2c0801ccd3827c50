// Sends clicks and changed fields to the server, and shows the view that comes back.
"use strict";

const byId = (id) => document.getElementById(id);
const view = byId("view");
let turn = 0;
let answered = 0;

function send(action) {
  Shiny.setInputValue("action", { ...action, turn: ++turn }, { priority: "event" });
  hideOutdated();
}

// A result is hidden from the first keystroke that changes a setting until the server has answered.
function hideOutdated() {
  const isEdited = [...view.querySelectorAll("input")].some((field) => field.value !== field.defaultValue);
  view.classList.toggle("outdated", isEdited || answered !== turn);
  view.classList.toggle("edited", isEdited && answered === turn);
}

// Replacing the elements would lose the focus, an open menu, and a click that has begun.
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  const value = fresh.value;
  const isBeingTyped = old.nodeName === "INPUT" && old === document.activeElement && old.dataset.typing;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "data-typing") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!fresh.hasAttribute("data-keep")) updateChildren(old, fresh);
  if (old.dataset.sets && !isBeingTyped && old.value !== value) old.value = value;
}

function updateChildren(old, fresh) {
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((node, place) => (place < before.length ? update(before[place], node) : old.append(node)));
  before.slice(after.length).forEach((node) => node.remove());
}

function save({ name, content }) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

Shiny.addCustomMessageHandler("view", (message) => {
  if (message.download) save(message.download);
  if (message.turn !== turn) return;
  const template = document.createElement("template");
  const [screen, focused] = [view.querySelector(".screen")?.id, document.activeElement];
  template.innerHTML = message.html;
  updateChildren(view, template.content);
  answered = turn;
  hideOutdated();
  if (screen && screen !== view.querySelector(".screen").id) {
    byId("title").focus();
    scrollTo(0, 0);
  } else if (focused.disabled) {
    byId("title").focus({ preventScroll: true });
  } else if (!focused.isConnected) {
    (byId(focused.id) ?? byId("title")).focus({ preventScroll: true });
  }
  const status = view.querySelector(".working") ? "Working" : "Ready";
  if (byId("announcer").textContent !== status) byId("announcer").textContent = status;
});

view.addEventListener("input", ({ target }) => {
  if (target.nodeName === "INPUT") target.dataset.typing = "yes";
  hideOutdated();
});
view.addEventListener("change", ({ target }) => {
  delete target.dataset.typing;
  send({ sets: JSON.parse(target.dataset.sets), value: target.value });
});
view.addEventListener("click", async ({ target }) => {
  if ("button" in target.dataset) send({ button: target.id });
  if (target.dataset.copy) {
    await navigator.clipboard.writeText(byId(target.dataset.copy).textContent);
    target.textContent = "Copied";
  }
});

// The server enforces the limit. This only spares the user the wait.
document.addEventListener(
  "change",
  (event) => {
    if (event.target.id !== "upload") return;
    const { limit, tooLarge } = byId("drop").dataset;
    const isTooLarge = [...event.target.files].reduce((sum, file) => sum + file.size, 0) > Number(limit);
    byId("trouble").textContent = isTooLarge ? tooLarge : "";
    if (isTooLarge) event.stopPropagation();
  },
  true,
);

// A file may be dropped anywhere. The browser would otherwise open it in the place of the app.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener(
  "drop",
  (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    event.stopPropagation();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      byId("trouble").textContent = "That is a folder. Open it, select the files in it, and drop those.";
      return;
    }
    byId("upload").files = event.dataTransfer.files;
    byId("upload").dispatchEvent(new Event("change", { bubbles: true }));
  },
  true,
);

$(document).on("shiny:sessioninitialized", () => send({}));
$(document).on("shiny:disconnected", () => {
  view.replaceChildren();
  byId("trouble").textContent =
    "The connection has ended, and the app has deleted its copy of your files. Reload this page, or start the app again.";
});
