/** What differs between any two runs, or any two sites, and what stands for it. */
const ACCIDENTS: [RegExp, string][] = [
  [/[\d.]+:17070(,[\d.]+:17070)*/g, 'CONTROLLER:17070'],
  [/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, 'UUID'],
  [/\b[0-9a-f]{32}\b/g, 'HEX'],
  [/\b(?!a{19})[0-9a-v]{20}\b/g, 'SECRETID'],
  [/\d{4}-\d\d-\d\d[ T][0-9:.]+Z|^\d\d:\d\d:\d\d/g, 'TIME'],
  [/\b([0-9a-f]{2}:){5}[0-9a-f]{2}\b/g, 'MAC'],
  [/\b(task|operation|id) "?\d+"?/gi, '$1 N'],
  [/\b(JUJU_ACTION_TAG=action-|JUJU_ACTION_UUID=)\d+/g, '$1N'],
  [/\b(JUJU_MODEL_NAME|JUJU_VERSION)=.+/g, '$1=SOME'],
  [/\b(JUJU_AVAILABILITY_ZONE|CLOUD_API_VERSION)=.*/g, '$1='],
  [/"(cidr|interface-name)":"[^"]+"/g, '"$1":"SOME"'],
  // Machines that have snapd add this to their PATH.
  [/:\/snap\/bin$/g, ''],
];

function withSortedKeys(json: string): string {
  const sorted = (_key: string, value: unknown) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  try {
    const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return JSON.stringify(JSON.parse(json), sorted).replace(/[\u0080-\uffff]/g, escape);
  } catch {
    // A step may cut its output short, which leaves no JSON.
    return json;
  }
}

/** Juju keeps a hook's removals of secrets in a Go map, so it reports their errors in any order. */
function withSortedRemovals(text: string): string {
  const sorted = (errors: string) =>
    errors
      .split(/(?<=\n)/)
      .sort()
      .join('');
  return text.replace(/(?<=^removing secrets: )(.* not found\n)+/gm, sorted);
}

/** `addresses` has those of each machine, in the order of their numbers. A normal text stays as it is. */
export function normalise(text: string, addresses: string[][] = []): string {
  const nameAddress = (address: string) => {
    const machine = addresses.findIndex((own) => own.includes(address));
    return machine < 0 ? address : `ADDRESS${machine}`;
  };
  const normal = text
    .split('\n')
    .filter((line) => line !== '')
    .map((line) => ACCIDENTS.reduce((result, [pattern, name]) => result.replace(pattern, name), line))
    .map((line) => line.replace(/\b\d+(\.\d+){3}\b/g, nameAddress))
    .map((line) =>
      line.replace(/^( {2}out\| |.*\bgoal=)(\{.*\})$/s, (_all, start, json) => start + withSortedKeys(json)),
    )
    .map((line) => `${line}\n`)
    .join('');
  return withSortedRemovals(normal);
}
