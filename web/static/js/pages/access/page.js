// Access: who may use the tenant, and what its administrators have changed.

import { fill, h } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { select } from '../../lib/query.js';
import { me } from '../../lib/session.js';
import { sql } from '../../lib/sql.js';
import { card, linkButton, pageHeader } from '../../ui/controls.js';
import { grid } from '../../ui/grid.js';
import { sections } from '../../ui/sections.js';
import { empty, notice, region } from '../../ui/states.js';
import { keysTab, usersTab } from './accounts.js';
import { rolesTab } from './roles.js';

const latestChanges = sql`SELECT __time, identity, action, detail, outcome, client\nFROM sys.audit\nORDER BY __time DESC\nLIMIT 500`;

/** @param {AbortSignal} signal */
const auditTab = (signal) => card('Latest changes', region(signal, (wanted) => select(latestChanges, wanted), (result) => (result.rows.length
  ? h('div', 'preview', grid(result)) : empty('clock', 'Nothing has been changed', 'What administrators change, or try to, is listed here.'))).element,
linkButton('SQL', href('query', '', { sql: latestChanges.text }), { icon: 'query', look: 'quiet' }));

/** @param {import('../../lib/location.js').Visit} visit */
export default function access(visit) {
  const { tabs, chosen } = sections('access', visit, { Users: usersTab, 'API keys': keysTab, Roles: rolesTab, Audit: auditTab });
  fill(visit.root, pageHeader('Access', null),
    me.kind === 'open' && notice('warn', ['This server asks for no credentials. From the first user, key or tenant on, it always will. ',
      'The file ', h('code', null, 'admin-token'), ' in its data folder then gets you in.']),
    tabs, chosen(visit.signal));
}
