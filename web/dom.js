// Small helpers for the document.

/**
 * An element that index.html has.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {T} */ (found);
}

/**
 * A new element. Strings among its children are text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * The one place where markup enters the page. It must come from the engine, which escapes.
 * @param {HTMLElement} container
 * @param {string} html
 */
export function showMarkup(container, html) {
  container.innerHTML = html;
}

/**
 * @param {HTMLSelectElement} select
 * @param {[value: string | number, label: string][]} options
 * @param {string | number} chosen
 */
export function fillSelect(select, options, chosen) {
  const has = select.options;
  // A menu that is open would close.
  if (has.length !== options.length || options.some(([value, label], at) => has[at]?.value !== String(value) || has[at].text !== label)) {
    select.replaceChildren(...options.map(([value, label]) => new Option(label, String(value))));
  }
  select.value = String(chosen);
}

/**
 * The `data-` value of the element that an event came from, or of one around it.
 * @param {Event} event
 * @param {string} key
 * @returns {string | undefined}
 */
export function dataOf(event, key) {
  const source = event.target instanceof Element ? event.target.closest(`[data-${key}]`) : null;
  return source?.getAttribute(`data-${key}`) ?? undefined;
}

/**
 * Makes a function that drops an answer when a newer one has been asked for meanwhile.
 * @returns {<T>(answer: Promise<T>, use: (value: T) => unknown) => Promise<void>}
 */
export function latestOnly() {
  let latest = 0;
  return async (answer, use) => {
    const own = ++latest;
    const value = await answer;
    if (own === latest) await use(value);
  };
}

/**
 * A cause, as the engine words it, made to stand alone. A file's name at its start keeps its case.
 * @param {string} cause
 * @returns {string}
 */
export function sentence(cause) {
  return `${cause.replace(/^(the|this|that|there|a|two|evidence|give) /, (word) => word.charAt(0).toUpperCase() + word.slice(1))}.`;
}
