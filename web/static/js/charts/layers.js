// Lays a directed graph out in columns, so that most edges point right and none passes behind a node.

/** @typedef {{x: number, y: number}} Point The middle of a node's left side. */
/** @typedef {{id?: string, column: number, height: number, y: number, left: Slot[], right: Slot[]}} Slot A node, or room for an edge to pass. */

export const nodeWidth = 156, nodeHeight = 44;
const columnGap = 72, rowGap = 18, margin = 24, sweeps = 4;

/** The nodes in an order in which only the edges that close a cycle point back. @param {string[]} ids @param {[string, string][]} edges */
function ordered(ids, edges) {
  const called = new Set(edges.map(([, to]) => to)), seen = new Set();
  /** @type {string[]} */
  const finished = [];
  /** @param {string} id */
  function visit(id) {
    if (seen.has(id)) return;
    seen.add(id);
    for (const [from, to] of edges) if (from === id) visit(to);
    finished.push(id);
  }
  ids.toSorted((a, b) => +called.has(a) - +called.has(b)).forEach(visit);
  return finished.reverse();
}

/** @param {Slot[]} column */
const heightOf = (column) => column.reduce((sum, slot) => sum + slot.height + rowGap, -rowGap);

/** Centres a column on zero. @param {Slot[]} column */
function stack(column) {
  let top = -heightOf(column) / 2;
  for (const slot of column) {
    slot.y = top + slot.height / 2;
    top += slot.height + rowGap;
  }
}

/**
 * Each route has a point in every column from its left end to its right, and says whether the edge runs against it.
 * @param {string[]} ids @param {[from: string, to: string][]} edges of which none is a loop
 */
export function layOut(ids, edges) {
  const order = ordered(ids, edges), rank = new Map(order.map((id, i) => [id, i])), rankOf = (/** @type {string} */ id) => rank.get(id) ?? 0;
  /** @type {Slot[]} */
  const slots = order.map((id) => ({ id, column: 0, height: nodeHeight, y: 0, left: [], right: [] }));
  const spans = edges.map((edge) => edge.map(rankOf).sort((a, b) => a - b));
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) slots[to].column = Math.max(slots[to].column, slots[from].column + 1);

  const chains = spans.map(([from, to]) => {
    const chain = [slots[from]];
    for (let column = slots[from].column + 1; column < slots[to].column; column++) chain.push(slots[slots.push({ column, height: 0, y: 0, left: [], right: [] }) - 1]);
    chain.push(slots[to]);
    chain.slice(1).forEach((slot, i) => {
      slot.left.push(chain[i]);
      chain[i].right.push(slot);
    });
    return chain;
  });

  // Sorting by the mean height of the neighbours undoes most crossings.
  /** @type {Slot[][]} */
  const columns = [];
  for (const slot of slots) (columns[slot.column] ??= []).push(slot);
  columns.forEach((column) => stack(column.reverse()));
  for (let sweep = 1; sweep <= sweeps; sweep++) {
    const side = sweep % 2 ? 'right' : 'left', pull = (/** @type {Slot} */ slot) => (slot[side].length ? slot[side].reduce((sum, other) => sum + other.y, 0) / slot[side].length : slot.y);
    for (const column of side === 'left' ? columns : columns.toReversed()) stack(column.sort((a, b) => pull(a) - pull(b)));
  }

  const height = Math.max(0, ...columns.map(heightOf)) + 2 * margin;
  const pointOf = (/** @type {Slot} */ slot) => ({ x: margin + slot.column * (nodeWidth + columnGap), y: slot.y + height / 2 });
  return {
    height, width: columns.length * (nodeWidth + columnGap) - columnGap + 2 * margin,
    places: new Map(columns.flat().flatMap((slot) => (slot.id === undefined ? [] : [/** @type {[string, Point]} */ ([slot.id, pointOf(slot)])]))),
    routes: chains.map((chain, i) => ({ points: chain.map(pointOf), backwards: chain[0].id !== edges[i][0] })),
  };
}
