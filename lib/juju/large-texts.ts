const LARGE = 4096;
const KEPT = 4;

/** In the test kit, a thousand units in a row read the same large bag. Its readers share the result, and must not change it. */
export function rememberingLarge<T>(parse: (text: string) => T): (text: string) => T {
  const recent: { text: string; result: T }[] = [];
  return (text) => {
    if (text.length < LARGE) return parse(text);
    const known = recent.find((each) => each.text === text);
    if (known) return known.result;
    const result = parse(text);
    if (recent.push({ text, result }) > KEPT) recent.shift();
    return result;
  };
}
