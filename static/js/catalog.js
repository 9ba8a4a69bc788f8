// The server's paginated lists.

import { getJson } from "./api.js";
import { getSession, hasPermission, isOwnedByOther } from "./session.js";

export const DEFAULT_MODEL_ID = "best";

export class Catalog {
  /** The items of the latest load. */
  items = [];
  #itemLimit;

  constructor(path, pageSize) {
    Object.assign(this, { path, pageSize });
    this.#itemLimit = pageSize;
  }

  findItem(id) {
    return this.items.find((item) => item.id === id);
  }

  /** Make later loads fetch one more page. */
  extendLimit() {
    this.#itemLimit += this.pageSize;
  }

  /** Return the last page with the `items` of all pages up to the limit, plus the item `includedId` if it exists. */
  async loadItems(signal, includedId) {
    const items = [];
    let page = { next: `${this.path}?limit=${this.pageSize}` };
    while (page.next && items.length < this.#itemLimit) {
      page = await getJson(page.next, { signal });
      items.push(...page.items);
    }
    if (includedId && page.next && !items.some((item) => item.id === includedId)) {
      const item = await getJson(`${this.path}/${encodeURIComponent(includedId)}`, { signal }).catch((error) => {
        if (!(error.status < 500)) throw error;
      });
      if (item) items.push(item);
    }
    // Built-in items have no creation date, and sort first.
    this.items = items.toSorted((a, b) => Boolean(a.created) - Boolean(b.created));
    return { ...page, items: this.items };
  }
}

/** On a shared server, the user's own models precede those of others, however many newer ones there are. */
class ModelCatalog extends Catalog {
  async loadItems(signal, includedId) {
    const [page, ownPage] = await Promise.all([
      super.loadItems(signal, includedId),
      getSession().shared ? getJson(this.path, { query: { own: true }, signal }) : { items: [] },
    ]);
    const modelsById = new Map([...ownPage.items, ...page.items].map((model) => [model.id, model]));
    const getRank = (model) => (model.shipped ? 0 : 1 + isOwnedByOther(model));
    this.items = [...modelsById.values()].toSorted((a, b) => getRank(a) - getRank(b));
    return { ...page, items: this.items };
  }
}

export const modelCatalog = new ModelCatalog("/api/models", 50);
const datasetCatalog = new Catalog("/api/datasets", 1000);

/** Return the name of a model or data set. A model may lie beyond the loaded pages. */
export function getDisplayName(id) {
  const name = (modelCatalog.findItem(id) ?? datasetCatalog.findItem(id))?.name;
  return name ?? (/^[\da-f]{12}$/.test(id) ? "one that is not listed here" : id);
}

/** Return the non-empty data sets. Guests may not list data sets, but may use the two built-in ones. */
export async function loadUsableDatasets(signal) {
  if (!hasPermission("change")) return ["mnist", "ex4"].map((id) => ({ id, name: id }));
  return (await datasetCatalog.loadItems(signal)).items.filter(({ size }) => size > 0);
}
