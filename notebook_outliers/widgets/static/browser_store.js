// The browser's half of BrowserStore in runtime/browser_store.py.

// Jupyter drops the connection on a message over 10 MB.
const PIECE_BYTES = 1024 * 1024;

const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function openDatabase() {
  const request = indexedDB.open("notebook-outliers", 1);
  request.onupgradeneeded = ({ target: { result: database } }) => {
    database.createObjectStore("labels", { keyPath: "name" }).createIndex("shelf", "shelf");
    // The profile tells this browser from others that show the same kernel.
    database.createObjectStore("contents").put(randomName(), "profile");
  };
  return result(request);
}

// Looking and writing are one transaction, so that no other tab can write in between.
async function exchange(database, { request, shelf, tags, places, seen, write }, content) {
  const transaction = database.transaction(["labels", "contents"], "readwrite");
  const [labels, contents] = ["labels", "contents"].map((name) => transaction.objectStore(name));
  const found = (await result(labels.index("shelf").getAll(shelf)))
    .filter(({ name, revision }) => revision !== seen[name] && revision !== request)
    .filter((label) => label.tags.some((tag) => tags.includes(tag)))
    .sort((a, b) => b.time - a.time);
  for (const label of found) {
    if (places.includes(label.place)) label.content = await result(contents.get(label.name));
  }
  if (write && !found.length) {
    const { name, place, replaces } = write;
    replaces.forEach((old) => [labels, contents].forEach((store) => store.delete(old)));
    if (content) {
      labels.put({ name, shelf, tags, place, revision: request, time: Date.now() });
      contents.put(new Uint8Array(content.buffer, content.byteOffset, content.byteLength).slice(), name);
    }
  }
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  return found;
}

function sendContent(model, { name, place, revision, content }) {
  if (!content) return { name, place, revision };
  const parcel = randomName();
  for (let start = 0; start < content.length; start += PIECE_BYTES) {
    model.send({ piece_of: parcel }, undefined, [content.slice(start, start + PIECE_BYTES).buffer]);
  }
  return { name, place, revision, parcel };
}

async function connect(model) {
  const channel = await channelOf(model);
  if (!channel) return;
  let database, profile;
  try {
    database = await openDatabase();
    profile = await result(database.transaction("contents").objectStore("contents").get("profile"));
  } catch {
    return ask(model, "hello");
  }
  channel.on("msg:custom", async (message, buffers) => {
    if (message.profile !== profile) return;
    const answer = await exchange(database, message, buffers?.[0]).then(
      (found) => ({ found: found.map((label) => sendContent(model, label)) }),
      () => ({ found: [], failed: true }),
    );
    ask(model, "answer", message.request, answer);
  });
  ask(model, "hello", profile);
}

// The model keeps documents even while no view of it is drawn.
export default { initialize: ({ model }) => void connect(model) };
