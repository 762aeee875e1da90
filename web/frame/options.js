// The dialog of options. Each shows the name of its flag, which is how messages speak of it.

import { byId, element, fillSelect, sentence } from "../dom.js";
import { Stopped } from "../engine/client.js";

/** @import { App, State } from "../app.js" */

/**
 * As the address has them.
 * @param {Record<string, string>} values
 * @returns {string}
 */
export function optionsText(values) {
  return String(new URLSearchParams(Object.entries(values).sort()));
}

/**
 * @param {App} app
 * @param {() => void} onChange
 */
export function listenForOptions(app, onChange) {
  const [dialog, form] = [byId("options", HTMLDialogElement), byId("options-form", HTMLFormElement)];
  /** @type {(values: Record<string, string>) => Promise<void>} */
  const apply = async (values) => {
    const isSame = optionsText(values) === optionsText(app.state.options);
    try {
      await app.setOptions(values);
    } catch (error) {
      if (error instanceof Stopped || !(error instanceof Error)) throw error;
      byId("options-error").textContent = sentence(error.message);
      return;
    }
    dialog.close();
    if (!isSame) onChange();
  };
  byId("open-options").onclick = async () => {
    await app.refresh();
    byId("options-fields").replaceChildren(...sections(app.state));
    byId("options-error").textContent = "";
    dialog.showModal();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const typed = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    void apply(Object.fromEntries(typed.filter(([, value]) => value)));
  };
  byId("options-reset").onclick = () => apply({});
  byId("options-close").onclick = () => dialog.close();
}

/**
 * @param {State} state
 * @returns {HTMLElement[]}
 */
function sections({ fields, options, files }) {
  const hasOnlyLogs = files.some(({ kind }) => kind === "log") && !files.some(({ kind }) => kind === "trace");
  return [...new Set(fields.map((field) => field.section))].map((section) => {
    const own = fields.filter((field) => field.section === section);
    const rows = own.map(({ name, label, example, choices }) => {
      const value = options[name] ?? "";
      const control = choices ? element("select", { name }) : element("input", { name, value, placeholder: example, autocomplete: "off", spellcheck: false });
      if (control instanceof HTMLSelectElement && choices) {
        const none = name === "window" ? "steps if there are any, else events" : choices.length ? "none" : "add its trace first";
        fillSelect(control, [["", none], ...choices.map((it) => /** @type {[string, string]} */ ([it, it]))], value);
      }
      return element("label", {}, element("span", {}, label, element("code", {}, `--${name}`)), control);
    });
    const open = section === (hasOnlyLogs ? "Logs" : "Traces") || own.some(({ name }) => options[name]);
    return element("details", { open }, element("summary", {}, section), ...rows);
  });
}
