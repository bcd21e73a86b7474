import { fill } from '../../lib/dom.js';
import { pageHeader } from '../../ui/controls.js';
import { serversTab } from './servers.js';

/** @param {import('../../lib/location.js').Visit} visit */
export default function cluster({ root, signal }) {
  fill(root, pageHeader('Cluster', null), serversTab(signal));
}
