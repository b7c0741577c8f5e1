// Menus and cards only. The notebooks are written by ../../server.py.
import { ICommandPalette, showErrorMessage } from "@jupyterlab/apputils";
import { PageConfig, URLExt } from "@jupyterlab/coreutils";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { INotebookTracker, NotebookActions } from "@jupyterlab/notebook";
import { ServerConnection } from "@jupyterlab/services";
import { LabIcon } from "@jupyterlab/ui-components";

import explorerSvg from "./explorer.svg";
import tutorialsSvg from "./tutorials.svg";

const TABLE_NAME = /\.([ct]sv(\.gz)?|xls[xmb]?|ods|parquet)$/i;
const EXPLORE_FILE = "notebook-outliers:explore-file";
const NEW_EXPLORER = "notebook-outliers:new-explorer";
const OPEN_TUTORIALS = "notebook-outliers:open-tutorials";

const explorerIcon = new LabIcon({ name: "notebook-outliers:explorer", svgstr: explorerSvg });
const tutorialsIcon = new LabIcon({ name: "notebook-outliers:tutorials", svgstr: tutorialsSvg });

// A server that was running during the installation serves this script but lacks its other half.
const serverIsReady = () => Boolean(PageConfig.getOption("notebookOutliers"));

async function ask(app, action, path) {
  if (!serverIsReady()) {
    throw new Error("Restart JupyterLab to finish installing notebook-outliers.");
  }
  const settings = app.serviceManager.serverSettings;
  const url = URLExt.join(settings.baseUrl, "notebook-outliers", action);
  const request = { method: "POST", body: JSON.stringify({ path }) };
  const response = await ServerConnection.makeRequest(url, request, settings);
  if (!response.ok) {
    throw await ServerConnection.ResponseError.create(response);
  }
  return response.json();
}

async function open(app, action, from) {
  try {
    const { path } = await ask(app, action, from);
    // The launcher gives its tab to the widget that is returned.
    return await app.commands.execute("docmanager:open", { path, factory: "Notebook" });
  } catch (error) {
    await showErrorMessage("Cannot open the notebook", error);
  }
}

function addCommands(app, { tracker }, launcher, palette) {
  const selectedTables = () =>
    [...(tracker.currentWidget?.selectedItems() ?? [])].filter(
      (item) => item.type !== "directory" && TABLE_NAME.test(item.name),
    );
  app.commands.addCommand(EXPLORE_FILE, {
    label: "Explore outliers",
    caption: "Open a new notebook that finds the odd rows of this table",
    icon: explorerIcon.bindprops({ stylesheet: "menuItem" }),
    isVisible: () => selectedTables().length > 0,
    execute: async () => {
      for (const { path } of selectedTables()) {
        await open(app, "explorer", path);
      }
    },
  });
  app.contextMenu.addItem({
    command: EXPLORE_FILE,
    selector: '.jp-DirListing-item[data-isdir="false"]',
    rank: 2,
  });

  app.commands.addCommand(NEW_EXPLORER, {
    label: "Outlier explorer",
    caption: "Find the odd rows of a table, in a new notebook",
    icon: explorerIcon,
    execute: ({ cwd }) => open(app, "explorer", cwd ?? tracker.currentWidget?.model.path ?? ""),
  });
  app.commands.addCommand(OPEN_TUTORIALS, {
    label: "Outlier tutorials",
    caption: "Open your own copy of the tutorials and labs",
    icon: tutorialsIcon,
    execute: () => open(app, "tutorials", ""),
  });
  [NEW_EXPLORER, OPEN_TUTORIALS].forEach((command, rank) => {
    launcher?.add({ command, category: "Outliers", categoryRank: 10, rank });
    palette?.addItem({ command, category: "Outliers" });
  });
}

/** Run the cells that the server vouches for, and stop at the first that was edited. */
async function runOpeningCells(app, { content: notebook, context, sessionContext }) {
  await Promise.all([context.ready, sessionContext.ready]);
  // Notebook 7 makes a notebook on the file browser's page too, and drops it for a new tab.
  if (notebook.isDisposed) {
    return;
  }
  const { code } = await ask(app, "opened", context.path);
  const cells = notebook.widgets.filter((cell) => cell.model.type === "code");
  const edited = cells.findIndex((cell, i) => cell.model.sharedModel.getSource() !== code[i]);
  const ours = edited < 0 ? cells : cells.slice(0, edited);
  if (ours.length) {
    await NotebookActions.runCells(notebook, ours, sessionContext);
  }
}

// Two plugins, because Notebook 7 has its file browser and its notebooks on different pages.
export default [
  {
    id: "notebook-outliers:commands",
    description: "Opens the outlier explorer from the file browser and the launcher.",
    autoStart: true,
    requires: [IFileBrowserFactory],
    optional: [ILauncher, ICommandPalette],
    activate: addCommands,
  },
  {
    id: "notebook-outliers:run-on-opening",
    description: "Starts the explorer in a notebook that was just made for it.",
    autoStart: true,
    optional: [INotebookTracker],
    activate: (app, notebooks) => {
      if (notebooks && serverIsReady()) {
        notebooks.forEach((panel) => void runOpeningCells(app, panel));
        notebooks.widgetAdded.connect((_, panel) => void runOpeningCells(app, panel));
      }
    },
  },
];
