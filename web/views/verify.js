// Evidence against its files, the signers that are allowed, and the verdict in every view.

import { byId, element, latestOnly, showMarkup } from "../dom.js";

/** @import { App } from "../app.js" */

/** As much as fits into a question. */
const MAX_SIGNERS_BYTES = 200_000;

export class Verification {
  #app;
  #latest = { checks: latestOnly(), verdict: latestOnly() };

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    const input = byId("pick-signers", HTMLInputElement);
    input.onchange = async () => {
      const [file] = input.files ?? [];
      input.value = "";
      if (!file) return;
      if (file.size > MAX_SIGNERS_BYTES) throw new Error(`${file.name}: a file of signers is 200 kB at most here; \`kerntime verify\` takes any`);
      await app.setSigners({ name: file.name, bytes: [...new Uint8Array(await file.arrayBuffer())] });
    };
    byId("forget-signers").onclick = () => app.setSigners(null);
  }

  /** An earlier verdict must not stand while other files are checked. */
  forget() {
    void this.#latest.verdict(Promise.resolve(), () => {});
    byId("verifications").replaceChildren();
    this.#showVerdict(null);
  }

  /** @returns {Promise<void>} */
  async announce() {
    if (!this.#app.state.has_evidence) return;
    const answer = this.#app.waitFor("Verifying…", this.#app.ask({ ask: "verdict" }));
    await this.#latest.verdict(answer, (verdict) => this.#showVerdict(verdict));
  }

  /** @returns {Promise<void>} */
  show() {
    const { files, signers, has_evidence: hasEvidence } = this.#app.state;
    byId("signers").hidden = !hasEvidence;
    byId("forget-signers").hidden = !signers;
    byId("signers-state").textContent = signers
      ? `Signatures are checked against ${signers}.`
      : "To check who signed it, choose a file of allowed signers that you trust. One that came with the evidence proves nothing.";
    const offers = files.filter(({ kind, name }) => kind === "signers" && name !== signers).map(({ id, name }) => {
      return element("button", { type: "button", className: "button", onclick: () => void this.#app.setSigners({ file: id }) }, `Trust ${name}`);
    });
    byId("open-signers").replaceChildren(...offers.slice(0, 3));
    const answer = this.#app.waitFor("Verifying…", this.#app.ask({ ask: "verify" }));
    return this.#latest.checks(answer, (html) => showMarkup(byId("verifications"), html));
  }

  /** @param {[tone: string, word: string] | null} verdict */
  #showVerdict(verdict) {
    const [tone = "", word = ""] = verdict ?? [];
    byId("failed").hidden = tone !== "fail";
    Object.assign(byId("verdict"), { className: `tag ${tone}`, textContent: word.toLowerCase(), hidden: !verdict });
  }
}
