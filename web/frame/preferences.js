// What is the reader's own and no part of an address: the theme, and the size of a panel.

/**
 * A browser may refuse all storage, and the page must work without.
 * @param {string} name
 * @param {string} [value] If given, it is stored first.
 * @returns {string | undefined}
 */
export function preference(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`kerntime.${name}`, value);
    return localStorage.getItem(`kerntime.${name}`) ?? undefined;
  } catch {
    return value;
  }
}

export function restoreTheme() {
  const theme = preference("theme");
  if (theme) document.documentElement.dataset.theme = theme;
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = preference("theme", isDark ? "light" : "dark");
}
