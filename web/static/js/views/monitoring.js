/** Its name starts with a dot, which no saved dashboard's can. @type {import('./store.js').Dashboard} */
export const monitoring = { name: '.ogham', revision: 0, refreshSeconds: 15, tiles: [] };
