// From the wheel, pointers and keys to what they mean. Positions are pixels on the canvas.

/**
 * @typedef {object} Actions
 * @property {(factor: number, x?: number) => void} zoom A factor above 1 shows more time.
 * @property {(right: number, down: number) => void} pan
 * @property {(y: number) => boolean} selectsAt Whether a plain drag that starts here selects.
 * @property {(fromX: number, toX: number, y: number, isDone: boolean) => void} select
 * @property {(x: number, y: number) => void} click
 * @property {(point?: { x: number, y: number }) => void} hover
 * @property {Record<string, (event: KeyboardEvent) => void>} keys
 */

/** A pointer that moves less than this was clicked. */
const DRAG_PIXELS = 4;
/** Each key's zoom, and its pan to the right and down, in a second. @type {Record<string, [number, number, number]>} */
const MOVES = {
  KeyW: [-3, 0, 0],
  KeyS: [3, 0, 0],
  KeyA: [0, -900, 0],
  KeyD: [0, 900, 0],
  ArrowLeft: [0, -900, 0],
  ArrowRight: [0, 900, 0],
  ArrowUp: [0, 0, -600],
  ArrowDown: [0, 0, 600],
};

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Actions} actions
 */
export function listen(canvas, actions) {
  /** @type {number | undefined} */
  let pointerX;
  /** @type {{ x: number, y: number, lastX: number, lastY: number, selects: boolean, hasMoved: boolean } | undefined} */
  let drag;

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, along] = [event.deltaX * pixels, event.deltaY * pixels];
    if (event.shiftKey || Math.abs(across) > Math.abs(along)) actions.pan(across || along, 0);
    // A pinch arrives as a wheel with Ctrl, in smaller steps.
    else actions.zoom(Math.exp(Math.max(-1, Math.min(1, along / (event.ctrlKey ? 100 : 400)))), event.offsetX);
  }, { passive: false });

  canvas.onpointerdown = ({ button, pointerId, shiftKey, offsetX: x, offsetY: y }) => {
    if (button !== 0) return;
    canvas.setPointerCapture(pointerId);
    drag = { x, y, lastX: x, lastY: y, selects: shiftKey || actions.selectsAt(y), hasMoved: false };
  };
  canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
    pointerX = x;
    if (!drag) {
      canvas.style.cursor = actions.selectsAt(y) ? "text" : "default";
      return actions.hover({ x, y });
    }
    drag.hasMoved ||= Math.hypot(x - drag.x, y - drag.y) >= DRAG_PIXELS;
    if (!drag.hasMoved) return;
    if (drag.selects) actions.select(drag.x, x, drag.y, false);
    else actions.pan(drag.lastX - x, drag.lastY - y);
    [drag.lastX, drag.lastY] = [x, y];
  };
  canvas.onpointerup = ({ offsetX }) => {
    if (drag && !drag.hasMoved) actions.click(drag.x, drag.y);
    else if (drag?.selects) actions.select(drag.x, offsetX, drag.y, true);
    drag = undefined;
  };
  canvas.onpointercancel = canvas.onpointerleave = () => {
    drag = pointerX = undefined;
    actions.hover();
  };
  listenToKeys(canvas, actions, () => pointerX);
}

/**
 * A held key moves the view with every frame, not at the keyboard's rate of repeat.
 * @param {HTMLCanvasElement} canvas
 * @param {Actions} actions
 * @param {() => number | undefined} pointerX
 */
function listenToKeys(canvas, actions, pointerX) {
  /** @type {Set<string>} */
  const held = new Set();
  let frame = 0;
  /** @type {(code: string, seconds: number) => void} */
  const move = (code, seconds) => {
    const [zoom, right, down] = MOVES[code] ?? [0, 0, 0];
    if (zoom) actions.zoom(Math.exp(zoom * seconds), pointerX());
    else actions.pan(right * seconds, down * seconds);
  };
  /** @type {(since: number) => void} */
  const keepMoving = (since) => {
    frame = requestAnimationFrame((now) => {
      for (const code of held) move(code, Math.max(0, Math.min(0.1, (now - since) / 1000)));
      if (held.size) keepMoving(now);
    });
  };

  addEventListener("keydown", (event) => {
    const { code, key, target } = event;
    const isTyping = target instanceof Element && target.closest("input, select, dialog") !== null;
    // Arrows scroll whatever else has the focus, and Enter presses it.
    const isScrolling = (code.startsWith("Arrow") || key === "Enter") && target !== canvas && target !== document.body;
    if (!canvas.offsetParent || isTyping || isScrolling || event.ctrlKey || event.metaKey || event.altKey) return;
    const press = actions.keys[key.length === 1 ? key.toLowerCase() : key];
    if (!press && !MOVES[code]) return;
    event.preventDefault();
    if (press) return press(event);
    if (held.has(code)) return;
    held.add(code);
    move(code, 0.04);
    cancelAnimationFrame(frame);
    keepMoving(performance.now());
  });
  addEventListener("keyup", ({ code }) => held.delete(code));
  addEventListener("blur", () => held.clear());
}
