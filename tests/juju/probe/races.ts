// Two runs on one real controller differ in a few ways, all while units join or leave. This takes those ways out of a
// transcript of hooks, and leaves the rest.

/** A hook's line, followed by the lines of what it read. */
interface Hook {
  unit: string;
  text: string;
}

const field = ({ text }: Hook, name: string): string => new RegExp(` ${name}=(\\S+)`).exec(text)?.[1] ?? '';

/** Sorts by a field each unbroken run of hooks that have it, and that are of one group. */
function sortRuns(hooks: Hook[], name: string, groupOf: (hook: Hook) => string): Hook[] {
  const runs: Hook[][] = [];
  for (const hook of hooks) {
    const last = runs.at(-1)?.at(-1);
    if (last && field(last, name) && field(hook, name) && groupOf(last) === groupOf(hook)) runs.at(-1).push(hook);
    else runs.push([hook]);
  }
  return runs.flatMap((run) => run.sort((a, b) => field(a, name).localeCompare(field(b, name))));
}

/** Juju takes relations, and their remote units, in any order. Each one's own hooks keep theirs. */
function inFixedOrder(hooks: Hook[]): Hook[] {
  const byRelation = sortRuns(hooks, 'relation_id', ({ unit }) => unit);
  return sortRuns(byRelation, 'remote_unit', (hook) => `${hook.unit} ${field(hook, 'relation_id')}`);
}

/** Of the lists of relations and members, only what the hook is about does not depend on that order. */
function withOwnMembership(hook: Hook): string {
  if (!field(hook, 'relation_id')) return hook.text;
  const [relation, remote] = [field(hook, 'relation_id'), field(hook, 'remote_unit')];
  const members = field(hook, relation);
  const own =
    members === '' ? '' : ` ${relation}=${remote ? `[${members.includes(`"${remote}"`) ? remote : ''}]` : members}`;
  return hook.text.replace(/( \| leader=\w+).*/, `$1${own}`);
}

/** Another unit that is leaving may be gone already, or may have written its last. */
function withoutOthersLeaving({ unit, text }: Hook): string {
  const isOtherLeaving = (key: string, value: { status?: string }) =>
    value.status === 'dying' && key !== unit.replace('-', '/');
  const withoutThem = (json: string) =>
    JSON.stringify(JSON.parse(json), (key, value) => (isOtherLeaving(key, value) ? undefined : value));
  return text.replace(/(?<= goal=)\{.*/, withoutThem).replace(/(?<= remote=.*)"late":"1",/, '');
}

/** A dying application's unit may hear first of its own end or of its relation's, and the relation may be gone by `stop`. */
function withoutOrderOfEnds({ text }: Hook): string {
  if (/^(in|out)-relation-broken/.test(text))
    return text
      .replace(/ remote_app=\w+/, '')
      .replace(/ (in|out):\d+=\[\]/, '')
      .replace(/ remote-app=.*/, '');
  return /^(stop|remove|peers-relation-broken) /.test(text) ? text.replace(/"relations":\{.*\},(?="units")/, '') : text;
}

/** Either survivor may be elected, and the other one after it has gone. */
function withEitherLeader({ unit, text }: Hook): string {
  if (!['a-1', 'a-2'].includes(unit)) return text;
  const leadersAnswer = text.includes('leader=true') ? 'own-app={}' : 'own-app=ERROR permission denied';
  return text.replace(leadersAnswer, 'own-app=ONLY-IF-LEADER').replace(/leader=\w+/, 'leader=EITHER');
}

function steadyStep(heading: string, recorded: Hook[], afterElection: boolean): Hook[] {
  if (!/^(add-unit|integrate|remove-(relation|unit|application))/.test(heading)) return recorded;
  const edits = [withOwnMembership, withoutOthersLeaving];
  if (heading.startsWith('remove-application')) edits.push(withoutOrderOfEnds);
  if (afterElection) edits.push(withEitherLeader);
  const isElection = ({ text }: Hook) => afterElection && text.startsWith('leader-elected');
  return [
    ...inFixedOrder(recorded.filter((hook) => !isElection(hook))).map((hook) =>
      edits.reduce((result, edit) => ({ ...result, text: edit(result) }), hook),
    ),
    ...recorded.filter(isElection).map(() => ({ unit: 'a-1 or a-2', text: 'leader-elected' })),
  ];
}

export function withoutRaces(hooks: string): string {
  let afterElection = false;
  return hooks.replace(/^## (.*)\n((?:[^#].*\n)*)/gm, (_step, heading: string, body: string) => {
    afterElection ||= heading.startsWith('remove-unit');
    const recorded = [...body.matchAll(/^(\S+): \S.*\n(?:\S+: {5}.*\n)*/gm)].map(([lines, unit]) => ({
      unit,
      text: lines.replace(/^\S+: /gm, '').trimEnd(),
    }));
    const steady = steadyStep(heading, recorded, afterElection);
    return `## ${heading}\n${steady.map(({ unit, text }) => `${text.replace(/^/gm, `${unit}: `)}\n`).join('')}`;
  });
}
