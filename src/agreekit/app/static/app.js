// Sends clicks, changed fields and files to the server, and shows the view that comes back.
"use strict";

const byId = (id) => document.getElementById(id);
const view = byId("view");
const TAKEN_OVER = 4000;
const fetched = new Set();
let socket, waiting, isPressed;
// The end of the address as the server knows it.
let knownHash;
// The numbers of the last action, of the last that changed a field, and of the last that was answered.
let [turn, changed, answered, uploads] = [0, 0, 0, 0];
let saving = Promise.resolve();

function connect(triesLeft = 3) {
  const address = new URL(`websocket/?tab=${sessionStorage.getItem(location.pathname) ?? ""}`, location);
  address.protocol = "ws:";
  socket = new WebSocket(address);
  socket.onopen = () => {
    [turn, changed, triesLeft, byId("trouble").textContent] = [0, 0, 3, ""];
    sendAddress({ stays: true });
  };
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = ({ code }) => {
    // A computer that has slept may have lost only the connection.
    if (code !== TAKEN_OVER && triesLeft) return setTimeout(connect, 500, triesLeft - 1);
    view.replaceChildren();
    byId("trouble").textContent =
      code === TAKEN_OVER
        ? "This study is now open in another tab. Reload this page to take it back."
        : "The connection has ended. If the app was stopped, it has deleted its copy of your files. Start it again.";
  };
}

function send(action) {
  if (socket.readyState !== WebSocket.OPEN) return;
  socket.send(JSON.stringify({ ...action, turn: ++turn }));
  hideOutdated();
}

function sendAddress(more) {
  knownHash = location.hash;
  send({ page: knownHash.slice(1), ...more });
}

// A result is hidden from the first keystroke that changes a setting until the server has answered.
function hideOutdated() {
  const isEdited = [...view.querySelectorAll("[data-typing]")].some((field) => field.value !== field.defaultValue);
  view.classList.toggle("outdated", isEdited || answered !== turn || uploads > 0);
  view.classList.toggle("stale", isEdited || answered < changed || uploads > 0);
  view.classList.toggle("edited", isEdited);
  const status = view.matches(".outdated, :has(.working)") ? "Working" : "Ready";
  if (!isEdited && byId("announcer").textContent !== status) byId("announcer").textContent = status;
}

// Replacing the elements would lose the focus, an open menu, and what is unfolded.
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  const { value, checked } = fresh;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "data-typing") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!fresh.hasAttribute("data-keep")) updateChildren(old, fresh);
  if (old.type === "checkbox") old.checked = checked;
  else if (old.matches("select, input:not([data-typing])") && old.value !== value) old.value = value;
}

function updateChildren(old, fresh) {
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((node, place) => (place < before.length ? update(before[place], node) : old.append(node)));
  before.slice(after.length).forEach((node) => node.remove());
}

function receive(message) {
  sessionStorage.setItem(location.pathname, message.tab);
  for (const [key, name] of Object.entries(message.downloads)) {
    if (!fetched.has(key)) saving = saving.then(() => save(`download/${message.tab}/${key}`, name)).catch(() => fetched.delete(key));
    fetched.add(key);
  }
  // Nothing may move between the press and the release, or the click would land elsewhere.
  if (isPressed) waiting = message;
  else show(message);
}

function show(message) {
  waiting = undefined;
  // A link or Back changes the address a moment before the page is told. This view would then lead back.
  if (message.turn !== turn || location.hash !== knownHash) return;
  const template = document.createElement("template");
  const [page, focused] = [view.querySelector(".page")?.id, document.activeElement];
  const typed = focused.matches("[data-typing]") ? focused.value : undefined;
  const unfolded = [...view.querySelectorAll("details[id][open]")];
  template.innerHTML = message.html;
  updateChildren(view, template.content);
  answered = turn;
  knownHash = `#${message.page}`;
  if (location.hash !== knownHash) history[page ? "pushState" : "replaceState"](null, "", knownHash);
  document.title = `${byId("title").textContent} - agreekit`;
  if (page && page !== view.querySelector(".page").id) {
    byId("title").focus();
    scrollTo(0, 0);
  } else {
    for (const { id } of unfolded) byId(id)?.setAttribute("open", "");
    const again = focused.isConnected ? focused : byId(focused.id);
    if (typed !== undefined && again) [again.value, again.dataset.typing] = [typed, ""];
    if (again !== focused || again.disabled) (again && !again.disabled ? again : byId("title")).focus({ preventScroll: true });
  }
  hideOutdated();
}

async function save(address, name) {
  const response = await fetch(address);
  if (!response.ok) return;
  const link = document.createElement("a");
  [link.href, link.download] = [URL.createObjectURL(await response.blob()), name];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  // Browsers drop downloads that start in the same instant.
  await new Promise((resolve) => setTimeout(resolve, 250));
}

// `found` gives each file with its path, and may still have to search folders.
async function upload(found) {
  const { limit, tooLarge } = byId("drop").dataset;
  uploads += 1;
  hideOutdated();
  try {
    const files = await found;
    if (!files.length) throw new Error("There is no file in what you added.");
    // The server enforces the limit. This only spares the user the wait.
    if (files.reduce((sum, [, file]) => sum + file.size, 0) > Number(limit)) throw new Error(tooLarge);
    const body = new FormData();
    body.append("names", JSON.stringify(files.map(([path]) => path)));
    for (const [, file] of files) body.append("file", file, "file");
    const address = `upload/${sessionStorage.getItem(location.pathname)}/${crypto.randomUUID()}`;
    const response = await fetch(address, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    byId("trouble").textContent = "";
  } catch (error) {
    byId("trouble").textContent = error instanceof TypeError ? "The files could not be copied. Try again." : error.message;
  }
  uploads -= 1;
  send({ stays: true });
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    found.push(...(await Promise.all(some.map(filesIn))).flat());
  }
  return found;
}

view.addEventListener("input", ({ target }) => {
  if (target.type === "text") target.dataset.typing = "";
  hideOutdated();
});
view.addEventListener("change", ({ target }) => {
  delete target.dataset.typing;
  changed = turn + 1;
  send({ id: target.id, value: target.type === "checkbox" ? target.checked : target.value });
});
view.addEventListener("focusout", ({ target }) => delete target.dataset.typing);
view.addEventListener("click", async ({ target }) => {
  if (target.matches("button[data-control]")) send({ id: target.id });
  if (target.dataset.copy) {
    await navigator.clipboard.writeText(byId(target.dataset.copy).textContent);
    target.textContent = "Copied";
  }
});
// An open menu takes the release for itself.
addEventListener("pointerdown", ({ target, button }) => (isPressed = button === 0 && !target.closest("select")), true);
for (const name of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(name, () => setTimeout(() => ((isPressed = false), waiting && show(waiting))));
}
addEventListener("hashchange", () => sendAddress());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

byId("drop").addEventListener("change", ({ target }) => {
  if (target.files.length) upload([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  // A corrected file of the same name has to count as a change.
  target.value = "";
});
// A file may be dropped anywhere. The browser would otherwise open it in the place of the app.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  if (!items.length) return;
  event.preventDefault();
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
  });
  upload(Promise.all(found).then((lots) => lots.flat()));
});

connect();
