import Environment from './environment.js';
import './quick-rsa-keys.js';

/** The environment for the tests that run dist/ through built-modules.js. */
export default class extends Environment {
  constructor(...args) {
    super(...args);
    // Values now pass between Node's realm and the sandbox's, and `instanceof` must agree on these in both.
    Object.assign(this.global, { Error, Map, Set, importOutsideSandbox: (url) => import(url) });
  }
}
