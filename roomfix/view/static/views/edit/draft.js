// The edits that are not saved yet. They outlast a visit to another view.

import { post } from "../../api.js";
import { dismiss, notify } from "../../notice.js";
import { button } from "../../widgets.js";

export class Draft {
  edits = [];
  /** What the server is doing, while it takes long. */
  busy = "";
  onchange = () => {};

  #siteMap;
  #preview = {};
  #queue = Promise.resolve();
  #pictures = new WeakMap();

  constructor(siteMap) {
    this.#siteMap = siteMap;
    addEventListener("beforeunload", (event) => this.edits.length && event.preventDefault());
  }

  /** The site as it would be saved. */
  get site() {
    const site = { ...this.#siteMap.site, ...this.#preview };
    const unsaved = (floor) =>
      this.edits.findLast((edit) => edit.floor === floor && this.#pictures.has(edit));
    return {
      ...site,
      plans: site.plans.map((plan) => ({ ...plan, picture: this.#pictures.get(unsaved(plan.floor)) })),
    };
  }

  /** Whether it was accepted. A floor plan comes with its `picture`, which the server has only once it is saved. */
  add(edit, picture) {
    if (picture) this.#pictures.set(edit, picture);
    return this.#attempt("", () => this.#show([...this.edits, edit]));
  }

  dropLast() {
    return this.#attempt("", () => this.#show(this.edits.slice(0, -1)));
  }

  discard() {
    return this.#attempt("", () => this.#show([]));
  }

  save() {
    return this.#attempt("Saving…", async () => {
      const notes = await post("site/save", { revision: this.#siteMap.site.revision, edits: this.edits });
      await this.#show([]);
      await this.#siteMap.load();
      notify(["Saved. Copy the site to each robot, and restart its nodes", ...notes].join(". "));
    });
  }

  undoSave() {
    return this.#attempt("Restoring…", async () => {
      await post("site/undo", { revision: this.#siteMap.site.revision });
      await this.#siteMap.load();
      notify("The version before is back. The same button brings back the other");
    });
  }

  async #show(edits) {
    this.#preview = edits.length
      ? await post("site/preview", { revision: this.#siteMap.site.revision, edits })
      : {};
    this.edits = edits;
  }

  #reload() {
    return this.#attempt("", async () => {
      await this.#siteMap.load();
      await this.#show(this.edits);
    });
  }

  /** One at a time, so that a quick second edit builds on the first. */
  #attempt(busy, work) {
    this.#queue = this.#queue.then(async () => {
      dismiss();
      if ((this.busy = busy)) this.onchange();
      try {
        await work();
        return true;
      } catch (refusal) {
        const action = refusal.isConflict && button("Load it, keep my edits", () => this.#reload());
        const text = action
          ? "The site was changed elsewhere since this page loaded it, so nothing was saved"
          : refusal.message;
        notify(text, { bad: true, action });
        return false;
      } finally {
        this.busy = "";
        this.onchange();
      }
    });
    return this.#queue;
  }
}
