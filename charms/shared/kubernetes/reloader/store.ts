/** Values by kind, namespace and name. */
export class Store<Value> {
  private readonly kinds = new Map<string, Map<string, Map<string, Value>>>();

  in(kind: string, namespace: string): ReadonlyMap<string, Value> {
    return this.kinds.get(kind)?.get(namespace) ?? new Map();
  }

  *all(kind: string): Generator<[namespace: string, name: string, value: Value]> {
    for (const [namespace, values] of this.kinds.get(kind) ?? []) {
      for (const [name, value] of values) yield [namespace, name, value];
    }
  }

  /** `undefined` removes it. */
  set(kind: string, namespace: string, name: string, value: Value | undefined): void {
    const namespaces = this.kinds.get(kind) ?? new Map<string, Map<string, Value>>();
    const values = namespaces.get(namespace) ?? new Map<string, Value>();
    this.kinds.set(kind, namespaces.set(namespace, values));
    if (value === undefined) values.delete(name);
    else values.set(name, value);
    if (values.size === 0) namespaces.delete(namespace);
  }

  clear(kind: string): void {
    this.kinds.delete(kind);
  }
}
