// The browser's half of Scripted in runtime/live_html.py.

// One name for this page, since the kernel's messages go to every page that shows the notebook.
const BROWSER = (globalThis[Symbol.for("notebook-outliers.browser")] ??= crypto
  .getRandomValues(new Uint32Array(2))
  .join("-"));

// There is none if the widget was closed while this script was loading.
const channelOf = (model) =>
  model.widget_manager.get_model(model.get("channel").replace("IPY_MODEL_", "")).catch(() => null);

function ask(model, action, value = "", details = {}) {
  try {
    model.send({ action, value, details, browser: BROWSER });
  } catch {
    // The kernel has gone, which the screen says already.
  }
}
