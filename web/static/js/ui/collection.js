// Named things that the API keeps under one address: GET lists them, and POST and DELETE take a name.

import { get, path, post, remove } from '../lib/api.js';
import { confirm } from './dialog.js';

/** @template {{name: string}} [T=any] */
export class Collection {
  /** @param {string} address under api/v1 @param {string} noun */
  constructor(address, noun) {
    this.address = `api/v1/${address}`;
    this.noun = noun;
  }

  /** @param {string} name */
  pathOf = (name) => this.address + path`/${name}`;

  /** @param {AbortSignal} [signal] @returns {Promise<T[]>} */
  list = (signal) => get(this.address, signal);

  /** @param {string} name @param {unknown} [body] */
  save = (name, body) => post(this.pathOf(name), body);

  /** Saving would replace one of the same name unasked. @param {string} name @param {unknown} [body] */
  async create(name, body) {
    if ((await this.list()).some((one) => one.name === name)) throw new Error(`The ${this.noun} “${name}” exists already.`);
    return this.save(name, body);
  }

  /** The menu item that removes one, after asking. @param {string} name @param {string} consequence @param {() => unknown} done @param {string} [verb] */
  removal(name, consequence, done, verb = 'Delete') {
    return { text: `${verb}…`, danger: true, act: () => confirm(`${verb} “${name}”?`, consequence, `${verb} ${this.noun}`, () => remove(this.pathOf(name)).then(done)) };
  }
}
