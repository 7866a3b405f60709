import { Ajv, type ValidateFunction } from 'ajv';
import { isRecord, type Unit } from './state.js';
import { ModelError, type ExecOptions, type Task } from './types.js';
import type { World } from './world.js';

const TASKS_KEPT = 1000;
let ajv: Ajv | undefined;

/** Juju steps into every map that was given, and its controller panics if the schema has no `properties` there. */
function fillDefaults(schema: unknown, params: Record<string, unknown>): void {
  if (!isRecord(schema) || !isRecord(schema.properties)) return;
  for (const [name, property] of Object.entries(schema.properties)) {
    if (!isRecord(property)) continue;
    const given = Object.hasOwn(params, name);
    if (given && isRecord(params[name]) && !isRecord(property.properties)) {
      throw new ModelError(
        `schema error caused a panic: parameter "${name}" was given a map, but its schema has no "properties"; ` +
          'add "properties: {}" to it in the charm',
      );
    }
    if (!given && 'default' in property) {
      params[name] = property.default;
      continue;
    }
    const inner = given ? params[name] : {};
    if (!isRecord(inner)) continue;
    fillDefaults(property, inner);
    if (Object.keys(inner).length > 0) params[name] = inner;
  }
}

function checkParams(schema: Record<string, unknown>, params: Record<string, unknown>): void {
  ajv ??= new Ajv({ strict: false, allErrors: true, validateSchema: false, validateFormats: false, meta: false });
  let validate: ValidateFunction;
  try {
    validate = ajv.compile(schema);
  } catch (error) {
    throw new ModelError(`invalid params schema: ${(error as Error).message}`, { cause: error });
  }
  if (validate(params)) return;
  const problems = (validate.errors ?? []).map(({ instancePath, keyword, message, params: details }) => {
    const where = `(root)${instancePath.replaceAll('/', '.')}`;
    if (keyword === 'required') return `${where} : "${details.missingProperty}" property is missing and required`;
    if (keyword !== 'additionalProperties') return `${where} : ${message}`;
    return `${where} : additional property "${details.additionalProperty}" is not allowed`;
  });
  throw new ModelError(
    `validation failed: ${problems.map((problem) => `${problem}, given ${JSON.stringify(params)}`).join('; ')}`,
  );
}

function enqueue(world: World, unit: Unit, work: Pick<Task, 'action' | 'exec'>): Task {
  const { tasks } = world.state;
  // Operations and their tasks share a sequence in Juju, so a lone task has an even number.
  // https://github.com/juju/juju/blob/v3.6-rc1/state/operation.go
  const id = work.exec?.local ? `local-${world.nextNumber('local')}` : String(2 * world.nextNumber('task') + 2);
  const enqueued = world.now();
  const task: Task = { id, unit: unit.name, status: 'pending', ...work, message: '', log: [], results: {}, enqueued };
  for (const old of tasks.values()) {
    if (tasks.size < TASKS_KEPT || old.completed === undefined) break;
    tasks.delete(old.id);
  }
  tasks.set(id, task);
  unit.tasks.push(id);
  world.awake.add(unit.name);
  return task;
}

export function enqueueAction(world: World, unit: Unit, name: string, given: Record<string, unknown>): Task {
  const spec = unit.charm.actions.get(name);
  if (!spec) throw new ModelError(`action "${name}" not defined on unit "${unit.name}"`);
  const params = JSON.parse(JSON.stringify(given)) as Record<string, unknown>;
  checkParams(spec.schema, params);
  fillDefaults(spec.schema, params);
  return enqueue(world, unit, { action: { name, params } });
}

export function enqueueExec(world: World, unit: Unit, command: string, options: ExecOptions): Task {
  if (options.relationId !== undefined && !unit.memberships.has(options.relationId)) {
    throw new ModelError(`unknown relation id: ${options.relationId}`);
  }
  return enqueue(world, unit, { exec: { ...options, command } });
}

export function findTask(world: World, id: string): Task {
  const task = world.state.tasks.get(id);
  if (!task) throw new ModelError(`task "${id}" not found`);
  return task;
}

export function endTask(world: World, id: string, status: Task['status'], message: string): void {
  const task = Object.assign(findTask(world, id), { status, message, completed: world.now() });
  if (task.exec?.local) world.state.tasks.delete(id);
  world.notify({ kind: 'task-finished', task });
}
