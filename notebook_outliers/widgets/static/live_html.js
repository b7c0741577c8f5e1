// The browser's half of LiveHtml in markup.py.

const PIECE_BYTES = 1024 * 1024;

// What makes an element the same one after a redraw.
const identity = ({ dataset, name }) => dataset.key ?? `${dataset.action}/${dataset.value}/${name}`;

// scrollIntoView would also scroll the notebook.
function reveal(row) {
  const area = row.closest(".nbo-scroll");
  const heading = area.querySelector("thead").offsetHeight;
  const lowest = row.offsetTop + row.offsetHeight - area.clientHeight;
  area.scrollTop = Math.min(Math.max(area.scrollTop, lowest), row.offsetTop - heading);
}

// Replacing the HTML must not cost the user their focus, typing, scrolling or open menus.
function redraw(el, html) {
  const all = (selector) => [...el.querySelectorAll(selector)];
  const focused = el.contains(document.activeElement) && identity(document.activeElement);
  const typed = all("input[type=text]").map((input) => input.value);
  const opened = all("details").map((details) => details.open);
  const scrolled = all(".nbo-scroll").map((area) => [area.dataset.page, area.scrollTop]);
  const wasSelected = all("[aria-selected=true]").map(identity);
  el.innerHTML = html;
  all("input[type=text]").forEach((input, i) => (input.value = typed[i] ?? ""));
  all("details").forEach((details, i) => (details.open = opened[i] ?? details.open));
  all(".nbo-scroll").forEach((area, i) => {
    const [page, top] = scrolled[i] ?? [];
    if (top && page === area.dataset.page) area.scrollTop = top;
  });
  const selected = all("[aria-selected=true]");
  if (selected.length === 1 && !wasSelected.includes(identity(selected[0]))) reveal(selected[0]);
  if (focused) {
    all("[data-action], input, summary")
      .find((element) => identity(element) === focused)
      ?.focus({ preventScroll: true });
  }
}

function save(name, bytes) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function upload(model, action, file) {
  const pieces = Math.ceil(file.size / PIECE_BYTES) || 1;
  for (let piece = 0; piece < pieces; piece++) {
    const bytes = await file.slice(piece * PIECE_BYTES, (piece + 1) * PIECE_BYTES).arrayBuffer();
    model.send({ piece, pieces }, undefined, [bytes]);
  }
  model.send({ action, value: file.name, uploaded: true });
}

function act(model, el, element, event) {
  const { action, value, reads } = element.dataset;
  const details = {};
  if (reads) {
    const input = el.querySelector(`input[name="${reads}"]`);
    details.text = input.value;
    input.value = "";
  }
  if ("extends" in element.dataset) {
    details.extend = event.shiftKey || event.ctrlKey || event.metaKey;
  }
  model.send({ action, value, details });
}

// JupyterLab takes Enter, arrows and letters as commands to the notebook, even on a focused
// control. Saving and running cells should still reach it.
function keepPlainKeys({ target, key, ctrlKey, metaKey, altKey, shiftKey }) {
  const forNotebook = ctrlKey || metaKey || altKey || (shiftKey && key === "Enter");
  target.closest?.(".nbo")?.toggleAttribute("data-lm-suppress-shortcuts", !forNotebook);
}

// There is none if the widget was closed while this script was loading.
const channelOf = (model) =>
  model.widget_manager.get_model(model.get("channel").replace("IPY_MODEL_", "")).catch(() => null);

async function initialize({ model }) {
  // Heard once for the model, so that a widget shown twice does not download twice.
  (await channelOf(model))?.on("msg:custom", ({ download }, [bytes]) => save(download, bytes));
}

async function render({ model, el }) {
  const channel = await channelOf(model);
  if (!channel) return;
  const stop = new AbortController();
  const listen = (target, type, handler) =>
    target.addEventListener(type, handler, { signal: stop.signal });
  const closeMenus = (except) =>
    el.querySelectorAll("details.nbo-menu").forEach((menu) => {
      if (!menu.contains(except)) menu.open = false;
    });

  listen(el, "click", (event) => {
    const element = event.target.closest("[data-action]");
    if (!element || element.type === "file") return;
    // A tick shows the state, so it moves only once Python has agreed.
    if (element.type === "checkbox") event.preventDefault();
    act(model, el, element, event);
    if (element.tagName === "BUTTON") closeMenus(null);
  });
  const takeFile = async ({ target }) => {
    if (!target.files.length) return;
    closeMenus(null);
    await upload(model, target.dataset.action, target.files[0]);
    target.value = "";
  };
  listen(el, "dragover", (event) => event.target.closest(".nbo-drop") && event.preventDefault());
  listen(el, "drop", (event) => {
    const input = event.target.closest(".nbo-drop")?.querySelector("input[type=file]");
    if (!input || !event.dataTransfer.files.length) return;
    event.preventDefault();
    event.stopPropagation();
    upload(model, input.dataset.action, event.dataTransfer.files[0]);
  });
  listen(el, "keydown", (event) => {
    const row = event.target.matches("tr[data-action]") && event.target;
    const next = row && { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling };
    if (event.key === "Escape") {
      closeMenus(null);
    } else if (row && ["Enter", " "].includes(event.key)) {
      event.preventDefault();
      act(model, el, row, event);
    } else if (row && next[event.key]?.dataset.action) {
      event.preventDefault();
      next[event.key].focus();
      act(model, el, next[event.key], event);
    }
  });
  listen(document, "pointerdown", (event) => closeMenus(event.target));
  window.addEventListener("keydown", keepPlainKeys, { capture: true, signal: stop.signal });

  const draw = () => {
    redraw(el, channel.get("value"));
    // A redraw may detach an input whose dialog is open, and then its event no longer bubbles.
    el.querySelectorAll("input[type=file]").forEach((input) => listen(input, "change", takeFile));
  };
  channel.on("change:value", draw);
  draw();
  return () => {
    stop.abort();
    channel.off("change:value", draw);
  };
}

export default { initialize, render };
