export const AUTO = { 'reloader.stakater.com/auto': 'true' };

export const envFrom = (name, extra = {}) => ({ containers: [{ envFrom: [{ configMapRef: { name, ...extra } }] }] });

export function deployment(pod, annotations = AUTO, { name = 'web', namespace = 'shop', ...spec } = {}) {
  const metadata = { name, namespace, uid: `uid-${name}`, annotations: { ...annotations } };
  return { metadata, spec: { template: { metadata: {}, spec: pod }, ...spec } };
}

export function mergePatch(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}
