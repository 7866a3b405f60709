import type { RuleGroup } from 'charmkit/interfaces';

type Rule = RuleGroup['rules'][number];

/** Many units report the same trouble, and it makes one alert. The agent adds these labels. */
const APPLICATION = 'juju_model, juju_model_uuid, juju_application';
/** The charms renew a certificate 90 days before its end, so one with this few days left is not being renewed. */
const CERTIFICATE_DAYS = 30;

function alert(name: string, severity: 'warning' | 'critical', lasting: string, expr: string, summary: string): Rule {
  return { alert: name, expr, for: lasting, labels: { severity }, annotations: { summary } };
}

const ROLLOUT_STATUS = 'Run: juju run {{ $labels.juju_application }}/leader rollout-status';

export const NODE_ALERTS: RuleGroup = {
  name: 'node',
  rules: [
    alert(
      'RolloutHalted',
      'warning',
      '5m',
      `max by (${APPLICATION}) (charmkit_rollout_halted) == 1`,
      `A change has failed, and is held back. ${ROLLOUT_STATUS}`,
    ),
    alert(
      'RolloutStuck',
      'warning',
      '15m',
      `max by (${APPLICATION}) (charmkit_rollout_stuck) == 1`,
      `A change waits for a unit that is silent or down. ${ROLLOUT_STATUS}`,
    ),
    alert(
      'CertificateNearItsEnd',
      'critical',
      '15m',
      `charmkit_certificate_expiry_timestamp_seconds - time() < ${CERTIFICATE_DAYS} * 86400`,
      `{{ $labels.path }} on {{ $labels.juju_unit }} has under ${CERTIFICATE_DAYS} days left.`,
    ),
    alert(
      'MonitoredFileUnreadable',
      'warning',
      '15m',
      'charmkit_file_readable == 0',
      '{{ $labels.path }} on {{ $labels.juju_unit }} cannot be read, so no alert covers it.',
    ),
  ],
};

export const ETCD_ALERTS: RuleGroup = {
  name: 'etcd',
  rules: [
    alert(
      'EtcdMemberLost',
      'critical',
      '5m',
      `min by (${APPLICATION}, member) (charmkit_etcd_member_up) == 0`,
      'The etcd member {{ $labels.member }} does not answer. Repair or remove its unit.',
    ),
    alert(
      'EtcdHasNoLeader',
      'critical',
      '1m',
      'etcd_server_has_leader == 0',
      'etcd on {{ $labels.juju_unit }} has no quorum. Its status says what to do.',
    ),
    alert(
      'BackupFailed',
      'critical',
      '15m',
      'charmkit_backup_failed == 1',
      'The last backup on {{ $labels.juju_unit }} failed. Its status says why.',
    ),
    alert(
      'BackupOverdue',
      'warning',
      '1h',
      'time() > charmkit_backup_due_timestamp_seconds',
      '{{ $labels.juju_unit }} has missed a scheduled backup.',
    ),
  ],
};
