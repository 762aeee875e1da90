// Where each group, track and lane lies from top to bottom.

export const LANE_HEIGHT = 18;
const ACTIVITY_HEIGHT = 38;
const HEADER_HEIGHT = 26;
const PADDING = 3;
/** Pinned groups that take more of the height than this scroll with the rest. */
const MOST_PINNED = 0.6;

/** @typedef {[member: number, track: number, lane: number]} Row */

/**
 * These two are as the engine gives them.
 * @typedef {{ number: number, title: string, lanes: number, too_deep: number, folded: boolean, is_activity: boolean }} Track
 * @typedef {{ key: string, member: number, title: string, caption: string, summary: number | null, folded: boolean, is_rank: boolean, tracks: Track[] }} Group
 */

/**
 * A group's header, or one of its tracks.
 * @typedef {object} Band
 * @property {Group} group
 * @property {Track} [track]
 * @property {string} key What folds it.
 * @property {boolean} isFolded
 * @property {boolean} isPinned
 * @property {number | null} number The track that it draws.
 * @property {number} top
 * @property {number} bottom
 */

export class Rows {
  /** @type {Band[]} */
  bands = [];
  /** The height of the groups that stay at the top. */
  fixedHeight = 0;
  /** By member and track. A folded group's header stands for its tracks. @type {Map<string, Band>} */
  #byTrack = new Map();

  /**
   * @param {Group[]} groups
   * @param {Set<string>} toggled The groups and tracks that are folded otherwise than at first.
   * @param {Set<string>} pinned
   * @param {number} height Of the view.
   */
  constructor(groups, toggled, pinned, height) {
    let y = 0;
    for (const isPinned of [true, false]) {
      for (const group of groups.filter(({ key }) => pinned.has(key) === isPinned)) {
        const isFolded = group.folded !== toggled.has(group.key);
        const header = { group, key: group.key, isFolded, isPinned, number: isFolded ? group.summary : null, top: y, bottom: (y += HEADER_HEIGHT) };
        this.bands.push(header);
        if (group.is_rank) this.#byTrack.set(`${group.member}`, header);
        for (const track of group.tracks) {
          const key = `${group.member}-${track.number}`;
          const own = { group, track, key, isFolded: track.folded !== toggled.has(key), isPinned, number: track.number };
          const height = track.is_activity ? ACTIVITY_HEIGHT : (own.isFolded ? 1 : track.lanes) * LANE_HEIGHT;
          const band = isFolded ? header : { ...own, top: y, bottom: (y += height + 2 * PADDING) };
          if (!isFolded) this.bands.push(band);
          this.#byTrack.set(key, band);
        }
      }
      if (isPinned && y <= MOST_PINNED * height) this.fixedHeight = y;
    }
  }

  /**
   * @param {Row} row
   * @returns {Band | undefined}
   */
  bandOf([member, track]) {
    return this.#byTrack.get(`${member}-${track}`) ?? this.#byTrack.get(`${member}`);
  }

  /**
   * @param {Band} band
   * @returns {boolean}
   */
  isFixed(band) {
    return band.bottom <= this.fixedHeight;
  }

  /**
   * The top and the height of a lane. One that is folded away lies on what stands for it.
   * @param {Row} row
   * @param {number} scroll
   * @returns {{ top: number, height: number, isFixed: boolean } | undefined}
   */
  boxOf(row, scroll) {
    const band = this.bandOf(row);
    if (!band) return undefined;
    const isFixed = this.isFixed(band);
    const top = band.top - (isFixed ? 0 : scroll);
    if (!band.track) return { top: top + 2, height: HEADER_HEIGHT - 4, isFixed };
    if (band.track.is_activity) return { top: top + PADDING, height: ACTIVITY_HEIGHT, isFixed };
    return { top: top + PADDING + (band.isFolded ? 0 : row[2] * LANE_HEIGHT), height: LANE_HEIGHT - 1, isFixed };
  }

  /**
   * The lanes that reach into a part of the view.
   * @param {number} top
   * @param {number} bottom
   * @param {number} scroll
   * @returns {Row[]}
   */
  between(top, bottom, scroll) {
    /** @type {Row[]} */
    const rows = [];
    for (const band of this.bands) {
      const shift = this.isFixed(band) ? 0 : scroll;
      if (band.number === null || band.bottom <= top + shift || band.top > bottom + shift) continue;
      const lanes = band.isFolded ? 1 : (band.track?.lanes ?? 1);
      /** @type {(y: number) => number} */
      const laneAt = (y) => Math.max(0, Math.min(lanes - 1, Math.floor((y + shift - band.top - PADDING) / LANE_HEIGHT)));
      for (let lane = laneAt(top); lane <= laneAt(bottom); lane++) rows.push([band.group.member, band.number, lane]);
    }
    return rows;
  }

  /**
   * @param {number} y
   * @param {number} scroll
   * @returns {Row | undefined}
   */
  at(y, scroll) {
    return this.between(y, y, y < this.fixedHeight ? 0 : scroll)[0];
  }

  /**
   * @param {Row | undefined} row
   * @returns {boolean}
   */
  isActivity(row) {
    const band = row && this.bandOf(row);
    return band !== undefined && band.group.summary === row?.[1];
  }
}
