// What crates/cli/src/view/site.rs tells the page.

declare const setup: {
  /** The server has inputs, and answers questions about them. */
  native: boolean;
  /** Why dropped files cannot be read, if they cannot. */
  noWasm: string | null;
  /** The name of `sample.bin`. */
  sample: string;
};
export default setup;
