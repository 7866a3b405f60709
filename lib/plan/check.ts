// A slip in a plan would otherwise pass in silence: a service that lists a misspelt path would never restart.
import { checkNames } from './check-names.js';
import { checkSecret } from './check-secrets.js';
import { checkKeys, checkKnown, checkUnique, keysOf, Mistake } from './mistake.js';
import { isComplete, parsePackage } from './plan.js';
import type { AnyPlan, ComparisonPlan, FilePlan, Inheritance, Publication } from './plan.js';
import type { ArchivePlan, DirectoryPlan, ServicePlan, SnapPlan, StepPlan, UserPlan } from './plan.js';

const PLAN_KEYS = keysOf<AnyPlan>({
  ...{ packages: true, snaps: true, files: true, services: true, steps: true, waiting: true, inherit: true },
  ...{ publish: true, secrets: true, acceptSecrets: true, ports: true, blocked: true, message: true },
  ...{ workloadVersion: true, wakeAfter: true, comparisons: true, restartsOnShared: true, metricsFile: true },
  ...{ users: true, directories: true, archives: true, appStatus: true, turnOrder: true },
});
const FILE_KEYS = keysOf<FilePlan>({
  path: true,
  content: true,
  mode: true,
  owner: true,
  secret: true,
  immediate: true,
});
const USER_KEYS = keysOf<UserPlan>({ name: true, home: true, groups: true });
const DIRECTORY_KEYS = keysOf<DirectoryPlan>({ path: true, mode: true, owner: true });
const ARCHIVE_KEYS = keysOf<ArchivePlan>({ path: true, source: true, sha256: true, stripComponents: true });
const SNAP_KEYS = keysOf<SnapPlan>({ name: true, channel: true, classic: true, start: true, options: true });
const SERVICE_KEYS = keysOf<ServicePlan>({
  ...{ name: true, files: true, snap: true, program: true, after: true, timeoutSeconds: true, errorPatterns: true },
  ...{ check: true, spare: true, health: true, verify: true, stuckWhen: true, reloadOn: true, packages: true },
});
const STEP_KEYS = keysOf<StepPlan<never>>({
  ...{ name: true, inputs: true, after: true, when: true, everySeconds: true, backOff: true, unshared: true },
  ...{ run: true, undo: true },
});
const COMPARISON_KEYS = keysOf<ComparisonPlan>({
  name: true,
  before: true,
  after: true,
  blindSpots: true,
  timeoutSeconds: true,
});
const PUBLICATION_KEYS = keysOf<Publication>({ relation: true, unit: true, app: true, after: true, expects: true });
const INHERIT_KEYS = keysOf<Inheritance>({ services: true, effective: true, backUp: true, freeze: true, hold: true });
const MOMENTS = ['ahead', 'turn-start', 'turn-write', 'turn-end'];

function checkEntries(plan: AnyPlan): void {
  checkKeys('the plan', plan, PLAN_KEYS);
  if (!Number.isFinite(plan.turnOrder ?? 0))
    throw new Mistake(`turnOrder is ${plan.turnOrder}, but it must be a finite number`);
  checkKeys('inherit', plan.inherit ?? {}, INHERIT_KEYS);
  for (const file of plan.files ?? []) checkKeys(`the file ${file.path}`, file, FILE_KEYS);
  for (const user of plan.users ?? []) checkKeys(`the user ${user.name}`, user, USER_KEYS);
  for (const each of plan.directories ?? []) checkKeys(`the directory ${each.path}`, each, DIRECTORY_KEYS);
  for (const each of plan.archives ?? []) checkKeys(`the archive ${each.path}`, each, ARCHIVE_KEYS);
  for (const snap of plan.snaps ?? []) checkKeys(`the snap ${snap.name}`, snap, SNAP_KEYS);
  for (const service of plan.services ?? []) checkKeys(`the service ${service.name}`, service, SERVICE_KEYS);
  for (const each of plan.comparisons ?? []) checkKeys(`the comparison ${each.name}`, each, COMPARISON_KEYS);
  for (const each of plan.publish ?? []) checkKeys(`the publication on ${each.relation}`, each, PUBLICATION_KEYS);
  for (const step of plan.steps ?? []) {
    checkKeys(`the step ${step.name}`, step, STEP_KEYS);
    if (step.when) checkKnown(step.when, MOMENTS, () => `the step ${step.name} has an unknown when: ${step.when}`);
    if (step.undo && step.when !== 'turn-write')
      throw new Mistake(`the step ${step.name} has an undo, which only a turn-write step can have`);
  }
}

