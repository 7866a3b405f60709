/** Names in string order, the order in which Juju works through remote units. */
export class SortedNames {
  // Descending, so that taking the first costs nothing.
  readonly #names: string[] = [];

  get first(): string | undefined {
    return this.#names.at(-1);
  }

  include(name: string, included: boolean): void {
    let low = 0;
    let high = this.#names.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#names[middle] ?? '') > name) low = middle + 1;
      else high = middle;
    }
    if ((this.#names[low] === name) === included) return;
    if (included) this.#names.splice(low, 0, name);
    else this.#names.splice(low, 1);
  }
}

/** A set that gives its oldest member, or the one at a random place, in constant time. */
export class NamePool {
  readonly #places = new Map<string, number>();
  readonly #names: string[] = [];

  get oldest(): string | undefined {
    return this.#places.keys().next().value;
  }

  /** `fraction` is from 0 up to, but not including, 1. */
  at(fraction: number): string | undefined {
    return this.#names[Math.floor(fraction * this.#names.length)];
  }

  all(): string[] {
    return [...this.#places.keys()];
  }

  add(name: string): void {
    if (!this.#places.has(name)) this.#places.set(name, this.#names.push(name) - 1);
  }

  delete(name: string): void {
    const place = this.#places.get(name);
    if (place === undefined) return;
    const last = this.#names.pop() ?? name;
    if (last !== name) {
      this.#names[place] = last;
      this.#places.set(last, place);
    }
    this.#places.delete(name);
  }
}
