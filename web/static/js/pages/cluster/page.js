import { fill } from '../../lib/dom.js';
import { isVisiting, me } from '../../lib/session.js';
import { pageHeader } from '../../ui/controls.js';
import { sections } from '../../ui/sections.js';
import { cellsTab } from './cells.js';
import { serversTab } from './servers.js';
import { tenantsTab } from './tenants.js';

/** @param {import('../../lib/location.js').Visit} visit */
export default function cluster(visit) {
  const { tabs, chosen } = sections('cluster', visit, /** @type {Record<string, false | ((signal: AbortSignal) => import('../../lib/dom.js').Children)>} */ ({
    Servers: serversTab, Tenants: me.can.operator && !isVisiting() && tenantsTab, Cells: me.can.monitor && cellsTab,
  }));
  fill(visit.root, pageHeader('Cluster', null), tabs, chosen(visit.signal));
}
