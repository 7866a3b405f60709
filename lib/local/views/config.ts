import type { ApplicationInfo, ConfigValue } from '../../model/index.js';

export interface SettingView {
  default?: ConfigValue;
  description: string;
  source: 'default' | 'user' | 'unset';
  type: string;
  value?: ConfigValue;
}

export interface ConfigView {
  application: string;
  'application-config': Record<string, SettingView>;
  charm: string;
  settings: Record<string, SettingView>;
}

function settingView(spec: Omit<SettingView, 'source'>, value: ConfigValue | undefined): SettingView {
  const source = value === undefined ? 'unset' : value === spec.default ? 'default' : 'user';
  return { default: spec.default, description: spec.description, source, type: spec.type, value };
}

export function configView({ name, charm, config, trust }: ApplicationInfo): ConfigView {
  const trustSpec = {
    default: false,
    description: 'Whether the application may read the cloud credential',
    type: 'bool',
  };
  const values = new Map(Object.entries(config));
  const options = [...charm.options].sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    application: name,
    'application-config': { trust: settingView(trustSpec, trust) },
    charm: charm.name,
    settings: Object.fromEntries(options.map(([key, spec]) => [key, settingView(spec, values.get(key))])),
  };
}