const namesOf = (entries: readonly { name: string }[] = []): string[] => entries.map(({ name }) => name);
const pathsOf = ({ files = [], archives = [] }: AnyPlan): string[] => [...files, ...archives].map(({ path }) => path);
/** Several parts of a plan may need the same package, and only a second version of it is a conflict. */
const packagesOf = ({ packages }: AnyPlan): string[] => [...new Set(packages)].map((text) => parsePackage(text).name);
/** `after` names steps and services alike. */
const tasksOf = ({ steps = [], services = [] }: AnyPlan): { name: string; after?: readonly string[] }[] => [
  ...steps,
  ...services,
];

function checkDuplicates(plan: AnyPlan): void {
  checkUnique('file', pathsOf(plan));
  checkUnique('directory', plan.directories?.map(({ path }) => path) ?? []);
  checkUnique('user', namesOf(plan.users));
  checkUnique('package', packagesOf(plan));
  checkUnique('snap', namesOf(plan.snaps));
  checkUnique('step or service', namesOf(tasksOf(plan)));
  checkUnique('comparison', namesOf(plan.comparisons));
  checkUnique('secret', plan.secrets?.map(({ label }) => label) ?? []);
  for (const bag of ['unit', 'app'] as const) {
    checkUnique(`${bag} bag of`, plan.publish?.filter((each) => each[bag]).map(({ relation }) => relation) ?? []);
  }
}

function checkOverlaps({ archives = [], files = [], directories = [], services = [] }: AnyPlan): void {
  for (const archive of archives) {
    const inner = [...files, ...directories, ...archives].find(
      (each) => each !== archive && `${each.path}/`.startsWith(`${archive.path}/`),
    );
    if (inner)
      throw new Mistake(
        `${inner.path} would be lost with each version of the archive ${archive.path}; plan it elsewhere`,
      );
  }
  for (const { name, files = [], reloadOn } of services) {
    const twice = reloadOn?.find((path) => files.includes(path));
    if (twice) throw new Mistake(`${name} lists ${twice} in both files and reloadOn; keep one`);
  }
}

function checkReferences(plan: AnyPlan): void {
  const [paths, snaps, tasks] = [pathsOf(plan), namesOf(plan.snaps), namesOf(tasksOf(plan))];
  for (const { name, files = [], reloadOn = [], packages = [], snap } of plan.services ?? []) {
    for (const path of [...files, ...reloadOn])
      checkKnown(path, paths, () => `${name} lists ${path}, which is not a planned file`);
    for (const each of packages)
      checkKnown(each, packagesOf(plan), () => `${name} lists ${each}, which is not a planned package`);
    if (snap !== undefined) checkKnown(snap, snaps, () => `${name} names ${snap}, which is not a planned snap`);
  }
  const publications = (plan.publish ?? []).map(({ relation, after }) => ({ name: relation, after }));
  for (const { name, after = [] } of [...tasksOf(plan), ...publications]) {
    for (const other of after)
      checkKnown(other, tasks, () => `${name} comes after ${other}, which is not a planned step or service`);
  }
}

function checkCircles(plan: AnyPlan): void {
  const unvisited = new Map(tasksOf(plan).map(({ name, after = [] }) => [name, after]));
  function visit(name: string, trail: string[]): void {
    if (trail.includes(name)) {
      throw new Mistake(`these wait for each other: ${[...trail.slice(trail.indexOf(name)), name].join(' after ')}`);
    }
    const after = unvisited.get(name) ?? [];
    unvisited.delete(name);
    for (const other of after) visit(other, [...trail, name]);
  }
  for (const name of unvisited.keys()) visit(name, []);
}

/** Throws a `Mistake` for the first slip. `programs` are the names that the charm declares. */
export function checkPlan(plan: AnyPlan, programs: readonly string[], isLeader: () => boolean): void {
  checkEntries(plan);
  for (const secret of plan.secrets ?? []) checkSecret(secret, isLeader);
  checkNames(plan);
  checkDuplicates(plan);
  checkOverlaps(plan);
  checkCircles(plan);
  for (const { name, program } of plan.services ?? []) {
    if (program !== undefined) checkKnown(program, programs, () => `${name} runs ${program}, which is not in programs`);
  }
  // A plan that still waits for something may name what it will have later.
  if (isComplete(plan)) checkReferences(plan);
}
