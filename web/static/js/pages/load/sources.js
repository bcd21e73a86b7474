// The kinds of source, and the form that names each.

import { h } from '../../lib/dom.js';
import { button, field, input, select } from '../../ui/controls.js';
import { empty } from '../../ui/states.js';

/** @typedef {import('./plan.js').Source} Source */
/** @typedef {(source: Source) => void} Proceed */

/** @param {File[]} files @returns {Source} */
export const fileSource = (files) => ({ title: files[0].name, files });

/** @param {Proceed} proceed */
function fileForm(proceed) {
  const chooser = h('input', {
    type: 'file', multiple: true, hidden: true,
    onchange() {
      if (chooser.files?.length) proceed(fileSource([...chooser.files]));
      chooser.value = '';
    },
  });
  return h('div', 'drop', chooser, empty('load', 'Drop files here', 'CSV, TSV, JSON, Parquet or Avro, plain or compressed.',
    button('Choose files', () => chooser.click(), { look: 'primary' })));
}

/** @param {() => void} submit @param {...import('../../lib/dom.js').Children} fields */
const form = (submit, ...fields) => h('form', {
  class: 'card stack source-form',
  onsubmit(/** @type {Event} */ event) {
    event.preventDefault();
    submit();
  },
}, ...fields, h('button', 'button primary', 'Preview rows'));

const secret = () => input({ type: 'password', autocomplete: 'new-password' });

/** @param {Proceed} proceed */
function urlForm(proceed) {
  const url = input({ type: 'url', required: true, placeholder: 'https://example.com/events.json.gz' }), user = input({}), password = secret();
  return form(() => proceed({
    title: new URL(url.value).pathname.split('/').findLast(Boolean) ?? 'data',
    inputSource: { type: 'http', uris: [url.value], ...user.value && { httpAuthenticationUsername: user.value, httpAuthenticationPassword: password.value } },
  }), field('URL', url, 'The server fetches it, not this browser.'), h('div', 'fields', field('User (optional)', user), field('Password', password)));
}

/** @param {Proceed} proceed */
function bucketForm(proceed) {
  const uri = input({ required: true, pattern: '\\s*(s3|gs|azure)://.+', placeholder: 's3://bucket/events/' });
  const key = input({}), password = secret(), endpoint = input({ type: 'url' });
  function submit() {
    const address = uri.value.trim(), scheme = address.split(':')[0];
    proceed({
      title: address.split('/').findLast(Boolean) ?? 'data',
      inputSource: {
        type: scheme === 'gs' ? 'google' : scheme,
        [address.endsWith('/') || address.split('/').length === 3 ? 'prefixes' : 'uris']: [address],
        ...key.value && { properties: { accessKeyId: key.value.trim(), secretAccessKey: password.value } },
        ...endpoint.value && { endpointConfig: { url: endpoint.value }, clientConfig: { enablePathStyleAccess: true } },
      },
    });
  }
  return form(submit, field('Object or folder', uri, 'Starts with s3://, gs:// or azure://. End with a slash to load all that a folder holds.'),
    h('div', 'fields', field('S3 access key', key, 'Leave empty to use the server’s own.'), field('S3 secret key', password), field('S3 endpoint', endpoint, 'For stores other than Amazon’s.')));
}

/** @param {Proceed} proceed */
function kafkaForm(proceed) {
  const brokers = input({ required: true, placeholder: 'kafka-1:9092,kafka-2:9092' }), topic = input({ required: true }), user = input({}), password = secret();
  const protocol = select('Security', [['PLAINTEXT', 'None'], ['SSL', 'TLS'], ['SASL_SSL', 'SASL over TLS'], ['SASL_PLAINTEXT', 'SASL without TLS']], 'PLAINTEXT',
    (value) => (sasl.hidden = !value.startsWith('SASL')));
  const mechanism = select('Mechanism', ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'].map((name) => [name, name]), 'PLAIN');
  const sasl = h('div', { class: 'fields', hidden: true }, field('Mechanism', mechanism), field('User', user), field('Password', password));
  function submit() {
    const module = `org.apache.kafka.common.security.${mechanism.value === 'PLAIN' ? 'plain.Plain' : 'scram.Scram'}LoginModule`;
    proceed({
      title: topic.value.trim(),
      stream: {
        topic: topic.value.trim(),
        consumerProperties: {
          'bootstrap.servers': brokers.value.trim(),
          ...protocol.value !== 'PLAINTEXT' && { 'security.protocol': protocol.value },
          ...!sasl.hidden && {
            'sasl.mechanism': mechanism.value,
            'sasl.jaas.config': `${module} required username=${JSON.stringify(user.value)} password=${JSON.stringify(password.value)};`,
          },
        },
      },
    });
  }
  return form(submit, h('div', 'fields', field('Brokers', brokers), field('Topic', topic, 'Its messages are read as JSON.'), field('Security', protocol)), sasl);
}

/** @type {{id: string, icon: import('../../ui/icons.js').IconName, title: string, about: string, form: (proceed: Proceed) => HTMLElement}[]} */
export const kinds = [
  { id: 'file', icon: 'file', title: 'File', about: 'From this computer', form: fileForm },
  { id: 'url', icon: 'globe', title: 'URL', about: 'Over HTTP or HTTPS', form: urlForm },
  { id: 'bucket', icon: 'bucket', title: 'Bucket', about: 'S3, Google Cloud or Azure', form: bucketForm },
  { id: 'kafka', icon: 'ingestion', title: 'Kafka', about: 'Follow a topic as it grows', form: kafkaForm },
];
