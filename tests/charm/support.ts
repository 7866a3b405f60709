import { defineCharm } from '../../lib/index.js';
import { TestModel } from '../../lib/testing/index.js';

export const charmOf = (parts, name = 'app') =>
  defineCharm({ name, summary: name, description: name, plan: () => ({}), ...parts });

export async function deployed(parts, options = {}, modelOptions = {}) {
  const model = new TestModel(modelOptions);
  model.deploy(charmOf(parts), options);
  await model.settle();
  return model;
}
